"""Every URL of the first release keeps working: at the root, under a prefix, under `serve` and on Lambda."""

import subprocess
import sys
from urllib.parse import quote

import pytest
import urllib3

from infra.harness.template import ROOT
from tests.dashboard.visitor import TASKS, TOKEN, Visitor
from tests.infra.fixtures import harness, harness_session  # noqa: F401
from tests.world import markdown

NAMES = ["a/b", "100% up %2F", "why? a&b=c #1 + 2", "Zoë 日本語 🌿", ".."]
PAGES = [
    *("/", "/security", TASKS, "/security?tab=events", "/security/", "/task?name=Disk", "/brain"),
    *("/brain/delete/purpose", "/personalities", "/personalities/", "/personalities//new"),
    *("/personalities/new", "/personalities/human", "/login"),
    *("/static/dashboard.css", "/static/dashboard.js", "/static/icon.svg"),
]
PREFIXES = [{}, {"stage": "/live"}, {"base_path": "/ivy/prod"}]


@pytest.fixture(params=PREFIXES, ids=["root", "stage", "base path"])
def visitor(world, request):
    world.write({name: {"type": "says"} for name in ["Disk", *NAMES]}, sync={"path": "vault"})
    world.beat()
    return Visitor(world, **request.param).sign_in()


def poster(visitor):
    csrf = visitor.get(TASKS).typed("/beat")["csrf"]

    def post(path, **fields):
        answer = visitor.send("POST", path, {"csrf": csrf, "back": "/"} | fields)
        assert answer.status == 303, (path, answer.text)
        assert answer.location.startswith(visitor.prefix + "/")
        return answer.location.removeprefix(visitor.prefix)

    return post


def test_the_pages_open(visitor):
    assert {address: visitor.get(address).status for address in PAGES} == dict.fromkeys(PAGES, 200)


def test_the_forms_of_a_task_work_whatever_its_name(world, visitor):
    post, links = poster(visitor), visitor.get(TASKS).links
    for name in NAMES:
        address = f"/task?name={quote(name, safe='')}"
        assert visitor.prefix + address in links
        for action in ("disable", "enable", "edit", "reset", "run", "mute", "unmute"):
            fields = {"name": name, "back": address, "for": "1h", "interval": "7m", "was.interval": "1h"}
            back = post(f"/task/{action}", **fields)
            assert back.partition("#")[0] == address
        assert f"“{name}” has no mute" in visitor.get(back).text
        refused = visitor.submit(visitor.get(address), "/task/edit", {"interval": "soon"})
        assert refused.status == 400
        assert refused.typed("/task/edit").items() >= {"name": name, "interval": "soon"}.items()


def test_the_other_forms_work(visitor):
    post = poster(visitor)
    entry = post("/brain/teach", topic="a", content="b", confidence="1").partition("#entry-")[2]
    post(f"/brain/edit/{entry}", **{"content": "c", "was.content": "b"})
    post(f"/brain/delete/{entry}")
    persona = post("/personalities/new", name="Ivy", wait="1h").rpartition("/")[2]
    for page in ("edit", "delete"):
        assert visitor.get(f"/personalities/{page}/{persona}").status == 200
    for action in ("edit", "pause", "reply", "delete"):
        post(f"/personalities/{action}/{persona}", name="Ivy", wait="2h", paused="true", content="Hello")
    for kind in ("topics", "people"):
        base = f"/personalities/human/{kind}"
        added = post(base, name="Mara").partition(f"#entry-{kind}-")[2]
        post(f"{base}/edit/{added}", **{"name": "Jonas", "was.name": "Mara"})
        assert "Jonas" in visitor.get(f"{base}/delete/{added}").text
        post(f"{base}/delete/{added}")
    for path in ("/brain/sync", "/beat", "/unmute", "/logout"):
        post(path)
    assert visitor.send("GET", "/").location == visitor.prefix + "/login"


def test_the_pages_open_under_serve(world, site):
    world.write({name: {"type": "says"} for name in ["Disk", *NAMES]})
    world.beat()
    open_every_page(site, TOKEN)


def test_the_pages_open_on_lambda_under_the_stage(harness):  # noqa: F811
    harness.put_checklist(markdown({name: {"type": "log_anomalies"} for name in ["Disk", *NAMES]}))
    harness.beat()
    open_every_page(harness.api_url, harness.api_token)


def test_only_the_dashboards_function_imports_flask():
    script = "import runpy, sys\nfor app in sys.argv[1:]: runpy.run_path(app); print('flask' in sys.modules)"
    paths = sorted(ROOT.glob("functions/*/app.py"), key=lambda path: path.parent.name == "dashboard")
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], text=True)
    assert printed.split() == ["False"] * (len(paths) - 1) + ["True"]


def open_every_page(site, token):
    form = {"fields": {"token": token}, "encode_multipart": False}
    with urllib3.PoolManager() as http:
        signed_in = http.request("POST", f"{site}/login", redirect=False, **form)
        cookie = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0]}
        for address in [*PAGES, *(f"/task?name={quote(name, safe='')}" for name in NAMES)]:
            for method in ("GET", "HEAD"):
                answer = http.request(method, site + address, headers=cookie, redirect=False)
                assert answer.status == (303 if address == "/login" else 200), (method, address)
                assert "default-src 'none'" in answer.headers["Content-Security-Policy"]
