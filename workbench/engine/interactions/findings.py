"""Collects what the checks find and what they leave open, and words it."""

import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from workbench.engine.abstraction.system import System
from workbench.engine.interactions.race_monitor import NOTHING
from workbench.ir.lower.home.wording import command_by_hand, made_up_event
from workbench.language.printing import in_sentence, shortened, show_event, show_time_of_day, show_value, show_variable
from workbench.model.events import DAY, TIME_OF_DAY
from workbench.model.expressions import UNSET, Value, Var
from workbench.model.findings import FOLD_AFTER, KINDS, SEVERITY_RANKS, Finding, FindingKind, Severity
from workbench.model.folding import with_rest_folded
from workbench.model.home import is_guess
from workbench.model.outcomes import Shown
from workbench.model.refs import Ref
from workbench.model.report import Progress, Reason, Report, Undecided
from workbench.model.traces import Scenario
from workbench.workers.child import report_progress
from workbench.workers.interactions import WHOLE, Share

_REPORT_EVERY_S = 0.3
_OTHER = re.compile(r"other( \d+)?")
_Grade: TypeAlias = tuple[int, bool]  # The least is the worst.


class Ledger:
    """The findings of one share so far, and the rules that it has left undecided.

    `waiting` counts, for each rule, the questions about it that have not been answered yet.
    """

    def __init__(self, system: System, seconds: float, share: Share = WHOLE) -> None:
        self.system = system
        self.share = share
        self.waiting: dict[str, int] = defaultdict(int)
        self._groups: dict[tuple[FindingKind, Var | None], list[Finding]] = defaultdict(list)
        self._named: dict[tuple[FindingKind, Var | None], dict[str, _Grade]] = defaultdict(dict)  # At their worst.
        self._open: dict[tuple[Reason, str], dict[str, None]] = defaultdict(dict)
        self._deadline = time.monotonic() + seconds
        self._next_report = 0.0

    @property
    def is_late(self) -> bool:
        return time.monotonic() > self._deadline

    def title(self, party: Ref) -> str:
        """A rule or machine in a sentence."""
        if party.kind != "rule":
            return f"the machine {party.id}"
        title = rule.title if (rule := self.system.rules.get(party.id)) else party.id
        return in_sentence(title)

    def add(
        self,
        kind: FindingKind,
        message: str,
        parties: Sequence[Ref],
        variable: Var | None = None,
        shown: Shown | None = None,
        severity: Severity | None = None,
        is_relayed: bool = False,
    ) -> None:
        is_advice = kind == "redundant" and (kind, "error") not in self.system.project.settings.severities
        if is_advice and shown and any(map(is_guess, shown.unknowns)):
            return
        rules = tuple(dict.fromkeys(each.id for each in parties if each.kind == "rule"))
        values = shown.values if shown and kind != "env_conflict" else ()
        finding = Finding(
            kind,
            severity or KINDS[kind].severity,
            message[0].upper() + message[1:] if message.startswith("the machine") else message,
            rules,
            variable,
            tuple(each for each in values if each not in (UNSET, NOTHING)),
            shown.example if shown else None,
            tuple(each for each in parties if each.kind != "rule"),
            certain=not (shown and shown.unknowns),
            unknowns=tuple(dict.fromkeys(map(shortened, shown.unknowns))) if shown else (),
            is_relayed=is_relayed and len(rules) == 2,
        )
        self._groups[kind, variable].append(finding)
        named, grade = self._named[kind, variable], _grade(finding.severity, finding.certain)
        named.update({rule: min(named.get(rule, grade), grade) for rule in rules})

    def would_fold(
        self, kind: FindingKind, variable: Var | None, parties: Iterable[Ref], severity: Severity | None, certain: bool
    ) -> bool:
        """Whether one more finding would only be folded, and say nothing worse of any rule."""
        if len(self._groups[kind, variable]) <= FOLD_AFTER:
            return False
        named, grade = self._named[kind, variable], _grade(severity or KINDS[kind].severity, certain)
        return all(each.id in named and named[each.id] <= grade for each in parties)

    def leave_open(self, reason: Reason, message: str, rules: Iterable[str]) -> None:
        self._open[reason, message].update(dict.fromkeys(rules))

    def tell(self, text: str, at_once: bool = False) -> None:
        """Hands on what is known so far, so that a cancel keeps it."""
        if at_once or time.monotonic() > self._next_report:
            started = time.monotonic()
            report_progress(Progress(text, so_far=self.report()))
            self._next_report = time.monotonic() + max(_REPORT_EVERY_S, 20 * (time.monotonic() - started))

    def report(self) -> Report:
        findings = with_rest_folded(each for group in self._groups.values() for each in group)
        entries = [Undecided(reason, message, tuple(rules)) for (reason, message), rules in self._open.items()]
        if waiting := tuple(rule for rule, count in self.waiting.items() if count):
            entries.append(Undecided("timeout", "The time limit was reached.", waiting))
        return Report(tuple(findings), unverified=tuple(entries))


def _grade(severity: Severity | None, certain: bool) -> _Grade:
    return SEVERITY_RANKS[severity], not certain


def written(value: Value, is_constant: bool) -> str:
    """A written value in words. One that the search only picked is not named."""
    return "a computed value" if not is_constant and (value.is_number or _is_made_up(value)) else show_value(value)


def occasion(scenario: Scenario, first: bool = False) -> str:
    """The last outside event of an example, or its first, as the start of a sentence."""
    start = dict(scenario.start).get(TIME_OF_DAY)
    now = start.data if start else 0
    told = []
    for move in scenario.moves:
        now += move.delay
        if move.kind == "input" and move.event:
            told.append(made_up_event(move.event, dict(move.values)) or f"On the event {show_event(move.event)}")
        elif move.kind == "input":
            var, value = move.values[0]
            to = "" if _is_made_up(value) else f" to {show_value(value)}"
            told.append(command_by_hand(var) or f"When {show_variable(var)} changes{to}")
        elif not move.fired and move.event in ("midnight", "sunrise", "sunset"):
            is_fixed = move.event == "midnight"
            told.append(f"At {show_time_of_day(int(now) % DAY)}" if is_fixed else f"Around {move.event}")
        elif move.fired and move.fired[0].kind == "transition" and move.event and not told:
            told.append(f"On the event {show_event(move.event)}")
    return told[0 if first else -1] if told else "When their conditions hold"


def _is_made_up(value: Value) -> bool:
    """Whether it stands for all the values that no rule names, or is a monitor's mark for none."""
    return value.kind == "unset" or value == NOTHING or bool(_OTHER.fullmatch(str(value.data)))
