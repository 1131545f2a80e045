"""Asks a model many times in a row, for the commands that score one. Nothing is stored or counted."""

import time
from collections.abc import Callable

from ivy_heartbeat.llm.clients import Completion, ModelError, complete
from ivy_heartbeat.llm.prompt import Prompt, ReplySchema
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.clock import SECOND
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.llm import ServerSupport

_RETRY_SECONDS = (2, 20)
_LONGEST_RETRY_SECONDS = 60


def retrying_asker(
    model: ModelSettings, host: Host, schema: ReplySchema | None
) -> Callable[[Prompt], Completion]:
    """Gives a function that asks the model, with retries. What the server accepts is kept in memory."""
    support = ServerSupport()

    def call(prompt: Prompt) -> Completion:
        nonlocal support
        reply = complete(model, host, prompt, schema, model.timeout_ms / SECOND, support)
        support = reply.support
        return reply

    def ask(prompt: Prompt) -> Completion:
        for seconds in _RETRY_SECONDS:
            try:
                return call(prompt)
            except ModelError as error:
                if not error.retryable:
                    raise
                time.sleep(min(max(seconds, error.retry_after_ms / SECOND), _LONGEST_RETRY_SECONDS))
        return call(prompt)

    return ask
