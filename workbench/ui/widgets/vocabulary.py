"""What a field offers to complete."""

from collections.abc import Iterator
from functools import lru_cache

from workbench.language.calls import TOOL_GROUPS
from workbench.language.expression_parser import NO_CONTEXT, Context
from workbench.language.printing import quote, show_event, show_name, show_variable
from workbench.model.events import ENTITY_ID
from workbench.model.expressions import PREDICATE_ARGUMENTS, Var
from workbench.model.project import Project
from workbench.ui.inventory import inventory_of

_KEYWORDS = ("and", "or", "not", "true", "false", "invoke", "raise", "wait", "if", "else", "after", "is")
_AGENT_KEYWORDS = ("call", "needs", "approve", "ask", "grant", "revoke", *(f"{name}(" for name in PREDICATE_ARGUMENTS))
_CALL_KEYWORDS = (
    "called(",
    "calls(",
    "cost(",
    "where",
    "without",
    "since",
    "per",
    "outside",
    "data from",
    *TOOL_GROUPS,
)


def words(project: Project, context: Context = NO_CONTEXT) -> list[str]:
    """The project's names as they are typed in this context, and then the words of the language."""
    names = inventory_of(project)
    found = [
        *variable_words(project, context),
        *(show_name(machine.id) for machine in project.machines),
        *map(show_name, state_names(project)),
        *map(show_event, names.names("event")),
        *map(quote, dict.fromkeys(text for _, text in names.names("text"))),
        *(f"{show_name(each.thing)}.{show_name(each.command)}" for each in names.names("command")),
        *map(show_name, names.names("tool") + names.names("capability") + names.names("approval")),
        *_KEYWORDS,
        *(_CALL_KEYWORDS if names.names("tool") else ()),
        *(_AGENT_KEYWORDS if context.tenant is not None else ()),
    ]
    return list(dict.fromkeys(found))


def variable_words(project: Project, context: Context = NO_CONTEXT) -> Iterator[str]:
    """The variables to complete. Those of the context's own Thing or tenant come first."""
    names = inventory_of(project)
    entities = (*project.home.entities, *filter(ENTITY_ID.fullmatch, names.things)) if project.is_home else ()
    variables = dict.fromkeys((*names.names("variable"), *(Var("thing", entity, "state") for entity in entities)))
    own = context.thing or context.tenant or ""
    ordered = sorted(variables, key=lambda var: var.owner != own)
    return (_spelling(var) if var.scope == "thing" else show_variable(var, context) for var in ordered)


@lru_cache(maxsize=1 << 16)
def _spelling(var: Var) -> str:
    """A Thing's property as it is typed, which is the same in every context. It is asked for on each key."""
    return show_variable(var)


def state_names(project: Project) -> list[str]:
    return list(dict.fromkeys(each.id for machine in project.machines for each in machine.states if not each.anonymous))
