"""Automations to rules."""

from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, TypeAlias

from msgspec.structs import replace

from workbench.formats.home_assistant.conditions import on_weekdays, read_conditions
from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.derived import derived_rules
from workbench.formats.home_assistant.documents import Broken, Mapping, Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.excerpts import Excerpts
from workbench.formats.home_assistant.patterns import UNITS, read_pattern
from workbench.formats.home_assistant.reports import reporting_rules
from workbench.formats.home_assistant.scalars import STATE, entity_ids, is_false
from workbench.formats.home_assistant.scope import UNKNOWN, Scope
from workbench.formats.home_assistant.scripts import Scripts
from workbench.formats.home_assistant.sections import SECTIONS, run_mode, section_key
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.language.printing import show, show_triggers
from workbench.model.events import ITSELF, TRIGGER_ID, Becomes, Change, Event, Every, Trigger, trigger_variables
from workbench.model.expressions import (
    FALSE,
    MAX_NESTING,
    TRUE,
    Compare,
    Expr,
    Unknown,
    all_of,
    any_of,
    conjuncts,
    constant,
    negation,
    variables_in,
    walk,
)
from workbench.model.problems import Problem
from workbench.model.refs import Ref
from workbench.model.rules import Gap, Rule
from workbench.model.sources import Source
from workbench.model.steps import Branch, Step, While, expressions_in

Reading: TypeAlias = tuple[Rule, list[tuple[str, str]]]  # With the meaning of each place in its text.


class Automations:
    """`settled` gathers those that no link bears on, which a further reading of the same files can take over."""

    def __init__(self, configuration: Configuration, settled: dict[str, Reading]) -> None:
        self._settled = settled
        self.rules: list[Rule] = []
        self.sources: list[Source] = []
        self.entities: dict[str, tuple[str, Mapping]] = {}  # The rule's id and its text, by `automation.NAME`.
        self._configuration = configuration
        self._folder = configuration.folder
        self._taken: Counter[str] = Counter()
        self.scripts = Scripts(configuration, self.entities, self._unique, self._add_helper)
        self._excerpts = Excerpts(self._folder)

    def read(self) -> None:
        items = [(self._identify(item), item) for item in self._configuration.automations]
        for name, item in items:
            if isinstance(item, Unreadable):
                self._add_failed(name, item, Source(name, item.place.partition(", line")[0], 1, ""))
            elif isinstance(item, Broken):
                self._add_failed(name, item.error, Source(name, item.document.path, item.line, item.text))
            else:
                self._add(name, item)
        for rule in list(derived_rules(self.rules, self._configuration)):
            self._add_helper(replace(rule, id=self._unique(rule.id)), self._configuration.templates.get(rule.id))
        for rule in list(reporting_rules(self.rules, self._configuration)):
            origin = self._configuration.timers.get(rule.id.removesuffix(ITSELF))
            self._add_helper(replace(rule, id=self._unique(rule.id)), origin)

    def _add_helper(self, rule: Rule, origin: object, meanings: Iterable[tuple[str, str]] = ()) -> None:
        """A rule that is no automation, and so has no text to export."""
        self.rules.append(rule)
        path, line = (origin.document.path, origin.line) if isinstance(origin, Mapping) else ("", 1)
        self.sources.append(Source(rule.id, path, line, "", meanings=tuple(meanings)))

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
        self.entities.setdefault(self._configuration.entity_of(item), (name, item))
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
        expanded = None
        try:
            expanded = self._folder.expand(item)
            rule, meanings = self._settled.get(name) or self._reading(name, expanded)
        except (Unreadable, RecursionError) as error:
            cause = error if isinstance(error, Unreadable) else Unreadable("it is nested too deeply")
            self._add_failed(name, cause, self._excerpts.source(name, item, expanded, []))
            return
        self.rules.append(rule)
        self.sources.append(self._excerpts.source(name, item, expanded, meanings))

    def _reading(self, name: str, item: dict[Any, Any]) -> Reading:
        scope, asked = Scope(self._configuration), self._configuration.links.asked
        rule = self._rule(name, self._configuration.with_blueprint(item, "automation"), scope)
        reading = rule, ([] if "use_blueprint" in item else scope.meanings) + scope.meanings_of_calls()
        if asked == self._configuration.links.asked:
            self._settled[name] = reading
        return reading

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
        entity = self._configuration.entity_of(item)
        scope.gaps += (Gap(f"{place_of(item)}: {doubt}") for doubt in self._configuration.doubts(item))
        scope.define({"this": {"entity_id": entity}})
        scope.define(item.get("trigger_variables"))
        groups = read_triggers(item[triggers_key], scope)
        triggers = [each for _, group in groups for each in group]
        scope.things = _things(triggers, item[triggers_key])
        scope.momentary = all(isinstance(each, Event) and each.name.startswith("event.") for each in triggers)
        buttons = {getattr(each, "name", "") for each in triggers}
        scope.button = buttons.pop() if scope.momentary and len(buttons) == 1 else ""
        watched = {each.variable.owner if isinstance(each, Change) else "" for each in triggers}
        scope.subject = watched.pop() if len(watched) == 1 else ""
        scope.define(item.get("variables"))
        entries = listed(item[triggers_key])
        for entry in entries:
            scope.define(
                dict.fromkeys(entry["variables"], UNKNOWN)
                if isinstance(entry, dict) and isinstance(entry.get("variables"), dict)
                else None
            )
        days = _trigger_guards(groups, entries, scope)
        scope.meanings.append(("implied", show(days)))
        scope.ages = _ages(triggers)
        when = all_of((read_conditions(item.get(conditions_key), scope, conditions_key), days))
        scope.ages, scope.given = {}, conjuncts(when)
        then = tuple(self.scripts.actions_of(entity, scope).sequence(item[actions_key], actions_key))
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
            enabled=bool(on) and item.get("enabled") is not False and not is_false(item.get("initial_state")),
            gaps=tuple(dict.fromkeys(scope.gaps)),
            **run_mode(item),
        )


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


def _ages(triggers: list[Trigger]) -> dict[Expr, Fraction]:
    """A state that every trigger has just seen change has held no longer than their `for`."""
    changes = [(each.variable, each.hold) for each in triggers if isinstance(each, Change) and not each.whole]
    holds = [hold for var, hold in changes if var == changes[0][0] and var.name == STATE and hold is not None]
    return {changes[0][0]: max(holds)} if triggers and len(holds) == len(triggers) else {}


def _trigger_guards(groups: list[tuple[int, list[Trigger]]], entries: list[Any], scope: Scope) -> Expr:
    """A time trigger's `weekday`, and the gaps in a pattern, are conditions that only its own runs must meet."""
    guards = []
    for index, group in groups:
        entry = entries[index] if group and isinstance(entries[index], dict) else {}
        test = on_weekdays(entry["weekday"]) if entry.get("weekday") else TRUE
        if "time_pattern" in (entry.get("trigger"), entry.get("platform")) and isinstance(group[0], Every):
            fields = entry["options"] | entry if isinstance(entry.get("options"), dict) else entry
            test = read_pattern({key: scope.literal(fields.get(key)) for key in UNITS}).guard
        if test != TRUE:
            others = [] if len(groups) == 1 else [negation(Compare("==", TRIGGER_ID, constant(group[0].id)))]
            guards.append(any_of([*others, test]))
    return all_of(guards)


def _depth(steps: tuple[Step, ...]) -> int:
    blocks = [
        block
        for step in steps
        if isinstance(step, Branch | While)
        for block in (step.then, getattr(step, "otherwise", ()))
    ]
    return 1 + max(map(_depth, blocks), default=0)
