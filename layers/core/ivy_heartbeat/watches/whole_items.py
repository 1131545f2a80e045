"""Examines items as a whole: has it changed, and has its answer become yes?"""

from ivy_heartbeat.model.clock import MINUTE
from ivy_heartbeat.model.record import replace
from ivy_heartbeat.model.text import counted
from ivy_heartbeat.watches.evidence import Evidence
from ivy_heartbeat.watches.items import (
    DIGEST_LENGTH,
    LINE_DIGEST_LENGTH,
    Content,
    Item,
    added_lines,
    line_digests,
    split_text,
    wrapped,
)
from ivy_heartbeat.watches.judge import MAX_JUDGED_CHARS
from ivy_heartbeat.watches.state import ANY_TEXT, GIVEN_UP, NO, TOLD, UNJUDGED, YES, Seen
from ivy_heartbeat.watches.steps import Change, Doubt, Examiner

_CONTEXT_LINES = 2  # on each side of a match, when `contains` picks from a long item


class WholeItems(Examiner):
    def change(self, item: Item) -> Change:
        seen = self.remembered(item)
        if not seen.digest:
            return "baseline" if self.joins_baseline(item) else "new"
        if not self.listing.never_change:
            if seen.digest == ANY_TEXT:
                return "baseline" if seen.answer == UNJUDGED and not seen.waits else "due again"
            evidence = self.rules.evidence(item.read())
            if seen.digest != evidence.digest:
                return "changed"
            if self.config.contains and seen.answer == YES and not (seen.matches or seen.waits):
                # Format 2 did not store the count.
                counted_matches = replace(seen, matches=len(self.rules.matching(evidence.lines)))
                if self.seen.has_room(item.key, counted_matches):
                    self.seen.put(item.key, counted_matches)
        return "due again" if seen.waits or self._is_recheck_due(seen) else "unchanged"

    def examine(self, item: Item) -> None:
        seen = self.remembered(item)
        is_baseline = self.joins_baseline(item)
        if self.listing.never_change:  # so reading it is costly, and can often be spared
            if is_baseline:
                return self._remember(item, replace(seen, digest=ANY_TEXT, answer=UNJUDGED))
            if self.asker.stopped_by and (seen.waits or not self.config.contains):
                return self.postpone(item)
        content = item.read()
        evidence = self.rules.evidence(content)
        changed = not is_baseline and seen.digest not in (evidence.digest, ANY_TEXT)
        keeps_lines = not self.listing.may_return  # mail and feed entries are quoted from their start
        lines = line_digests(evidence.lines, self.line_limit) if keeps_lines else ""
        settled = replace(seen, digest=evidence.digest, lines=lines, waits=0, label=None)
        if is_baseline or (not changed and seen.answer == UNJUDGED):
            return self._remember(item, replace(settled, answer=UNJUDGED))
        is_told_entry = self.config.has_entries and seen.answer == YES and not self._is_recheck_due(seen)
        if self.config.has_question and (changed or not is_told_entry):
            self.tally.binary += content.is_binary
            return self._answer(item, content, evidence, settled, changed=changed)
        if self.reserve_room(
            item, settled := replace(settled, answer=YES if self.config.has_entries else UNJUDGED)
        ):
            self.seen.put(item.key, settled)
            if changed:
                self.tally.tell(evidence.finding(self._excerpt(evidence, seen)))
        return None

    def sample(self, item: Item, change: Change) -> Evidence:
        evidence = self.rules.evidence(item.read())
        if change != "changed":
            return evidence
        return replace(evidence, lines=self._excerpt(evidence, self.remembered(item)).splitlines())

    def _remember(self, item: Item, seen: Seen) -> None:
        if self.reserve_room(item, seen):
            self.tally.baseline += not self.remembered(item).waits
            self.seen.put(item.key, seen)

    def _answer(
        self, item: Item, content: Content, evidence: Evidence, settled: Seen, *, changed: bool
    ) -> None:
        """Answers the watch's question, and tells the item if the answer is news."""
        seen = self.remembered(item)
        matches = self.rules.matching(evidence.lines) if self.config.contains else None
        texts = self._texts_to_judge(evidence, matches) if self.config.ask and matches != [] else {}
        settled = replace(settled, answer=YES if matches else NO, matches=len(matches or ()))
        largest = replace(settled, judged_minute=self._minute, parts=seen.parts[: DIGEST_LENGTH + 1])
        growth = (DIGEST_LENGTH + 2) * (len(texts) - bool(largest.parts))
        if not self.reserve_room(item, largest, growth):
            return
        deciding_text = ""
        if texts:
            judged, answer, deciding_text = self._ask(evidence, texts, seen)
            if not answer:
                self.seen.put(item.key, judged)
                self.postpone(item, evidence.title)
                return
            settled = replace(settled, answer=answer, parts=judged.parts, judged_minute=judged.judged_minute)
        else:
            settled = replace(settled, parts="", judged_minute=0)
        is_told = seen.answer == TOLD and not changed
        if settled.answer == YES:
            has_more = (changed and self.config.tells_each_change) or self._matches_more(
                evidence, seen, matches
            )
            if has_more or not (seen.answer == YES or is_told):
                self.tally.tell(evidence.finding(self._excerpt(evidence, seen, matches, deciding_text)))
        elif is_told and not self.config.recheck:  # with `recheck`, time can make the same text news again
            settled = replace(settled, answer=TOLD)
        elif content.unread:
            settled = replace(settled, answer=GIVEN_UP)
            if changed and seen.answer != GIVEN_UP:
                self.tally.give_up(evidence.finding(content.unread), Doubt.UNREAD)
        elif settled.answer == GIVEN_UP and deciding_text and (changed or seen.answer != GIVEN_UP):
            self.tally.give_up(evidence.finding(self.rules.excerpt(deciding_text.splitlines())), Doubt.MODEL)
        self.seen.put(item.key, settled)
        self.tally.judged += 1

    def _matches_more(self, evidence: Evidence, seen: Seen, matches: list[int] | None) -> bool:
        """True if `contains` matches more lines than it did when the answer was last yes."""
        if seen.matches or not matches:
            return len(matches or ()) > seen.matches
        return not set(matches).isdisjoint(self._added(evidence, seen))  # no count is stored

    def _added(self, evidence: Evidence, seen: Seen) -> list[int]:
        return (
            added_lines(seen.lines, evidence.lines, ignore_order=self.config.ignore_order)
            if seen.lines
            else []
        )

    def _texts_to_judge(self, evidence: Evidence, matches: list[int] | None) -> dict[str, str]:
        """Gives the texts to put to the model, by their digests: the item, or the parts of a long one."""
        lines = evidence.lines
        if matches and sum(len(line) + 1 for line in lines) > MAX_JUDGED_CHARS:
            lines = [piece for line in lines for piece in wrapped(line, MAX_JUDGED_CHARS // 12)]
            around = range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
            picked = {index + step for index in self.rules.matching(lines) for step in around}
            lines = [line for index, line in enumerate(lines) if index in picked] or lines
        return {self.rules.digest(text.splitlines()): text for text in split_text(lines, MAX_JUDGED_CHARS)}

    def _ask(self, evidence: Evidence, texts: dict[str, str], seen: Seen) -> tuple[Seen, str, str]:
        """Asks about the texts that have no verdict yet, until one of them is a yes.

        Gives `seen` with the verdicts so far, the item's answer (empty if it has to wait), and the text that
        decided it.
        """
        earlier = {} if self._is_recheck_due(seen) else seen.verdicts
        kept = {key: earlier[key] for key in texts if key in earlier}
        if len(earlier) == len(texts) == 1 and not kept and (count := next(iter(earlier.values()))).isdigit():
            kept = dict.fromkeys(texts, count)  # an item that keeps changing must not confuse for ever
        verdicts = dict(kept)
        for key, text in texts.items():
            if YES in verdicts.values():
                break
            if verdict := self.asker.verdict(evidence, text, verdicts.get(key, "")):
                verdicts[key] = verdict
        is_complete = len(verdicts) == len(texts) and not any(map(str.isdigit, verdicts.values()))
        if not is_complete and YES not in verdicts.values():
            # Giving up waits for the other parts, so that it is told in the commit that settles the item.
            verdicts = {
                key: kept.get(key, "") if verdict == GIVEN_UP else verdict
                for key, verdict in verdicts.items()
            }
            if verdicts == kept:
                return seen, "", ""
        judged_minute = seen.judged_minute if {YES, NO, GIVEN_UP} & set(kept.values()) else self._minute
        seen = replace(seen.with_verdicts(verdicts), judged_minute=judged_minute)
        for key, verdict in verdicts.items():
            if verdict == YES:
                return seen, YES, texts[key]
        if not is_complete:
            return seen, "", ""
        given_up = [key for key, verdict in verdicts.items() if verdict == GIVEN_UP]
        newly = next((texts[key] or evidence.title for key in given_up if kept.get(key) != GIVEN_UP), "")
        return seen, GIVEN_UP if given_up else NO, newly

    def _excerpt(
        self, evidence: Evidence, seen: Seen, matches: list[int] | None = None, deciding_text: str = ""
    ) -> str:
        """Quotes the lines that matched, or else those that the model said yes to. New lines come first."""
        lines = evidence.lines
        added = self._added(evidence, seen)
        if matches:
            lines = [lines[index] for index in sorted(set(matches) & set(added)) or matches]
        elif deciding_text:
            judged = deciding_text.splitlines()
            new = {lines[index] for index in added}
            lines = [line for line in judged if line in new] or judged
        elif added:
            lines = [lines[index] for index in added]
        elif (removed := len(seen.lines) // LINE_DIGEST_LENGTH - len(lines)) > 0:
            return f"({counted(removed, 'line')} removed)"
        repeats_title = (evidence.title, f"Subject: {evidence.title}")
        choices = ([line for line in each if line not in repeats_title] for each in (lines, evidence.lines))
        return self.rules.excerpt(next(filter(None, choices), lines))

    def _is_recheck_due(self, seen: Seen) -> bool:
        period = self.config.recheck
        return bool(period and seen.parts and (self._minute - seen.judged_minute) * MINUTE >= period)

    @property
    def _minute(self) -> int:
        return self.context.now // MINUTE
