"""Variables that feed back into themselves. Only the rules that write those can fire for ever.

Any other variable comes to rest once those that it depends on have, unless two rules keep undoing each other's write,
and that is reported as their conflict.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from workbench.analysis.pacing import Work
from workbench.analysis.rules.index import RuleIndex
from workbench.analysis.rules.shapes import Entry
from workbench.model.expressions import Value, Var
from workbench.model.graphs import strong_components


class Feedback(NamedTuple):
    variables: list[Var]
    writers: list[Entry]


def feedback_groups(index: RuleIndex, cascading: Collection[Var]) -> Work[list[Feedback]]:
    """In each, one rule enables another, or has steps that work one of the variables out from one of them."""
    cascading = {each: None for var in cascading for each in _passed_with(var, index)}
    computing = (entry for entry in index.entries.values() if entry.shape.steps_read)
    seeds = [*cascading, *(entry.variables[position] for entry in computing for position in entry.shape.targets)]
    groups = []
    for variables in strong_components(seeds, lambda var: _causes(var, index)):
        yield
        inside = set(variables)
        if inside.isdisjoint(_causes(variables[0], index)):
            continue
        writes = [each for var in variables for each in _writes(var, index)]
        writers = sorted({entry for entry, _ in writes}, key=lambda entry: entry.rule.id)
        computed = (entry.variables[source] for entry, at in writes for source in entry.shape.flows[at].sources)
        if not inside.isdisjoint(computed) or (len(writers) > 1 and any(var in cascading for var in variables)):
            groups.append(Feedback(variables, writers))
    return groups


def written_from_outside(group: list[Entry], index: RuleIndex, elsewhere: Collection[Var]) -> Iterator[Var]:
    members = set(group)
    for var in dict.fromkeys(var for entry in group for var in entry.variables):
        if var in elsewhere or (var in index.usage and not members.issuperset(index.usage[var].setters)):
            yield var


def _writes(var: Var, index: RuleIndex) -> list[tuple[Entry, int]]:
    """The rules that can write it, with its position in each."""
    setters = index.usage[var].setters.items() if var in index.usage else ()
    live = (entry for entry, target in setters if entry.shape.fires and target.role in ("write", "effect"))
    return [(entry, entry.variables.index(var)) for entry in live]


def _causes(var: Var, index: RuleIndex) -> list[Var]:
    """What can keep it changing. If all give it one constant, or copy one variable, it does not matter when they do."""
    writes = _writes(var, index)
    given = {_given(entry, position) for entry, position in writes}
    if len(given) == 1 and None not in given:
        return [each for each in given if isinstance(each, Var)]
    return [
        entry.variables[source]
        for entry, position in writes
        for source in (*range(entry.shape.watched), *entry.shape.flows[position].sources)
    ]


def _given(entry: Entry, position: int) -> Value | Var | None:
    label, copied = entry.shape.targets[position].label, entry.shape.flows[position].copied
    return label if isinstance(label, Value) else None if copied is None else entry.variables[copied]


def _passed_with(var: Var, index: RuleIndex) -> list[Var]:
    """A cascade is reported under one variable, but may go through any other that its two rules share."""
    usage = index.usage.get(var)
    if usage is None:
        return [var]
    written = {entry.variables[position] for entry in usage.setters for position in entry.shape.targets}
    if len(written) < 2:
        return [var]
    watched = (each for entry in usage.readers for each in entry.variables[: entry.shape.watched])
    return [var, *sorted(written.intersection(watched))]
