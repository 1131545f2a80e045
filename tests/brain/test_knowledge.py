from concurrent.futures import ThreadPoolExecutor

import pytest

from ivy_heartbeat.brain.knowledge import (
    KnowledgeEdit,
    KnowledgeQuery,
    NewKnowledge,
    NewMemory,
    delete_knowledge,
    get_knowledge,
)
from ivy_heartbeat.brain.recall import recall
from ivy_heartbeat.model.errors import InvalidInput, NotFound, Refused
from ivy_heartbeat.model.record import new_id, replace
from tests.brain.teaching import count_reads, edit, every_page, knowledge_page, teach, topics

PRIMARY = ["self-identity", "hierarchy", "purpose", "interaction"]


def test_the_primary_entries_come_first_and_then_the_newest(either_world):
    for topic in "abc":
        teach(either_world, topic)
    for limit in (1, 4, 100):
        entries = every_page(knowledge_page, either_world, limit=limit)
        assert [entry.topic for entry in entries] == [*PRIMARY, "c", "b", "a"]
    assert [entry.primary for entry in entries] == [True] * 4 + [False] * 3


def test_many_first_requests_at_once_seed_once(world):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: topics(world), range(8))) == [PRIMARY] * 8
    assert [event.type for event in world.events()] == ["knowledge_seeded"]


def test_a_primary_entry_goes_only_when_confirmed_and_then_stays_gone(either_world):
    world = either_world
    for confirm in (None, "", "true", "hierarchy"):
        with pytest.raises(Refused, match="confirm=purpose"):
            delete_knowledge(world.board, "purpose", confirm=confirm)
    assert topics(world) == PRIMARY
    for topic in PRIMARY:
        delete_knowledge(world.board, topic, confirm=topic)
    assert topics(world) == []


def test_an_edited_primary_entry_keeps_its_guard_and_a_namesake_has_none(world):
    assert edit(world, "purpose", content="Mind the shop").primary
    assert get_knowledge(world.board, "purpose").content == "Mind the shop"
    assert not delete_knowledge(world.board, teach(world, "purpose").id).primary


def test_two_edits_at_once_lose_neither(either_world, monkeypatch):
    world = either_world
    entry, commit = teach(world, "tea"), world.board.commit

    def after_another_edit(*writes):
        monkeypatch.undo()
        edit(world, entry.id, confidence=0)
        commit(*writes)

    with monkeypatch.context() as monkeypatch:
        monkeypatch.setattr(world.board, "commit", after_another_edit)
        edit(world, entry.id, content="Green")
    stored = get_knowledge(world.board, entry.id)
    assert (stored.content, stored.confidence) == ("Green", 0)
    assert [event.type for event in world.events()].count("knowledge_updated") == 2


def test_every_change_is_an_event_and_no_change_is_none(world):
    entry = teach(world, "tea", "Black")
    world.clock.advance("1m")
    assert edit(world, entry.id, content="Black") == entry
    assert edit(world, entry.id, content="Green").updated_at == world.clock()
    delete_knowledge(world.board, entry.id, actor="dashboard")
    deleted, updated, added, _ = world.events()
    assert (deleted.summary, deleted.actor_id) == ("Knowledge deleted: tea", "dashboard")
    assert updated.metadata == {"knowledgeId": entry.id, "before": {"content": "Black"}}
    assert added.type == "knowledge_added"


@pytest.mark.parametrize("entry_id", ["nope", "", "primary-9", "x" * 5000, "\ud800"], ids=range(5))
def test_an_unknown_id_is_not_found(either_world, entry_id):
    with pytest.raises(NotFound):
        edit(either_world, entry_id, confidence=1)
    with pytest.raises(NotFound):
        delete_knowledge(either_world.board, entry_id)


@pytest.mark.parametrize(
    ("stored", "search"),
    [
        ("Café in Zürich", "ZURICH cafe"),
        ("cafe", "Cafe\u0301"),
        ("Hauptstraße", "STRASSE"),
        ("Łódź, København", "lodz kobenhavn"),
        ("İstanbul", "istanbul"),
        ("Οδυσσέας", "ΟΔΥΣΣΕΑΣ"),
        ("明日は東京へ", "東京"),
        ("100% a_b", "0% _"),
    ],
)
def test_search_ignores_case_and_accents(world, stored, search):
    teach(world, "wanted", stored)
    teach(world, "other", "100 ab")
    assert topics(world, search=search) == ["wanted"]


def test_filters_combine(either_world):
    teach(either_world, "Café", "open", confidence=0.5)
    teach(either_world, "cafe", "shut", confidence=0.49)
    teach(either_world, "cafeteria", "open")
    assert topics(either_world, topic="CAFE") == ["cafe", "Café"]
    assert topics(either_world, topic="cafe", minConfidence="0.5") == ["Café"]
    assert topics(either_world, topic="", search="CAFE open", cursor="") == ["cafeteria", "Café"]


def test_a_plain_page_costs_the_same_however_much_is_stored(world, monkeypatch):
    oldest, entries = teach(world, "needle"), world.board.knowledge
    reads, costs = count_reads(world, monkeypatch), []
    for more in (100, 2900):
        hay = (replace(oldest, id=new_id(world.clock()), topic="hay") for _ in range(more))
        world.board.commit(*map(entries.put, hay))
        reads.clear()
        assert len(topics(world)) == 100
        costs.append(sum(reads))
    assert costs[0] == costs[1]

    assert topics(world, topic="needle") == ["needle"]


def test_the_knowledge_that_bears_on_some_words_is_that_with_the_rarest_of_them(world):
    teach(world, "Running", "Trains for the Zürich marathon in the morning")
    for topic in ("Coffee", "News"):
        teach(world, topic, "Likes it in the morning")
    teach(world, "Cat", "The cat is called Mo")
    teach(world, "Doubted", "marathon", confidence=0)
    teach(world, "旅行", "来月は東京に行く")

    def bearing_on(text, limit=5):
        return [entry.topic for entry in recall(world.board, text, limit)]

    assert bearing_on("How was the MARATHON this morning?") == ["Running", "News", "Coffee"]
    assert bearing_on("zurich morning", 1) == ["Running"]
    assert bearing_on("東京の天気") == ["旅行"]
    assert bearing_on("the assistant") == bearing_on("") == []


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


MEMORY = {"type": "semantic", "content": "x"}


@pytest.mark.parametrize(
    ("model", "values", "named"),
    [
        *((KnowledgeEdit, {"confidence": bad}, "confidence") for bad in (1.5, -0.1, True, "high", "nan", [])),
        *(
            (KnowledgeEdit, {"content": bad}, "content")
            for bad in ("", " \n", "\0", 7, "x" * 10_001, "\ud800")
        ),
        (KnowledgeEdit, {}, "content, confidence"),
        (KnowledgeEdit, [], "JSON object"),
        (KnowledgeEdit, {"primary": False}, "primary"),
        (NewKnowledge, {"content": "x"}, "topic"),
        (NewKnowledge, {"content": "x", "topic": "x" * 201}, "topic"),
        (NewMemory, MEMORY | {"type": "dream"}, "type"),
        (NewMemory, MEMORY | {"routine": True}, "routine"),
        *(
            (NewMemory, MEMORY | {"context": bad}, "context")
            for bad in ("text", nested(9), {"a": "x" * 4000}, {"a": float("nan")}, {"a": "\ud800"})
        ),
        *((KnowledgeQuery, {"limit": bad}, "limit") for bad in (0, 1001, "many")),
        (KnowledgeQuery, {"cursor": "elsewhere"}, "cursor"),
    ],
)
def test_bad_input_is_refused_by_the_name_of_its_field(model, values, named):
    with pytest.raises(InvalidInput, match=named):
        model.read(values)


def test_text_from_a_form_is_stored_like_clean_text():
    typed = {
        "type": " Semantic",
        "content": "\ufeffOne\r\nTwo\x1b[31m\r\n",
        "importance": "0",
        "source": "a\nb",
    }
    clean = {"type": "semantic", "content": "One\nTwo", "importance": 0, "source": "a b"}
    assert NewMemory.read(typed | {"context": nested(8)}) == NewMemory.read(clean | {"context": nested(8)})
