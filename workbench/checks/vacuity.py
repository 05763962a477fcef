"""Vacuity detection: properties that hold for the wrong reason, and rules that nothing can make fire.

Each suspicion becomes a `reachable` property, called a probe, and is reported only once a search has refuted that.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.checks.searches import Searches
from workbench.checks.starved_rules import starved_rules
from workbench.checks.unset_arithmetic import all_steps, may_be_vacuous
from workbench.ir.slicing import Slicer
from workbench.language.printing import quote, show, show_value
from workbench.model.expressions import (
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
from workbench.model.footprints import property_expressions, writes
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.report import Report
from workbench.model.steps import Write, flatten
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

_LEAST_SECONDS = 5.0
_MOST_PROBED_RULES = 20


async def with_vacuity(
    project: Project, searched: Report, found: Iterable[Finding], pool: Pool, spent: float, timeout: float
) -> Report:
    """Adds `vacuous` and `never_fires` to the searches' report.

    `found` are the findings so far, which took `spent` seconds of the `timeout`.
    """
    if not (project.properties or project.variables):
        return searched
    held = {result.id for result in searched.properties if result.status == "holds"}
    claims = [claim for claim in project.properties if claim.id in held and may_be_vacuous(claim)]
    slices = await in_thread(_slices, project, claims) if claims else {}
    # The probes only give warnings, so they get about as long as the searches took and no more.
    probes = _Probes(project, pool, min(timeout - spent, max(_LEAST_SECONDS, spent)))
    relied_on = {rule.id for part in slices.values() for rule in part.rules}
    known = {rule for each in found if each.kind == "never_fires" for rule in each.rules}
    findings = await _never_firing(project, relied_on, known, probes)
    idle = known.union(*(each.rules for each in findings))
    for claim, part in slices.items():
        if cause := await _cause_of_vacuity(claim, part, idle, probes):
            message = f"Property {quote(claim.id)} holds only because {cause}."
            findings.append(Finding("vacuous", "warning", message, elements=(Ref("property", claim.id),)))
    return replace(searched, findings=searched.findings + tuple(findings))


def _slices(project: Project, claims: list[Property]) -> dict[Property, Project]:
    slicer = Slicer(project)
    return {claim: slicer.for_property(claim) for claim in claims}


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
    """Why a property holds vacuously, or empty text.

    `idle` are the rules with a `never_fires`, which may be about just a branch.
    """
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
    for step in flatten(all_steps(part)):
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
    """Finds the rules that nothing can make fire.

    An undeclared variable starts unset only in the searches of properties, so it counts only for their rules.
    """
    declared = {each.var for each in project.variables}
    starved = [
        (rule, var)
        for rule, var in await in_thread(starved_rules, project)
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
