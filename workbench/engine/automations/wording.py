"""What a step of a timeline says."""

import re

from workbench.engine.automations.calendar import CLOCK
from workbench.engine.automations.program import Program
from workbench.engine.automations.stepper import Outcome, rule_number, span
from workbench.engine.maude.interpreter import Tree
from workbench.language.printing import (
    shortened,
    show_seconds,
    show_time_of_day,
    show_trigger,
    show_value,
    show_variable,
)
from workbench.model.events import At, is_itself
from workbench.model.expressions import TRUE, Value, Var


class Wording:
    def __init__(self, program: Program) -> None:
        self._program = program

    def opening(self, time_of_day: int | None) -> str:
        return "Start" if time_of_day is None else f"Start, at {show_time_of_day(time_of_day)}"

    def name(self, rule: int | str) -> str:
        return self._program.part.rules[int(rule)].title

    def stimulus(self, event: str, changes: list[tuple[Var, Value]], outcome: Outcome | None = None) -> str:
        data = [_entry(var.name, value) for var, value in (outcome.guesses if outcome else ()) if var.owner == "event"]
        told = [f"event {event}" + (f" ({', '.join(data)})" if data else "")] if event else []
        for var, value in changes:
            subject = f"{shortened(var.name)} (unknown to us)" if var.scope == "hidden" else show_variable(var)
            told.append(f"{subject} changes to {show_value(value)}")
        return "; ".join(told) or "Nothing changes"

    def expiries(self, due: tuple[str, ...], time_of_day: int, moments: list[At]) -> list[str]:
        told = []
        for timer in due:
            if timer == CLOCK:
                sun = [f" ({show_trigger(each)})" for each in moments if each.origin != "midnight"]
                told.append(f"it is {show_time_of_day(time_of_day)}{''.join(sun)}")
            elif timer.startswith("every"):
                told.append(f"the pattern of every {show_seconds(int(timer.split()[1]))} comes round")
            else:
                name = self.name(rule_number(timer))
                told.append(
                    f"the wait of {name} ends"
                    if timer.startswith("sleep")
                    else f"the state has lasted long enough for {name}"
                )
        return told

    def firing(self, move: str, outcome: Outcome) -> str:
        notes = outcome.report.notes
        deeds = [deed for note in notes if (deed := self._deed(note, notes))]
        assumed = [
            f"{shortened(var.name)} is {'true' if value == TRUE else show_value(value)}"
            for var, value in outcome.guesses
            if var in self._program.unsure
        ]
        text = (
            f"{self.name(rule_number(move))} {', '.join(deeds) or ('goes on' if move.startswith('resume') else 'runs')}"
        )
        return f"{text} (assuming that {' and '.join(assumed)})" if assumed else text

    def _deed(self, note: Tree, notes: tuple[Tree, ...]) -> str:
        encoder = self._program.encoder
        match note:
            case ("wrote", _, index, value):
                return f"sets {show_variable(encoder.variables[int(index)])} to {show_value(encoder.decode(value))}"
            case ("marked", index, value):
                return f"reports {show_variable(encoder.variables[int(index)])} as {show_value(encoder.decode(value))}"
            case ("pushed", _, index, up):
                return f"{'raises' if up == 'true' else 'lowers'} {show_variable(encoder.variables[int(index)])}"
            case ("raised", index):
                event = str(list(self._program.events)[int(index)])
                return "" if is_itself(event) else f"raises the event {event}"
            case ("paused", run):
                limit = next((each[2] for each in notes if each[:2] == ("timer", ("sleep", run))), "anyTime")
                bounds = span(limit)
                if ("listened", run) in notes:
                    return "waits for an event" + (f", at most {show_seconds(bounds[1])}" if bounds else "")
                return f"waits {'' if bounds[0] else 'up to '}{show_seconds(bounds[1])}" if bounds else "waits"
            case ("cancelled", (_, rule, _)):
                return f"cancels the waiting run of {self.name(rule)}"
            case ("declined", *_):
                return "does not run, since its condition is false"
            case ("dropped", _):
                return "ignores the event, since it is still running"
            case ("enqueued", _):
                return "puts a run in its queue"
        return ""


def _entry(key: str, value: Value) -> str:
    """A trigger's settings lose their punctuation, and ids their tails."""
    text = (
        re.sub(r'[{}"]', "", value.data)
        if key == "settings" and value.kind == "text"
        else f"{key} = {show_value(value)}"
    )
    return shortened(re.sub(r"\b([0-9a-f]{6})[0-9a-f]{26}\b", r"\1…", text))
