"""Compares texts by their words: whether a message is about a subject, or promises a reminder."""

import re
from collections.abc import Iterable

from ivy_heartbeat.model.text import fold

# Chinese and Japanese have no spaces, so each two characters count as a word.
_WORD = re.compile(r"(?=([\u3040-\u30ff\u3400-\u9fff]{2}))|([^\W_\u3040-\u30ff\u3400-\u9fff]{2,})")
_SENTENCE_END = re.compile(
    r"(?<=[.!?…])(?<![ap]\.m\.)(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b\d\.)\s+|(?<=[。\uff01\uff1f])|\n+"
)
# Words that name no subject.
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about after again alert all am an and any anymore anything are as ask at be been bring but by
        can did do does don ever for from get go going got had has have he hear her him his how if in is
        it its just ll me mention more my never new no not now of on one or our out please re she so stop
        stuff subject talk tell than that the their them then there these they thing things this those to
        today topic up us ve want was we were what when where which who why will with won would you your
        das dem den der die el ein eine il la las le les los ma mein meine mi mio mon""",
    )
)
_LONG_SUBJECT = 3


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def spaced_words(text: str) -> str:
    """The text's words in lower case with a space on each side, so that `in` matches only whole words."""
    return " " + " ".join(re.findall(r"[^\W_]+", fold(text))) + " "


def key_words(text: str) -> set[str]:
    """The words that can name a subject, without their endings."""
    return {_stem(pair or word) for pair, word in _WORD.findall(fold(text)) if word not in _COMMON}


def touches(text: str, subject: str) -> bool:
    """Whether the text shares a key word with the subject, or two if the subject is a whole sentence.

    It errs towards yes, since an unwanted message costs more than a missed one.
    """
    wanted = key_words(subject)
    return len(wanted & key_words(text)) >= (2 if len(wanted) > _LONG_SUBJECT else 1)


def names(text: str, name: str) -> bool:
    """Whether the text holds a whole name, in any letter case."""
    wanted = key_words(name)
    return wanted <= key_words(text) if wanted else bool(name.strip()) and name in re.findall(r"\w+", text)


def _stem(word: str) -> str:
    """Makes "runs" and "running" the same as "run"."""
    return re.sub(r"(?<=\w{3})(?:ing|ed|es|s|e)$", "", re.sub(r"(\w{2}(\w))\2(?=ing$|ed$)", r"\1", word))


# Keeps a persona from promising a reminder that has not been set. Pure. Only code sets reminders and confirms
# them, so a model's own word on one is taken out of its message.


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
