"""Asks an OpenAI-compatible server which models it offers. That is free, unlike a question to a model."""

import json
import re

from ivy_heartbeat.llm.clients import resolved_settings
from ivy_heartbeat.llm.completion import ModelError, refusal
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.errors import IvyError
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.net.fetch import Request, fetch
from ivy_heartbeat.secrets import Secrets

_ANTHROPICS_REFUSAL = re.compile(
    rb'"authentication_error".{0,100}(?:bearer token|x-api-key header)', re.I | re.S
)


class KeyNotTried(ModelError):
    """The list of models takes another kind of login than a call, so its refusal says nothing of the key."""


def is_offered(model: ModelSettings, host: Host, seconds: float) -> bool | None:
    """Whether the server lists the model, or None if it gives no list.

    Raises `ModelError`, with no secret in it, if the server does not answer or refuses the key.
    """
    secrets = Secrets(host)
    try:
        model = resolved_settings(model, host, secrets)
        response = fetch(_request(model), Deadline(seconds))
    except IvyError as error:
        raise ModelError(secrets.scrub(str(error))) from None
    if response.status == 401 and _ANTHROPICS_REFUSAL.search(response.body):
        raise KeyNotTried("its server answers, but like Anthropic's it lists no models for a bearer key")
    if response.status == 401 or response.status >= 500:  # with 403, the key may only lack the right to list
        raise refusal(response.status, "")
    try:
        names = {each["id"].removeprefix("models/") for each in json.loads(response.body)["data"]}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
    return model.name in names or f"{model.name}:latest" in names  # Ollama's spelling


def _request(model: ModelSettings) -> Request:
    url, mark, query = model.base_url.partition("?")
    url = url.rstrip("/").removesuffix("/chat/completions") + "/models" + mark + query
    has_own_login = "authorization" in map(str.lower, model.headers)
    login = {"Authorization": f"Bearer {model.api_key}"} if model.api_key and not has_own_login else {}
    return Request(url, "GET", login | model.headers, follow_redirects=False, proxy=model.proxy)
