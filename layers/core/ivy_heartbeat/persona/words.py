"""Compares texts by their words: whether a message is about a subject, or promises a reminder."""

import re
from collections.abc import Iterable

from ivy_heartbeat.brain.recall import STOP_WORDS, pieces_of, stem, words_of
from ivy_heartbeat.model.text import fold, plain_words

_SENTENCE_END = re.compile(
    r"(?<=[.!?…])(?<![ap]\.m\.)(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b\d\.)\s+|(?<=[。\uff01\uff1f])|\n+"
)
# Besides the stop words, those of "never bring up that stuff again" name no subject.
_NO_SUBJECT = STOP_WORDS | set(
    plain_words(
        "after again alert anymore anything ask bring ever get go going got hear just mention more never "
        "new now one out please stop stuff subject talk tell thing things today topic want won "
        "das dem den der die el ein eine il la las le les los ma mein meine mi mio mon"
    )
)
_LONG_SUBJECT = 3

# Only code sets and cancels reminders, so a model's own word on one is taken out of its message.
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
_CHANGED = r"(?:cancell?|delet|remov|clear|dropp|scrapp|mov|chang|reschedul|updat)ed|gone|taken off"


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def spaced_words(text: str) -> str:
    """The text's words in lower case with a space on each side, so that `in` matches only whole words."""
    return " " + " ".join(re.findall(r"[^\W_]+", fold(text))) + " "


def key_words(text: str) -> set[str]:
    """The words that can name a subject, without their endings."""
    plain = " ".join(plain_words(text))
    pieces = {piece for piece, _ in pieces_of(plain) if piece[1:]}
    return pieces | {stem(word) for word in words_of(plain) if word[1:] and word not in _NO_SUBJECT}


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


def is_empty_promise(sentence: str, reminders: Iterable[str]) -> bool:
    """Whether the sentence promises a reminder that is none of these."""
    if not _PROMISE.search(fold(sentence)):
        return False
    said = key_words(sentence)
    return not any((words := key_words(text)) and 2 * len(words & said) > len(words) for text in reminders)


def claims_a_change(sentence: str, *, was_asked: bool = False) -> bool:
    """Whether the sentence says that a reminder is cancelled or moved. If asked to, "it" will do."""
    words = fold(sentence)
    changed = re.search(rf"\b(?:{_CHANGED}|(?:'ll|will) (?:cancel|delete|remove|move|change))\b", words)
    stops = re.search(r"\b(?:won't|will not|no longer|no more)\b.{0,20}\bremind", words)
    return bool(changed or stops) if was_asked else bool(changed) and "reminder" in words


def is_assent(sentence: str) -> bool:
    """Whether the sentence only agrees, like "Will do". After a request for a reminder, that is a promise."""
    return len(sentence) < 60 and bool(_ASSENT.fullmatch(fold(sentence)))
