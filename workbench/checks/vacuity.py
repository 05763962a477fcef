"""Vacuity detection: properties that hold for the wrong reason, and rules that nothing can make fire.

Each suspicion becomes a `reachable` property, called a probe, and is reported only once a search has refuted that.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from workbench.checks.pacing import paced
from workbench.checks.searches import Searches
from workbench.checks.starved_rules import starved_rules
from workbench.ir.slicing import Slicer
from workbench.language.printing import quote, show, show_value
from workbench.model.events import is_entity
from workbench.model.expressions import (
    Arithmetic,
    Compare,
    Expr,
    InState,
    Not,
    Or,
    Unknown,
    Value,
    Var,
    any_of,
    conjuncts,
    negation,
    variables_in,
    walk,
)
from workbench.model.findings import Finding
from workbench.model.footprints import machine_steps, property_expressions, targets_in, writes
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.report import Report, Undecided
from workbench.model.steps import Step, Write, expressions_in, flatten
from workbench.workers.pool import Pool

_LEAST_SECONDS = 5.0
_MOST_PROBED_RULES = 20


async def with_vacuity(
    project: Project, searched: Report, found: Iterable[Finding], pool: Pool, spent: float, timeout: float
) -> Report:
    """Adds `vacuous` and `never_fires` to the searches' report, and takes back proofs that rest on unset arithmetic.

    `found` are the findings so far, which took `spent` seconds of the `timeout`.
    """
    if not (project.properties or project.variables):
        return searched
    slices = {}
    if held := {result.id for result in searched.properties if result.status == "holds"}:
        slicer = Slicer(project)
        await paced(slicer.prepare())
        claims = (claim for claim in project.properties if claim.id in held and _may_be_vacuous(claim))
        slices = {claim: slicer.for_property(claim) for claim in claims}
    # The probes only give warnings, so they get about as long as the searches took and no more.
    probes = _Probes(project, pool, min(timeout - spent, max(_LEAST_SECONDS, spent)))
    relied_on = {rule.id for part in slices.values() for rule in part.rules}
    known = {rule for each in found if each.kind == "never_fires" for rule in each.rules}
    findings = await _never_firing(project, relied_on, known, probes)
    idle = known.union(*(each.rules for each in findings))
    for claim, part in slices.items():
        if unset := _unset_operands(part):
            searched = _without_proof(searched, claim, part, unset)
        elif cause := await _cause_of_vacuity(claim, part, idle, probes):
            message = f"Property {quote(claim.id)} holds only because {cause}."
            findings.append(Finding("vacuous", "warning", message, elements=(Ref("property", claim.id),)))
    return replace(searched, findings=searched.findings + tuple(findings))


class _Probes:
    def __init__(self, project: Project, pool: Pool, seconds: float) -> None:
        search = replace(project.settings.search, solutions=1)
        self._project = replace(project, settings=replace(project.settings, search_machines=False, search=search))
        self._pool = pool
        self._deadline = time.monotonic() + seconds
        self._impossible: dict[Expr, bool] = {}

    async def is_impossible(self, condition: Expr) -> bool:
        """Whether a search proves in time that the condition is never true."""
        if condition not in self._impossible:
            if (left := self._deadline - time.monotonic()) <= 0:
                return False
            probed = replace(self._project, properties=(Property("probe", "reachable", condition),))
            searches = Searches(probed, self._pool, left, lambda _: None, witnesses=False)
            await searches.run()
            self._impossible[condition] = searches.report("limit", "").properties[0].status == "violated"
        return self._impossible[condition]


async def _cause_of_vacuity(claim: Property, part: Project, idle: set[str], probes: _Probes) -> str:
    """Empty if there is none. `idle` are the rules with a `never_fires`, which may be about just a branch."""
    if claim.kind == "no_deadlock":
        return ""
    named = {node for each in property_expressions(claim) for node in walk(each)}
    if not any(isinstance(node, Var | InState | Unknown) for node in named):
        return "it names no variable and no state"
    if cause := next(_misspelt_values(claim, part), ""):
        return cause
    for premise in _premises(claim, part):
        if await probes.is_impossible(premise):
            return f"{show(premise)} can never be true"
    writers = [rule for rule in part.rules if not named.isdisjoint(writes(rule))]
    suspect = writers and not part.machines and idle.issuperset(rule.id for rule in writers)
    if suspect and await probes.is_impossible(any_of(rule.when for rule in writers)):
        return "no rule that writes its variables can fire"
    return ""


def _premises(claim: Property, part: Project) -> tuple[Expr, ...]:
    """What must be able to happen for the property to say anything."""
    if claim.kind == "leads_to":
        return (claim.condition,)
    if claim.kind not in ("never", "always"):
        return ()
    bad = claim.condition if claim.kind == "never" else negation(claim.condition)
    if isinstance(bad, Not) and isinstance(bad.operand, Or):
        return tuple(map(negation, bad.operand.operands))
    # A test of parameters alone only says for which of their values the question is asked.
    parameters = {each.var for each in part.variables if each.type == "parameter"}
    parts = tuple(
        each for each in conjuncts(bad) if not (read := variables_in(each)) or not parameters.issuperset(read)
    )
    return parts if len(parts) > 1 else ()


def _misspelt_values(claim: Property, part: Project) -> Iterator[str]:
    """A test for a value that is never written, beside one that is and looks the same, such as "On" and "on"."""
    written: dict[Var, dict[Value, None]] = defaultdict(dict)
    for step in flatten(_steps(part)):
        if isinstance(step, Write) and isinstance(step.value, Value):
            written[step.target][step.value] = None
    for each in part.variables:
        if each.input:
            written.pop(each.var, None)
        elif each.initial and each.var in written:
            written[each.var][each.initial] = None
    for test in (node for each in property_expressions(claim) for node in walk(each)):
        match test:
            case Compare("==" | "!=", Var() as var, Value() as value) if value not in written[var]:
                for other in written[var]:
                    if _look_alike(value, other):
                        yield f"it tests {show(var)} for {show_value(value)}, where {show_value(other)} is written"


def _look_alike(tested: Value, written: Value) -> bool:
    def plain(value: Value) -> str:
        text = str(value.data).casefold().replace("_", "").replace("-", "").replace(" ", "")
        return {"on": "true", "1": "true", "off": "false", "0": "false"}.get(text, text)

    if tested.kind == written.kind == "text" and _is_slip(tested.data.casefold(), written.data.casefold()):
        return True
    return plain(tested) == plain(written) and not (tested.is_number and written.is_number)


def _is_slip(first: str, second: str) -> bool:
    """Whether one letter too many, or two that have changed places, are all that parts two words."""
    short, long = sorted((first, second), key=len)
    if len(short) < len(long):
        return len(short) > 1 and any(
            long[at].isalpha() and long[:at] + long[at + 1 :] == short for at in range(len(long))
        )
    swaps = (long[:at] + long[at + 1] + long[at] + long[at + 2 :] for at in range(len(long) - 1))
    return len(long) > 3 and long.isalpha() and short in swaps


async def _never_firing(project: Project, relied_on: set[str], known: set[str], probes: _Probes) -> list[Finding]:
    """An undeclared variable starts unset only in the searches of properties, so it counts only for their rules."""
    declared = {each.var for each in project.variables}
    starved = [
        (rule, var)
        for rule, var in await paced(starved_rules(project))
        if rule.id not in known and (rule.id in relied_on or var in declared)
    ]
    if not starved:
        return []
    if not await probes.is_impossible(any_of(rule.when for rule, _ in starved)):
        starved = [each for each in starved[:_MOST_PROBED_RULES] if await probes.is_impossible(each[0].when)]
    return [
        Finding(
            "never_fires",
            "warning",
            f"Nothing can make rule {quote(rule.id)} fire, since {show(var)} never gets a value that it waits for. "
            "If that also changes from outside, declare it an input.",
            (rule.id,),
            var,
        )
        for rule, var in starved
    ]


def _unset_operands(part: Project) -> list[Var]:
    """The variables that are computed with although they start unset. Such a result is unset too, for good."""
    written = dict.fromkeys(targets_in(_steps(part)))
    for each in part.variables:
        if each.initial is not None or each.input or each.type == "clock":
            written.pop(each.var, None)
    unset = {var for var in written if var.scope in ("thing", "env", "tenant", "shared") and not is_entity(var)}
    if not unset:
        return []
    blocks: list[tuple[Expr, Sequence[Step]]] = [(rule.when, rule.then) for rule in part.rules]
    blocks += [(each, ()) for claim in part.properties for each in property_expressions(claim)]
    for machine in part.machines:
        blocks += [(each.guard, each.steps) for each in machine.transitions]
        blocks += [(each.invariant, steps) for each in machine.states for steps in (each.entry, each.exit)]
    return list(
        dict.fromkeys(var for guard, steps in blocks for var in _computed_with(guard, steps, unset) if var in unset)
    )


def _computed_with(guard: Expr, steps: Sequence[Step], unset: set[Var]) -> Iterator[Var]:
    """The operands of arithmetic, but for those that an earlier one of the steps has set."""
    assigned: set[Var] = set()
    for step in (None, *steps):
        for node in (node for each in (expressions_in([step]) if step else [guard]) for node in walk(each)):
            if isinstance(node, Arithmetic):
                yield from (var for var in variables_in(node) if var not in assigned)
        if isinstance(step, Write):
            copied = variables_in(step.value) if isinstance(step.value, Var) else ()
            if not any(var in unset and var not in assigned for var in copied):
                assigned.add(step.target)


def _without_proof(report: Report, claim: Property, part: Project, unset: list[Var]) -> Report:
    cause = f"It rests on arithmetic with {', '.join(map(show, unset))}, which has no first value. Declare one."
    results = tuple(
        replace(each, status="unverified", message=cause, exact=False) if each.id == claim.id else each
        for each in report.properties
    )
    rules = tuple(rule.id for rule in part.rules)
    entry = Undecided("unsupported", f"Property {quote(claim.id)}: {cause}", rules, Ref("property", claim.id))
    return replace(report, properties=results, unverified=(*report.unverified, entry))


def _steps(part: Project) -> list[Step]:
    return [step for rule in part.rules for step in rule.then] + [
        step for machine in part.machines for step in machine_steps(machine)
    ]


def _may_be_vacuous(claim: Property) -> bool:
    """A query asks only what it says, and its quantifiers would make for a probe for each of their values."""
    return claim.kind not in ("reachable", "possibly_always") and not claim.is_query
