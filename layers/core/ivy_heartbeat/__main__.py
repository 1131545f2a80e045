"""Starts the command line."""

import atexit
import gc
import os


def main() -> None:
    # Collect garbage seldom, and not at exit. Imports make many objects and free few, so this comes first.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Pydantic would search every installed package for plug-ins of its own, which slows each start.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    from ivy_heartbeat.app.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
