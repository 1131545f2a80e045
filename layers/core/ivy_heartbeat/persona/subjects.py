"""Compares texts by their words: does this message speak of that subject? Pure."""

import re

from ivy_heartbeat.model.search import fold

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
