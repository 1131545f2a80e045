"""Which line of a failed command's output reaches the alert."""

import sys

import pytest

START = "echo Starting backup"


@pytest.fixture
def summary(world):
    return lambda command, **limits: world.evaluate("custom", {"command": command}, **limits).summary


@pytest.mark.parametrize(
    "rest",
    [
        "echo 'ERROR: disk full' >&2",
        "echo 'Connecting' >&2; echo 'ERROR: disk full' >&2; echo 'Cleaning up' >&2; echo Done",
        "printf '10%%\\r50%%\\rERROR: disk full\\n' >&2",
        "printf 'ERROR: disk full\\n    at failOnError (main.js:3)\\n\\nRuntime v20\\n' >&2",
        "echo 'ERROR: disk full'; echo '0 errors ignored'",
        "echo 'ERROR: disk full'; echo 'this option is deprecated' >&2",
        "set -x; echo 'ERROR: disk full' >&2; : report_error",
        "seq 100000 >&2; echo 'ERROR: disk full' >&2",
        "seq 100000; echo 'ERROR: disk full'",
    ],
)
def test_a_failed_script_shows_its_error_and_not_its_first_words(summary, rest):
    assert summary(f"{START}; {rest}; exit 11") == "ERROR: disk full"


def test_an_error_in_any_language_is_shown(summary):
    assert summary(f"{START}; echo Verbinde >&2; echo 'Kein Platz mehr' >&2; exit 11") == "Kein Platz mehr"


def test_a_traceback_shows_its_exception(summary):
    program = "print('Starting backup'); raise OSError('disk full')"
    assert summary([sys.executable, "-c", program]) == "OSError: disk full (output: Starting backup)"


def test_a_missing_program_is_named(summary):
    assert "no-such-program" in summary(f"{START}; no-such-program")


@pytest.mark.parametrize("status", [1, 2, 3])
@pytest.mark.parametrize("verdict", ["DISK CRITICAL - 2% free", "WARNING: 9% free", "2% free | free=2%;10;5"])
def test_a_nagios_verdict_wins_over_standard_error(summary, verdict, status):
    assert summary(f"echo 'df: /mnt: Permission denied' >&2; echo '{verdict}'; exit {status}") == verdict


def test_a_line_that_may_be_a_verdict_is_shown_with_the_error(summary):
    command = "echo 'Disk is 98% full'; echo 'du: cannot read /mnt' >&2; exit 1"
    assert summary(command) == "du: cannot read /mnt (output: Disk is 98% full)"
    assert summary("echo '2 hosts are down'; echo 'a: connection refused'; exit 1") == "2 hosts are down"


def test_a_script_that_succeeds_shows_its_first_line_whatever_else_it_prints(summary):
    assert summary("echo 'ERROR: retrying' >&2; echo Backed up") == "Backed up"


def test_a_script_that_is_killed_or_times_out_says_so(summary):
    assert summary(f"{START}; kill -9 $$") == "ended by signal 9: Starting backup"
    stuck = summary(f"{START}; echo 'cannot lock, waiting' >&2; sleep 30", timeout_ms=1000)
    assert stuck == "timed out after 1 s: cannot lock, waiting"


def test_a_secret_is_not_shown_in_an_error_even_where_the_output_is_cut(summary, world):
    world.set_host(environ={"KEY": "hunter2-error-hunter2", "PATH": "/usr/bin:/bin"})
    assert summary("echo bad ${env:KEY} >&2; exit 11") == "bad ********"
    assert "hunter" not in summary("{ echo; echo ${env:KEY}; head -c 127985 /dev/zero; } >&2; exit 11")
