"""`command`: the whole standard output of a command."""

from ivy_heartbeat.checks.base import CheckContext
from ivy_heartbeat.checks.custom import result_of, run_command
from ivy_heartbeat.model.result import Result
from ivy_heartbeat.net.text import decode_plain
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.items import (
    MAX_ITEM_BYTES,
    Hints,
    Listing,
    Unreadable,
    over_the_limit,
    text_content,
)
from ivy_heartbeat.watches.structure import listing_of


def list_items(config: WatchConfig, context: CheckContext, hints: Hints) -> Listing:
    ended = run_command(config.command, context, MAX_ITEM_BYTES + 1)
    if isinstance(ended, Result):
        raise Unreadable(ended.summary)
    if ended.status != 0:
        said = result_of(ended, context).summary
        status = f"exit status {ended.status}"
        if ended.status == 1 and said == status:  # how grep says that nothing matches
            raise Unreadable(
                f"the command failed: {status}. If that only means 'no match', as with grep, "
                "end it with `|| [ $? = 1 ]`"
            )
        has_exited = ended.status is not None and ended.status > 0
        note = f" ({status})" if has_exited and said != status else ""
        raise Unreadable(f"the command failed: {said}{note}")
    if len(ended.stdout) > MAX_ITEM_BYTES:
        raise over_the_limit("the command's output", MAX_ITEM_BYTES, "Have it print less")
    return listing_of(text_content(context.task.name, ended.stdout, decode_plain(ended.stdout)), config)
