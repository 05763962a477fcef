"""Proposals that change a condition, a priority or the order of steps."""

from collections.abc import Iterator
from fractions import Fraction

from msgspec.structs import replace

from workbench.checks.fixes.proposals import Proposal
from workbench.language.expression_parser import Context
from workbench.language.printing import quote, show, show_number, show_variable
from workbench.model.events import is_run_local
from workbench.model.expressions import (
    TRUE,
    Compare,
    Expr,
    Unknown,
    Value,
    Var,
    all_of,
    conjuncts,
    negation,
    number,
    variables_in,
    walk,
)
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import HIGH_IMPACT, Approval, Grant, Step, ToolCall, Write, expressions_in, flatten

_CLASHES = ("state_conflict", "env_conflict", "tool_call_conflict")


def rule_proposals(project: Project, finding: Finding, rules: list[Rule]) -> Iterator[Proposal]:
    arbitrates = project.settings.priority_arbitrates
    if finding.kind == "approval_gate_bypass":
        yield from _approvals(rules[0])
    elif finding.kind == "overwritten_write" and finding.variable:
        yield _without_lost_writes(rules[0], finding.variable)
    elif len(rules) != 2:
        return
    elif finding.kind == "redundant" and _stands_in(rules[0], rules[1], arbitrates):
        yield Proposal(f"Remove {quote(rules[1].title)}", rules[1], None)
    for rule, other in (rules, rules[::-1]) if len(rules) == 2 else ():
        if finding.kind in _CLASHES:
            yield from _narrowed(rule, other)
        elif finding.kind == "capability_shadowing":
            raised = replace(rule, priority=other.priority + 1)
            yield Proposal(
                f"Give {quote(rule.title)} priority {raised.priority}",
                rule,
                raised,
                "It then also goes before other rules of its old priority.",
            )
        elif finding.kind == "pack_tool_composition_mismatch" and finding.variable:
            yield from _reshaped(rule, other, finding.variable.name)
    if len(rules) == 2 and finding.kind in _CLASHES:  # Last, since they leave some cases to no rule.
        yield from (*_dead_bands(rules[0], rules[1]), *_dead_bands(rules[1], rules[0]))


def _stands_in(kept: Rule, removed: Rule, arbitrates: bool) -> bool:
    """Whether the kept rule runs wherever the removed one would.

    It may not if it needs more authority, or gives way sooner.
    """
    return kept.authority <= removed.authority and not (arbitrates and kept.priority < removed.priority)


def _narrowed(rule: Rule, other: Rule) -> Iterator[Proposal]:
    own = conjuncts(rule.when)
    rest = all_of(test for test in conjuncts(other.when) if test not in own)
    # What the other rule knows of its own trigger or variables means nothing in this one.
    is_foreign = any(map(is_run_local, variables_in(rest))) or any(isinstance(node, Unknown) for node in walk(rest))
    if rest != TRUE and not is_foreign:
        added = negation(rest)
        title = (
            f"Let {quote(rule.title)} fire only when {quote(other.title)} cannot: add “{show(added, Context.of(rule))}”"
        )
        side_effect = f"Where both conditions hold, {quote(rule.title)} does none of its steps."
        yield Proposal(title, rule, replace(rule, when=all_of([rule.when, added])), side_effect)


def _dead_bands(rule: Rule, other: Rule) -> Iterator[Proposal]:
    """Moves this rule's threshold past the other's, and leaves a gap in which neither fires."""
    for test in conjuncts(rule.when):
        for rival in conjuncts(other.when):
            own, theirs = _threshold(test), _threshold(rival)
            if own and theirs and own[0] == theirs[0] and own[1] != theirs[1]:
                var, rises, _ = own
                gap = Fraction(1, theirs[2].denominator)
                limit = theirs[2] + (gap if rises else -gap)
                moved = Compare(">" if rises else "<", var, number(limit))
                when = all_of(moved if each is test else each for each in conjuncts(rule.when))
                side = "above" if rises else "below"
                title = (
                    f"Add a dead band: {quote(rule.title)} fires {side} {show_number(limit)} on {show_variable(var)}"
                )
                low, high = map(show_number, sorted((limit, theirs[2])))
                side_effect = f"From {low} to {high}, neither rule fires."
                yield Proposal(title, rule, replace(rule, when=when), side_effect)


def _threshold(test: Expr) -> tuple[Var, bool, Fraction] | None:
    """The variable, whether the test holds above the number, and the number."""
    match test:
        case Compare("<" | "<=" | ">" | ">=" as operator, Var() as var, Value("integer" | "real", amount)):
            return var, operator[0] == ">", Fraction(str(float(amount))) if abs(amount) < 1e15 else Fraction(amount)
    return None


def _approvals(rule: Rule) -> Iterator[Proposal]:
    for position, step in enumerate(rule.then):
        calls = [each for each in flatten((step,)) if isinstance(each, ToolCall) and each.capability == HIGH_IMPACT]
        if calls:
            later = next((each for each in rule.then[position:] if isinstance(each, Approval)), None)
            rest = tuple(each for each in rule.then[position:] if each is not later)
            then = (*rule.then[:position], later or Approval(calls[0].tool), *rest)
            verb = "Move the approval" if later else "Add an approval"
            yield Proposal(f"{verb} before the call of {quote(calls[0].tool)}", rule, replace(rule, then=then))
            return


def _without_lost_writes(rule: Rule, var: Var) -> Proposal:
    writes = [position for position, step in enumerate(rule.then) if isinstance(step, Write) and step.target == var]
    read = any(var in variables_in(each) for each in expressions_in(rule.then))
    then = tuple(step for position, step in enumerate(rule.then) if read or position not in writes[:-1])
    return Proposal(f"Keep only the last write of {show_variable(var)}", rule, replace(rule, then=then))


def _reshaped(rule: Rule, other: Rule, capability: str) -> Iterator[Proposal]:
    def is_it(step: Step) -> bool:
        return isinstance(step, Grant) and step.capability == capability

    for grant in filter(is_it, other.then):
        assert isinstance(grant, Grant)
        then = tuple(grant if is_it(step) else step for step in rule.then)
        yield Proposal(f"Let {quote(rule.title)} grant the shape {quote(grant.shape)}", rule, replace(rule, then=then))
        return
