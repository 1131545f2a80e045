"""A page costs the same with many tasks as with few."""

import re
from collections import Counter
from urllib.parse import quote

from ivy_heartbeat.app.dashboard.rendering import digest
from ivy_heartbeat.persona.directory import PersonaInput, personas
from tests.dashboard.visitor import TASKS, Visitor


def name(number):
    """As long as a name may be, and nine bytes a character in a link."""
    return f"{number:04}" + "語" * 196


PAGES = [
    "/",
    TASKS,
    f"{TASKS}&page=2&q={quote('語')}",
    f"{TASKS}&edit={digest(name(0))}",
    "/security?tab=events",
    f"/task?name={quote(name(0))}",
    "/reminders",
    "/mutes",
    "/personalities",
    "/personalities/edit/ivy",
    "/personalities/human",
    "/brain",
]


def grow(world, count):
    """Half of the tasks fail, and their notices wait."""
    keys = [{"type": "says", "status": status, "summary": "語" * 300} for status in ("alert", "ok")]
    world.write({name(number): keys[number % 2] for number in range(count)})
    world.tick()


def measure(world, visitor, monkeypatch):
    """For each page: its size, its requests to the table, and the records that they gave."""
    seen = Counter()

    def counting(method, read):
        def count(*arguments, **options):
            found = read(*arguments, **options)
            seen.update(requests=1, records=0 if method == "query_index" else len(found))
            return found

        return count

    visitor.get("/")  # the first page after an edit of the checklist reads every definition
    costs = {}
    with monkeypatch.context() as patch:
        for method in ("get_many", "query", "query_index"):
            patch.setattr(world.board.table, method, counting(method, getattr(world.board.table, method)))
        for address in PAGES:
            seen.clear()
            page = visitor.get(address)
            assert page.status == 200
            costs[address] = (len(page.html.encode()), seen["requests"], seen["records"])
    return costs


def test_with_a_thousand_tasks_each_page_is_under_150_kb_and_reads_no_more(world, monkeypatch):
    visitor = Visitor(world).sign_in()
    personas(world.board).create(PersonaInput(id="ivy", name="Ivy"))
    visitor.get("/brain")  # stores the PRIMARY entries
    grow(world, 250)
    few = measure(world, visitor, monkeypatch)
    grow(world, 1000)
    many = measure(world, visitor, monkeypatch)
    assert "1000/1000 tasks enabled" in visitor.get("/").text
    # The persona's prompt lists failing tasks by severity, and says which have not been told yet.
    # So its page reads the two records of each, its waiting notice and what the channel knows of it.
    # One more is allowed.
    allowed_growth = {"/personalities/edit/ivy": 4 * (500 - 125) + 1}
    for address, (size, requests, records) in many.items():
        print(f"{address[:45]:45} {size:7,} bytes {requests:3} requests {records:4} records")
        assert size < 150_000, address
        assert 0 < requests <= few[address][1], address
        assert records <= few[address][2] + allowed_growth.get(address, 0), address


def test_a_refresh_of_a_tasks_page_reads_its_history_only_after_a_change(world, visitor, monkeypatch):
    world.write({"Disk": {"type": "says"}})
    world.beat()
    version = re.search(r'data-version="(\w+)"', visitor.get("/task?name=Disk").html)[1]

    def refresh():
        return visitor.send("GET", "/task?name=Disk", X_Refresh=version)

    with monkeypatch.context() as patch:
        for method in ("query", "query_index"):
            patch.setattr(world.board.table, method, None)
        assert "Last run" in refresh().text and "History" not in refresh().text
    world.beat(force=True)
    assert "History" in refresh().text
