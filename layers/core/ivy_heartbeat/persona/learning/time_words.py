"""Puts the words for times into one spelling: English, in lower case, with numbers as digits."""

import re

from ivy_heartbeat.model.search import fold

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
