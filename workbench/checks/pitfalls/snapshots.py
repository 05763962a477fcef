"""Finds a saved scene that is saved again, over the original, before it is restored."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited, found_if
from workbench.ir.ghosts import ghost, holds, lowered, raised
from workbench.model.expressions import Var, all_of, variables_in
from workbench.model.footprints import reads, writes
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, Write, flatten

_SAVED, _CHANGED = ghost("saved"), ghost("changed")


def overwritten_snapshots(home: HomeIndex) -> Iterator[Suspicion]:
    """The suspicions of `snapshot_overwritten`.

    A scene keeps each entity's state in a variable of its own, which the rules that restore it read.
    """
    copies = {var for var in home.writers if var.scope == "state" and var.owner.startswith("scene.")}
    savers: dict[Var, list[Rule]] = defaultdict(list)
    restorers: dict[Var, list[Rule]] = defaultdict(list)
    for rule in home.automations if copies else ():
        for var in copies.intersection(reads(rule)):
            restorers[var].append(rule)
        for var in copies.intersection(writes(rule)):
            savers[var].append(rule)
    for copy, restoring in sorted(restorers.items()):
        state = Var("thing", copy.name, "state")
        for rule in savers[copy]:
            if any(step.target.owner == state.owner for step in _writes_besides_restoring(rule, copy)):
                yield _suspicion(home, rule, restoring, copy, state)


def _restores(step: Step, copy: Var) -> bool:
    if isinstance(step, Branch):
        return copy in variables_in(step.condition)
    return isinstance(step, Write) and step.value == copy


def _writes_besides_restoring(rule: Rule, copy: Var) -> Iterator[Write]:
    steps = flatten(edited(rule, lambda step: [] if _restores(step, copy) else [step]).then)
    return (step for step in steps if isinstance(step, Write))


def _suspicion(home: HomeIndex, saving: Rule, restoring: list[Rule], copy: Var, state: Var) -> Suspicion:
    def edit(step: Step) -> list[Step]:
        if isinstance(step, Write) and step.target == copy:
            return [found_if(all_of([holds(_SAVED), holds(_CHANGED)])), step, raised(_SAVED), lowered(_CHANGED)]
        if _restores(step, copy):
            return [step, lowered(_SAVED)]
        return [step, raised(_CHANGED)] if isinstance(step, Write) and step.target.owner == state.owner else [step]

    named = {rule.id: rule for rule in (saving, *restoring)}

    def experiment() -> list[Rule]:
        return [edited(each, edit) for rule in named.values() for each in home.family(rule)]

    def wording(entities: str, _: str) -> str:
        again = f"{home.title(saving)} can save {copy.owner} again before it is restored"
        return f"{again}, which loses the original state of {entities}."

    return Suspicion("snapshot_overwritten", tuple(named), state, wording, experiment)
