"""Gives Home Assistant's calls, scripts, templates and entities their meaning, as core steps and helper rules."""

from collections.abc import Collection

from msgspec.structs import replace

from workbench.model.events import HomeTrigger
from workbench.model.expressions import HomeCondition, Template, walk
from workbench.model.footprints import rule_expressions
from workbench.model.project import Project
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Await, HomeStep, Invoke, flatten


def home_expanded(project: Project) -> Project:
    if project.home.is_expanded or not any(rule.is_automation and _speaks_of_a_home(rule) for rule in project.rules):
        return project
    from workbench.ir.lower.home.projects import expansion_of

    return expansion_of(project).project


def unknowns(project: Project) -> dict[str, tuple[Gap, ...]]:
    """By rule, the calls whose action, target or scene the files do not give, and that the user has not explained."""
    if home_expanded(project) is project:
        return {}
    from workbench.ir.lower.home.projects import expansion_of

    return expansion_of(project).unknowns


def with_found_gaps(project: Project, rules: Collection[str] | None = None) -> Project:
    """Adds the gaps that only expansion finds, to these rules or to all.

    Such a gap is a script that is not in the files, or an unknown call that the searches set aside.
    """
    from workbench.ir.wide_guesses import without_wide_guesses

    expanded, calls = home_expanded(project), unknowns(project)
    found = {rule.id: rule.gaps for rule in expanded.rules if rules is None or rule.id in rules}
    for guess in without_wide_guesses(expanded)[1] if calls else ():
        if (name := guess.rule.origin or guess.rule.id) in found:
            aside = (gap for gap in calls.get(name, ()) if gap.reason.endswith(guess.unknowns))
            found[name] += tuple(gap for gap in aside if gap not in found[name])
    if all(found.get(rule.id, rule.gaps) == rule.gaps for rule in project.rules):
        return project
    return replace(project, rules=tuple(replace(rule, gaps=found.get(rule.id, rule.gaps)) for rule in project.rules))


def _speaks_of_a_home(rule: Rule) -> bool:
    if rule.entity or rule.variables or any(isinstance(each, HomeTrigger) for each in rule.on):
        return True
    for step in flatten(rule.then):
        if isinstance(step, HomeStep) or (isinstance(step, Invoke) and _is_call(step)):
            return True
        if isinstance(step, Await) and ("{" in step.unknown or any(isinstance(each, HomeTrigger) for each in step.on)):
            return True
    return any(isinstance(node, Template | HomeCondition) for each in rule_expressions(rule) for node in walk(each))


def _is_call(command: Invoke) -> bool:
    if "." not in command.thing:
        return False
    from workbench.ir.lower.home.sequences import is_call

    return is_call(command)
