"""Finds elements by their names and their text."""

from collections.abc import Iterator

from msgspec import Struct

from workbench.language.expression_parser import Context
from workbench.language.printing import show, show_label, show_property, show_steps, show_triggers, show_variable
from workbench.model.expressions import TRUE
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.ui.elements import effect_text, transition_ends, variable_ref
from workbench.ui.inventory import inventory_of


class RuleText(Struct, frozen=True, gc=False):
    owner: str
    when: str
    then: str
    searched: str


class RuleTexts:
    """Prints each rule once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Rule, RuleText]] = {}

    def clear(self) -> None:
        self._known.clear()

    def of(self, rule: Rule) -> RuleText:
        known = self._known.get(rule.id)
        if known is None or known[0] is not rule:
            known = self._known[rule.id] = (rule, _printed(rule))
        return known[1]


class SearchEntry(Struct, frozen=True, gc=False):
    ref: Ref
    title: str
    detail: str = ""
    searched: str = ""  # More text to look in, already case-folded.


def matches(terms: list[str], text: str) -> bool:
    return all(term in text for term in terms)


def search(project: Project, texts: RuleTexts, query: str, most: int) -> list[SearchEntry]:
    """The entries with every word of the query. Those that have it in their name come first."""
    wanted = query.casefold().strip()
    terms = wanted.split()
    ranks: tuple[list[SearchEntry], ...] = ([], [], [])
    for entry in _entries(project, texts):
        title = entry.title.casefold()
        if matches(terms, f"{title} {entry.searched or entry.detail.casefold()}"):
            ranks[0 if title == wanted else 1 if matches(terms, title) else 2].append(entry)
            if not terms and len(ranks[1]) == most:
                break
    return [*ranks[0], *ranks[1], *ranks[2]][:most]


def _printed(rule: Rule) -> RuleText:
    context = Context.of(rule)
    owner = f"{rule.agent.name} ({rule.agent.tenant})" if rule.agent else rule.thing
    when = "always" if rule.when == TRUE else show(rule.when, context)
    if rule.on:
        when = show_triggers(rule.on, context) + ("" if rule.when == TRUE else f", if {when}")
    then = show_steps(rule.then, context)
    return RuleText(owner, when, then, f"{rule.id} {rule.title} {owner} {when} {then} {rule.description}".casefold())


def _entries(project: Project, texts: RuleTexts) -> Iterator[SearchEntry]:
    names = inventory_of(project)
    for rule in project.authored:
        text = texts.of(rule)
        yield SearchEntry(Ref("rule", rule.id), rule.title, f"{text.when} → {text.then}", text.searched)
    for thing in names.things:
        yield SearchEntry(Ref("thing", thing), thing, "Thing")
    for agent in names.agents:
        yield SearchEntry(Ref("agent", agent.name, agent.tenant), agent.name, f"Agent of {agent.tenant}")
    for machine in project.machines:
        yield SearchEntry(Ref("machine", machine.id), machine.id, "Machine")
        for state in machine.states:
            if not state.anonymous:
                yield SearchEntry(Ref("state", state.id, machine.id), state.id, f"State of {machine.id} {state.label}")
        for each in machine.transitions:
            yield SearchEntry(
                Ref("transition", each.id, machine.id), transition_ends(each), f"{show_label(each)} {each.label}"
            )
    for claim in project.properties:
        yield SearchEntry(Ref("property", claim.id), claim.id, show_property(claim))
    for var in names.names("variable"):
        yield SearchEntry(variable_ref(var), show_variable(var), "Variable")
    for index, effect in enumerate(project.effects):
        yield SearchEntry(Ref("effect", str(index)), effect_text(effect), "Physical effect")
    for note in project.layout.notes:
        yield SearchEntry(Ref("note", note.id), note.text, "Note")
