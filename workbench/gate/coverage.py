"""The coverage audit, which lists what a verdict covers, approximates and leaves unchecked."""

from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias, get_args

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.gate.acceptances import acceptance_states
from workbench.gate.gate import Gate, Run
from workbench.gate.inputs import Origin
from workbench.gate.suggested_properties import Suggestion, suggestions
from workbench.language.plurals import counted, first_few
from workbench.language.printing import quote, show_variable
from workbench.model.events import CALENDAR, expressions_of, is_run_local
from workbench.model.expressions import Expr, InState, Unknown, Var, walk
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.secrets import with_secrets_hidden
from workbench.model.steps import Invoke, Script, Step, Write, expressions_in, flatten

Level: TypeAlias = Literal["unchecked", "approximated", "modelled"]
LEVELS: tuple[Level, ...] = get_args(Level)
_NAMED = 8


class CoverageEntry(Struct, frozen=True):
    level: Level
    topic: str
    text: str
    subject: Ref | None = None


class Audit(Struct, frozen=True):
    entries: tuple[CoverageEntry, ...]
    suggestions: tuple[Suggestion, ...]


class _Element(Struct, frozen=True):
    ref: Ref
    title: str
    nodes: list[Expr]
    steps: list[Step]


async def audit(gate: Gate, project: Project, origin: Origin, timeout: float = DEFAULT_TIMEOUT) -> Audit:
    run = await gate.run(project, origin, timeout, record=False)
    return await gate.verifier.compute(_audit_of, run, project)


def _audit_of(run: Run, project: Project) -> Audit:
    entries, offered = [*_from_report(run), *_from_model(project)], suggestions(project)
    return Audit(tuple(sorted(entries, key=lambda each: LEVELS.index(each.level))), tuple(offered))


def with_suggestions(project: Project, chosen: Iterable[Suggestion]) -> Project:
    taken = {claim.id for claim in project.properties}
    return replace(project, properties=project.properties + tuple(e.claim for e in chosen if e.claim.id not in taken))


def _from_report(run: Run) -> Iterator[CoverageEntry]:
    report, project = run.report, run.project
    for entry in report.unverified:
        subject = entry.subject or (Ref("rule", entry.rules[0]) if entry.rules else None)
        yield CoverageEntry("unchecked", "undecided", entry.message, subject)
    for finding in report.findings:
        if finding.kind == "vacuous":
            yield CoverageEntry("unchecked", "vacuous", finding.message, finding.elements[0])
    yield from (CoverageEntry("approximated", "unknown", text) for text in report.approximated)
    yield from (CoverageEntry("approximated", "assumption", text) for text in report.assumptions)
    for acceptance, state in acceptance_states(project, report).items():
        if state != "in force":
            text = f"The acceptance {quote(acceptance.reason)} is {state}: {acceptance.finding.message}"
            yield CoverageEntry("unchecked", "acceptance", text)
    undecided = {rule for entry in report.unverified for rule in entry.rules}
    if decided := sum(rule.enabled and rule.id not in undecided for rule in project.rules):
        yield CoverageEntry(
            "modelled", "rules", f"{decided:,} of {counted(len(project.rules), 'rule')} checked for conflicts."
        )
    for machine in project.machines:
        size = f"{counted(machine.state_count, 'state')} and {counted(len(machine.transitions), 'transition')}"
        yield CoverageEntry(
            "modelled", "machine", f"Machine {quote(machine.id)}, with {size}.", Ref("machine", machine.id)
        )
    for result in report.properties:
        if result.status != "unverified":
            text = f"Property {quote(result.id)} {'holds' if result.status == 'holds' else 'is violated'}."
            yield CoverageEntry("modelled", "property", text, Ref("property", result.id))


def _from_model(project: Project) -> Iterator[CoverageEntry]:
    elements = list(_elements(project))
    yield from _unwatched(project, elements)
    for element in elements:
        for text in dict.fromkeys(
            with_secrets_hidden(node).text for node in element.nodes if isinstance(node, Unknown)
        ):
            told = f"{element.title} has the opaque guard or value {_brief(text)}; every outcome is explored."
            yield CoverageEntry("approximated", "opaque", told, element.ref)
        if any(isinstance(step, Script) for step in element.steps):
            yield CoverageEntry(
                "approximated", "script", f"{element.title} runs a script, which is not read.", element.ref
            )
    for rule in project.rules:
        if not rule.enabled:
            yield CoverageEntry("unchecked", "disabled", f"Rule {quote(rule.id)} is disabled.", Ref("rule", rule.id))
        for gap in rule.gaps:
            if gap.accepted:
                text = f"Rule {quote(rule.id)} has an accepted gap ({gap.accepted}): {gap.reason}"
                yield CoverageEntry("unchecked", "gap", text, Ref("rule", rule.id))
    declared = {each.var for each in project.variables if each.type != "any"}.union(CALENDAR)
    used = (node for element in elements for node in element.nodes if isinstance(node, Var))
    if loose := [
        v
        for v in dict.fromkeys(used)
        if v.scope in ("thing", "env", "tenant") and v not in declared and not is_run_local(v)
    ]:
        names = first_few(list(map(show_variable, loose)), _NAMED)
        text = f"No declared type, so any value is taken to be possible: {names}."
        yield CoverageEntry("approximated", "undeclared", text)
    effective = {(e.cause.thing, e.cause.command) for e in project.effects if isinstance(e.cause, Invoke)}
    commands = ((s.thing, s.command) for element in elements for s in element.steps if isinstance(s, Invoke))
    if idle := [".".join(each) for each in dict.fromkeys(commands) if each not in effective]:
        yield CoverageEntry(
            "unchecked", "command", f"No declared effect, so taken to change nothing: {first_few(idle, _NAMED)}."
        )


def _unwatched(project: Project, elements: list[_Element]) -> Iterator[CoverageEntry]:
    if project.rules and not project.properties:
        yield CoverageEntry(
            "unchecked", "no_property", "No property says what the rules must never do or must achieve."
        )
    watched = {
        node for claim in project.properties for part in (claim.condition, claim.response) for node in walk(part)
    }
    covered = {node.machine for node in watched if isinstance(node, InState)}
    covered |= {
        element.ref.owner
        for element in elements
        if element.ref.owner and not watched.isdisjoint(n for n in element.nodes if isinstance(n, Var))
    }
    if not any(claim.kind == "no_deadlock" for claim in project.properties):
        for machine in project.machines:
            if machine.id not in covered:
                text = f"Machine {quote(machine.id)} has no property, so only its structure is checked."
                yield CoverageEntry("unchecked", "no_property", text, Ref("machine", machine.id))
    if project.machines and not project.settings.search_machines:
        text = "Time locks and dead transitions are not searched for; the project's settings turn that on."
        yield CoverageEntry("unchecked", "machine_search", text, Ref("project"))


def _elements(project: Project) -> Iterator[_Element]:
    for rule in project.rules:
        yield _element(Ref("rule", rule.id), f"Rule {quote(rule.id)}", [rule.when, *expressions_of(rule.on)], rule.then)
    for machine in project.machines:
        yield from _machine_elements(machine)


def _machine_elements(machine: Machine) -> Iterator[_Element]:
    for state in machine.states:
        ref = Ref("state", state.id, machine.id)
        yield _element(ref, f"State {quote(state.id)}", [state.invariant], state.entry + state.exit)
    for each in machine.transitions:
        ref = Ref("transition", each.id, machine.id)
        yield _element(ref, f"A transition from {quote(each.source)}", [each.guard], each.steps)


def _element(ref: Ref, title: str, conditions: list[Expr], steps: tuple[Step, ...]) -> _Element:
    flat = list(flatten(steps))
    parts = [*conditions, *expressions_in(steps), *(step.target for step in flat if isinstance(step, Write))]
    return _Element(ref, title, [node for part in parts for node in walk(part)], flat)


def _brief(text: str) -> str:
    words = " ".join(text.split())
    return quote(words if len(words) <= 60 else words[:59] + "…")
