"""Groups of rules that feed each other, which are the only ones that can fire for ever."""

from collections.abc import Collection, Iterable, Iterator

from workbench.analysis.pacing import Work
from workbench.analysis.rules.index import RuleIndex
from workbench.analysis.rules.shapes import Entry
from workbench.model.expressions import Value, Var
from workbench.model.graphs import strong_components
from workbench.model.plain import variables_of


def feedback_groups(index: RuleIndex, cascading: Collection[Var]) -> Work[list[list[Entry]]]:
    """A group needs a cascade or a computed write. Two rules that only undo each other are reported as a conflict."""
    computing = [entry for entry in index.entries.values() if entry.shape.computes and entry.shape.fires]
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

    def causes(node: Var | Entry) -> Iterable[Var | Entry]:
        return node.variables if isinstance(node, Entry) else writers(node)

    groups = []
    seeds: list[Var | Entry] = [*cascading, *computing]
    for component in strong_components(seeds, causes):
        yield
        entries = [node for node in component if isinstance(node, Entry)]
        inside = {node for node in component if isinstance(node, Var) and node in cascading}
        repeats = len(entries) > 1 or (len(component) > 1 and _feeds_itself(entries[0]))
        if repeats and any(entry.shape.computes or _watches(entry, inside) for entry in entries):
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


def _feeds_itself(entry: Entry) -> bool:
    """Otherwise a second firing in a row would write what the first did."""
    return any(int(var.name) in entry.shape.targets for var in variables_of(entry.shape.outline.then, targets=False))


def _watches(entry: Entry, variables: set[Var]) -> bool:
    return not variables.isdisjoint(entry.variables[: entry.shape.watched])
