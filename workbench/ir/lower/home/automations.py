"""One automation through both passes."""

import json
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.exclusions import Claims, claimed, is_excluded, noting, registered
from workbench.ir.lower.home.frames import EVERYTHING, Frame, Level, Point, TriggerSource, Unit, World, given_source
from workbench.ir.lower.home.intermediate_steps import Piece, is_set
from workbench.ir.lower.home.levels import is_own_update
from workbench.ir.lower.home.literals import OFF, ON, STATE, Malformed, state_of
from workbench.ir.lower.home.scripts import ScriptCall, announcing, cancelling, stopping
from workbench.ir.lower.home.symbols import UNDEFINED, StateObject, cases
from workbench.ir.lower.home.triggers import sources_of
from workbench.model.events import TRIGGER_ID, Becomes, Change, Trigger, trigger_variables
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Var, all_of, any_of, constant, negation
from workbench.model.footprints import reads
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Await, AwaitCondition, Branch, Delay, Write, flatten


class AutomationExpansion:
    """Expands one automation. The constructor runs the first pass."""

    def __init__(self, rule: Rule, world: World) -> None:
        self.unit = world.units[rule.id] = Unit(rule, rule)
        self._rule, self._world = rule, world
        self._sources: list[TriggerSource] = []
        self._when: Expr = TRUE
        self._claims: Claims = {}
        self._pieces: list[Piece] = []
        try:
            self._read()
        except (Malformed, RecursionError) as error:
            self._give_up(error)
        world.links.add_test(all_of((self._when, *(each.guard for each in self._sources))))
        world.links.add_triggers(trigger for each in self._sources for trigger in each.triggers)
        world.links.add_pieces(self._pieces)

    def rules(self) -> list[Rule]:
        """The second pass: the rule in core steps, and then any helper that only it needs."""
        rule, world = self._rule, self._world
        restart = [*self.unit.cleanups, stopping(rule.entity, world)] if rule.mode == "restart" else []
        # A queued run may begin long after its condition was read.
        notes = [] if rule.mode == "queued" and self.unit.waits else noting(self._claims, world)
        try:
            told = announcing("automation_triggered", rule, self.unit, world)
            then = world.finished([*notes, *restart, told, *self._pieces])
        except RecursionError as error:
            self._give_up(error)
            then = ()
        switch = state_of(rule.entity)
        is_switched = bool(rule.entity) and switch in world.links.written
        on: list[Trigger] = []
        guards, helpers = [], []
        for source in self._sources:
            triggers = [*source.triggers, *source.further()]
            on += (replace(each, id=source.id) for each in triggers)
            guard = all_of((source.guard, is_own_update(source.triggers, world)))
            if is_switched and (
                held := [each for each in triggers if isinstance(each, Change | Becomes) and each.hold != 0]
            ):
                helpers.append(_arming(rule, source, held, switch))
                guard = all_of((guard, is_set(_armed(rule, source))))
            if triggers and guard != TRUE:
                is_other = negation(Compare("==", TRIGGER_ID, constant(source.id)))
                guards.append(any_of((is_other, guard)) if len(self._sources) > 1 else guard)
        if is_switched and self.unit.waits and rule.entity not in world.spared:
            steps = world.finished([cancelling(rule, world)])
            by_hand = Rule(
                f"{rule.id} is switched off", Compare("==", switch, OFF), steps, on=(Change(switch, target=(OFF,)),)
            )
            helpers.append(replace(by_hand, origin=rule.id, passive=True))
        if rule.entity in world.perhaps_woken and "turn_on" not in world.commanded.get(rule.entity, ()):
            guards.append(Unknown(f"whether an unknown target switches {rule.entity} on"))
        guards.append(negation(is_excluded(self._claims, world)))
        when = all_of((self._when, *guards, Compare("==", switch, ON) if is_switched else TRUE))
        known = {gap.reason for gap in rule.gaps}
        gaps = (*rule.gaps, *dict.fromkeys(gap for gap in self.unit.gaps if gap.reason not in known))
        result = replace(
            rule, on=tuple(on), when=when, then=then, variables=(), gaps=gaps, enabled=bool(on) or not rule.on
        )
        if TRIGGER_ID not in reads(result):
            result = replace(result, on=tuple(replace(each, id="") for each in on))
        return [result, *helpers]

    def _read(self) -> None:
        rule, root, start = self._rule, Level(), Point(0)
        frame = Frame(self._world, self.unit, root, root, root, self.unit.cleanups, start=start)
        frame.implied, frame.can_overlap = bool(rule.blueprint), rule.mode == "parallel"
        frame.stack = (rule.entity,) if rule.entity else ()
        frame.bind("this", StateObject(rule.entity or "automation.this"), start)
        # Triggers can read the variables that are constants.
        frame.start = None
        for each in rule.variables:
            frame.bind(each.name, frame.render(json.loads(each.value)).value, start)
        self._sources = frame.sources = sources_of(rule.on, frame)
        frame.start, failures = start, []
        watched = trigger_variables([each for source in self._sources for each in source.triggers])
        frame.switched = {var.owner for var in watched if var.name == STATE}
        for name in dict.fromkeys(name for source in self._sources for name in source.facts["variables"]):
            values = [frame.render(each.facts["variables"].get(name, UNDEFINED)).value for each in self._sources]
            tests = (Compare("==", TRIGGER_ID, constant(each.id)) for each in self._sources)
            frame.bind(name, cases(zip(tests, values, strict=True)), start)
        own = {name for source in self._sources for name in source.facts["variables"]}
        for each in rule.variables:
            if each.name not in own and "{" in each.value:
                value, failure, _ = frame.render(json.loads(each.value))
                frame.bind(each.name, value, start)
                failures.append(failure)
        self._when = all_of((negation(any_of(failures)), evaluate(rule.when, frame).holds))
        claims, _ = claimed(rule.when, self._when, frame)
        frame.sources = [each for each in self._sources if given_source(self._when, each) != FALSE] or self._sources
        if rule.mode == "queued" and any(
            isinstance(step, Delay | Await | AwaitCondition) for step in flatten(rule.then)
        ):
            start.is_lost = True
            self.unit.changed.append(EVERYTHING)
        self._pieces = [start.piece, *self._body(frame)]
        self._claims = registered(claims, self._pieces, frame)

    def _body(self, frame: Frame) -> list[Piece]:
        """The automation's steps.

        Its own runs count towards its mode together with those that `automation.trigger` makes.
        """
        rule, world = self._rule, self._world
        if rule.entity not in world.entities.triggered or rule.mode not in ("single", "queued"):
            return world.sequence(rule.then, frame)
        frame.level = frame.script = frame.bottom = level = ScriptCall(frame, rule, rule.entity, frame.level)
        world.callers[rule.entity].append(rule.id)
        body = world.sequence(rule.then, frame)
        level.has_waits = self.unit.waits > 0
        self.unit.cleanups.append(level.cleanup)
        return [level.around(body)]

    def _give_up(self, error: Exception) -> None:
        self._pieces = []
        self.unit.gaps.append(Gap(str(error) if isinstance(error, Malformed) else "its steps are nested too deeply"))


def _armed(rule: Rule, source: TriggerSource) -> Var:
    return Var("state", rule.id, f"trigger {source.id} is counting")


def _arming(rule: Rule, source: TriggerSource, held: list[Change | Becomes], switch: Var) -> Rule:
    """The helper rule that lets a trigger's `for` count only if the automation is on from its start to its end."""
    armed = _armed(rule, source)
    starts = (replace(each, hold=Fraction(0), id="") for each in held)
    step = Branch(Compare("==", switch, ON), (Write(armed, TRUE),), (Write(armed, FALSE),), implied=True)
    on = (*starts, Change(switch, target=(OFF,)))
    return Rule(f"trigger {source.id} of {rule.id}", then=(step,), on=on, origin=rule.id, passive=True)
