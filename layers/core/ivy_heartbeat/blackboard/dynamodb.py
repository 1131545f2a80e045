"""The table in DynamoDB."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError

from ivy_heartbeat.blackboard.table import (
    BlackboardError,
    Conflict,
    Delete,
    Index,
    IndexEntry,
    Item,
    Key,
    Put,
    Range,
    Throttled,
    Write,
)
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.record import batches

_PARALLEL_REQUESTS = 32
_KEYS_PER_BATCH = 100
_ATTEMPTS = 8
THROTTLED_SECONDS = 15.0  # how long a call waits for capacity; with botocore's tries, within the API's 28
# As `_codes` gives them. botocore retries no cancelled transaction.
_FAILED_CONDITION = "ConditionalCheckFailed"
_COLLISION = "TransactionConflict"
_NO_CAPACITY = {"Throttling", "ProvisionedThroughputExceeded", "RequestLimitExceeded"}

Attributes = dict[str, Any]


class DynamoDbTable:
    is_remote = True

    def __init__(self, client: Any, name: str) -> None:
        self._client = client
        self._name = name
        self._pool = ThreadPoolExecutor(_PARALLEL_REQUESTS, "dynamodb")

    def get_many(self, keys: Sequence[Key]) -> dict[Key, Item]:
        parts = list(batches(dict.fromkeys(keys), _KEYS_PER_BATCH))
        each = self._pool.map if len(parts) > 1 else map
        return {item.key: item for items in each(self._get_batch, parts) for item in items}

    def query(self, span: Range) -> list[Item]:
        return [_item(found) for found in self._query(span, "pk", "sk", ConsistentRead=True)]

    def query_index(self, index: Index, span: Range) -> list[IndexEntry]:
        entries = self._query(span, f"{index}_pk", f"{index}_sk", IndexName=index.value)
        return [IndexEntry(found[f"{index}_sk"]["S"], _key(found)) for found in entries]

    def scan(self) -> Iterator[Item]:
        options: Attributes = {"TableName": self._name, "ConsistentRead": True}
        while True:
            # One page can use up a quarter of a minute of a small table's capacity.
            page = self._request(partial(self._client.scan, **options), _patience(4))
            yield from map(_item, page["Items"])
            if "LastEvaluatedKey" not in page:
                return
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]

    def commit_each(self, commits: Sequence[Sequence[Write]]) -> list[BlackboardError | None]:
        each = self._pool.map if len(commits) > 1 else map
        return list(each(partial(self._try_commit, _patience()), commits))

    def purge(self, now: int) -> None:
        """Does nothing: DynamoDB deletes expired items itself, by their time to live."""

    def close(self) -> None:
        self._pool.shutdown()

    def _get_batch(self, keys: Sequence[Key]) -> list[Item]:
        items: list[Item] = []
        request = {self._name: {"Keys": [_key_attributes(key) for key in keys], "ConsistentRead": True}}
        idle_rounds = 0
        while idle_rounds < _ATTEMPTS:
            reply = self._request(partial(self._client.batch_get_item, RequestItems=request), _patience())
            found = reply["Responses"].get(self._name, [])
            items += map(_item, found)
            request = reply.get("UnprocessedKeys")
            if not request:
                return items
            idle_rounds = 0 if found else idle_rounds + 1
            _back_off(idle_rounds)
        raise Throttled(f"the table {self._name} is too busy to read. Try again")

    def _query(self, span: Range, partition: str, sort: str, **options: Any) -> list[Attributes]:
        if span.end == "" or (span.start and span.end and span.start > span.end):
            return []  # DynamoDB refuses such a range
        values = {":partition": span.partition, ":start": span.start, ":end": span.end}
        bounds = f" AND {sort} >= :start" if span.start else ""
        if span.end:
            bounds = f" AND {sort} BETWEEN :start AND :end" if span.start else f" AND {sort} <= :end"
        options |= {
            "TableName": self._name,
            "KeyConditionExpression": f"{partition} = :partition{bounds}",
            "ExpressionAttributeValues": {name: {"S": value} for name, value in values.items() if value},
            "ScanIndexForward": not span.descending,
        }
        found: list[Attributes] = []
        while span.limit is None or len(found) < span.limit:
            if span.limit is not None:
                options["Limit"] = span.limit - len(found)
            page = self._request(partial(self._client.query, **options), _patience())
            found += page["Items"]
            if "LastEvaluatedKey" not in page:  # an empty page is not the end
                break
            options["ExclusiveStartKey"] = page["LastEvaluatedKey"]
        return found

    def _try_commit(self, give_up_at: float, writes: Sequence[Write]) -> BlackboardError | None:
        try:
            self._request(partial(self._send, writes), give_up_at)
        except BlackboardError as error:
            return error
        return None

    def _request(self, send: Callable[[], Any], give_up_at: float) -> Any:
        """Makes a request, and again after a collision or while the table has no capacity for it."""
        collisions = waits = 0
        while True:
            try:
                return send()
            except (BotoCoreError, ClientError) as error:
                codes = _codes(error)
                if _FAILED_CONDITION in codes:
                    raise Conflict("a record was changed by someone else") from None
                if codes & _NO_CAPACITY:
                    waits += 1
                    if time.monotonic() >= give_up_at:
                        raise Throttled(
                            f"the DynamoDB table {self._name} is throttled. Run fewer checks, "
                            "or deploy with TableCapacity=on-demand"
                        ) from error
                elif _COLLISION not in codes or (collisions := collisions + 1) == _ATTEMPTS:
                    raise BlackboardError(f"cannot use the DynamoDB table {self._name}: {error}") from error
            _back_off(min(collisions + waits, _ATTEMPTS))

    def _send(self, writes: Sequence[Write]) -> None:
        actions = [self._action(write) for write in writes]
        match actions:
            case [{"Put": request}]:  # half the price of a transaction
                self._client.put_item(**request)
            case [{"Delete": request}]:
                self._client.delete_item(**request)
            case _:
                self._client.transact_write_items(TransactItems=actions)

    def _action(self, write: Write) -> dict[str, Attributes]:
        revisions = {
            ":expected": write.expected,
            ":own": write.item.revision if isinstance(write, Put) else None,
        }
        values = {name: {"S": revision} for name, revision in revisions.items() if revision}
        tests = [f"revision = {name}" for name in values]
        if write.expected is None:
            tests.append("attribute_not_exists(pk)")
        request: Attributes = {"TableName": self._name, "ConditionExpression": " OR ".join(tests)}
        if values:
            request["ExpressionAttributeValues"] = values
        if isinstance(write, Put):
            return {"Put": request | {"Item": _attributes(write.item)}}
        action = "Delete" if isinstance(write, Delete) else "ConditionCheck"
        return {action: request | {"Key": _key_attributes(write.key)}}


def _patience(times: int = 1) -> float:
    """The time until which a call that starts now waits for capacity."""
    return time.monotonic() + times * THROTTLED_SECONDS


def _codes(error: Exception) -> set[str]:
    """The error's code and the reasons for a cancelled transaction, without their varying endings."""
    reply = getattr(error, "response", None) or {}
    causes = (reply.get("Error", {}), *reply.get("CancellationReasons", []))
    return {str(each.get("Code")).removesuffix("Exception").removesuffix("Error") for each in causes}


def _back_off(attempt: int) -> None:
    time.sleep(random.uniform(0, 0.01 * 2**attempt))


def _key_attributes(key: Key, prefix: str = "") -> Attributes:
    return {f"{prefix}pk": {"S": key.partition}, f"{prefix}sk": {"S": key.sort}}


def _key(attributes: Attributes, prefix: str = "") -> Key:
    return Key(attributes[f"{prefix}pk"]["S"], attributes[f"{prefix}sk"]["S"])


def _attributes(item: Item) -> Attributes:
    attributes = _key_attributes(item.key) | {
        "data": {"S": item.data},
        "revision": {"S": item.revision},
        "format": {"N": str(item.format)},
    }
    if item.expires_at is not None:
        attributes["expires_at"] = {"N": str(item.expires_at // SECOND)}
    for index, key in item.indexes.items():
        attributes |= _key_attributes(key, f"{index}_")
    return attributes


def _item(attributes: Attributes) -> Item:
    if not {"revision", "format"} <= attributes.keys():
        raise BlackboardError(
            "the table holds another program's items. Give ivy-heartbeat a table of its own"
        )
    return Item(
        key=_key(attributes),
        data=attributes.get("data", {}).get("S", ""),  # without it, the record reads as damaged
        revision=attributes["revision"]["S"],
        format=int(attributes["format"]["N"]),
        expires_at=int(attributes["expires_at"]["N"]) * SECOND if "expires_at" in attributes else None,
        indexes={index: _key(attributes, f"{index}_") for index in Index if f"{index}_pk" in attributes},
    )
