import shutil
import socket
import ssl
import subprocess
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from tests.net.asking import HEAD, failure, get, moved
from tests.servers.http import HttpServer, Reply


@pytest.mark.parametrize("year", [2040, 2060])  # certificates write years from 2050 on in another form
@pytest.mark.parametrize("verify", [True, False])
def test_the_expiry_of_a_certificate_is_read_verified_or_not(year, verify):
    expiry = datetime(year, 3, 4, 5, 6, 7, tzinfo=UTC)
    with HttpServer(tls=True, certificate={"not_after": expiry}) as server:
        response = get(server.url(), verify_tls=verify, ca_file=server.ca_file)
    assert response.cert_expires_at == expiry.timestamp() * 1000


def test_a_certificate_must_be_trusted_and_name_the_host():
    with HttpServer(tls=True) as server:
        assert failure(server.url()).cause == "certificate"
        misnamed = server.url().replace("127.0.0.1", "localhost")
        assert "mismatch" in str(failure(misnamed, ca_file=server.ca_file))
    assert server.requests == []


def test_https_to_a_plain_port_is_a_tls_failure():
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer_in_plain():
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(HEAD)

        threading.Thread(target=answer_in_plain, daemon=True).start()
        assert failure(f"https://127.0.0.1:{listener.getsockname()[1]}/", verify_tls=False).cause == "tls"


def test_an_edit_of_the_ca_file_takes_effect_at_once(tmp_path):
    ca_file = tmp_path / "ca.pem"
    with HttpServer(tls=True) as old, HttpServer(tls=True) as new:
        ca_file.write_bytes(old.ca_file.read_bytes())
        assert failure(new.url(), ca_file=ca_file).cause == "certificate"
        ca_file.write_bytes(new.ca_file.read_bytes())
        assert get(new.url(), ca_file=ca_file).status == 404


def test_plain_http_needs_no_ca_file(server, tmp_path):
    assert get(server.url(), ca_file=tmp_path / "missing.pem").status == 200


def test_each_request_makes_a_full_handshake_and_so_sees_a_new_certificate(tls_server):
    authority = trustme.CA()
    for year in (2040, 2041):
        expiry = datetime(year, 1, 1, tzinfo=UTC)
        authority.issue_cert("127.0.0.1", not_after=expiry).configure_cert(tls_server.tls_context)
        assert get(tls_server.url(), verify_tls=False).cert_expires_at == expiry.timestamp() * 1000


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
@pytest.mark.parametrize(
    ("version", "ciphers"), [("TLSv1_2", "AES128-GCM-SHA256"), ("TLSv1", "AES128-SHA:@SECLEVEL=0")]
)
def test_an_old_device_is_reached_without_verifying(version, ciphers):
    with HttpServer({"/": Reply()}, tls=True, certificate={"key_type": trustme.KeyType.RSA}) as server:
        server.tls_context.minimum_version = server.tls_context.maximum_version = ssl.TLSVersion[version]
        server.tls_context.set_ciphers(ciphers)
        assert get(server.url(), verify_tls=False).status == 200


def test_the_systems_authorities_are_found_by_their_variables(tls_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tls_server.ca_file))
    assert get(tls_server.url()).status == 200
    monkeypatch.delenv("SSL_CERT_FILE")
    assert failure(tls_server.url()).cause == "certificate"
    shutil.copy(tls_server.ca_file, tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert get(tls_server.url()).status == 200


def test_without_a_file_of_the_systems_certifi_is_used(tls_server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setattr("certifi.where", lambda: str(tls_server.ca_file))
    assert get(tls_server.url()).status == 200


@pytest.fixture
def client(tls_server, tmp_path):
    """The files of a client certificate, which the server demands."""
    authority = trustme.CA()
    authority.configure_trust(tls_server.tls_context)
    tls_server.tls_context.verify_mode = ssl.CERT_REQUIRED
    issued = authority.issue_cert("client.example")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    issued.private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    authority.issue_cert("other.example").private_key_pem.write_to_path(tmp_path / "other.pem")
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "locked.pem").write_bytes(
        key.private_bytes(*form, serialization.BestAvailableEncryption(b"pw"))
    )
    return tmp_path


def test_a_client_certificate_is_shown_only_to_its_own_origin(tls_server, server, client):
    apart = {"client_cert": client / "cert.pem", "client_key": client / "key.pem", "verify_tls": False}
    assert get(tls_server.url(), **apart).status == 200
    assert get(tls_server.url(), client_cert=client / "both.pem", verify_tls=False).status == 200
    server.routes["/"] = moved(tls_server.url())
    assert failure(server.url(), **apart).cause in ("tls", "broken")
    assert len(tls_server.requests) == 2


@pytest.mark.parametrize("key", ["missing.pem", "cert.pem", "other.pem", "locked.pem"])
def test_an_unusable_client_key_is_not_blamed_on_the_server(tls_server, client, key):
    error = failure(
        tls_server.url(), client_cert=client / "cert.pem", client_key=client / key, verify_tls=False
    )
    assert (error.cause, "client_key" in str(error)) == ("request", True)


def test_a_damaged_ca_file_is_not_blamed_on_the_server(tls_server, tmp_path):
    (tmp_path / "ca.pem").write_text("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
    assert failure(tls_server.url(), ca_file=tmp_path / "ca.pem").cause == "request"


def test_many_files_of_authorities_can_be_used_in_turn(tls_server, tmp_path):
    for n in [*range(8), 0]:
        ca_file = Path(shutil.copy(tls_server.ca_file, tmp_path / f"{n}.pem"))
        assert get(tls_server.url(), ca_file=ca_file).status == 200
