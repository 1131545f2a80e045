"""Checks a task's config against its check type's model."""

import json
from functools import cache

from pydantic import AliasChoices, ValidationError

from ivy_heartbeat.checklist.keys import Keys
from ivy_heartbeat.checklist.problems import ParseError
from ivy_heartbeat.checklist.tree import KeyMap, plain
from ivy_heartbeat.checklist.values import check_references
from ivy_heartbeat.model.config import CheckConfig, explain_all
from ivy_heartbeat.model.json_values import texts
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import Mark
from ivy_heartbeat.model.task import MAX_CONFIG_BYTES
from ivy_heartbeat.secrets import MASK


@cache
def config_keys(model: type[CheckConfig]) -> Keys:
    """Gives the keys that a check type accepts, aliases included."""
    names = []
    for name, field in model.model_fields.items():
        alias = field.validation_alias or name
        names += alias.choices if isinstance(alias, AliasChoices) else [alias]
    return Keys(name for name in names if isinstance(name, str))


class InvalidConfig(ParseError):
    """A check type refuses a config. `key` is empty if it refuses a combination of keys."""

    def __init__(self, line: int, message: str, key: str) -> None:
        super().__init__(line, message)
        self.key = key


class ValidatorCrashed(Exception):
    """A check type's own validator raised something other than `ValueError`."""

    def __init__(self, error: BaseException, typed: JsonObject) -> None:
        super().__init__(type(error).__name__)  # not its text, which may quote a secret
        self.typed = typed


def missing_key(model: type[CheckConfig], config: JsonObject) -> str:
    """Names the key or keys of which the task needs one and has none. Empty if nothing is missing."""
    for key in model.needs_one_of:
        value = config.get(key)
        if any(text.strip() for text in texts(value)) or isinstance(value, int | float):
            return ""
    return " or ".join(f"'{key}'" for key in model.needs_one_of)


def mistakes_in(model: type[CheckConfig], config: JsonObject) -> list[str]:
    """Gives the check type's `mistakes`, with no secret in them."""
    return [_without_secrets(each, model, config) for each in model.mistakes(config)]


def read_config(model: type[CheckConfig], table: KeyMap, line: int) -> JsonObject:
    """Validates a task's config and gives the form to store. Raises `ParseError` or `ValidatorCrashed`.

    `table` holds only keys of the model. `line` is the task's first line.
    """
    typed = {key: plain(entry.value) for key, entry in table.items()}
    if len(json.dumps(typed)) > MAX_CONFIG_BYTES:
        raise ParseError(
            line, f"its config is over the limit of {MAX_CONFIG_BYTES:,} bytes. Move long text to a file"
        )
    free_text = model.keys_marked(Mark.UNRESOLVED) | model.keys_marked(Mark.EDITABLE)
    for key, value in typed.items():
        try:
            for text in texts(value):
                check_references(text, has_own_placeholders=key in free_text)
        except ValueError as error:
            raise InvalidConfig(table[key].line, f"{key}: {error}", key) from None
    try:
        return model.normalize(typed)
    except ValidationError as failure:
        key = str(next(iter(failure.errors()[0]["loc"]), ""))
        message = _without_secrets(explain_all(failure), model, typed)
        raise InvalidConfig(table[key].line if key in table else line, message, key) from None
    except (Exception, SystemExit) as error:
        raise ValidatorCrashed(error, typed) from None


def _without_secrets(message: str, model: type[CheckConfig], typed: JsonObject) -> str:
    """Masks secrets and URLs in a message, since a check type's own validator may have quoted a value."""
    secret_keys = model.keys_marked(Mark.SECRET)
    for key, value in typed.items():
        for text in texts(value):
            if (key in secret_keys and model.is_secret(key, text)) or text.partition("://")[2]:
                message = message.replace(repr(text), MASK)
                message = message.replace(text, MASK) if len(text) > len(MASK) else message
    return message
