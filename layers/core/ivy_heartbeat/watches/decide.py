"""Decides whether a text matters: code's rules first, and the model's question for what passes them."""

from collections.abc import Callable, Iterator, Sequence

from ivy_heartbeat.model.record import Frozen
from ivy_heartbeat.watches.config import WatchConfig
from ivy_heartbeat.watches.evidence import Evidence, TextRules
from ivy_heartbeat.watches.items import digest
from ivy_heartbeat.watches.judge import MAX_JUDGED_CHARS, ItemText, Reply
from ivy_heartbeat.watches.state import Answer, Part

MAX_INVALID_REPLIES = 3
_CONTEXT_LINES = 2  # on each side of a match, when `contains` picks from a long item
_ANSWERS = {Reply.YES: Answer.YES, Reply.NO: Answer.NO, Reply.REFUSED: Answer.GIVEN_UP}

Ask = Callable[[str, ItemText], Reply]  # puts a question about a text to the model


class Candidate(Frozen):
    """What may become a finding: a whole item, or a batch of added lines."""

    evidence: Evidence
    matches: Sequence[int]  # the indexes of the lines that `contains` picked
    texts: dict[str, str]  # for the model, one for each call, by their digests


class Verdict(Frozen):
    answer: Answer  # YES, NO or GIVEN_UP; NONE if it has to wait for the model
    why: str  # the rule or the question that decided
    text: str = ""  # what the model said yes to, or has just been given up on
    parts: tuple[Part, ...] = ()  # pass them to the next `decide`, so that no text is asked about twice


def decide(candidate: Candidate, config: WatchConfig, ask: Ask, earlier: Sequence[Part] = ()) -> Verdict:
    if config.contains and not candidate.matches:
        return Verdict(Answer.NO, "contains")
    if not config.ask:
        return Verdict(Answer.YES, "contains" if config.contains else "any change")
    return _ask_about_parts(config.ask[0], candidate, config.source, ask, earlier)


def _ask_about_parts(
    question: str, candidate: Candidate, source: str, ask: Ask, earlier: Sequence[Part]
) -> Verdict:
    """Asks about the texts that have no answer yet, until one of them is a yes."""
    evidence, texts = candidate.evidence, candidate.texts
    before = {key: Part(key) for key in texts} | {part.key: part for part in earlier}
    parts = dict(before)
    yes = next((key for key in texts if parts[key].answer == Answer.YES), "")
    for key, text in texts.items():
        if not yes and not parts[key].answer:
            reply = ask(question, ItemText(source, evidence.title, text, evidence.modified_at))
            parts[key] = _after_reply(parts[key], reply)
            yes = key if reply is Reply.YES else ""
    answers = {part.answer for part in parts.values()}
    given_up = [key for key in texts if parts[key].answer == Answer.GIVEN_UP and not before[key].answer]
    if yes:
        answer, text = Answer.YES, texts[yes]
    elif Answer.NONE in answers:
        answer, text = Answer.NONE, ""
        # Give up on a part only once the others have answers, since only then is the user told of it.
        parts |= {key: before[key] for key in given_up}
    else:
        answer = Answer.GIVEN_UP if Answer.GIVEN_UP in answers else Answer.NO
        text = (texts[given_up[0]] or evidence.title) if given_up else ""
    return Verdict(answer, question, text, tuple(part for part in parts.values() if part.was_asked))


def _after_reply(part: Part, reply: Reply) -> Part:
    if reply is not Reply.INVALID:
        return Part(part.key, _ANSWERS[reply]) if reply in _ANSWERS else part
    if part.invalid_replies + 1 >= MAX_INVALID_REPLIES:
        return Part(part.key, Answer.GIVEN_UP)
    return Part(part.key, invalid_replies=part.invalid_replies + 1)


def whole_candidate(evidence: Evidence, config: WatchConfig, rules: TextRules) -> Candidate:
    """Splits a long item for the model. With `contains`, only the lines around its matches are kept."""
    lines = evidence.lines
    matches = rules.matching(lines) if config.contains else []
    if not config.ask or (config.contains and not matches):
        return Candidate(evidence, matches, {})
    if matches and sum(len(line) + 1 for line in lines) > MAX_JUDGED_CHARS:
        lines = [piece for line in lines for piece in wrapped(line, MAX_JUDGED_CHARS // 12)]
        around = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        picked = {index + step for index in rules.matching(lines) for step in around}
        lines = [line for index, line in enumerate(lines) if index in picked] or lines
    texts = _split(lines, MAX_JUDGED_CHARS)
    return Candidate(evidence, matches, {rules.digest(text.splitlines()): text for text in texts})


def _split(lines: Sequence[str], limit: int) -> list[str]:
    """Joins the lines into texts of at most `limit` characters.

    Where a text ends depends on the lines there, not on their distance from the start. So an edit changes
    the text that holds it, and seldom the others, whose verdicts then still stand.
    """
    if sum(len(line) + 1 for line in lines) <= limit + 1:
        return ["\n".join(lines)]
    return list(_grouped([piece for line in lines for piece in wrapped(line, limit // 4)], "\n", limit))


def wrapped(line: str, limit: int) -> list[str]:
    """Breaks a line into pieces of at most `limit` characters, between words where it can."""
    if len(line) <= limit:
        return [line]
    words = [word[at : at + limit] for word in line.split(" ") for at in range(0, len(word), limit)]
    return list(_grouped(words, " ", limit))


def _grouped(units: list[str], separator: str, limit: int) -> Iterator[str]:
    """Joins the units in groups of half the limit or more. Their digests pick each end; see `_split`."""
    start = 0
    while start < len(units):
        size, end, ends = -1, start, []
        while end < len(units) and (size := size + len(units[end]) + 1) <= limit:
            end += 1
            if size >= limit // 2:
                ends.append((digest(units[end - 1]), -end))
        if end < len(units) and ends:
            end = -min(ends)[1]
        yield separator.join(units[start:end])
        start = end
