import pytest


@pytest.mark.parametrize(
    ("arguments", "option"),
    [
        ("validate --config a.md --config b.md", "--config"),
        ("--config a.md --config=b.md validate", "--config"),
        ("--config a.md validate --config b.md", "--config"),
        ("agent --db a.db list --db b.db", "--db"),
        ("observe --check A --check B", "--check"),
        ("mute --all --for 1h --for 2h", "--for"),
        ("agent list --limit 1 --limit=2", "--limit"),
    ],
)
def test_an_option_that_takes_one_value_is_refused_twice(world, monkeypatch, arguments, option):
    monkeypatch.chdir(world.folder)
    run = world.cli(*arguments.split())
    assert run.exit_code == 2
    assert f"{option} is given more than once" in run.stderr


def test_a_flag_may_be_repeated_and_a_value_may_look_like_an_option(world):
    assert world.cli_json("--json", "observe", "--events", "--events", "--check", "--check")["count"] == 0
