"""The pretend services that the demo checks, on one loopback server. What they answer depends on the time."""

import contextlib
import random
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from ivy_heartbeat.model.clock import HOUR, MINUTE, Clock, to_datetime

_MEETINGS = (("Planning", -5 * HOUR), ("Design review", 2 * HOUR), ("Dentist", 2 * HOUR + 30 * MINUTE))
# The venue's feed: how many hours ago each entry appeared, its title and its text.
_ANNOUNCEMENTS = (
    (30, "Our winter programme", "Twelve evenings of chamber music."),
    (19, "The Lindens, 14 March", "Tickets are on sale from today. Standing only."),
    (9, "The bar has a new menu", "Soup, at last."),
    (3, "Night Ferry: a second date", "The first night sold out. Seats for the second are on sale now."),
)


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
