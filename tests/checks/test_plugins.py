"""Plug-ins that come, go and break. Each is a package's files in a folder on the import path."""

import importlib.metadata
import json
import shutil
import sys
import threading

import pytest

from ivy_heartbeat.app.operations.report_json import shown_config
from ivy_heartbeat.app.operations.task_edits import edit_task
from ivy_heartbeat.beat import check_types as registry
from ivy_heartbeat.beat import plugins
from ivy_heartbeat.beat.check_types import Registry
from ivy_heartbeat.model.record import replace

SOUND = """
from pydantic import field_validator
from ivy_heartbeat.checks import *

class Config(CheckConfig):
    token: Secret[str] = ""
    limit: Editable[int] = 1
    # more

def evaluate(config, context):
    runs = context.state.get("runs", 0) + 1
    return Result.ok(f"run {runs}, limit {config.limit}").keeping({"runs": runs})

CHECK = CheckType(Config, evaluate)
"""
RAISING = """@field_validator("token")
    @classmethod
    def look_up(cls, token):
        raise KeyError(token)"""
SECRET = "hunter2-hunter2"
TASKS = {"Rain": {"type": "weather", "token": SECRET, "limit": 3}, "Other": {"type": "fine"}}


class Site:
    """Installs packages, and gives the world a new registry after each change, as a new process has."""

    def __init__(self, world, folder):
        self.world, self.folder = world, folder

    def install(self, source, package="ivy_weather", name="weather"):
        info = self.folder / f"{package}-1.0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Name: {package}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[ivy_heartbeat.checks]\n{name} = {package}:CHECK\n")
        (self.folder / f"{package}.py").write_text(source)
        self.restart()

    def uninstall(self):
        shutil.rmtree(self.folder / "ivy_weather-1.0.dist-info")
        (self.folder / "ivy_weather.py").unlink()
        self.restart()

    def restart(self):
        sys.modules.pop("ivy_weather", None)
        importlib.metadata.FastPath.__new__.cache_clear()
        self.world.runtime = replace(self.world.runtime, checks=Registry())


@pytest.fixture
def site(world, tmp_path_factory, monkeypatch):
    site = Site(world, tmp_path_factory.mktemp("site"))
    monkeypatch.syspath_prepend(site.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    fine = "from ivy_heartbeat.checks import *\nCHECK = CheckType(CheckConfig, lambda *_: Result.ok('fine'))"
    site.install(fine, "ivy_fine", "fine")
    world.write(TASKS)
    yield site
    for name in ("ivy_weather", "ivy_fine"):
        sys.modules.pop(name, None)


def rain(world):
    """Runs every task, checks that the other one is not affected, and gives the result of "Rain"."""
    results = {each.claim.task.name: each.result for each in world.tick(force=True).results}
    assert results["Other"].status == "ok"
    return results.get("Rain")


def problems(world):
    return " ".join(each["message"] for each in world.cli_json("validate")["problems"])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import not_installed", "ModuleNotFoundError"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("", "AttributeError"),
        ("CHECK = print", "not a CheckType"),
        (SOUND + "CHECK = CheckType(dict, evaluate)", "subclass of CheckConfig"),
        (SOUND + "CHECK = CheckType(Config, None)", "must be a function"),
        (SOUND.replace("# more", "odd: 'NotDefined' = 1"), "NotDefined"),
        (SOUND.replace("# more", RAISING), "KeyError"),
        (SOUND.replace("# more", RAISING.replace("KeyError", "SystemExit")), "SystemExit"),
    ],
    ids=lambda value: value[-20:].strip(),
)
def test_a_broken_plugin_gives_its_tasks_an_error_shows_no_secret_and_can_be_repaired(
    world, site, source, cause
):
    site.install(source)
    result = rain(world)
    assert (result.status, cause in result.summary, cause in problems(world)) == ("error", True, True)
    shown = [result.summary, problems(world), shown_config(world.runtime, world.task("Rain"))]
    assert SECRET not in json.dumps(shown) + world.cli("check", "--force", "--json").output

    site.install(SOUND)
    assert (rain(world).summary, world.board.checklist.get().problems) == ("run 1, limit 3", ())


def test_a_plugin_that_was_never_installed_is_a_problem_until_it_is(world, site):
    assert rain(world) is None
    assert "If it is a plug-in, install its package" in world.board.checklist.get().problems[0].message
    site.install(SOUND)
    assert rain(world).status == "ok"


def test_a_misspelt_type_is_pointed_to_the_plugin(world, site):
    site.install(SOUND)
    world.write({"Rain": {"type": "wether"}})
    assert "Did you mean 'weather'?" in problems(world)


def test_a_plugin_that_disappears_gives_errors_and_its_task_forgets_nothing(world, site):
    site.install(SOUND)
    rain(world)
    edit_task(world.runtime, "Rain", actor="test", config={"limit": 7})

    site.uninstall()
    assert SECRET not in json.dumps(shown_config(world.runtime, world.task("Rain")))  # before any tick
    assert "no installed package offers it" in rain(world).summary
    world.write(TASKS | {"New": {"type": "fine"}})
    assert rain(world).status == "error"
    assert "not a known check type" in problems(world)

    site.install(SOUND)
    assert rain(world).summary == "run 2, limit 7"


def test_an_upgrade_that_adds_a_key_has_the_same_checklist_read_again(world, site):
    site.install(SOUND)
    world.write(TASKS | {"Rain": {"type": "weather", "city": "Bern"}})
    rain(world)
    assert world.task("Rain").config == {}
    site.install(SOUND.replace("# more", "city: str = ''"))
    rain(world)
    assert (world.task("Rain").config, world.board.checklist.get().problems) == ({"city": "Bern"}, ())


def test_a_running_process_notices_a_repair(world, site, monkeypatch):
    monkeypatch.setattr(registry, "RETRY_SECONDS", 0)
    site.install("CHECK = None")
    assert rain(world).status == "error"
    (site.folder / "ivy_weather.py").write_text(SOUND)
    assert rain(world).status == "ok"


def test_an_import_that_hangs_holds_up_no_other_task(world, site, monkeypatch):
    monkeypatch.setattr(sys, "release_import", threading.Event(), raising=False)
    site.install("import sys; sys.release_import.wait()")
    world.runtime.checks["fine"]
    monkeypatch.setattr(plugins, "IMPORT_SECONDS", 0.05)
    try:
        assert "importing it takes over" in rain(world).summary
    finally:
        sys.release_import.set()


def test_two_packages_that_offer_one_name_are_both_named(world, site):
    site.install(SOUND)
    site.install(SOUND, "ivy_rival", "Weather")
    message = "the packages ivy-rival and ivy-weather each offer it"
    assert (message in rain(world).summary, message in problems(world)) == (True, True)


def test_a_plugin_cannot_replace_a_built_in_type(world, site):
    site.install(SOUND, name="custom")
    world.write({"Script": {"type": "custom", "command": "echo built in"}})
    assert [each.result.summary for each in world.tick().results] == ["built in"]
    assert "ivy-weather offers the check type 'custom', which is built in" in world.cli("validate").stderr


def test_a_package_with_malformed_metadata_hides_no_other(world, site):
    site.install(SOUND, "ivy_garbled", "garbled")
    (site.folder / "ivy_garbled-1.0.dist-info/entry_points.txt").write_text(
        "[ivy_heartbeat.checks]\nno target\n"
    )
    site.install(SOUND)
    assert rain(world).status == "ok"


def test_a_built_in_type_whose_import_fails_is_contained_and_recovers(world, site, monkeypatch):
    world.write(TASKS | {"Rain": {"type": "custom", "command": "echo back"}})
    with monkeypatch.context() as patch:
        registry._built_in.cache_clear()  # as in a process that has not loaded it yet
        patch.setitem(sys.modules, "ivy_heartbeat.checks.custom", None)
        assert "cannot load the check type 'custom'" in rain(world).summary
    site.restart()
    assert rain(world).summary == "back"


def test_a_checklist_of_built_in_types_searches_no_package(world, site, monkeypatch):
    searches = []
    monkeypatch.setattr(plugins, "distributions", lambda: searches.append(1) or [])
    world.write({"Script": {"type": "custom", "command": "true"}})
    assert (world.ran(), world.ran(), searches) == (["Script"], [], [])
    assert ("weather" in world.runtime.checks, searches) == (False, [1])
