"""Replaces templates by their instances, and all code by expressions and steps over scalar variables."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.templates.faults import CodeProblem, TemplateError
from workbench.ir.lower.templates.labels import MOST_SELECTIONS, Labels, lowered_state, lowered_transitions
from workbench.ir.lower.templates.scalars import Truth
from workbench.ir.lower.templates.system import Instance, InstanceSystem
from workbench.language.templates.labels import NO_QUERY
from workbench.model.events import rewrite_triggers
from workbench.model.expressions import FALSE, TRUE, Code, any_of, negation, rewrite
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.properties import DEADLOCK, EMPTY_CONJUNCTION, Property
from workbench.model.refs import Ref
from workbench.model.rules import Rule

MOST_TRANSITIONS = 5 * MOST_SELECTIONS


class Instances(NamedTuple):
    """A project whose templates have been instantiated.

    With problems, the project lacks the parts that have them, and must not be searched.
    """

    project: Project
    problems: tuple[CodeProblem, ...] = ()


class _Network(NamedTuple):
    system: InstanceSystem | None
    machines: tuple[Machine, ...]
    problems: tuple[CodeProblem, ...]


_latest: list[tuple[object, _Network]] = []
_latest_templates: list[tuple[object, dict[str, str]]] = []


def instances_of(project: Project) -> Instances:
    system, machines, problems = _network(project)
    written_out = replace(project, machines=machines, declarations="", system="")
    if system is None:
        return Instances(replace(written_out, properties=()), problems)
    declared, rules = system.declarations, []
    for rule in project.rules:
        try:
            rules.append(_rule(rule, system))
        except TemplateError as error:
            problems += (error.problem,)
    written_out = replace(
        written_out,
        variables=(*project.variables, *declared.variables),
        channels=(*project.channels, *declared.channels.values()),
        rules=tuple(rules),
        properties=tuple(_property(claim, system) for claim in project.properties),
    )
    return Instances(written_out, problems)


def template_ids(project: Project) -> dict[str, str]:
    """The template of each instance. It writes no instance out, so it is quick enough for the window's thread."""
    key = _network_key(project)
    for known, templates in _latest_templates[:]:
        if known == key:
            return templates
    try:
        templates = {each.id: each.template.id for each in InstanceSystem(project).instances}
    except TemplateError:
        templates = {}
    _latest_templates[:] = [(key, templates)]
    return templates


def constants_of(project: Project) -> dict[str, int]:
    """The whole numbers that are declared as constants, by `name`, `Template.name` or `Instance.parameter`."""
    try:
        constants = InstanceSystem(project).declarations.constants
    except TemplateError:
        return {}
    return {name: value for name, value in constants.items() if "(" not in name}


def _network_key(project: Project) -> object:
    return project.declarations, project.system, project.variables, project.machines


def _network(project: Project) -> _Network:
    """The project's instances, cached: the importer, the validator and the searches ask about them in turn."""
    key = _network_key(project)
    for known, network in _latest[:]:
        if known == key:
            return network
    try:
        system = InstanceSystem(project)
    except TemplateError as error:
        network = _Network(None, (), (error.problem,))
    else:
        problems: list[CodeProblem] = []
        machines = tuple(_machines(system, problems))
        network = _Network(system, machines, tuple(dict.fromkeys(problems)))
    _latest[:] = [(key, network)]
    return network


def _machines(system: InstanceSystem, problems: list[CodeProblem]) -> Iterator[Machine]:
    room = MOST_TRANSITIONS
    faulty: set[str] = set()  # Further instances of these would only say the same again, and that can take long.
    for instance in system.instances:
        known, template = len(problems), instance.template
        stub = instance._replace(template=replace(template, transitions=()))
        machine = _machine(stub if template.id in faulty else instance, problems)
        faulty.update([template.id] if len(problems) > known else ())
        room -= len(machine.transitions)
        if room < 0:
            message = f"written out, the instances have more than {MOST_TRANSITIONS:,} transitions"
            problems.append(CodeProblem(Ref("project"), "system", 0, message))
            return
        yield machine


def _machine(instance: Instance, problems: list[CodeProblem]) -> Machine:
    template = instance.template
    states: list[State] = []
    transitions: list[Transition] = []
    reports: list[Transition] = []
    for state in template.states:
        try:
            lowered, found = lowered_state(state, instance)
        except TemplateError as error:
            problems.append(error.problem)
            lowered, found = State(state.id, state.kind, state.parent), []
        states.append(lowered)
        reports += found
    resting = {state.id for state in template.states if state.kind in ("normal", "parallel")}
    for transition in template.transitions:
        try:
            if len(transitions) <= MOST_TRANSITIONS:
                transitions += lowered_transitions(transition, instance, transition.source in resting)
        except TemplateError as error:
            problems.append(error.problem)
    return replace(
        template,
        id=instance.id,
        states=tuple(states),
        transitions=(*transitions, *reports),
        template=None,
        instance_of=template.id,
        priority=instance.priority,
        kept=(),
    )


def _rule(rule: Rule, system: InstanceSystem) -> Rule:
    labels = Labels(system.scope, Ref("rule", rule.id), rule.id)
    when = labels.test(rule.when, "condition")
    if when.faults:
        raise TemplateError(CodeProblem(Ref("rule", rule.id), "condition", 0, next(iter(when.faults))))
    lowered = replace(
        rule, when=when.condition, then=labels.steps(rule.then, "steps"), on=rewrite_triggers(rule.on, labels.renamed)
    )
    return rule if lowered == rule else lowered


def _property(claim: Property, system: InstanceSystem) -> Property:
    """Lowers the code in a property. A fault in one leaves the others to be checked."""
    labels = Labels(system.scope.new_child({"deadlock": Truth(DEADLOCK)}), Ref("property", claim.id), claim.id)
    if isinstance(claim.condition, Code) and claim.condition.text.startswith(NO_QUERY):
        obstacle = "It is no query: one begins with A[], E<>, A<> or E[], or has --> in it."
        return Property(claim.id, "always", FALSE, obstacle=obstacle)
    try:
        condition, response = (labels.test(each, "condition") for each in (claim.condition, claim.response))
    except TemplateError as error:
        return Property(claim.id, "always", FALSE, obstacle=error.problem.message.rstrip("?") + ".")
    if claim.kind == "always" and condition.condition == negation(DEADLOCK):
        return replace(claim, kind="no_deadlock", condition=TRUE)
    filled = [
        EMPTY_CONJUNCTION if lowered.condition == TRUE != written else lowered.condition
        for lowered, written in ((condition, claim.condition), (response, claim.response))
    ]
    return replace(
        claim,
        condition=filled[0],
        response=filled[1],
        within=claim.within and rewrite(claim.within, labels.renamed),
        undefined=any_of([condition.undefined, response.undefined]),
    )
