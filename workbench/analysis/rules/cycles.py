"""Groups of rules that feed each other, which are the only ones that can fire for ever."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import TypeAlias

from workbench.analysis.pacing import Work
from workbench.analysis.rules.index import RuleIndex
from workbench.analysis.rules.shapes import Entry
from workbench.model.expressions import Value, Var
from workbench.model.graphs import strong_components

_Node: TypeAlias = Var | Entry


def feedback_groups(index: RuleIndex, cascading: Collection[Var]) -> Work[list[list[Entry]]]:
    """Some rule of a group enables another, or has steps that read what the group writes.

    Otherwise the rules end up writing fixed values, and two that then undo each other are reported as a conflict.
    """
    computing = [entry for entry in index.entries.values() if entry.shape.consulted and entry.shape.fires]
    cascading = {each: None for var in cascading for each in _passed_with(var, index)}
    restless: dict[Var, list[Entry]] = {}

    def writers(var: Var) -> list[Entry]:
        """Those that can change the variable again and again: a constant that nobody contests is written once."""
        if var not in restless:
            usage = index.usage.get(var)
            live = [
                (entry, target.label)
                for entry, target in (usage.setters.items() if usage else ())
                if entry.shape.fires and target.role in ("write", "effect")
            ]
            labels = {label for _, label in live}
            contested = len(labels) > 1 or any(not isinstance(label, Value) for label in labels)
            restless[var] = [entry for entry, _ in live] if contested else []
        return restless[var]

    def causes(among: set[_Node] | None, node: _Node) -> Iterable[_Node]:
        found = node.variables if isinstance(node, Entry) else writers(node)
        return found if among is None else filter(among.__contains__, found)

    groups = []
    pending: list[tuple[list[_Node], set[_Node] | None]] = [([*cascading, *computing], None)]
    for seeds, among in pending:
        for component in strong_components(seeds, partial(causes, among)):
            yield
            if len(component) == 1:
                continue
            entries = [node for node in component if isinstance(node, Entry)]
            watched = {var for entry in entries for var in entry.variables[: entry.shape.watched]}
            consulted = {entry.variables[position] for entry in entries for position in entry.shape.consulted}
            # What none of them reads cannot keep them going.
            kept = [node for node in component if isinstance(node, Entry) or node in watched or node in consulted]
            if len(kept) < len(component):
                pending.append((kept, set(kept)))
            elif any(node in consulted or (len(entries) > 1 and node in cascading) for node in component):
                groups.append(entries)
    return [sorted(group, key=lambda entry: entry.rule.id) for group in groups]


def written_from_outside(group: list[Entry], index: RuleIndex, elsewhere: Collection[Var]) -> Iterator[Var]:
    members = set(group)
    for var in dict.fromkeys(var for entry in group for var in entry.variables):
        if var in elsewhere or (var in index.usage and not members.issuperset(index.usage[var].setters)):
            yield var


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
