"""Finds the time that a sentence speaks of, like "on Friday at nine" or "for the next ten days". Pure.

The grammar is that of `model.times`. Talk is looser than typing, so this takes the usual reading where that
would refuse, and whoever uses it shows the human the date.
"""

import re
from datetime import date, datetime, timedelta
from itertools import islice

from ivy_heartbeat.model import times
from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, to_datetime
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.task import Hours
from ivy_heartbeat.model.text import fold
from ivy_heartbeat.model.times import MIDNIGHT, UNIT, WEEKDAYS, Phrase

# Each word of the grammar, with loose English for it, and its German, Spanish, French and Italian.
_WORDS = {
    "monday": "montag, lunes, lundi, lunedi, mon.",
    "tuesday": "dienstag, martes, mardi, martedi",
    "wednesday": "mittwoch, miercoles, mercredi, mercoledi",
    "thursday": "donnerstag, jueves, jeudi, giovedi",
    "friday": "freitag, viernes, vendredi, venerdi",
    "saturday": "samstag, sabado, samedi, sabato",
    "sunday": "sonntag, domingo, dimanche, domenica",
    "on monday": "on mon",
    "on saturday": "on sat",
    "on sunday": "on sun",
    "january": "januar, enero, janvier, gennaio",
    "february": "februar, febrero, fevrier, febbraio",
    "march": "marz, marzo, mars",
    "april": "abril, avril, aprile",
    "may": "mai, mayo, maggio",
    "june": "juni, junio, juin, giugno",
    "july": "juli, julio, juillet, luglio",
    "august": "agosto, aout",
    "september": "septiembre, septembre, settembre",
    "october": "oktober, octubre, octobre, ottobre",
    "november": "noviembre, novembre",
    "december": "dezember, diciembre, decembre, dicembre",
    "today": "heute, hoy, aujourd'hui, oggi, the rest of the day",
    "tomorrow": "morgen, manana, demain, domani, tmrw, tmr",
    "day after tomorrow": "ubermorgen, pasado manana, apres-demain, dopodomani",
    "this evening": "ce soir, stasera",
    "morning": "fruh, vormittag, por la manana, de la manana, matin, mattina",
    "this morning": "heute morgen, esta manana",
    "afternoon": "nachmittag, por la tarde, de la tarde, apres-midi, pomeriggio, after lunch",
    "evening": "abend, soir, sera, after work, after dinner",
    "hello": "good morning, good afternoon, good evening, good night, guten morgen, guten abend",
    "12:00": "lunchtime, mittag, mediodia, midi, mezzogiorno",
    "midnight": "midnight, mitternacht, medianoche, minuit, mezzanotte",
    "minutes": "minute, min, mins, minuten, minutos, minuti",
    "hours": "hour, hr, hrs, stunde, stunden, hora, horas, ore",
    "days": "tage, tagen, dias, jours, giorni",
    "day": "tag, dia, jour, giorno",
    "weeks": "wochen, semanas, semaines, settimane",
    "week": "woche, semana, semaine, settimana",
    "months": "monate, monaten, meses, mesi",
    "month": "monat, mes, mois, mese",
    "weekend": "wochenende, fin de semana, week-end, fine settimana",
    "this week": "all week, the rest of the week, the rest of this week",
    "this month": "all month, the rest of the month",
    "this weekend": "all weekend",
    "this": "diese, diesen, dieses, esta, este, cette, ce, questa, questo",
    "next": "nachste, nachsten, nachstes, proxima, proximo, prossima, prossimo",
    "next week": "la semana que viene, semaine prochaine, settimana prossima",
    "until": "till, til, bis, bis zum, hasta, hasta el, jusqu'a, jusqu'au, fino a, fino al",
    "at": "um, a las, alle",
    "in": "dentro de, en, dans, tra, fra",
    "every": "each, jeden, jede, cada, chaque, tous les, toutes les, ogni",
    "o'clock": "oclock, uhr",
    "1": "ein, eine, einer, einem, un, una, une",
    "2": "a couple of, a couple, couple of, zwei, dos, deux",
    "3": "a few, few, several, drei, tres, trois, tre",
    "4": "vier, cuatro, quatre, quattro",
    "5": "funf, cinco, cinq, cinque",
    "6": "sechs, seis",
    "7": "sieben, siete, sette",
    "8": "acht, ocho, huit, otto",
    "9": "neun, nueve, neuf, nove",
    "10": "zehn, diez, dix, dieci",
    "11": "elf, onze, undici",
    "12": "zwolf, doce, douze, dodici",
    "15": "quince, quinze",
    "the 1st": "the first of",
    "night": "nacht, por la noche, de la noche, nuit, notte",
    "this night": "esta noche, stanotte",
}
# In talk, "sat" and "sun" are seldom days.
_ENGLISH = {other: word for other, word in times.SPELLINGS.items() if other not in ("mon", "sat", "sun")}
_ENGLISH |= {other: word for word, others in _WORDS.items() for other in others.split(", ")}

_UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
# The hours at which each part of the day starts, is usually meant, and ends.
_PARTS = {"morning": (6, 9, 12), "afternoon": (12, 15, 18), "evening": (18, 19, 24), "night": (18, 19, 24)}
_WHOLE_DAY = (0, 9, 24)
_ADVERBS = {"daily": 1, "weekly": 7, "fortnight": 14, "biweekly": 14, "monthly": 30}  # in days
_MORNING_BEGINS = 6 * 60
_DAY_KINDS = {"date", "weekday", "days"}
_MOST_PHRASES = 50

_PAST_OR_REPEATED = re.compile(r"\b(?:last|since|every|past|once|twice|times) (?:the )?$")
# A date whose order of day and month is unknown, or a time in another zone.
_UNCLEAR = re.compile(
    r"\b\d\d?/\d\d?\b(?<!24/7)|\b\d\d?\.\d\d?\.(?:\d|\s\w)|\b(?:utc|gmt|[ecmp][sd]t|ces?t|bst)\b(?<!\best)"
)
_LEAD = re.compile(rf"\b(?:\d{{1,3}}|an?|the) (?:{UNIT})s? before\b")  # "two hours before my flight at 3"
_TO = re.compile(r" ?(?:to|until|through|-) ?(?:the )?")
_SMALL_WORDS = r"(?:\W|\b(?:on|at|in|the|am|el|le|by|around|about|for|until|after|before|next|again)\b)*"
_FILLERS = (
    r"\b(?:please|thanks|ok|okay|yes|yeah|maybe|perhaps|probably|(?:let'?s )?say|make it|how|is fine"
    r"|would be good|h+m+|u+[hm]+|erm?|oh|well|actually|then|i think|i guess)\b"
)
_AFTER_THE_REQUEST = re.compile(rf"(?:^|\b(?:me|us|mich|moi|reminder|recuerdame|ricordami)\b){_SMALL_WORDS}$")
_AFTER_AND = re.compile(rf"\band\b{_SMALL_WORDS}$")
_CLOCK = r"(\d\d?(?::\d\d)?(?: ?[ap]m)?|midnight)\b"

_OF_A_THING = re.compile(r" of (?!peace|quiet|silence|space)")


class SpokenTime(Frozen):
    """A stretch of time. For a time of day, or "in two hours", all three are the same moment."""

    start: int
    usual: int  # the moment that a person means by it: 09:00 for a day, 19:00 for an evening
    end: int
    word_before: str = ""  # "until", "after" and the like
    is_length: bool = False  # as in "for ten days"

    @property
    def is_whole_days(self) -> bool:
        return not self.is_length and self.end - self.start >= DAY - HOUR


def find_time(
    text: str, said_at: int, timezone: str, *, near: str = "", for_reminder: bool = False
) -> SpokenTime | None:
    """Gives the time that the text names. Of several, it takes the one in the words `near`, or the first.

    For a reminder, a bare length like "two days" is not a time, and "a day before" moves one. Of several it
    takes the one beside "remind me", or else the one in `near`, or else none.
    """
    words, wanted = _in_english(text), _in_english(near)
    lead = _LEAD.search(words) if for_reminder else None
    words = _LEAD.sub("at", words, count=1) if lead else words
    phrases = _phrases(words, lengths=not for_reminder)
    start = words.find(wanted) if wanted else -1
    chosen = [each for each in phrases if 0 <= start < each.end and each.start < start + len(wanted)]
    if for_reminder:
        chosen = _reminder_phrases(words, phrases, chosen)
    if not phrases or (for_reminder and not chosen) or _UNCLEAR.search(words):
        return None
    phrase = (chosen or phrases)[0]
    pieces = _joined(
        phrase, phrases, chosen + [each for each in phrases if words.endswith("me at ", 0, each.start)]
    )
    if pieces.keys() == {"clock"} and words[phrase.end :].startswith(" on "):  # on a day that we cannot read
        return None
    before = "".join(re.findall(r"\b(?!(?:the|on|at|next|about)\b)\w+", words[: phrase.start])[-1:])
    last = next((each for each in phrases if _TO.fullmatch(words, phrase.end, each.start)), None)
    try:
        if last and not for_reminder and last.start > phrase.end:
            return _stretch(pieces, last.pieces, said_at, timezone)
        found = _resolve(pieces, before, said_at, timezone)
    except (ValueError, OverflowError):  # no such date or time of day
        return None
    earlier = _length_of(lead[0]) if lead and lead.start() < phrase.start else 0
    return replace(found, start=found.start - earlier, usual=found.usual - earlier, end=found.end - earlier)


def is_only_a_time(text: str) -> bool:
    """Whether the text names a time and nothing else, like "Monday at ten, please"."""
    rest = without_times(text)
    return rest != _in_english(text) and bool(re.fullmatch(_SMALL_WORDS, re.sub(_FILLERS, "", rest)))


def without_times(text: str) -> str:
    words = _in_english(text)
    for phrase in reversed(_phrases(words, lengths=True)):
        words = words[: phrase.start] + words[phrase.end :]
    return words


def day_words(text: str) -> str:
    """The words for the first day that the text names, or ""."""
    phrases = _phrases(_in_english(text), lengths=False)
    days = (" ".join(words for kind, words in each.pieces.items() if kind in _DAY_KINDS) for each in phrases)
    return next(filter(None, days), "")


def when_over(time: SpokenTime) -> int:
    """Gives when an event at this time is likely to be over: two hours on, or at 18:00 on its last day."""
    if time.start == time.end:
        return time.end + 2 * HOUR
    return time.end - 6 * HOUR if time.is_whole_days and time.word_before != "after" else time.end


def _in_english(text: str) -> str:
    """Puts the text's words for times as the grammar spells them."""
    words = times.respell(" ".join(fold(text).split()), _ENGLISH)
    return re.sub(r"\ba (\d\d?) ?h(?:eures?)? ?(\d\d)?\b", lambda at: f"at {at[1]}:{at[2] or '00'}", words)


def _phrases(words: str, *, lengths: bool) -> list[Phrase]:
    """The phrases that can name a time to come, as "last Friday" and "Monday's meeting" do not."""
    found = []
    for each in islice(times.find_phrases(words), _MOST_PHRASES):
        before, pieces = words[max(0, each.start - 12) : each.start], dict(each.pieces)
        if not before.endswith(("in ", "after ")) and (not lengths or _OF_A_THING.match(words, each.end)):
            pieces.pop("length", None)  # as in "two days of food"
        if (
            pieces
            and not _PAST_OR_REPEATED.search(before)
            and not words.startswith((" ago", " old", "-old"), each.end)
            and not (words.startswith("'s ", each.end) and not lengths)
            and pieces.get("days") != "yesterday"
            and words[each.start : each.end] not in _PARTS  # as in "open mic night"
        ):
            found.append(each._replace(pieces=pieces))
    return found


def _reminder_phrases(words: str, phrases: list[Phrase], near: list[Phrase]) -> list[Phrase]:
    """The phrases that say when to remind. A second reminder has its own, as in "and on Monday to pay"."""
    second = [each for each in near[:1] if _AFTER_AND.search(words, 0, each.start)]
    beside = [each for each in phrases if _AFTER_THE_REQUEST.search(words, 0, each.start)]
    others = near or phrases
    return second or beside or (others if len(others) == 1 else [])


def _joined(phrase: Phrase, phrases: list[Phrase], chosen: list[Phrase]) -> dict[str, str]:
    """The phrase's pieces, with those that complete it: "Tomorrow, remind me at nine" is one time."""
    pieces = dict(phrase.pieces)
    for other in phrases:
        has_day = pieces.keys() & {*_DAY_KINDS, "length"}
        days = {kind: words for kind, words in other.pieces.items() if kind in _DAY_KINDS}
        if days and pieces.get("days") == "all day":
            pieces = days
        elif other in chosen and not (has_day and days):
            pieces = other.pieces | pieces
        elif not has_day and other.start < phrase.start:
            pieces |= days
    return pieces


def _stretch(first: dict[str, str], last: dict[str, str], said_at: int, timezone: str) -> SpokenTime:
    """Reads "from Monday to Friday next week". Its end is the next such time after its start."""
    week = {"days": "next week"} if last.get("days") == "next week" else {}
    start = _resolve(week | first, "", said_at, timezone).start
    counted_from = said_at if "days" in last else max(said_at, start)
    end = _resolve(last, "", counted_from, timezone).end
    return SpokenTime(start, end, end, is_length=True)


def _resolve(pieces: dict[str, str], before: str, said_at: int, timezone: str) -> SpokenTime:
    now = to_datetime(said_at, timezone)
    length, part = _length_of(pieces.get("length", "")), pieces.get("part", "")

    def on(day: date, minute: int) -> int:
        return times.on_day(day, minute, timezone).at

    days = times.days_named(pieces, now.date())
    if length and before == "in" and length >= DAY:
        days = _day_after(pieces["length"], now), 1
    elif length and before == "in":
        return SpokenTime(said_at + length, said_at + length, said_at + length, before)
    elif length:
        start = max(said_at, on(days[0], 0)) if days else said_at
        return SpokenTime(start, start + length, start + length, before, is_length=True)

    start, usual, end = (hour * 60 for hour in _PARTS.get(part.rpartition(" ")[2], _WHOLE_DAY))
    if clock := pieces.get("clock"):
        usual = _usual_minute(clock, part)
        is_bare = not part and not re.search(r"^0|[ap]m", clock)
        is_today = days is None or (days[0] == now.date() and "weekday" not in pieces)
        if is_bare and is_today and usual <= now.hour * 60 + now.minute < usual + 12 * 60 < MIDNIGHT:
            usual += 12 * 60  # "at nine", said at noon
        start = end = usual
    first, count = days or (times.night_began(pieces, usual, now), 1)
    if on(first, end) <= said_at and not days and not part.startswith("this"):
        first += timedelta(days=1)
    elif pieces.get("weekday") == WEEKDAYS[now.weekday()] and first == now.date():
        has_time_today = (clock or part) and on(first, usual) > said_at
        first += timedelta(days=0 if has_time_today or pieces.keys() & {"date", "days"} else 7)
    return SpokenTime(on(first, start), on(first, usual), on(first + timedelta(days=count - 1), end), before)


def _usual_minute(clock: str, part: str = "") -> int:
    """Reads a time of day. Without am, pm or a part of the day, 7 to 11 are morning, and 1 to 6 afternoon."""
    is_afternoon = re.fullmatch(r"(?:.*(?:half|past|to) )?[1-6](?:[:. ]\d\d)?(?: ?o'clock)?", clock)
    return times.minute_of_day(clock, part or ("afternoon" if is_afternoon else ""))


def _length_of(words: str) -> int:
    """Reads a length of time like "2 weeks", "a month" or "1 hours and 30 minutes"."""
    return sum(
        round(float(count or 1) * next(size for name, size in _UNITS.items() if name.startswith(unit)))
        for count, unit in re.findall(rf"(?:([\d.]+)[ -]?(?:more )?)?({UNIT}|(?<=\d)[hmd](?![a-z]))", words)
    )


def _day_after(length: str, now: datetime) -> date:
    months, rest = divmod(_length_of(length), _UNITS["month"])
    if "month" in length and not rest:
        return times.months_later(now.date(), months)
    return (now + timedelta(milliseconds=_length_of(length))).date()


def find_period(text: str) -> int | None:
    """Gives the time between two messages that "twice a week" or "every other day" asks for.

    Of several it takes the longest, as in "not every day, once a week is enough".
    """
    words = _in_english(text)
    periods = [days * DAY for adverb, days in _ADVERBS.items() if re.search(rf"\b{adverb}", words)]
    periods += [_length_of(each) for each in re.findall(rf"\b(?:every|once) (\d{{1,3}} (?:{UNIT}))", words)]
    periods += [2 * _UNITS[unit] for unit in re.findall(rf"\bevery (?:other|second) ({UNIT})", words)]
    how_many = r"(?:\b(twice|[1-9]\d?)\b[a-z -]{0,14}? )?"
    per_unit = rf"{how_many}\b(?:an?|per|every|pro|im|par|al|la|por) ({UNIT})(?! of\b)"
    for count, unit in re.findall(per_unit, words):
        periods.append(_UNITS[unit] // (2 if count == "twice" else int(count or 1)))
    return max(periods, default=0) or None


def repeats(text: str) -> bool:
    """Whether the text speaks of a time that comes again, like "every Monday"."""
    each = "|".join([*WEEKDAYS, *_PARTS, "weekday", "weekend"])
    pattern = rf"\bevery (?:other |\d+ )?(?:{each}|{UNIT})|\bon (?:{each})s\b|\bme (?:daily|weekly|monthly)\b"
    return bool(re.search(pattern, _in_english(text)))


def find_weekly_hours(text: str) -> tuple[Hours | None, tuple[int, ...]]:
    """Gives the hours and the weekdays of a standing wish, like "not before noon" or "never on Sundays"."""
    words = _in_english(text)
    days = {number for number, name in enumerate(WEEKDAYS) if f"{name}s" in words}
    days |= {5, 6} if "weekends" in words else set(range(5)) if "weekdays" in words else set()
    try:
        return _hours(words), tuple(sorted(days))
    except ValueError:
        return None, tuple(sorted(days))


def _hours(words: str) -> Hours | None:
    def minute(clock: str, part: str = "") -> int:
        return _usual_minute(clock, part) % MIDNIGHT

    if found := re.search(rf"\b(?:between|from) {_CLOCK} (?:and|to|until) {_CLOCK}", words):
        return Hours(minute(found[1]), minute(found[2]))
    before, after = (re.search(rf"\b{word} {_CLOCK}(?! (?:{UNIT}))", words) for word in ("before", "after"))
    if before or after:
        return Hours(
            minute(after[1], "" if after[1] == "12:00" else "evening") if after else 0,
            minute(before[1]) if before else _MORNING_BEGINS,
        )
    for part, (start, _, end) in _PARTS.items():
        if re.search(rf"\b{part}s\b|\b(?:in the|at) {part}\b", words):
            return Hours(0 if part == "morning" else start * 60, _MORNING_BEGINS if end == 24 else end * 60)
    return None
