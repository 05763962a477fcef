"""Removes the bookkeeping that turns out to bear on nothing."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from workbench.model.expressions import Var, variables_in
from workbench.model.steps import Branch, Invoke, Step, Stop, While, Write, expressions_in, flatten


def pruned(steps: tuple[Step, ...], causes: Collection[tuple[str, str]]) -> tuple[Step, ...]:
    """Removes the bookkeeping that bears on nothing.

    `causes` are the commands that have a declared effect, each with its Thing.
    """
    read = None
    while read != (read := _locals_read(steps)):
        steps = _Pruning(read, causes).block(steps, is_followed=False)[0]
    return steps


def _locals_read(steps: Sequence[Step]) -> set[Var]:
    return {var for each in expressions_in(steps) for var in variables_in(each) if var.scope == "local"}


class _Pruning:
    def __init__(self, read: set[Var], causes: Collection[tuple[str, str]]) -> None:
        self._read = read
        self._causes = causes

    def block(self, steps: Sequence[Step], is_followed: bool) -> tuple[tuple[Step, ...], bool]:
        """The steps that are left, and whether one of them or something after them changes anything."""
        kept: list[Step] = []
        for step in reversed(steps):
            if isinstance(step, Branch):
                (then, first), (otherwise, second) = (
                    self.block(arm, is_followed) for arm in (step.then, step.otherwise)
                )
                is_followed = first or second
                if not step.implied or (is_followed and then != otherwise):
                    kept.append(replace(step, then=then, otherwise=otherwise))
                elif is_followed:
                    kept += reversed(then)
                else:  # It only decides between messages, of which one can stand for all.
                    kept += [each for each in flatten(then + otherwise) if isinstance(each, Invoke)][:1]
            elif isinstance(step, While):
                kept.append(While(step.condition, self.block(step.then, True)[0]))
                is_followed = True
            elif not (isinstance(step, Write) and step.target.scope == "local" and step.target not in self._read):
                kept.append(step)
                is_followed = is_followed or self._matters(step)
        return tuple(reversed(kept)), is_followed

    def _matters(self, step: Step) -> bool:
        return (step.thing, step.command) in self._causes if isinstance(step, Invoke) else step != Stop()
