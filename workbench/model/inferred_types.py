"""Works out a variable's type from how the project uses it."""

from collections.abc import Iterator

from workbench.model.events import Change
from workbench.model.expressions import Arithmetic, Compare, Expr, Value, Var, walk
from workbench.model.footprints import (
    every_step,
    machine_expressions,
    property_expressions,
    rule_expressions,
    triggers_of,
)
from workbench.model.project import Project
from workbench.model.rules import VariableType
from workbench.model.steps import Write

_KINDS: dict[str, VariableType] = {"boolean": "boolean", "text": "enumeration", "integer": "integer", "real": "number"}
_MOST_RULES = 2000  # Beyond that, the pass would hold up the window.


def inferred_type(project: Project, var: Var) -> VariableType | None:
    """The type that a variable's uses suggest.

    None if nothing says, or if the uses disagree. A reading that nothing writes may be any number.
    """
    if len(project.rules) > _MOST_RULES:
        return None
    written = [s.value for s in every_step(project) if isinstance(s, Write) and s.target == var]
    declared = {each.var: each.type for each in project.variables if each.type != "any"}

    def types_of(value: Expr) -> Iterator[VariableType]:
        for node in walk(value):
            if isinstance(node, Value) and node.kind in _KINDS:
                yield _KINDS[node.kind]
            elif isinstance(node, Arithmetic):
                yield "number" if node.operator == "/" else "integer"
            elif isinstance(node, Var) and node != var and node in declared:
                yield "number" if declared[node] in ("clock", "parameter") else declared[node]

    found = {kind for value in (*written, *_compared_with(project, var)) for kind in types_of(value)}
    if found and found <= {"integer", "number"}:
        return "integer" if written and "number" not in found else "number"
    if found == {"enumeration", "text"} or (found == {"enumeration"} and not written):
        return "text"  # An input can have values that no test names.
    return found.pop() if len(found) == 1 else None


def _compared_with(project: Project, var: Var) -> Iterator[Expr]:
    expressions = [each for rule in project.rules for each in rule_expressions(rule)]
    expressions += (each for machine in project.machines for each in machine_expressions(machine))
    expressions += (each for claim in project.properties for each in property_expressions(claim))
    for node in (node for each in expressions for node in walk(each)):
        if isinstance(node, Compare | Arithmetic) and var in (node.left, node.right):
            yield node if isinstance(node, Arithmetic) else node.right if node.left == var else node.left
    for trigger in (each for rule in project.rules for each in triggers_of(rule)):
        if isinstance(trigger, Change) and trigger.variable == var:
            yield from (*trigger.source, *trigger.target)
