"""Checks whether computed and copied writes keep to their variables' declared ranges and types."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

from msgspec.structs import replace

from workbench.checks.pairwise.hidden_bookkeeping import without_bookkeeping
from workbench.checks.pairwise.index import context_of
from workbench.checks.pairwise.questions import ask
from workbench.checks.pairwise.shapes import VariablePositions
from workbench.model.expressions import (
    FALSE,
    NULL,
    TRUE,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    Not,
    Var,
    all_of,
    any_of,
    number,
)
from workbench.model.footprints import machine_steps, reads
from workbench.model.machines import Machine
from workbench.model.plain import Plain, Vocabulary, is_whole
from workbench.model.project import Project
from workbench.model.report import Progress
from workbench.model.rules import STRAY_TEXTS, Rule, Variable
from workbench.model.steps import Step, Write, flatten
from workbench.workers.conflicts import ConflictQuestion, NumberedRule
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

# One of the things that a declaration says.
Promise: TypeAlias = Literal["low", "high", "set", "whole", "type"]
Breach: TypeAlias = tuple[Var, Promise]


class _Trial:
    """A question with its answer. Rules of one shape share it, since comparing questions is slow."""

    def __init__(self, question: ConflictQuestion) -> None:
        self.question = question
        self.breaks: bool | None = None


_Doubt: TypeAlias = tuple[Breach, _Trial | None]  # With no trial, the promise is plainly broken.


class _ComputingRule:
    """A rule with such writes. What it may break depends on what is already given up of the variables that it uses."""

    __slots__ = ("doubts", "rule", "uses", "writes")

    def __init__(self, rule: Rule, writes: list[Write]) -> None:
        self.rule = rule
        self.writes = writes
        self.uses = tuple({*reads(rule), *(step.target for step in writes)})
        self.doubts: dict[tuple[frozenset[Promise] | None, ...], list[_Doubt]] = {}


class RangeInvariants:
    """Finds which declared ranges and types are inductive, and drops the others."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._context: object = None
        self._writers: dict[int, tuple[object, list[_ComputingRule]]] = {}  # By the identity of a rule or machine.
        self._trials: dict[ConflictQuestion, _Trial] = {}
        self._last: tuple[object, tuple[Variable, ...]] = (None, ())  # What was broken, and what that left.

    async def widened(self, project: Project, timeout: float, tell: Callable[[Progress], None]) -> Project:
        typed = {each.var for each in project.variables if each.type not in ("any", "clock", "parameter")}
        typed = {var for var in typed if var.scope not in ("ledger", "monitor")}
        if not typed or all(rule.is_automation for rule in project.rules):
            return project
        if self._context != context_of(project):
            self._context, self._writers, self._trials, self._last = context_of(project), {}, {}, (None, ())
        pending = await in_thread(self._find_writers, project, typed)
        if not pending:
            return project
        users: dict[Var, list[_ComputingRule]] = defaultdict(list)
        for writer in pending:
            for var in writer.uses:
                users[var].append(writer)
        words, broken = Vocabulary(project), dict[Var, frozenset[Promise]]()
        while pending:
            doubts = await in_thread(self._doubts_of, pending, words, broken)
            fresh = list({trial: None for _, trial in doubts if trial and trial.breaks is None})
            answers = await ask(self._pool, [trial.question for trial in fresh], None, timeout, tell)
            for trial, answer in zip(fresh, answers, strict=True):
                trial.breaks = any(hit.topic == "enables" for hit in answer)
            breaches = [breach for breach, trial in doubts if trial is None or trial.breaks]
            for var, promise in breaches:
                broken[var] = broken.get(var, frozenset()) | {promise}
                words.declarations[var] = _without(promise, words.declarations[var])
            pending = list({writer: None for var, _ in breaches for writer in users[var]})
        if broken != self._last[0]:  # The index is quick to recognise the very same declarations.
            self._last = (broken, tuple(words.declarations[each.var] for each in project.variables))
        return replace(project, variables=self._last[1])

    def _find_writers(self, project: Project, typed: set[Var]) -> list[_ComputingRule]:
        def computed(steps: Sequence[Step]) -> list[Write]:
            writes = (step for step in flatten(steps) if isinstance(step, Write) and step.target in typed)
            return [step for step in writes if isinstance(step.value, Var | Arithmetic | Conditional)]

        known, self._writers = self._writers, {}
        parts: list[Rule | Machine] = [*project.rules, *project.machines]
        for each in parts:
            if id(each) in known:
                writers = known[id(each)][1]
            elif isinstance(each, Rule) and not each.is_automation:
                writers = [_ComputingRule(each, writes)] if (writes := computed(each.then)) else []
            else:  # Much can happen between the guard and the write, so the guard is not relied on.
                writes = computed(each.then if isinstance(each, Rule) else machine_steps(each))
                writers = [_ComputingRule(Rule("", then=(step,)), [step]) for step in writes]
            self._writers[id(each)] = (each, writers)
        return [writer for _, writers in self._writers.values() for writer in writers]

    def _doubts_of(
        self, writers: list[_ComputingRule], words: Vocabulary, broken: Mapping[Var, frozenset[Promise]]
    ) -> list[_Doubt]:
        doubts = []
        for writer in writers:
            key = tuple(map(broken.get, writer.uses))
            if key not in writer.doubts:
                writer.doubts[key] = [
                    (breach, self._trials.setdefault(asked, _Trial(asked)) if asked else None)
                    for breach, asked in _doubts(writer, words)
                ]
            doubts += writer.doubts[key]
        return doubts


def _doubts(writer: _ComputingRule, words: Vocabulary) -> Iterator[tuple[Breach, ConflictQuestion | None]]:
    """Each promise that the rule may break, with the question that settles it.

    A rule breaks a promise if it would enable a rule that waits for the breach.
    """
    rule, declared = writer.rule, words.declarations
    integers = {var for var in writer.uses if var in declared and declared[var].type == "integer"}
    integers.update(var for var in writer.uses if var in words.constants and is_whole(words.constants[var], ()))
    for step in writer.writes:
        if step.target in integers and not is_whole(step.value, integers):
            yield (step.target, "whole"), None
    numbering = VariablePositions()
    plain = Plain(words, rule.id, rule.agent, numbering.__getitem__)
    outline = NumberedRule(
        plain.condition(words.assuming(rule.when, rule.then)), plain.steps(without_bookkeeping(rule))
    )
    declarations = numbering.declarations(words)
    for var in dict.fromkeys(step.target for step in writer.writes):
        for promise, breach in _breaches(declared[var]):
            watcher = NumberedRule(plain.condition(breach))
            yield (var, promise), ConflictQuestion("together", (outline, watcher), len(numbering), declarations)


def _breaches(declared: Variable) -> Iterator[tuple[Promise, Expr]]:
    var = declared.var
    is_number = Compare("<=", var, var)
    if declared.low is not None:
        yield "low", Compare("<", var, number(declared.low))
    if declared.high is not None:
        yield "high", Compare(">", var, number(declared.high))
    if declared.initial is not None and declared.type != "any":
        yield "set", Not(is_number if declared.is_numeric else Compare("==", var, var))
    if declared.type == "text":
        yield "type", any_of([is_number, *(Compare("==", var, each) for each in (TRUE, FALSE, NULL))])
    elif declared.is_numeric and declared.values != STRAY_TEXTS:
        yield "type", all_of([Compare("==", var, var), Not(is_number)])
    elif declared.type in ("boolean", "enumeration"):
        yield "type", all_of(Compare("!=", var, each) for each in declared.listed)


def _without(promise: Promise, declared: Variable) -> Variable:
    match promise:
        case "low":
            return replace(declared, low=None)
        case "high":
            return replace(declared, high=None)
        case "set":
            return replace(declared, initial=None)
        case "whole":
            return replace(declared, type="number")
    if declared.is_numeric:  # It stays numeric, so that the spelling of its numbers still does not count.
        return replace(declared, values=STRAY_TEXTS)
    return replace(declared, type="any", values=())
