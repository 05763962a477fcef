"""How the panels name, find and delete the elements of a project."""

from collections.abc import Callable, Sequence

from workbench.language.parsing import parse_variable
from workbench.language.printing import show_step, show_value, show_variable
from workbench.language.tokens import ExpressionError
from workbench.model import edits
from workbench.model.expressions import Var
from workbench.model.machines import Transition
from workbench.model.project import Project
from workbench.model.refs import Ref, RefKind
from workbench.model.rules import Agent, Effect
from workbench.ui.document import Document
from workbench.ui.inventory import inventory_of

KIND_TITLES: dict[RefKind, str] = {
    "project": "Project",
    "thing": "Thing",
    "env": "Environment",
    "agent": "Agent",
    "rule": "Rule",
    "variable": "Variable",
    "effect": "Physical Effect",
    "machine": "Machine",
    "state": "State",
    "transition": "Transition",
    "property": "Property",
    "note": "Note",
    "tool": "Tool",
    "approval": "Approval",
    "tenant": "Tenant",
}


def variable_ref(var: Var) -> Ref:
    return Ref("variable", show_variable(var))


def variable_of(ref: Ref) -> Var | None:
    """The variable that a Ref stands for, or None if it is none that can be declared."""
    try:
        return parse_variable(ref.id) if ref.kind == "variable" else None
    except ExpressionError:
        return None


def is_present(project: Project, ref: Ref) -> bool:
    match ref.kind:
        case "project":
            return not ref.id  # With an id it is a partition of the interaction graph.
        case "thing":
            return inventory_of(project).has("thing", ref.id)
        case "agent":
            return inventory_of(project).has("agent", Agent(ref.owner, ref.id))
        case "tenant":
            return False  # It is edited in the form of its agents.
        case "variable":
            return inventory_of(project).has("variable", variable_of(ref))
    return edits.exists(project, ref)


def effect_text(effect: Effect) -> str:
    value = f" to {show_value(effect.value)}" if effect.value else ""
    return f"{show_step(effect.cause).removeprefix('invoke ')} {effect.change} {show_variable(effect.target)}{value}"


def transition_ends(transition: Transition) -> str:
    return f"{transition.source} → {', '.join(transition.targets) or transition.source}"


def deletable(refs: Sequence[Ref]) -> list[Ref]:
    return [ref for ref in refs if ref.id and ref.kind != "project" and (ref.kind != "variable" or variable_of(ref))]


def delete(document: Document, refs: Sequence[Ref]) -> None:
    doomed = deletable(refs)
    if not doomed:
        return
    project = edits.remove(document.project, doomed)
    for var in filter(None, map(variable_of, doomed)):
        project = edits.remove_variable(project, var)
    what = KIND_TITLES[doomed[0].kind] if len(doomed) == 1 else f"{len(doomed):,} Elements"
    document.apply(f"Delete {what}", project, select=())


def duplicate(document: Document, refs: Sequence[Ref]) -> None:
    project, copies = edits.duplicate(document.project, refs)
    document.apply("Duplicate", project, select=copies or refs)


def rule_titles(project: Project) -> Callable[[str], str]:
    """What to call a rule, given its id."""
    titles = {rule.id: rule.title for rule in project.authored if rule.description}
    return lambda rule: titles.get(rule, rule)
