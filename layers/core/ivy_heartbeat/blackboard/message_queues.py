"""Carries messages to workers: through SQS on AWS, and to threads on a laptop."""

import json
import logging
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec

from ivy_heartbeat.blackboard.upgrade import upgraded_message
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.errors import safe_text
from ivy_heartbeat.model.job import Message, MessageQueue
from ivy_heartbeat.model.record import JsonObject, as_dict, batches

logger = logging.getLogger(__name__)

# SQS takes ten messages in a request, but limits their total size. A message can list 100 long task names,
# so only two of those fit for certain.
_PER_REQUEST = {"jobs": 10, "checks": 2}


def decode_message(body: str) -> Message:
    """Reads the body of an SQS message."""
    return msgspec.convert(upgraded_message(msgspec.json.decode(body, type=JsonObject)), Message)


class SqsQueue:
    """Sends to SQS. Tasks have a queue of their own, so that slow checks cannot hold up notices."""

    def __init__(self, aws: Callable[[str], Any], jobs_url: str, checks_url: str) -> None:
        self._aws = aws
        self._urls = {"jobs": jobs_url, "checks": checks_url}

    def send(self, messages: Sequence[Message], delay_ms: int = 0) -> list[Message]:
        unsent: list[Message] = []
        for queue, size in _PER_REQUEST.items():
            own = [message for message in messages if (message.kind == "tasks") == (queue == "checks")]
            for batch in batches(own, size):
                unsent += self._send_batch(self._urls[queue], batch, delay_ms)
        return unsent

    def _send_batch(self, url: str, batch: list[Message], delay_ms: int) -> list[Message]:
        from botocore.exceptions import BotoCoreError, ClientError

        entries = [
            {
                "Id": str(index),
                "MessageBody": json.dumps(as_dict(message), ensure_ascii=False),
                "DelaySeconds": -(-delay_ms // SECOND),
            }
            for index, message in enumerate(batch)
        ]
        try:
            reply = self._aws("sqs").send_message_batch(QueueUrl=url, Entries=entries)
        except (BotoCoreError, ClientError) as error:
            logger.warning("cannot send to SQS: %s", error)
            return batch
        return [batch[int(failed["Id"])] for failed in reply.get("Failed", [])]


class ThreadQueue:
    """Handles each message at once, on a thread of its own. It ignores delays, which only AWS uses."""

    def __init__(self, handle: Callable[[Message], object]) -> None:
        self._handle = handle
        self._working = 0
        self._changed = threading.Condition()
        self.failure = ""  # the latest error from handling a message

    def send(self, messages: Sequence[Message], delay_ms: int = 0) -> list[Message]:
        for message in messages:
            with self._changed:
                self._working += 1
            threading.Thread(target=self._work, args=[message], daemon=True, name=message.kind).start()
        return []

    def drain(self, timeout_seconds: float | None = None) -> bool:
        """Waits until every message has been handled. False if the time ran out first."""
        with self._changed:
            return self._changed.wait_for(lambda: not self._working, timeout_seconds)

    def _work(self, message: Message) -> None:
        try:
            self._handle(message)
        except Exception as error:  # the work is still stored, and a later tick finds it
            self.failure = safe_text(error)
            logger.exception("cannot handle a message of the kind %r", message.kind)
        finally:
            with self._changed:
                self._working -= 1
                self._changed.notify_all()


def announce_jobs(message_queue: MessageQueue, queues: Iterable[str]) -> None:
    """Sends one message for each queue. If one is lost, its jobs stay due and the next tick finds them."""
    if unsent := message_queue.send([Message("jobs", queue=queue) for queue in sorted(queues)]):
        logger.warning("could not queue the jobs of %d queues; the next tick tries again", len(unsent))
