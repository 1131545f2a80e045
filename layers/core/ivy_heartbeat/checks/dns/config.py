"""The keys of the `dns` check."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from ivy_heartbeat.checks.probe_keys import MaxResponseMs
from ivy_heartbeat.model.config import CheckConfig, Editable, OneOrMany
from ivy_heartbeat.model.references import has_reference
from ivy_heartbeat.net.hosts import as_ip_address, valid_host

DNS_PORT = 53

RecordType = Literal[
    "A", "AAAA", "CAA", "CNAME", "DNSKEY", "DS", "HTTPS", "MX", "NAPTR", "NS", "PTR", "SOA", "SRV", "SSHFP",
    "SVCB", "TLSA", "TXT",
]  # fmt: skip
ResponseCode = Literal["NOERROR", "FORMERR", "SERVFAIL", "NXDOMAIN", "NOTIMP", "REFUSED"]
_IP_VERSIONS = {"A": 4, "AAAA": 6}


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
