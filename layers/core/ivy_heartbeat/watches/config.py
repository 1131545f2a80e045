"""The keys of a `watch` task."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from ivy_heartbeat.checklist.problems import shown_key, suggestion
from ivy_heartbeat.checklist.task_config import config_keys
from ivy_heartbeat.checks.calendar.config import CalendarConfig, scheme_of
from ivy_heartbeat.checks.custom import Command
from ivy_heartbeat.checks.email import EmailConfig
from ivy_heartbeat.checks.http import compiled
from ivy_heartbeat.checks.http.config import RequestConfig, WebAddress
from ivy_heartbeat.model.checklist import Mark
from ivy_heartbeat.model.clock import MINUTE, SECOND
from ivy_heartbeat.model.config import CheckConfig, Duration, Editable, OneOrMany
from ivy_heartbeat.model.host import IMPORTING
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.net.addresses import is_local_url

SOURCES = ("page", "feed", "mail", "calendar", "file", "command")
DEFAULT_DAILY_CALLS = 100
MAX_QUESTION_LENGTH = 2000
MAX_PHRASES = 100  # in `contains`, and patterns in `ignore`

_TIMEOUT = 45 * SECOND  # within the 55 seconds of a beat on Lambda, so that a look needs no worker
_LOCAL_MODEL_TIMEOUT = 3 * MINUTE  # a small model on a laptop takes up to a minute over a long item


class _Section(CheckConfig):
    """Another check type's keys, under one key of a watch. There the API can edit none of them."""

    @classmethod
    def keys_marked(cls, mark: Mark) -> frozenset[str]:
        return frozenset() if mark is Mark.EDITABLE else super().keys_marked(mark)


class MailSection(_Section, EmailConfig):
    pass


class CalendarSection(_Section, CalendarConfig):
    @model_validator(mode="after")
    def _has_a_calendar(self) -> Self:
        if not any(self.source) and not self.caldav_url:
            raise ValueError(
                "add 'source' with an .ics file or URL, or 'caldav_url', 'username' and 'password'"
            )
        return self


def _feed(typed: str) -> str:
    if scheme_of(typed.strip()) not in ("", "http", "https"):
        raise ValueError("should be a file's path, or start with https:// or http://")
    return typed.strip()


def _selector(typed: str) -> str:
    with IMPORTING:
        from ivy_heartbeat.watches.visible_text import is_selector
    if typed.strip() and not is_selector(typed):
        raise ValueError("should be a CSS selector, like main or '#price'. Put it in quotes")
    return typed.strip()


def _without_blanks(texts: list[str]) -> list[str]:
    return [text for text in texts if text.strip()]


def _pattern(typed: str) -> str:
    if typed.strip() and all(map(compiled(typed).search, ("", "a", "0 -"))):
        raise ValueError("matches every line, so nothing would be watched. Look for a stray | or *")
    return typed


def _period(span: int) -> int:
    if span < MINUTE:
        raise ValueError("should be a minute or more, like 1d")
    return span


_Trimmed = Annotated[str, AfterValidator(str.strip)]


class WatchConfig(RequestConfig):
    page: WebAddress = ""
    select: Annotated[str, AfterValidator(_selector)] = ""
    feed: Annotated[str, AfterValidator(_feed)] = ""
    mail: MailSection | None = None
    calendar: CalendarSection | None = None
    file: _Trimmed = ""
    command: Command = ""

    ask: Editable[_Trimmed] = Field(default="", max_length=MAX_QUESTION_LENGTH)
    contains: Editable[Annotated[OneOrMany[str], AfterValidator(_without_blanks)]] = Field(
        default_factory=list, max_length=MAX_PHRASES
    )
    ignore: Annotated[
        OneOrMany[Annotated[str, AfterValidator(_pattern)]], AfterValidator(_without_blanks)
    ] = Field(default_factory=list, max_length=MAX_PHRASES)
    only_added: bool = False
    ignore_order: bool = False
    every_change: bool = False
    once: bool = False
    recheck: Annotated[Duration, AfterValidator(_period)] | None = None
    daily_calls: Annotated[int, Field(ge=1, le=1_000_000)] = DEFAULT_DAILY_CALLS

    @property
    def source(self) -> str:
        """The key that names the source, like `page`."""
        return next(key for key in SOURCES if getattr(self, key))

    @property
    def has_question(self) -> bool:
        """True if items get an answer. Otherwise every change is a finding."""
        return bool(self.ask or self.contains)

    @property
    def starts_silently(self) -> bool:
        """True if what is there at the first look is a baseline, which is neither judged nor told."""
        return not self.has_question or self.only_added or bool(self.feed)

    @property
    def tells_each_change(self) -> bool:
        """True if an item that has been told is told again when it changes."""
        return self.every_change or self.only_added or not self.has_question

    @property
    def has_entries(self) -> bool:
        """True if each item is one piece of news, and not a text that lives on, like a page."""
        return self.source in ("feed", "mail", "calendar")

    @property
    def follows_lines(self) -> bool:
        """True if the items are added lines. What is added to a feed, a mailbox or a calendar is entries."""
        return self.only_added and not self.has_entries

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        given = [key for key in SOURCES if getattr(self, key)]
        if not given:
            raise ValueError(f"a watch needs a source. Add one of: {', '.join(SOURCES)}")
        if len(given) > 1:
            raise ValueError(
                f"a watch has one source, but this has {' and '.join(given)}. Make a task for each"
            )
        if self.select and not self.page:
            raise ValueError("'select' works only with 'page'. Remove it")
        if self.recheck and self.only_added:
            raise ValueError(
                "'recheck' does not work with 'only_added', which judges each line once. Keep one"
            )
        return self

    @classmethod
    def normalize(cls, typed: JsonObject) -> JsonObject:
        """Validates each section key by key, so that a reference in one key leaves no other unchecked."""
        sections = {
            key: _normal_section(key, config_class, typed[key])
            for key, config_class in cls.sections().items()
            if typed.get(key) is not None
        }
        return super().normalize(typed | sections) | sections

    @classmethod
    def needs_model(cls, config: JsonObject) -> bool:
        return bool(config.get("ask"))

    @classmethod
    def default_timeout_ms(cls, model_url: str) -> int:
        return _LOCAL_MODEL_TIMEOUT if is_local_url(model_url) else _TIMEOUT


def _normal_section(key: str, config_class: type[CheckConfig], typed: object) -> JsonObject:
    """Gives a section's form to store. Raises `ValidationError`, with the section's key in each location."""
    keys = config_keys(config_class)
    if not isinstance(typed, dict):
        raise _invalid(key, f"expected indented keys below it, like `{keys.names[0]}: ...`")
    values: JsonObject = {}
    for name, value in typed.items():
        standard = keys.standard_spelling(name)
        if standard is None:
            raise _invalid(key, f"unknown key {shown_key(name)}. {suggestion(name, keys.names, 'keys')}")
        if standard in values:
            raise _invalid(key, f"'{standard}' is given twice. Keep one")
        values[standard] = value
    try:
        return config_class.normalize(values)
    except ValidationError as failure:
        errors: list[Any] = [each | {"loc": (key, *each["loc"])} for each in failure.errors()]
        raise ValidationError.from_exception_data(key, errors) from None


def _invalid(key: str, message: str) -> ValidationError:
    return ValidationError.from_exception_data(
        key, [{"type": "value_error", "loc": (key,), "input": None, "ctx": {"error": message}}]
    )
