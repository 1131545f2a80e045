"""Asks the model, and remembers from call to call what its server accepts."""

import hashlib
import logging

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.table import BlackboardError
from ivy_heartbeat.llm.clients import BAD_REQUEST, Completion, ContentRefused, ModelError, complete
from ivy_heartbeat.llm.prompt import Prompt, ReplySchema
from ivy_heartbeat.model.checklist import ModelSettings
from ivy_heartbeat.model.host import Host
from ivy_heartbeat.model.llm import ServerSupport
from ivy_heartbeat.secrets import Secrets

logger = logging.getLogger(__name__)


def ask_model(
    board: Blackboard,
    host: Host,
    model: ModelSettings,
    prompt: Prompt,
    schema: ReplySchema | None,
    seconds: float,
) -> Completion:
    """Asks the model, and waits at most `seconds`. Raises `ModelError`.

    Count the call in a `CallBudget` first. Without a `schema`, the reply is plain text.
    """
    Secrets(host).protect_checklist(board.checklist.get().settings)
    identity = (model.provider, model.base_url, model.name, model.reasoning_effort)
    digest = hashlib.blake2s(ascii(identity).encode(), digest_size=8)
    stored = board.server_support.get()
    unknown = ServerSupport(model=digest.hexdigest(), revision=stored.revision)
    known = stored if stored.model == unknown.model else unknown
    logger.debug("asking the %s model, for up to %.0f s", model.provider, seconds)
    try:
        reply = complete(model, host, prompt, schema, seconds, known)
    except ContentRefused:  # which says nothing about the parameters
        raise
    except ModelError as error:
        if error.status in BAD_REQUEST and known != unknown:  # the server may have changed, so learn again
            _remember(board, unknown)
        raise
    logger.debug("the model used %d + %d tokens", reply.input_tokens, reply.output_tokens)
    if reply.support != stored:
        _remember(board, reply.support)
    return reply


def _remember(board: Blackboard, support: ServerSupport) -> None:
    try:
        board.server_support.save(support)
    except BlackboardError as error:  # it can be learned again, which is cheaper than losing the reply
        logger.debug("could not store what the model's server accepts: %s", error)
