"""The demo: pretend services, sample data, and a day of history in a temporary folder."""

import contextlib
import logging
import random
import secrets
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from socketserver import ThreadingTCPServer

from ivy_heartbeat.app import wiring
from ivy_heartbeat.app.operations.notices import set_reminder
from ivy_heartbeat.app.operations.pings import ping_by_name
from ivy_heartbeat.app.server import serving
from ivy_heartbeat.beat.runtime import Runtime
from ivy_heartbeat.beat.tick import tick
from ivy_heartbeat.brain.knowledge import NewKnowledge, teach
from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, Clock, system_clock, to_datetime
from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.persona.conversation import add_message
from ivy_heartbeat.persona.directory import (
    MessageInput,
    PersonaInput,
    PersonInput,
    TopicInput,
    people,
    personas,
    topics,
)

_PERSONAS = (
    {
        "id": "ivy",
        "name": "Ivy",
        "description": "A calm assistant who keeps an eye on your week, and speaks up only when it helps.",
        "traits": [
            {"name": "Brief", "description": "Two sentences at most."},
            {"name": "Curious", "description": "Asks one question at a time."},
        ],
        "topics": [{"name": "Planning", "description": "What the coming days hold."}],
    },
    {
        "id": "rowan",
        "name": "Rowan",
        "description": "A running coach who cares more about rest than about pace.",
        "traits": [{"name": "Encouraging"}, {"name": "Practical"}],
        "paused": True,
    },
)
_TOPICS = (
    ("Half marathon", "The race is in spring.", 0.2, 0.8),
    ("Learning Portuguese", "Twenty minutes a day, in theory.", 0.35, 0.6),
    ("Work", "It comes up often enough by itself.", 0.9, 0.4),
)
_PEOPLE = (("Mara", "sister", 0.15, 0.7), ("Jonas", "old friend", 0.4, 0.55))
_KNOWLEDGE = (
    ("meetings", "Mornings are for focused work. Meetings go after lunch.", 0.9),
    ("search", "Search answers 503 while it rebuilds its index. That takes up to three hours.", 0.7),
)
_MESSAGES = (
    "I signed up for the half marathon. Ask me about training now and then.",
    "Also, Mara moves house next month, and I promised to help.",
)
_MEETINGS = (("Planning", -5 * HOUR), ("Design review", 2 * HOUR), ("Dentist", 2 * HOUR + 30 * MINUTE))
# The venue's feed: how many hours ago each entry appeared, its title and its text.
_ANNOUNCEMENTS = (
    (30, "Our winter programme", "Twelve evenings of chamber music."),
    (19, "The Lindens, 14 March", "Tickets are on sale from today. Standing only."),
    (9, "The bar has a new menu", "Soup, at last."),
    (3, "Night Ferry: a second date", "The first night sold out. Seats for the second are on sale now."),
)
_STEP = 15 * MINUTE  # the shortest interval in the checklist
_BACKUP_AFTER = 15 * HOUR
_DRAIN_SECONDS = 10


class Demo(Frozen):
    url: str
    token: str
    folder: Path


class _Clock:
    """Stands at `simulated` while the history is made, and is the real one afterwards."""

    simulated: int | None = None

    def __call__(self) -> int:
        return self.simulated or system_clock()


@contextlib.contextmanager
def running_demo(port: int) -> Iterator[Demo]:
    clock, started_at, token = _Clock(), system_clock(), secrets.token_urlsafe(12)
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ivy-demo-")))
        checklist = folder / "checklist.md"
        template = (files(__package__) / checklist.name).read_text(encoding="utf-8")
        targets = stack.enter_context(pretend_services(clock, started_at))
        checklist.write_text(template.format(url=targets, ping_token=secrets.token_hex(16)), encoding="utf-8")

        local = wiring.open_local(
            wiring.Places(config=str(checklist), db=str(folder / "demo.db")), clock=clock
        )
        stack.callback(local.runtime.board.table.close)
        stack.callback(local.message_queue.drain, _DRAIN_SECONDS)
        _live_through_a_day(local, clock, started_at)
        yield Demo(stack.enter_context(serving(local.runtime, token, port=port, demo=True)), token, folder)


def _live_through_a_day(local: wiring.Local, clock: _Clock, until: int) -> None:
    start = until - DAY
    logging.disable(logging.ERROR)  # the failures of that day are no news
    try:
        for clock.simulated in range(start, until + 1, _STEP):
            tick(local.runtime)
            local.message_queue.drain()
            if clock.simulated == start:
                add_samples(local.runtime)
            if clock.simulated == start + _BACKUP_AFTER - _STEP:
                ping_by_name(local.runtime.board, "Nightly backup", "start")
            if clock.simulated == start + _BACKUP_AFTER:
                ping_by_name(local.runtime.board, "Nightly backup", 0)
        settings = local.runtime.board.checklist.get().settings
        set_reminder(local.runtime, settings, until + 3 * HOUR, "Call Mara about the move.", actor="demo")
    finally:
        clock.simulated = None
        logging.disable(logging.NOTSET)


def add_samples(runtime: Runtime) -> None:
    board = runtime.board
    for persona in _PERSONAS:
        personas(board).create(PersonaInput.read(persona))
    for name, about, now, desired in _TOPICS:
        topic = TopicInput(name=name, description=about, exposure_current=now, exposure_desired=desired)
        topics(board).create(topic)
    for name, bond, now, desired in _PEOPLE:
        person = PersonInput(name=name, relationship=bond, exposure_current=now, exposure_desired=desired)
        people(board).create(person)
    for subject, content, confidence in _KNOWLEDGE:
        entry = NewKnowledge(topic=subject, content=content, source="demo", confidence=confidence)
        teach(board, entry, actor="demo")
    for content in _MESSAGES:
        message = MessageInput(role="human", content=content)
        add_message(board, runtime.host, runtime.message_queue, "ivy", message)


@contextlib.contextmanager
def pretend_services(clock: Clock, started_at: int) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, text = _answer(self.path, (started_at - clock()) / HOUR, started_at)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        do_POST = do_GET

        def log_message(self, format: str, *args: object) -> None:
            pass

    class Server(ThreadingTCPServer):
        daemon_threads = True
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.1], daemon=True, name="demo").start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def _answer(path: str, hours_ago: float, started_at: int) -> tuple[int, str]:
    if path == "/site":
        time.sleep(random.uniform(0.002, 0.008))
        return (502, "Bad gateway") if 4.4 < hours_ago < 5.1 else (200, "<h1>Welcome</h1>")
    if path == "/orders":
        is_down = 2.4 < hours_ago < 3.4 or 15 < hours_ago < 16
        time.sleep(0.03 if is_down else random.uniform(0.004, 0.012))
        return 200, '{"database": "down"}' if is_down else '{"database": "up"}'
    if path == "/search":
        return (503, "Reindexing") if hours_ago < 1.7 else (200, "Ready")
    if path == "/venue.xml":
        return 200, _feed(hours_ago)
    if path == "/calendar.ics":
        return 200, _calendar(started_at)
    return {"/hooks/team": (200, "Thanks"), "/hooks/pager": (503, "Down")}.get(path, (404, "Not found"))


def _feed(hours_ago: float) -> str:
    entries = "".join(
        f"<item><guid>{age}</guid><title>{title}</title><description>{text}</description>"
        f"<link>https://venue.example/news/{age}</link></item>"
        for age, title, text in reversed(_ANNOUNCEMENTS)
        if age >= hours_ago
    )
    return f'<rss version="2.0"><channel><title>The venue</title>{entries}</channel></rss>'


def _calendar(started_at: int) -> str:
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:ivy-heartbeat demo"]
    for number, (title, offset) in enumerate(_MEETINGS):
        start = to_datetime(started_at - started_at % HOUR + offset)
        lines += ["BEGIN:VEVENT", f"UID:{number}", f"SUMMARY:{title}", f"DTSTART:{start:%Y%m%dT%H%M%SZ}"]
        lines += ["DURATION:PT1H", "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])
