"""Conditions to core expressions."""

import re
from fractions import Fraction
from typing import Any, NamedTuple

from workbench.ir.lower.home import purposes
from workbench.ir.lower.home.comparisons import compare, contains, is_exactly
from workbench.ir.lower.home.devices import as_numeric_state, device_attribute, device_state
from workbench.ir.lower.home.entities import HELPER_DOMAINS
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.literals import (
    ABSENT,
    ENTITY_ID,
    HOME_ZONE,
    STATE,
    Malformed,
    amount_in,
    as_json,
    as_list,
    domain_of,
    entity_ids,
    is_in_zone,
    is_literal,
    json_object,
    seconds_in,
    state_of,
    stored,
)
from workbench.ir.lower.home.readings import DAYLIGHT
from workbench.ir.lower.home.symbols import (
    UNSURE,
    LinearSum,
    Reading,
    StateObject,
    Symbol,
    Symbolic,
    Tally,
    Undefined,
    boolean,
    by_spelling,
    is_constant,
    is_number,
    is_quoted,
    is_sure,
    mapped,
    named,
    truth,
)
from workbench.ir.lower.home.targets import Unnamed, targets_in
from workbench.ir.lower.home.thresholds import measure_of, threshold_in
from workbench.ir.lower.home.times import on_weekdays, sun_window, time_window
from workbench.language.printing import show
from workbench.model.events import (
    TRIGGER_ID,
    is_run_local,
)
from workbench.model.expressions import (
    FALSE,
    MIRRORED,
    ORDERINGS,
    TRUE,
    And,
    Compare,
    Comparison,
    Expr,
    HomeCondition,
    Not,
    Or,
    Template,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    conjuncts,
    constant,
    negation,
)

_HELPER = re.compile(r"input_(?:boolean|datetime|number|select|text)\.[a-z0-9_]+")


class ConditionOutcome(NamedTuple):
    holds: Expr
    fails: Expr = FALSE  # It cannot be evaluated, and so neither it nor its negation holds.


def evaluate(condition: Expr, frame: Frame) -> ConditionOutcome:
    match condition:
        case And(operands) | Or(operands):
            parts = [evaluate(each, frame) for each in operands]
            holds = (all_of if isinstance(condition, And) else any_of)(each.holds for each in parts)
            if (fails := any_of(each.fails for each in parts)) == FALSE:
                return ConditionOutcome(holds)
            is_open = all_of(map(any_of, parts)) if isinstance(condition, And) else negation(holds)
            return ConditionOutcome(holds, all_of((is_open, fails)))
        case Not(operand):
            holds, fails = evaluate(operand, frame)
            return ConditionOutcome(all_of((negation(holds), negation(fails))), fails)
        case Template(text):
            value, fails, _ = frame.render(text, parse=False)
            return ConditionOutcome(unless(named(truth(mapped(value, _reads_true)), text.strip()), fails), fails)
        case HomeCondition(text):
            return ConditionOutcome(named(_of_kind(json_object(text), frame), text))
        case Compare(relation, Value() as value, Var() as var):
            return evaluate(Compare(MIRRORED[relation], var, value), frame)
        case Compare(relation, Var() as var, Value() as value):
            return ConditionOutcome(named(_comparison(relation, var, value, frame), show(condition)))
    return ConditionOutcome(condition)


def unless(test: Expr, failure: Expr) -> Expr:
    """The test, and that its evaluation does not fail.

    A test that orders a variable already asks that it is a number.
    """
    orderings = (each for each in conjuncts(test) if isinstance(each, Compare) and each.operator in ORDERINGS)
    ordered = {is_number(side) for each in orderings for side in (each.left, each.right)}
    causes = failure.operands if isinstance(failure, Or) else (failure,)
    return all_of((test, *(safe for each in causes if (safe := negation(each)) not in ordered)))


def numeric_value(entity: str, item: dict[str, Any], frame: Frame) -> Symbol:
    """What a `numeric_state` trigger or condition tests."""
    if not item.get("value_template"):
        return _amount_of(state_of(entity, item.get("attribute")), frame)
    outer, frame.variables = frame.variables, dict(frame.variables)
    frame.bind("state", StateObject(entity), frame.point())
    value = frame.render(item["value_template"]).value
    frame.variables = outer
    return value


def within_range(value: Symbol, item: dict[str, Any], frame: Frame) -> Expr:
    tests = []
    bounds: dict[Comparison, Any] = {">": item.get("above"), "<": item.get("below")}
    for relation, bound in bounds.items():
        if is_entity_limit(bound):
            limit = frame.reading(state_of(bound))
            tests.append(_ordered(relation, value, _as_amount(limit)) if isinstance(limit, Reading) else UNSURE)
        elif bound is not None:
            tests.append(
                _ordered(relation, value, amount_in(bound)) if is_constant(frame.render(bound).value) else UNSURE
            )
    return all_of(tests)


def is_entity_limit(bound: Any) -> bool:
    return isinstance(bound, str) and bool(ENTITY_ID.fullmatch(bound)) and not bound[0].isdigit()


def _amount_of(var: Var, frame: Frame) -> Symbol:
    reading = frame.reading(var)
    return frame.world.readings.amount_of(var) if isinstance(reading, Reading) and reading.var == var else reading


def _as_amount(reading: Reading) -> LinearSum:
    return LinearSum(((reading.var, Fraction(1)),))


def _ordered(relation: Comparison, value: Symbol, bound: Symbol) -> Expr:
    """Compares a value with a bound of a range. What is no number is in no range."""

    def test(leaf: Symbol) -> Symbol:
        if is_quoted(leaf):
            return False
        if isinstance(leaf, Symbolic) and not isinstance(leaf, Undefined):
            limit = float(bound) if isinstance(leaf, Tally) and is_constant(bound) else bound
            return boolean(compare(relation, _as_amount(leaf) if isinstance(leaf, Reading) else leaf, limit))
        try:
            return boolean(compare(relation, amount_in(leaf), bound))
        except Malformed:
            return False

    return truth(mapped(mapped(value, by_spelling), test))


def _reads_true(value: Symbol) -> Symbol:
    """Whether a template's value passes as a condition, which only the word "true" does."""
    if isinstance(value, Reading):
        return boolean(any_of((contains(["true", "True"], value), is_exactly(value, True))))
    if isinstance(value, Symbolic):
        return not isinstance(value, Undefined | LinearSum | Tally) and not is_quoted(value) and boolean(UNSURE)
    return str(value).lower() == "true"


def _comparison(relation: Comparison, var: Var, value: Value, frame: Frame) -> Expr:
    if var == TRIGGER_ID and relation == "==":
        named_so = [each for each in frame.sources if each.facts["id"] == str(value.data)]
        if not named_so and frame.start and all(each.id != value.data for each in frame.sources):
            return Compare("==", var, value)  # It stays, so that the finding can name the id.
        return any_of(Compare("==", var, constant(each.id)) for each in named_so)
    if var.scope != "thing" or is_run_local(var):
        return Compare(relation, var, value)
    reading = _amount_of(var, frame) if relation in ORDERINGS else frame.reading(var)
    if isinstance(reading, Reading) and not (reading.padded and relation in ORDERINGS):
        return Compare(relation, reading.var, stored(var, value.data) if value.kind == "text" else value)
    if relation in ORDERINGS:
        return _ordered(relation, reading, value.data) if value.is_number else FALSE
    return compare(relation, reading, str(value.data) if var.name == STATE else value.data)


def _of_kind(item: dict[str, Any], frame: Frame) -> Expr:
    kind = str(item.get("condition"))
    item = item | item["options"] if isinstance(item.get("options"), dict) else item
    if kind in ("time", "sun"):
        try:
            return time_window(item) if kind == "time" else sun_window(item)
        except Malformed:  # A bound is an entity or a secret.
            window = _set_window(item) if kind == "time" else UNSURE
            return all_of((window, on_weekdays(item["weekday"]))) if item.get("weekday") else window
    if kind in ("sun.is_up", "sun.is_set"):
        return DAYLIGHT if kind == "sun.is_up" else negation(DAYLIGHT)
    if "." in kind:
        tests, is_all = _purpose_tests(kind, item, frame), item.get("behavior") == "all"
    else:
        names = frame.render(item.get("entity_id")).value
        if not is_constant(names):
            return UNSURE
        entities = [frame.entities.resolved(each, str(item.get("domain", "sensor"))) for each in entity_ids(names)]
        tests = [(each, _entity_test(kind, each, item, frame)) for each in entities] or [("", UNSURE)]
        is_all = item.get("match") != "any"
    lasting = [_lasting(entity, test, item.get("for"), frame) for entity, test in tests]
    if is_all and "." in kind:  # It passes over the entities that have no state.
        lasting = [any_of((test, _is_absent(entity, frame))) for (entity, _), test in zip(tests, lasting, strict=True)]
    return all_of(lasting) if is_all else any_of(lasting)


def _set_window(item: dict[str, Any]) -> Expr:
    """The test of a time window whose bounds are entities.

    Someone can set them to anything, so it is an input. With the bounds swapped it is the rest of the day.
    """
    after, before = (str(item.get(key) or "midnight") for key in ("after", "before"))
    first, second = sorted((after, before))
    test = Compare("==", Var("env", "", f"between {first} and {second}"), TRUE)
    return test if after == first else negation(test)


def _purpose_tests(kind: str, item: dict[str, Any], frame: Frame) -> list[tuple[str, Expr]]:
    target = frame.render(purposes.target_of(kind, item)).value
    domains, tests = purposes.domains_of(kind, item), []
    for what, _ in targets_in(target if isinstance(target, dict) else {}, frame.entities, as_json(target), domains):
        if isinstance(what, Unnamed):  # There may be several, which need not agree.
            several = [what] if what.is_one else [what, what._replace(thing=f"{what.thing}, once more")]
            entities = [each.stand_in(domains[0]) for each in several]
        elif purposes.is_of_class(kind, what, frame.entities[what].device_class):
            entities = frame.entities.members(what) if domain_of(what) == "group" else [what]
        else:
            continue
        tests += [(each, _purpose_test(kind, each, item, frame)) for each in entities]
    return tests or [("", UNSURE)]


def _purpose_test(kind: str, entity: str, item: dict[str, Any], frame: Frame) -> Expr:
    if states := purposes.CONDITIONS.get((kind, domain_of(entity))):
        return contains(states, frame.reading(state_of(entity)))
    if (asked := purposes.asked_of(kind, item)) and is_literal(asked[1]):
        return contains(asked[1], frame.reading(state_of(entity, asked[0])))
    if var := measured(kind, entity, item):
        return meets_threshold(_amount_of(var, frame), kind, item, frame)
    if kind in ("media_player.is_muted", "media_player.is_unmuted"):
        return (
            is_muted(entity)
            if kind.endswith("_muted")
            else negation(any_of((is_muted(entity), _is_absent(entity, frame))))
        )
    if kind.startswith("zone.occupancy_"):
        is_occupied = Compare(">", state_of(entity), constant(0))
        return negation(is_occupied) if "not" in kind else is_occupied
    if kind in ("zone.in_zone", "zone.not_in_zone"):
        is_inside = _in_zone(entity, str(item.get("zone")), frame)
        return negation(any_of((is_inside, _is_absent(entity, frame)))) if "not" in kind else is_inside
    return UNSURE


def measured(kind: str, entity: str, item: dict[str, Any]) -> Var | None:
    """What a trigger or condition with a threshold reads of the entity."""
    measure = measure_of(kind, item)
    name = measure.properties.get(domain_of(entity)) if measure and is_literal(item["threshold"]) else None
    return state_of(entity, name) if name else None


def meets_threshold(value: Symbol, kind: str, item: dict[str, Any], frame: Frame) -> Expr:
    (bounds, is_outside), measure = threshold_in(item), measure_of(kind, item)
    assert measure
    tests = []
    for relation, bound in bounds or ((">=", Fraction(0)), ("<", Fraction(0))):
        limit = frame.reading(state_of(bound)) if isinstance(bound, str) else bound * measure.scale
        limit = LinearSum(((limit.var, measure.scale),)) if isinstance(limit, Reading) else limit
        tests.append(_ordered(relation, value, limit) if isinstance(limit, LinearSum | Fraction) else UNSURE)
    return any_of(tests) if is_outside or not bounds else all_of(tests)


def is_muted(player: str) -> Expr:
    flag, level = (state_of(player, each) for each in ("is_volume_muted", "volume_level"))
    return any_of((Compare("==", flag, TRUE), Compare("<=", level, constant(0))))


def _is_absent(entity: str, frame: Frame) -> Expr:
    is_helper = domain_of(entity) in HELPER_DOMAINS
    return FALSE if is_helper or not entity else contains(ABSENT, frame.reading(state_of(entity)))


def _in_zone(entity: str, zone: str, frame: Frame) -> Expr:
    """Someone whose state is the zone's name is in it. Whether they are with another state is an input.

    For home, that state must name a zone of the files that may overlap it.
    """
    state = frame.reading(state_of(entity))
    if zone != HOME_ZONE:
        return any_of((compare("==", state, frame.entities[zone].name or zone), is_in_zone(entity, zone)))
    is_near = contains([frame.entities[each].name for each in frame.entities.zones_near(zone)], state)
    return any_of((compare("==", state, "home"), all_of((is_near, is_in_zone(entity, zone)))))


def _entity_test(kind: str, entity: str, item: dict[str, Any], frame: Frame) -> Expr:
    if numeric := item if kind == "numeric_state" else as_numeric_state(item) if kind == "device" else None:
        return within_range(numeric_value(entity, numeric, frame), numeric, frame)
    value = frame.reading(state_of(entity, item.get("attribute")))
    if kind == "state":
        wanted = frame.render(as_list(item.get("state"))).value
        return contains(
            [frame.reading(state_of(each)) if _HELPER.fullmatch(str(each)) else each for each in wanted], value
        )
    if kind == "zone":
        return any_of(_in_zone(entity, str(each), frame) for each in as_list(item.get("zone")))
    if kind == "device" and (tested := device_attribute(item)):
        return compare("==", frame.reading(state_of(entity, tested[0])), tested[1])
    if kind == "device" and item.get("type") in ("is_home", "is_not_home"):
        return compare("==" if item["type"] == "is_home" else "!=", value, "home")
    return compare("==", value, state) if kind == "device" and (state := device_state(item)) else UNSURE


def _lasting(entity: str, test: Expr, duration: Any, frame: Frame) -> Expr:
    given = frame.render(duration or 0).value
    if not is_constant(given) or not is_sure(test):
        return all_of((test, Unknown(f"whether {entity} has been so for long enough"))) if duration else test
    if (seconds := seconds_in(given)) <= 0 or test == FALSE:
        return test
    return all_of((test, frame.given_trigger(entity, seconds, frame.world.ages.has_held(entity, test, seconds))))
