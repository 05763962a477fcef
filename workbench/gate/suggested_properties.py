"""Properties that a project's own structure calls for."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, product

from msgspec import Struct
from msgspec.structs import replace

from workbench.language.printing import show_variable
from workbench.model.edits import fresh_name
from workbench.model.expressions import (
    TRUE,
    And,
    Compare,
    InState,
    Value,
    Var,
    conjuncts,
    constant,
)
from workbench.model.jurisdictions import EU, covers
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.steps import Step, Write, flatten
from workbench.model.tools import called

MAX_SUGGESTIONS = 50
_ON = (TRUE, constant("on"), constant("open"), constant("running"))
_OPPOSITES = (
    ({"heater", "heating", "radiator", "boiler"}, {"cooler", "cooling", "chiller", "aircon", "ac"}),
    ({"humidifier"}, {"dehumidifier"}),
    ({"inlet", "fill"}, {"drain"}),
)


class Suggestion(Struct, frozen=True):
    claim: Property
    why: str


def suggestions(project: Project) -> list[Suggestion]:
    """Properties that the project does not have yet, each with an id that is free."""
    taken = {claim.id for claim in project.properties}
    seen = {(claim.kind, frozenset(conjuncts(claim.condition))) for claim in project.properties}

    def fresh() -> Iterator[Suggestion]:
        for each in (
            *_for_tools(project),
            *_for_machines(project),
            *islice(_for_actuators(project), 20 * MAX_SUGGESTIONS),
        ):
            if (meaning := (each.claim.kind, frozenset(conjuncts(each.claim.condition)))) not in seen:
                seen.add(meaning)
                taken.add(name := fresh_name(each.claim.id, taken))
                yield replace(each, claim=replace(each.claim, id=name))

    return list(islice(fresh(), MAX_SUGGESTIONS))


def _for_tools(project: Project) -> Iterator[Suggestion]:

    for area in sorted({EU if covers(EU, tool.data_from) else tool.data_from for tool in project.tools} - {""}):
        claim = Property(f"{area}-data-stays", "never", called("outside", area, called("data_from", area)))
        yield Suggestion(claim, f"A tool reads data from {area}")
    if any(tool.reads_untrusted for tool in project.tools) and any(tool.sends_out for tool in project.tools):
        spare = sorted({each.name for each in project.approvals} - {tool.approval for tool in project.tools})
        category = next(
            (tool.approval for tool in project.tools if tool.sends_out and tool.approval), "".join(spare[:1])
        )
        claim = Property(
            "nothing-sent-after-untrusted", "never", called("sends_out", "", called("reads_untrusted"), category)
        )
        yield Suggestion(claim, "Untrusted content can steer what is sent out, also through another agent")


def _for_machines(project: Project) -> Iterator[Suggestion]:
    if project.machines:
        yield Suggestion(
            Property("no-deadlock", "no_deadlock"), "Guards and timing can block a machine that has arrows out"
        )
    for machine in project.machines:
        for state in machine.states:
            if state.kind == "final":
                name = f"{machine.id}-finishes" if state.anonymous else f"{state.id}-reachable"
                claim = Property(name, "reachable", InState(machine.id, state.id))
                yield Suggestion(claim, "A final state should be reachable, guards and timing included")


def _for_actuators(project: Project) -> Iterator[Suggestion]:
    pushing: dict[tuple[Var, str], list[Step]] = defaultdict(list)
    for effect in project.effects:
        pushing[effect.target, effect.change].append(effect.cause)
    for (target, change), causes in pushing.items():
        for first, second in product(causes, pushing.get((target, "lowers"), ()) if change == "raises" else ()):
            yield from _never_both(first, second, f"They push {show_variable(target)} in opposite directions")
    steps = (step for rule in project.rules for step in flatten(rule.then))
    switched_on = dict.fromkeys(step for step in steps if isinstance(step, Write) and step.value in _ON)
    words = {
        step: frozenset(re.findall(r"[^\W_]+", f"{step.target.owner} {step.target.name}".lower()))
        for step in switched_on
    }
    for one, other in _OPPOSITES:
        # The rest of the names must agree, so that one room's heater is not paired with another's cooler.
        partners = {named - other: step for step, named in words.items() if named & other}
        for step, named in words.items():
            if named & one and (partner := partners.get(named - one)):
                yield from _never_both(step, partner, "By their names, they work against each other")


def _never_both(first: Step, second: Step, why: str) -> Iterator[Suggestion]:
    match first, second:
        case Write(one, Value() as this), Write(other, Value() as that) if one != other:
            tests = (Compare("==", one, this), Compare("==", other, that))
            names = [(var.owner if one.owner != other.owner else "") or var.name for var in (one, other)]
            yield Suggestion(Property(f"never-{names[0]}-with-{names[1]}", "never", And(tests)), why)
