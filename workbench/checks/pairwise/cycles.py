"""Variables that feed back into themselves. Only the rules that write those can fire for ever.

Any other variable comes to rest once those that it depends on have, unless two rules keep undoing each other's write,
and that is reported as their conflict.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.shapes import ShapedRule
from workbench.model.expressions import Value, Var
from workbench.model.graphs import strong_components


class Feedback(NamedTuple):
    variables: list[Var]
    writers: list[ShapedRule]


def feedback_groups(index: RuleIndex, cascading: Collection[Var]) -> list[Feedback]:
    """The groups of variables that feed back into themselves.

    In each, one rule enables another, or has steps that work one of the variables out from one of them.
    """
    cascading = {each: None for var in cascading for each in _passed_with(var, index)}
    computing = (entry for entry in index.entries.values() if entry.shape.steps_read or entry.shape.has_effects)
    seeds = [*cascading, *(entry.variables[position] for entry in computing for position in entry.shape.targets)]
    cores = []
    for variables in strong_components(seeds, lambda var: _causes(var, index)):
        if _feeds_back(variables, index, cascading):
            cores.append(variables)
    # A copy inside a loop may have to wait for its condition, which the loop itself can bring about.
    copies = {var: None for core in cores for var in core if isinstance(_sole_value(var, index), Var)}
    widened = []
    for variables in strong_components(copies, lambda var: _causes(var, index, with_timing=True)):
        if any(var in copies for var in variables):
            widened.append(variables)
    taken = {var for variables in widened for var in variables}
    return [
        Feedback(each, _writers(each, index)) for each in widened + [each for each in cores if each[0] not in taken]
    ]


def written_from_outside(
    variables: Iterable[Var], group: list[ShapedRule], index: RuleIndex, elsewhere: Collection[Var]
) -> Iterator[Var]:
    members = set(group)
    for var in variables:
        setters = index.usage[var].setters if var in index.usage else ()
        if var in elsewhere or any(entry.shape.fires and entry not in members for entry in setters):
            yield var


def idle_writers(variables: Iterable[Var], index: RuleIndex) -> dict[Var, ShapedRule]:
    """One writer each of those variables whose writers all never fire."""
    setters = {var: index.usage[var].setters for var in sorted(variables) if var in index.usage}
    return {var: next(iter(each)) for var, each in setters.items() if each and not any(one.shape.fires for one in each)}


def ranked_variables(index: RuleIndex) -> list[Var]:
    """The variables that rules of different priorities write."""
    return [var for var, usage in index.usage.items() if len({entry.rule.priority for entry in usage.setters}) > 1]


def rivals(group: list[ShapedRule], variables: Iterable[Var], index: RuleIndex) -> list[ShapedRule]:
    """The other rules to which the group's writes of these variables give way, where the runtime arbitrates."""
    members, found = set(group), set[ShapedRule]()
    for var in variables:
        writers = _writers([var], index)
        if own := [entry.rule.priority for entry in writers if entry in members]:
            found.update(entry for entry in writers if entry.rule.priority > min(own))
    return sorted(found - members, key=lambda entry: entry.rule.id)


def computes(variables: list[Var], index: RuleIndex) -> bool:
    """Whether some value that they are given depends on one of them."""
    writes = (each for var in variables for each in _writes(var, index))
    sources = (_source(entry, source, at) for entry, at in writes for source in entry.shape.flows[at].sources)
    return not set(variables).isdisjoint(sources) or any(_is_pushed_and_reset(var, index) for var in variables)


def _writes(var: Var, index: RuleIndex) -> list[tuple[ShapedRule, int]]:
    """The rules that can write it, with its position in each."""
    setters = index.usage[var].setters.items() if var in index.usage else ()
    live = (entry for entry, target in setters if entry.shape.fires and target.role in ("write", "effect"))
    return [(entry, entry.variables.index(var)) for entry in live]


def _source(entry: ShapedRule, position: int, target: int) -> Var:
    """The variable that a write reads there. An unknown may differ each time, as if it read what is written."""
    var = entry.variables[position]
    return entry.variables[target] if entry.unknowns and (var.scope, var.owner) == ("hidden", entry.rule.id) else var


def _writers(variables: list[Var], index: RuleIndex) -> list[ShapedRule]:
    return sorted({entry for var in variables for entry, _ in _writes(var, index)}, key=lambda entry: entry.rule.id)


def _feeds_back(variables: list[Var], index: RuleIndex, cascading: Collection[Var]) -> bool:
    return computes(variables, index) or (
        any(var in cascading for var in variables)
        and not set(variables).isdisjoint(_causes(variables[0], index))
        and len(_writers(variables, index)) > 1
    )


def _is_pushed_and_reset(var: Var, index: RuleIndex) -> bool:
    """Whether effects push a reading both ways, or push it while a rule writes it.

    A push has no one value that a write could contradict, so the two undo each other without being a conflict.
    """
    flows = [entry.shape.flows[position] for entry, position in _writes(var, index)]
    if any(len(each.pushed) > 1 for each in flows):  # Opposite pushes are a conflict only between two rules.
        return True
    return any(each.pushed for each in flows) and any(each.assigned for each in flows)


def _causes(var: Var, index: RuleIndex, with_timing: bool = False) -> list[Var]:
    """What can keep it changing. If all give it one constant, or copy one variable, it does not matter when they do."""
    sole = _sole_value(var, index)
    if isinstance(sole, Value):
        return []
    if sole is not None and not with_timing:
        return [sole]
    return [
        entry.variables[source]
        for entry, position in _writes(var, index)
        for source in (*range(entry.shape.watched), *entry.shape.flows[position].sources)
    ]


def _sole_value(var: Var, index: RuleIndex) -> Value | Var | None:
    given = {_given(entry, position) for entry, position in _writes(var, index)}
    return given.pop() if len(given) == 1 else None


def _given(entry: ShapedRule, position: int) -> Value | Var | None:
    label, copied = entry.shape.targets[position].label, entry.shape.flows[position].copied
    return label if isinstance(label, Value) else None if copied is None else entry.variables[copied]


def _passed_with(var: Var, index: RuleIndex) -> list[Var]:
    """The variables through which a cascade under this one may pass.

    A cascade is reported under one variable, but may go through any other that its two rules share.
    """
    usage = index.usage.get(var)
    if usage is None:
        return [var]
    written = {entry.variables[position] for entry in usage.setters for position in entry.shape.targets}
    if len(written) < 2:
        return [var]
    watched = (each for entry in usage.readers for each in entry.variables[: entry.shape.watched])
    return [var, *sorted(written.intersection(watched))]
