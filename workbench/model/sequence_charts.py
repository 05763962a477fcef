"""Who told whom in a run: the content of a sequence diagram."""

from typing import get_args, get_type_hints

from msgspec import Struct

from workbench.model.traces import Message, Participant, Trace

_ORDER = get_args(get_type_hints(Participant)["kind"])


class SequenceRow(Struct, frozen=True):
    """A message, or a note on a step that sends none."""

    step: int
    message: Message | None = None
    note: str = ""


class SequenceChart(Struct, frozen=True):
    lifelines: tuple[Participant, ...]  # By kind, and then in the order in which they first take part.
    rows: tuple[SequenceRow, ...]


def sequence_of(trace: Trace) -> SequenceChart | None:
    """The sequence chart of a trace, or None if it has no messages."""
    messages = [message for step in trace.steps for message in step.messages]
    if not messages:
        return None
    parties = dict.fromkeys(party for each in messages for party in (each.sender, each.receiver))
    rows = []
    for number, step in enumerate(trace.steps):
        rows += [SequenceRow(number, message) for message in step.messages]
        following = trace.steps[number + 1].messages if number + 1 < len(trace.steps) else ()
        # An event from outside that the next message shows needs no note as well.
        is_shown = (
            step.move and step.move.event and any(each.reply or each.text == step.move.event for each in following[:1])
        )
        if step.move and not step.messages and not is_shown:
            rows.append(SequenceRow(number, note=step.text))
    return SequenceChart(tuple(sorted(parties, key=lambda each: _ORDER.index(each.kind))), tuple(rows))
