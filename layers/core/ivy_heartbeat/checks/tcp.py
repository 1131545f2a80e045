"""Connects to a port, with TLS if asked, and can send some text and look for text in the reply."""

import re
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from ivy_heartbeat.checks import probing
from ivy_heartbeat.checks.base import CheckContext, CheckType
from ivy_heartbeat.checks.probe_keys import HostName, MaxResponseMs, MinCertDays
from ivy_heartbeat.checks.probing import Fault, elapsed_ms
from ivy_heartbeat.model.checklist import has_reference
from ivy_heartbeat.model.config import CheckConfig, Editable, Secret
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.net import sockets, tls
from ivy_heartbeat.net.addresses import ca_file_obstacles, host_obstacles, look_up, with_port
from ivy_heartbeat.net.sockets import ask_for_tls

MAX_REPLY_BYTES = 64_000


class TcpConfig(CheckConfig):
    host: HostName
    port: Annotated[int, Field(ge=1, le=65535)] | None  # None only while `host` is an unresolved reference
    tls: bool = False
    starttls: Literal["smtp"] | None = None
    verify_tls: bool = True
    ca_file: str | None = None
    min_cert_days: MinCertDays = None
    send: Secret[str | None] = None
    expect_text: Editable[str | None] = None
    max_response_ms: MaxResponseMs = None

    @model_validator(mode="before")
    @classmethod
    def _port_from_host(cls, typed: Any) -> Any:
        """Without `port`, the host may end in one. That lets one reference hold both."""
        if not isinstance(typed, dict) or typed.get("port") is not None:
            return typed
        if has_reference(typed.get("host")):
            return typed | {"port": None}
        found = re.fullmatch(r"([^:]+|\[.+\]):(\d+)", str(typed.get("host")).strip())
        others = {key: value for key, value in typed.items() if key != "port"}
        return others | {"host": found[1], "port": found[2]} if found else others


def evaluate(config: TcpConfig, context: CheckContext) -> Result:
    assert config.port
    ca_file = context.host.path(config.ca_file) if config.ca_file else None
    tls_context = tls.client_context(config.verify_tls, ca_file) if config.tls or config.starttls else None
    details: JsonObject = {}
    faults: list[Fault] = []
    expires_at = None
    started = time.monotonic()
    try:
        addresses = look_up(config.host, config.port, context.deadline)
        details["dnsMs"], step_started = elapsed_ms(started), time.monotonic()
        with sockets.connect(addresses, context.deadline) as stream:
            details["connectMs"], step_started = elapsed_ms(step_started), time.monotonic()
            details["address"] = stream.address.ip
            if config.starttls and (step := ask_for_tls(stream)):
                refusal = context.secrets.own_words(
                    f"the server does not go on to TLS: SMTP failed at {step}"
                )
                return Result.alert(refusal, **details, responseMs=elapsed_ms(started)).because("starttls")
            if tls_context:
                expires_at = tls.expires_at(stream.start_tls(tls_context, config.host))
                details["tlsMs"] = elapsed_ms(step_started)
            if config.send:
                stream.send(config.send.encode(errors="replace"))
            if config.expect_text:
                faults += _reply_faults(stream, config.expect_text, context)
            details["responseMs"] = response_ms = elapsed_ms(started)
    except OSError as error:
        failure = sockets.explain(error, with_port(config.host, config.port), context.deadline)
        result = probing.no_answer(failure, context, **details | {"responseMs": elapsed_ms(started)})
        return result if "connectMs" in details else result.offline()
    if not faults:  # time spent waiting for text that never came says nothing about speed
        faults += probing.slowness(response_ms, config.max_response_ms)
    if expires_at is not None:
        details["certDaysLeft"] = days = probing.days_left(expires_at, context.now)
        if config.min_cert_days is not None:
            faults += probing.certificate_expiry(days, config.min_cert_days)
    elif config.min_cert_days is not None and not context.task.takes_default("min_cert_days"):
        faults.append((None, "there is no certificate for min_cert_days to look at. Add 'tls: true'"))
    outcome = "answered as expected" if config.expect_text else "connected"
    summary = f"{outcome}{' over TLS' if tls_context else ''} in {response_ms} ms"
    return probing.verdict(faults, summary, details, context)


def _reply_faults(stream: sockets.Stream, expected: str, context: CheckContext) -> Iterator[Fault]:
    """Reads until the text has come, the server hangs up or the time is up. The reply is never quoted."""
    wanted, reply = expected.encode(errors="replace"), bytearray()
    ending = "before the server closed the connection"
    try:
        while len(reply) < MAX_REPLY_BYTES and (piece := stream.receive(MAX_REPLY_BYTES - len(reply))):
            reply += piece
            if wanted in reply[-len(piece) - len(wanted) :]:
                return
    except TimeoutError:
        ending = f"within {context.deadline.seconds:g} s"
    except ConnectionError:
        pass  # a reset ends the reply as a close does
    text = repr(context.secrets.scrub(expected)) if context.may_repeat("expect_text") else "the expected text"
    if len(reply) >= MAX_REPLY_BYTES:
        yield (
            None,
            f"{text} is not in the first {MAX_REPLY_BYTES // 1000} KB of the reply, which is the limit",
        )
    elif reply:
        yield "text", f"the reply lacks {text}: {counted(len(reply), 'byte')} came {ending}"
    else:
        yield "text", f"expected {text}, but nothing came {ending}"


def lambda_obstacles(config: JsonObject) -> list[str]:
    obstacles = host_obstacles("host", str(config.get("host", "")), config.get("port"))
    return obstacles + ca_file_obstacles(config)


CHECK = CheckType(TcpConfig, evaluate, lambda_obstacles=lambda_obstacles)
