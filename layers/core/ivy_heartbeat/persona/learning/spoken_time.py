"""Finds the time that a sentence speaks of, like "on Friday at nine" or "for the next ten days". Pure.

`schedule.typed_time` reads a strict form and refuses the rest. Talk is looser, so this takes the usual
reading, and whoever uses it shows the human the date.
"""

import re
from datetime import date, datetime, time, timedelta
from itertools import islice

from msgspec import Struct

from ivy_heartbeat.model.clock import DAY, HOUR, MINUTE, to_datetime
from ivy_heartbeat.model.record import Frozen, replace
from ivy_heartbeat.model.task import Hours
from ivy_heartbeat.model.text import fold
from ivy_heartbeat.model.times import on_the_clock

# Each English word, with its other spellings and its German, Spanish, French and Italian.
_WORDS = {
    "monday": "montag, lunes, lundi, lunedi, mon.",
    "tuesday": "dienstag, martes, mardi, martedi, tue, tues",
    "wednesday": "mittwoch, miercoles, mercredi, mercoledi, wed, weds",
    "thursday": "donnerstag, jueves, jeudi, giovedi, thu, thur, thurs",
    "friday": "freitag, viernes, vendredi, venerdi, fri",
    "saturday": "samstag, sabado, samedi, sabato",
    "sunday": "sonntag, domingo, dimanche, domenica",
    "on monday": "on mon",
    "on saturday": "on sat",
    "on sunday": "on sun",
    "january": "januar, enero, janvier, gennaio, jan",
    "february": "februar, febrero, fevrier, febbraio, feb",
    "march": "marz, marzo, mars, mar",
    "april": "abril, avril, aprile, apr",
    "may": "mai, mayo, maggio",
    "june": "juni, junio, juin, giugno, jun",
    "july": "juli, julio, juillet, luglio, jul",
    "august": "agosto, aout, aug",
    "september": "septiembre, septembre, settembre, sep",
    "october": "oktober, octubre, octobre, ottobre, oct",
    "november": "noviembre, novembre, nov",
    "december": "dezember, diciembre, decembre, dicembre, dec",
    "today": "heute, hoy, aujourd'hui, oggi, the rest of the day",
    "tomorrow": "morgen, manana, demain, domani, tmrw, tmr",
    "day after tomorrow": "ubermorgen, pasado manana, apres-demain, dopodomani",
    "this evening": "tonight, esta noche, ce soir, stasera",
    "morning": "fruh, vormittag, por la manana, de la manana, matin, mattina",
    "this morning": "heute morgen, esta manana",
    "afternoon": "nachmittag, por la tarde, de la tarde, apres-midi, pomeriggio, after lunch",
    "evening": "night, abend, por la noche, de la noche, soir, sera, after work, after dinner",
    "hello": "good morning, good afternoon, good evening, good night, guten morgen, guten abend",
    "12:00": "noon, midday, lunchtime, mittag, mediodia, midi, mezzogiorno",
    "23:59": "midnight, mitternacht, medianoche, minuit, mezzanotte",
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
    "30 minutes": "half an hour",
    "90 minutes": "an hour and a half",
    "2 weeks": "a fortnight",
    "this": "diese, diesen, dieses, esta, este, cette, ce, questa, questo",
    "next": "nachste, nachsten, nachstes, proxima, proximo, prossima, prossimo",
    "next week": "la semana que viene, semaine prochaine, settimana prossima",
    "until": "till, til, bis, bis zum, hasta, hasta el, jusqu'a, jusqu'au, fino a, fino al",
    "at": "um, a las, alle",
    "in": "dentro de, en, dans, tra, fra",
    "every": "each, jeden, jede, cada, chaque, tous les, toutes les, ogni",
    "o'clock": "oclock, uhr",
    "1": "one, ein, eine, einer, einem, un, una, une",
    "2": "two, a couple of, a couple, couple of, zwei, dos, deux",
    "3": "three, a few, few, several, drei, tres, trois, tre",
    "4": "four, vier, cuatro, quatre, quattro",
    "5": "five, funf, cinco, cinq, cinque",
    "6": "six, sechs, seis",
    "7": "seven, sieben, siete, sette",
    "8": "eight, acht, ocho, huit, otto",
    "9": "nine, neun, nueve, neuf, nove",
    "10": "ten, zehn, diez, dix, dieci",
    "11": "eleven, elf, onze, undici",
    "12": "twelve, zwolf, doce, douze, dodici",
    "14": "fourteen",
    "15": "fifteen, quince, quinze",
    "20": "twenty",
    "25": "twenty-five, twenty five",
    "30": "thirty",
    "40": "forty",
    "45": "forty-five, forty five",
    "50": "fifty",
    "the 1st": "the first of",
}
_ENGLISH = {other: word for word, others in _WORDS.items() for other in others.split(", ")}
_ANY = re.compile(
    rf"(?<![\w'])(?:{'|'.join(map(re.escape, sorted(_ENGLISH, key=len, reverse=True)))})(?![\w'])"
)


def in_time_words(text: str) -> str:
    english = _ANY.sub(lambda found: _ENGLISH[found[0]], " ".join(fold(text).split()))
    english = re.sub(
        r"\ba (\d{1,2}) ?h(?:eures?)? ?(\d\d)?\b", lambda at: f"at {at[1]}:{at[2] or '00'}", english
    )
    return re.sub(r"\b([ap])\.m\b\.?", r"\1m", english)


WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
UNITS = {"minute": MINUTE, "hour": HOUR, "day": DAY, "week": 7 * DAY, "month": 30 * DAY, "year": 365 * DAY}
# The hours at which each part of the day starts, is usually meant, and ends.
PARTS = {"morning": (6, 9, 12), "afternoon": (12, 15, 18), "evening": (18, 19, 24)}
_WHOLE_DAY = (0, 9, 24)
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH, _UNIT, _NTH = "|".join(_MONTHS), "|".join(UNITS), "(?:st|nd|rd|th)"
_AFTER_PREPOSITION = "|".join(f"(?<={word} )" for word in ("at", "by", "around", "until", "before", "after"))
_PIECE = re.compile(
    r"\b(?:(?P<date>\d{4}-\d\d-\d\d"
    rf"|\d\d?(?:{_NTH}|\.)? (?:of |de )?(?:{_MONTH})(?:,? 20\d\d)?"
    rf"|(?:{_MONTH}) (?:the )?\d\d?{_NTH}?(?![:\d]| ?[ap]m)(?:,? 20\d\d)?"
    rf"|the \d\d?{_NTH}(?! (?:floor|time|grade|birthday|anniversary)))"
    rf"|(?P<length>(?:\d{{1,3}}(?:\.5)?|an?)[ -]?(?:more )?(?:{_UNIT})s?(?: (?:and )?\d\d? minutes)?"
    r"|(?<=in )(?:\d{1,3}[hmd]){1,3})"
    r"|(?P<clock>(?:half past|half|quarter past|quarter to|\d\d? past|(?<=at )(?:5|10|20|25) to)"
    r" \d\d?(?: ?[ap]m)?"
    r"|\d\d?(?:[:.]\d\d)? ?(?:[ap]m|o'clock)|\d\d?:\d\d"
    rf"|(?:{_AFTER_PREPOSITION})\d\d?(?:[. ][0-5]\d)?(?: ?[ap]m)?(?![/%-]|\.\d| point| of ))"
    rf"|(?P<weekday>(?:this |next )?(?:{'|'.join(WEEKDAYS)}))"
    r"|(?P<days>day after tomorrow|today|tomorrow|all day|(?:this|next|the) weekend"
    r"|(?:this|next|end of the) (?:week|month)"
    rf"|(?:(?<=in )|(?<=until )|(?<=before ))(?:{_MONTH}))"
    rf"|(?P<part>(?:this |in the )?(?:{'|'.join(PARTS)})))\b"
)
_BETWEEN_PIECES = re.compile(r"(?:[ ,]|\b(?:on|at|the|of|am|by|around|from|for|starting|until)\b)*")
_PAST_OR_REPEATED = re.compile(r"\b(?:last|since|every|past|once|twice|times) (?:the )?$")
# A date whose order of day and month is unknown, or a time in another zone.
_UNCLEAR = re.compile(
    r"\b\d\d?/\d\d?\b(?<!24/7)|\b\d\d?\.\d\d?\.(?:\d|\s\w)|\b(?:utc|gmt|[ecmp][sd]t|ces?t|bst)\b(?<!\best)"
)
_LEAD = re.compile(
    rf"\b(?:\d{{1,3}}|an?|the) (?:{_UNIT})s? before\b"
)  # "two hours before my flight at three"
_TO = re.compile(r" ?(?:to|until|through|-) ?(?:the )?")
_MOST_PIECES = 50
_DAY_KINDS = {"date", "weekday", "days"}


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


class _Phrase(Struct):
    """Pieces that stand together, like "Friday" and "nine" in "on Friday at nine"."""

    pieces: dict[str, str]  # by kind
    start: int
    end: int


def find_time(
    text: str, said_at: int, timezone: str, *, near: str = "", lengths: bool = True
) -> SpokenTime | None:
    """Gives the time that the text names. Of several, it takes the one in the words `near`, or the first.

    Without `lengths`, a bare length of time like "two days" is not a time, and "a day before" moves one.
    """
    words, wanted = in_time_words(text), in_time_words(near)
    lead = None if lengths else _LEAD.search(words)
    words = _LEAD.sub("at", words, count=1) if lead else words
    phrases = _phrases(words, lengths)
    if not phrases or _UNCLEAR.search(words):
        return None
    start = words.find(wanted) if wanted else -1
    within = [
        each for each in phrases if start >= 0 and each.start < start + len(wanted) and each.end > start
    ]
    phrase = (within or phrases)[0]
    pieces = _joined(phrase, phrases, within, words)
    if pieces.keys() == {"clock"} and words[phrase.end :].startswith(" on "):  # on a day that we cannot read
        return None
    before = "".join(re.findall(r"\b(?!(?:the|on|at|next|about)\b)\w+", words[: phrase.start])[-1:])
    last = next((each for each in phrases if _TO.fullmatch(words, phrase.end, each.start)), None)
    try:
        if last and lengths and last.start > phrase.end:
            return _stretch(pieces, last.pieces, said_at, timezone)
        found = _resolve(pieces, before, said_at, timezone)
    except (ValueError, OverflowError):  # no such date or time of day
        return None
    earlier = length_of(lead[0]) if lead and lead.start() < phrase.start else 0
    return replace(found, start=found.start - earlier, usual=found.usual - earlier, end=found.end - earlier)


def when_over(time: SpokenTime) -> int:
    """Gives when an event at this time is likely to be over: two hours on, or at 18:00 on its last day."""
    if time.start == time.end:
        return time.end + 2 * HOUR
    return time.end - 6 * HOUR if time.is_whole_days and time.word_before != "after" else time.end


def time_of_day(clock: str, part: str = "") -> time:
    """Reads a time of day. Without am, pm or a part of the day, 7 to 11 are morning, and 1 to 6 afternoon."""
    numbers = [int(each) for each in re.findall(r"\d+", clock)]
    if (
        found := re.match(r"(half|quarter|\d+) (past |to )?(?=\d)", clock)
        if re.search("[hq]| past| to", clock)
        else None
    ):
        minutes = {"half": 30, "quarter": 15}.get(found[1]) or numbers[0]
        hour, minute = numbers[-1], -minutes if found[2] == "to " else minutes
    else:
        hour, minute = numbers[0], [*numbers, 0][1]
    if hour > 23 or minute > 59:
        raise ValueError(clock)
    if clock.endswith(("am", "pm")):
        hour = hour % 12 + 12 * clock.endswith("pm") if hour <= 12 else hour
    elif part:
        hour += 12 * (hour < 12 and "morning" not in part)
    elif 1 <= hour <= 6 and not clock.startswith("0"):
        hour += 12
    return time(*divmod((hour * 60 + minute) % (24 * 60), 60))


def length_of(words: str) -> int:
    """Reads a length of time like "2 weeks", "a month" or "1 hours and 30 minutes"."""
    return sum(
        round(float(count or 1) * next(size for name, size in UNITS.items() if name.startswith(unit)))
        for count, unit in re.findall(rf"(?:([\d.]+)[ -]?(?:more )?)?({_UNIT}|(?<=\d)[hmd](?![a-z]))", words)
    )


def _joined(phrase: _Phrase, phrases: list[_Phrase], within: list[_Phrase], words: str) -> dict[str, str]:
    """The phrase's pieces, with those that complete it: "Tomorrow, remind me at nine" is one time."""
    pieces = dict(phrase.pieces)
    for other in phrases:
        has_day, gives_day = pieces.keys() & {*_DAY_KINDS, "length"}, other.pieces.keys() & _DAY_KINDS
        belongs = (
            other in within
            or (not has_day and other.start < phrase.start)
            or words.endswith("me at ", 0, other.start)
        )
        if pieces.get("days") == "all day" and gives_day:
            pieces = {kind: other.pieces[kind] for kind in gives_day}
        elif belongs and not (has_day and gives_day) and not pieces.keys() & other.pieces.keys():
            pieces |= other.pieces
    return pieces


def _stretch(first: dict[str, str], last: dict[str, str], said_at: int, timezone: str) -> SpokenTime:
    """Reads "from Monday to Friday next week". Its end is the next such time after its start."""
    week = {"days": "next week"} if last.get("days") == "next week" else {}
    start = _resolve(week | first, "", said_at, timezone).start
    counted_from = said_at if "days" in last else max(said_at, start)
    end = _resolve(last, "", counted_from, timezone).end
    return SpokenTime(start, end, end, is_length=True)


def _phrases(words: str, lengths: bool) -> list[_Phrase]:
    phrases: list[_Phrase] = []
    for found in islice(_PIECE.finditer(words), _MOST_PIECES):
        kind, last = found.lastgroup or "", phrases[-1] if phrases else None
        if kind == "length" and not (lengths or words.endswith(("in ", "after "), 0, found.start())):
            continue
        if last and kind not in last.pieces and _BETWEEN_PIECES.fullmatch(words, last.end, found.start()):
            last.pieces[kind], last.end = found[0], found.end()
        else:
            phrases.append(_Phrase({kind: found[0]}, *found.span()))
    return [
        each
        for each in phrases
        if not _PAST_OR_REPEATED.search(words[max(0, each.start - 12) : each.start])
        and not words.startswith((" ago", " old", "-old"), each.end)
        and words[each.start : each.end] not in PARTS  # as in "open mic night"
    ]


def _resolve(pieces: dict[str, str], before: str, said_at: int, timezone: str) -> SpokenTime:
    now = to_datetime(said_at, timezone).replace(tzinfo=None)
    length, part = length_of(pieces.get("length", "")), pieces.get("part", "")

    def on(day: date, hours: float) -> int:
        return on_the_clock(datetime.combine(day, time()) + timedelta(hours=hours), timezone).at

    days = _days(pieces, now.date())
    if length and before == "in" and length >= DAY:
        days = (now + timedelta(milliseconds=length)).date(), 1
    elif length and before == "in":
        return SpokenTime(said_at + length, said_at + length, said_at + length, before)
    elif length:
        start = max(said_at, on(days[0], 0)) if days else said_at
        return SpokenTime(start, start + length, start + length, before, is_length=True)

    hours: tuple[float, ...] = PARTS.get(part.rpartition(" ")[2], _WHOLE_DAY)
    if "clock" in pieces:
        clock = time_of_day(pieces["clock"], part)
        hour = clock.hour + clock.minute / 60
        is_bare = not part and not re.search(r"^0|[ap]m", pieces["clock"])
        is_today = days is None or (days[0] == now.date() and "weekday" not in pieces)
        if is_bare and is_today and hour < 12 and on(now.date(), hour) <= said_at < on(now.date(), hour + 12):
            hour += 12  # "at nine", said at noon
        hours = (hour,) * 3
    first, count = days or (now.date(), 1)
    if on(first, hours[2]) <= said_at and not days and not part.startswith("this"):
        first += timedelta(days=1)
    elif pieces.get("weekday") == WEEKDAYS[now.weekday()] and first == now.date():
        has_time_today = hours != _WHOLE_DAY and on(first, hours[1]) > said_at
        first += timedelta(days=0 if has_time_today or pieces.keys() & {"date", "days"} else 7)
    last = first + timedelta(days=count - 1)
    return SpokenTime(on(first, hours[0]), on(first, hours[1]), on(last, hours[2]), before)


def _days(pieces: dict[str, str], today: date) -> tuple[date, int] | None:
    """Gives the first day that the pieces name, and how many days."""
    if "date" in pieces:
        return _date(pieces["date"], today), 1
    monday, named = today - timedelta(days=today.weekday()), pieces.get("days", "")
    if weekday := pieces.get("weekday"):
        number = WEEKDAYS.index(weekday.rpartition(" ")[2])
        if weekday.startswith("next") or named == "next week":
            return monday + timedelta(days=7 + number), 1
        return today + timedelta(days=(number - today.weekday()) % 7), 1
    if not named:
        return None
    if named.startswith("end of"):
        is_week = named.endswith("week")
        return max(today, monday + timedelta(days=4)) if is_week else _first_of_month(today, 1) - timedelta(
            days=1
        ), 1
    later = named.startswith("next")
    if named.endswith("weekend"):
        return monday + timedelta(days=5 + 7 * later), 2
    if named.endswith("week"):
        return monday + timedelta(days=7 * later), 7
    if named.endswith("month") or named in _MONTHS:
        months = (_MONTHS.index(named) + 1 - today.month) % 12 if named in _MONTHS else later
        first = _first_of_month(today, months)
        return first, (_first_of_month(first, 1) - first).days
    return today + timedelta(days={"tomorrow": 1, "day after tomorrow": 2}.get(named, 0)), 1


def _first_of_month(day: date, months_later: int) -> date:
    years, month = divmod(day.month - 1 + months_later, 12)
    return date(day.year + years, month + 1, 1)


def _date(words: str, today: date) -> date:
    """Reads a date. Without its month or year, it is the next such day."""
    if "-" in words:
        return date.fromisoformat(words)
    day, *year = map(int, re.findall(r"\d+", words))
    month = next((number for number, name in enumerate(_MONTHS, 1) if name in words), None)
    if month and year:
        return date(year[0], month, day)
    for ahead in range(4 * 366):
        if (found := today + timedelta(days=ahead)).day == day and month in (None, found.month):
            return found
    raise ValueError(words)


_EACH = "|".join(UNITS)
_ADVERBS = {"daily": 1, "weekly": 7, "fortnight": 14, "biweekly": 14, "monthly": 30}  # in days
_CLOCK = r"(\d\d?(?::\d\d)?(?: ?[ap]m)?)\b"
_NIGHT_ENDS = 6 * 60


def find_period(text: str) -> int | None:
    """Gives the time between two messages that "twice a week" or "every other day" asks for.

    Of several it takes the longest, as in "not every day, once a week is enough".
    """
    words = in_time_words(text)
    periods = [days * DAY for adverb, days in _ADVERBS.items() if re.search(rf"\b{adverb}", words)]
    periods += [length_of(each) for each in re.findall(rf"\b(?:every|once) (\d{{1,3}} (?:{_EACH}))", words)]
    periods += [2 * UNITS[unit] for unit in re.findall(rf"\bevery (?:other|second) ({_EACH})", words)]
    per_unit = (
        rf"(?:\b(twice|[1-9]\d?)\b[a-z -]{{0,14}}? )?\b(?:an?|per|every|pro|im|par|al|la|por) ({_EACH})"
    )
    for count, unit in re.findall(per_unit, words):
        periods.append(UNITS[unit] // (2 if count == "twice" else int(count or 1)))
    return max(periods, default=0) or None


def repeats(text: str) -> bool:
    """Whether the text speaks of a time that comes again, like "every Monday"."""
    each = "|".join([*WEEKDAYS, *PARTS, "weekday", "weekend"])
    pattern = (
        rf"\bevery (?:other |\d+ )?(?:{each}|{_EACH})|\bon (?:{each})s\b|\bme (?:daily|weekly|monthly)\b"
    )
    return bool(re.search(pattern, in_time_words(text)))


def find_weekly_hours(text: str) -> tuple[Hours | None, tuple[int, ...]]:
    """Gives the hours and the weekdays of a standing wish, like "not before noon" or "never on Sundays"."""
    words = in_time_words(text)
    days = {number for number, name in enumerate(WEEKDAYS) if f"{name}s" in words}
    days |= {5, 6} if "weekends" in words else set(range(5)) if "weekdays" in words else set()
    try:
        return _hours(words), tuple(sorted(days))
    except ValueError:
        return None, tuple(sorted(days))


def _hours(words: str) -> Hours | None:
    def minute(clock: str, part: str = "") -> int:
        moment = time_of_day(clock, part)
        return moment.hour * 60 + moment.minute

    if found := re.search(rf"\b(?:between|from) {_CLOCK} (?:and|to|until) {_CLOCK}", words):
        return Hours(minute(found[1]), minute(found[2]))
    before, after = (re.search(rf"\b{word} {_CLOCK}(?! (?:{_EACH}))", words) for word in ("before", "after"))
    if before or after:
        return Hours(
            minute(after[1], "evening") if after else 0, minute(before[1]) if before else _NIGHT_ENDS
        )
    for part, (start, _, end) in PARTS.items():
        if re.search(rf"\b{part}s\b|\b(?:in the|at) {part}\b", words):
            return Hours(0 if part == "morning" else start * 60, _NIGHT_ENDS if end == 24 else end * 60)
    return None
