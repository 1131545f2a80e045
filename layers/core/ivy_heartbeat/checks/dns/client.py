"""Asks DNS servers one question: over UDP, and again over TCP if the reply does not fit.

dnspython writes and reads the messages. Its own transport is not used, because it cannot tell a closed port
from a slow server and does not end when a beat is interrupted.
"""

import contextlib
import socket
import time
from collections import deque

import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.resolver

from ivy_heartbeat.checks.dns.config import DNS_PORT
from ivy_heartbeat.model.errors import IvyError, raise_if_out_of_resources
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.net import sockets
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.hosts import Address, look_up

RESOLV_CONF = "/etc/resolv.conf"
RESEND_SECONDS = 1.0
_UDP_REPLY_BYTES = 1232  # the most that crosses the internet without being split
_MAX_MESSAGE_BYTES = 65_535
# After these, the system's resolver also asks its next server.
_SERVER_FAULTS = (dns.rcode.SERVFAIL, dns.rcode.REFUSED, dns.rcode.NOTIMP)


class NoServer(IvyError):
    """There is no DNS server to ask."""


class BadReply(Exception):
    """A server answered, but its answer cannot be used. The message follows the server's name."""


class Reply(Frozen):
    message: dns.message.Message
    server: Address
    over_tcp: bool = False


def system_servers(deadline: Deadline) -> list[Address]:
    try:
        servers = dns.resolver.Resolver(RESOLV_CONF).nameservers
    except (dns.exception.DNSException, ValueError) as error:
        raise_if_out_of_resources(error)
        raise NoServer(f"{RESOLV_CONF} names no usable DNS server. Add 'server' to the task") from None
    return [address for server in servers for address in look_up(str(server), DNS_PORT, deadline)]


def ask(name: str, record: str, servers: list[Address], deadline: Deadline) -> Reply:
    """Gives the first usable reply from any of the servers. Raises `OSError` or `BadReply`."""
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
