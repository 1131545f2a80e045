import pytest

from ivy_heartbeat.watches.evaluation import HALVES, labelled_items
from tests.servers.model import Leaning, refusal


@pytest.fixture
def scored(world, model):
    world.write({"Task": {"type": "system_health"}}, model=model.settings())
    return lambda *options: world.cli("watch", "evaluate", *options)


def test_each_half_has_enough_items_and_none_is_in_both():
    tuning, held_out = ({(*each.config.ask, each.content.text) for each in labelled_items(h)} for h in HALVES)
    assert (len(tuning), len(held_out) >= 80, len(tuning & held_out)) == (204, True, 0)


def test_the_score_counts_misses_false_findings_doubts_and_replies_that_are_neither(world, model, scored):
    # The items alternate, starting with a true one. The fourth is a yes to `ask` and a no to `unless`.
    model.write = ["Perhaps", Leaning(0.3), "No", "No", "Yes", "No"]
    reply = world.cli_json("watch", "evaluate", "--half", "tuning")
    # Code alone gets 12 right, of which 6 are true.
    counts = {"count": 204, "trueItems": 102, "right": 106, "missed": 96, "trueAsNo": 95}
    assert reply["halves"] == {"tuning": counts | {"falseFindings": 1, "unsure": 1, "invalid": 1}}
    assert [(each["answer"], each["verdict"], each["outcome"]) for each in reply["items"][:4]] == [
        (True, None, "neither"),
        (False, None, "unsure"),
        (True, False, "no"),
        (False, True, "yes"),
    ]
    assert list(world.board.table.scan()) == []


def test_it_prints_the_three_figures_and_asks_only_what_passes_the_rules(model, scored):
    model.write = "No"
    assert scored("--half", "tuning").stdout.splitlines()[-3:] == [
        "  true items that end as no: 96 of 102 (94.1%)",
        "  other items that end as yes: 0 of 102 (0.0%)",
        "  all items that end as unsure: 0 of 204 (0.0%)",
    ]
    assert len(model.calls) == 204 - 12 - 1 + 4  # one note is too young for `older_than`; 4 have `also`


def test_a_model_that_fails_gives_an_error_and_no_score(model, scored):
    model.write = refusal(401)
    ended = scored()
    assert (ended.exit_code, ended.stdout, len(model.calls)) == (1, "", 1)
    assert "Check the model's api_key" in ended.stderr


def test_without_a_model_it_says_how_to_set_one(world):
    world.write({"Task": {"type": "system_health"}})
    assert "no model is set" in world.cli("watch", "evaluate").stderr
