"""Reads the settings. A bad one is reported and keeps its default, and the others still apply."""

from typing import Any

from ivy_heartbeat.checklist import times, values
from ivy_heartbeat.checklist.keys import Keys, Reader, as_key_map, read_each, report_unknown
from ivy_heartbeat.checklist.maintenance import in_zone, typed_windows
from ivy_heartbeat.checklist.problems import ParseError, Problems
from ivy_heartbeat.checklist.tree import KeyMap, Located
from ivy_heartbeat.model.checklist import ModelSettings, Settings
from ivy_heartbeat.model.clock import DAY, HOUR, SECOND
from ivy_heartbeat.model.task import MAX_TIMEOUT

_READERS: dict[str, Reader] = {
    "enabled": values.flag,
    "timezone": times.zone,
    **times.INTERVALS,
    "tick": values.duration(SECOND, DAY),
    "url": values.link_base,
    "proxy": values.proxy,
    "quiet_hours": values.or_nothing(times.hours, "never"),
    "maintenance": typed_windows,
    "keep_results": values.duration(HOUR, 400 * DAY),
}
_MAX_MODEL_HEADERS = 10
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")


def _model_headers(value: Any) -> dict[str, str]:
    if len(headers := values.headers(value)) > _MAX_MODEL_HEADERS:
        raise ValueError(f"over the limit of {_MAX_MODEL_HEADERS} headers. Remove some")
    return headers


_MODEL_READERS: dict[str, Reader] = {
    "provider": values.one_of(("openai", "bedrock"), "provider", "providers"),
    "name": values.setting_text,
    "base_url": values.web_address,
    "api_key": values.setting_text,
    "proxy": values.proxy,
    "context_tokens": values.count(2048, 10_000_000),
    "max_output_tokens": values.count(1, 1_000_000),
    "reasoning_effort": values.one_of(_EFFORTS, "effort", "efforts"),
    "headers": _model_headers,
    "daily_call_limit": values.count(0, 1_000_000),
    "timeout_seconds": values.seconds(MAX_TIMEOUT),
}
_SYNC_READERS: dict[str, Reader] = {
    "path": values.address(r"s3://[^/]|(?!\w+://).", "a folder or s3://bucket/prefix")
}
_FIELDS = {"tick": "tick_ms", "timeout_seconds": "timeout_ms", "keep_results": "keep_results_ms"}
_FIELDS |= dict.fromkeys(times.INTERVALS, "interval_ms")

SETTING_KEYS = Keys((*_READERS, "defaults", "channels", "model", "sync"))


def read_settings(table: KeyMap, timezone: str, problems: Problems) -> Settings:
    """Reads every setting except `channels` and `defaults`. The keys of `table` are in standard spelling."""
    try:
        times.check_one_frequency(table)
    except ParseError as error:
        problems.add("", error.line, str(error))
        table = {key: entry for key, entry in table.items() if key not in times.INTERVALS}
    fields = _as_fields({"timezone": timezone, **read_each(table, _READERS, problems)})
    fields["maintenance"] = in_zone(fields.get("maintenance", ()), fields["timezone"])
    return Settings(
        **fields,
        model=_model(table.get("model"), problems),
        sync_path=_sync_path(table.get("sync"), problems),
    )


def section(key: str, entry: Located | None, example: str, problems: Problems) -> KeyMap:
    """Gives the keys nested under a setting. If it holds something else, reports that and gives none."""
    try:
        return as_key_map(key, entry, example)
    except ParseError as error:
        problems.add("", error.line, str(error))
        return {}


def _as_fields(typed: dict[str, Any]) -> dict[str, Any]:
    return {_FIELDS.get(key, key): value for key, value in typed.items()}


def _known(key: str, table: KeyMap, readers: dict[str, Reader], problems: Problems) -> KeyMap:
    known, others = Keys(readers).split(table)
    report_unknown(others, readers, problems, within=f"{key}: ")
    return {key: entry for key, entry in known.items() if entry.value is not None}


def _model(entry: Located | None, problems: Problems) -> ModelSettings | None:
    table = _known("model", section("model", entry, "provider: openai", problems), _MODEL_READERS, problems)
    if entry is None or not table:
        return None
    model = read_each(table, _MODEL_READERS, problems, "model: ")
    if "base_url" in table and "provider" not in table:
        model["provider"] = "openai"
    needed = ("provider", "base_url", "name") if model.get("provider") == "openai" else ("provider",)
    missing = [key for key in needed if not model.get(key)]
    for key in missing:
        if key not in table or key in model:  # otherwise its bad value has been reported
            problems.add("", entry.line, f"model: '{key}' is missing, so this model is not used. Add it")
    return None if missing else ModelSettings(**_as_fields(model))


def _sync_path(entry: Located | None, problems: Problems) -> str | None:
    if entry is None:
        return None
    typed = (
        {"path": entry} if isinstance(entry.value, str) else section("sync", entry, "path: ~/vault", problems)
    )
    table = _known("sync", typed, _SYNC_READERS, problems)
    if typed and not table:
        problems.add("", entry.line, "sync: 'path' is missing. Give a folder or s3://bucket/prefix")
    return read_each(table, _SYNC_READERS, problems, "sync: ").get("path")
