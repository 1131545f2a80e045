"""Recall and search find what was taught, however it is typed and however much is stored."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ivy_heartbeat.brain.knowledge import NewKnowledge, teach_once
from ivy_heartbeat.brain.recall import recall
from ivy_heartbeat.model.record import new_id, replace
from tests.brain.teaching import remember, remembered, teach, topics


def recalled(world, query, **more):
    return [entry.content for entry in recall(world.board, query, **more)]


@pytest.mark.parametrize(
    ("stored", "typed"),
    [
        ("Allergic to peanuts.", "peanuts?"),
        ("Allergic to peanuts.", '"allergic"'),
        ("Allergic to peanuts.", "« PEANUTS » , (allergic) !"),
        ("Allergic to peanuts.", "`peanuts`,*allergic*"),
        ("Allergic to pea\u00adnuts", "peanuts"),
        ("Eats gluten free", "gluten-free"),
        ("Anna’s sister", "anna's"),
        ("Vive en Málaga", "¿malaga?"),
        ("The router is 10.0.0.1", "10.0.0.1?"),
        ("Writes C++ and C#", "c#?"),
        ("The cat is Mo", "Mo"),
        ("Will is her brother", "Will?"),
        ("我对花生过敏。", "“花生”\uff1f"),
        ("猫が好き", "猫"),
        ("ピーナッツアレルギー", "「ﾋﾟｰﾅｯﾂ」"),
        ("ฉันแพ้ถั่วลิสง", "ถั่ว?"),
        ("땅콩을 못 먹어요", "땅콩!"),
        ("मूंगफली से एलर्जी है।", "मूंगफली?"),
        ("حساسية من الفول", "الفول؟"),
        ("iPhoneを買った", "iphone"),
    ],
)
def test_recall_and_search_are_not_put_off_by_punctuation_or_script(world, stored, typed):
    for topic, content in (("wanted", stored), ("other", "Gets up by 10:01, 0 days off")):
        teach(world, topic, content)
        remember(world, content)
    assert recalled(world, typed)[:2] == [stored, stored]
    assert topics(world, search=typed)[-1:] == ["wanted"]
    assert remembered(world, search=typed) == [stored]


def test_a_search_for_punctuation_alone_finds_that_punctuation(world):
    remember(world, "Why?")
    remember(world, "Because")
    assert (remembered(world, search="?"), recalled(world, "?")) == (["Why?"], [])


@pytest.mark.parametrize(
    ("stored", "question"),
    [
        ("Allergic to peanuts", "Do I have an allergy?"),
        ("Allergic to peanuts", "is peanut oil safe"),
        ("Has two cats", "How is the cat?"),
        ("Trinkt gern Rotweine", "Welchen Rotwein?"),
        ("我对花生过敏", "我可以吃花生酱吗"),
        ("猫はモーという", "うちの猫の名前"),
        ("ฉันแพ้ถั่วลิสง", "กินถั่วลิสงได้ไหม"),
        ("땅콩을 못 먹어요", "땅콩은 괜찮나요"),
    ],
)
def test_recall_finds_a_word_inside_a_question_and_with_another_ending(world, stored, question):
    for content in (stored, "Catches the train to Rotterdam", "来月東京旅行"):
        remember(world, content)
    assert recalled(world, question) == [stored]


def test_a_sure_exact_and_short_entry_comes_before_the_others(world):
    ranked = ["Likes peanuts", "Grows a peanut", "Perhaps sells peanuts"]
    for content, confidence in zip(ranked, (0.9, 0.9, 0.1), strict=True):
        teach(world, "Food", content, confidence=confidence)
    teach(world, "Diary", "Had peanuts." + " Then it rained." * 300, confidence=0.9)
    found = recalled(world, "peanuts")
    assert found[0] == ranked[0]
    assert [each for each in found if each in ranked] == ranked


def test_the_primary_entries_are_recalled_only_on_request(world):
    teach(world, "Tea")
    assert (len(recalled(world, "purpose")), len(recalled(world, "purpose", with_primary=True))) == (0, 1)


def test_the_oldest_of_10_000_entries_is_found_at_once(world):
    board = world.board
    entry, memory = teach(world, "Needle", "Allergic to peanuts"), remember(world, "Allergic to peanuts")
    for repository, oldest in ((board.knowledge, entry), (board.memories, memory)):
        hay = (replace(oldest, id=new_id(world.clock()), content="Hay") for _ in range(9999))
        board.commit(*map(repository.put, hay))
    assert topics(world, search="peanuts?", limit=20) == ["Needle"]
    assert remembered(world, search='"allergic"', limit=20) == ["Allergic to peanuts"]
    assert {each.id for each in recall(board, "peanuts?")} == {entry.id, memory.id}


def test_the_same_text_taught_by_many_at_once_is_one_entry(either_world):
    def teach_tea(content):
        return teach_once(either_world.board, NewKnowledge(topic="Tea", content=content), actor="test")

    with ThreadPoolExecutor(4) as pool:
        taught = list(pool.map(teach_tea, ["Likes it green", "likes it  GREEN"] * 2))
    assert len({entry.id for entry, _ in taught}) == sum(is_new for _, is_new in taught) == 1
    assert teach_tea("Likes it hot")[1]
