import pytest
from botocore.exceptions import SSLError

from ivy_heartbeat.app.wiring import AwsClients
from tests.servers.http import HttpServer, Reply

ANSWER = {"/": Reply(body={}, headers={"Connection": "close"})}


def test_the_authorities_are_read_once_for_all_connections_and_clients(monkeypatch, tmp_path):
    with HttpServer(ANSWER, tls=True) as server:
        bundle = tmp_path / "bundle.pem"
        bundle.write_bytes(server.ca_file.read_bytes())
        monkeypatch.setenv("AWS_CA_BUNDLE", str(bundle))
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url(""))
        aws = AwsClients()
        aws("dynamodb").list_tables()

        bundle.write_text("reading this again would fail")
        aws("dynamodb").list_tables()
        aws("sqs").list_queues()

    assert len(server.requests) == 3


def test_a_server_that_they_do_not_vouch_for_is_still_refused(monkeypatch):
    with HttpServer(ANSWER, tls=True) as trusted, HttpServer(ANSWER, tls=True) as stranger:
        monkeypatch.setenv("AWS_CA_BUNDLE", str(trusted.ca_file))
        monkeypatch.setenv("AWS_ENDPOINT_URL_DYNAMODB", trusted.url(""))
        monkeypatch.setenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", stranger.url(""))  # which is tried only once
        aws = AwsClients()
        aws("dynamodb").list_tables()
        with pytest.raises(SSLError):
            aws("bedrock-runtime").converse(modelId="model")
