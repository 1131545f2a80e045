"""The tools for writing a checklist. They store nothing and resolve no reference."""

from typing import Annotated

from pydantic import Field

from ivy_heartbeat.beat.reconcile.loading import parse
from ivy_heartbeat.checklist.guide import read_guide
from ivy_heartbeat.checklist.sources import Document, UnreadableChecklist
from ivy_heartbeat.mcp.installation import Installation
from ivy_heartbeat.model.checklist import Checklist
from ivy_heartbeat.model.record import JsonObject
from ivy_heartbeat.model.structs import Frozen
from ivy_heartbeat.services.report_json import verdict_json

_MAX_LISTED = 100


class ChecklistTools(Frozen):
    installation: Installation

    def checklist_guide(self) -> str:
        """The checklist's format, with recipes.

        Read it before you write or change a checklist, or port a bullet list such as a HEARTBEAT.md.
        """
        return read_guide()

    def validate_checklist(
        self, text: Annotated[str, Field(description="The whole draft, with its front matter. Not a path.")]
    ) -> JsonObject:
        """Lists the problems of a draft checklist, by line, and each task as it was understood.

        Mend the draft until `ok` is true, and read the `warnings`. Nothing is saved or run, and no address,
        file or secret is tried. No tool saves a checklist: give it to the user.
        """
        try:
            checklist = parse(self.installation.runtime, Document("draft", text.encode(errors="replace")))
        except UnreadableChecklist as error:
            return {"ok": False, "taskCount": 0, "problems": [{"name": "", "line": 0, "message": str(error)}]}
        verdict = verdict_json(checklist)
        verdict |= {"problemCount": len(checklist.problems), "problems": verdict["problems"][:_MAX_LISTED]}
        return verdict | {"tasks": _tasks(checklist)}


def _tasks(checklist: Checklist) -> list[JsonObject]:
    return [
        {
            "name": task.name,
            "type": task.type,
            "schedule": str(task.schedule),
            "channels": list(task.channels),
        }
        for task in checklist.tasks[:_MAX_LISTED]
    ]
