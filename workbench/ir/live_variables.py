"""Liveness inside one command: where each variable has been read for the last time."""

from collections.abc import Callable, Sequence

from workbench.model.expressions import Value, Var, variables_in
from workbench.model.plain import Drift, Observation, PlainStep, branch
from workbench.model.steps import Branch, Write


class Forget(Observation, frozen=True):
    """A step that marks variables as dead. Nothing reads these variables before it writes them."""

    variables: frozenset[Var]


def with_forgetting(
    steps: Sequence[PlainStep], read_before: set[Var], outlives: Callable[[Var], bool]
) -> list[PlainStep]:
    """The steps without dead writes, and with a `Forget` wherever a variable that does not outlive them dies."""

    def brief(variables: set[Var]) -> set[Var]:
        return {var for var in variables if not outlives(var)}

    def backwards(listed: Sequence[PlainStep], live: set[Var]) -> tuple[list[PlainStep], set[Var]]:
        kept: list[PlainStep] = []
        for step in reversed(listed):
            if isinstance(step, Write):
                if step.target not in live and not outlives(step.target):
                    _forget(kept, {step.target})
                    continue
                read = set() if isinstance(step.value, Value) else brief(set(variables_in(step.value)))
                _forget(kept, read - live)
                live = live - {step.target} | read
            elif isinstance(step, Branch):
                (then, ours), (otherwise, theirs) = backwards(step.then, live), backwards(step.otherwise, live)
                if all(isinstance(each, Forget) for each in (*then, *otherwise)):
                    for each in (*then, *otherwise):
                        assert isinstance(each, Forget)
                        _forget(kept, set(each.variables))
                    continue
                before = ours | theirs | brief(set(variables_in(step.condition)))
                _forget(kept, before - live)
                step, live = branch(step.condition, then[::-1], otherwise[::-1]), before
            elif isinstance(step, Drift):
                live = live | brief({step.target, step.outcome})
            kept.append(step)
        return kept, live

    kept, live = backwards(steps, set())
    _forget(kept, brief(read_before) - live)
    return kept[::-1]


def _forget(reversed_steps: list[PlainStep], variables: set[Var]) -> None:
    if reversed_steps and isinstance(last := reversed_steps[-1], Forget):
        reversed_steps[-1] = Forget(last.variables | variables)
    elif variables:
        reversed_steps.append(Forget(frozenset(variables)))
