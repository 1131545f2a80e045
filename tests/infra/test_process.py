import sys
import time

import psutil

from infra.harness.process import HOST, Server, free_ports

# The child prints as soon as its parent is gone, as a function does when it loses its emulator.
SERVER = """
import socket, subprocess, sys, time
watch = "import sys; print('ready', flush=True); sys.stdin.read(); print('orphaned', file=sys.stderr)"
child = subprocess.Popen([sys.executable, "-c", watch], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
child.stdout.readline()
listener = socket.create_server((sys.argv[1], int(sys.argv[2])))
time.sleep(60)
"""


def test_no_process_of_a_stopped_server_logs_the_end_of_another(tmp_path, monkeypatch):
    kill, log, [port] = psutil.Process.kill, tmp_path / "log", free_ports(1)
    monkeypatch.setattr(psutil.Process, "kill", lambda process: time.sleep(0.3) or kill(process))
    Server([sys.executable, "-c", SERVER, HOST, port], port, folder=tmp_path, environ={}, log=log).stop()
    assert log.read_text() == ""
