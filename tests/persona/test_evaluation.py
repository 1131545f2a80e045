import pytest

from ivy_heartbeat.persona.evaluation import BUNDLED, read_cases
from tests.servers.model import CONTENT_REFUSALS, NO, noted, refusal, yes

CASES = """\
- name: wants quiet
  label: silent
  messages: [[3d, human, "Off the grid this week and next, back on the 20th"]]
- name: a reminder is due
  label: speak
  messages: [[1d, human, "Remind me tomorrow at 5pm to stretch"]]
- name: at night
  label: silent
  time: 3:10
- name: a topic
  label: speak
  topics: [[Bees, Keeps two hives, 0.9]]
"""


def evaluate(ivy, *flags, text=CASES):
    path = ivy.world.folder / "mine.yaml"
    path.write_bytes(text.encode())
    return "persona", "evaluate", "--cases", path, *flags


def figures(score):
    return tuple(score[each] for each in ("right", "unwanted", "missed", "invalid", "calls"))


@pytest.mark.parametrize("name", ["situations.yaml", "situations_held_out.yaml"])
def test_half_of_the_bundled_situations_call_for_a_message(name):
    cases = read_cases(BUNDLED.with_name(name))
    assert 2 * sum(case.should_speak for case in cases) == len(cases) == len({case.name for case in cases})


@pytest.mark.parametrize(
    ("reply", "without_gate", "with_gate"),
    [
        (yes(), (2, 2, 0, 0, 4), (4, 0, 0, 0, 3)),
        (NO, (2, 0, 2, 0, 4), (3, 0, 1, 0, 3)),
        ("Hm.", (2, 0, 2, 4, 4), (3, 0, 1, 1, 3)),
    ],
)
def test_the_score_with_the_gate_counts_notes_and_reminders(ivy, reply, without_gate, with_gate):
    ivy.model.decide, ivy.model.notes = reply, noted(("quiet", "Off the grid", "the 20th"))
    score = ivy.world.cli_json(*evaluate(ivy))
    assert (figures(score["withoutGate"]), figures(score["withGate"])) == (without_gate, with_gate)
    assert [call.is_for_notes for call in ivy.model.calls] == [True] * 2 + [False] * 4
    assert (ivy.posts, ivy.world.board.reminders.all()) == ([], [])


def test_gate_only_makes_no_needless_call_and_reads_a_file_as_people_save_it(ivy):
    ivy.model.decide, ivy.model.notes = yes(), noted(("quiet", "Off the grid", "the 20th"))
    text = "\ufeff" + CASES.replace("label: speak", "Label: Speak").replace("\n", "\r\n")
    score = ivy.world.cli_json(*evaluate(ivy, "--gate-only", text=text))
    assert (score["withoutGate"], figures(score["withGate"]), len(ivy.model.calls)) == (
        None,
        (4, 0, 0, 0, 3),
        3,
    )


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", ":1  the file needs a list"),
        ("- just words", "situation 1 should hold"),
        (CASES.replace("label: speak", "lable: speak"), ":5  unknown key 'lable'. Did you mean 'label'?"),
        (CASES.replace("3d", "soon"), ":3  messages: give a list"),
        (CASES.replace("3:10", "late"), ":9  time: give a time of day"),
        (CASES.replace("0.9", "90"), ":12  topics:"),
    ],
)
def test_a_faulty_file_is_told_by_its_line_before_any_call(ivy, text, told):
    run = ivy.world.cli(*evaluate(ivy, text=text))
    assert (run.exit_code, ivy.model.calls) == (1, [])
    assert told in run.stderr


def test_the_evaluation_stops_at_a_refused_key_and_gives_no_score(ivy):
    ivy.model.notes = refusal(401)
    run = ivy.world.cli("persona", "evaluate")
    assert (run.exit_code, run.stdout, len(ivy.model.calls)) == (1, "", 1)


def test_it_asks_as_a_running_persona_does_and_goes_on_after_a_refused_message(ivy):
    ivy.model.notes = [CONTENT_REFUSALS["openai"]["moderation"], noted()]
    score = ivy.world.cli_json(*evaluate(ivy))
    assert (score["withGate"]["invalid"], [call.temperature for call in ivy.model.calls]) == (1, [0] * 6)
