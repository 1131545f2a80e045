"""Turns a model's claims into notes. It checks each against the human's words, and works out the times. Pure.

A claim whose quote is not in the message is dropped. Times and subjects are read from the message itself.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from msgspec import field

from ivy_heartbeat.blackboard.personas import ChatMessage, Note, NoteKind, Topic
from ivy_heartbeat.model.clock import DAY, HOUR
from ivy_heartbeat.model.record import Frozen, new_token, replace
from ivy_heartbeat.model.text import fold, one_line
from ivy_heartbeat.persona.data import named_in
from ivy_heartbeat.persona.gate import is_ended_by_message
from ivy_heartbeat.persona.learning.prompt import MAX_CLAIMS, Claim
from ivy_heartbeat.persona.learning.spoken_time import (
    SpokenTime,
    find_period,
    find_time,
    find_weekly_hours,
    repeats,
    when_over,
)
from ivy_heartbeat.persona.words import asks_for_reminder, key_words, names, sentences, spaced_words, touches

# The wording that bears out a wish. Pure. A small model sometimes sees a wish in "Thanks", and sometimes
# misses one in "Don't write until Sunday". So a wish that it claims needs a cue in the sentence, and a wish
# in so many words is noted without it.


_CLAUSE = r"(?:^|[,;:-] |\b(?:please|pls|so|and|but|just|now) )"
_DO_NOT = rf"{_CLAUSE}(?:don'?t|do not|never|stop|quit|let's not)(?: ever| you)?"
_CONTACT = r"(?:writ|messag|text|ping|contact|disturb|bother|interrupt|reach(?:ing)? out|check(?:ing)?[ -]in)"
_PLAIN_QUIET = re.compile(
    rf"{_DO_NOT} {_CONTACT}\w*(?: to me| me| us)?"
    r"(?: ?$|[.,!]| (?:until|till|for|this|today|tomorrow|next|before|after|again|any|first|unless|please)\b)"
    rf"|{_CLAUSE}no (?:more )?(?:messages|texts|pings|check-?ins|interruptions|notifications)"
    r"(?: ?$|[.,!]| (?:until|till|for|this|today|tomorrow|next|before|after|please)\b)"
    r"|\bleave me (?:alone|be)\b"
    r"|\bonly (?:speak|write|talk|message|reply|answer)(?: to me| me)? (?:when|if) i\b"
)
_PLAIN_AVOID = re.compile(
    rf"(?:{_DO_NOT}|\bi (?:don'?t|do not|never) want (?:you )?to|\bi'd rather (?:you )?(?:not|didn't))"
    rf" (?:mention(?:ing)?|bring(?:ing)?(?= .*\bup\b)"
    rf"|(?:talk|ask|tell|hear|nag|remind|{_CONTACT})\w*(?: me| to me)? about)"
    r"\b(?P<subject>[^,;]*)"
)
_AFTER_THE_SUBJECT = re.compile(
    r"\b(?:again|any ?more|ever|until|till|for|before|please|because|to me|this week)\b"
)
_NEGATIVE = r"n't\b|\b(?:dont|cant|wont|cannot|not|no|never|stop|quit|nicht|nie|kein\w*|non|pas|nunca)\b"
_CUES = {
    "quiet": rf"{_NEGATIVE}|\b(?:only|unless|without|away|off\w*|busy|swamped|space|peace|quiet|silen\w*"
    r"|alone|break|pause|hold|rest|retreat|holiday|vacation|leave|travel\w*|unplug\w*|disconnect\w*|detox"
    r"|focus\w*|heads down|all day|all week|until|till|asleep|sleep\w*|mute|shut up|enough|unreachable"
    r"|unavailable|i(?:'ll| will) (?:write|message|text|get|reach|let|come|be|contact|ping))\b",
    "less_often": r"\b(?:less|fewer|too|often|enough|plenty|at most|every|once|twice|per|\w+ly|annoying)\b",
    "avoid": rf"{_NEGATIVE}|\b(?:drop|ignore|forget|enough|sick of|tired of|done|over|closed|off limits|avoid"
    r"|skip|spare|leave|know|seen|on purpose)\b",
    "resume": r"\b(?:again|feel free|you can|you may|resume|back|fine|ok|okay|welcome|go ahead)\b",
}
_ENGLISH = re.compile(
    r"\b(?:the|that|this|is|are|i'm|my|you|it|to|and|for|of|what|how|thanks|was|with|bye"
    r"|have|good|nice|great|see|be|at|just|got|your|our|they|she|day|week)\b"
)
_ABOUT_CONTACT = re.compile(rf"\b(?:{_CONTACT}|hear from|talk|speak|i'm back|i am back|quiet)")


def plain_wish(sentence: str) -> tuple[str, str] | None:
    """Gives the kind and the subject of a wish that the sentence makes in so many words."""
    words = fold(sentence)
    if found := _PLAIN_AVOID.search(words):
        subject = _AFTER_THE_SUBJECT.split(found["subject"])[0]
        return "avoid", re.sub(r"^ up\b| up\W*$", "", subject).strip(" .!?")
    return ("quiet", "") if _PLAIN_QUIET.search(words) else None


def bears_out(kind: str, sentence: str, message: str) -> bool:
    """Whether the sentence could be a wish of this kind. In another language than English, any could."""
    words = fold(sentence)
    if kind == "resume" and re.search(_NEGATIVE, words):
        return False
    return kind not in _CUES or not _is_english(message) or bool(re.search(_CUES[kind], words))


def is_about_contact(sentence: str) -> bool:
    """Whether the sentence could be about the persona's writing to the human."""
    return bool(_ABOUT_CONTACT.search(fold(sentence))) or not _is_english(sentence)


def _is_english(text: str) -> bool:
    return bool(_ENGLISH.search(fold(text))) or (text.isascii() and len(text.split()) < 3)


ID_LENGTH = 8
_MAX_QUOTE = 1000
_MOST_SENTENCES = 200  # of one message, that are searched for plain wishes
_MOST_QUOTED = 5  # sentences in one quote
_UNSTATED_PERIOD = 7 * DAY  # for "less often"
_UNSTATED_WAIT = 2 * DAY  # for "ask me later"
_FOLLOW_UP_LASTS = 7 * DAY
_SOON = 2 * DAY  # a quiet time that starts within this starts at once

_ASKS_TO_BE_ASKED = re.compile(
    r"\b(?:ask|nudge|ping|check (?:in )?(?:on|with)|check in|check back|follow up|frag|preguntame|chiedimi)\b"
)
_FOR_GOOD = re.compile(
    r"\b(?:never|ever|only|stop|quit|again|any ?more|first|unless|from now on|for good|no more"
    r"|nie|nur|mehr|hor auf|nunca|solo|mas|deja de|jamais|plus|arrete|mai|piu|smetti)\b"
)
_FOR_NOW = re.compile(
    r"\b(?:for now|right now|a while|a bit|at the moment|until (?!i (?:write|message|ask))|till)\b"
)
_POINTS_BACK = re.compile(r"\b(?:this|that|it|him|her|them|das|davon|daruber|eso|esto|ca|questo)\b")
_HOW_OFTEN = re.compile(r"\b(?:once|twice|every|per|at most)\b")
_NAMES_A_DAY = re.compile(r"day\b|\b(?:tomorrow|tonight|this|next|until|till)\b")
# The time that such a sentence names is when the quiet ends.
_FROM_NOW = re.compile(
    r"^(?!.*\bfrom\b).*\b(?:until|till|til|before|back|after|bis|hasta|jusqu|fino"
    r"|in \w+ (?:days|weeks))\b"
)
_AFTERWARDS = re.compile(r"\b(?:after|afterwards?|then|back|over|later)\b")


class Checked(Frozen):
    notes: list[Note] = field(default_factory=list)
    resumed: list[str] = field(default_factory=list)  # the sentences that take a wish back
    unset_reminders: list[str] = field(default_factory=list)  # for each that cannot be set, why
    has_more: bool = True  # the message holds more than requests for reminders


class _Said(Frozen):
    """A claim that has been found in the message."""

    claim: Claim
    sentence: str  # the sentence or sentences that hold its quote
    message: ChatMessage
    timezone: str

    def time(self, *, lengths: bool = True) -> SpokenTime | None:
        """The time in its sentence or, if that has none, the one that the claim points at elsewhere."""
        find = partial(find_time, said_at=self.message.timestamp, timezone=self.timezone, lengths=lengths)
        near = self.claim.when or self.claim.quote
        found = find(self.sentence, near=near)
        is_elsewhere = not found or not _holds(self.sentence, near) or "all day" in fold(near)
        if is_elsewhere and _holds(self.message.content, self.claim.when) and find(near):
            return find(self.message.content, near=near)
        return found

    @property
    def about(self) -> str:
        """The claim's subject, if the human wrote those words."""
        return (
            self.claim.about
            if key_words(self.claim.about) and names(self.message.content, self.claim.about)
            else ""
        )

    def note(self, kind: NoteKind, **fields: Any) -> Note:
        return Note(
            id=new_token()[:ID_LENGTH],
            persona_id=self.message.persona_id,
            kind=kind,
            quote=one_line(self.sentence, _MAX_QUOTE),
            said_at=self.message.timestamp,
            message_id=self.message.id,
            **fields,
        )


def check_claims(
    claims: Sequence[Claim], message: ChatMessage, timezone: str, *, last_subject: str = ""
) -> Checked:
    """Gives the notes that the message bears out. `last_subject` is what "this" in it refers to."""
    parts = sentences(message.content)
    found = [
        _Said(claim, sentence, message, timezone)
        for claim in claims
        if (sentence := _sentences_with(claim.quote, parts))
    ]
    # Code decides what is a request for a reminder, so that the model can neither invent one nor miss one.
    requests = [sentence for sentence in parts if asks_for_reminder(sentence)]
    checked = Checked(
        has_more=any("?" in each or len(each.split()) > 3 for each in parts if each not in requests)
    )
    if len(requests) > MAX_CLAIMS:
        checked.unset_reminders.append(f"I read only {MAX_CLAIMS} in one message. Send the others again")
    for sentence in requests[:MAX_CLAIMS]:
        own = [each.claim for each in found if each.claim.kind == "reminder" and sentence in each.sentence]
        for claim in own or [Claim(sentence, "reminder")]:
            _add_reminder(checked, _Said(claim, sentence, message, timezone))

    others = [
        said for said in _with_plain_wishes(found, parts, message, timezone) if said.sentence not in requests
    ]
    for said in sorted(others, key=lambda said: said.claim.kind != "quiet"):
        if not bears_out(said.claim.kind, said.sentence, message.content):
            continue
        if said.claim.kind == "resume":
            checked.resumed.append(said.sentence)
        elif note := _note(said, checked.notes, last_subject):
            checked.notes.append(note)
    distinct = {replace(note, id=""): note for note in checked.notes}
    return replace(checked, notes=list(distinct.values())[:MAX_CLAIMS])


def last_subject(message: ChatMessage, earlier: Sequence[ChatMessage], topics: Sequence[Topic]) -> str:
    """Gives what "this" means in "never bring this up again". `earlier` is newest first."""
    for each in [message, *earlier[:2]]:
        if known := each.topic or next((topic.name for topic in named_in(topics, each.content)), ""):
            return known
    return earlier[0].content if earlier else ""


def _with_plain_wishes(
    found: list[_Said], parts: list[str], message: ChatMessage, timezone: str
) -> list[_Said]:
    """Adds the wishes that are made in so many words. They take the place of the model's reading of them."""
    for sentence in parts[:_MOST_SENTENCES]:
        if (wish := plain_wish(sentence)) is None:
            continue
        kind, subject = wish
        own = [said for said in found if sentence in said.sentence]
        if any(said.claim.kind == kind and (kind == "quiet" or said.about) for said in own):
            continue
        if kind == "avoid" and not key_words(subject):  # "don't mention her"
            subject = next((said.about for said in found if said.about), "")
        is_request = bool(_ASKS_TO_BE_ASKED.search(fold(sentence))) and kind == "quiet"
        misread = [said for said in own if said.claim.kind != "less_often" and not is_request]
        misread += [
            said for said in found if said.claim.kind == kind == "quiet" and not plain_wish(said.sentence)
        ]
        found = [said for said in found if said not in misread]
        found.append(_Said(Claim(sentence, kind, about=subject), sentence, message, timezone))
    return found


def _note(said: _Said, earlier: list[Note], last_subject: str) -> Note | None:
    kind = said.claim.kind
    if kind in ("quiet", "less_often", "avoid"):
        return _wish(said, last_subject)
    if kind in ("reminder", "follow_up"):
        return _follow_up(said, earlier)
    if said.sentence.endswith("?"):
        return None
    if kind == "fact":
        return said.note("fact")
    if kind == "topic" and said.time():  # a topic with a date is an event
        return _follow_up(said, earlier)
    return (
        said.note("topic" if kind == "topic" else "person", about=one_line(said.about, 200))
        if said.about
        else None
    )


def _add_reminder(checked: Checked, said: _Said) -> None:
    time = said.time(lengths=False)
    if repeats(said.sentence):
        checked.unset_reminders.append("I can set only single ones. One that repeats goes into the checklist")
    elif time is None:
        checked.unset_reminders.append('I could not tell when. Say it like "on Friday at 9:00"')
    else:
        at = time.end if time.word_before == "after" else time.usual
        if at <= said.message.timestamp < time.end - HOUR:  # "today", said after nine
            at = said.message.timestamp + HOUR
        text = said.about if len(said.about.split()) > 1 else said.sentence
        checked.notes.append(said.note("reminder", about=one_line(text, _MAX_QUOTE), at=at, until=at))


def _follow_up(said: _Said, earlier: list[Note]) -> Note | None:
    """A follow-up is due when the human asked for it or, failing that, once the event is over."""
    words, said_at = fold(said.sentence), said.message.timestamp
    asks = _ASKS_TO_BE_ASKED.search(words)
    time = said.time()
    requested = asks and find_time(words[asks.start() :], said_at, said.timezone)
    quiet_ends = [note.until for note in earlier if note.kind == "quiet" and note.until]
    if not time:
        time = find_time(said.message.content, said_at, said.timezone)
    if requested and requested.word_before != "after":
        at = requested.usual if requested.is_whole_days else requested.start
    elif asks and quiet_ends and _AFTERWARDS.search(words):
        at = max(quiet_ends)
    elif time:
        at = when_over(time)
    elif asks:
        at = said_at + _UNSTATED_WAIT
    else:
        return None
    if at <= said_at:
        return None
    fields = {"about": said.about, "is_requested": bool(requested)}
    return said.note("follow_up", at=at, until=at + _FOLLOW_UP_LASTS, **fields)


def _wish(said: _Said, last_subject: str) -> Note | None:
    words, kind, time = fold(said.sentence), said.claim.kind, said.time()
    if kind == "avoid":
        subject = said.about or (last_subject if _POINTS_BACK.search(words) else "")
        until = _quiet_ends(time) if time and _is_limit(time, said) else None
        return said.note("avoid", about=one_line(subject, 200), until=until) if subject else None
    is_often = kind == "less_often" or _HOW_OFTEN.search(words)
    if is_often and not (time and time.word_before in ("until", "for")):
        period = find_period(said.sentence) or find_period(said.message.content)
        if period or (kind == "less_often" and not _FOR_GOOD.search(words)):
            return said.note("less_often", every_ms=period or _UNSTATED_PERIOD)
    return _quiet(said, time)


def _is_limit(time: SpokenTime, said: _Said) -> bool:
    """Whether the time says how long to avoid a subject, as it does not in "the exam on Friday"."""
    if time.word_before in ("until", "before", "for"):
        return True
    is_for_good = re.search(r"\b(?:never|ever|again)\b", fold(said.sentence))
    return not is_for_good and (time.is_length or _holds(said.sentence, said.claim.when))


def _quiet(said: _Said, time: SpokenTime | None) -> Note:
    words, said_at = fold(said.sentence), said.message.timestamp
    hours, days = find_weekly_hours(said.sentence)
    if days or (hours and not _NAMES_A_DAY.search(words)):
        return said.note("quiet", hours=hours, days=days)
    time = time or find_time(said.message.content, said_at, said.timezone)
    if time and (until := _quiet_ends(time)) > said_at:
        starts_later = time.end > time.start > said_at + _SOON and not _FROM_NOW.search(words)
        return said.note("quiet", at=time.start if starts_later else None, until=until)
    is_for_good = _FOR_GOOD.search(words) and not _FOR_NOW.search(words)
    return said.note("quiet", until_they_write=not is_for_good)


def _quiet_ends(time: SpokenTime) -> int:
    ends_before = time.word_before in ("until", "before", "back") and not time.is_length
    return time.start if ends_before else time.end


def _sentences_with(quote: str, parts: list[str]) -> str:
    """Gives the fewest sentences in a row that hold the quote, or "" if the message does not hold it."""
    for count in range(1, min(_MOST_QUOTED, len(parts)) + 1):
        for start in range(len(parts) - count + 1):
            if _holds(text := " ".join(parts[start : start + count]), quote):
                return text
    return ""


def _holds(text: str, words: str) -> bool:
    """Whether the text holds these words in a row, whatever their letter case and punctuation."""
    wanted = spaced_words(words)
    return bool(wanted.strip()) and (wanted if wanted.isascii() else wanted.strip()) in spaced_words(text)


MAX_NOTES = 200  # of facts, topics and people for one persona, and as many again of the other kinds


def ended_notes(older: Sequence[Note], checked: Checked, message: ChatMessage) -> list[Note]:
    """The older notes that end with this message. Past `MAX_NOTES`, the oldest make room."""
    earlier = [note for note in older if note.said_at <= message.timestamp]
    ended = [
        note
        for note in earlier
        if is_ended_by_message(note, message.timestamp) or any(_replaces(new, note) for new in checked.notes)
    ]
    for sentence in checked.resumed:
        subjects = [note for note in earlier if note.kind == "avoid" and touches(sentence, note.about)]
        quiet = [
            note for note in earlier if note.kind in ("quiet", "less_often") and is_about_contact(sentence)
        ]
        ended += subjects or quiet
    for is_knowledge in (True, False):
        kept = [note for note in older if note.is_knowledge == is_knowledge and note not in ended]
        over = len(kept) + sum(note.is_knowledge == is_knowledge for note in checked.notes) - MAX_NOTES
        # A wish outlasts the reminders and follow-ups.
        ended += sorted(kept, key=lambda note: note.kind not in ("reminder", "follow_up"))[: max(0, over)]
    return list(dict.fromkeys(ended))


def _replaces(new: Note, old: Note) -> bool:
    if new.kind == old.kind == "less_often":
        return True
    if new.kind != old.kind or new.kind == "reminder":
        return False
    if new.kind == "quiet":  # a second wish adds to the first: the longer one holds
        return (new.at, new.until, new.hours, new.days, new.until_they_write) == (
            (old.at, old.until, old.hours, old.days, old.until_they_write)
        )
    if new.about and old.about:
        return key_words(new.about) == key_words(old.about)
    return spaced_words(new.quote) == spaced_words(old.quote)
