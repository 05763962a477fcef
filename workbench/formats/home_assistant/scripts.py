"""The scripts, automations and template entities that an automation runs or stops."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from workbench.formats.home_assistant.actions import Actions, branch, waits, without_stops
from workbench.formats.home_assistant.conditions import read_conditions
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Mapping, Unreadable, place_of
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import OFF, ON, as_json, is_false, state_of
from workbench.formats.home_assistant.scope import UNKNOWN, Scope
from workbench.formats.home_assistant.sections import run_mode, section_key
from workbench.formats.home_assistant.services import only_in
from workbench.model.events import CALLER, ENDS, Event, is_script_state
from workbench.model.expressions import Value, constant
from workbench.model.problems import Problem
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Await, Raise, Step, Stop, Write

_MAX_VARIANTS = 20


def abandoning(caller: str, scripts: Iterable[str]) -> list[Step]:
    """A run that is cancelled takes with it the script that it waits for, unless that now runs for another."""
    return [only_in(state_of(each, CALLER), [constant(caller)], [Stop(each)]) for each in scripts]


class Scripts:
    """`add` takes a rule that stands for a script, with the script and its meanings; `unique` gives a free id."""

    def __init__(
        self,
        configuration: Configuration,
        automations: dict[str, tuple[str, Mapping]],
        unique: Callable[[str], str],
        add: Callable[[Rule, object, list[tuple[str, str]]], None],
    ) -> None:
        self._configuration = configuration
        self._links = configuration.links
        self._automations = automations
        self._unique, self._add = unique, add
        self._running: list[str] = []
        self._helpers: dict[tuple[str, str, str], tuple[str, list[Gap]]] = {}
        self._variants: Counter[str] = Counter()
        # By automation, the rule that stands for a run of it which `automation.trigger` begins.
        self.forced_runs: dict[str, str] = {}

    def actions_of(self, automation: str, scope: Scope) -> Actions:
        self._running = [automation]
        return Actions(scope, self._run)

    def _run(self, caller: Actions, action: str, entity: str, data: dict[Any, Any]) -> list[Step] | None:
        try:
            if action.startswith("automation."):
                return self._run_automation(caller, action, entity, data)
            if action.startswith("template."):
                sequence = self._configuration.template(entity).get(action.partition(".")[2])
                return [] if entity in self._running else self._body(caller, entity, {"sequence": sequence}, None)
            if action == "script.turn_off":
                return self._stopping(self._rules_of(entity)) + self._marked(entity, OFF)
            if action == "script.toggle" or (script := self._configuration.script(entity)) is None:
                return None
            blocking = action == "script.run"
            return self._run_script(caller, entity, script, data if blocking else data.get("variables"), blocking)
        except Unreadable as error:
            self._configuration.folder.notes.append(Problem(error.place, f"{entity}: {error.message}"))
            caller.scope.spend(0)
            return None

    def _run_automation(self, caller: Actions, action: str, entity: str, data: dict[Any, Any]) -> list[Step] | None:
        name, item = self._automations.get(entity, ("", None))
        if action != "automation.trigger":
            if not name:
                message = f"{entity} is switched on or off, but no imported automation is known by that name"
                self._configuration.folder.notes.append(Problem("", message))
            if not name or action != "automation.turn_off" or is_false(data.get("stop_actions")):
                return []
            forced = [entity] if self._links.exist(("hearers", entity)) else []
            calls = self._stopping(forced) + abandoning(name, self._links.all(("callees", name)))
            return [Stop(name), *calls, *([Stop()] if self._running == [entity] else [])]
        if item is None:
            return None
        other = self._configuration.with_blueprint(self._configuration.folder.expand(item), "automation")
        mode = run_mode(other)["mode"]
        if entity in self._running:
            return [] if mode == "single" else None
        body = {key: other.get(key) for key in ("alias", "variables")}
        body |= {"mode": mode, "sequence": other.get(section_key(other, "actions"))}
        with self._inside(caller.scope, entity, body, None):
            conditions = other.get(section_key(other, "conditions")) if is_false(data.get("skip_condition")) else None
            test = read_conditions(conditions, caller.scope)
        steps = self._body(caller, entity, body, None)
        if mode == "restart" and waits(steps):
            steps = self._call(caller.scope, entity, body, {}, mode, blocking=True)
        return branch(test, steps, [])

    def _run_script(
        self, caller: Actions, entity: str, script: dict[Any, Any], data: Any, blocking: bool
    ) -> list[Step]:
        """A script is written out in its caller, unless it outlives the call or something can cut it short."""
        scope, mode = caller.scope, str(script.get("mode") or "single")
        arguments = dict.fromkeys(data, UNKNOWN) if isinstance(data, dict) else {}
        for key in arguments:
            with contextlib.suppress(NotUnderstood):
                arguments[key] = scope.literal(data[key])
        if entity not in self._running:
            exclusive = dict(scope.exclusive)
            steps = self._marked(entity, ON) + self._body(caller, entity, script, arguments)
            if not waits(steps) or (blocking and mode != "restart" and not self._links.exist(("stoppers", entity))):
                return steps + self._marked(entity, OFF)
            scope.exclusive = scope.exclusive if blocking else exclusive
            # A caller that starts anew takes the script with it.
            mode = "restart" if blocking and mode == "single" else mode
        elif mode == "single" or (blocking and mode != "parallel"):
            return []  # Home Assistant does not let it start itself.
        return self._call(scope, entity, script, arguments, mode, blocking)

    def _call(
        self, scope: Scope, entity: str, script: dict[Any, Any], arguments: dict[Any, Any], mode: str, blocking: bool
    ) -> list[Step]:
        name, gaps = self._helper(entity, script, arguments, mode)
        scope.gaps += gaps
        caller = constant(self._automations.get(self._running[0], ("",))[0] if blocking and self._running else "")
        steps: list[Step] = [Write(state_of(name, CALLER), caller)] if self._links.exist(("awaiters", name)) else []
        return [*steps, Raise(name), *([Await((Event(name), Event(name + ENDS)))] if blocking else [])]

    def _rules_of(self, entity: str) -> list[str]:
        return [entity, *self._links.all(("variants", entity))]

    def _marked(self, entity: str, state: Value) -> list[Step]:
        is_read = is_script_state(state_of(entity)) and self._links.exist(("readers", entity))
        return [Write(state_of(entity), state)] if is_read else []

    def _stopping(self, names: list[str]) -> list[Step]:
        """A caller that waits for the script goes on."""
        ends = (name + ENDS for name in names)
        return [*map(Stop, names), *(Raise(each) for each in ends if self._links.exist(("hearers", each)))]

    def _body(
        self, caller: Actions, entity: str, script: dict[Any, Any], arguments: dict[Any, Any] | None
    ) -> list[Step]:
        with self._inside(caller.scope, entity, script, arguments):
            steps = without_stops(caller.sequence(script.get("sequence")), caller.scope)
        if waits(steps) and (script.get("mode") or "single") in ("single", "queued"):
            caller.scope.exclusive[entity] = None
        return steps

    @contextlib.contextmanager
    def _inside(
        self, scope: Scope, entity: str, script: dict[Any, Any], arguments: dict[Any, Any] | None
    ) -> Iterator[None]:
        outer = scope.variables, scope.called
        scope.variables, scope.called = Scope(self._configuration).variables, True
        self._running.append(entity)
        try:
            scope.define(arguments)
            defaults = script.get("variables")
            scope.define(
                {key: value for key, value in defaults.items() if key not in (arguments or ())}
                if isinstance(defaults, dict)
                else None
            )
            yield
        finally:
            self._running.pop()
            scope.variables, scope.called = outer

    def _helper(
        self, entity: str, script: dict[Any, Any], arguments: dict[Any, Any], mode: str
    ) -> tuple[str, list[Gap]]:
        """A script as a rule of its own, started by an event that has the rule's id as its name."""
        key = entity, as_json(arguments), mode
        if key not in self._helpers:
            if self._variants[entity] > _MAX_VARIANTS:
                raise Unreadable("it calls itself with ever new variables", place_of(script))
            self._variants[entity] += 1
            scope, name = Scope(self._configuration), self._unique(entity)
            self._helpers[key] = name, scope.gaps
            callers, self._running = self._running, []
            try:
                steps = self._body(Actions(scope, self._run), entity, script, arguments)
            finally:
                self._running = callers
            others = [each for each in self._rules_of(entity) if each != name and script.get("mode") == "restart"]
            if entity in self._automations:
                others.append(automation := self._automations[entity][0])
                self.forced_runs[automation] = name
            then = (
                *self._stopping(others),
                *self._marked(entity, ON),
                *steps,
                *self._marked(entity, OFF),
                Raise(name + ENDS),
            )
            settings = run_mode(script)
            settings["mode"] = mode
            rule = Rule(name, then=then, on=(Event(name),), description=str(script.get("alias") or ""), **settings)
            self._add(rule, script, scope.meanings_of_calls())
        return self._helpers[key]
