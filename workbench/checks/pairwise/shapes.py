"""Renames the variables of rules to positions, so that Maude is asked once about all rules of one shape."""

from collections.abc import Hashable
from functools import cached_property
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.pairwise.data_flow import Flow, flows_in
from workbench.checks.pairwise.hidden_bookkeeping import without_bookkeeping
from workbench.model.expressions import Compare, Expr, Number, Value, Var, walk
from workbench.model.plain import Argument, Drift, Granted, Plain, Vocabulary, flatten_plain, variables_of
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Branch, Write
from workbench.workers.conflicts import Answer, ConflictQuestion, NumberedRule, numbered

Role: TypeAlias = Literal["write", "effect", "argument"]


class WriteTarget(Struct, frozen=True, gc=False):
    """Something that a rule sets. Two rules with one label agree on it; None agrees with nothing."""

    role: Role
    label: Hashable | None
    always: bool  # It is set outside any branch.


class RuleShape:
    """A rule up to the names of its variables. Variables are positions here. Those of the condition come first."""

    def __init__(self, question: ConflictQuestion, watched: int, physical: tuple[Var, ...]) -> None:
        self.question = question
        self.outline = question.rules[0]
        self.watched = watched
        self.answer: Answer | None = None
        self.fires = True  # Until Maude says otherwise.
        self.needs: Number = self.outline.authority
        self.targets: dict[int, WriteTarget] = {}
        self.grants: dict[int, str | None] = {}  # The shape of each capability. None stands for several.
        self._find_targets(physical)
        self.has_effects = any(target.role == "effect" for target in self.targets.values())
        self.steps_read = any(variables_of(self.outline.then, targets=False))
        self.whole_numbers = self._whole_numbers()
        self.spells_reals = any(value.kind == "real" for _, value in self.whole_numbers)

    @cached_property
    def flows(self) -> dict[int, Flow]:
        return flows_in(self.outline.then)

    def learn(self, answer: Answer) -> None:
        self.answer = answer
        self.fires = any(hit.topic == "fires" for hit in answer)
        least = min((hit.subject for hit in answer if hit.topic == "firesAt"), default=0)
        self.needs = max(self.outline.authority, least)

    def _find_targets(self, physical: tuple[Var, ...]) -> None:
        for outer in self.outline.then:
            for step in flatten_plain((outer,)):
                if isinstance(step, Write):
                    label = step.value if isinstance(step.value, Value) else None
                    role: Role = "effect" if step.target in physical else "write"
                    self._set(step.target, role, label, replaces=step is outer)
                elif isinstance(step, Drift):
                    self._set(step.target, "effect", step.rises, replaces=False)
                elif isinstance(step, Argument):
                    label = step.value if isinstance(step.value, Value) else None
                    self._set(step.key, "argument", label, replaces=False)
                elif isinstance(step, Granted):
                    position = int(step.capability.name)
                    self.grants[position] = step.shape if self.grants.get(position, step.shape) == step.shape else None

    def _set(self, var: Var, role: Role, label: Hashable | None, replaces: bool) -> None:
        position = int(var.name)
        known = self.targets.get(position)
        agrees = known is None or known.label == label or (replaces and role != "effect")
        self.targets[position] = WriteTarget(role, label if agrees else None, replaces)

    def _whole_numbers(self) -> list[tuple[int, Value]]:
        """Where a whole number is written or tested for, so that its spelling counts."""
        steps = list(flatten_plain(self.outline.then))
        conditions = [self.outline.when, *(step.condition for step in steps if isinstance(step, Branch))]
        tested = [
            (var, value)
            for condition in conditions
            for test in walk(condition)
            if isinstance(test, Compare) and test.operator in ("==", "!=")
            for var, value in ((test.left, test.right), (test.right, test.left))
            if isinstance(var, Var)
        ]
        pairs = [(step.target, step.value) for step in steps if isinstance(step, Write)]
        # A rule that tests for both spellings minds neither.
        pairs += [(var, value) for var, value in tested if (var, _respelled(value)) not in tested]
        numeric = {each.var for each in self.question.declarations if each.is_numeric}
        return [
            (int(var.name), value)
            for var, value in pairs
            if isinstance(value, Value) and value.is_number and value.data.denominator == 1 and var not in numeric
        ]


def _respelled(value: Expr) -> Value | None:
    if not (isinstance(value, Value) and value.is_number):
        return None
    return Value("real" if value.kind == "integer" else "integer", value.data)


class ShapedRule:
    """A rule, its shape, and the variable at each position."""

    __slots__ = ("rule", "shape", "unknowns", "variables")

    def __init__(self, rule: Rule, shape: RuleShape, variables: tuple[Var, ...], unknowns: tuple[str, ...]) -> None:
        self.rule = rule
        self.shape = shape
        self.variables = variables
        self.unknowns = unknowns

    def variables_with(self, other: "ShapedRule") -> tuple[Var, ...]:
        """The variable at each position of a question about the two."""
        return tuple(dict.fromkeys(self.variables + other.variables))


class VariablePositions(dict[Var, Var]):
    def __missing__(self, var: Var) -> Var:
        self[var] = position = numbered(len(self))
        return position

    def declarations(self, vocabulary: Vocabulary) -> tuple[Variable, ...]:
        declared = vocabulary.declarations
        return tuple(
            # Only a typed variable's initial value matters here: it says that the variable is never unset.
            replace(_never_unset(each) if var.scope == "state" else each, var=position, unit="", input=False)
            for var, position in self.items()
            if (each := declared.get(var)) and each.type != "any"
        )


def _never_unset(region: Variable) -> Variable:
    """Gives a region's variable a first value.

    A test of a state also tests its ancestors, so a region's value counts only while it has an active child.
    """
    return replace(region, initial=Value("text", region.values[0])) if region.values else region


class RuleShapes:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.known: dict[Hashable, RuleShape] = {}

    def entry(self, rule: Rule) -> ShapedRule:
        """A rule with its shape.

        The commonest rule tests one undeclared variable and writes a constant to another, and needs no rewriting.
        """
        when, words = rule.when, self.vocabulary
        if len(rule.then) == 1 and type(step := rule.then[0]) is Write and type(when) is Compare and not rule.agent:
            read, limit, written = when.left, when.right, step.target
            is_plain = type(read) is Var and type(limit) is Value and type(step.value) is Value and read != written
            declared = words.declarations
            if is_plain and not (words.effects or (declared and (read in declared or written in declared))):
                assert isinstance(read, Var)
                key = (when.operator, limit, step.value, read.scope, written.scope, rule.priority, rule.authority)
                shape = self.known.get(key) or self.known.setdefault(key, self._rewritten(rule).shape)
                return ShapedRule(rule, shape, (read, written), ())
        return self._rewritten(rule)

    def _rewritten(self, rule: Rule) -> ShapedRule:
        numbering = VariablePositions()
        plain = Plain(self.vocabulary, rule.id, rule.agent, numbering.__getitem__)
        when = plain.condition(self.vocabulary.assuming(rule.when, rule.then))
        watched = len(numbering)
        steps = without_bookkeeping(rule)
        outline = NumberedRule(when, plain.steps(steps), rule.priority, rule.authority)
        declarations = numbering.declarations(self.vocabulary) if self.vocabulary.declarations else ()
        authority = numbering.get(Var("authority", rule.agent.tenant, "")) if rule.agent else None
        hidden = () if steps is rule.then else (rule.agent, rule.then)  # A question about a pair may go back to them.
        key = (outline, declarations, authority, plain.physical, hidden, *[var.scope for var in numbering])
        shape = self.known.get(key)
        if shape is None:
            level = int(authority.name) if authority else None
            question = ConflictQuestion("alone", (outline,), len(numbering), declarations, level)
            shape = self.known[key] = RuleShape(question, watched, plain.physical)
        return ShapedRule(rule, shape, tuple(numbering), plain.unknowns)

    def question(self, first: ShapedRule, second: ShapedRule) -> ConflictQuestion:
        """The question about a pair. Positions past the variables of the two are those of their bookkeeping."""
        variables = first.variables_with(second)
        numbering = VariablePositions({var: numbered(position) for position, var in enumerate(variables)})

        def outline(entry: ShapedRule, other: ShapedRule) -> NumberedRule:
            rule, exact = entry.rule, _bookkeeping_in_cascades(entry, other)
            if entry is first and not exact:
                return replace(entry.shape.outline, authority=entry.shape.needs)
            plain = Plain(self.vocabulary, rule.id, rule.agent, numbering.__getitem__)
            when = plain.condition(self.vocabulary.assuming(rule.when, rule.then))
            return NumberedRule(when, plain.steps(without_bookkeeping(rule, exact)), rule.priority, entry.shape.needs)

        outlines = outline(first, second), outline(second, first)
        return ConflictQuestion("together", outlines, len(numbering), numbering.declarations(self.vocabulary))


def _bookkeeping_in_cascades(cause: ShapedRule, effect: ShapedRule) -> set[Var]:
    """The ledger variables that have a say in whether the other writes of one rule enable the other."""
    if not cause.rule.agent:
        return set()
    written = {cause.variables[position] for position in cause.shape.targets}
    passed = written.intersection(effect.variables[: effect.shape.watched])
    ledger = {var for var in passed if var.scope == "ledger"}
    return ledger if ledger < passed else set()
