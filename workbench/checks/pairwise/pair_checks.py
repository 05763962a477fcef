"""Goes through the pairs of one variable. Past a limit it only looks for one partner for each further rule."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from workbench.checks.pairwise.candidate_pairs import Pairing, Side
from workbench.checks.pairwise.implication import may_imply
from workbench.checks.pairwise.shapes import RuleShapes, ShapedRule
from workbench.model.expressions import Var
from workbench.model.findings import FOLD_AFTER
from workbench.workers.conflicts import Answer, ConflictQuestion, Hit

_ADVISORY_TRIES = 16  # Partners that are tried for each rule, where the finding would block nothing.
_ON_THE_PAIR = ("covers",)  # Topics that name no variable.
_ON_A_VARIABLE = ("clash", "calls", "shadows", "reshapes")
_WIDE = 16  # Variables of a rule.
_DIRECTED = ("enables", "escalates")


class PairHit(NamedTuple):
    """A hit, and the rules in the order of the question."""

    first: ShapedRule
    second: ShapedRule
    hit: Hit


def pair_key(first: ShapedRule, second: ShapedRule) -> Hashable:
    """The two shapes, and which variables they share."""
    mine = first.variables
    if len(mine) > _WIDE:
        positions = {var: position for position, var in enumerate(mine)}
        return (first.shape, second.shape, *[positions.get(var, -1) for var in second.variables])
    return (first.shape, second.shape, *[mine.index(var) if var in mine else -1 for var in second.variables])


def is_wide(first: ShapedRule, second: ShapedRule) -> bool:
    return len(first.variables) + len(second.variables) > _WIDE


class _WideAnswer:
    """The hits of two rules with many variables, each of which is scanned in turn."""

    def __init__(self, first: ShapedRule, second: ShapedRule, answer: Answer) -> None:
        self.variables = first.variables_with(second)
        self.general: list[Hit] = []
        self.by_variable: dict[Var, list[Hit]] = defaultdict(list)
        for hit in answer:
            is_local = hit.topic in _ON_A_VARIABLE
            (self.by_variable[self.variables[int(hit.subject)]] if is_local else self.general).append(hit)


class Answers:
    """What Maude said about pairs of shapes, and what it has yet to be asked."""

    def __init__(self, shapes: RuleShapes) -> None:
        self._shapes = shapes
        self.known: dict[Hashable, Answer] = {}
        self.wanted: dict[Hashable, ConflictQuestion] = {}
        self._wide: dict[tuple[ShapedRule, ShapedRule], _WideAnswer | None] = {}

    def new_round(self) -> None:
        self.wanted, self._wide = {}, {}

    def on_variable(
        self, first: ShapedRule, second: ShapedRule, var: Var
    ) -> tuple[Sequence[Hit], Sequence[Var]] | None:
        """The hits that may concern the variable, and the variable at each position. None while they are missing."""
        if not is_wide(first, second):
            answer = self._about(first, second)
            return None if answer is None else (answer, first.variables_with(second) if answer else ())
        if (first, second) not in self._wide:
            answer = self._about(first, second)
            self._wide[first, second] = None if answer is None else _WideAnswer(first, second, answer)
        wide = self._wide[first, second]
        return None if wide is None else ([*wide.by_variable.get(var, ()), *wide.general], wide.variables)

    def _about(self, first: ShapedRule, second: ShapedRule) -> Answer | None:
        key = pair_key(first, second)
        answer = self.known.get(key)
        if answer is None and key not in self.wanted:
            self.wanted[key] = self._shapes.question(first, second)
        return answer


class PairScan:
    """One pass with the answers at hand. If it is not `complete`, it is run again once the wanted ones are there.

    It hopes that each missing answer is a finding, and asks `patience` times more in case it is not.
    """

    def __init__(self, var: Var, pairing: Pairing, answers: Answers, patience: int) -> None:
        self.listed: list[PairHit] = []
        self.folded: dict[ShapedRule, None] = {}
        self.undecided: list[PairHit] = []
        self.complete = True
        self.pairs: set[tuple[ShapedRule, ShapedRule]] = set()
        self._var = var
        self._pairing = pairing
        self._answers = answers
        self._patience = patience
        self._shown: set[tuple[ShapedRule, ShapedRule]] = set()

    def run(self) -> None:
        if self._list():
            return
        left, right = self._pairing.left, self._pairing.right
        for side in (left,) if left is right else (left, right):
            self._fold(side)

    def _list(self) -> bool:
        """Lists the hits of the candidate pairs up to a limit, and says whether that was all of them."""
        pairing, hopes = self._pairing, 0
        seen: set[tuple[ShapedRule, ShapedRule]] = set()
        for member in pairing.left.members:
            for tries, partner in enumerate(pairing.partners(member, pairing.left)):
                if pairing.advisory and tries == _ADVISORY_TRIES:
                    break
                if (pair := self._pair(member[0], partner)) in seen:
                    continue
                seen.add(pair)
                match = self._match(*pair)
                if match is True:
                    hopes += 1
                elif match:
                    if len(self.listed) == FOLD_AFTER:
                        return False
                    self.listed.append(match)
                    self._shown.add(pair)
                if hopes > (FOLD_AFTER + 1) * self._patience:
                    return False
        return True

    def _fold(self, side: Side) -> None:
        pairing = self._pairing
        for member in side.members:
            entry, hopes = member[0], 0
            for tries, partner in enumerate(() if entry in self.folded else pairing.partners(member, side)):
                pair = self._pair(entry, partner) if side is pairing.left else self._pair(partner, entry)
                match = None if pair in self._shown else self._match(*pair)
                hopes += match is True
                if isinstance(match, PairHit):
                    self.folded.update(dict.fromkeys(pair))
                    break
                if hopes == self._patience or (pairing.advisory and tries == _ADVISORY_TRIES):
                    break

    def _pair(self, cause: ShapedRule, other: ShapedRule) -> tuple[ShapedRule, ShapedRule]:
        return (cause, other) if self._pairing.topic in _DIRECTED or cause.rule.id < other.rule.id else (other, cause)

    def _match(self, cause: ShapedRule, other: ShapedRule) -> PairHit | bool:
        """The hit of two rules, or False if they have none, or True while the answer is missing."""
        topic = self._pairing.topic
        first, second = (cause, other) if cause.rule.id < other.rule.id else (other, cause)
        if topic == "covers" and not (may_imply(first, second) or may_imply(second, first)):
            return False
        self.pairs.add((first, second))
        answer = self._answers.on_variable(first, second, self._var)
        if answer is None:
            self.complete = False
            return True
        for hit in answer[0]:
            if hit.topic != topic or (topic in _DIRECTED and hit.by_second == (first is cause)):
                continue
            var = self._var if topic in _ON_THE_PAIR else answer[1][int(hit.subject)]
            if var == self._var:
                if hit.certain:
                    return PairHit(first, second, hit)
                self.undecided.append(PairHit(first, second, hit))
            elif topic in _DIRECTED and hit.certain and var.scope == self._var.scope:
                return False  # A cascade is reported once, under the first variable that it goes through.
        return False
