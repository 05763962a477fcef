"""Finds transitions of one state that compete for one event."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, islice

from msgspec.structs import replace

from workbench.checks.pairwise.shapes import VariablePositions
from workbench.language.printing import quote, shortened, show_event, show_value, show_variable
from workbench.model.expressions import TRUE, Unknown, Var, variables_in, walk
from workbench.model.findings import Finding
from workbench.model.footprints import machine_expressions, machine_steps
from workbench.model.machines import Machine, Transition
from workbench.model.plain import Plain, Vocabulary
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Script, flatten
from workbench.workers.conflicts import Answer, ConflictQuestion, NumberedRule

_UNREAD_INVOCATION = re.compile(r"<(\w+:)?invoke\b(?!.*workbench-machine=)", re.DOTALL)
_MOST_PAIRS = 200  # For one state and event. The finding is a warning, and the first ones say enough.


class RivalGuards:
    def __init__(self, machine: Machine, event: str, pair: tuple[Transition, Transition], words: Vocabulary) -> None:
        self._machine, self._event, self._pair = machine, event, pair
        numbering = VariablePositions()
        plain = Plain(words, machine.id, name=numbering.__getitem__)
        outlines = tuple(NumberedRule(plain.condition(words.assuming(each.guard))) for each in pair)
        self.question = ConflictQuestion("overlap", outlines, len(numbering), numbering.declarations(words))
        self._variables = list(numbering)

    def findings(self, answer: Answer) -> Iterator[Finding]:
        machine, source = self._machine.id, self._pair[0].source
        for hit in answer:
            shown = [(self._variables[position], value) for position, value in hit.witness]
            example = " and ".join(
                f"{show_variable(var)} is {show_value(value)}" for var, value in shown if var.scope != "state"
            )
            occasion = f"on {show_event(self._event)}" if self._event else "at once"
            message = (
                f"Two transitions from {quote(source)} can be taken {occasion}{f' when {example}' if example else ''}."
            )
            elements = (Ref("state", source, machine), *(Ref("transition", each.id, machine) for each in self._pair))
            if hit.certain:
                yield Finding("overlapping_guards", "warning", message, elements=elements)


def rivals_in(project: Project) -> Iterator[RivalGuards]:
    """The pairs of transitions whose guards have to be compared.

    Guards with clocks or parameters are compared only in a project that asks for searches of its machines.
    """
    words = Vocabulary(project)
    timed: set[Var] = set()
    if not project.settings.search_machines:
        timed = {each.var for each in project.variables if each.type in ("clock", "parameter")} - words.constants.keys()
    for machine in project.machines:
        if machine.run_to_completion:  # There the first transition wins.
            continue
        choices = {state.id for state in machine.states if state.kind == "choice"}
        competing = defaultdict(list)
        for each in machine.transitions:
            for event in each.events or (("",) if each.source in choices and each.guard != TRUE else ()):
                competing[each.source, event].append(each)
        for (_, event), transitions in competing.items():
            known = [each for each in transitions if _is_plain(each, timed)] if len(transitions) > 1 else []
            yield from (
                RivalGuards(machine, event, pair, words) for pair in islice(combinations(known, 2), _MOST_PAIRS)
            )


def approximations_in(machine: Machine) -> list[str]:
    """Remarks on what is unknown in an expanded machine.

    Its interpreter's own unknowns only bound the queues and timers.
    """
    machine = replace(machine, interpreter=None)
    unknowns = [node.text for each in machine_expressions(machine) for node in walk(each) if isinstance(node, Unknown)]
    scripts = [step.text for step in flatten(machine_steps(machine)) if isinstance(step, Script)]
    hosts = [state.id for state in machine.states if any(_UNREAD_INVOCATION.match(text) for _, text in state.kept)]
    remarks = [f"{quote(shortened(text))} is treated as unknown" for text in unknowns]
    remarks += [f"the script {quote(shortened(text))} is not modelled" for text in scripts]
    remarks += [f"what {quote(state)} invokes is not verified, and its events may come at any time" for state in hosts]
    return [f"In machine {quote(machine.id)}, {remark}." for remark in dict.fromkeys(remarks)]


def _is_plain(transition: Transition, timed: set[Var]) -> bool:
    unknown = transition.label or any(isinstance(node, Unknown) for node in walk(transition.guard))
    return not unknown and timed.isdisjoint(variables_in(transition.guard))
