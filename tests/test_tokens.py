import subprocess
import sys

FORKING = """
import os
from ivy_heartbeat.model.record import new_id, new_token

if child := os.fork():
    os.waitpid(child, 0)
print(new_token(), new_id(0))
"""


def test_both_sides_of_a_fork_draw_different_tokens_and_ids():
    drawn = subprocess.check_output([sys.executable, "-c", FORKING], text=True).split()
    assert len(set(drawn)) == 4
