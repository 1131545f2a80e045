"""The job that reads one message of the human's, stores its notes, and sets and confirms its reminders."""

from collections.abc import Sequence

from ivy_heartbeat.blackboard.board import Blackboard
from ivy_heartbeat.blackboard.job_handling import Attempt, Done, HandlerResult
from ivy_heartbeat.blackboard.personas import ChatMessage, Note, Person, Topic
from ivy_heartbeat.blackboard.table import Write
from ivy_heartbeat.llm.completion import Prompt
from ivy_heartbeat.model.clock import DAY
from ivy_heartbeat.model.errors import InvalidInput, Refused
from ivy_heartbeat.model.job import Job
from ivy_heartbeat.model.record import new_id, replace
from ivy_heartbeat.model.times import full_time
from ivy_heartbeat.persona.answers import answer_jobs, message_jobs, unread_jobs
from ivy_heartbeat.persona.data import find_by_name, talked_about
from ivy_heartbeat.persona.gate import learns
from ivy_heartbeat.persona.learning.checking import Checked, check_claims, ended_notes, last_subject
from ivy_heartbeat.persona.learning.prompt import NOTES, Claim, build_note_prompt, read_claims
from ivy_heartbeat.persona.model_call import Change, Failure, Speaker, call_model, persona_event
from ivy_heartbeat.persona.prompts import HISTORY
from ivy_heartbeat.persona.steps import after_good_call, after_no
from ivy_heartbeat.timed.reminders import channels_at_delivery, prepare_reminder

_MOST_ENDED = 30  # notes that one commit deletes


def take_notes(attempt: Attempt) -> HandlerResult:
    """Makes one try only, so that an answer does not wait behind it.

    After a failure the message stays unread, and is read before the persona next thinks of writing.
    """

    def is_needed(speaker: Speaker) -> bool:
        return learns(speaker.task) and speaker.request.message_id in speaker.persona.unread

    def prompt(speaker: Speaker) -> Prompt:
        return build_note_prompt(_message(speaker).content)

    return call_model(
        attempt,
        prompt,
        _store_notes,
        schema=NOTES,
        is_needed=is_needed,
        on_failure=_without_model,
        retries=False,
    )


def _store_notes(speaker: Speaker, reply: str) -> Done:
    change = _read(speaker, _message(speaker), read_claims(reply))
    persona = after_good_call(change.persona, speaker.board.clock())
    return Done([speaker.board.personas.put(persona), *change.writes], change.jobs)


def _read(speaker: Speaker, message: ChatMessage, claims: Sequence[Claim]) -> Change:
    """Stores the notes that the claims and the message's plain words bear out, and marks it as read."""
    board, checked = speaker.board, _checked(speaker, message, claims)
    change = _set_reminders(speaker, message, checked)
    ended = ended_notes(board.notes.of(message.persona_id), checked, message)
    writes: list[Write] = [*change.writes, *map(board.notes.delete, ended[:_MOST_ENDED])]
    for note in checked.notes:
        if note.kind in ("topic", "person"):
            writes += _add_to_directory(board, note)
        elif note.kind != "reminder":
            writes.append(board.notes.put(note))
    persona = replace(change.persona, unread=tuple(id for id in change.persona.unread if id != message.id))
    if kinds := sorted({note.kind for note in checked.notes}):
        summary = f"{persona.name} took notes: {', '.join(kinds)}"
        writes.append(persona_event(board, persona, "persona_noted", summary, messageId=message.id))
    return Change(persona, writes, change.jobs)


def _without_model(speaker: Speaker, failure: Failure) -> Change:
    """Sets the message's reminders all the same, since code can find those by itself.

    If the model will never read the message, its plain wishes are noted too, and the human is told.
    """
    message, now = _message(speaker), speaker.board.clock()
    if failure.would_recur:
        change = _read(speaker, message, [])
        told = unread_jobs(speaker.persona, speaker.task, message, failure.cause, now)
        return replace(change, jobs=[*change.jobs, *told])
    change = _set_reminders(speaker, message, _checked(speaker, message, []))
    return replace(change, persona=after_no(change.persona, now))


def _message(speaker: Speaker) -> ChatMessage:
    """The job's message. One whose record is damaged reads as empty."""
    persona_id, id = speaker.persona.id, speaker.request.message_id
    lost = ChatMessage(id=id, persona_id=persona_id, role="human", content="", timestamp=0)
    return speaker.board.messages.find(persona_id, id) or lost


def _checked(speaker: Speaker, message: ChatMessage, claims: Sequence[Claim]) -> Checked:
    board = speaker.board
    earlier = board.messages.page(message.persona_id, HISTORY, message.id).items
    subject = last_subject(
        message, earlier, [*board.topics.all(), *board.people.all(), *speaker.persona.topics]
    )
    return check_claims(claims, message, speaker.attempt.context.settings.timezone, last_subject=subject)


def _set_reminders(speaker: Speaker, message: ChatMessage, checked: Checked) -> Change:
    """Sets each reminder, and tells the human its date or why it is not set. Once for a message."""
    board, context, now = speaker.board, speaker.attempt.context, speaker.board.clock()
    if message.reminders_handled or speaker.task is None:
        return Change(speaker.persona)
    # A message that only fills in the history, or is read again. One whose job has merely waited is not old.
    is_old = speaker.attempt.job.created_at - message.timestamp > DAY
    channels = channels_at_delivery(speaker.task.definition.channels, context.settings, context.host)
    writes: list[Write] = []
    lines = [f"I have not set a reminder: {why}." for why in checked.unset_reminders if not is_old]
    for note in checked.notes:
        if note.kind != "reminder" or note.at is None or (is_old and note.at <= now):
            continue
        when = full_time(note.at, context.settings.timezone)
        try:
            if note.at <= now:
                raise InvalidInput(f"{when} has passed")
            prepared = prepare_reminder(
                board,
                context.host,
                context.settings,
                at=note.at,
                message=note.about,
                channels=channels,
                actor="persona",
            )
        except (InvalidInput, Refused) as error:
            lines.append(f"I have not set a reminder: {error}.")
            continue
        writes += [*prepared.writes, board.notes.put(replace(note, made_id=prepared.reminder.id))]
        lines.append(f"Reminder set for {when}: {note.about}")
    if not lines:
        return Change(speaker.persona)
    writes.append(board.messages.put(replace(message, reminders_handled=True)))
    return _confirm(speaker, "\n".join(dict.fromkeys(lines)), writes, is_the_answer=not checked.has_more)


def _confirm(speaker: Speaker, text: str, writes: list[Write], *, is_the_answer: bool) -> Change:
    board, persona, now = speaker.board, speaker.persona, speaker.board.clock()
    confirmation = ChatMessage(
        id=new_id(now),
        persona_id=persona.id,
        role="persona",
        content=text,
        timestamp=now,
        is_confirmation=True,
    )
    answers: list[Job] = []
    if is_the_answer and persona.human_turns == speaker.request.human_turns:
        answers, persona = answer_jobs(board, persona.id), replace(persona, answer_failure="")
    return Change(
        replace(persona, last_message_at=now),
        [*writes, board.messages.put(confirmation), *map(board.jobs.delete, answers)],
        message_jobs(persona, speaker.task, confirmation, asked_for=True),
    )


def _add_to_directory(board: Blackboard, note: Note) -> list[Write]:
    """Adds a topic or a person that is not known yet, with its note."""
    topics, people, now = board.topics.all(), board.people.all(), board.clock()
    if find_by_name([*topics, *people], note.about):
        return []
    id = new_id(now)
    noted = board.notes.put(replace(note, made_id=id))
    if note.kind == "topic" and len(topics) < board.topics.max_count:
        topic = Topic(id=id, name=note.about, description=note.quote, exposure_at=now)
        return [noted, board.topics.put(talked_about(topic, now))]
    if note.kind == "person" and len(people) < board.people.max_count:
        person = Person(id=id, name=note.about, description=note.quote, exposure_at=now)
        return [noted, board.people.put(talked_about(person, now))]
    return []
