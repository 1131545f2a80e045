"""Runs `icmp` checks inside a network namespace, where only loopback exists and ICMP can be allowed.

Each line of standard input is a case in JSON, and each line of standard output its result.
"""

import contextlib
import json
import socket
import subprocess
import sys
import threading
from pathlib import Path

from tests.world import World

SETTINGS = Path("/proc/sys/net/ipv4")


@contextlib.contextmanager
def answering(delays):
    """Answers pings in the kernel's place. For each ping, `delays` lists the seconds before each reply."""
    raw = socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP)
    raw.settimeout(0.02)
    done, timers = threading.Event(), []

    def serve():
        while not done.is_set():
            with contextlib.suppress(TimeoutError):
                request = raw.recv(1024)[20:]
                if request[0] == 8:
                    checksum = (int.from_bytes(request[2:4]) + 0x0800) % 0xFFFF  # the type goes from 8 to 0
                    reply = bytes(2) + checksum.to_bytes(2) + request[4:]
                    for delay in delays[int.from_bytes(request[6:8])]:
                        timers.append(threading.Timer(delay, raw.sendto, (reply, ("127.0.0.1", 0))))
                        timers[-1].start()

    (SETTINGS / "icmp_echo_ignore_all").write_text("1")
    (server := threading.Thread(target=serve)).start()
    yield
    done.set()
    server.join()
    for timer in timers:
        timer.cancel()
        timer.join()
    raw.close()
    (SETTINGS / "icmp_echo_ignore_all").write_text("0")


def main(folder, permission, ip_command):
    if permission != "none":
        subprocess.run([ip_command, "link", "set", "lo", "up"], check=True)
    if permission == "ping socket":  # a new namespace allows no group one, which leaves the raw socket
        (SETTINGS / "ping_group_range").write_text("0 0")
    world = World(Path(folder))
    for case in map(json.loads, sys.stdin):
        with answering(case["delays"]) if case["delays"] else contextlib.nullcontext():
            result = world.evaluate("icmp", case["config"], timeout_ms=case["timeout_ms"])
        shown = ("status", "summary", "details", "causes", "is_offline")
        print(json.dumps({key: getattr(result, key) for key in shown}))
        sys.stdout.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
