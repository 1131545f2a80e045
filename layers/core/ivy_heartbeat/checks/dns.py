"""Asks a DNS server for a record, and compares the reply with what the task expects.

dnspython writes and reads the messages. Its own transport is not used, because it cannot tell a closed port
from a slow server, and does not end when a beat is interrupted.
"""

import contextlib
import re
import socket
import time
from collections import deque
from collections.abc import Iterator
from typing import Annotated, Literal, Self, get_args

import dns.exception
import dns.flags
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.rdataclass
import dns.rdatatype
import dns.resolver
from dns.rdata import Rdata
from dns.rdtypes.txtbase import TXTBase
from pydantic import AfterValidator, Field, model_validator

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.probing import MaxResponseMs
from ivy_heartbeat.model.checklist import has_reference
from ivy_heartbeat.model.config import CheckConfig, Editable, OneOrMany
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.record import Frozen, JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net import sockets
from ivy_heartbeat.net.addresses import (
    Address,
    as_ip_address,
    ascii_name,
    host_obstacles,
    look_up,
    valid_host,
)
from ivy_heartbeat.net.deadline import Deadline

DNS_PORT = 53

RecordType = Literal[
    "A", "AAAA", "CAA", "CNAME", "DNSKEY", "DS", "HTTPS", "MX", "NAPTR", "NS", "PTR", "SOA", "SRV", "SSHFP",
    "SVCB", "TLSA", "TXT",
]  # fmt: skip
ResponseCode = Literal["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"]
_IP_VERSIONS = {"A": 4, "AAAA": 6}

RESOLV_CONF = "/etc/resolv.conf"
RESEND_SECONDS = 1.0
_UDP_REPLY_BYTES = 1232  # the most that crosses the internet without being split
_MAX_MESSAGE_BYTES = 65_535
# After these, the system's resolver also asks its next server.
_SERVER_FAULTS = (dns.rcode.SERVFAIL, dns.rcode.REFUSED, dns.rcode.NOTIMP)

MAX_ANSWERS_IN_DETAILS = 20
_ANSWERS_IN_SUMMARY = 3
_MEANINGS = {
    "NXDOMAIN": " (no such name)",
    "SERVFAIL": " (the server could not find out)",
    "REFUSED": " (the server will not say)",
}


def split_server(typed: str) -> tuple[str, int]:
    """Reads `host`, `host:port` or `[IPv6 address]:port`. Raises `ValueError`."""
    found = re.fullmatch(r"([^:]*|\[.*\]):(\d{1,5})", typed.strip(), re.ASCII)
    host, port = (found[1], int(found[2])) if found else (typed, DNS_PORT)
    try:
        if 0 < port < 65536:
            return valid_host(host), port
    except ValueError:
        pass
    raise ValueError("should be a host, or a host and a port, like 192.0.2.1:5353 or '[2001:db8::1]:5353'")


def _server(typed: str) -> str:
    split_server(typed)
    return typed.strip()


def _name(typed: str) -> str:
    return typed if typed == "." else valid_host(typed)  # "." is the root


class DnsConfig(CheckConfig):
    host: Annotated[str, AfterValidator(_name)]
    record: RecordType = "A"
    server: Annotated[str, AfterValidator(_server)] | None = None
    expect_answer: Editable[OneOrMany[Annotated[str, Field(min_length=1)]]] = Field(default_factory=list)
    expect_any_answer: Editable[OneOrMany[Annotated[str, Field(min_length=1)]]] = Field(default_factory=list)
    expect_rcode: Editable[ResponseCode] = "NOERROR"
    max_response_ms: MaxResponseMs = None

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        answers = [*self.expect_answer, *self.expect_any_answer]
        if answers and self.expect_rcode != "NOERROR":
            raise ValueError("expect_answer cannot be met, since only NOERROR comes with answers. Remove it")
        if has_reference(self.record):
            return self
        if as_ip_address(self.host) and self.record != "PTR":
            raise ValueError(
                "'host' is the name to look up, not an IP address. Put the server to ask in 'server', "
                "or add 'record: PTR' to look up the address's name"
            )
        if version := _IP_VERSIONS.get(self.record):
            addresses = [as_ip_address(answer.strip()) for answer in answers]
            if not all(address and address.version == version for address in addresses):
                raise ValueError(
                    f"expect_answer should be an IPv{version} address for an {self.record} record, or a "
                    "list of them in [ ]. For another kind of answer, set 'record'"
                )
        return self


class NoServer(IvyError):
    """There is no DNS server to ask."""


class BadReply(Exception):
    """A server answered, but its answer cannot be used. The message follows the server's name."""


class Reply(Frozen):
    message: dns.message.Message
    server: Address
    over_tcp: bool = False


def evaluate(config: DnsConfig, context: CheckContext) -> Result:
    address = as_ip_address(config.host.partition("%")[0])
    name = address.reverse_pointer if address else "." if config.host == "." else ascii_name(config.host)
    server = f"the DNS server {config.server}" if config.server else "this machine's DNS server"
    try:
        servers = _servers(config.server, context.deadline)
    except NoServer as error:  # as on a laptop that has left its network
        return Result.error(str(error)).offline()
    started = time.monotonic()
    try:
        reply = _ask(name, config.record, servers, context.deadline)
        response_ms = probing.elapsed_ms(started)
        records = _records_in(reply.message)
    except OSError as error:
        failure = sockets.explain(error, server, context.deadline)
        return probing.no_answer(failure, rcode=None, responseMs=probing.elapsed_ms(started)).offline()
    except BadReply as error:
        details: JsonObject = {"rcode": None, "responseMs": probing.elapsed_ms(started)}
        return Result.alert(f"{server} {error}", **details).because("reply")
    rcode = dns.rcode.to_text(reply.message.rcode())
    texts = sorted(context.secrets.excerpt(_as_text(record), 300) for record in records)
    details = {
        "rcode": rcode,
        "answers": texts[:MAX_ANSWERS_IN_DETAILS],
        "responseMs": response_ms,
        "server": reply.server.ip,
        "protocol": "tcp" if reply.over_tcp else "udp",
    }
    faults = [
        *_reply_faults(config, rcode, records, texts, context),
        *probing.slowness(response_ms, config.max_response_ms),
    ]
    found = f"{config.record} {_listed(texts, context)}" if texts else rcode
    return probing.verdict(faults, f"{found} in {response_ms} ms", details)


def _servers(named: str | None, deadline: Deadline) -> list[Address]:
    """Gives the addresses of the task's server, or else of the system's."""
    if named:
        try:
            return look_up(*split_server(named), deadline)
        except OSError:
            raise NoServer(
                f"cannot find the address of the DNS server {named}, so it was not asked. "
                "Check its name, or give its IP address"
            ) from None
    try:
        servers = dns.resolver.Resolver(RESOLV_CONF).nameservers
    except (dns.exception.DNSException, ValueError) as error:
        raise_if_out_of_resources(error)
        raise NoServer(f"{RESOLV_CONF} names no usable DNS server. Add 'server' to the task") from None
    return [address for server in servers for address in look_up(str(server), DNS_PORT, deadline)]


def _reply_faults(
    config: DnsConfig, rcode: str, records: list[Rdata], texts: list[str], context: CheckContext
) -> Iterator[probing.Fault]:
    host, found = context.secrets.scrub(config.host), f"{config.record} {_listed(texts, context)}"
    if rcode != config.expect_rcode:
        yield "rcode", f"{rcode}{_MEANINGS.get(rcode, '')} for {host}, expected {config.expect_rcode}"
    elif rcode == "NOERROR" and not records:
        yield "no record", f"{host} has no {config.record} record"
    elif absent := [each for each in config.expect_answer if not _is_among(each, records)]:
        wanted = _listed(absent, context) if context.may_repeat("expect_answer") else "an expected answer"
        yield "answer", f"{host} lacks {wanted}: it has {found}"
    elif config.expect_any_answer and not any(_is_among(each, records) for each in config.expect_any_answer):
        yield "answer", f"{host} has none of the expected answers, but {found}"


def _listed(texts: list[str], context: CheckContext) -> str:
    shown = ", ".join(context.secrets.excerpt(text, 60) for text in texts[:_ANSWERS_IN_SUMMARY])
    more = len(texts) - _ANSWERS_IN_SUMMARY
    return f"{shown} and {more} more" if more > 0 else shown


def _records_in(message: dns.message.Message) -> list[Rdata]:
    """Gives the records of the type that was asked for, following the aliases (CNAME) in the reply."""
    if not isinstance(message, dns.message.QueryMessage) or not message.answer:
        return []
    try:
        return list(message.resolve_chaining().answer or ())
    except dns.message.ChainTooLong:
        raise BadReply("answered with aliases that go round in a circle, or are too many") from None
    except dns.exception.DNSException:
        raise BadReply("did not answer in valid DNS") from None


def _as_text(record: Rdata) -> str:
    """Writes a record as `dig +short` does, but a TXT record as one text without quotes."""
    if isinstance(record, TXTBase):
        return b"".join(record.strings).decode(errors="replace")
    return record.to_text()


def _is_among(expected: str, records: list[Rdata]) -> bool:
    """True if a record is the expected one. For a record that points to a host, that host alone will do."""
    return any(expected == _as_text(record) or _means(expected.strip(), record) for record in records)


def _means(expected: str, record: Rdata) -> bool:
    """Compares by value, so that letter case, a final dot and the spelling of an address do not matter."""
    # Unquoted, a TXT record's spaces would separate strings and a semicolon would start a comment.
    if isinstance(record, TXTBase) and not expected.startswith('"'):
        return False
    target = getattr(record, "exchange", None) or getattr(record, "target", None)
    try:
        if target and len(expected.split()) == 1:
            return bool(dns.name.from_text(ascii_name(expected)) == target)
        parsed = dns.rdata.from_text(
            record.rdclass,
            record.rdtype,
            expected,
            origin=dns.name.root,
            relativize=False,
            idna_codec=dns.name.IDNA_2008_Practical,
        )
    except (dns.exception.DNSException, ValueError):
        return False
    return bool(record == parsed)


def _ask(name: str, record: str, servers: list[Address], deadline: Deadline) -> Reply:
    """Gives the first usable reply, over TCP if it is too long for UDP. Raises `OSError` or `BadReply`."""
    query = dns.message.make_query(name, record, use_edns=0, payload=_UDP_REPLY_BYTES)
    reply = _over_udp(query, servers, deadline)
    if reply.message.rcode() == dns.rcode.FORMERR:  # an old server, which does not know EDNS
        query = dns.message.make_query(name, record, use_edns=False)
        reply = _over_udp(query, [reply.server], deadline)
    if not reply.message.flags & dns.flags.TC:
        return reply
    try:
        return _over_tcp(query, reply.server, deadline)
    except OSError as error:
        raise_if_out_of_resources(error)
        raise BadReply("has an answer that is too long for UDP, and did not give it over TCP") from None


def _over_udp(query: dns.message.Message, servers: list[Address], deadline: Deadline) -> Reply:
    """Asks the servers in turn, round after round. Each keeps its socket, so a late reply still counts."""
    turns = deque(servers)
    opened: dict[Address, socket.socket] = {}
    failures: list[OSError] = []
    refusal = None
    with contextlib.ExitStack() as stack:
        # Once a server has refused, each of the others gets one more turn.
        while turns and deadline.remaining():
            server = turns.popleft()
            try:
                if server not in opened:
                    opened[server] = stack.enter_context(socket.socket(server.family, socket.SOCK_DGRAM))
                    opened[server].connect(server.sockaddr)
                message = _exchange(opened[server], query, deadline)
            except TimeoutError:
                turns.extend([] if refusal else [server])
            except OSError as error:
                raise_if_out_of_resources(error)
                failures.append(sockets.for_address(error, server))
            else:
                if message.rcode() not in _SERVER_FAULTS:
                    return Reply(message, server)
                refusal = refusal or Reply(message, server)
    if refusal:
        return refusal
    raise TimeoutError if turns else sockets.most_telling(failures)


def _exchange(udp: socket.socket, query: dns.message.Message, deadline: Deadline) -> dns.message.Message:
    """Sends the query once, and waits for its reply until it is time to send again."""
    wire = query.to_wire()
    udp.send(wire)
    resend_at = time.monotonic() + RESEND_SECONDS
    while (wait := min(resend_at - time.monotonic(), deadline.remaining())) > 0:
        udp.settimeout(wait)
        packet = udp.recv(_MAX_MESSAGE_BYTES)
        if packet[:2] == wire[:2]:  # a packet with another ID is a stray
            return _parse(packet, query)
    raise TimeoutError


def _over_tcp(query: dns.message.Message, server: Address, deadline: Deadline) -> Reply:
    with sockets.connect([server], deadline) as stream:
        stream.send(query.to_wire(prepend_length=True))
        length = int.from_bytes(_read(stream, 2))
        message = _parse(_read(stream, length), query)
    if message.flags & dns.flags.TC:
        raise BadReply("cut its answer short, even over TCP")
    return Reply(message, server, over_tcp=True)


def _read(stream: sockets.Stream, count: int) -> bytes:
    data = bytearray()
    while len(data) < count:
        if not (piece := stream.receive(count - len(data))):
            raise ConnectionResetError
        data += piece
    return bytes(data)


def _parse(packet: bytes, query: dns.message.Message) -> dns.message.Message:
    try:
        message = dns.message.from_wire(packet, ignore_trailing=True, raise_on_truncation=True)
    except dns.message.Truncated as truncated:  # it may end in the middle of a record, or have no question
        header: dns.message.Message = truncated.message()  # type: ignore[no-untyped-call]
        return header
    except dns.exception.DNSException as error:
        raise_if_out_of_resources(error)
        raise BadReply("did not answer in valid DNS") from None
    if not query.is_response(message):
        raise BadReply("did not answer the question that was asked")
    return message


def lambda_obstacles(config: JsonObject) -> list[str]:
    if server := config.get("server"):
        return [] if has_reference(server) else host_obstacles("server", split_server(str(server))[0])
    # Without a server, Lambda asks AWS's, which knows no names of a private network.
    host = str(config.get("host", ""))
    return host_obstacles("host", host) if "." in host else []  # a single word is a top-level domain


# dnspython imports a module for each type when it first meets it, which would count as the server's time.
for _type in (*get_args(RecordType), "OPT"):
    dns.rdata.get_rdata_class(dns.rdataclass.IN, dns.rdatatype.from_text(_type))  # type: ignore[no-untyped-call]

CHECK = CheckType(DnsConfig, evaluate, lambda_obstacles=lambda_obstacles)
