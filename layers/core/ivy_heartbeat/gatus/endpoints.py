"""Makes a draft of a task from each endpoint, external endpoint and step of a suite."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ivy_heartbeat.checklist.outline import clean_name
from ivy_heartbeat.gatus import timing
from ivy_heartbeat.gatus.draft import Draft, Note
from ivy_heartbeat.gatus.expectations import ANY_STATUS, ExpectsNoAnswer, with_condition
from ivy_heartbeat.gatus.probes import add_probe, client_options
from ivy_heartbeat.gatus.source import Table, Unportable, as_typed, flag, listed, table, text, with_references
from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.schedule import MAX_INTERVAL
from ivy_heartbeat.model.task import MAX_NAME_LENGTH
from ivy_heartbeat.model.text import shorten

MAX_CONDITIONS = 100

# Raises `Unportable` unless `type` and its config are valid.
Validate = Callable[[Table], None]

_COMMON_KEYS = ("name", "group", "enabled", "description", "alerts", "maintenance-windows")
_PROBE_KEYS = (
    *("url", "method", "body", "graphql", "headers", "dns", "ssh", "client", "insecure", "timeout"),
    *("interval", "conditions", "always-run"),
    "ui",  # it only hides things on Gatus's page, and the status page shows none of them
)
_NAME_LENGTH = MAX_NAME_LENGTH - 10  # leaves room for a number


def drafts(configuration: Table, validate: Validate) -> list[Draft]:
    providers = configuration.get("alerting")
    providers = providers if isinstance(providers, dict) else {}
    found = [_probe(each, providers, validate) for each in _endpoints(configuration)]
    found += [_ping(each, providers) for each in listed(configuration.get("external-endpoints"))]
    _make_names_unique(found)
    _make_tokens_unique(found)
    return found


def _endpoints(configuration: Table) -> Iterator[Any]:
    yield from listed(configuration.get("endpoints"))
    yield from listed(configuration.get("services"))
    for suite in listed(configuration.get("suites")):
        if not isinstance(suite, dict):
            yield suite
            continue
        shared = {
            "group": suite.get("group") or suite.get("name"),
            "interval": suite.get("interval") or "10m",
            "suite": "yes",
        } | ({"enabled": suite["enabled"]} if suite.get("enabled") else {})
        for step in listed(suite.get("endpoints")):
            yield step | shared if isinstance(step, dict) else step


def _probe(item: Any, providers: Table, validate: Validate) -> Draft:
    endpoint = item if isinstance(item, dict) else {}
    draft = _started(endpoint, providers, (*_PROBE_KEYS, "suite"))
    conditions = listed(endpoint.get("conditions"))
    draft.conditions = [as_typed(each) or "(not text)" for each in conditions]
    timing.add_interval(draft, endpoint.get("interval"), MINUTE)
    try:
        table(item)
        timing.add_timeout(draft, client_options(endpoint).get("timeout"))
        add_probe(draft, endpoint)
        validate(draft.check)
    except Unportable as reason:
        draft.give_up(_shown_address(endpoint), str(reason))
        return draft
    _add_conditions(
        draft, conditions, logs_in=any(note.what == "ssh" for note in draft.notes), validate=validate
    )
    if "suite" in endpoint:  # a step may change something that a later step undoes
        draft.notes.append(Note("option", "suite", "a task runs by itself, not in order with other steps"))
        draft.held_back |= draft.check.get("method", "GET").upper() not in ("GET", "HEAD")
    return draft


def _add_conditions(draft: Draft, conditions: list[Any], *, logs_in: bool, validate: Validate) -> None:
    ported = 0
    for number, (condition, typed) in enumerate(zip(conditions, draft.conditions, strict=True)):
        try:
            if number >= MAX_CONDITIONS:
                raise Unportable(f"only an endpoint's first {MAX_CONDITIONS} conditions are read")
            if logs_in and "[STATUS]" in typed.upper():
                raise Unportable("the task runs no command over SSH")
            check, remarks = with_condition(draft.check, text(condition))
            validate(check)
        except Unportable as reason:
            draft.notes.append(Note("condition", typed, str(reason)))
            draft.held_back |= isinstance(reason, ExpectsNoAnswer)
        else:
            draft.check, ported = check, ported + 1
            draft.notes += [Note("remark", typed, remark) for remark in remarks]
    lost_status = any("[STATUS]" in note.what.upper() for note in draft.losses)
    if draft.check.get("expect_status") == ANY_STATUS and (lost_status or not conditions):
        del draft.check["expect_status"]  # 2xx is nearer to what is meant than any status
    if not conditions:
        draft.remark("conditions", "it has none, so the task expects what its type does by default")
    elif not ported:  # it would say "ok" without having looked at anything that was asked
        draft.held_back = True


def _ping(item: Any, providers: Table) -> Draft:
    endpoint = item if isinstance(item, dict) else {}
    draft = _started(endpoint, providers, ("token", "heartbeat"))
    draft.check = {"type": "ping"}
    with draft.porting("token", is_vital=True):
        draft.check["token"] = with_references(text(table(item).get("token")))
    interval = None
    with draft.porting("heartbeat"):
        interval = table(endpoint.get("heartbeat")).get("interval")
    timing.add_interval(draft, interval, MAX_INTERVAL)  # with no heartbeat, Gatus does not mind silence
    draft.remark("token", "have the job call /api/v1/ping/TOKEN, and /api/v1/ping/TOKEN/fail when it fails")
    return draft


def _started(endpoint: Table, providers: Table, own_keys: tuple[str, ...]) -> Draft:
    """Ports the keys that every kind of endpoint has, and notes those that are not known."""
    name, group = (clean_name(as_typed(endpoint.get(key))) for key in ("name", "group"))
    draft = Draft(name or "Unnamed endpoint", shorten(group, MAX_NAME_LENGTH))
    if description := as_typed(endpoint.get("description")):
        draft.keys["description"] = description
    with draft.porting("enabled"):
        if not flag(endpoint.get("enabled") or "true"):
            draft.keys["enabled"] = False
    with draft.porting("alerts"):
        timing.add_alerts(draft, endpoint.get("alerts"), providers)
    with draft.porting("maintenance-windows"):
        if windows := timing.maintenance_windows(endpoint.get("maintenance-windows")):
            draft.keys["maintenance"] = windows
    for key, value in endpoint.items():
        if value is not None and key not in (*_COMMON_KEYS, *own_keys):
            draft.notes.append(Note("option", as_typed(key), "no task key does this"))
    return draft


def _shown_address(endpoint: Table) -> str:
    """Gives the scheme, host and port of a URL. Its other parts may be secret, and notices quote notes."""
    scheme, has_scheme, rest = as_typed(endpoint.get("url")).partition("://")
    host = rest.rpartition("@")[2].partition("/")[0].partition("?")[0]
    return f"{scheme}://{host}" if has_scheme else "url"


def _make_names_unique(found: list[Draft]) -> None:
    """In Gatus a name is unique only within its group, so a name that is used twice gets its group added."""
    uses = Counter(draft.name for draft in found)
    taken = {name for name, count in uses.items() if count == 1 and len(name) <= MAX_NAME_LENGTH}
    numbers: Counter[str] = Counter()
    for draft in found:
        if uses[draft.name] == 1 and len(draft.name) <= MAX_NAME_LENGTH:
            continue
        is_told_apart = draft.group and uses[draft.name] > 1
        stem = name = shorten(f"{draft.name} ({draft.group})" if is_told_apart else draft.name, _NAME_LENGTH)
        while name in taken:
            numbers[stem] += 1
            name = f"{stem} {numbers[stem] + 1}"
        draft.name = name
        taken.add(name)


def _make_tokens_unique(found: list[Draft]) -> None:
    """Gatus's jobs may share a token, since their URL names the endpoint. Here the token alone does."""
    uses: Counter[str] = Counter()
    for draft in found:
        if token := draft.check.get("token"):
            uses[token] += 1
            if uses[token] > 1:
                draft.check["token"] = f"{token}-{uses[token]}"
                draft.remark("token", f"another endpoint has the same, so this one ends in -{uses[token]}")
