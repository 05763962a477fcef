"""Turns a report on an expanded project into one on what the author wrote."""

from msgspec.structs import replace

from workbench.ir.lower.agents.callers import Cast
from workbench.ir.lower.agents.obligations import Obligation, obligations
from workbench.language.printing import quote
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import BOOKKEEPING
from workbench.model.findings import KINDS, Finding
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report, Undecided
from workbench.model.tools import is_call_test

OBLIGATION_KINDS = ("approval_gate_bypass", "missing_capability", "exfiltration_path")
_NO_VARIABLE = "it names no variable and no state"


def in_authors_terms(project: Project, report: Report) -> Report:
    """Turns broken obligations into findings of their own kinds, and drops what is only about the bookkeeping."""
    demanded = {Ref("property", each.title): each for each in obligations(project, Cast(project))}
    own = {rule.id for rule in project.rules}
    automations = {rule.id for rule in project.rules if rule.is_automation}
    over_calls = {Ref("property", each.id) for each in project.properties if any(map(is_call_test, parts_of(each)))}
    findings = []
    for finding in report.findings:
        rules = tuple(rule for rule in finding.rules if rule in own)
        if obligation := next(filter(None, map(demanded.get, finding.elements)), None):
            findings += [_breach(obligation, finding)] if finding.kind == "property_violated" else []
        elif _is_about_bookkeeping(finding, automations):
            continue
        elif finding.kind == "vacuous" and finding.elements[0] in over_calls and _NO_VARIABLE in finding.message:
            findings.append(
                replace(finding, message=finding.message.replace(_NO_VARIABLE, "nothing makes such a call"))
            )
        elif rules or finding.elements or not finding.rules:
            findings.append(replace(finding, rules=rules))
    undecided = (
        _open(demanded[entry.subject], entry) if entry.subject in demanded else entry for entry in report.undecided
    )
    return replace(
        report,
        findings=tuple(findings),
        properties=tuple(each for each in report.properties if Ref("property", each.id) not in demanded),
        unverified=tuple(replace(each, rules=tuple(filter(own.__contains__, each.rules))) for each in undecided),
    )


def _is_about_bookkeeping(finding: Finding, automations: set[str]) -> bool:
    """A level-triggered rule calls again and again by design. Automations that start each other by calls do not."""
    if finding.kind == "loop" and not automations.isdisjoint(finding.rules):
        return False
    return finding.variable is not None and finding.variable.scope in BOOKKEEPING


def obligation_behind(project: Project, finding: Finding) -> str | None:
    """The id of the property, in the expanded project, whose counterexample is the finding's example."""
    return obligation.title if (obligation := broken_obligation(project, finding)) else None


def broken_obligation(project: Project, finding: Finding) -> Obligation | None:
    if finding.kind not in OBLIGATION_KINDS:
        return None
    return next((each for each in obligations(project, Cast(project)) if each.message == finding.message), None)


def _breach(obligation: Obligation, violation: Finding) -> Finding:
    caller = obligation.caller
    return replace(
        violation,
        kind=obligation.kind,
        severity=KINDS[obligation.kind].severity,
        message=obligation.message,
        rules=(caller.ref.id,) if caller.rule else (),
        elements=(*(() if caller.rule else (caller.ref,)), Ref("tool", obligation.tool.name)),
        implicated=(),
    )


def _open(obligation: Obligation, entry: Undecided) -> Undecided:
    cause = entry.message.removeprefix(f"Property {quote(obligation.title)}: ")
    caller = obligation.caller
    rules = (caller.ref.id,) if caller.rule else entry.rules
    return Undecided(entry.reason, f"The check of {obligation.title} is open: {cause}", rules, caller.ref)
