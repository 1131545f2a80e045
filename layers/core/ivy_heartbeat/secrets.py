"""Resolves ${...} references, and keeps secret values out of whatever is shown or stored."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, quote_plus, unquote

from ivy_heartbeat.model.config import REFERENCE, CheckConfig, Mark
from ivy_heartbeat.model.errors import IvyError, aws_cause
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.json_values import map_texts, texts
from ivy_heartbeat.model.record import JsonObject

MASK = "********"
MAX_SECRET_BYTES = 64_000
_PARAMETER_SECONDS = 20  # for which a value from SSM is used again
_KNOWN_BYTES = 16_000_000  # roughly, for each of the two generations of secrets that logs are scrubbed of
_ROLE_CREDENTIALS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# Scrubbing a shorter value would blot out ordinary words and figures, and so give the value away.
_MIN_SCRUBBED_LENGTH = 4
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)([^/\s]+)(@)")
_URL_PARAMETER = re.compile(r"([?&][\w.-]*(?:token|key|secret|password|sig|auth)[\w.-]*=)([^&#\s]+)()", re.I)
_URL_TAIL = re.compile(r"^\w+://[^/?]+([/?].{11,})$")
_AUTH_SCHEME = re.compile(r"^(?:bearer|basic|token) +(\S+)$", re.I)


class UnresolvedReference(IvyError):
    pass


class Secrets:
    """Serves one evaluation or one job, and remembers each value that it must scrub."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._values: set[str] = set()

    def resolve(self, value: Any) -> Any:
        """The same shape with each reference replaced. What a reference gives is never resolved again."""
        return map_texts(value, lambda text: REFERENCE.sub(self._look_up, text))

    def protect(self, value: Any) -> None:
        """Has `scrub` remove this text, or each text inside this list or mapping. Logs lose it too."""
        for text in texts(value):
            spellings = set(_spellings(text))
            self._values |= spellings
            _known.add(spellings)

    def protect_config(self, model: type[CheckConfig], config: JsonObject) -> None:
        """Has `scrub` remove what `masked_config` would mask."""

        def protect(key: str, text: str) -> None:
            self.protect(text if _is_secret(model, key, text) else _url_credentials(text))

        for key, value in config.items():
            map_texts(value, partial(protect, key))

    def scrub(self, value: Any) -> Any:
        return map_texts(value, partial(_without, self._values))

    def _look_up(self, reference: re.Match[str]) -> str:
        read = {"env": self._read_variable, "file": self._read_file, "ssm": self._read_parameter}
        value = read[reference[1]](reference[2].strip())
        self.protect(value)
        return value

    def _read_variable(self, name: str) -> str:
        # A checklist that may run no commands must not be able to send the function's role elsewhere.
        if name in self._host.environ and not (self._host.on_lambda and name in _ROLE_CREDENTIALS):
            return self._host.environ[name]
        if self._host.on_lambda:
            return self._read_parameter(name)
        raise UnresolvedReference(f"the environment variable {name} is not set. Set it where the beat runs")

    def _read_file(self, typed: str) -> str:
        path = self._host.path(typed)
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_SECRET_BYTES + 1)
        except OSError as error:
            raise UnresolvedReference(f"cannot read the secret file {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UnresolvedReference(f"the secret file {path} is not UTF-8. Save it as UTF-8") from None
        if len(text) > MAX_SECRET_BYTES:
            raise UnresolvedReference(f"the secret file {path} is over the limit of {MAX_SECRET_BYTES} bytes")
        return text.rstrip("\n")

    def _read_parameter(self, name: str) -> str:
        return _parameters(self._host.aws).read(self._host.parameter_path(name))


class _Parameters:
    """SSM takes 40 reads a second, so the checks of a beat take turns and share what was read."""

    def __init__(self, aws: Callable[[str], Any]) -> None:
        self._aws = aws
        self._lock = threading.Lock()
        self._recent: dict[str, tuple[float, str]] = {}

    def read(self, path: str) -> str:
        with self._lock:
            if path not in self._recent or time.monotonic() - self._recent[path][0] > _PARAMETER_SECONDS:
                value = self._fetch(path)
                self._recent[path] = (time.monotonic(), value)
            return self._recent[path][1]

    def _fetch(self, path: str) -> str:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            return str(self._aws("ssm").get_parameter(Name=path, WithDecryption=True)["Parameter"]["Value"])
        except (BotoCoreError, ClientError) as error:
            cause = aws_cause(error)
            remedy = ". Create it as a SecureString" if cause == "ParameterNotFound" else ""
            raise UnresolvedReference(f"cannot read the SSM parameter {path} ({cause}){remedy}") from None


_parameters = lru_cache(maxsize=1)(_Parameters)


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
    """Has logs scrubbed of a secret that no `Secrets` has seen. One that is read only once is `permanent`."""
    _known.add(_spellings(secret), permanent=permanent)


def scrub_for_log(text: str) -> str:
    """Removes every secret that this process knows, and the credentials in any URL."""
    return _without(_known.found_in(text), text)


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, MASK)
    return _mask_url_credentials(text)


def masked_config(model: type[CheckConfig], config: JsonObject) -> JsonObject:
    """A task's config as it may be shown: references as typed, secrets typed in plain masked."""

    def shown(key: str, text: str) -> str:
        return _mask(text) if _is_secret(model, key, text) else _mask_url_credentials(text)

    return {key: map_texts(value, partial(shown, key)) for key, value in config.items()}


def _is_secret(model: type[CheckConfig], key: str, text: str) -> bool:
    if key not in model.model_fields:  # its plug-in is missing or has changed, so nothing says it is public
        return True
    return key in model.keys_marked(Mark.SECRET) and model.is_secret(key, text)


def _mask(text: str) -> str:
    """Plain text beside a reference may be a secret too, so only a scheme like `Bearer` is let through."""
    scheme = _AUTH_SCHEME.match(text)
    return text if not text or REFERENCE.fullmatch(scheme[1] if scheme else text) else MASK


def _url_credentials(text: str) -> list[str]:
    return [found[2] for part in (_URL_PASSWORD, _URL_PARAMETER) for found in part.finditer(text)]


def _mask_url_credentials(text: str) -> str:
    if "://" not in text:
        return text
    for part in (_URL_PASSWORD, _URL_PARAMETER):
        text = part.sub(lambda found: found[0] if "${" in found[0] else found[1] + MASK + found[3], text)
    return text


def _spellings(secret: str) -> Iterator[str]:
    """The forms in which a library's error or a server's echo may repeat a secret."""
    parts = {secret, *secret.splitlines()}
    parts |= {found[1] for pattern in (_URL_TAIL, _AUTH_SCHEME) if (found := pattern.match(secret))}
    parts.update(_url_credentials(secret))
    for part in parts:
        if len(part.strip()) >= _MIN_SCRUBBED_LENGTH:
            raw = part.encode(errors="replace")
            yield from (part, part.strip(), unquote(part), quote(raw), quote_plus(raw), repr(part)[1:-1])
            yield from (json.dumps(part)[1:-1], repr(raw)[2:-1])
