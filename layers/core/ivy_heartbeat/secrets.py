"""Resolves ${...} references, and keeps secret values out of whatever is shown or stored."""

import json
import re
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, quote_plus, unquote

from ivy_heartbeat.model.errors import raise_if_out_of_resources
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.json_values import map_texts, texts
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.references import REFERENCE, Mark
from ivy_heartbeat.model.text import one_line, printable
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.secret_store import SecretNotSet as SecretNotSet
from ivy_heartbeat.secret_store import UnresolvedReference as UnresolvedReference
from ivy_heartbeat.secret_store import shared_store

if TYPE_CHECKING:
    from ivy_heartbeat.model.config import CheckConfig

MASK = "********"
MAX_SECRET_BYTES = 64_000
_SLOW_STORE_SHARE = 0.25  # of a time limit; a secret store that takes more is to blame for a timeout
_KNOWN_BYTES = 16_000_000  # the rough size of each generation in `_KnownSecrets`
_ROLE_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# Scrubbing a shorter value would mask ordinary words and figures, and so give the value away.
_MIN_SCRUBBED_LENGTH = 4
_SHORT_WORD = re.compile(r"[A-Za-z_]{1,15}")
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)([^/\s]+)(@)")
_URL_PARAMETER = re.compile(r"([?&][\w.-]*(?:token|key|secret|password|sig|auth)[\w.-]*=)([^&#\s]+)()", re.I)
_URL_TAIL = re.compile(r"^\w+://[^/?]+([/?].{11,})$")
_AUTH_SCHEME = re.compile(r"^(?:bearer|basic|token) +(\S+)$", re.I)


class Secrets:
    """Resolves the references of one check or job, and remembers their values in order to scrub them."""

    def __init__(self, host: Host, deadline: Deadline | None = None) -> None:
        self._host = host
        self._deadline = deadline
        self._values: set[str] = set()
        self._own_words: set[str] = set()
        self._store_seconds = 0.0

    def resolve(self, value: Any, *, secret: bool = True) -> Any:
        """Gives the value with each reference replaced. A reference inside a replacement stays as it is.

        The replacements are remembered for scrubbing, unless `secret` is false.
        """
        return map_texts(value, lambda text: REFERENCE.sub(partial(self._look_up, secret), text))

    def raise_if_store_caused_timeout(self) -> None:
        """Raises `UnresolvedReference` if the time is up and the secret store used much of it."""
        limit = self._deadline
        if limit and not limit.remaining() and self._store_seconds > _SLOW_STORE_SHARE * limit.seconds:
            raise UnresolvedReference(
                f"the secret store (SSM) took {self._store_seconds:.1f} s of the {limit.seconds:g} s "
                "allowed, which left too little for the check"
            )

    def protect(self, value: Any) -> None:
        """Marks this text, or each text in this list or mapping, as a secret for `scrub` and for logs."""
        for text in texts(value):
            spellings = set(_spellings(text))
            self._values |= spellings
            _known.add(spellings)

    def protect_login(self, url: str) -> None:
        """Marks a URL as secret if it holds a login."""
        if "@" in url:
            self.protect(url)

    def protect_url_credentials(self, value: Any) -> None:
        """Marks as secret the passwords and tokens in any URL in the value."""
        for text in texts(value):
            if credentials := _url_credentials(text):
                self.protect(credentials)

    def protect_config(self, model: type["CheckConfig"], config: JsonObject) -> None:
        """Marks as secret every part of a task's config that `masked_config` hides."""

        def protect(text: str, is_secret: bool) -> None:
            self.protect(text if is_secret else _url_credentials(text))

        _map_config(model, config, protect)

    def own_words(self, phrase: str) -> str:
        """Marks a phrase as the check's own, so that `scrub_result` leaves it whole, and gives it back.

        A secret can be an ordinary word, like the header value `HTTP`. Masking it in "HTTP 200" would garble
        the result and give the secret away. Anything that the phrase quotes must be scrubbed already.
        """
        self._own_words.add(phrase)
        return phrase

    def scrub(self, value: Any) -> Any:
        """Masks the secrets in a text, or in each text of a list or mapping."""
        return map_texts(value, partial(_without, self._values))

    def excerpt(self, text: str, limit: int) -> str:
        """Makes outside text fit to quote in a result: scrubbed, on one line, and at most `limit` long."""
        # Scrubbed again before the cut, because removing escapes and line breaks can join a secret's halves.
        return one_line(self.scrub(" ".join(printable(self.scrub(text)).split())), limit)

    def scrub_result(self, text: str) -> str:
        """Masks the secrets in a text of a result, except where they lie wholly inside `own_words`."""
        return _without(self._values, text, self._own_words)

    def scrub_key(self, key: str) -> str:
        """Masks the secrets in a key of a result's details, except short words, like `status`."""
        return _without([each for each in self._values if not _SHORT_WORD.fullmatch(each)], key)

    def _look_up(self, secret: bool, reference: re.Match[str]) -> str:
        read = {"env": self._read_variable, "file": self._read_file, "ssm": self._read_parameter}
        value = read[reference[1]](reference[2].strip())
        if secret:
            self.protect(value)
        return value

    def _read_variable(self, name: str) -> str:
        # A checklist that may run no commands must not be able to send the function's role elsewhere.
        if name in self._host.environ and not (self._host.on_lambda and name in _ROLE_CREDENTIALS):
            return self._host.environ[name]
        if self._host.on_lambda:
            return self._read_parameter(name)
        raise SecretNotSet(f"the environment variable {name} is not set. Set it where the beat runs")

    def _read_file(self, typed: str) -> str:
        path = self._host.path(typed)
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_SECRET_BYTES + 1)
        except OSError as error:
            raise_if_out_of_resources(error)
            raise UnresolvedReference(f"cannot read the secret file {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UnresolvedReference(f"the secret file {path} is not UTF-8. Save it as UTF-8") from None
        if len(text) > MAX_SECRET_BYTES:
            raise UnresolvedReference(f"the secret file {path} is over the limit of {MAX_SECRET_BYTES} bytes")
        return text.rstrip("\n")

    def _read_parameter(self, name: str) -> str:
        started = time.monotonic()
        value = shared_store(self._host.aws).read(self._host.parameter_path(name), self._deadline)
        self._store_seconds += time.monotonic() - started
        return value


class _Index:
    """A set of secrets, indexed by their first characters so that a search does not try each in turn."""

    def __init__(self) -> None:
        self.size = 0  # roughly, in bytes
        self._secrets: set[str] = set()
        self._lengths: dict[str, frozenset[int]] = {}

    def add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret not in self._secrets:
                start = secret[:_MIN_SCRUBBED_LENGTH]
                self._secrets.add(secret)
                self._lengths[start] = self._lengths.get(start, frozenset()) | {len(secret)}
                self.size += len(secret) + 200

    def found_in(self, text: str) -> set[str]:
        return {
            candidate
            for at in range(len(text))
            for length in self._lengths.get(text[at : at + _MIN_SCRUBBED_LENGTH], ())
            if (candidate := text[at : at + length]) in self._secrets
        }


class _KnownSecrets:
    """The secrets that this process has used, in bounded memory.

    When the newer generation is full, the older one is forgotten. A secret is added again each time that it
    is used, so only those that have long been out of use are lost.
    """

    def __init__(self) -> None:
        self._permanent, self._older, self._newer = _Index(), _Index(), _Index()
        self._lock = threading.Lock()

    def add(self, secrets: Iterable[str], *, permanent: bool = False) -> None:
        with self._lock:
            if self._newer.size > _KNOWN_BYTES:
                self._older, self._newer = self._newer, _Index()
            (self._permanent if permanent else self._newer).add(secrets)

    def found_in(self, text: str) -> set[str]:
        return self._newer.found_in(text) | self._older.found_in(text) | self._permanent.found_in(text)


_known = _KnownSecrets()


def keep_out_of_logs(secret: str, *, permanent: bool = False) -> None:
    """Marks a secret for scrubbing from logs. Pass `permanent` if it will not be marked again on each use."""
    _known.add(_spellings(secret), permanent=permanent)


def scrub_for_log(text: str) -> str:
    """Removes every secret that this process knows, and the credentials in any URL."""
    return _without(_known.found_in(text), text)


def _without(secrets: Collection[str], text: str, own_words: Iterable[str] = ()) -> str:
    if not secrets:
        return _mask_url_credentials(text)
    found = sorted((secret for secret in secrets if secret in text), key=len, reverse=True)
    words = [secret for secret in found if _SHORT_WORD.fullmatch(secret)]
    for secret in found:
        if secret not in words:
            text = _masked(secret, text, own_words)
    # Words come last: with `token` masked, the credential in `?token=...` would not be recognised.
    text = _mask_url_credentials(text)
    for word in words:
        text = _masked(word, text, own_words)
    return text


def _masked(secret: str, text: str, own_words: Iterable[str]) -> str:
    kept = sorted((phrase for phrase in own_words if secret in phrase), key=len, reverse=True)
    # With a group in the pattern, the kept phrases are the odd items.
    parts = re.split(f"({'|'.join(map(re.escape, kept))})", text) if kept else [text]
    parts[::2] = [part.replace(secret, MASK) for part in parts[::2]]
    return "".join(parts)


def masked_config(model: type["CheckConfig"], config: JsonObject) -> JsonObject:
    """Gives a task's config as it may be shown: references stay, and secrets typed into it are masked."""

    def shown(text: str, is_secret: bool) -> str:
        return _mask(text) if is_secret else _mask_url_credentials(text)

    return _map_config(model, config, shown)


def _map_config(
    model: type["CheckConfig"], config: JsonObject, change: Callable[[str, bool], object]
) -> JsonObject:
    """Applies `change` to each text in a config, and tells it whether that text is secret."""

    def changed(key: str, value: object) -> object:
        if key in model.sections() and isinstance(value, dict) and key not in model.keys_marked(Mark.SECRET):
            return _map_config(model.sections()[key], value, change)
        return map_texts(value, lambda text: change(text, _is_secret(model, key, text)))

    return {key: changed(key, value) for key, value in config.items()}


def _is_secret(model: type["CheckConfig"], key: str, text: str) -> bool:
    if key not in model.model_fields:  # its plug-in is missing or has changed, so nothing says it is public
        return True
    return key in model.keys_marked(Mark.SECRET) and model.is_secret(key, text)


def _mask(text: str) -> str:
    """Masks a value unless it is only a reference, perhaps after a scheme like `Bearer`."""
    scheme = _AUTH_SCHEME.match(text)
    return text if not text or REFERENCE.fullmatch(scheme[1] if scheme else text) else MASK


def _url_credentials(text: str) -> list[str]:
    if "@" not in text and "=" not in text:
        return []
    return [found[2] for part in (_URL_PASSWORD, _URL_PARAMETER) for found in part.finditer(text)]


def _mask_url_credentials(text: str) -> str:
    if "://" not in text or ("@" not in text and "=" not in text):
        return text
    for part in (_URL_PASSWORD, _URL_PARAMETER):
        text = part.sub(lambda found: found[0] if "${" in found[0] else found[1] + MASK + found[3], text)
    return text


def _spellings(secret: str) -> Iterator[str]:
    """Gives the forms in which a library's error or a server's echo may repeat a secret."""
    parts = {secret, *secret.splitlines()}
    parts |= {found[1] for pattern in (_URL_TAIL, _AUTH_SCHEME) if (found := pattern.match(secret))}
    parts.update(_url_credentials(secret))
    for part in parts:
        if len(part.strip()) >= _MIN_SCRUBBED_LENGTH:
            raw = part.encode(errors="replace")
            yield from (part, part.strip(), unquote(part), quote(raw), quote_plus(raw), repr(part)[1:-1])
            yield from (json.dumps(part)[1:-1], repr(raw)[2:-1])
