"""`ivy-heartbeat guide`."""

from ivy_heartbeat.checklist.guide import read_guide
from ivy_heartbeat.cli.common import Invocation, ivy_command


@ivy_command("guide", "guide", "guide > guide.md")
def command(invocation: Invocation) -> None:
    """Print the checklist's format, with recipes for porting a list."""
    guide = read_guide()
    invocation.show({"ok": True, "guide": guide}, [guide.removesuffix("\n")])
