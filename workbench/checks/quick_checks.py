"""Runs the checks that need no search, and keeps them up to date from one version of a project to the next."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.checks.machine_structure import structural_findings
from workbench.checks.overlapping_guards import approximations_in, rivals_in
from workbench.checks.pairwise.questions import ask
from workbench.checks.pairwise.shapes import VariablePositions
from workbench.checks.validation import Validator
from workbench.ir.lower.agents import has_agents, needs_expansion, without_monitors
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.templates import as_drawn, instantiated
from workbench.model.event_sources import EventSources
from workbench.model.expressions import TRUE, InState, all_of, walk
from workbench.model.footprints import (
    rule_expressions,
)
from workbench.model.plain import Plain, Vocabulary
from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Progress, Report, Undecided
from workbench.model.rules import Rule
from workbench.workers.conflicts import ConflictQuestion, NumberedRule
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

if TYPE_CHECKING:
    from workbench.checks.pairwise.rule_checker import RuleChecker


class Checker:
    """Validates and expands a project, and runs the checks that need no search.

    It serves one check at a time, and must be thrown away if a check is cancelled.
    """

    def __init__(self, pool: Pool) -> None:
        self.checked: Project | None = None  # The expanded rules of the last check, without those that have problems.
        self._pool = pool
        self._validator = Validator()

    async def check(
        self, project: Project, parts: list[Report], timeout: float, tell: Callable[[Progress], None]
    ) -> Project | None:
        """Runs the checks that need no search.

        Adds to `parts` as it goes, so that a failure loses nothing. Gives the expanded project if it is valid.
        """
        drawn, self.checked = project, None
        if project.has_code:
            project, problems = await in_thread(instantiated, project)
            if problems:
                parts += (Report(unverified=_refusals(problems, project)), _structure(drawn, project))
                return None
        problems = await in_thread(self._validator.problems, project)
        if project.initially != TRUE and project.rules and not problems:
            problems = await self._contradictions(project, timeout, tell)
        if problems:
            shown = [replace(each, subject=each.subject and as_drawn(each.subject, drawn)) for each in problems]
            parts.append(Report(unverified=_refusals(shown, project)))
        if project.machines:
            parts.append(await in_thread(_structure, drawn, project))
        core = None
        if sound := _sound_part(project, problems):
            if has_agents(sound):
                from workbench.checks.agents.static_checks import outline_findings

                parts.append(await outline_findings(sound, self._pool, timeout, tell))
            whole = replace(sound, properties=()) if problems else sound
            core = await in_thread(expanded, whole)
            parts.append(Report(approximated=tuple(text for each in core.machines for text in approximations_in(each))))
            sound = without_monitors(core) if needs_expansion(sound) else core
            if sound.rules:
                parts.append(await self.rules.check(sound, timeout, tell))
            self.checked = sound
            rivals = await in_thread(list, rivals_in(sound)) if sound.machines else []
            questions = list({each.question: None for each in rivals})
            answers = dict(zip(questions, await ask(self._pool, questions, None, timeout, tell), strict=True))
            parts.append(Report(tuple(found for each in rivals for found in each.findings(answers[each.question]))))
        return None if problems else core

    async def _contradictions(
        self, project: Project, timeout: float, tell: Callable[[Progress], None]
    ) -> list[Problem]:
        """Reports constraints that no values of the parameters meet.

        From assumptions that cannot hold it would follow that no rule with a parameter fires, or conflicts.
        """
        words, numbering = Vocabulary(project), VariablePositions()
        assumed = NumberedRule(Plain(words, "", name=numbering.__getitem__).condition(all_of(words.assumed)))
        question = ConflictQuestion(
            "overlap", (assumed, NumberedRule(TRUE)), len(numbering), numbering.declarations(words)
        )
        (possible,) = await ask(self._pool, [question], None, timeout, tell)
        return (
            [] if possible else [Problem("initial constraint", "no values of the parameters meet it", Ref("project"))]
        )

    @cached_property
    def rules(self) -> "RuleChecker":
        """The checker of rules. It is loaded on first use, so that a project with only machines starts sooner."""
        from workbench.checks.pairwise.rule_checker import RuleChecker

        return RuleChecker(self._pool)


def _structure(drawn: Project, project: Project) -> Report:
    """The findings about the structure of machines.

    A template is judged once, as it is drawn, and not in each of its instances.
    """
    presumed = EventSources(project).presumed_internal()
    assumptions = (
        f'The event "{each}" is raised and not declared, so it does not come from outside.' for each in presumed
    )
    return Report(tuple(structural_findings(drawn)), assumptions=tuple(assumptions))


def _refusals(problems: list[Problem], project: Project) -> tuple[Undecided, ...]:
    """Marks the rules as undecided for bad input.

    A faulty part could conflict with any other, so no rule is admitted until all are mended.
    """
    refusals = [
        Undecided(
            "bad_input",
            str(each),
            (each.subject.id,) if each.subject and each.subject.kind == "rule" else (),
            each.subject,
        )
        for each in problems
    ]
    named = {rule for each in refusals for rule in each.rules}
    if others := tuple(rule.id for rule in project.rules if rule.id not in named):
        refusals.append(Undecided("bad_input", "The other rules cannot be admitted until that is mended.", others))
    return tuple(refusals)


def _sound_part(project: Project, problems: list[Problem]) -> Project | None:
    """The project without its faulty parts, so that unfinished work does not hide the conflicts in the rest."""
    if not problems:
        return project
    subjects = [each.subject for each in problems]
    if any(
        subject is None or subject.kind in ("variable", "effect", "project", "tool", "approval", "tenant")
        for subject in subjects
    ):
        return None
    rules = {subject.id for subject in subjects if subject and subject.kind == "rule"}
    machines = {
        subject.owner or subject.id for subject in subjects if subject and subject.kind not in ("rule", "property")
    }

    def is_sound(rule: Rule) -> bool:
        tests = (node for each in rule_expressions(rule) for node in walk(each)) if machines else ()
        return rule.id not in rules and not any(
            isinstance(node, InState) and node.machine in machines for node in tests
        )

    sound_machines = tuple(machine for machine in project.machines if machine.id not in machines)
    return replace(project, rules=tuple(filter(is_sound, project.rules)), machines=sound_machines)
