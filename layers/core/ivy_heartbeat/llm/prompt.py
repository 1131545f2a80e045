"""What is put to a model."""

from dataclasses import dataclass
from typing import TypedDict

from ivy_heartbeat.model.record import JsonObject


class Prompt(TypedDict):
    system: str
    user: str


@dataclass(frozen=True)
class ReplySchema:
    """The shape that a reply should have. Not every server enforces it, so validate the reply as well."""

    name: str
    description: str
    json_schema: JsonObject
