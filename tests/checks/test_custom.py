import contextlib
import os
import resource
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from pydantic import ValidationError

from ivy_heartbeat.checks.custom import CustomConfig
from ivy_heartbeat.model.config import Mark
from ivy_heartbeat.net.deadline import Deadline
from ivy_heartbeat.system.commands import run

PATH = {"PATH": "/usr/bin:/bin"}
START_A_CHILD = "sleep 60 & echo $! > pid.tmp; mv pid.tmp pid"


@pytest.fixture
def check(world):
    return lambda command, **options: world.evaluate("custom", {"command": command}, **options)


def eventually(condition):
    limit = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.01)


def child_has_ended(folder):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(int((folder / "pid").read_text())).status() == psutil.STATUS_ZOMBIE
    return True


def script(path, text, mode=0o755):
    path.write_bytes(text.encode())
    path.chmod(mode)


@pytest.mark.parametrize(
    ("code", "status"),
    [(0, "ok"), (1, "alert"), (2, "alert"), (3, "error"), (126, "error"), (127, "error"), (255, "alert")],
)
def test_the_exit_status_gives_the_result_and_its_cause(check, code, status):
    result = check(f"echo first; echo second; exit {code}")
    assert (result.status, result.summary, result.details) == (status, "first", {"exitCode": code})
    assert result.causes == ((f"exit status {code}",) if code else ())


@pytest.mark.parametrize(
    ("command", "summary"),
    [
        ("echo warning >&2; echo fine", "fine"),
        ("echo broken >&2; exit 1", "broken"),
        ("exit 4", "exit status 4"),
        (r"printf '\357\273\277\r\n  \n\033[0m\nthird\r\nfourth'", "third"),
        (r"printf '\033]0;title\007\033[31mred\033[0m\000\007'", "red"),
        (r"printf 'caf\351 \303\251'", "caf\ufffd é"),
        ("cat; read line || echo no input", "no input"),
        ("exec >&- 2>&-; sleep 0.1; exit 5", "exit status 5"),
    ],
)
def test_the_summary_is_the_first_clean_line(check, command, summary):
    assert check(command).summary == summary


def test_a_command_that_a_signal_ends_is_an_alert(check):
    result = check("kill -9 $$")
    assert (result.status, result.summary, result.details) == (
        "alert",
        "ended by signal 9",
        {"exitCode": 137},
    )


@pytest.mark.parametrize("redirect", ["", ">&2"])
def test_100_mb_of_output_gives_a_short_summary(check, redirect):
    result = check(f"head -c 100000000 /dev/zero | tr '\\0' x {redirect}")
    assert (result.status, result.summary) == ("ok", "x" * 299 + "…")


def test_only_the_start_and_the_end_of_the_output_are_held(tmp_path):
    ended = run(["seq", "200000"], tmp_path, PATH, Deadline(30), 6)
    assert ended == (0, b"1\n2\n3\n", b"", b"00000\n", b"")


def test_a_child_left_holding_the_output_is_not_waited_for(check, world):
    assert check(f"{START_A_CHILD}; echo done").summary == "done"
    assert not child_has_ended(world.folder)
    psutil.Process(int((world.folder / "pid").read_text())).kill()


def test_a_child_left_flooding_the_output_is_not_waited_for(check):
    assert check("echo done; yes &").summary == "done"


@pytest.mark.parametrize("rest", ["wait", "yes", "exec >&- 2>&-; wait"])
def test_a_timeout_is_an_error_and_ends_the_whole_group(check, world, rest):
    result = check(f"trap '' TERM; echo working; {START_A_CHILD}; {rest}", timeout_ms=1000)
    assert (result.status, result.summary) == ("error", "timed out after 1 s: working")
    eventually(lambda: child_has_ended(world.folder))


def test_an_interrupt_ends_the_whole_group(tmp_path):
    deadline = Deadline(3600)

    def interrupt():
        eventually((tmp_path / "pid").exists)
        deadline.expire()

    threading.Thread(target=interrupt, daemon=True).start()
    assert run(["sh", "-c", f"{START_A_CHILD}; wait"], tmp_path, PATH, deadline, 100).status is None
    eventually(lambda: child_has_ended(tmp_path))


def test_128_commands_at_once_need_under_300_file_descriptors(tmp_path):
    os.mkfifo(tmp_path / "gate")
    command = ["sh", "-c", "exec < gate; echo >> started; read line"]
    started = tmp_path / "started"
    started.touch()
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with (tmp_path / "gate").open("r+b", buffering=0) as gate, ThreadPoolExecutor(128) as pool:
        resource.setrlimit(resource.RLIMIT_NOFILE, (psutil.Process().num_fds() + 300, limits[1]))
        try:
            runs = [pool.submit(run, command, tmp_path, PATH, Deadline(60), 100) for _ in range(128)]
            eventually(lambda: started.stat().st_size == 128)
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            gate.write(b"\n" * 128)
        assert {each.result().status for each in runs} == {0}


def test_a_list_is_run_without_a_shell(check):
    assert check(["echo", "$HOME; *", "`x`"]).summary == "$HOME; * `x`"


def test_a_program_is_found_beside_the_checklist_at_home_and_on_the_path(check, world, home):
    script(world.folder / "here.sh", "#!/bin/sh\necho here")
    script(home / "home.sh", "#!/bin/sh\necho home")
    world.set_host(environ={"PATH": str(home)})
    commands = ["./here.sh", ["./here.sh"], ["~/home.sh"], ["home.sh"], "home.sh"]
    assert [check(command).summary for command in commands] == ["here", "here", "home", "home", "home"]


@pytest.mark.parametrize(
    ("text", "mode", "code", "words"),
    [
        (None, 0, 127, "No such file"),
        ("#!/bin/sh\n", 0o644, 126, "Permission denied"),
        ("#!/bin/sh\r\necho\r\n", 0o755, 126, "LF line ends"),
        ("echo\n", 0o755, 126, "#! line"),
    ],
)
def test_a_program_that_cannot_run_is_an_error_that_says_why(check, world, text, mode, code, words):
    if text:
        script(world.folder / "job", text, mode)
    result = check(["./job"])
    assert (result.status, result.details) == ("error", {"exitCode": code})
    assert words in result.summary


def test_the_environment_is_the_hosts_without_the_api_token(check, world):
    world.set_host(environ={"COLOUR": "green", "IVY_API_TOKEN": "token"})
    assert (
        check("echo $COLOUR ${IVY_API_TOKEN-unset} ${AWS_CONFIG_FILE-unset}").summary == "green unset unset"
    )


@pytest.mark.parametrize(
    "command", ["printf %s '${env:KEY}' | tee seen", ["sh", "-c", 'printf %s "$0" | tee seen', "${env:KEY}"]]
)
def test_a_secret_reaches_the_command_as_text_and_not_the_summary(check, world, command):
    secret = "it's $(touch ran) ${env:PATH} " + "long" * 200
    world.set_host(environ=PATH | {"KEY": secret})
    assert check(command).summary == "********"
    assert (world.folder / "seen").read_text() == secret
    assert not (world.folder / "ran").exists()


def test_a_secret_is_not_shown_where_the_output_is_cut_through_it(check, world):
    world.set_host(environ=PATH | {"KEY": "hunter2-hunter3"})
    assert "hunter" not in check("head -c 127990 /dev/zero; echo ${env:KEY}").summary


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({}, "no command is set"),
        ({"command": " "}, "no command is set"),
        ({"command": []}, "no command is set"),
        ({"command": "echo ${env:IVY_UNSET}"}, "IVY_UNSET is not set"),
        ({"command": "echo \0"}, "NUL"),
    ],
)
def test_a_command_that_cannot_be_put_together_is_an_error(world, config, words):
    result = world.evaluate("custom", config)
    assert result.status == "error"
    assert words in result.summary


def test_a_command_that_yaml_read_as_a_mapping_is_refused():
    with pytest.raises(ValidationError, match="Quote it"):
        CustomConfig.normalize({"command": {"echo disk": "full"}})


def test_nothing_runs_where_commands_are_not_allowed(check, world):
    world.set_host(allow_commands=False)
    result = check("touch ran")
    assert result.status == "error"
    assert "AllowCommands" in result.summary
    assert not (world.folder / "ran").exists()


def test_the_api_cannot_change_the_command():
    assert CustomConfig.keys_marked(Mark.EDITABLE) == set()


def test_a_step_that_fails_as_expected_raises_no_alert(check):
    assert check("count=$(echo fine | grep -c ERROR); [ $count -lt 5 ]").status == "ok"


@pytest.mark.parametrize(
    "command",
    [
        "absent-tool | wc -l",
        "if absent-tool | grep -q BAD; then exit 1; fi",
        "! grep ERROR < absent.log",
        'if [ "$absent" -gt 90 ]; then exit 1; fi',
        "if [ $absent -gt 90 ]; then exit 1; fi",
    ],
)
def test_status_0_is_an_error_if_the_shell_could_not_run_a_part(check, command):
    result = check(command)
    assert (result.status, result.causes) == ("error", ("shell",))
    assert result.summary.startswith("a part of the command did not run: /bin/sh: ")


def test_a_tool_that_may_be_missing_is_no_error_once_the_shells_complaint_is_redirected(check):
    assert check("absent-tool 2>/dev/null || echo 'key not found' >&2").status == "ok"
