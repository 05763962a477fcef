"""Diagrams as Mermaid text, for chats and Markdown. They are pictures only: `formats/mermaid` writes models."""

import re
from collections.abc import Iterator

from workbench.language.printing import shortened, show_label, show_variable
from workbench.model.events import Event
from workbench.model.footprints import reads, writes
from workbench.model.machines import TOP, Hierarchy, Machine
from workbench.model.project import Project
from workbench.model.sequence_charts import SequenceChart
from workbench.model.steps import Approval, Ask, Invoke, Raise, ToolCall, flatten

_UNSAFE = re.compile(r"[^\w .,()/?!*+=-]")
_SHAPES = {"rule": '["{}"]', "variable": '(["{}"])', "tool": '[["{}"]]', "event": '>"{}"]', "approval": '{{{{"{}"}}}}'}


def rule_flowchart(project: Project) -> str:
    """The rules as a Mermaid flowchart.

    Each rule between what it reads or hears and what it writes, calls, asks for or raises.
    """
    nodes: dict[tuple[str, str], str] = {}

    def node(kind: str, name: str) -> str:
        return nodes.setdefault((kind, name), f"n{len(nodes)}")

    arrows: dict[str, None] = {}
    for rule in project.rules:
        own = node("rule", rule.id)
        causes = [node("event", each.name) for each in rule.on if isinstance(each, Event)]
        causes += [node("variable", show_variable(var)) for var in reads(rule)]
        effects = [node("variable", show_variable(var)) for var in writes(rule)]
        for step in flatten(rule.then):
            match step:
                case ToolCall(name):
                    effects.append(node("tool", name))
                case Invoke(thing, command):
                    effects.append(node("tool", f"{thing}.{command}"))
                case Approval(name) | Ask(name):
                    effects.append(node("approval", name))
                case Raise(name):
                    effects.append(node("event", name))
        arrows |= dict.fromkeys([*(f"{each} -.-> {own}" for each in causes), *(f"{own} --> {e}" for e in effects)])
    shapes = (key + _SHAPES[kind].format(_text(name)) for (kind, name), key in nodes.items())
    return _lines("flowchart LR", *shapes, *arrows)


def state_chart(machine: Machine) -> str:
    hierarchy = Hierarchy(machine)
    keys = {state.id: f"s{position}" for position, state in enumerate(machine.states)}
    starts = {state.id for state in machine.states if state.kind == "initial"}

    def arrows(source: str) -> Iterator[str]:
        for transition in hierarchy.outgoing(source):
            label = _text(" ".join(filter(None, (transition.label, show_label(transition)))))
            for target in filter(keys.__contains__, transition.targets or (source,)):
                yield f"{'[*]' if source in starts else keys[source]} --> {keys[target]}" + f" : {label}" * bool(label)

    def inside(parent: str) -> Iterator[str]:
        for position, state in enumerate(hierarchy.children(parent)):
            key = keys[state.id]
            yield from ["--"] if position and hierarchy.is_parallel(parent) else ()
            if state.kind == "initial":
                yield from arrows(state.id)
            elif state.kind in ("choice", "fork", "join"):
                yield f"state {key} <<{state.kind}>>"
            else:
                yield f'state "{_text(state.id)}" as {key}'
                yield from [f"{key} --> [*]"] if state.kind == "final" else ()
                yield from [f"state {key} {{", *inside(state.id), "}"] if hierarchy.children(state.id) else ()

    # A state that an unfinished machine has twice could otherwise be inside itself.
    states = inside(TOP) if len(keys) == len(machine.states) else ()
    return _lines("stateDiagram-v2", *states, *(line for each in keys if each not in starts for line in arrows(each)))


def sequence_chart(sequence: SequenceChart) -> str:
    keys = {each: f"p{position}" for position, each in enumerate(sequence.lifelines)}
    lines = [
        f"{'actor' if each.kind == 'approver' else 'participant'} {key} as {_text(each.name)}"
        for each, key in keys.items()
    ]
    for row in sequence.rows:
        if message := row.message:
            arrow = "-->>" if message.reply else "->>"
            lines.append(f"{keys[message.sender]}{arrow}{keys[message.receiver]}: {_text(message.text)}")
        else:
            lines.append(f"Note over p0,p{len(keys) - 1}: {_text(row.note)}")
    return _lines("sequenceDiagram", *lines)


def _text(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"#{ord(match[0])};", shortened(text))


def _lines(heading: str, *lines: str) -> str:
    return "\n    ".join([heading, *lines]) + "\n"
