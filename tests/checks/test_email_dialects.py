"""Mail servers, folder names and charsets that differ from the usual ones."""

import base64
import contextlib
import socket
import threading
import unicodedata

import pytest

from tests.servers.dovecot import Dovecot
from tests.servers.tcp import TcpServer


@pytest.fixture(scope="module")
def dovecot():
    with Dovecot() as server:
        yield server


@pytest.fixture
def account(dovecot):
    return dovecot.account()


@contextlib.contextmanager
def in_front_of(dovecot, *, announces_id, opens):
    """Passes a session on to Dovecot, but opens a folder only if `opens`, given the commands so far."""

    def talk(client):
        def answer():
            with contextlib.suppress(OSError), server.makefile("rb") as lines:
                for line in lines:
                    client.sendall(line if announces_id else line.replace(b" ID ENABLE", b" ENABLE"))

        commands = []
        with socket.create_connection(("127.0.0.1", dovecot.port)) as server, client.makefile("rb") as lines:
            threading.Thread(target=answer, daemon=True).start()
            for line in lines:
                tag, command = line.split()[:2]
                commands.append(command)
                if command == b"EXAMINE" and not opens(commands):
                    client.sendall(tag + b" NO EXAMINE Unsafe Login\r\n")
                else:
                    server.sendall(line)

    with TcpServer(talk) as front:
        yield {"imap_port": front.port, "imap_security": "none"}


@pytest.mark.parametrize("announces_id", [True, False])
def test_a_server_that_wants_an_id_after_the_login_is_read(world, dovecot, account, announces_id):
    account.deliver("Subject: Hello", world.clock())

    def identified(commands):
        return b"ID" in commands[commands.index(b"LOGIN") :]

    with in_front_of(dovecot, announces_id=announces_id, opens=identified) as front:
        assert world.evaluate("email", account.config | front).summary == "1 unread"


def test_a_folder_that_exists_but_is_refused_is_not_called_missing(world, dovecot, account):
    with in_front_of(dovecot, announces_id=True, opens=lambda commands: False) as front:
        result = world.evaluate("email", account.config | front)
    assert (result.status, result.causes) == ("error", ("folder",))
    assert "has the folder 'INBOX', but refuses to open it" in result.summary


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        (unicodedata.normalize("NFD", "Entwürfe"), "Entwürfe"),
        ("Entwürfe", unicodedata.normalize("NFD", "Entwürfe")),
        (unicodedata.normalize("NFD", "받은 편지"), "받은 편지"),
        ("Reçus", "REÇUS"),
    ],
)
def test_a_folder_is_found_by_a_name_that_looks_the_same(world, account, stored, typed):
    account.deliver("Subject: Hello", world.clock(), folder=stored)
    assert world.evaluate("email", account.config | {"folder": typed}).summary == "1 unread"


def test_an_exact_name_wins_and_an_ambiguous_one_is_not_guessed(world, account):
    for folder in ("Work", "work", "work", "Reçus"):
        account.deliver("Subject: Hello", world.clock(), folder=folder)
    exact, ambiguous, other = (
        world.evaluate("email", account.config | {"folder": name}) for name in ("work", "WORK", "Recus")
    )
    assert (exact.summary, ambiguous.status, other.status) == ("2 unread", "error", "error")
    assert "'Work'" in ambiguous.summary and "'work'" in ambiguous.summary


@pytest.mark.parametrize(
    ("charset", "codec", "text"),
    [
        ("windows-874", "cp874", "ใบแจ้งหนี้"),
        ("Windows-874*th", "cp874", "ใบแจ้งหนี้"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("gb2312", "gbk", "朱镕基"),
        ("x-sjis", "cp932", "会議①"),
        ("iso-8859-8-i", "iso8859-8", "חשבונית"),
        ("ISO-8859-1", "cp1252", "20 € fällig"),
        ("iso-2022-jp", "iso2022_jp", "請求書"),
        ("iso-2022-kr", "iso2022_kr", "청구서"),
        ("utf-7", "utf-7", "Grüße"),
    ],
)
def test_a_subject_and_a_name_are_readable_in_any_charset(world, account, charset, codec, text):
    word = f"=?{charset}?B?{base64.b64encode(text.encode(codec)).decode()}?="
    account.deliver(f"From: {word}\nSubject: Re: {word}", world.clock())
    [mail] = world.evaluate("email", account.config).details["newest"]
    assert (mail["from"], mail["subject"]) == (text, f"Re: {text}")
