"""The records in a reply, as text, and whether one of them is the answer that a task expects."""

from typing import get_args

import dns.exception
import dns.message
import dns.name
import dns.rcode
import dns.rdata
import dns.rdataclass
import dns.rdatatype
from dns.rdata import Rdata
from dns.rdtypes.txtbase import TXTBase

from ivy_heartbeat.checks.dns.client import BadReply
from ivy_heartbeat.checks.dns.config import RecordType
from ivy_heartbeat.net.hosts import ascii_name

# dnspython imports a module for each type when it first meets it, which would count as the server's time.
for _type in (*get_args(RecordType), "OPT"):
    dns.rdata.get_rdata_class(dns.rdataclass.IN, dns.rdatatype.from_text(_type))  # type: ignore[no-untyped-call]


def response_code(message: dns.message.Message) -> str:
    return dns.rcode.to_text(message.rcode())


def records_in(message: dns.message.Message) -> list[Rdata]:
    """Gives the records of the type that was asked for, following the aliases (CNAME) in the reply."""
    if not isinstance(message, dns.message.QueryMessage) or not message.answer:
        return []
    try:
        return list(message.resolve_chaining().answer or ())
    except dns.message.ChainTooLong:
        raise BadReply("answered with aliases that go round in a circle, or are too many") from None
    except dns.exception.DNSException:
        raise BadReply("did not answer in valid DNS") from None


def as_text(record: Rdata) -> str:
    """Writes a record as `dig +short` does, but a TXT record as one text without quotes."""
    if isinstance(record, TXTBase):
        return b"".join(record.strings).decode(errors="replace")
    return record.to_text()


def is_among(expected: str, records: list[Rdata]) -> bool:
    """True if a record is the expected one. For a record that points to a host, that host alone will do."""
    return any(expected == as_text(record) or _means(expected.strip(), record) for record in records)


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
