"""Takes each item as a whole: has it changed, and has its answer become yes?"""

from collections.abc import Sequence

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.watches.decide import Candidate, Verdict, decide, whole_candidate
from ivy_heartbeat.watches.evidence import Evidence
from ivy_heartbeat.watches.items import Content, Item
from ivy_heartbeat.watches.state import ANY_TEXT, Answer, Part, Seen, Wait
from ivy_heartbeat.watches.steps import Change, Doubt, Reading, Tally, Turn


class WholeItems(Reading):
    def compare(self, item: Item, seen: Seen) -> tuple[Change, Seen]:
        """Says whether a remembered item needs attention, and what to remember of it meanwhile."""
        if not seen.digest:
            return "new", seen
        if not self.listing.never_change:
            if seen.digest == ANY_TEXT:
                return "baseline" if seen.answer == Answer.UNJUDGED and not seen.waits else "due again", seen
            lines = self.rules.lines(item.read().text)
            if seen.digest != self.rules.digest(lines):
                return "changed", seen
            if self.config.contains and seen.answer == Answer.YES and not (seen.matches or seen.waits):
                seen = replace(seen, matches=len(self.rules.matching(lines)))  # format 2 has no count
        return "due again" if seen.waits or self._is_recheck_due(seen) else "unchanged", seen

    def settle(self, turn: Turn) -> tuple[Seen, Tally]:
        """Deals with an item. Gives what to remember of it, and what came of it."""
        config, seen = self.config, turn.seen
        if turn.is_baseline and self.listing.never_change:  # reading it is costly, and needless
            return turn.fitting(replace(seen, digest=ANY_TEXT, answer=Answer.UNJUDGED)), Tally(baseline=1)
        content = turn.item.read()
        evidence = self.rules.evidence(content)
        # Mails and feed entries are quoted from their start, so their lines need not be remembered.
        lines = () if self.listing.may_return else self.rules.line_digests(evidence.lines)
        digest = self.rules.digest(evidence.lines)
        changed = seen.digest not in (digest, ANY_TEXT)
        settled = replace(seen, digest=digest, lines=lines, waits=Wait.NO, label=None)
        if turn.is_baseline or (not changed and seen.answer == Answer.UNJUDGED):
            return turn.fitting(replace(settled, answer=Answer.UNJUDGED)), Tally(baseline=not seen.waits)
        is_told_entry = config.has_entries and seen.answer == Answer.YES and not self._is_recheck_due(seen)
        if not config.has_question or (is_told_entry and not changed):
            answer = Answer.YES if config.has_entries else Answer.UNJUDGED
            findings = [evidence.finding(self._excerpt(evidence, seen))] if changed else []
            return turn.fitting(replace(settled, answer=answer)), Tally(findings=findings)

        candidate = whole_candidate(evidence, config, self.rules)
        earlier = self._reusable_parts(seen, candidate)
        minute = seen.judged_minute if any(part.answer for part in earlier) else self.context.now // MINUTE
        minute = minute if candidate.texts else 0
        settled = replace(settled, matches=len(candidate.matches), judged_minute=minute)
        turn.fitting(replace(settled, answer=Answer.NO, parts=()), more_parts=len(candidate.texts))
        verdict = decide(candidate, config, turn.ask, earlier)
        if verdict.answer:
            answer, tally = self._news(candidate, verdict, seen, content, changed=changed)
            return replace(settled, answer=answer, parts=verdict.parts), tally
        if verdict.parts != earlier:
            seen = replace(seen, parts=verdict.parts, judged_minute=minute)
        tally = Tally(binary=content.is_binary, waiting=1, waiting_titles=[evidence.title])
        return replace(seen, waits=Wait.IN_QUEUE), tally

    def sample(self, item: Item, seen: Seen | None) -> Evidence:
        """Gives the item for a preview: only what has changed since `seen`, if that is given."""
        evidence = self.rules.evidence(item.read())
        return replace(evidence, lines=self._excerpt(evidence, seen).splitlines()) if seen else evidence

    def _news(
        self, candidate: Candidate, verdict: Verdict, seen: Seen, content: Content, *, changed: bool
    ) -> tuple[Answer, Tally]:
        """Gives the answer to remember, and a finding if the user has not heard it yet."""
        config, evidence, tally = self.config, candidate.evidence, Tally(judged=1, binary=content.is_binary)
        answer, was_told = verdict.answer, seen.answer == Answer.TOLD and not changed
        if answer == Answer.YES:
            is_first_yes = seen.answer != Answer.YES and not was_told
            if is_first_yes or (changed and config.tells_each_change) or self._matches_more(candidate, seen):
                excerpt = self._excerpt(evidence, seen, candidate.matches, verdict.text)
                tally.findings.append(evidence.finding(excerpt))
        elif was_told and not config.recheck:  # with `recheck`, time can make the same text news again
            answer = Answer.TOLD
        elif content.unread:
            answer = Answer.GIVEN_UP
            if changed and seen.answer != Answer.GIVEN_UP:
                tally.give_up(evidence.finding(content.unread), Doubt.UNREAD)
        elif answer == Answer.GIVEN_UP and verdict.text and (changed or seen.answer != Answer.GIVEN_UP):
            tally.give_up(evidence.finding(self.rules.excerpt(verdict.text.splitlines())), Doubt.MODEL)
        return answer, tally

    def _reusable_parts(self, seen: Seen, candidate: Candidate) -> tuple[Part, ...]:
        """Gives what the model has already said of the candidate's texts."""
        parts = {} if self._is_recheck_due(seen) else {part.key: part for part in seen.parts}
        if len(parts) == len(candidate.texts) == 1 and seen.parts[0].invalid_replies:
            # Keep the count of invalid replies when the text changes, or such an item is never given up.
            return tuple(replace(seen.parts[0], key=key) for key in candidate.texts)
        return tuple(parts[key] for key in candidate.texts if key in parts and parts[key].was_asked)

    def _matches_more(self, candidate: Candidate, seen: Seen) -> bool:
        """True if `contains` matches more lines than it did when the answer was last yes."""
        if seen.matches or not candidate.matches:
            return len(candidate.matches) > seen.matches
        # Format 2 stored no count, so see whether a matching line is new.
        return not set(candidate.matches).isdisjoint(self._added(candidate.evidence, seen))

    def _added(self, evidence: Evidence, seen: Seen) -> list[int]:
        return self.rules.added(seen.lines, evidence.lines) if seen.lines else []

    def _excerpt(self, evidence: Evidence, seen: Seen, matches: Sequence[int] = (), judged: str = "") -> str:
        """Quotes the lines that matched, or else those that the model said yes to. New lines come first."""
        lines = evidence.lines
        added = self._added(evidence, seen)
        if matches:
            lines = [lines[index] for index in sorted(set(matches) & set(added)) or matches]
        elif judged:
            new = {lines[index] for index in added}
            lines = [line for line in judged.splitlines() if line in new] or judged.splitlines()
        elif added:
            lines = [lines[index] for index in added]
        elif (removed := len(seen.lines) - len(lines)) > 0:
            return f"({counted(removed, 'line')} removed)"
        repeats_title = (evidence.title, f"Subject: {evidence.title}")
        choices = ([line for line in each if line not in repeats_title] for each in (lines, evidence.lines))
        return self.rules.excerpt(next(filter(None, choices), lines))

    def _is_recheck_due(self, seen: Seen) -> bool:
        period, minutes = self.config.recheck, self.context.now // MINUTE - seen.judged_minute
        return bool(period and seen.parts and minutes * MINUTE >= period)
