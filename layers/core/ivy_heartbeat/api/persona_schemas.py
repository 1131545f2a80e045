"""The shapes that the persona routes share. Their fields are in snake_case."""

from pydantic import BaseModel, ConfigDict, Field

from ivy_heartbeat.api.schemas import Body


class SnakeBody(Body):
    model_config = ConfigDict(alias_generator=None)

    @classmethod
    def wire_names(cls) -> list[str]:
        """Without the one field that a reply may give as null, so that a reply can be sent back."""
        return [name for name in super().wire_names() if name != "last_heartbeat"]


class TopicView(BaseModel):
    id: str
    name: str
    description: str
    exposure_current: float = Field(description="As it has faded by now: it halves every 14 days.")
    exposure_desired: float


class PersonView(TopicView):
    relationship: str
