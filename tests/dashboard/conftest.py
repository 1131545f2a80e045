import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from ivy_heartbeat.app.server import serving
from ivy_heartbeat.model.config import CheckConfig
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.result import Result
from tests.dashboard.visitor import TOKEN, Visitor
from tests.support import require

PATIENCE_MS = 90_000  # only keeps a broken test from hanging


class SaysConfig(CheckConfig):
    status: str = "ok"
    summary: str = "fine"


@pytest.fixture
def world(world):
    """With the check type `says`, whose result is its config."""
    world.add_type("says", lambda config, context: Result(config.status, config.summary), SaysConfig)
    return world


@pytest.fixture
def visitor(world):
    return Visitor(world).sign_in()


@pytest.fixture(scope="module")
def chromium():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    require(path, "Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def expected_dialogs():
    """A test that expects a dialog adds its type here, like "beforeunload". The dialog is then dismissed."""
    return []


@pytest.fixture
def page(chromium, expected_dialogs):
    """The test fails, in any tab, on a script error, a security policy block or an unexpected dialog."""
    faults = []

    def answer(dialog):
        if dialog.type in expected_dialogs:
            expected_dialogs.remove(dialog.type)
            dialog.dismiss()
        else:
            faults.append(f"an unexpected {dialog.type} dialog")
            dialog.accept()

    with chromium.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("dialog", answer)
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield context.new_page()
    assert not faults
    assert not expected_dialogs, "an expected dialog did not open"


@pytest.fixture
def site(world):
    """The address of a server that leaves ticking to the test."""
    world.write({"Disk": {"type": "says", "interval": "5m"}, "Spare": {"type": "says", "enabled": False}})
    world.beat()
    with serving(replace(world.runtime, stopping=threading.Event()), TOKEN, tick=False) as url:
        yield url
