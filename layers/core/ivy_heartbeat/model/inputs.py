"""The base of every model that checks what a person sends: a JSON body, a form, a query or an import file."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ivy_heartbeat.model.config import invalid_fields
from ivy_heartbeat.model.errors import InvalidInput


class Input(BaseModel):
    """Refuses unknown fields, so that a misspelt one is not dropped without a word."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def read(cls, values: object) -> Self:
        """Validates parsed JSON or a form's text. Raises `InvalidInput`, which names the wrong field."""
        if not isinstance(values, dict):
            raise InvalidInput(f"give a JSON object with the fields {', '.join(cls.model_fields)}")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise invalid_fields(error) from None


def refuse_boolean(value: object) -> object:
    """Validates a number field. Without it, pydantic would read `true` as 1."""
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(refuse_boolean)]
