"""Which rules an export must leave out, and why."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping

from workbench.gate.footprints import rule_footprints
from workbench.ir.lower.home import home_expanded
from workbench.language.printing import quote, show_variable
from workbench.model.expressions import Var
from workbench.model.findings import KINDS
from workbench.model.footprints import machine_steps, targets_in, writes
from workbench.model.project import Project
from workbench.model.report import Report

_HELPER_DOMAINS = ("input_", "timer.", "counter.")


def reasons_for_withholding(report: Report) -> dict[str, str]:
    """The first reason for each withheld rule, in the order of the rules."""
    reasons: dict[str, list[str]] = defaultdict(list)
    for finding in report.findings:
        if finding.blocks:
            text = f"{KINDS[finding.kind].title}{'' if finding.certain else ' (possible)'}: {finding.explanation}"
            for rule in finding.rules + finding.implicated:
                reasons[rule].append(text)
    for entry in report.undecided:
        for rule in entry.rules:
            reasons[rule].append(f"Not decided: {entry.message}")
    return {
        rule: found[0] if len(found) == 1 else f"{found[0]} (and {len(found) - 1} more)"
        for rule in report.rules
        if (found := reasons.get(rule))
    }


def with_companions(project: Project, withheld: Mapping[str, str]) -> dict[str, str]:
    """Adds the rules that must not go out without the withheld ones, each with its reason.

    A rule that opens a valve is no safer for losing the rule that shuts it, or the one that tells that rule to.
    """
    footprints, core = rule_footprints(project), home_expanded(project)
    inputs = {each.var for each in project.variables if each.input}
    bound: dict[Hashable, dict[str, str]] = defaultdict(dict)
    for rule, footprint in footprints.items():
        for key in footprint.read:
            if not isinstance(key, Var) or _only_rules_set(key, inputs, core):
                bound[key][rule] = "It depends on {subject}, which comes from the withheld rule {cause}."
        for key in footprint.changed:
            if not (isinstance(key, tuple) and key[0] == "tool"):
                bound[key][rule] = "It acts on {subject} together with the withheld rule {cause}."
    reasons, pending = dict(withheld), list(withheld)
    for cause in pending:
        for key in sorted(footprints[cause].changed, key=repr) if cause in footprints else ():
            for rule, why in bound.pop(key, {}).items():
                if rule not in reasons:
                    reasons[rule] = why.format(subject=_shown(key), cause=quote(cause))
                    pending.append(rule)
    return {rule.id: reasons[rule.id] for rule in project.rules if rule.id in reasons}


def rules_beside_machines(project: Project, machines: Collection[str]) -> dict[str, str]:
    """The rules that write a variable together with one of these machines, which an export cannot hold."""
    writers = {
        var: each.id for each in project.machines if each.id in machines for var in targets_in(machine_steps(each))
    }
    return {
        rule.id: f"This format lacks the machine {quote(writers[var])}, which also writes {show_variable(var)}."
        for rule in (project.rules if writers else ())
        for var in writes(rule)
        if var in writers
    }


def _only_rules_set(var: Var, inputs: set[Var], core: Project) -> bool:
    """Whether the variable is a flag between rules, and no reading or device that changes without them."""
    return var.owner.startswith(_HELPER_DOMAINS) if core.is_entity(var) else var not in inputs


def _shown(key: Hashable) -> str:
    if isinstance(key, Var):
        return show_variable(key)
    assert isinstance(key, tuple)
    return f"the {key[0]} {quote(key[1])}"
