"""Splits a message into clauses, and finds the plain requests among them. Pure.

A plain request, like "remind me" or "stop messaging me", holds without the model. So it counts only where it
opens a clause, and never in reported speech.
"""

import re
from collections.abc import Iterator
from itertools import islice

from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.text import fold
from ivy_heartbeat.persona.spoken_time import is_only_a_time
from ivy_heartbeat.persona.words import sentences

CONTACT = (
    r"(?:writ|messag|text|ping|contact|disturb|bother(?=\w* me)|interrupt"
    r"|reach(?:ing)? out|check(?:ing)?[ -]in)"
)
REMIND_ME = r"remind (?:me|us)\b(?! (?:again )?(?:what|who|where|why|how|which|when (?:is|was|the|my))\b)"
JUST_THAT = r" (?:that|this|it)(?: one)?(?:,? (?:please|thanks))?\W*$"

_DO_NOT = r"(?:don'?t|do not|never|stop|quit|let's not)(?: ever| you)?"
# What may follow "don't write" in a wish for quiet, as "don't write code" and "don't write this down" do not.
_HOW_LONG = (
    r"(?= ?$|[.,!]| (?:until|till|for(?! me)|today|tonight|tomorrow|next|before|after|between|again|ever"
    r"|any ?more|first|unless|while|please|at all|(?:right )?now|from now"
    r"|(?:this|all|on|at|in|over|during) (?:the )?(?:\w*days?|week\w*|month|\w+ings?|afternoons?|night))\b)"
)
_REQUESTS = {
    "avoid": rf"(?:{_DO_NOT}|i (?:don'?t|do not|never) want (?:you )?to|i'd rather (?:you )?(?:not|didn't))"
    rf" (?:mention(?:ing)?|bring(?:ing)?(?= .*\bup\b)"
    rf"|(?:talk|ask|tell|hear|nag|remind|{CONTACT})\w*(?: me| to me)? about)\b(?P<subject>[^,;]*)",
    "quiet": rf"{_DO_NOT} {CONTACT}\w*(?: to me| me| us)?{_HOW_LONG}"
    rf"|no (?:more )?(?:messages|texts|pings|check-?ins|interruptions|notifications){_HOW_LONG}"
    r"|(?:give me|i need|i want) (?:some |a (?:little|bit of) |\w+ (?:\w+ )?(?:hour|day|week|month)s? of )?"
    rf"(?:space|peace(?: and quiet)?|quiet|silence)"
    rf"(?! for (?:the|my|a) (?!day|week|month|while|bit|rest)){_HOW_LONG}"
    r"|nothing(?= (?:before|after|between|until) (?:\d|noon|midnight))"
    r"|leave me (?:alone|be)\b|only (?:speak|write|talk|message|reply|answer)(?: to me| me)? (?:when|if) i\b",
    "resume": rf"(?:you (?:can|may)|feel free to) {CONTACT}\w*(?: to me| me)? again\b",
    "cancel": r"(?:(?:cancel|delete|remove|drop|scrap|forget(?! to))\b(?=.{0,80}\breminders?\b)"
    rf"|(?:cancel|delete|remove|scrap|undo)(?={JUST_THAT})"
    rf"|(?:{_DO_NOT}|no need to|you (?:don'?t|do not) (?:need|have) to) remind(?:ing)? me(?= to | about ))"
    r"(?P<subject>.*)",
    "reminder": rf"(?:{REMIND_ME}|(?:don'?t|do not) let me forget|wake me|reminder(?=:| to| for| at| on)"
    r"|(?:set|add|make|create|send|give|i need|i want|i'd like)(?: me| up)? (?:an?|the|another) reminder"
    r"|set (?:an|the|my) alarm(?= for| at| to| on| in| tomorrow)"
    r"|make sure (?:that )?i (?:don't forget|remember)"
    r"|(?:ping|nudge|tell|message|text|alert) me (?:at|on|in|tomorrow|tonight)\b.* to"
    r"|erinnere? mich|(?:kannst|konntest) du mich .*erinnern|recuerdame|(?:puedes|podrias) recordarme"
    r"|rappelle[sz]?[- ]moi|(?:peux-tu|tu peux) me rappeler|ricordami|puoi ricordarmi)\b",
}
_POLITE = (
    r"\b(?:please|pls|hey|hi|ok|okay|oh|also|just|now|then|and|so|but|actually|kindly|do|bitte|por favor"
    r"|never ?mind|no(?=,)|wait|sorry|from now on|in (?:the )?future|going forward|for now"
    r"|(?:can|could|would|will) (?:you|u)|i(?:'d like| want| need) you to|(?:don'?t forget|remember) to)\b"
)
_REPORTS = (
    r"(?<!\bi )(?<!\bi've )(?<!\bi just )(?<!\bi already )"
    r"\b(?:said|says|saying|told|tells|wrote|writes|texted|asked|replied|shouted|reads|was like)\b"
    r"(?: me| us)?"
)
# As in "my boss said:", 'he wrote "...', or "she told me not to call, and".
_BEGINS_A_REPORT = (
    rf"{_REPORTS}(?:\W*$|.*:\s*$| [\"\u201c\u00ab]| (?:to|not to|don'?t|never|stop)\b.*\band\s*$)"
    r"|\bto (?:tell|say|write|text)\b.*:\s*$"
)
_JOINT = re.compile(
    r"(?:[,;:]|\s[-\u2013\u2014]|\u2014|(?=\s(?:and|so|but|then|because|since)\s))\s*"
    r"(?:(?:and|so|but|then|because|since)\s+)*"
    rf"|(?P<report>{_REPORTS})\s+|\s(?=[\"\u201c\u00ab])",
    re.I,
)
_STATEMENT = re.compile(r"(?:i|we|it's|it is|he|she|they|(?:my|our|the) [\w ]{1,30} (?:is|are|was|has))\b")
_ORDER = re.compile(r"(?:please |do )?(?:(?:tell|give|show|ask|nudge|ping) me|check (?:in|on me)|explain)\b")
_QUESTION = re.compile(r"(?:what|how|why|where|who|which|when|is|are|any|(?:can|could|do|would) (?:you|i))\b")
_QUOTED = re.compile(r'"[^"]*"|\u201c[^\u201c\u201d]*\u201d|\u00ab[^\u00ab\u00bb]*\u00bb|^>.*', re.M)
_LONGEST_OPENING = 200  # characters of a clause that are searched for a request
_MOST_CLAUSES = 200  # of one message


class Clause(Frozen):
    text: str
    sentence: str
    is_reported: bool = False  # it passes on what someone else said
    request: str = ""  # the kind of plain request that opens it
    subject: str = ""  # of a request to avoid or to cancel something


def clauses(message: str) -> list[Clause]:
    return list(islice(_clauses(message), _MOST_CLAUSES))


def requests(message: str) -> set[str]:
    """The kinds of plain request that the message makes."""
    return {clause.request for clause in clauses(message) if clause.request}


def _clauses(message: str) -> Iterator[Clause]:
    quotes = [range(*found.span()) for found in _QUOTED.finditer(message)]
    at, is_reported = 0, False
    for sentence in sentences(message):
        ends_with_speaker = re.search(rf",\W* (?:\w+ ){{1,2}}{_REPORTS}\W*$", sentence, re.I)
        for text, joint in _split(sentence):
            at = message.index(text, at)
            clause = Clause(text, sentence, is_reported=True)
            if not (is_reported or ends_with_speaker or any(at in quote for quote in quotes)):
                clause = Clause(text, sentence, False, *_request(text))
            if re.search(_BEGINS_A_REPORT, text + joint, re.I):
                clause, is_reported = replace(clause, is_reported=not clause.request), True
            yield clause
            at += len(text)
            is_reported &= not re.search(r"\b(?:so|but)\b", joint) and bool(joint or text.endswith(":"))


def _split(sentence: str) -> Iterator[tuple[str, str]]:
    """Gives each clause, with the words and marks that join it to the next.

    A comma or an "and" ends a clause only where a request, a question or a statement begins. So a list stays
    whole, and so does "Tomorrow, remind me at nine".
    """
    start = 0
    for joint in islice(_JOINT.finditer(sentence), _MOST_CLAUSES):
        end = joint.end("report") if joint["report"] else joint.start()
        before, after = sentence[start:end], fold(sentence[joint.end() : joint.end() + _LONGEST_OPENING])
        begins_another = (
            _ORDER.match(after)
            or ("?" in sentence and _QUESTION.match(after))
            or (_STATEMENT.match(after) and joint[0].strip() != "and")
        )
        if (_request(after)[0] or (begins_another and not joint["report"])) and not _only_leads_in(before):
            yield before, sentence[end : joint.end()]
            start = joint.end()
    yield sentence[start:], ""


def _request(text: str) -> tuple[str, str]:
    """Gives the kind and the subject of the request that opens the text, or two empty strings."""
    words = fold(text[:_LONGEST_OPENING])
    for kind, pattern in _REQUESTS.items():
        if (found := re.search(rf"\b(?:{pattern})", words)) and _only_leads_in(words[: found.start()]):
            return kind, found.groupdict().get("subject", "")
    return "", ""


def _only_leads_in(text: str) -> bool:
    """Whether the text holds no more than polite words and a time, like "Tomorrow, could you"."""
    rest = re.sub(_POLITE, "", fold(text))
    return not re.search(r"\w", rest) or is_only_a_time(rest)
