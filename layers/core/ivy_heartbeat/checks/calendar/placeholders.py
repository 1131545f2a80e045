"""The titles that a feed gives in place of those that it hides, as one that shares only free/busy times."""

from ivy_heartbeat.model.text import caseless

NO_TITLE = "(no title)"

_PLACEHOLDERS = frozenset(
    caseless(title.strip())
    for titles in (
        "busy, tentative, away, free, out of office, working elsewhere, unavailable, not available, blocked",
        "reserved, booked, private, private appointment, private event, confidential, no title, untitled",
        "beschäftigt, gebucht, belegt, mit vorbehalt, abwesend, außer haus, privat, privater termin",
        "occupé, occupée, occupé(e), provisoire, absent, absent(e), privé, rendez-vous privé",
        "ocupado, ocupada, no disponible, provisional, provisório, ausente, privado, cita privada",
        "occupato, provvisorio, fuori sede, privato, appuntamento privato",
        "bezet, voorlopig, afwezig, privéafspraak",
        "upptagen, optaget, opptatt, varattu",
        "zajęty, zajęte, zaneprázdněn, obsazeno, foglalt, elfoglalt, ocupat, meşgul",
        "занят, занято, зайнятий, зайнято, απασχολημένος, مشغول, עסוק, व्यस्त, ไม่ว่าง, bận, sibuk",
        "予定あり, 仮の予定, 外出中, 非公開, 忙碌, 忙, 暂定, 바쁨, 다른 용무 중",
    )
    for title in titles.split(",")
)


def is_placeholder(title: str) -> bool:
    """True if the title says nothing of which event this is."""
    plain = caseless(title)
    return plain in _PLACEHOLDERS or plain.strip("()[]<>*-. ") in _PLACEHOLDERS
