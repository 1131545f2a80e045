"""What code's rules and the model's replies make of one item."""

import itertools
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from ivy_heartbeat.model.clock import DAY, to_millis
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.decide import Candidate, decide
from ivy_heartbeat.watches.evidence import Evidence
from ivy_heartbeat.watches.items import Unreadable, digest
from ivy_heartbeat.watches.judge import Reply
from ivy_heartbeat.watches.rules import turns_at
from ivy_heartbeat.watches.state import Answer, Part

ZONE = ZoneInfo("America/New_York")
NOW = datetime(2027, 3, 12, 22, 0, tzinfo=ZONE)  # the 13th in UTC; the clocks change on the 14th
PAGE = "https://shop.example/"
YES, NO, UNSURE = Reply.YES, Reply.NO, Reply.UNSURE


def config_of(**keys):
    return WatchConfig.model_validate(keys if "page" in keys else {"file": "notes", **keys})


def ruled(text, facts=None, **keys):
    evidence = Evidence("Item", "", text.splitlines(), **facts or {})
    return decide(Candidate(evidence, [], {}), config_of(**keys), None, (), NOW)


def questioned(replies, texts=("text",), earlier=(), **keys):
    """`replies` go by question, or by question and text. Gives the verdict, and the calls in that form."""
    calls = []

    def ask(question, item):
        calls.append(question if len(texts) == 1 else (question, item.text))
        return replies[calls[-1]]

    candidate = Candidate(Evidence("Item", "", list(texts)), [], {digest(text): text for text in texts})
    return decide(candidate, config_of(**keys), ask, earlier, NOW), calls


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Now €279.00", 279),
        ("1.299,00 €", 1299),
        ("$1,299.50", 1299.5),
        ("CHF 1'299.50", 1299.5),
        ("1 299 kr", 1299),
        ("₹1,29,999", 129999),
        ("1.234.567", 1234567),
        ("EUR299", 299),
        ("RM1,299.00", 1299),
        ("299,- €", 299),
        ("价格299元", 299),
        ("$.99", 0.99),
        ("It costs 5.", 5),
        ("-5 °C", -5),
        ("Outside: \u22123,5", -3.5),
        ("-$12.50", -12.5),
        ("€-12", -12),
        ("- 5 left", 5),
        ("1e-05", 0.00001),
        ("0.125", 0.125),
        ("1234.567", 1234.567),
        ("12.500", 12.5),
        ("12.500 kg", 12.5),
        ("load: 12.500", 12.5),
        ("$12.500", 12.5),
        ("12.500 €", 12500),
        ("12.500 kr", 12500),
        ("EUR 12.500", 12500),
        ("12,500", 12500),
        ("/dev/sda1 96%", 96),
        ("€299\nOnly 299.00 today", 299),
    ],
)
def test_a_number_is_read_in_any_spelling(text, number):
    assert ruled(text, below=300).value.number == number


@pytest.mark.parametrize(("text", "limit", "number"), [("1,859 €", 1.8, 1.859), ("12.500", 10000, 12500)])
def test_of_two_readings_the_one_close_to_the_limit_is_meant(text, limit, number):
    assert ruled(text, above=limit).value.number == number


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Was €349.00 Now €279.00", "several numbers: '€349.00', '€279.00'"),
        ("$349 $279", "several numbers: '$349', '$279'"),
        ("10-20", "several numbers: '10', '20'"),
        ("5 or -5", "several numbers: '5', '-5'"),
        ("1 2 3 4 5 6 7", "'5' and more"),
        ("Sold out", "no number in 'Sold out'"),
        ("v1.2", "no number"),
        ("1.2.3", "'1.2.3', which is not a number"),
        ("9" * 400, "which is not a number"),
    ],
)
def test_no_number_or_several_is_an_error_that_quotes_them(text, said):
    with pytest.raises(Unreadable) as failure:
        ruled(text, below=300)
    assert said in str(failure.value)


@pytest.mark.parametrize(
    ("limits", "passing"),
    [
        ({"below": 0}, [-1]),
        ({"above": 5}, [9]),
        ({"above": 0, "below": 9}, [5]),
        ({"below": 0, "above": 5}, [-1, 9]),
    ],
)
def test_a_number_must_be_past_the_limit(limits, passing):
    assert [each for each in (-1, 0, 5, 9) if ruled(str(each), **limits).answer == Answer.YES] == passing


def test_a_whole_page_goes_by_its_schema_org_price():
    verdict = ruled("Save 20", {"prices": ("329.00", "329")}, page=PAGE, below=300)
    assert (verdict.answer, verdict.why) == (Answer.NO, "below 300: it is 329.00")
    assert ruled("Save 20", {"prices": ("329",)}, page=PAGE, select="b", below=300).value == (20, "20")
    assert ruled("42", page=PAGE, below=300).answer == Answer.YES
    with pytest.raises(Unreadable, match=r"no schema\.org price"):
        ruled("Save 20", page=PAGE, below=300)
    with pytest.raises(Unreadable, match="prices: '329', '279'"):
        ruled("Save 20", {"prices": ("329", "279")}, page=PAGE, below=300)


def test_stock_goes_by_schema_org_and_a_sold_out_article_needs_no_price():
    assert ruled("Coat", {"in_stock": True}, page=PAGE, in_stock=True).answer == Answer.YES
    assert ruled("Coat", {"in_stock": False}, page=PAGE, in_stock=True, below=5).answer == Answer.NO
    with pytest.raises(Unreadable, match="availability"):
        ruled("In stock", page=PAGE, in_stock=True)


@pytest.mark.parametrize(
    ("line", "is_due"),
    [
        ("- [ ] tax 2027-03-15", True),
        ("- [ ] tax 2027-03-16", False),
        ("long past: 2020-01-01", True),
        ("- [x] tax 2027-03-01", False),
        ("* [X] tax 2027-03-01", False),
        ("[x](https://x.example) post by 2027-03-01", True),
        ("2027-03-15T21:00", True),
        ("2027-03-15 23:00", False),
        ("2027-03-15 20:00-23:00", True),
        ("2027-03-16T01:00:00Z", True),
        ("2027-02-30", True),
        ("15 March 2027", True),
        ("Mar 15th, 2027", True),
        ("16 March 2027", False),
        ("1 Dec 2027", False),
        ("15.3.2027", True),
        ("15/03/2027", True),
        ("3/15/2027", True),
        ("03/03/2027", True),
        ("3/16/2027", False),
        ("[x] 03/04/2026", False),
        ("order 12020-01-011", False),
        ("some day", False),
    ],
)
def test_a_date_is_due_by_the_tasks_time_zone(line, is_due):
    verdict = ruled(f"# To do\n{line}", due_within="3d")
    assert (verdict.answer, verdict.text) == ((Answer.YES, line) if is_due else (Answer.NO, ""))


@pytest.mark.parametrize("date", ["03/04/2026", "1/11/2027", "11/1/2027"])
def test_a_date_that_can_be_read_in_two_ways_is_an_error(date):
    with pytest.raises(Unreadable, match=f"'{date}', whose day and month are ambiguous"):
        ruled(f"Rent {date}", due_within="3d")


def test_a_date_rule_says_when_the_next_line_becomes_due():
    lines = ["a 2027-03-01", "[x] b 2027-03-16", "c 2027-03-17", "d 2027-04-01"]
    config = config_of(due_within="3d")
    assert turns_at(Evidence("", "", lines), config, NOW) == to_millis(datetime(2027, 3, 14, tzinfo=ZONE))
    assert turns_at(Evidence("", "", lines[:2]), config, NOW) is None


@pytest.mark.parametrize(("days", "answer", "days_left"), [(29, Answer.NO, 1), (30, Answer.YES, None)])
def test_a_file_gets_too_old(days, answer, days_left):
    facts = {"modified_at": to_millis(NOW) - days * DAY}
    assert ruled("text", facts, older_than="30d").answer == answer
    at = turns_at(Evidence("", "", [], **facts), config_of(older_than="30d"), NOW)
    assert at == (days_left and to_millis(NOW) + days_left * DAY)


def test_only_what_passes_the_rules_reaches_the_model():
    assert questioned({}, ["400"], ask="A", also="B", below=300)[1] == []
    verdict, calls = questioned({"U": YES}, ["200"], unless="U", below=300)
    assert (verdict.answer, verdict.why, verdict.value.number, calls) == (Answer.NO, "unless: U", 200, ["U"])


@pytest.mark.parametrize(
    ("replies", "answer", "why"),
    [
        ({"A": YES, "B": YES, "U": NO}, Answer.YES, "A B"),
        ({"A": NO, "O": NO}, Answer.NO, "A"),
        ({"A": UNSURE, "B": NO, "O": NO}, Answer.NO, "B"),
        ({"A": YES, "B": UNSURE, "O": NO, "U": NO}, Answer.UNSURE, "B"),
        ({"A": NO, "O": UNSURE, "U": UNSURE}, Answer.UNSURE, "also: O"),
        ({"A": NO, "O": YES, "U": NO}, Answer.YES, "also: O"),
        ({"A": NO, "O": YES, "U": YES}, Answer.NO, "unless: U"),
        ({"A": YES, "B": YES, "U": UNSURE}, Answer.YES, "A B"),
        ({"A": YES, "B": YES, "U": Reply.REFUSED}, Answer.YES, "A B"),
        ({"A": YES, "B": YES, "U": Reply.NONE}, Answer.NONE, "unless: U"),
        ({"A": NO, "O": Reply.INVALID}, Answer.NONE, "also: O"),
        ({"A": Reply.REFUSED, "B": YES, "O": NO, "U": NO}, Answer.GIVEN_UP, "A"),
    ],
)
def test_each_question_is_a_call_until_the_answer_is_certain(replies, answer, why):
    verdict, calls = questioned(replies, ask=["A", "B"], also="O", unless="U")
    assert (verdict.answer, verdict.why, calls) == (answer, why, list(replies))


def test_an_item_is_a_no_only_if_it_would_be_with_every_doubt_in_its_favour():
    keys, texts = {"ask": ["A", "B"], "also": "O", "unless": "U"}, ["one", "two"]
    pairs = list(itertools.product("ABOU", texts))
    for picked in itertools.product([YES, NO, UNSURE], repeat=len(pairs)):
        replies = dict(zip(pairs, picked, strict=True))
        may = {question for (question, _), reply in replies.items() if reply != NO}
        does = {question for (question, _), reply in replies.items() if reply == YES}
        verdict, calls = questioned(replies, texts, **keys)
        assert (verdict.answer != Answer.NO) == (({"A", "B"} <= may or "O" in may) and "U" not in does)
        assert (verdict.answer == Answer.YES) == (({"A", "B"} <= does or "O" in does) and "U" not in does)
        assert len(calls) == len(set(calls))
        assert questioned({}, texts, verdict.parts, **keys) == (verdict, [])


def test_the_parts_of_the_first_question_are_stored_under_their_text_alone():
    earlier = [Part(digest("text"), Answer.YES), Part("stale", Answer.NO)]
    verdict, calls = questioned({"B": YES}, earlier=earlier, ask=["A", "B"])
    assert (verdict.answer, calls, verdict.parts[0], len(verdict.parts)) == (Answer.YES, ["B"], earlier[0], 2)


def test_a_part_that_was_given_up_on_hides_no_later_doubt():
    earlier = [Part(digest("one"), Answer.GIVEN_UP)]
    verdict, _ = questioned({("A", "two"): UNSURE}, ["one", "two"], earlier, ask="A")
    assert (verdict.answer, verdict.text) == (Answer.UNSURE, "two")
