"""All the findings on one variable."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TypeAlias

from msgspec import Struct

from workbench.checks.pairwise import wording
from workbench.checks.pairwise.candidate_pairs import Pairing, Usage, pairings
from workbench.checks.pairwise.pair_checks import Answers, PairHit, PairScan, is_wide, pair_key
from workbench.checks.pairwise.shapes import RuleShapes, ShapedRule
from workbench.language.printing import quote
from workbench.model.expressions import Var
from workbench.model.findings import Finding
from workbench.model.report import Undecided
from workbench.workers.conflicts import Answer, ConflictQuestion, Hit

# What two rules have on a variable that they have to themselves, and whether Maude was asked at all.
_Pattern: TypeAlias = tuple[list[tuple[Pairing, Hit]], int]


class VariableFindings(Struct, frozen=True, gc=False):
    findings: list[Finding]
    undecided: Sequence[Undecided]
    pairs: int = 0


class VariableChecker:
    """Works out the findings on one variable at a time.

    Most variables have just two rules, and a fleet repeats the same two, so each such pattern is scanned once.
    """

    def __init__(self, shapes: RuleShapes, arbitrates: bool) -> None:
        self._answers = Answers(shapes)
        self._arbitrates = arbitrates
        self._patterns: dict[Hashable, _Pattern] = {}
        self._waiting: set[Hashable] = set()
        self.put_off = 0  # Variables in this round whose pattern was waiting for answers.

    def new_round(self) -> dict[Hashable, ConflictQuestion]:
        """The questions that the coming scans will want answered."""
        self._answers.new_round()
        self._waiting, self.put_off = set(), 0
        return self._answers.wanted

    def learn(self, answers: Iterable[tuple[Hashable, Answer]]) -> None:
        self._answers.known.update(answers)

    def outcome(self, var: Var, usage: Usage, patience: int) -> VariableFindings | None:
        """The findings on a variable, or None while answers are missing."""
        key = None
        users = {*usage.setters, *usage.readers} if len(usage.setters) + len(usage.readers) <= 4 else ()
        if len(users) == 2 and not is_wide(*users):
            first, second = users
            if second.rule.id < first.rule.id:
                first, second = second, first
            alike = first.rule.then == second.rule.then and first.rule.agent == second.rule.agent
            key = (pair_key(first, second), first.variables.index(var) if var in first.variables else -1, alike)
            if known := self._patterns.get(key):
                findings = [wording.about_pair(pairing, var, PairHit(first, second, hit)) for pairing, hit in known[0]]
                return VariableFindings(findings, (), known[1])
            if key in self._waiting:
                self.put_off += 1
                return None
        scans = []
        for pairing in pairings(var, usage, self._arbitrates):
            scan = PairScan(var, pairing, self._answers, patience)
            scan.run()
            scans.append((pairing, scan))
        if not all(scan.complete for _, scan in scans):
            self._waiting.add(key)
            return None
        listed = {(pairing.advisory, pairing.kind, match): pairing for pairing, scan in scans for match in scan.listed}
        findings = [wording.about_pair(pairing, var, match) for (_, _, match), pairing in listed.items()]
        findings += [wording.about_the_rest(pairing, var, [*scan.folded]) for pairing, scan in scans if scan.folded]
        doubts = [match for pairing, scan in scans if not pairing.advisory for match in scan.undecided]
        pairs = len(set().union(*(scan.pairs for _, scan in scans)))
        if key and not doubts:
            self._patterns[key] = ([(pairing, match.hit) for (_, _, match), pairing in listed.items()], pairs)
        return VariableFindings(findings, [beyond_the_solver(first, second) for first, second, _ in doubts], pairs)


def beyond_the_solver(*entries: ShapedRule) -> Undecided:
    ids = tuple(entry.rule.id for entry in entries)
    message = f"The arithmetic in {' and '.join(map(quote, ids))} is beyond what the solver can decide."
    return Undecided("limit", message, ids)
