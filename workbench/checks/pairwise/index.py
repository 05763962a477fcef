"""Keeps the rules indexed by variable, and after an edit looks again only at the variables that it touches."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from workbench.checks.pairwise import wording
from workbench.checks.pairwise.candidate_pairs import Usage, anchor
from workbench.checks.pairwise.questions import ask
from workbench.checks.pairwise.shapes import RuleShapes, ShapedRule, WriteTarget
from workbench.checks.pairwise.variable_checks import VariableChecker, VariableFindings, beyond_the_solver
from workbench.model.expressions import Var
from workbench.model.plain import Vocabulary
from workbench.model.project import Project
from workbench.model.report import Progress
from workbench.model.rules import Rule
from workbench.workers.conflicts import Answer, ConflictQuestion
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread

_MOST_PUT_OFF = 1000
_NO_TARGET = WriteTarget("argument", True, True)
_STALE_ALLOWANCE = 2000  # Shapes and answers that may outlive their rules, for undo and for typing.


def context_of(project: Project) -> Hashable:
    """All that the findings depend on, besides the rules."""
    skeletons = tuple((each.id, tuple((s.id, s.parent, s.kind) for s in each.states)) for each in project.machines)
    settings = project.settings
    return (
        project.variables,
        project.initially,
        project.effects,
        skeletons,
        settings.jurisdictions,
        settings.priority_arbitrates,
    )


class RuleIndex:
    """The level-triggered rules by variable, with their findings.

    It serves one context and one update at a time, and must be thrown away if an update is cancelled.
    """

    def __init__(self, project: Project, pool: Pool) -> None:
        self.context = context_of(project)
        self.entries: dict[int, ShapedRule] = {}  # By the identity of the rule, which the entry keeps alive.
        self.usage: dict[Var, Usage] = defaultdict(Usage)
        self.outcomes: dict[Var | ShapedRule, VariableFindings] = {}
        self.shapes = RuleShapes(Vocabulary(project))
        self._pool = pool
        self._settings = project.settings
        self._checker = VariableChecker(self.shapes, project.settings.priority_arbitrates)
        self._dirty: dict[Var, None] = {}

    async def update(self, rules: Sequence[Rule], timeout: float, tell: Callable[[Progress], None]) -> None:
        added = await in_thread(self._replace, rules)
        shapes = list({entry.shape: None for entry in added if entry.shape.answer is None})
        answers = await self._ask([shape.question for shape in shapes], timeout, tell)
        for shape, answer in zip(shapes, answers, strict=True):
            shape.learn(answer)
        await in_thread(self._judge_rules, added)
        patience = 1
        while self._dirty:
            tell(Progress("Pairing rules"))
            wanted = self._checker.new_round()
            await in_thread(self._check_variables, patience)
            self._checker.learn(zip(wanted, await self._ask([*wanted.values()], timeout, tell), strict=True))
            patience *= 2

    def _replace(self, rules: Sequence[Rule]) -> list[ShapedRule]:
        """Makes these the rules of the index, and returns the entries of those that are new."""
        if len(self.shapes.known) > 4 * len(rules) + _STALE_ALLOWANCE:
            self.shapes.known.clear()
            self._checker = VariableChecker(self.shapes, self._settings.priority_arbitrates)
        if self.entries:
            self._remove({self.entries.pop(key) for key in self.entries.keys() - set(map(id, rules))})
            rules = [rule for rule in rules if id(rule) not in self.entries]
        added = list(map(self.shapes.entry, rules))
        self._add(added)
        return added

    def _add(self, added: list[ShapedRule]) -> None:
        entries, usage, dirty = self.entries, self.usage, self._dirty
        for entry in added:
            entries[id(entry.rule)] = entry
            variables, shape = entry.variables, entry.shape
            for var in variables[: shape.watched]:
                if (used := usage.get(var)) is None:
                    usage[var] = Usage({}, [entry])
                    continue
                used.readers.append(entry)
                if used.setters:
                    dirty[var] = None
            for position, target in shape.targets.items():
                usage[variables[position]].setters[entry] = target
                dirty[variables[position]] = None
            if not shape.targets and entry.rule.then:
                usage[anchor(entry)].setters[entry] = _NO_TARGET
                dirty[anchor(entry)] = None

    def _remove(self, removed: set[ShapedRule]) -> None:
        touched: dict[Var, Usage] = {}
        for entry in removed:
            self.outcomes.pop(entry, None)
            for var in (*entry.variables, anchor(entry)):
                if usage := self.usage.get(var):
                    usage.setters.pop(entry, None)
                    touched[var] = usage
        for var, usage in touched.items():
            usage.readers = [entry for entry in usage.readers if entry not in removed]
            self._dirty[var] = None

    def _judge_rules(self, added: list[ShapedRule]) -> None:
        for entry in added:
            answer = entry.shape.answer or ()
            if len(answer) != 1 or not answer[0].certain or not entry.shape.fires:
                findings = list(dict.fromkeys(wording.about_rule(entry, self._settings.jurisdictions)))
                unsure = any(not hit.certain for hit in answer if hit.topic in ("fires", "firesAt"))
                self.outcomes[entry] = VariableFindings(findings, [beyond_the_solver(entry)] if unsure else [])

    def _check_variables(self, patience: int) -> None:
        """Works out the findings on the variables that have changed.

        It stops early once many variables only wait for answers that others have asked for, as in a fleet.
        """
        for var in [*self._dirty]:
            if self._checker.put_off > _MOST_PUT_OFF * patience:
                return
            usage, outcome = self.usage[var], None
            if len(usage.setters) + min(len(usage.setters), len(usage.readers)) > 1:
                outcome = self._checker.outcome(var, usage, patience)
                if outcome is None:
                    continue
            if outcome:
                self.outcomes[var] = outcome
            else:
                self.outcomes.pop(var, None)
                if not usage.setters and not usage.readers:
                    del self.usage[var]
            del self._dirty[var]

    async def _ask(
        self, questions: list[ConflictQuestion], timeout: float, tell: Callable[[Progress], None]
    ) -> list[Answer]:
        return await ask(self._pool, questions, self._settings.jurisdictions, timeout, tell)
