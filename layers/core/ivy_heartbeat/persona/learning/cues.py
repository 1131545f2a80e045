"""The wording that bears out a wish. Pure.

A small model sometimes sees a wish in "Thanks", and sometimes misses one in "Don't write until Sunday".
So a wish that it claims needs a cue in the sentence, and a wish in so many words is noted without it.
"""

import re

from ivy_heartbeat.model.search import fold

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
