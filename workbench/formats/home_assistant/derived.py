"""Entities that follow from others. Where one starts an automation, a rule of its name keeps it up to date."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from workbench.formats.home_assistant.conditions import read_conditions
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Unreadable, place_of
from workbench.formats.home_assistant.links import triggers_of
from workbench.formats.home_assistant.scalars import OFF, ON, STATE, domain_of, state_of
from workbench.formats.home_assistant.scope import Scope
from workbench.model.events import TRIGGER_TO, Becomes, Change, trigger_variables
from workbench.model.expressions import Compare, Unknown, Var, all_of, any_of, constant, negation, variables_in, walk
from workbench.model.footprints import reads
from workbench.model.problems import Problem
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Write

_HOME, _HEADCOUNT = constant("home"), state_of("zone.home")


def derived_rules(rules: Sequence[Rule], configuration: Configuration) -> Iterator[Rule]:
    watched = list(dict.fromkeys(var for rule in rules for var in trigger_variables(triggers_of(rule))))
    for var in watched:
        if var.name == STATE and (rule := _template_rule(var, configuration)):
            watched += [each for each in trigger_variables(rule.on) if each not in watched]
            yield rule
    if _HEADCOUNT in watched and any(map(_is_person, watched)):
        yield _headcount_rule(sorted(filter(_is_person, {*watched, *(var for rule in rules for var in reads(rule))})))


def _is_person(var: Var) -> bool:
    return domain_of(var.owner) == "person" and var.name == STATE


def _template_rule(var: Var, configuration: Configuration) -> Rule | None:
    entry, scope = configuration.template(var.owner), Scope(configuration)
    if "state" not in entry:
        return None
    try:
        test = read_conditions(str(entry["state"]), scope)
        rise, fall = (scope.duration(entry.get(key) or 0) for key in ("delay_on", "delay_off"))
    except Unreadable:
        test = Unknown("")
    if (
        domain_of(var.owner) not in ("binary_sensor", "switch", "light", "fan")
        or any(isinstance(node, Unknown) for node in walk(test))
        or not variables_in(test)
    ):
        message = f"the template of {var.owner} is not understood, so it is taken to change of its own accord"
        configuration.folder.notes.append(Problem(place_of(entry), message))
        return None
    step = Branch(test, (Write(var, ON),), (Write(var, OFF),))
    return Rule(var.owner, then=(step,), on=(Becomes(test, rise), Becomes(negation(test), fall)))


def _headcount_rule(people: list[Var]) -> Rule:
    """The first to arrive and the last to leave. There may be people whom no automation names."""
    at_home = [Compare("==", each, _HOME) for each in people]

    def count(old: int, new: int) -> tuple[Branch]:
        more = any_of(map(all_of, combinations(at_home, new + 1)))
        test = all_of((Compare("==", _HEADCOUNT, constant(old)), negation(more)))
        return (Branch(test, (Write(_HEADCOUNT, constant(new)),)),)

    on = tuple(each for var in people for each in (Change(var, target=(_HOME,)), Change(var, source=(_HOME,))))
    return Rule(_HEADCOUNT.owner, then=(Branch(Compare("==", TRIGGER_TO, _HOME), count(0, 1), count(1, 0)),), on=on)
