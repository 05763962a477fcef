"""Examples for the findings about calls, each as the counterexample of a property."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.checks.agents.reporting import obligation_behind
from workbench.ir.lower.agents.callers import Cast, is_set
from workbench.model import edits
from workbench.model.expressions import FALSE, TRUE, Not, Var
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Variable
from workbench.model.steps import HIGH_IMPACT, Approval, Branch, Step, ToolCall, Write, with_blocks

_SHOWN = Var("monitor", "", "the call is made")
_APPROVED = Var("local", "", "approved")


def illustrating(project: Project, finding: Finding) -> tuple[Project, str] | None:
    """A project, and the id of its property that the finding's example violates. None if there is another way."""
    if obligation := obligation_behind(project, finding):
        return project, obligation
    if finding.kind not in ("sovereignty_violation", "approval_gate_bypass"):
        return None
    cast = Cast(project)
    named = (
        each for each in cast.callers if each.ref in finding.elements or (each.rule and each.ref.id in finding.rules)
    )
    caller = next((each for each in named if not each.is_level_triggered), None)
    if caller is None:
        return None
    places = {value.data for value in finding.values}

    def marked(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            yield with_blocks(step, marked)
            if isinstance(step, ToolCall) and cast.tool(step).jurisdiction in places:
                yield Write(_SHOWN, TRUE)
            elif isinstance(step, Approval) and not places:
                yield Write(_APPROVED, TRUE)
            elif isinstance(step, ToolCall) and step.capability == HIGH_IMPACT and not places:
                yield Branch(Not(is_set(_APPROVED)), (Write(_SHOWN, TRUE),), implied=True)

    if caller.rule:
        project = edits.put_rule(project, replace(caller.rule, then=tuple(marked(caller.rule.then))))
    else:
        machine = edits.machine_of(project, caller.ref.id)
        states = tuple(replace(it, entry=tuple(marked(it.entry)), exit=tuple(marked(it.exit))) for it in machine.states)
        transitions = tuple(replace(each, steps=tuple(marked(each.steps))) for each in machine.transitions)
        project = edits.put_machine(project, replace(machine, states=states, transitions=transitions))
    claim = Property(_SHOWN.name, "never", is_set(_SHOWN))
    return replace(edits.declare(project, Variable(_SHOWN, "boolean", initial=FALSE)), properties=(claim,)), claim.id
