"""Turns what Maude found into findings, each with a sentence and an example."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec.structs import replace

from workbench.checks.pairwise.candidate_pairs import Pairing
from workbench.checks.pairwise.pair_checks import PairHit
from workbench.checks.pairwise.shapes import ShapedRule
from workbench.language.expression_parser import Context
from workbench.language.printing import quote, show, show_number, show_value, show_variable
from workbench.model.expressions import Expr, Value, Var
from workbench.model.findings import FOLD_AFTER, KINDS, Finding, FindingKind
from workbench.model.refs import Ref
from workbench.model.steps import HIGH_IMPACT, Branch, ToolCall, flatten
from workbench.model.traces import Bindings, Move, Scenario
from workbench.workers.conflicts import Hit

_FEW = 16  # Variables. Joining those of two rules that have more, for each of their findings, would be quadratic.


def finding(
    kind: FindingKind, message: str, rules: Sequence[ShapedRule], var: Var | None = None, **details: object
) -> Finding:
    ids = tuple([entry.rule.id for entry in rules])
    shown = None if var is None or var.scope == "hidden" else var
    return Finding(kind, KINDS[kind].severity, message, ids, shown, **details)  # type: ignore[arg-type]


def subject(var: Var) -> str:
    if var.scope == "capability":
        return f"the capability {quote(var.name)}"
    return var.name if var.scope == "hidden" else show_variable(var)


def about_pair(pairing: Pairing, var: Var, match: PairHit) -> Finding:
    first, second, hit = match
    is_own = len(first.variables) > _FEW and all(position < len(first.variables) for position, _ in hit.witness)
    variables = first.variables if is_own else first.variables_with(second)
    if hit.by_second:
        first, second = second, first
    if hit.topic in ("shadows", "reshapes"):
        example = Scenario(_known(_own_witness(first)), (_firing(first, ()), *_changes(second), _firing(second, ())))
    else:
        witness = _witness(hit, variables) if hit.topic != "covers" else _own_witness(second)
        known = _known(witness)
        unknown = witness if len(known) < len(witness) else ()
        example = Scenario(known, (_firing(first, unknown), _firing(second, unknown)))
    message = _sentence(pairing, var, first, second, hit)
    kind, rules, shown = pairing.kind, (first.rule.id, second.rule.id), None if var.scope == "hidden" else var
    result = Finding(kind, KINDS[kind].severity, message, rules, shown, hit.values, example)
    return _as_info(result) if pairing.advisory and hit.topic == "clash" else result


def about_the_rest(pairing: Pairing, var: Var, rules: Sequence[ShapedRule]) -> Finding:
    title = KINDS[pairing.kind].title
    place = "" if var.owner == "steps" and var.scope == "hidden" else f" on {subject(var)}"
    message = f"{title}{place}: beyond the first {FOLD_AFTER} findings there are more, among {len(rules)} rules."
    result = finding(pairing.kind, message, sorted(rules, key=lambda entry: entry.rule.id), var, folded=True)
    return _as_info(result) if pairing.advisory and pairing.topic == "clash" else result


def about_rule(entry: ShapedRule, allowed: tuple[str, ...] | None) -> Iterator[Finding]:
    rule, name = entry.rule, quote(entry.rule.id)
    if not entry.shape.fires:
        yield finding("never_fires", f"{name} never fires: {_shown(rule.when, entry)} cannot hold.", (entry,))
    for hit in entry.shape.answer or ():
        if hit.topic == "overwrites":
            var = entry.variables[int(hit.subject)]
            message = f"{name} writes {subject(var)} twice, and only the last write counts."
            yield finding("overwritten_write", message, (entry,), var)
        elif hit.topic == "deadArm" and entry.shape.fires and hit.certain:
            yield from _dead_arm(entry, int(hit.subject))
        elif hit.topic in ("unapproved", "abroad"):
            call = [step for step in flatten(rule.then) if isinstance(step, ToolCall)][int(hit.subject)]
            witness = _own_witness(entry)
            example = Scenario(_known(witness), (_firing(entry, witness),)) if entry.shape.fires else None
            if hit.topic == "unapproved":
                message = f"{name} calls {quote(call.tool)}, which is {HIGH_IMPACT}, with no approval before it."
                yield finding("approval_gate_bypass", message, (entry,), example=example)
            else:
                listed = f"allows only {', '.join(allowed)}" if allowed else "allows no jurisdiction"
                place = call.jurisdiction or "no stated jurisdiction"
                message = f"{name} calls {quote(call.tool)} in {place}, but the project {listed}."
                values = (Value("jurisdiction", call.jurisdiction),)
                yield finding("sovereignty_violation", message, (entry,), values=values, example=example)


def _sentence(pairing: Pairing, var: Var, first: ShapedRule, second: ShapedRule, hit: Hit) -> str:
    a, b, what = quote(first.rule.id), quote(second.rule.id), subject(var)
    values = _shown_values(hit.values)
    match hit.topic:
        case "clash" if not values:
            return f"{a} and {b} can fire together, and their effects push {what} in opposite directions."
        case "clash":
            clash = f"{a} sets {what} to {values[0]} while {b} sets it to {values[1]}, and both can fire at once"
            winner = a if first.rule.priority > second.rule.priority else b
            return f"{clash}; {winner} wins by priority." if pairing.advisory else f"{clash}."
        case "calls":
            return f"{a} calls {what} with {values[0]} while {b} calls it with {values[1]}, and both can fire at once."
        case "shadows":
            return f"{a} and {b} both grant {what} at priority {first.rule.priority}, so neither takes precedence."
        case "reshapes":
            return f"{a} grants {what} in the shape {values[0]}, and {b} in the shape {values[1]}."
        case "escalates":
            low, high = show_number(first.shape.needs), show_number(second.shape.needs)
            return f"{a} needs authority {low} and grants {what}, which enables {b}, which needs authority {high}."
        case "enables" if var.scope == "capability":
            return f"{a} {'revokes' if values == ('false',) else 'grants'} {what}, which enables {b}."
        case "enables":
            physical = first.shape.targets[first.variables.index(var)].role == "effect"
            verb = "has an effect that can bring" if physical else "sets"
            return f"{a} {verb} {what} to {values[0]}, which enables {b}."
    return f"{b} adds nothing: whenever it can fire, so can {a}, which does the same."


@lru_cache(maxsize=1024)
def _shown_values(values: tuple[Value, ...]) -> tuple[str, ...]:
    return tuple(map(show_value, values))


def _dead_arm(entry: ShapedRule, arm: int) -> Iterator[Finding]:
    """The finding for a branch that is never taken.

    The arms that physical effects add are not the user's, and have no counterpart in the rule.
    """
    plain = [step for step in flatten(entry.shape.outline.then) if isinstance(step, Branch)]  # type: ignore[arg-type]
    own = [step for step in flatten(entry.rule.then) if isinstance(step, Branch)]
    if len(plain) == len(own) and not own[arm // 2].implied and (own[arm // 2].then, own[arm // 2].otherwise)[arm % 2]:
        outcome = "always holds, so the else branch never runs" if arm % 2 else "never holds, so its branch never runs"
        message = f"In {quote(entry.rule.id)}, {_shown(own[arm // 2].condition, entry)} {outcome}."
        yield finding("never_fires", message, (entry,))


def _as_info(settled: Finding) -> Finding:
    return replace(settled, severity="info")


def _shown(condition: Expr, entry: ShapedRule) -> str:
    text = show(condition, Context.of(entry.rule))
    return text if len(text) <= 120 else "its condition"


def _witness(hit: Hit, variables: Sequence[Var]) -> Bindings:
    return tuple([(variables[position], value) for position, value in hit.witness if position < len(variables)])


def _own_witness(entry: ShapedRule) -> Bindings:
    return next((_witness(hit, entry.variables) for hit in entry.shape.answer or () if hit.topic == "fires"), ())


def _known(witness: Bindings) -> Bindings:
    return tuple([binding for binding in witness if binding[0].scope != "hidden"])


def _changes(entry: ShapedRule) -> list[Move]:
    return [Move("input", values=(binding,)) for binding in _known(_own_witness(entry))]


def _firing(entry: ShapedRule, witness: Bindings) -> Move:
    rule = entry.rule.id
    outcomes = witness and tuple([each for each in witness if each[0].scope == "hidden" and each[0].owner == rule])
    return Move("fire", (Ref("rule", rule),), "", outcomes)
