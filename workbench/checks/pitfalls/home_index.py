"""An expanded home, arranged for the questions that the pitfalls ask of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from workbench.checks.pitfalls.suspicions import edited
from workbench.ir.constant_folding import substituted
from workbench.language.printing import quote
from workbench.model.events import TRIGGER_ID, Event, Trigger, trigger_variables
from workbench.model.expressions import FALSE, Expr, Unknown, Var, constant, rewrite, walk
from workbench.model.footprints import reads, triggers_of, writes
from workbench.model.home import is_guess
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Raise, Step, Stop, flatten


class HomeIndex:
    """An index of an expanded home.

    `automations` are the author's, each with the scripts and branches that it starts written into it.

    They lack what is only guessed of a target that the files do not name. `writers` and `listeners` have that too.
    """

    def __init__(self, authored: Project, core: Project) -> None:
        self.authored = authored
        self.core = core
        self.writers: dict[Var, list[Rule]] = defaultdict(list)
        self.listeners: dict[Var | str, list[tuple[Rule, Trigger]]] = defaultdict(list)
        self._families: dict[str, list[Rule]] = defaultdict(list)
        self._passive: dict[Var | str, list[Rule]] = defaultdict(list)
        self._titles = {rule.id: rule.title for rule in authored.rules}
        rules = [rule for rule in core.rules if rule.enabled and rule.on and not rule.agent]
        for rule in rules:
            self._families[rule.origin or rule.id].append(_without_guesses(rule))
            for made in _products(rule) if rule.passive else ():
                self._passive[made].append(rule)
        joined = (_joined(family[0], _threads(family)) for family in self._families.values())
        self.automations = [rule for rule in joined if not rule.passive and not rule.origin]
        threads = _threads(rules)
        authors = {each.origin for each in threads.values()}
        for rule in (_joined(each, threads if each.id in authors else {}) for each in rules if each.id not in threads):
            for var in () if rule.passive else writes(rule):
                self.writers[var].append(rule)
            for trigger in rule.on:
                for cause in [trigger.name] if isinstance(trigger, Event) else trigger_variables([trigger]):
                    self.listeners[cause].append((rule, trigger))

    def title(self, rule: Rule) -> str:
        return quote(self._titles.get(rule.origin or rule.id, rule.id))

    def family(self, rule: Rule) -> list[Rule]:
        """The rule as it is in the expanded project, with the helper rules that act for it."""
        return self._families[rule.id]

    def with_bystanders(self, rules: Sequence[Rule]) -> list[Rule]:
        """Adds the passive rules that these set going and then wait for, such as a timer's."""
        found = {rule.id: rule for rule in rules}
        made = {each for rule in rules for each in _products(rule)}
        for rule in rules:
            heard: list[Var | str] = [each.name for each in triggers_of(rule) if isinstance(each, Event)]
            for other in (other for need in [*heard, *reads(rule)] for other in self._passive.get(need, ())):
                events = (each.name for each in other.on if isinstance(each, Event))
                if not made.isdisjoint([*trigger_variables(other.on), *events]):
                    found.setdefault(other.id, other)
        return list(found.values())


def _threads(rules: Iterable[Rule]) -> dict[str, Rule]:
    """The helper rules that go on with a started script or a parallel branch."""
    return {rule.id: rule for rule in rules if rule.origin and rule.on == (Event(rule.id),)}


def _joined(rule: Rule, threads: dict[str, Rule]) -> Rule:
    def written_out(step: Step) -> Iterable[Step]:
        if isinstance(step, Raise) and step.event in threads:
            others = {name: thread for name, thread in threads.items() if name != step.event}
            return [Branch(Unknown(step.event), (*_joined(threads[step.event], others).then, Stop()), implied=True)]
        return [step]

    return edited(rule, written_out) if threads else rule


def _is_guess(test: Expr) -> bool:
    return isinstance(test, Unknown) and is_guess(test.text)


def _without_guesses(rule: Rule) -> Rule:
    if any(map(_is_guess, walk(rule.when))):
        when = rewrite(rule.when, lambda node: FALSE if _is_guess(node) else node)
        on = (each for each in rule.on if substituted(when, {TRIGGER_ID: constant(each.id)}) != FALSE)
        rule = replace(rule, on=tuple(on), when=when)
    return edited(rule, lambda step: [] if isinstance(step, Branch) and _is_guess(step.condition) else [step])


def _products(rule: Rule) -> Iterator[Var | str]:
    yield from writes(rule)
    yield from (step.event for step in flatten(rule.then) if isinstance(step, Raise))
