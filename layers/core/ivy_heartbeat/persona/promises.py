"""Keeps a persona from promising a reminder that has not been set. Pure.

Only code sets reminders and confirms them, so a model's own word on one is taken out of its message.
"""

import re
from collections.abc import Iterable

from ivy_heartbeat.model.search import fold
from ivy_heartbeat.persona.subjects import key_words

_REQUEST = re.compile(
    r"\b(?:remind (?:me|us)(?! (?:again )?(?:what|who|where|why|how|which|when (?:is|was|the|my))\b)"
    r"|(?:set|add|make|create|send|give|need|want|like)(?: me| up)? (?:an? |the |another )(?:reminder|alarm)"
    r"|^reminder\b|let me forget|make sure (?:that )?i (?:don't forget|remember)|wake me"
    r"|(?:ping|nudge|tell|message|text|alert) me (?:at|on|in|tomorrow|tonight)\b.* to"
    r"|erinnere? mich|mich .*erinnern|recuerdame|recordarme|rappelle[sz]?[- ]moi|me rappeler"
    r"|ricordami|ricordarmi)\b"
)
# "Don't remind me", and "they remind me of home".
_NO_REQUEST = re.compile(
    r"\b(?:don't|dont|do not|never|stop|no need to|needn't|not to|didn't|they|these|those|(?<!\w )you)"
    r"(?: \w+)? (?:remind|wake|ping|nudge|tell|message|text|alert|set|need|want)\b(?<!forget to remind)"
    r"|\b(?!(?:please|pls|you|to|just|and|also|then|today|tomorrow|tonight|\w+day)\b)[a-z]+ remind me of\b"
    r"|\b(?:asked|told) (?!you)\w+ to remind"
    r"|\bnicht mehr\b|\bno me\b"
)
_PROMISE = re.compile(
    r"\b(?:i|we)(?:'ll| will| shall|'m going to| am going to)\b(?! not\b).{0,40}?"
    r"\b(?:remind|reminder|ping you|nudge|alert you|notify you|wake you|alarm|(?:don't|won't|not) forget)"
    r"|\b(?:i|we)(?:'ve| have)? (?:just |already )?(?:set|added|scheduled|created|made|put|noted)\b.{0,40}?"
    r"\b(?:reminder|alarm)"
    r"|\b(?:reminder|alarm)\b(?<!no reminder)(?:(?!\bnot\b|n't).){0,80}?"
    r"\b(?:set|added|scheduled|created|saved)\b"
    r"|\byou(?:'ll| will) (?:get|receive|be)\b.{0,20}?\bremind|\bwon't let you forget"
    r"|\bich (?:erinnere dich|werde dich .*erinnern)|\brecordare\b|\bte rappellerai\b|\bricordero\b"
)
_ASSENT = re.compile(
    r"(?:\W*(?:sure(?: thing)?|ok(?:ay)?|yes|will do|i will|of course|got it|done|noted|all set|no problem"
    r"|absolutely|certainly|you got it|consider it done))+\W*"
)


def asks_for_reminder(sentence: str) -> bool:
    clauses = re.split(r"[,;] | (?:so|but) ", fold(sentence))
    return any(_REQUEST.search(clause) and not _NO_REQUEST.search(clause) for clause in clauses)


def is_empty_promise(sentence: str, reminders: Iterable[str]) -> bool:
    """Whether the sentence promises a reminder that is none of these."""
    if not _PROMISE.search(fold(sentence)):
        return False
    said = key_words(sentence)
    return not any((words := key_words(text)) and 2 * len(words & said) > len(words) for text in reminders)


def is_assent(sentence: str) -> bool:
    """Whether the sentence only agrees, like "Will do". After a request for a reminder, that is a promise."""
    return len(sentence) < 60 and bool(_ASSENT.fullmatch(fold(sentence)))
