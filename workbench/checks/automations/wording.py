"""Pieces of the sentences of findings."""

from workbench.language.printing import show_time_of_day, show_value, show_variable
from workbench.model.events import DAY, ITSELF, START, TIME_OF_DAY, is_countdown
from workbench.model.expressions import Arithmetic, Unknown, Value
from workbench.model.traces import Scenario


def listing(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def written(value: Value, possible: list[object]) -> str:
    """A value that the search only guessed is not named, unless it is a state."""
    guessed = value not in possible and any(isinstance(each, Unknown | Arithmetic) for each in possible)
    return (
        "a computed value" if guessed and (value.is_number or "another value" in str(value.data)) else show_value(value)
    )


def running_out(countdown: str) -> str:
    return f"When {countdown.removesuffix(ITSELF)} runs out"


def occasion(scenario: Scenario, first: bool = False) -> str:
    """The last outside event of an example, or its first, as the start of a sentence."""
    time = dict(scenario.start).get(TIME_OF_DAY)
    now = time.data if time else 0
    told = []
    for move in scenario.moves:
        now += move.delay
        if move.kind == "input" and move.event:
            told.append("When Home Assistant starts" if move.event == START else f"On the event {move.event}")
        elif move.kind == "input":
            variable, value = move.values[0]
            hidden = variable.scope == "hidden"
            told.append(
                "When a template trigger fires"
                if hidden
                else f"When {show_variable(variable)} changes to {show_value(value)}"
            )
        elif ended := [var.owner for var, _ in move.values if is_countdown(var.owner)]:
            told.append(running_out(ended[0]))
        elif timers := [var.name for var, _ in move.values if not var.owner]:
            told.append(
                f"At {show_time_of_day(int(now) % DAY)}" if "clock" in timers else "When a time pattern comes round"
            )
    return told[0 if first else -1] if told else "When their conditions hold"
