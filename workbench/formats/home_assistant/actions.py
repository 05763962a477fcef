"""Sequences of actions to steps."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.formats.home_assistant.calls import ACTION_KEYS, Calls
from workbench.formats.home_assistant.conditions import CONNECTIVES, read_conditions
from workbench.formats.home_assistant.documents import Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import as_json, is_false, is_template
from workbench.formats.home_assistant.scope import UNKNOWN, Scope
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.language.printing import show_steps, show_variable
from workbench.model.events import TIMED_OUT, UNKNOWN_DELAY, Becomes, Trigger, expressions_of
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Var, any_of, negation, walk
from workbench.model.rules import Gap
from workbench.model.steps import Await, Branch, Delay, Invoke, Raise, Step, Stop, While, Write, flatten

MAX_UNROLLED = 24
MAX_CHAIN = 24  # Each option of a `choose` nests in the one before, so a longer one is laid out in groups.

_BORROWING = (*ACTION_KEYS, "scene", "device_id", "wait_template")
_RANDOM = re.compile(r"\{\{[\s(]*range\(\s*(?:\d+\s*,\s*)?(\d+)\s*\)\s*\|\s*random[\s)]*(?:\|\s*int[\s)]*)?\}\}")


class Runner(Protocol):
    def __call__(self, caller: "Actions", action: str, entity: str, data: dict[Any, Any]) -> list[Step] | None: ...


class Actions:
    def __init__(self, scope: Scope, run: Runner) -> None:
        self.scope = scope
        self._calls = Calls(scope, lambda action, entity, data: run(self, action, entity, data))

    def sequence(self, data: Any, path: str = "") -> list[Step]:
        """With a path, the meaning of each item is recorded for the export."""
        steps: list[Step] = []
        guards: list[tuple[Expr, str, list[Step]]] = []
        for index, item in self.scope.items(data, "an action"):
            place = path and f"{path}/{index}"
            try:
                if isinstance(item, dict) and any(key in item for key in ("condition", *CONNECTIVES)):
                    test = any_of((negation(self._is_enabled(item)), read_conditions(item, self.scope)))
                    guards.append((test, place, steps))
                    steps = []
                else:
                    switch, done = self._is_enabled(item), self._action(item, place)
                    if isinstance(item, dict) and not item.keys().isdisjoint(_BORROWING):
                        self.scope.borrowed |= {
                            each.condition: None for each in flatten(done) if isinstance(each, Branch)
                        }
                    steps += self._recorded(branch(switch, done, []), place)
            except Unreadable as error:
                raise type(error)(error.message, error.place or place_of(item)) from None
        # A condition that fails ends its own sequence, so it guards the rest of it.
        for condition, place, before in reversed(guards):
            steps = before + self._recorded(branch(condition, steps, []), place)
        return steps

    def _is_enabled(self, item: Any) -> Expr:
        """A template there is read when the run gets to the step."""
        switch = item.get("enabled") if isinstance(item, dict) else None
        return read_conditions(switch, self.scope) if is_template(switch) else TRUE

    def _recorded(self, steps: list[Step], place: str) -> list[Step]:
        if place:
            self.scope.meanings.append((place, show_steps(steps)))
        if any(isinstance(step, Write | Delay | Await) for step in flatten(steps)):
            self.scope.epoch += 1
        return steps

    def _action(self, item: Any, path: str) -> list[Step]:
        scope = self.scope
        if isinstance(item, list):
            return self.sequence(item)
        if any(key in item for key in ACTION_KEYS):
            steps = self._calls.call(item)
            scope.define(
                {item["response_variable"]: UNKNOWN} if isinstance(item.get("response_variable"), str) else None
            )
            return steps
        if "delay" in item:
            seconds = scope.duration(item["delay"])
            if seconds is None:
                return [replace(unknown_wait(item["delay"]), timeout=scope.duration(_at_its_longest(item["delay"])))]
            return [Delay(seconds)] if seconds else []
        if "wait_template" in item:
            condition = read_conditions(item["wait_template"], scope)
            scope.waited = scope.epoch + 1, condition
            return branch(negation(condition), [self._await([Becomes(condition)], item)], [])
        if "wait_for_trigger" in item:
            triggers = [
                replace(each, id="") for _, group in read_triggers(item["wait_for_trigger"], scope) for each in group
            ]
            wait = self._await(triggers, item)
            is_plain = not any(isinstance(node, Unknown) for each in expressions_of(wait.on) for node in walk(each))
            scope.waited = (scope.epoch + 1, negation(Compare("==", TIMED_OUT, TRUE))) if is_plain else None
            return [wait]
        if "if" in item:
            condition = read_conditions(item["if"], scope, path and f"{path}/if")
            return branch(
                condition, self._arm(condition, item, "then", path), self._arm(negation(condition), item, "else", path)
            )
        if "choose" in item:
            return self._choose(item, path)
        if "repeat" in item and isinstance(item["repeat"], dict):
            return self._repeat(item["repeat"])
        if "parallel" in item:
            return self._parallel(item)
        if "sequence" in item:
            return self.sequence(item["sequence"], path and f"{path}/sequence")
        if "event" in item:
            return [self._calls.raised(str(item["event"]), item.get("event_data") or item.get("event_data_template"))]
        if "scene" in item:
            return self._calls.call({"action": "scene.turn_on", "entity_id": item["scene"]}, place_of(item))
        if "device_id" in item:
            return self._calls.device_action(item)
        if "variables" in item:
            scope.define(item["variables"])
            return []
        if "stop" in item:
            return [Stop()]
        if "set_conversation_response" in item:
            return []
        raise Unreadable(f"there is no kind of action with the keys {', '.join(map(str, item))[:80] or '(none)'}")

    def _arm(self, condition: Expr, item: dict[Any, Any], key: str, path: str) -> list[Step]:
        if condition == FALSE:  # A blueprint's inputs switch whole branches off.
            return []
        outer = self.scope.variables
        steps = self.sequence(item.get(key), path and f"{path}/{key}")
        if condition != TRUE:
            self.scope.variables, self.scope.waited = outer, None
            self.scope.define(dict.fromkeys(assigned(item.get(key)), UNKNOWN))
        return steps

    def _choose(self, item: dict[Any, Any], path: str) -> list[Step]:
        options: list[tuple[Expr, dict[Any, Any], str]] = []
        for index, option in self.scope.items(item["choose"], "an option"):
            if not isinstance(option, dict) or "conditions" not in option:
                raise Rejected("an option of choose needs 'conditions'", place_of(option))
            place = path and f"{path}/choose/{index}"
            options.append(
                (read_conditions(option["conditions"], self.scope, place and f"{place}/conditions"), option, place)
            )
        arms = [(test, self._arm(test, option, "sequence", place)) for test, option, place in options]
        return _first_of(arms, self._arm(negation(any_of(test for test, _ in arms)), item, "default", path))

    def _repeat(self, settings: dict[Any, Any]) -> list[Step]:
        scope, body = self.scope, settings.get("sequence")
        with contextlib.suppress(NotUnderstood, TypeError, ValueError, OverflowError):
            rounds = (
                scope.literal(settings["for_each"])
                if "for_each" in settings
                else range(int(scope.literal(settings.get("count"))))
            )
            if isinstance(rounds, list | range) and len(rounds) <= (
                MAX_UNROLLED if "count" in settings else 10 * MAX_UNROLLED
            ):
                steps: list[Step] = []
                for index, each in enumerate(rounds, 1):
                    scope.define(
                        {"repeat": {"item": each, "index": index, "first": index == 1, "last": index == len(rounds)}}
                    )
                    steps += self.sequence(body)
                scope.define({"repeat": UNKNOWN})
                return steps
        scope.define(dict.fromkeys(("repeat", *assigned(body)), UNKNOWN))
        scope.epoch += 1
        steps = self.sequence(body)
        if "until" in settings:
            return [*steps, While(negation(read_conditions(settings["until"], scope)), tuple(steps))]
        scope.waited = None
        limit = Unknown(f"whether to repeat: {as_json(settings.get('count', settings.get('for_each')))}")
        return [While(read_conditions(settings["while"], scope) if "while" in settings else limit, tuple(steps))]

    def _parallel(self, item: dict[Any, Any]) -> list[Step]:
        threads = [self.sequence(thread) for _, thread in self.scope.items(item["parallel"], "an action")]
        threads.sort(key=lambda thread: (waits(thread), not _acts(thread)))
        if sum(waits(thread) and _acts(thread) for thread in threads) > 1:
            self.scope.gaps.append(
                Gap(f"{place_of(item)}: parallel branches that each wait are checked in one order only")
            )
        elif contested := _contested(thread for thread in threads if not waits(thread)):
            reason = f"parallel branches set {show_variable(contested)} to different values, in no fixed order"
            self.scope.gaps.append(Gap(f"{place_of(item)}: {reason}"))
        return [step for thread in threads for step in thread]

    def _await(self, triggers: list[Trigger], item: dict[Any, Any]) -> Await:
        stops = is_false(item.get("continue_on_timeout"))
        if item.get("timeout") is None:
            return Await(tuple(triggers))
        if (timeout := self.scope.duration(item["timeout"])) is None:
            return Await((*triggers, *unknown_wait(item["timeout"]).on))
        return Await(tuple(triggers), timeout, stops)


def branch(condition: Expr, then: list[Step], otherwise: list[Step]) -> list[Step]:
    if condition in (TRUE, FALSE):
        return then if condition == TRUE else otherwise
    return [Branch(condition, tuple(then), tuple(otherwise))] if then or otherwise else []


def waits(steps: Iterable[Step]) -> bool:
    return any(isinstance(step, Delay | Await) for step in flatten(steps))


def without_stops(steps: list[Step], scope: Scope) -> list[Step]:
    """The steps of a called script, in which `stop` ends the script and not its caller."""
    for index, step in enumerate(steps):
        scope.spend()
        if step == Stop():
            return steps[:index]
        if any(each == Stop() or (isinstance(each, Await) and each.stops) for each in flatten([step])):
            rest = steps[index + 1 :]
            if isinstance(step, Branch):
                arms = (without_stops([*arm, *rest], scope) for arm in (step.then, step.otherwise))
                return steps[:index] + branch(step.condition, *arms)
            kept = (
                While(step.condition, tuple(without_stops(list(step.then), scope)))
                if isinstance(step, While)
                else replace(step, stops=False)
            )
            return [*steps[:index], kept, *branch(_goes_on(step), without_stops(rest, scope), [])]
    return steps


def _goes_on(step: Step) -> Expr:
    """After a wait for a condition, the condition tells whether the time ran out."""
    match step:
        case Await([Becomes(condition, hold)]) if hold == 0:
            return condition
        case Await(triggers) if not any(isinstance(each, Unknown) for each in expressions_of(triggers)):
            return negation(Compare("==", TIMED_OUT, TRUE))
    return Unknown("whether the script goes on")


def _first_of(arms: list[tuple[Expr, list[Step]]], default: list[Step]) -> list[Step]:
    if len(arms) > MAX_CHAIN:
        first, second = arms[: len(arms) // 2], arms[len(arms) // 2 :]
        return branch(any_of(test for test, _ in first), _first_of(first, []), _first_of(second, default))
    for test, steps in reversed(arms):
        default = branch(test, steps, default)
    return default


def _acts(steps: list[Step]) -> bool:
    return any(
        isinstance(step, Write | Raise | Stop) or (isinstance(step, Invoke) and "." in step.thing)
        for step in flatten(steps)
    )


def _contested(threads: Iterable[list[Step]]) -> Var | None:
    written: dict[Var, Expr] = {}
    for thread in threads:
        for target, value in {step.target: step.value for step in thread if isinstance(step, Write)}.items():
            if written.setdefault(target, value) != value:
                return target
    return None


def unknown_wait(duration: Any) -> Await:
    return Await((Becomes(Unknown(f"{UNKNOWN_DELAY} {as_json(duration)}")),))


def _at_its_longest(duration: Any) -> Any:
    if isinstance(duration, dict):
        return {unit: _at_its_longest(amount) for unit, amount in duration.items()}
    return _RANDOM.sub(r"\1", duration) if isinstance(duration, str) else duration


def assigned(data: Any) -> Iterator[str]:
    """The variables that are set anywhere inside."""
    if isinstance(data, dict):
        if isinstance(data.get("variables"), dict):
            yield from map(str, data["variables"])
        if "response_variable" in data:
            yield str(data["response_variable"])
    for each in data.values() if isinstance(data, dict) else listed(data):
        if isinstance(each, dict | list):
            yield from assigned(each)
