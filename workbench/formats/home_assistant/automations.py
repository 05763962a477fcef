"""Automations to rules, with the scripts and automations that they run."""

import contextlib
from collections import Counter
from typing import Any, cast, get_args

from msgspec.structs import replace

from workbench.formats.home_assistant.actions import Actions, waits, without_stops
from workbench.formats.home_assistant.conditions import on_weekdays, read_conditions
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Broken, Mapping, Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.excerpts import Excerpts
from workbench.formats.home_assistant.meanings import NotUnderstood
from workbench.formats.home_assistant.scalars import STATE, as_json, entity_ids, slug
from workbench.formats.home_assistant.scope import UNKNOWN, Scope
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.language.printing import show, show_triggers
from workbench.model.events import TRIGGER_ID, Becomes, Change, Event, Trigger, trigger_variables
from workbench.model.expressions import (
    FALSE,
    MAX_NESTING,
    Compare,
    Expr,
    Unknown,
    all_of,
    any_of,
    constant,
    negation,
    variables_in,
    walk,
)
from workbench.model.problems import Problem
from workbench.model.refs import Ref
from workbench.model.rules import Gap, Rule, RunMode
from workbench.model.sources import Source
from workbench.model.steps import Await, Branch, Raise, Step, Stop, While, expressions_in

SECTIONS = {"triggers": "trigger", "conditions": "condition", "actions": "action"}

_KEYS = (
    *("id", "alias", "description", "note", "mode", "max", "max_exceeded", "initial_state", "enabled"),
    *("variables", "trigger_variables", "trace", "use_blueprint", "hide_entity"),
)


def section_key(item: dict[Any, Any], plural: str) -> str:
    """Which of the two spellings an automation uses."""
    if plural in item and SECTIONS[plural] in item:
        raise Rejected(f"it has both '{SECTIONS[plural]}' and '{plural}'", place_of(item))
    return SECTIONS[plural] if SECTIONS[plural] in item else plural


class Automations:
    def __init__(self, configuration: Configuration) -> None:
        self.rules: list[Rule] = []
        self.sources: list[Source] = []
        self.entities: dict[str, tuple[str, Mapping]] = {}  # The rule's id and its text, by `automation.NAME`.
        self._configuration = configuration
        self._folder = configuration.folder
        self._taken: Counter[str] = Counter()
        self._running: list[str] = []
        self._helpers: dict[tuple[str, str], tuple[str, list[Gap]]] = {}
        self._excerpts = Excerpts()

    def read(self) -> None:
        items = [(self._identify(item), item) for item in self._configuration.automations]
        for name, item in items:
            if isinstance(item, Unreadable):
                self._add_failed(name, item, Source(name, item.place.partition(", line")[0], 1, ""))
            elif isinstance(item, Broken):
                self._add_failed(name, item.error, Source(name, item.document.path, item.line, item.text))
            else:
                self._add(name, item)

    def _identify(self, item: Mapping | Broken | Unreadable) -> str:
        if not isinstance(item, Mapping):
            return self._unique(
                item.place or "the configuration"
                if isinstance(item, Unreadable)
                else f"{item.document.path}, line {item.line}"
            )
        given = next((str(item[key]).strip() for key in ("id", "alias") if item.get(key) not in (None, "")), "")
        name = self._unique(given or item.place)
        if given and name != given:
            self._folder.notes.append(
                Problem(item.place, f"'{given}' names an earlier automation too, so this one is '{name}'")
            )
        self.entities.setdefault(f"automation.{slug(str(item.get('alias', given)))}", (name, item))
        return name

    def _unique(self, wanted: str) -> str:
        name = wanted
        while self._taken[name]:
            self._taken[wanted] += 1
            name = f"{wanted} ({self._taken[wanted]})"
        self._taken[name] += 1
        return name

    def _add(self, name: str, item: Mapping) -> None:
        self._configuration.note_repeated_keys(item)
        for key in item:
            if key not in _KEYS and key not in SECTIONS and key not in SECTIONS.values():
                self._folder.notes.append(Problem(item.place, f"the key '{key}' is not known, and is kept as it is"))
        scope, expanded = Scope(self._configuration), None
        try:
            expanded = self._folder.expand(item)
            rule = self._rule(name, self._configuration.with_blueprint(expanded, "automation"), scope)
        except (Unreadable, RecursionError) as error:
            cause = error if isinstance(error, Unreadable) else Unreadable("it is nested too deeply")
            self._add_failed(name, cause, self._excerpts.source(name, item, expanded, []))
            return
        meanings = [] if "use_blueprint" in item else scope.meanings
        self.rules.append(rule)
        self.sources.append(self._excerpts.source(name, item, expanded, meanings))

    def _add_failed(self, name: str, error: Unreadable, source: Source) -> None:
        place = error.place or f"{source.path}, line {source.line}"
        rejected = isinstance(error, Rejected)
        message = f"Home Assistant will not load this automation: {error.message}" if rejected else error.message
        self._folder.notes.append(Problem(place, message, Ref("rule", name)))
        rule = Rule(name, gaps=(Gap(f"{place}: {message}"),))
        self.rules.append(replace(rule, when=FALSE) if rejected else rule)
        self.sources.append(source)

    def _rule(self, name: str, item: dict[Any, Any], scope: Scope) -> Rule:
        triggers_key, conditions_key, actions_key = (section_key(item, plural) for plural in SECTIONS)
        for key in (triggers_key, actions_key):
            if key not in item:
                raise Rejected(f"'{key}' is missing", place_of(item))
        scope.define(item.get("trigger_variables"))
        groups = read_triggers(item[triggers_key], scope)
        scope.things = _things([trigger for _, group in groups for trigger in group], item[triggers_key])
        scope.momentary = all(
            isinstance(each, Event) and each.name.startswith("event.") for _, group in groups for each in group
        )
        watched = {each.variable.owner if isinstance(each, Change) else "" for _, group in groups for each in group}
        scope.subject = watched.pop() if len(watched) == 1 else ""
        scope.define(item.get("variables"))
        entries = listed(item[triggers_key])
        for entry in entries:
            scope.define(
                dict.fromkeys(entry["variables"], UNKNOWN)
                if isinstance(entry, dict) and isinstance(entry.get("variables"), dict)
                else None
            )
        days = _weekday_guards(groups, entries)
        scope.meanings.append(("implied", show(days)))
        when = all_of((read_conditions(item.get(conditions_key), scope, conditions_key), days))
        self._running = [f"automation.{slug(str(item.get('alias', name)))}"]
        then = tuple(Actions(scope, self._run).sequence(item[actions_key], actions_key))
        if _depth(then) > MAX_NESTING - 8:
            raise Unreadable(f"its branches are nested more than {MAX_NESTING - 8} levels deep")
        tested = any(TRIGGER_ID in variables_in(each) for each in (when, *expressions_in(then)))
        on: list[Trigger] = []
        for index, group in groups:
            group = (
                group
                if tested or (isinstance(entries[index], dict) and "id" in entries[index])
                else [replace(each, id="") for each in group]
            )
            scope.meanings.append((f"{triggers_key}/{index}", show_triggers(group)))
            on += group
        return Rule(
            name,
            when,
            then,
            on=tuple(on),
            description=str(item.get("alias") or "") if item.get("id") else "",
            enabled=bool(on)
            and item.get("enabled") is not False
            and item.get("initial_state") not in (False, "off", "false"),
            gaps=tuple(dict.fromkeys(scope.gaps)),
            **_mode(item),
        )

    def _run(self, caller: Actions, action: str, entity: str, data: dict[Any, Any]) -> list[Step] | None:
        try:
            if action.startswith("automation."):
                return self._run_automation(caller, action, entity, data)
            if action == "script.turn_off":
                return [Stop(entity)]
            if action == "script.toggle" or (script := self._configuration.script(entity)) is None:
                return None
            return self._run_script(
                caller,
                entity,
                script,
                data if action == "script.run" else data.get("variables"),
                action == "script.run",
            )
        except Unreadable as error:
            self._folder.notes.append(Problem(error.place, f"{entity}: {error.message}"))
            caller.scope.spend(0)
            return None

    def _run_automation(self, caller: Actions, action: str, entity: str, data: dict[Any, Any]) -> list[Step] | None:
        name, item = self.entities.get(entity, ("", None))
        if action != "automation.trigger":
            return [Stop(name)] if name and action == "automation.turn_off" and data.get("stop_actions", True) else []
        if item is None or entity in self._running:
            return None
        other = self._configuration.with_blueprint(self._folder.expand(item), "automation")
        guards = [] if data.get("skip_condition", True) else [{"and": other.get(section_key(other, "conditions"))}]
        body = {
            "variables": other.get("variables"),
            "sequence": guards + listed(other.get(section_key(other, "actions"))),
        }
        return self._body(caller, entity, body, None)

    def _run_script(
        self, caller: Actions, entity: str, script: dict[Any, Any], data: Any, blocking: bool
    ) -> list[Step]:
        """A script is written out in its caller, unless it outlives the call or a second call cuts it short."""
        scope = caller.scope
        arguments = dict.fromkeys(data, UNKNOWN) if isinstance(data, dict) else {}
        for key in arguments:
            with contextlib.suppress(NotUnderstood):
                arguments[key] = scope.literal(data[key])
        if entity not in self._running:
            steps = self._body(caller, entity, script, arguments)
            if not waits(steps) or (blocking and script.get("mode") != "restart"):
                return steps
        name, gaps = self._helper(entity, script, arguments)
        scope.gaps += gaps
        return [Raise(name), Await((Event(name), Event(f"{name} ends")))] if blocking else [Raise(name)]

    def _body(
        self, caller: Actions, entity: str, script: dict[Any, Any], arguments: dict[Any, Any] | None
    ) -> list[Step]:
        scope = caller.scope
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
            return without_stops(caller.sequence(script.get("sequence")), scope)
        finally:
            self._running.pop()
            scope.variables, scope.called = outer

    def _helper(self, entity: str, script: dict[Any, Any], arguments: dict[Any, Any]) -> tuple[str, list[Gap]]:
        """A script as a rule of its own, started by an event that has the rule's id as its name."""
        key = entity, as_json(arguments)
        if key not in self._helpers:
            if self._taken[entity] > 20:
                raise Unreadable("it calls itself with ever new variables", place_of(script))
            scope, name = Scope(self._configuration), self._unique(entity)
            self._helpers[key] = name, scope.gaps
            steps = self._body(Actions(scope, self._run), entity, script, arguments)
            self.rules.append(
                Rule(
                    name,
                    then=(*steps, Raise(f"{name} ends")),
                    on=(Event(name),),
                    description=str(script.get("alias") or ""),
                    **_mode(script),
                )
            )
            document = getattr(script, "document", None)
            self.sources.append(Source(name, document.path if document else "", getattr(script, "line", 1), ""))
        return self._helpers[key]


def _mode(item: dict[Any, Any]) -> dict[str, Any]:
    mode, runs = item.get("mode") or "single", item.get("max", 10)
    if mode not in get_args(RunMode):
        raise Rejected(f"{mode!r} is not a mode: they are {', '.join(get_args(RunMode))}", place_of(item))
    return {"mode": cast(RunMode, mode), "max_runs": runs if type(runs) is int and runs > 0 else 10}


def _things(triggers: list[Trigger], data: Any) -> list[str] | None:
    """What `trigger.entity_id` can be, with "" for no entity; None if we would misread `trigger.to_state`."""
    named = {name for entry in listed(data) if isinstance(entry, dict) for name in entity_ids(entry.get("entity_id"))}
    watched = trigger_variables(triggers)
    if (
        any(var.name != STATE for var in watched)
        or named - {var.owner for var in watched}
        or any(
            isinstance(trigger, Becomes) and any(isinstance(node, Unknown) for node in walk(trigger.condition))
            for trigger in triggers
        )
    ):
        return None
    return [var.owner for var in watched] + ([] if all(trigger_variables([each]) for each in triggers) else [""])


def _weekday_guards(groups: list[tuple[int, list[Trigger]]], entries: list[Any]) -> Expr:
    """A time trigger's `weekday` is a condition that only its own runs must meet."""
    guards = []
    for index, group in groups:
        if group and isinstance(entries[index], dict) and entries[index].get("weekday"):
            others = [] if len(groups) == 1 else [negation(Compare("==", TRIGGER_ID, constant(group[0].id)))]
            guards.append(any_of([*others, on_weekdays(entries[index]["weekday"])]))
    return all_of(guards)


def _depth(steps: tuple[Step, ...]) -> int:
    blocks = [
        block
        for step in steps
        if isinstance(step, Branch | While)
        for block in (step.then, getattr(step, "otherwise", ()))
    ]
    return 1 + max(map(_depth, blocks), default=0)
