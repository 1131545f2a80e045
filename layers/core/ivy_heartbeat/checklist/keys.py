"""The validator: matches typed keys to declared ones, has pydantic read them, and finds each error's line."""

from collections.abc import Collection, Iterable
from enum import Enum
from functools import cache
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from ivy_heartbeat.checklist.problems import ParseError, Problems, shown_key, suggestion
from ivy_heartbeat.checklist.tree import KeyMap, Located, given_twice, match_form, plain
from ivy_heartbeat.model.checklist import REFERENCE
from ivy_heartbeat.model.config import explain


class Keys:
    """A set of known keys. Letter case and separators do not matter: `Interval-Minutes` matches too."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._by_match_form = {match_form(name): name for name in self.names}

    @classmethod
    def of(cls, *schemas: type[BaseModel]) -> "Keys":
        """Gives the keys that these pydantic models accept, aliases included."""
        names = []
        for name, declared in (each for schema in schemas for each in schema.model_fields.items()):
            alias = declared.validation_alias or name
            names += alias.choices if isinstance(alias, AliasChoices) else [alias]
        return cls(name for name in names if isinstance(name, str))

    def __contains__(self, typed: object) -> bool:
        return isinstance(typed, str) and match_form(typed) in self._by_match_form

    def standard_spelling(self, typed: str) -> str | None:
        return self._by_match_form.get(match_form(typed))

    def split(self, *tables: KeyMap) -> tuple[KeyMap, KeyMap]:
        """Gives the known entries under their standard spelling, and the other entries as typed."""
        known: KeyMap = {}
        others: KeyMap = {}
        for table in tables:
            for typed, entry in table.items():
                key = self._by_match_form.get(match_form(typed))
                if key is None:
                    others[typed] = entry
                else:
                    known[key] = given_twice(key, known[key], entry) if key in known else entry
        return known, others

    def pick(self, table: KeyMap, problems: Problems, within: str = "") -> KeyMap:
        """Gives the known entries, and reports the others."""
        known, others = self.split(table)
        report_unknown(others, self.names, problems, within=within)
        return known


class Rule(Enum):
    """What a key's annotation may say about it, besides how its value is read."""

    READ_APART = "`Section` skips it, since its reader needs the lines inside it or the rest of the checklist"
    MAY_BE_EMPTY = "with no value it switches a default off; for other keys that is a mistake"
    YIELDS = "if a check type declares a key of this name, it is that type's config, so no plug-in breaks"
    TARGET = "it says where a channel delivers, and is the channel's kind"


ReadApart = Annotated[Any, Rule.READ_APART]
UNSET: Any = None  # the default of every key; the stored record has the real one


def stored_as(field: str) -> Any:
    """Annotates a key that fills a field of another name."""
    return Field(serialization_alias=field)


class Section(BaseModel):
    """Declares the keys of one part of a checklist. Each key fills a field of the record that is stored."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    @cache
    def known(cls) -> Keys:
        return Keys.of(cls)

    @classmethod
    @cache
    def marked(cls, mark: object) -> tuple[str, ...]:
        """Gives the keys that have this in their annotation."""
        return tuple(key for key, declared in cls.model_fields.items() if mark in declared.metadata)

    @classmethod
    @cache
    def field_of(cls, key: str) -> str:
        return cls.model_fields[key].serialization_alias or key

    @classmethod
    def read(cls, table: KeyMap) -> dict[str, Any]:
        """Gives the fields that a table of known keys sets. Raises `ParseError` for its first mistake."""
        fields, errors = cls._validate(table)
        if errors:
            raise next(errors[key] for key in table if key in errors)
        return fields

    @classmethod
    def read_leniently(cls, table: KeyMap, problems: Problems, within: str = "") -> dict[str, Any]:
        """As `read`, but a bad value is reported and left out, and an empty one is skipped."""
        fields, errors = cls._validate({key: each for key, each in table.items() if each.value is not None})
        for error in errors.values():
            problems.add("", error.line, f"{within}{error}")
        return fields

    @classmethod
    def _validate(cls, table: KeyMap) -> tuple[dict[str, Any], dict[str, ParseError]]:
        typed, errors, skipped = {}, {}, cls.marked(Rule.READ_APART)
        for key, (line, value) in table.items():
            if key in skipped:
                continue
            try:
                if value is None and key not in cls.marked(Rule.MAY_BE_EMPTY):
                    raise ParseError(line, f"'{key}' has no value. Give it one, or remove the key")
                typed[key] = plain(value)
            except ParseError as error:
                errors[key] = error
        try:
            valid = cls.model_validate(typed)
        except ValidationError as failure:
            for found in failure.errors():
                key = str(found["loc"][0])
                errors[key] = bad_value(key, table[key], explain(found))
            valid = cls.model_validate({key: each for key, each in typed.items() if key not in errors})
        return {cls.field_of(key): getattr(valid, key) for key in valid.model_fields_set}, errors


def bad_value(key: str, entry: Located, message: str) -> ParseError:
    """Gives the error for a refused value. If that is a reference, advice on its form would mislead."""
    if isinstance(entry.value, str) and REFERENCE.fullmatch(entry.value):
        message = f"{key}: may not hold a ${{...}} reference. Type the value"
    return ParseError(entry.line, message)


def nested_keys(key: str, entry: Located | None, example: str, problems: Problems | None = None) -> KeyMap:
    """Gives the keys nested under an entry. Text or a list there raises `ParseError`, or joins `problems`."""
    if entry is None or entry.value is None:
        return {}
    if isinstance(entry.value, dict):
        return entry.value
    try:
        plain(entry.value)
        raise ParseError(entry.line, f"{key}: expected indented keys below it, like `{example}`")
    except ParseError as error:
        if problems is None:
            raise
        problems.add("", error.line, str(error))
        return {}


def report_unknown(
    table: KeyMap, known: Collection[str], problems: Problems, name: str = "", within: str = ""
) -> None:
    for key, entry in table.items():
        if isinstance(entry.value, ParseError) and key in ("", "<<"):
            problems.add(name, entry.value.line, f"{within}{entry.value}")
        else:
            advice = "" if problems.full else suggestion(key, known, "keys")
            message = f"{within}unknown key {shown_key(key)}. {advice}"
            problems.add(name, entry.line, message, is_told=bool(name))
