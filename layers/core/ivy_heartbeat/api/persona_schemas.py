"""The models that the persona routes share. Their fields are in snake_case."""

from pydantic import BaseModel, ConfigDict, Field

from ivy_heartbeat.api.schemas import Body


class SnakeBody(Body):
    model_config = ConfigDict(alias_generator=None)

    @classmethod
    def non_null_fields(cls) -> list[str]:
        """Allows null for `last_heartbeat`, so that a client can PUT back what it got from a GET."""
        return [name for name in super().non_null_fields() if name != "last_heartbeat"]


class TopicView(BaseModel):
    id: str
    name: str
    description: str
    exposure_current: float = Field(description="The present value. It halves every 14 days.")
    exposure_desired: float


class PersonView(TopicView):
    relationship: str
