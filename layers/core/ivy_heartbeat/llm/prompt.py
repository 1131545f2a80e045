"""What is put to a model."""

from typing import Literal, NotRequired, TypedDict

from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen


class Turn(TypedDict):
    role: Literal["user", "assistant"]
    content: str


class Prompt(TypedDict):
    system: str
    turns: NotRequired[list[Turn]]  # the conversation before `user`, oldest first
    user: str
    temperature: NotRequired[float]  # left out of the request if the server refuses it


def alternating_turns(prompt: Prompt) -> list[Turn]:
    """Gives the turns and then `user`, so that the user begins and the roles alternate.

    Bedrock and many chat templates refuse anything else.
    """
    turns: list[Turn] = []
    for turn in [*prompt.get("turns", ()), Turn(role="user", content=prompt["user"])]:
        if turns and turns[-1]["role"] == turn["role"]:
            turns[-1]["content"] += "\n\n" + turn["content"]
        else:
            turns.append(turn.copy())
    opening = [] if turns[0]["role"] == "user" else [Turn(role="user", content="(The conversation so far.)")]
    return opening + turns


class ReplySchema(Frozen):
    """The shape that a reply should have. Not every server enforces it, so validate the reply as well."""

    name: str
    description: str
    json_schema: JsonObject
