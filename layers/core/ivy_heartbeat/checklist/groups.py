"""Works out which groups each task is in, from the groups around it and its `group` key."""

from collections.abc import Iterator, Sequence

from ivy_heartbeat.checklist.outline import RawGroup
from ivy_heartbeat.checklist.problems import ParseError, Problems


class Groups:
    """Names that differ only in letter case are one group, spelt as it first appears."""

    def __init__(self, raw_groups: Sequence[RawGroup], problems: Problems) -> None:
        self._by_lower: dict[str, RawGroup] = {}
        for group in raw_groups:
            first = self._by_lower.setdefault(group.name.lower(), group)
            if group.error:
                problems.add("", group.error.line, f"group '{group.name}': {group.error}")
            elif not group.has_task:
                message = f"no task is in the group '{group.name}', so its defaults are not used"
                problems.warn("", group.line, f"{message}. Its tasks go below it, one level deeper")
            elif first is not group:
                message = f"the group '{group.name}' is on line {first.line} too, and --group means both"
                problems.warn("", group.line, f"{message}. Rename one to tell them apart")
        self._spellings = {lower: group.name for lower, group in self._by_lower.items()}

    def fields(self, around: RawGroup | None, named: str | None) -> dict[str, object]:
        """Gives `group` and `outer_groups` of a task that stands in one group and may name another."""
        names = [each.name for each in _inward(around)]
        if named:
            names += [*(each.name for each in _inward(self._by_lower.get(named.lower()))), named]
        if not names:
            return {}
        *outer, group = (self._spellings.setdefault(name.lower(), name) for name in names)
        return {"group": group, "outer_groups": tuple(each for each in dict.fromkeys(outer) if each != group)}


def require_readable(group: RawGroup | None, task_line: int) -> None:
    """Raises `ParseError` if the block of a group around a task is broken.

    Without those defaults, the task might check something else or tell someone else.
    """
    for each in _inward(group):
        if each.error:
            message = f"its group '{each.name}' has a problem on line {each.error.line}. Correct that"
            raise ParseError(task_line, message)


def _inward(group: RawGroup | None) -> Iterator[RawGroup]:
    """Gives the groups around this one from the outside in, and then the group itself."""
    if group is not None:
        yield from _inward(group.outer)
        yield group
