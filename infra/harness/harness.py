"""The whole stack on this machine. docs/harness.md shows how to use it."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import boto3
import urllib3

from infra.harness.calls import REGION, Call, allows
from infra.harness.emulator import LAYER, Function
from infra.harness.gateway import Gateway
from infra.harness.lambda_api import LambdaApi, LambdaSettings
from infra.harness.process import HarnessError, Server, free_ports
from infra.harness.stack import STACK_NAME, deploy
from infra.harness.template import ROOT, Json, QueueSource, Template, build_folder
from ivy_heartbeat.app.wiring import DYNAMODB, open_table
from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.checklist.sources import S3Source
from ivy_heartbeat.model.clock import system_clock

LONGEST_CHAIN = 16  # Lambda drops a message that has come through this many invocations
_USER = "user"  # the access key of whoever is not a function


@dataclass(frozen=True)
class Delivery:
    """One invocation of a worker."""

    function: str
    bodies: list[str]
    failed: list[str]  # the bodies that it asked to have again


class Harness:
    """Enter it, then `reset` it for a stack."""

    def __init__(self) -> None:
        self.build = build_folder()
        self.template = Template(self.build)
        self._functions: dict[str, Function] = {}
        self._overrides: dict[str, str] = {}
        self._lock = threading.Lock()
        self.aws = functools.cache(self._client)

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ivy-harness-")))
            self._calls = self._folder / "calls.jsonl"
            (port,) = free_ports(1)
            command = [sys.executable, "-m", "infra.harness.moto_server", port, self._calls]
            self._moto = Server(command, port, folder=ROOT, environ={}, log=self._folder / "moto.txt")
            cleanup.callback(self._moto.stop)
            cleanup.callback(self.stop_functions)
            gateway = Gateway(self.template, self.invoke)
            cleanup.callback(gateway.stop)
            self.api_url = gateway.url
            self.lambda_api = LambdaApi(self.invoke)
            cleanup.callback(self.lambda_api.stop)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def reset(self, **parameters: str) -> None:
        """A new, empty stack with these template parameters, and cold functions."""
        self.stop_functions()
        self._overrides = {}
        urllib3.request("POST", f"{self._moto.url}/moto-api/reset", timeout=None)
        for path in (self._calls, *self._folder.glob("*.log")):
            path.write_text("")
        self.stack = deploy(self.template, self.aws, parameters)
        self.outputs, self.api_token = self.stack.outputs, self.stack.api_token
        self.lambda_api.settings = LambdaSettings(self.stack.triggers)

    def set_environment(self, **variables: str) -> None:
        """For all functions, until the next reset."""
        self.stop_functions()
        self._overrides |= variables

    def stop_functions(self) -> None:
        """The next invocation of each is a cold start."""
        while self._functions:
            self._functions.popitem()[1].stop()

    def put_checklist(self, text: str) -> None:
        S3Source(self.outputs["ChecklistUri"], self.aws).write(text.encode())

    def invoke(self, function: str, event: object) -> Any:
        with self._lock:
            if function not in self._functions:
                self._functions[function] = self.function(function)
            running = self._functions[function]
        return running.invoke(event)

    def beat(self, event: Json | None = None) -> Any:
        scheduled = json.loads((ROOT / "infra" / "events" / "scheduled.json").read_text())
        return self.invoke("BeatFunction", scheduled if event is None else event)

    def deliver(self, function: str, bodies: Sequence[str]) -> Delivery:
        """Gives messages to a worker, whether or not they were queued."""
        by_id = {str(uuid.uuid4()): body for body in bodies}
        records = [{"messageId": id, "body": body, "eventSource": "aws:sqs"} for id, body in by_id.items()]
        failures = self.invoke(function, {"Records": records})["batchItemFailures"]
        return Delivery(function, list(bodies), [by_id[each["itemIdentifier"]] for each in failures])

    def pump(self, *, wait_for_delayed: bool = False) -> list[Delivery]:
        """Works off the queues, all batches of a round side by side. A failed message stays in flight."""
        deliveries: list[Delivery] = []
        for _ in range(LONGEST_CHAIN):
            while not (batches := self._receive()):
                if not wait_for_delayed or not self.delayed_messages():
                    return deliveries
                time.sleep(0.25)
            with ThreadPoolExecutor(len(batches)) as pool:
                deliveries += pool.map(lambda batch: self._work_off(*batch), batches)
        raise HarnessError(f"the workers still send messages after {LONGEST_CHAIN} rounds")

    def delayed_messages(self) -> int:
        """With those whose delay has just ended."""
        names = ["ApproximateNumberOfMessagesDelayed", "ApproximateNumberOfMessages"]
        replies = [
            self.aws("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=names)
            for url in self.stack.queue_urls.values()
        ]
        return sum(int(count) for reply in replies for count in reply["Attributes"].values())

    def board(self) -> Blackboard:
        return Blackboard(open_table(DYNAMODB + self.outputs["TableName"], self.aws), system_clock)  # type: ignore[arg-type]

    def cli(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        """The command line, with --stack."""
        command = [sys.executable, "-m", "ivy_heartbeat", "--stack", STACK_NAME, *map(str, arguments)]
        environ = self.user_environ() | {"HOME": str(self._folder), "TZ": "UTC"}
        return subprocess.run(command, env=environ, capture_output=True, text=True, check=False)

    def user_environ(self) -> dict[str, str]:
        """The variables that lead a program's AWS clients to this stack."""
        return self._aws_environ(_USER) | {"AWS_ENDPOINT_URL_LAMBDA": self.lambda_api.url}

    def subscribe(self, topic: str | None = None) -> Callable[[], list[Json]]:
        """Subscribes a queue, in place of a mailbox, to a topic or else to the stack's.

        Gives a function that takes the messages that have arrived, each with `Subject` and `Message`.
        """
        sqs = self.aws("sqs")
        url = sqs.create_queue(QueueName=f"inbox-{uuid.uuid4()}")["QueueUrl"]
        arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        self.aws("sns").subscribe(
            TopicArn=topic or self.outputs["AlertTopicArn"], Protocol="sqs", Endpoint=arn
        )

        def take() -> list[Json]:
            reply = sqs.receive_message(QueueUrl=url, MaxNumberOfMessages=10, VisibilityTimeout=3600)
            return [json.loads(message["Body"]) for message in reply.get("Messages", [])]

        return take

    def calls(self, function: str | None = None) -> list[Call]:
        """The AWS requests of one function or of all, since the reset. "user" gives everyone else's."""
        lines = map(json.loads, self._calls.read_text(encoding="utf-8").splitlines())
        calls = [
            Call(each["function"], each["operation"], tuple(map(tuple, each["rights"]))) for each in lines
        ]
        return [call for call in calls if (call.function == function if function else call.function != _USER)]

    def refused_calls(self) -> set[str]:
        """Those that AWS would have refused. moto lets everything through."""
        return {
            f"{call.function}: {action} on {arn}"
            for call in self.calls()
            for action, arn in call.rights
            if not allows(self.stack.statements[call.function], (action, arn))
        }

    def logs(self, function: str) -> str:
        path = self._folder / f"{function}.log"
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def function(self, name: str, code: Path | None = None) -> Function:
        """A cold copy for the caller to stop. Other `code` can take its place, as a baseline to time."""
        properties = self.template.functions[name]
        lambda_environ = {
            "AWS_LAMBDA_FUNCTION_NAME": name,
            "AWS_LAMBDA_FUNCTION_TIMEOUT": str(properties["Timeout"]),
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": str(properties["MemorySize"]),
        }
        environ = self._aws_environ(name) | lambda_environ | self.stack.environments[name]
        if "IVY_URL" in environ:  # the gateway stands in for the API, so links must lead there
            environ["IVY_URL"] = self.api_url.rstrip("/")
        environ |= self._overrides
        return Function(code or self.build / name, self.build / LAYER, environ, self._folder / f"{name}.log")

    def _receive(self) -> list[tuple[QueueSource, list[Json]]]:
        batches = []
        for source in self.template.queue_sources():
            request = {
                "QueueUrl": self.stack.queue_urls[source.queue],
                "MaxNumberOfMessages": source.batch_size,
            }
            while messages := self.aws("sqs").receive_message(**request).get("Messages"):
                batches.append((source, messages))
        return batches

    def _work_off(self, source: QueueSource, messages: list[Json]) -> Delivery:
        delivery = self.deliver(source.function, [message["Body"] for message in messages])
        url = self.stack.queue_urls[source.queue]
        for message in messages:
            if message["Body"] not in delivery.failed:
                self.aws("sqs").delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
        return delivery

    def _client(self, service: str) -> Any:
        with self._lock:
            return boto3.Session(_USER, "testing", region_name=REGION).client(  # type: ignore[call-overload]
                service, endpoint_url=self._moto.url
            )

    def _aws_environ(self, access_key: str) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self._moto.url,
            "AWS_ACCESS_KEY_ID": access_key,
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
