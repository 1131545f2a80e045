"""The recipe in docs/adding-a-check.md, installed with pip and run by the real command."""

import json
import os
import subprocess
import sys

from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/adding-a-check.md"


def write_package(folder, name, source):
    """Writes the recipe's package, with `name` in place of its type's name."""
    [project] = blocks(PAGE, "toml")
    folder.mkdir()
    (folder / "pyproject.toml").write_text(project.replace("file_growth", name).replace("file-growth", name))
    (folder / f"ivy_{name}.py").write_text(source)
    return folder


def test_the_recipe_keeps_state_between_runs_and_a_broken_package_stops_only_its_own_tasks(tmp_path):
    recipe = write_package(tmp_path / "recipe", "file_growth", blocks(PAGE, "python")[0])
    broken = write_package(tmp_path / "broken", "broken", "import a_library_that_is_missing\n")
    offline = ["--no-index", "--no-build-isolation", "--no-deps", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline, "--target", tmp_path / "site"]
    subprocess.run([*pip, recipe, broken], check=True)

    [task] = blocks(PAGE, "md")
    (tmp_path / "list.md").write_text(f"{task}\n## Other\n```yaml\ntype: broken\n```\n")

    def check():
        options = ["--force", "--json", "--config", tmp_path / "list.md", "--db", tmp_path / "state.db"]
        run = subprocess.run(
            [sys.executable, "-m", "ivy_heartbeat", "check", *options],
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
            capture_output=True,
            check=True,
        )
        return [(each["status"], each["summary"]) for each in json.loads(run.stdout)["results"]]

    cause = "ModuleNotFoundError: No module named 'a_library_that_is_missing'"
    failure = ("error", f"cannot load the check type 'broken': {cause}")
    assert check() == [("error", "cannot read app.log: No such file or directory"), failure]
    (tmp_path / "app.log").write_text("12345")
    assert check() == [("ok", "5 bytes"), failure]
    (tmp_path / "app.log").write_text("12345678")
    assert check() == [("ok", "+3 bytes since the last run"), failure]
