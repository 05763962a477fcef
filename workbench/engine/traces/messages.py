"""Which messages a step of a run sends, and with what values.

A command's effect says nothing of its `Announce` steps. So Maude is asked about a copy of the command in which one
of them writes a scratch variable: the write is there if the step is reached, and holds the argument's value.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.engine.maude.encoding import term_of
from workbench.engine.network import Store
from workbench.ir.commands import Command
from workbench.ir.lower.rules import FAULT
from workbench.language.printing import show_name, show_value
from workbench.model.expressions import TRUE, UNSET, Expr, Value
from workbench.model.plain import PlainStep, branch, flatten_plain
from workbench.model.steps import Announce, Branch, Write
from workbench.model.traces import Message, Participant

if TYPE_CHECKING:
    from workbench.engine.traces.replay import ConcreteRun


def messages_of(run: "ConcreteRun", command: Command, store: Store) -> Iterator[Message]:
    """The messages that a command sends.

    For a command that can be taken in the store, which also holds the outcomes of its unknowns.
    """
    encoder = run.network.encoder
    if command.fired and (sent := run.network.transition(command.fired[0])) and sent.sync:
        sender, *receivers = (Participant("machine", ref.owner) for ref in command.fired)
        yield from (Message(sender, each, command.event) for each in receivers or [sender])

    def value_at(position: int, value: Expr) -> Value | None:
        case = next(iter(run.cases(_probe(command, position, value), store)), None)
        written = dict(case.writes).get(encoder.index(FAULT)) if case else None
        return None if written is None else encoder.read(term_of(written))

    for position, step in enumerate(_announcements(command)):
        if all(step is not each for each in command.steps) and value_at(position, TRUE) is None:
            continue
        if step.arguments is None:
            yield step.message
            continue
        values = ((key, each if isinstance(each, Value) else value_at(position, each)) for key, each in step.arguments)
        listed = (f"{show_name(key)} = {show_value(value)}" for key, value in values if value and value != UNSET)
        yield replace(step.message, text=f"{step.message.text}({', '.join(listed)})")


def sends_messages(command: Command) -> bool:
    return bool(_announcements(command))


@lru_cache(maxsize=4096)
def _announcements(command: Command) -> list[Announce]:
    return [step for step in flatten_plain(command.steps) if isinstance(step, Announce)]


@lru_cache(maxsize=4096)
def _probe(command: Command, position: int, value: Expr) -> Command:
    positions = count()

    def probed(steps: Sequence[PlainStep]) -> Iterator[PlainStep]:
        for step in steps:
            if isinstance(step, Branch):
                yield branch(step.condition, list(probed(step.then)), list(probed(step.otherwise)))
            elif isinstance(step, Announce):
                yield from [Write(FAULT, value)] if next(positions) == position else ()
            elif not (isinstance(step, Write) and step.target == FAULT):
                yield step

    return Command("transition", command.guard, list(probed(command.steps)))
