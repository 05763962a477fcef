"""Rewrites conditions and steps into the normal form that the engine takes, called their plain form.

Predicates, state tests and unknowns become tests of variables; grants and physical effects become writes.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    InState,
    Not,
    Or,
    Predicate,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    conjuncts,
    first_cases,
    number,
    variables_in,
)
from workbench.model.footprints import Influence
from workbench.model.machines import TOP, Hierarchy
from workbench.model.misfits import Misfits
from workbench.model.project import Project
from workbench.model.rules import Agent, Effect, Variable
from workbench.model.steps import (
    HIGH_IMPACT,
    Announce,
    Approval,
    Branch,
    Grant,
    Invoke,
    Raise,
    Script,
    Step,
    ToolCall,
    Write,
    expressions_in,
)


class Drift(Struct, frozen=True, gc=False):
    """A reading is pushed up or down, to whatever value `outcome` has."""

    target: Var
    outcome: Var
    rises: bool


class Argument(Struct, frozen=True, gc=False):
    key: Var  # One key of one tool of one agent.
    value: Expr


class Call(Struct, frozen=True, gc=False):
    high_impact: bool
    jurisdiction: str


class Granted(Struct, frozen=True, gc=False):
    capability: Var
    shape: str


class Observation(Struct, frozen=True, gc=False):
    """A step that changes nothing. `ir/observations.py` has its kinds."""


PlainStep: TypeAlias = Step | Drift | Argument | Call | Granted | Observation
Namer: TypeAlias = Callable[[Var], Var]


_RESTING = ("normal", "parallel", "final", "join")
_ZERO = Value("integer", 0)


def is_numeric(expression: Expr, declarations: Mapping[Var, Variable]) -> bool:
    """Whether it is a number whose spelling does not count, because it is computed or declared."""
    if isinstance(expression, Var):
        return expression in declarations and declarations[expression].is_numeric
    return isinstance(expression, Arithmetic)


def is_whole(expression: Expr, integers: Container[Var]) -> bool:
    """Whether it cannot be a fraction, as long as those variables are not."""
    if isinstance(expression, Arithmetic):
        sides = (expression.left, expression.right)
        if expression.operator in ("/", "//"):
            return expression.operator == "//"
        return all(is_whole(each, integers) for each in sides)
    if isinstance(expression, Conditional):
        return is_whole(expression.then, integers) and is_whole(expression.otherwise, integers)
    if isinstance(expression, Value):
        return not expression.is_number or expression.data.denominator == 1
    return expression in integers


def region_variable(machine: str, state: str) -> Var:
    """The variable of a composite state.

    It holds the id of the state's active child, and is unset while the state is inactive.
    """
    return Var("state", machine, state)


def flatten_plain(steps: Iterable[PlainStep]) -> list[PlainStep]:
    """The steps and all those inside them, in reading order."""
    flat: list[PlainStep] = []
    _flatten_into(flat, steps)
    return flat


def _flatten_into(flat: list[PlainStep], steps: Iterable[PlainStep]) -> None:
    # Nested generators would hand each step up through every branch around it.
    for step in steps:
        flat.append(step)
        if type(step) is Branch:
            _flatten_into(flat, step.then)
            _flatten_into(flat, step.otherwise)


def variables_of(steps: Sequence[PlainStep], targets: bool = True) -> Iterator[Var]:
    # The steps that wake the listeners of a write are the same objects wherever it is made.
    for step in {id(each): each for each in flatten_plain(steps)}.values():
        if type(step) is Write:
            yield from () if type(step.value) is Value else variables_in(step.value)
            if targets:
                yield step.target
        elif type(step) is Branch:
            yield from variables_in(step.condition)
        elif isinstance(step, Drift):
            yield from (step.target, step.outcome)
        elif isinstance(step, Announce):
            yield from (var for _, value in step.arguments or () for var in variables_in(value))
        elif isinstance(step, Argument):
            yield from variables_in(step.value)


def branch(condition: Expr, then: Sequence[PlainStep], otherwise: Sequence[PlainStep] = ()) -> Branch:
    return Branch(condition, tuple(then), tuple(otherwise))  # type: ignore[arg-type]


class Vocabulary:
    """What a valid project declares, for putting its parts in plain form."""

    def __init__(self, project: Project) -> None:
        self.declarations = {each.var: each for each in project.variables}
        self.constants = {
            each.var: number(each.initial.data)
            for each in project.variables
            if each.type == "parameter" and each.initial is not None
        }
        self._parameters = {each.var for each in project.variables if each.type == "parameter"}
        self.assumed = [
            each for each in conjuncts(project.initially) if self._parameters.issuperset(variables_in(each))
        ]
        self.hierarchies = {machine.id: Hierarchy(machine) for machine in project.machines}
        self.unknowns: dict[Var, str] = {}  # The variables that stand for what is not understood, with its text.
        self.influence = Influence(project)
        self.effects = self.influence.effects
        self.misfits = Misfits(project)
        self.is_entity = project.is_entity

    def assuming(self, condition: Expr, steps: Sequence[Step] = ()) -> Expr:
        """The condition, with the project's constraints on parameters if the condition or the steps read any."""
        if self.assumed and not self._parameters.isdisjoint([*variables_in(condition), *variables_of(steps)]):
            return all_of([condition, *self.assumed])
        return condition

    def in_state(self, machine: str, state: str) -> list[tuple[Var, Value]]:
        """The values that the region variables have while the state is active, innermost first."""
        hierarchy, tests = self.hierarchies[machine], []
        for child, parent in zip((state, *hierarchy.ancestors(state)), hierarchy.ancestors(state), strict=False):
            if not hierarchy.is_parallel(parent):
                region = region_variable(machine, parent)
                if region not in self.declarations:
                    # No rule fires while a machine passes through a choice or another pseudo-state.
                    children = tuple(each.id for each in hierarchy.children(parent) if each.kind in _RESTING)
                    initial = Value("text", children[0]) if parent == TOP and children else None
                    self.declarations[region] = Variable(region, "enumeration", children, initial=initial)
                tests.append((region, Value("text", child)))
        return tests


class Plain:
    """Rewrites the parts of one rule, transition or property. `name` may rename every variable on the way."""

    __slots__ = ("_occurrences", "_shares_unknowns", "agent", "name", "owner", "physical", "unknowns", "vocabulary")

    def __init__(
        self,
        vocabulary: Vocabulary,
        owner: str,
        agent: Agent | None = None,
        name: Namer = lambda var: var,
        *,
        each_unknown_apart: bool = False,
    ) -> None:
        self._occurrences: dict[str, list[Unknown]] = {}
        self._shares_unknowns = not each_unknown_apart
        self.vocabulary = vocabulary
        self.owner = owner
        self.agent = agent
        self.name = name
        self.physical: tuple[Var, ...] = ()  # What physical effects write.
        self.unknowns: tuple[str, ...] = ()

    def condition(self, condition: Expr) -> Expr:
        if isinstance(condition, Compare):
            is_simple = isinstance(condition.left, Var) and isinstance(condition.right, Value)
            if not is_simple and (cases := first_cases(condition)):
                test, then, otherwise = cases
                return self.condition(Or((And((test, then)), And((Not(test), otherwise)))))
            return Compare(condition.operator, self.value(condition.left), self.value(condition.right))
        if isinstance(condition, And | Or):
            return type(condition)(tuple(map(self.condition, condition.operands)))
        if isinstance(condition, Not):
            return Not(self.condition(condition.operand))
        if isinstance(condition, Predicate):
            return self.condition(condition.meaning)
        if isinstance(condition, InState):
            tests = self.vocabulary.in_state(condition.machine, condition.state)
            return all_of(Compare("==", self.name(region), child) for region, child in tests)
        return condition if isinstance(condition, Value) else Compare("==", self.value(condition), TRUE)

    def value(self, value: Expr, target: Var | None = None) -> Expr:
        if isinstance(value, Var):
            constants = self.vocabulary.constants
            return constants[value] if constants and value in constants else self.name(value)
        if isinstance(value, Arithmetic):
            return Arithmetic(value.operator, self.value(value.left), self.value(value.right))
        if isinstance(value, Conditional):
            then, otherwise = self.value(value.then, target), self.value(value.otherwise, target)
            return Conditional(self.condition(value.test), then, otherwise, discrete=True)
        if isinstance(value, Unknown):
            self.unknowns += (value.text,)
            like = self.vocabulary.declarations.get(target) if target else None
            text = f"{target.owner} {target.name} := {value.text}".lstrip() if target and like else value.text
            serial = self._occurrence(value, text)
            name = f"{text} ({serial})" if serial > 1 else text
            self.vocabulary.unknowns[Var("hidden", self.owner, name)] = value.text
            return self._outcome(name, like)
        return value

    def _occurrence(self, unknown: Unknown, text: str) -> int:
        """Numbers the places of an unknown's text, from 1.

        The same text in two places has two outcomes. One place may be asked for again, as a priority does.
        """
        seen = self._occurrences.setdefault(text, [])
        position = next((at for at, each in enumerate(seen) if each is unknown and self._shares_unknowns), len(seen))
        seen[position : position + 1] = [unknown]
        return position + 1

    def steps(self, steps: Sequence[Step], later: Sequence[Step] = ()) -> tuple[PlainStep, ...]:
        """Puts steps in plain form. `later` are those that follow the branch that these are in."""
        plain: list[PlainStep] = []
        for position, step in enumerate(steps):
            if isinstance(step, Write) and not isinstance(step.value, Value) and (cases := first_cases(step.value)):
                step = Branch(cases[0], (Write(step.target, cases[1]),), (Write(step.target, cases[2]),))
            if isinstance(step, Write):
                has_effects = step.target in self.vocabulary.effects
                if has_effects and _stands(step, rest := (*steps[position + 1 :], *later)):
                    plain += self._unless_replaced(step, rest)
                # A write that is replaced unread is left out, or the next one would look like a change.
                elif not has_effects or _is_read(step.target, rest):
                    plain.append(Write(self.name(step.target), self.value(step.value, step.target)))
            elif isinstance(step, Branch):
                rest = (*steps[position + 1 :], *later) if self.vocabulary.effects else ()
                test = self.condition(step.condition)
                plain.append(branch(test, self.steps(step.then, rest), self.steps(step.otherwise, rest)))
            elif isinstance(step, Invoke):
                for effect in self.vocabulary.effects.get(Invoke(step.thing, step.command), ()):
                    plain += self._effect(effect, ())
            elif isinstance(step, Approval | Raise):
                plain.append(step)
            elif isinstance(step, Announce):
                given = step.arguments and tuple((key, self.value(value)) for key, value in step.arguments)
                plain.append(Announce(step.message, given))
            elif isinstance(step, Script):
                self.unknowns += (step.text,)
            elif isinstance(step, Grant) and self.agent:
                capability = self.name(Var("capability", self.agent.tenant, step.capability))
                plain += (Write(capability, TRUE), Granted(capability, step.shape))
            elif isinstance(step, ToolCall):
                plain.append(Call(step.capability == HIGH_IMPACT, step.jurisdiction))
                caller = f"{self.agent!r} {step.tool!r}"
                plain += [
                    Argument(self.name(Var("hidden", caller, f"{step.tool}({key})")), self.value(value))
                    for key, value in step.arguments
                ]
        return tuple(plain)

    def _unless_replaced(self, write: Write, later: tuple[Step, ...]) -> list[PlainStep]:
        """A write with its effects, unless a later branch replaces it unread.

        Such a default never gets to the device.
        """
        branches = tuple(takewhile(lambda step: not _is_read(write.target, [step]), later))
        writes = self.vocabulary.influence.foreseen_writes(branches, (write,))
        replaced = any_of(test for target, test in writes if target == write.target and test != TRUE)
        steps = self._with_effects(write, ())
        return steps if replaced == FALSE else [branch(self.condition(Not(replaced)), steps)]

    def _with_effects(self, write: Write, causes: tuple[Effect, ...]) -> list[PlainStep]:
        """A write with its physical effects.

        Effects stand before the write, whose old value they test, unless they change what it reads or writes.
        """
        effects = list(self._effects_of_write(write, causes))
        plain = Write(self.name(write.target), self.value(write.value, write.target))
        changed = (step.target for step in flatten_plain(effects) if isinstance(step, Write | Drift))
        if {*variables_of([plain])}.isdisjoint(changed):
            return [*effects, plain]
        chain: PlainStep = plain
        for test in dict.fromkeys(each.condition for each in effects):
            caused = [step for each in effects if each.condition == test for step in each.then]
            chain = branch(test, [plain, *caused], [chain])
        return [chain]

    def _effects_of_write(self, write: Write, causes: tuple[Effect, ...]) -> Iterator[Branch]:
        """The effects of a write, each under the test that the value changes.

        A lamp that is already on adds no light.
        """
        for effect in self.vocabulary.effects.get(write.target, ()):
            assert isinstance(effect.cause, Write)
            wanted = effect.cause.value
            spelled_alike = not is_numeric(write.target, self.vocabulary.declarations)
            certain = isinstance(write.value, Value) and spelled_alike
            if effect in causes or (certain and write.value != wanted):
                continue
            tests = [self.condition(Not(Compare("==", write.target, wanted)))]
            if not certain:
                written = self.value(write.value, write.target)
                tests.append(Compare("==", written if spelled_alike else Arithmetic("+", written, _ZERO), wanted))
            yield branch(all_of(tests), self._effect(effect, causes))

    def _effect(self, effect: Effect, causes: tuple[Effect, ...]) -> list[PlainStep]:
        target = self.name(effect.target)
        self.physical += (target,)
        if effect.value is not None and effect.change == "sets":
            return self._with_effects(Write(effect.target, effect.value), (*causes, effect))
        reading = self.vocabulary.declarations.get(effect.target, Variable(effect.target))
        like = replace(reading, type="integer" if reading.type == "integer" else "number", initial=_ZERO)
        outcome = self._outcome(f"new {effect.target.owner} {effect.target.name}", like)
        return [Drift(target, outcome, effect.change == "raises")]

    def _outcome(self, text: str, like: Variable | None) -> Var:
        outcome = Var("hidden", self.owner, text)
        if like:
            kind = "number" if like.type == "clock" else like.type
            self.vocabulary.declarations[outcome] = replace(like, var=outcome, type=kind, input=False)
        return self.name(outcome)


def _is_read(var: Var, steps: Sequence[Step]) -> bool:
    return any(var in variables_in(each) for each in expressions_in(steps))


def _stands(write: Write, later: Sequence[Step]) -> bool:
    """Whether the written value can be the one that the later steps leave."""
    last = next((step for step in reversed(later) if isinstance(step, Write) and step.target == write.target), None)
    return last is None or (last == write and isinstance(write.value, Value))
