"""A stack's beat on moto, with every AWS request counted in the units that AWS bills."""

import contextlib
import tempfile
from collections import Counter
from math import ceil
from pathlib import Path
from unittest import mock

from ivy_heartbeat.app.operations.report_json import lambda_reply
from ivy_heartbeat.blackboard.message_queues import SqsQueue
from ivy_heartbeat.blackboard.table import Index
from ivy_heartbeat.checklist.sources import S3Source
from ivy_heartbeat.model.record import replace
from tests.aws import create_table, moto_in_process
from tests.world import World, markdown

ITEM_OVERHEAD = 100  # bytes that DynamoDB adds to each stored item and index entry
INDEX_ENTRY = 200  # an upper bound on the keys of one entry, for names of ordinary length


def size(item):
    return sum(len(name) + len(next(iter(value.values())).encode()) for name, value in item.items())


class Meter:
    """`table`, `index1` and the like count the write units of each."""

    def __init__(self, aws):
        self.counts = Counter()
        self._indexed = {}  # each item's index keys as last written
        for service in ("dynamodb", "s3", "sqs", "ssm", "sns"):
            events = aws(service).meta.events
            events.register(
                "provide-client-params", lambda params, context, **_: context.update(asked=params)
            )
            events.register("after-call", self._count)

    def take(self):
        counts, self.counts = self.counts, Counter()
        return counts

    def _count(self, model, parsed, context, **_):
        asked, counts = context["asked"], self.counts
        counts.update(["requests", model.service_model.service_name])
        match model.name:
            case "BatchGetItem":
                keys = [key for table in asked["RequestItems"].values() for key in table["Keys"]]
                items = [item for table in parsed["Responses"].values() for item in table]
                counts["items read"] += len(items)
                counts["read units"] += (
                    sum(ceil(size(item) / 4096) for item in items) + len(keys) - len(items)
                )
            case "Query":
                counts["items read"] += len(parsed["Items"])
                units = max(1, ceil(sum(map(size, parsed["Items"])) / 4096))
                counts["read units"] += units if asked.get("ConsistentRead") else units / 2
            case "GetParameter":
                counts["decryptions"] += bool(asked.get("WithDecryption"))
            case "PutItem" | "DeleteItem":
                self._count_write(asked, price=1)
            case "TransactWriteItems":
                for action in asked["TransactItems"]:
                    self._count_write(*action.values(), price=2)

    def _count_write(self, request, price):
        item, counts = request.get("Item", {}), self.counts
        counts["writes"] += 1
        counts.update(dict.fromkeys(("write units", "table"), price * max(1, ceil(size(item) / 1024))))
        key = tuple((item or request["Key"])[part]["S"] for part in ("pk", "sk"))
        now = {
            (index, item[f"{index}_pk"]["S"], item[f"{index}_sk"]["S"])
            for index in Index
            if f"{index}_pk" in item
        }
        if key not in self._indexed:
            counts["bytes added"] += size(item) + ITEM_OVERHEAD + len(now) * (INDEX_ENTRY + ITEM_OVERHEAD)
            counts["table bytes added"] += size(item) + ITEM_OVERHEAD
        for index, *_ in now ^ self._indexed.get(key, set()):  # a moved entry is a delete and a put
            counts.update(["write units", index.value])
        self._indexed[key] = now


class MeteredStack:
    def __init__(self, folder, aws):
        self.world = World(folder, f"dynamodb://{create_table(aws('dynamodb'))}", aws)
        aws("s3").create_bucket(Bucket="stack")
        url = aws("sqs").create_queue(QueueName="queue")["QueueUrl"]
        self.source = S3Source("s3://stack/IVY_HEARTBEAT.md", aws)
        self.world.runtime = replace(
            self.world.runtime, source=self.source, message_queue=SqsQueue(aws, url, url)
        )
        self.world.set_host(on_lambda=True)
        self.meter = Meter(aws)

    def push(self, tasks, **settings):
        self.source.write(markdown(tasks, **settings).encode())

    def scheduled_beat(self):
        """What BeatFunction does. Gives its reply and what it used."""
        self.meter.take()
        reply = lambda_reply(self.world.runtime, self.world.tick(follow_up=True))
        return reply, self.meter.take()


@contextlib.contextmanager
def metered_stack():
    from moto.dynamodb.models.table import Table

    from infra.harness.moto_server import snapshot

    quick_copies = mock.patch.object(Table, "__deepcopy__", snapshot, create=True)
    with tempfile.TemporaryDirectory() as folder, moto_in_process() as aws, quick_copies:
        stack = MeteredStack(Path(folder), aws)
        with contextlib.closing(stack.world):
            yield stack
