"""The stored config of an `http` task that has no secret key, read without pydantic.

`HttpConfig` validated it when the checklist was parsed. Loading pydantic to do that again would take longer
than sending a hundred requests.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from ivy_heartbeat.model.structs import Frozen

if TYPE_CHECKING:
    from ivy_heartbeat.checks.http.config import HttpConfig

AnyHttpConfig: TypeAlias = "HttpConfig | PlainHttpConfig"


class PlainHttpConfig(Frozen, forbid_unknown_fields=True):
    """Has the attributes and defaults of `HttpConfig`."""

    url: str = ""
    method: str = "GET"
    follow_redirects: bool = True
    verify_tls: bool = True
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    expect_status: int | str | list[int | str] = "2xx"
    expect_text: str | None = None
    reject_text: str | list[str] | None = None
    expect_regex: str | list[str] | None = None
    reject_regex: str | list[str] | None = None
    expect_json: str | None = None
    max_response_ms: int | None = None
    min_cert_days: int | None = None

    # The secret keys are no fields, so a config that sets one is not plain.
    headers: ClassVar[Mapping[str, str]] = MappingProxyType({})
    body: ClassVar[str | None] = None
    proxy: ClassVar[str] = ""
