from ivy_heartbeat.watches.evaluation import HALVES, labelled_items


def test_each_half_has_all_sources_and_as_many_true_as_false_items():
    for half in HALVES:
        items = [each for each in labelled_items() if each.half == half]
        assert (len(items), sum(each.answer for each in items)) == (60, 30)
        assert len({each.item.source for each in items}) == 6
    assert len({(each.question, each.half) for each in labelled_items()}) == 30


def test_the_score_counts_misses_false_findings_and_replies_that_are_neither(world, model):
    world.write({"Task": {"type": "system_health"}}, model=model.settings())
    model.write = ["Perhaps", "Yes", "No", "No", "Yes"]  # the items alternate, starting with a true one
    reply = world.cli_json("watch", "evaluate", "--half", "held-out")
    expected = {"count": 60, "right": 29, "trueItems": 30, "missed": 2, "falseFindings": 29, "invalid": 1}
    assert reply["halves"] == {"held-out": expected}
    assert len(model.calls) == 60 and list(world.board.table.scan()) == []


def test_without_a_model_it_says_how_to_set_one(world):
    world.write({"Task": {"type": "system_health"}})
    assert "no model is set" in world.cli("watch", "evaluate").stderr
