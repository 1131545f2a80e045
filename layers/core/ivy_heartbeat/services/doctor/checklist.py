"""Can the checklist be read, and can its tasks run where it is installed?"""

from collections.abc import Iterator
from pathlib import PurePosixPath

from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.checklist.sources import MissingChecklist, UnreadableChecklist
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.services.doctor.diagnosis import Diagnosis, Installation, fault, ok, warning
from ivy_heartbeat.services.lambda_warnings import capacity_warnings, checklist_obstacles

_PROBLEMS_SHOWN = 10


def examine(installation: Installation) -> tuple[Checklist | None, list[Diagnosis]]:
    """Gives the checklist, unless it cannot be read, and what there is to say of it."""
    runtime = installation.runtime
    push = f", and run `ivy-heartbeat push --stack {installation.stack}`" if installation.stack else ""
    try:
        document = runtime.source.read()
        assert document
        checklist = parse(runtime, document)
    except UnreadableChecklist as error:
        remedy = "Write one" if isinstance(error, MissingChecklist) else "Correct the file"
        return None, [fault(str(error), remedy + push)]
    found = [*_mistakes(installation, checklist, push), *_on_lambda(installation, checklist, push)]
    return checklist, found or [ok(f"{runtime.source.location}: {counted(len(checklist.tasks), 'task')}")]


def _mistakes(installation: Installation, checklist: Checklist, push: str) -> Iterator[Diagnosis]:
    file_name = PurePosixPath(installation.runtime.source.location).name
    problems = sorted(checklist.problems, key=lambda problem: problem.stops is None)
    for problem in problems[:_PROBLEMS_SHOWN]:
        say = fault if problem.stops or problem.shown_in_result else warning
        yield say(problem.located(file_name), f"Correct that line{push}")
    if others := problems[_PROBLEMS_SHOWN:]:
        yield warning(counted(len(others), "more problem"), "`ivy-heartbeat validate` lists them all")
    if not checklist.settings.enabled:
        yield fault("its settings say `enabled: false`, so no task runs", f"Remove that line{push}")
    elif not any(task.enabled for task in checklist.tasks):
        why = checklist.why_empty or "each is disabled"
        yield fault(f"it has no task that runs: {why}", f"Add or enable a task{push}")


def _on_lambda(installation: Installation, checklist: Checklist, push: str) -> Iterator[Diagnosis]:
    if not installation.stack:
        return
    runtime = installation.runtime
    obstacles = checklist_obstacles(
        runtime, checklist, allow_commands=runtime.host.allow_commands, local_timezone="UTC"
    )
    if installation.outputs.get("TableCapacity") == "free-tier":
        obstacles += capacity_warnings(checklist)
    for obstacle in obstacles[:_PROBLEMS_SHOWN]:
        yield warning(obstacle, f"Change the stack, or change the checklist{push}")
    if others := obstacles[_PROBLEMS_SHOWN:]:
        yield warning(f"{len(others)} more of that kind", "`ivy-heartbeat push` lists them all")
