"""What reading an entity gives. Groups, the sun, scripts and template entities are read through what they follow."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from msgspec.structs import replace

from workbench.ir.lower.home.clock_uses import moments_of
from workbench.ir.lower.home.comparisons import compare, contains
from workbench.ir.lower.home.entities import Entities
from workbench.ir.lower.home.evaluation import finite
from workbench.ir.lower.home.interpreter import names_in, syntax_tree
from workbench.ir.lower.home.literals import ABSENT, STATE, domain_of, is_false, is_template, state_of
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    UNSURE,
    Cases,
    ClockText,
    DomainStates,
    LinearSum,
    Opaque,
    Reading,
    StateObject,
    Symbol,
    Symbolic,
    Tally,
    arms_of,
    boolean,
    cases,
    is_quoted,
    is_sure,
    mapped,
    named,
    truth,
)
from workbench.ir.lower.home.templates import Rendered, render
from workbench.model.events import SINCE_SUNRISE, SINCE_SUNSET, At, Trigger
from workbench.model.expressions import TRUE, Compare, Expr, Unknown, Var, all_of, any_of, constant, negation

SUN = state_of("sun.sun")
CLOCK_SENSOR = state_of("sensor.time")
DAYLIGHT = all_of((Compare(">=", SINCE_SUNRISE, constant(0)), Compare("<", SINCE_SUNSET, constant(0))))
# Every template has these. A function is a value too, as in `dict.values(x)` or `area_id is defined`.
_GLOBAL_NAMES = """
    acos apply area_devices area_entities area_id area_name areas as_datetime as_function as_local as_timedelta
    as_timestamp asin atan atan2 average bitwise_and bitwise_or bitwise_xor bool clamp closest combine config_entry_attr
    config_entry_id cos cycler device_attr device_entities device_id device_name dict difference distance e entity_name
    expand flatten float floor_areas floor_entities floor_id floor_name floors has_value iif int integration_entities
    intersect is_device_attr is_hidden_entity is_number is_state is_state_attr issue issues joiner label_areas
    label_description label_devices label_entities label_id label_name labels lipsum log max md5 median merge_response
    min namespace now pack pi range relative_time remap set sha1 sha256 sha512 shuffle sin slugify sqrt state_attr
    state_attr_translated state_translated statistical_mode strptime symmetric_difference tan tau time_since time_until
    timedelta timedelta_string today_at tuple typeof union unpack urlencode utcnow version wrap zip
"""
GLOBALS: dict[str, Symbol] = {
    "states": DomainStates(),
    **dict.fromkeys((*_GLOBAL_NAMES.split(), "context", "inf"), OPAQUE),
}
LAST_LEVEL = "last_level"  # The brightness or speed that a light or fan comes back with.
LEVELS = {("light", "brightness"): 255, ("fan", "percentage"): 100}  # Each with its maximum.
SWITCHED = ("binary_sensor", "switch", "light", "fan")

# For each domain of members: a group's active and idle states, and the states of a member that make it active.
_GROUP_STATES: dict[str, tuple[str, str, tuple[str, ...]]] = {
    **dict.fromkeys(("person", "device_tracker"), ("home", "not_home", ("home",))),
    **dict.fromkeys(("cover", "valve"), ("open", "closed", ("open",))),
    "lock": ("unlocked", "locked", ("unlocked", "locking", "unlocking", "open", "opening")),
    "climate": ("on", "off", ("auto", "cool", "dry", "fan_only", "heat", "heat_cool")),
    "media_player": ("on", "off", ("on", "idle", "paused", "playing")),
}
_ON_OFF = ("on", "off", ("on",))
_MENTION = re.compile(r"(?<![\w.])[a-z_]+\.[a-z0-9_]+")
_JSON_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_MAX_DEPTH = 8


def runner_of(script: str) -> Var:
    """The variable that says whether a script runs.

    It holds the number of the call that the script is running for, and no positive number while it is idle.
    """
    return Var("state", script, "runner")


def is_running(script: str) -> Expr:
    return Compare(">", runner_of(script), constant(0))


def result_as_truth(value: Symbol, text: str) -> Expr:
    """How a template trigger or a binary sensor takes what its template gives."""

    def taken(leaf: Symbol) -> Symbol:
        if isinstance(leaf, Reading):
            words = contains(["on", "true", "True", "yes", "enable"], leaf)
            return boolean(words if leaf.options else any_of((words, compare("==", leaf, True), UNSURE)))
        if isinstance(leaf, LinearSum | Tally):
            return boolean(compare("!=", leaf, 0))
        if isinstance(leaf, Symbolic):
            return leaf is not UNDEFINED and not is_quoted(leaf) and boolean(UNSURE)
        return leaf != 0 if isinstance(leaf, int | float) else str(leaf).lower() in ("1", "true", "yes", "on", "enable")

    return named(truth(mapped(value, taken)), text)


class Readings:
    def __init__(self, entities: Entities) -> None:
        self.entities = entities
        self._known: dict[Var, Symbol] = {}
        self._definitions: dict[str, Rendered | None] = {}
        self._open: list[str] = []
        self._cyclic: set[str] = set()

    def of(self, var: Var) -> Symbol:
        if var not in self._known:
            states = self.entities.states(var.owner) if var.name == STATE else ()
            derived = self._derived(var)
            padded = self.entities.padded_numbers(var.owner) if var.name == STATE else ()
            self._known[var] = Reading(var, var, var.name == STATE, states, padded) if derived is None else derived
        return self._known[var]

    def after(self, var: Var, changed: Sequence[str], switched: Collection[str]) -> Symbol:
        """What a run reads just after it has acted on these entities, and a change of the `switched` has started it.

        A group or a template entity is updated only when the run lets other tasks in, which a call may or may not do.
        """
        reading = self.of(var)
        is_fresh = var.owner in changed or var.owner in switched
        if is_fresh and (domain_of(var.owner), var.name) in LEVELS and self.is_stored(var):
            return self._level(var)
        if not changed or var.name != STATE or self.sources_of(var.owner).isdisjoint(changed):
            return reading
        lags = Unknown(f"whether {var.owner} has caught up with the step before")
        definition = self.definition(var.owner)
        if self.is_stored(var) and definition:
            return cases(((lags, reading), (TRUE, definition.value)))
        states = dict.fromkeys(each for _, each in arms_of(reading) if each not in ABSENT)
        return cases((*((lags, each) for each in states), (TRUE, reading)))

    def _level(self, level: Var) -> Symbol:
        """A brightness or speed that follows the state at once, although the rule that sets it has yet to run."""
        is_off = negation(compare("==", self.of(state_of(level.owner)), "on"))
        return cases(
            (
                (is_off, None if level.name == "brightness" else 0),
                (Compare(">", level, constant(0)), self.of(level)),
                (TRUE, Reading(state_of(level.owner, LAST_LEVEL), level)),
            )
        )

    def sources_of(self, entity: str) -> set[str]:
        """The entities that a group or a template entity follows, at any depth."""
        known, found, pending = self.entities[entity], set[str](), [entity]
        while pending and (known.members or known.is_template):
            definition = self.definition(pending.pop())
            fresh = {var.owner for var in definition.reads} - found - {entity} if definition else set()
            found |= fresh
            pending += fresh
        return found

    def is_stored(self, var: Var) -> bool:
        """Whether it is a variable of its own."""
        return isinstance(reading := self.of(var), Reading) and reading.var == var

    def definition(self, entity: str) -> Rendered | None:
        """The state of a group or template entity in terms of others, and the variables that it depends on."""
        if entity in self._open or len(self._open) > _MAX_DEPTH:
            self._cyclic.update(self._open)
            return None
        if entity not in self._definitions:
            self._open.append(entity)
            try:
                known = self.entities[entity]
                self._definitions[entity] = (
                    self._of_group(entity, known.members) if known.members else self._of_template(entity)
                )
            finally:
                self._open.pop()
        return self._definitions[entity]

    def definition_of(self, var: Var) -> Rendered | None:
        """Like `definition`, for one variable: a state or an attribute."""
        entity, known = var.owner, self.entities[var.owner]
        if var.scope != "thing" or var.name == STATE:
            return self.definition(entity) if var.scope == "thing" else None
        if known.members:
            return Rendered(
                OPAQUE, reads=tuple(state_of(each, name) for each in known.members for name in (STATE, var.name))
            )
        settings = self.entities.settings(entity)
        if not isinstance(attributes := settings.get("attributes"), dict) or var.name not in attributes:
            return None
        rendered = render(attributes[var.name], _EntityScope(self, entity, settings.get("variables")))
        return rendered._replace(reads=(*rendered.reads, *mentioned_in(str(attributes[var.name]))))

    def moments_of(self, var: Var) -> list[Trigger]:
        """The moments at which the clock alone can change a template entity's state or attribute."""
        settings = self.entities.settings(var.owner) if self.entities[var.owner].is_template else {}
        if "edges" in settings:
            return [At(seconds, origin) for origin, seconds in settings["edges"]]
        templates = settings if var.name == STATE else settings.get("attributes")
        if not isinstance(templates, dict) or var.name not in templates:
            return []
        variables = settings.get("variables")
        texts = (templates[var.name], *(variables.values() if isinstance(variables, dict) else ()))
        scope = _EntityScope(self, var.owner, variables)
        return list(dict.fromkeys(each for text in texts for each in moments_of(text, scope)))

    def spelt_out(self, symbol: Symbol) -> Symbol:
        """For use as a name: each state whose few values are known becomes a case for each of them."""

        def with_options(value: Symbol) -> Symbol:
            if not isinstance(value, Reading) or value.options or value.subject.name != STATE:
                return value
            entity = value.subject.owner
            definition = self.definition(entity) if self.entities[entity].is_template else None
            states = [each for _, each in arms_of(definition.value)] if definition else [None]
            is_finite = all(isinstance(each, str) for each in states)
            return replace(value, options=tuple(dict.fromkeys((*states, *ABSENT)))) if is_finite else value

        return finite(mapped(symbol, with_options))

    def amount_of(self, var: Var) -> Symbol:
        """A variable as an amount, for a test of its size.

        A template sensor that only scales or passes on a number is read through it.
        """
        definition = self.definition(var.owner) if var.name == STATE and self.entities[var.owner].is_template else None
        if definition and var.owner not in self._cyclic:
            arms = arms_of(definition.value)
            is_simple = (isinstance(each, str | Reading) or len(getattr(each, "terms", ())) == 1 for _, each in arms)
            if all(is_simple) and all(is_sure(test) for test, _ in arms):
                return definition.value
        return self.of(var)

    def _derived(self, var: Var) -> Symbol:
        entity, known = var.owner, self.entities[var.owner]
        if var.scope != "thing":
            return None
        if var.name != STATE:
            if var.name == "entity_id" and known.members:
                return list(known.members)
            is_options = var.name == "options" and domain_of(entity) == "input_select"
            return list(self.entities.states(entity)) or None if is_options else None
        if var == SUN:
            return cases(((DAYLIGHT, "above_horizon"), (TRUE, "below_horizon")))
        if var == CLOCK_SENSOR:
            return ClockText()
        if domain_of(entity) == "script":
            return cases(((is_running(entity), "on"), (TRUE, "off")))
        if not (known.members or known.is_template) or not (definition := self.definition(entity)):
            return None
        is_delayed = any(self.entities.settings(entity).get(key) for key in ("delay_on", "delay_off"))
        is_exact = isinstance(definition.value, Cases) and all(
            is_sure(test) and isinstance(value, str) for test, value in definition.value.arms
        )
        return definition.value if is_exact and not is_delayed and entity not in self._cyclic else None

    def _of_group(self, group: str, members: tuple[str, ...]) -> Rendered:
        states = {each: self.of(state_of(each)) for each in members}
        reads, domain = tuple(map(state_of, members)), domain_of(group)
        if domain not in (*SWITCHED, "group", "cover", "valve", "lock") or any(
            map(self.entities.has_unknown_members, members)
        ):
            return Rendered(OPAQUE, reads=reads)
        kinds = {_GROUP_STATES.get(domain_of(each), _ON_OFF)[:2] for each in self.entities.members(group)}
        active, idle = kinds.pop() if len(kinds) == 1 else _ON_OFF[:2]

        def is_active(member: str) -> Expr:
            nested = ("on", "home", "open", "unlocked") if domain_of(member) == "group" else _ON_OFF[2]
            return contains(_GROUP_STATES.get(domain_of(member), (active, idle, nested))[2], states[member])

        needs_all = self.entities.settings(group).get("all", False)  # It is None if that is not known.
        mode = any_of if needs_all is None or is_false(needs_all) else all_of
        is_on = mode(map(is_active, members))
        if needs_all is None:
            is_enough = Unknown(f"whether {group} is {active} while only some of its members are")
            is_on = any_of((all_of(map(is_active, members)), all_of((is_on, is_enough))))
        arms: list[tuple[Expr, Symbol]] = [(is_on, active)]
        if domain in ("cover", "valve"):
            arms[:0] = [
                (any_of(compare("==", each, way) for each in states.values()), way) for way in ("opening", "closing")
            ]
        if domain != "group":
            is_simple = domain in SWITCHED and mode is any_of
            present = (
                compare("==", each, idle) if is_simple else negation(contains(ABSENT, each)) for each in states.values()
            )
            gone = all_of(compare("==", each, "unavailable") for each in states.values())
            arms += [(mode(present), idle), (gone, "unavailable"), (TRUE, "unknown")]
        return Rendered(cases([*arms, (TRUE, idle)]), reads=reads)

    def _of_template(self, entity: str) -> Rendered | None:
        settings = self.entities.settings(entity)
        if not self.entities[entity].is_template or "state" not in settings:
            return None
        scope = _EntityScope(self, entity, settings.get("variables"))
        state, available = (
            render(settings["state"], scope, parse=False),
            render(settings.get("availability", True), scope),
        )
        text = f"the template of {entity}"
        value = state_for(entity, state.value, text)
        usable = all_of((result_as_truth(available.value, text), negation(state.failure)))
        reads = (*state.reads, *available.reads, *scope.reads)
        if not all(is_sure(test) and not isinstance(leaf, Opaque) for test, leaf in arms_of(value)):
            reads += mentioned_in(f"{settings['state']} {settings.get('variables', '')}")
        return Rendered(cases(((usable, value), (TRUE, "unavailable"))), reads=tuple(dict.fromkeys(reads)))


def state_for(entity: str, value: Symbol, text: str) -> Symbol:
    """The state that a template entity takes when its template gives the value."""
    domain = domain_of(entity)
    if domain in SWITCHED:
        return cases(((result_as_truth(value, text), "on"), (TRUE, "off")))
    words = {"cover": ("open", "closed"), "valve": ("open", "closed"), "lock": ("locked", "unlocked")}.get(domain)

    def spelt(leaf: Symbol) -> Symbol:
        if isinstance(leaf, Reading) and leaf.options:
            return cases([(compare("==", leaf, each), spelt(each)) for each in leaf.options])
        if isinstance(leaf, Symbolic):
            return OPAQUE if words or not isinstance(leaf, Reading | LinearSum) else leaf
        if words and str(leaf).lower() in ("true", "on", "false", "off"):
            return words[str(leaf).lower() in ("false", "off")]
        return "unknown" if leaf is None else str(leaf)

    return mapped(value, spelt)


def mentioned_in(text: str) -> tuple[Var, ...]:
    """The state of each entity that the text may name."""
    names = dict.fromkeys(_MENTION.findall(text.replace("states.", "")))
    members = _members_of_variables(text) if names and "{" in text else ()
    return tuple(state_of(each) for each in names if each not in members)


@lru_cache(maxsize=4096)
def _members_of_variables(text: str) -> set[str]:
    """What a template spells like an entity id, but only as a variable and its member, such as `ns.total`."""
    try:
        tree = syntax_tree(text)
        members = [each for each in tree.find_all(nodes.Getattr) if isinstance(each.node, nodes.Name)]
        pairs = [f"{each.node.name}.{each.attr}" for each in members]  # type: ignore[attr-defined]
        pairs += (f"{each.name}.{each.attr}" for each in tree.find_all(nodes.NSRef))
    except (TemplateSyntaxError, RecursionError):
        return set()
    return {each for each, count in Counter(pairs).items() if text.count(each) == count}


def reads_variables(data: str) -> bool:
    """Whether a template in the JSON text uses a name that not every template has."""
    try:
        texts = map(json.loads, _JSON_TEXT.findall(data))
        return any(not names_in(each) <= GLOBALS.keys() for each in texts if is_template(each))
    except ValueError:
        return True


class _EntityScope:
    """The surroundings of a template entity's template."""

    def __init__(self, readings: Readings, entity: str, variables: Any) -> None:
        self.entities = readings.entities
        self.reading = readings.of
        self.reads: list[Var] = []
        self._variables = GLOBALS | {"this": StateObject(entity)}
        for name, data in variables.items() if isinstance(variables, dict) else ():
            rendered = render(data, self)
            self._variables[name] = rendered.value
            self.reads += rendered.reads

    def variable(self, name: str) -> Symbol:
        return self._variables.get(name, UNDEFINED)

    def is_older(self, age: Var, seconds: Fraction | None) -> Expr:
        return UNSURE

    def recalled(self, symbol: Symbol, point: Any) -> Symbol:
        return symbol
