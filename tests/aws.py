"""Resources in moto."""

import contextlib
import os
import threading
from unittest import mock

from ivy_heartbeat.app.wiring import AwsClients
from ivy_heartbeat.blackboard.table import Index

FAKE_CREDENTIALS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "testing",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def isolate_environment():
    """For this process and its children: nothing may reach a real account or the user's own checklist."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "IVY_", "IMAP_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program starts from cached bytecode
    os.environ.update(
        FAKE_CREDENTIALS, TZ="UTC", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull
    )


@contextlib.contextmanager
def moto_in_process():
    from moto import mock_aws
    from moto.core.botocore_stubber import BotocoreStubber

    # moto's conditional writes are not atomic, so it gets one request at a time.
    lock, process = threading.RLock(), BotocoreStubber.process_request

    def process_alone(stubber, request):
        with lock:
            return process(stubber, request)

    with (
        mock.patch.object(BotocoreStubber, "process_request", process_alone),
        mock_aws(config={"core": {"reset_boto3_session": False}}),
    ):
        yield AwsClients()


def key_schema(prefix=""):
    return [
        {"AttributeName": f"{prefix}pk", "KeyType": "HASH"},
        {"AttributeName": f"{prefix}sk", "KeyType": "RANGE"},
    ]


def create_table(client, name="blackboard"):
    prefixes = ["", *(f"{index}_" for index in Index)]
    client.create_table(
        TableName=name,
        BillingMode="PAY_PER_REQUEST",
        KeySchema=key_schema(),
        AttributeDefinitions=[
            {"AttributeName": prefix + part, "AttributeType": "S"}
            for prefix in prefixes
            for part in ("pk", "sk")
        ],
        GlobalSecondaryIndexes=[
            {
                "IndexName": index.value,
                "KeySchema": key_schema(f"{index}_"),
                "Projection": {"ProjectionType": "KEYS_ONLY"},
            }
            for index in Index
        ],
    )
    return name
