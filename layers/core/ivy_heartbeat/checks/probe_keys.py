"""The keys that several probes take."""

from typing import Annotated

from pydantic import AfterValidator, Field

from ivy_heartbeat.model.config import Editable, Secret
from ivy_heartbeat.net.addresses import valid_host, valid_proxy

HostName = Annotated[str, AfterValidator(valid_host)]
# A task's `proxy` key. Pass its value through `CheckContext.proxy`.
Proxy = Secret[Annotated[str, AfterValidator(valid_proxy)]]
MaxResponseMs = Editable[Annotated[int, Field(gt=0)] | None]
MinCertDays = Editable[Annotated[int, Field(ge=0)] | None]
