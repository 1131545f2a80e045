"""Asks a DNS server for a record, and compares the reply with what the task expects."""

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.dns.config import DnsConfig, split_server
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import has_reference
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.hosts import Address, as_ip_address, ascii_name, look_up
from ivy_heartbeat.net.reach import host_obstacles

if TYPE_CHECKING:
    from dns.rdata import Rdata

MAX_ANSWERS_IN_DETAILS = 20
_ANSWERS_IN_SUMMARY = 3
_MEANINGS = {
    "NXDOMAIN": " (no such name)",
    "SERVFAIL": " (the server could not find out)",
    "REFUSED": " (the server will not say)",
}


def evaluate(config: DnsConfig, context: CheckContext) -> Result:
    from ivy_heartbeat.checks.dns import answers, client
    from ivy_heartbeat.net.sockets import explain

    address = as_ip_address(config.host.partition("%")[0])
    name = address.reverse_pointer if address else "." if config.host == "." else ascii_name(config.host)
    server = f"the DNS server {config.server}" if config.server else "this machine's DNS server"
    try:
        servers = _servers(config, context)
    except client.NoServer as error:  # as on a laptop that has left its network
        return Result.error(str(error)).offline()
    started = time.monotonic()
    try:
        reply = client.ask(name, config.record, servers, context.deadline)
        response_ms = probing.elapsed_ms(started)
        records = answers.records_in(reply.message)
    except OSError as error:
        failure = explain(error, server, context.deadline)
        return probing.no_answer(
            failure, context, rcode=None, responseMs=probing.elapsed_ms(started)
        ).offline()
    except client.BadReply as error:
        details: JsonObject = {"rcode": None, "responseMs": probing.elapsed_ms(started)}
        return Result.alert(f"{server} {context.secrets.own_words(str(error))}", **details).because("reply")
    rcode = answers.response_code(reply.message)
    texts = sorted(context.secrets.excerpt(answers.as_text(record), 300) for record in records)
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
    return probing.verdict(faults, f"{found} in {response_ms} ms", details, context)


def _servers(config: DnsConfig, context: CheckContext) -> list[Address]:
    from ivy_heartbeat.checks.dns.client import NoServer, system_servers

    if not config.server:
        return system_servers(context.deadline)
    try:
        return look_up(*split_server(config.server), context.deadline)
    except OSError:
        raise NoServer(
            f"cannot find the address of the DNS server {config.server}, so it was not asked. "
            "Check its name, or give its IP address"
        ) from None


def _reply_faults(
    config: DnsConfig, rcode: str, records: list["Rdata"], texts: list[str], context: CheckContext
) -> Iterator[probing.Fault]:
    from ivy_heartbeat.checks.dns.answers import is_among

    scrub = context.secrets.scrub
    host = scrub(config.host)
    if rcode != config.expect_rcode:
        yield "rcode", f"{rcode}{_MEANINGS.get(rcode, '')} for {host}, expected {config.expect_rcode}"
    elif rcode == "NOERROR" and not records:
        yield "no record", f"{host} has no {config.record} record"
    elif absent := [each for each in config.expect_answer if not is_among(each, records)]:
        wanted = _listed(absent, context) if context.may_repeat("expect_answer") else "an expected answer"
        yield "answer", f"{host} lacks {wanted}: it has {config.record} {_listed(texts, context)}"
    elif config.expect_any_answer and not any(is_among(each, records) for each in config.expect_any_answer):
        yield (
            "answer",
            f"{host} has none of the expected answers, but {config.record} {_listed(texts, context)}",
        )


def _listed(texts: list[str], context: CheckContext) -> str:
    shown = ", ".join(context.secrets.excerpt(text, 60) for text in texts[:_ANSWERS_IN_SUMMARY])
    more = len(texts) - _ANSWERS_IN_SUMMARY
    return f"{shown} and {more} more" if more > 0 else shown


def lambda_obstacles(config: JsonObject) -> list[str]:
    if server := config.get("server"):
        return [] if has_reference(server) else host_obstacles("server", split_server(str(server))[0])
    # Without a server, Lambda asks AWS's, which knows no names of a private network.
    host = str(config.get("host", ""))
    return host_obstacles("host", host) if "." in host else []  # a single word is a top-level domain


CHECK = CheckType(
    DnsConfig, evaluate, imports=("ivy_heartbeat.checks.dns.answers",), lambda_obstacles=lambda_obstacles
)
