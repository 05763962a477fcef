"""Lowers the guards, invariants, channels and updates of one instance to expressions and steps over scalars."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, product
from math import prod
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.rules import FAULT, fault
from workbench.ir.lower.templates import scalars
from workbench.ir.lower.templates.emitter import MOST_STEPS, is_temporary, live_steps
from workbench.ir.lower.templates.entities import Entity, IndexedElement, InstanceView, Namespace, Record, ScalarCell
from workbench.ir.lower.templates.faults import located
from workbench.ir.lower.templates.functions import FunctionInliner
from workbench.ir.lower.templates.scalars import Scalar, Truth, known
from workbench.ir.lower.templates.substitution import Substitution
from workbench.ir.lower.templates.system import INSTANCES_OF, Instance
from workbench.language.templates.parser import parse_selections, parse_terms
from workbench.language.templates.syntax import CodeError, Infix, Numeral, Term
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Code,
    Conditional,
    Expr,
    InState,
    Var,
    all_of,
    any_of,
    negation,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.footprints import targets_in
from workbench.model.machines import VARIANT_MARK, State, Transition
from workbench.model.refs import Ref
from workbench.model.steps import Branch, Step, Updates, rewrite_steps

MOST_SELECTIONS = 20_000


class Test(NamedTuple):
    """A condition, and the conditions under which evaluating it is a fault, by their messages."""

    condition: Expr
    faults: dict[str, Expr]
    rates: dict[Var, int | Expr]  # A constant, or the condition under which the clock runs.

    @property
    def undefined(self) -> Expr:
        return any_of(self.faults.values())


class Labels:
    """Lowers the labels of one state or transition.

    `subject` is what the author calls the element, and `place` is how a fault in a run names it.
    """

    def __init__(self, scope: Namespace, subject: Ref, place: str, instance: Instance | None = None) -> None:
        self._scope = scope
        self._subject = subject
        self._place = place
        self._instance = instance

    def test(self, condition: Expr, part: str) -> Test:
        faults: dict[str, Expr] = {}
        rates: dict[Var, int | Expr] = {}

        def lowered(node: Expr) -> Expr:
            if not isinstance(node, Code):
                return self.renamed(node)
            code = FunctionInliner(f"the {part} of {self._place}")
            code.rates = {} if part == "invariant" else None
            with located(self._subject, part, code.homes):
                holds, speeds = code.truth(_conjoined(node.text), self._scope), code.rates or {}
                (result, *running), found = _without_steps(code, [holds, *map(scalars.as_truth, speeds.values())])
                if any(var.scope != "instance" for each in running for var in variables_in(each)):
                    raise CodeError("a rate can depend only on what the templates declare")
            for (clock, speed), runs in zip(speeds.items(), running, strict=True):
                rates[clock] = speed.low if speed.is_known else runs
            faults.update(found)
            return result

        return Test(rewrite(condition, lowered), faults, rates)

    def channels(self, text: str) -> tuple[list[tuple[Expr, str]], dict[str, Expr]]:
        """Each channel that the text can stand for, with its mark and the condition for it; and the faults."""
        if not text:
            return [(TRUE, "")], {}
        code = FunctionInliner(f"the channel of {self._place}")
        with located(self._subject, "channel", code.homes):
            terms = parse_terms(text[:-1]) if text[-1] in "!?" else ()
            if len(terms) != 1:
                raise CodeError("write one channel, and then ! to send or ? to receive")
            cases = list(_cases(code.entity(terms[0], self._scope), scalars.YES))
            tests, faults = _without_steps(code, [test for test, _ in cases])
        return [(test, name + text[-1]) for test, (_, name) in zip(tests, cases, strict=True)], faults

    def steps(self, steps: Sequence[Step], part: str) -> tuple[Step, ...]:
        lowered: list[Step] = []
        for step in steps:
            if isinstance(step, Updates):
                code = FunctionInliner(f"the {part} of {self._place}")
                with located(self._subject, part, code.homes):
                    for term in parse_terms(step.text):
                        code.perform(term, self._scope)
                    lowered += code.emitter.finished()
            elif isinstance(step, Branch):
                test = self.test(step.condition, part)
                lowered += (Branch(when, (fault(message),)) for message, when in test.faults.items())
                lowered.append(Branch(test.condition, self.steps(step.then, part), self.steps(step.otherwise, part)))
            else:
                lowered += rewrite_steps([step], self.renamed)
        return tuple(lowered)

    def renamed(self, node: Expr) -> Expr:
        """Resolves a name that templates declare, or an instance, as a rule may use them.

        `T is s` is true of some instance.
        """
        found: Entity | None = None
        if isinstance(node, InState) and self._instance and node.machine == self._instance.template.id:
            return InState(self._instance.id, node.state)
        if isinstance(node, InState) and isinstance(members := self._scope.get(INSTANCES_OF + node.machine), Record):
            return any_of(InState(each, node.state) for each in members.fields)
        if isinstance(node, Var) and node.scope == "shared":
            found = self._scope.get(node.name)
        elif (
            isinstance(node, Var)
            and node.scope == "thing"
            and isinstance(owner := self._scope.get(node.owner), InstanceView)
        ):
            found = owner.scope.maps[0].get(node.name)
            if node.name in owner.states:
                return Conditional(InState(owner.id, node.name), TRUE, FALSE)
        if isinstance(found, ScalarCell) and found.type.kind != "channel":
            return found.var
        return found.expression if isinstance(found, Scalar) else node


def lowered_state(state: State, instance: Instance) -> tuple[State, list[Transition]]:
    """Lowers a state, and gives the transitions that report a fault in its invariant."""
    subject = Ref("state", state.id, instance.template.id)
    labels = Labels(instance.scope, subject, f"{instance.id}.{state.id}", instance)
    test = labels.test(state.invariant, "invariant")
    rates = {variables_in(labels.renamed(clock))[0]: rate for clock, rate in state.rates}
    rates |= {clock: Fraction(rate if isinstance(rate, int) else 0) for clock, rate in test.rates.items() if rate != 1}
    lowered = replace(
        state,
        invariant=any_of([test.undefined, test.condition]),
        rates=tuple(rates.items()),
        running=tuple((clock, rate) for clock, rate in test.rates.items() if not isinstance(rate, int)),
        entry=labels.steps(state.entry, "entry steps"),
        exit=labels.steps(state.exit, "exit steps"),
        kept=(),
    )
    return lowered, list(_reports(Transition(f"invariant of {state.id}", state.id, ()), test.faults))


def lowered_transitions(transition: Transition, instance: Instance, rests: bool) -> Iterator[Transition]:
    """A transition for each value of its `select` and each channel that it can use.

    `rests` is false for a pseudo-state.
    """
    subject = Ref("transition", transition.id, instance.template.id)
    place = f"{instance.id}: {transition.source} → {', '.join(transition.targets or (transition.source,))}"
    if transition.sync and (transition.events or transition.after is not None or transition.eager or not rests):
        with located(subject, "channel"):
            raise CodeError("a transition with a channel leaves an ordinary state, and has no other trigger")
    for chosen in _selections(transition.select, instance.scope, subject):
        scope = instance.scope.new_child({name: known(value) for name, value in chosen.items()})
        labels, marks = Labels(scope, subject, place, instance), [f"{name} = {value}" for name, value in chosen.items()]
        guard = labels.test(transition.guard, "guard")
        plain = Transition(_variant(transition.id, marks), transition.source, () if rests else transition.targets)
        yield from _reports(plain, guard.faults)
        if guard.condition == FALSE:
            continue
        channels, faults = labels.channels(transition.sync)
        yield from _reports(plain, {text: all_of([guard.condition, when]) for text, when in faults.items()}, "channel ")
        defined = negation(any_of([guard.undefined, *faults.values()]))
        steps = labels.steps(transition.steps, "updates")
        after = transition.after and rewrite(transition.after, labels.renamed)
        for test, sync in channels:
            if (condition := all_of([defined, test, guard.condition])) != FALSE:
                name = _variant(transition.id, [*marks, sync] if len(channels) > 1 else marks)
                yield replace(
                    transition, id=name, guard=condition, steps=steps, after=after, select="", sync=sync, kept=()
                )


def _variant(transition: str, marks: Sequence[str]) -> str:
    return f"{transition}{VARIANT_MARK}{', '.join(marks)}" if marks else transition


def _reports(like: Transition, faults: dict[str, Expr], kind: str = "") -> Iterator[Transition]:
    for serial, (message, when) in enumerate(faults.items(), 1):
        if when != FALSE:
            yield replace(like, id=_variant(like.id, [f"{kind}fault {serial}"]), guard=when, steps=(fault(message),))


def _selections(text: str, scope: Namespace, subject: Ref) -> list[dict[str, int]]:
    with located(subject, "select"):
        ranges = {each.name.text: FunctionInliner().types.values(each.type, scope) for each in parse_selections(text)}
        if prod(map(len, ranges.values())) > MOST_SELECTIONS:
            raise CodeError(f"it chooses among more than {MOST_SELECTIONS:,} values")
    return [dict(zip(ranges, values, strict=True)) for values in product(*ranges.values())]


def _conjoined(text: str) -> Term:
    first, *others = parse_terms(text) or (Numeral(True),)
    for term in others:
        first = Infix("&&", first, term)
    return first


def _cases(entity: Entity, path: Truth) -> Iterator[tuple[Truth, str]]:
    if isinstance(entity, IndexedElement):
        yield from _cases(entity.then, scalars.conjunction(path, entity.test))
        yield from _cases(entity.otherwise, scalars.conjunction(path, scalars.negated(entity.test)))
    elif isinstance(entity, ScalarCell) and entity.type.kind == "channel":
        yield path, entity.var.name
    else:
        raise CodeError("this is not a channel")


def _without_steps(code: FunctionInliner, tests: Sequence[Truth]) -> tuple[list[Expr], dict[str, Expr]]:
    """The tests with the functions that they call written into them, and the faults on the way."""
    if not code.emitter.steps:
        return [each.expression for each in tests], {}
    steps = live_steps(code.emitter.steps, {var for each in tests for var in variables_in(each.expression)})
    if changed := [var for var in targets_in(steps) if not is_temporary(var) and var != FAULT]:
        raise CodeError(f"this changes {changed[0].name}, and only updates may change anything")
    substitution = Substitution(steps)
    results = [substitution.before(each.expression) for each in tests]
    for each in (*results, *substitution.faults.values()):
        if next(islice(walk(each), MOST_STEPS, None), None):
            raise CodeError("with its functions written out, this condition is too long to check")
    return results, substitution.faults
