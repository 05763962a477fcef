"""Random homes over the whole grammar, with the events that are played against them.

The first automation and its scripts write the outputs. The others react to those, and to its events and calls. A run is
one step in our model, so the others do not test what the first may be in the middle of changing.
"""

import json
import re
from random import Random

ON_OFF = ("on", "off")
INPUTS = {
    "binary_sensor.a": (*ON_OFF, *ON_OFF, "unavailable"),
    "binary_sensor.b": ON_OFF,
    "sensor.t": ("5", "10", "15.5", "25", "unavailable"),
    "input_select.mode": ("day", "night", "away"),
    "person.p": ("home", "not_home", "Work", "The Gym"),
}
OUTPUTS = {
    "light.x": "off",
    "light.y": "on",
    "switch.s": "off",
    "cover.c": "closed",
    "lock.k": "locked",
    "input_boolean.f": "off",
    "input_number.n": "3.0",
    "input_select.o": "red",
    "input_select.p": "a",
    "input_text.w": "none",
    "counter.c": "0",
    "counter.seen": "0",
    "counter.heard": "0",
    "counter.other": "0",
    "fan.v": "off",
    "input_boolean.relay": "off",
    "input_text.told": "none",
    "timer.t": "idle",
}
OPTIONS = ("red", "green", "blue")
FIXTURES = {
    "input_boolean": {"f": {}, "relay": {}},
    "input_button": {"b": {}},
    "input_number": {"n": {"min": 0, "max": 6, "step": 1}},
    "input_select": {
        "mode": {"options": INPUTS["input_select.mode"]},
        "o": {"options": OPTIONS},
        "p": {"options": ["a"]},
    },
    "input_text": {"w": {}, "told": {}},
    "counter": {"c": {"maximum": 9}, "seen": {}, "heard": {}, "other": {}},
    "schedule": {"early": {"name": "early", "monday": [{"from": "07:01:10", "to": "07:03:50"}]}},
    "timer": {"t": {"duration": 17}},
    "light": [{"platform": "group", "name": "Both", "entities": ["light.x", "light.y"]}],
    "group": {
        "doors": {"entities": ["binary_sensor.a", "binary_sensor.b"]},
        "things": {"entities": ["switch.s", "input_boolean.f"], "all": True},
    },
    "template": [
        {
            "binary_sensor": [
                {"name": "Warm", "state": "{{ states('sensor.t') | float(0) > 12 }}"},
                {"name": "Flagged", "state": "{{ is_state('input_boolean.f', 'on') }}"},
                {"name": "Settled", "state": "{{ is_state('binary_sensor.b', 'on') }}", "delay_on": 6.5},
            ],
            "sensor": [{"name": "Double", "state": "{{ states('sensor.t') | float(0) * 2 }}"}],
            "switch": [
                {
                    "name": "Relay",
                    "state": "{{ is_state('input_boolean.relay', 'on') }}",
                    **{
                        key: [{"action": f"input_boolean.{key}", "entity_id": "input_boolean.relay"}]
                        for key in ("turn_on", "turn_off")
                    },
                }
            ],
        },
        {
            "triggers": [{"trigger": "event", "event_type": "r"}],
            "sensor": [{"name": "Last", "state": "{{ states('input_select.mode') }}"}],
        },
    ],
    "sun": {},
    "zone": [{"name": name, "latitude": 10 + at, "longitude": 10} for at, name in enumerate(("Work", "The Gym"))],
    "homeassistant": {"latitude": 0, "longitude": 0},
    "scene": [{"name": "Dusk", "entities": {"light.x": "on", "switch.s": "off", "input_select.o": "blue"}}],
}
ASK = {
    "sequence": [
        {"variables": {"reply": {"word": "{{ states('binary_sensor.b') }}"}}},
        {"stop": "", "response_variable": "reply"},
    ]
}
COMPUTED = ("binary_sensor.settled", "sensor.last", "sensor.double")  # Only Home Assistant sets their states.
FAILING = "{{ states('sensor.t') | float }}"  # While the sensor is unavailable.
START_TIME = 7 * 3600 + 20
LONGITUDE = -15  # On the equator, the sun rises there at about 07:02.
ZONES = ("zone.home", "zone.work", "zone.the_gym")
THERMOMETER = {"sensor.t": {"device_class": "temperature", "unit_of_measurement": "°C"}}
TESTS = (
    "is_state('binary_sensor.b', 'on')",
    "states('binary_sensor.a') != 'off'",
    "has_value('sensor.t')",
    "states('sensor.t') | float(0) >= 10",
    "states('sensor.t') | float < 20",
    "states('sensor.t') | float(7) * 2 - 1 > 19",
    "states('input_select.mode') in ['day', 'away']",
    "states('input_select.mode').startswith('n')",
    "states('input_number.n') == '3.0'",
    "states('input_number.n') | int + states('counter.c') | int > 4",
    "states('counter.c') == 1",
    "states('input_text.w') == 'day'",
    "is_state('light.x', 'on') and not is_state('switch.s', 'on')",
    "is_state('light.both', 'on')",
    "is_state('timer.t', 'active')",
    "(state_attr('light.x', 'brightness') or 0) > 100",
    "now().minute >= 2",
    "now().minute % 2 == 0",
    "states('counter.c') | int % 2 == 1",
    "now() > today_at('07:03')",
    "is_state('group.things', 'on')",
    "is_state('binary_sensor.flagged', 'on')",
    "is_state('binary_sensor.settled', 'on')",
    "is_state('switch.relay', 'on')",
    "states('sensor.double') | float(0) > 25",
    "is_state('sensor.last', 'night')",
    "is_state('script.s', 'on')",
    "state_attr('fan.v', 'percentage') == 0",
    "is_state('schedule.early', 'on')",
    "is_state('automation.other', 'on')",
    "expand('group.doors') | selectattr('state', 'eq', 'on') | list | count > 1",
    "(now() - states.binary_sensor.b.last_changed).total_seconds() > 11",
    "repeat is defined and repeat.first",
    "repeat is defined and repeat.index == 2",
    "answer is defined and answer.word == 'on'",
    "v == 'on'",
    "is_state('sun.sun', 'above_horizon')",
    "is_state('person.p', 'Work')",
)
TRIGGER_TESTS = (
    "trigger.id == 'first'",
    "trigger.platform == 'event'",
    "trigger.to_state is defined and trigger.to_state.state == 'on'",
    "trigger.event is defined and trigger.event.data.k == 1",
    "wait is defined and wait.completed",
    "wait is defined and wait.trigger is none",
    "trigger.from_state is defined and trigger.from_state.state == 'unavailable'",
    "trigger.entity_id == 'binary_sensor.a'",
    "trigger.idx == '1'",
    "given is defined and given == 'on'",
)


def call(action, entity, **data):
    return {"action": action, "target": {"entity_id": entity}, **({"data": data} if data else {})}


class Generator:
    def __init__(self, seed):
        self.random = Random(seed)
        self.tests = TESTS
        self.may_call = False

    def pick(self, *choices):
        chosen = self.random.choice(choices)
        return chosen() if callable(chosen) else chosen

    def sometimes(self, **entries):
        return {key: value for key, value in entries.items() if self.random.random() < 0.3}

    def duration(self):
        whole, part = self.random.randint(2, 25), self.random.randint(1, 999)
        return self.pick(
            float(f"{whole}.{part:03}"),
            f"00:00:{whole:02}.{part:03}",
            {"seconds": whole, "milliseconds": part},
            {"seconds": f"{{{{ {whole} }}}}", "milliseconds": part},
        )

    def threshold(self):
        low, high = ({"number": each, "unit_of_measurement": "°C"} for each in (10, 20))
        return self.pick(
            {"type": self.pick("above", "below"), "value": low},
            {"type": self.pick("between", "outside"), "value_min": low, "value_max": high},
        )

    def trigger(self, source):
        extras = self.pick({"variables": {"given": "{{ states('binary_sensor.b') }}"}}, {"enabled": False}, *[{}] * 12)
        return self.bare_trigger(source) | extras

    def bare_trigger(self, source):
        hold = self.pick({"for": self.duration()}, *[{}] * 4)
        if source == "event":
            names = self.pick("p", "q", ["p", "q"], False)
            return {"trigger": "event", "event_type": names, **self.sometimes(event_data={"k": 1})}
        if source == "clock":
            return self.pick(
                {"trigger": "time", "at": "07:02:00", **self.sometimes(weekday=self.pick("mon", "tue"))},
                {"trigger": "time", "at": ["07:01:30", "07:04"]},
                {"trigger": "state", "entity_id": "schedule.early", "to": self.pick(*ON_OFF), **hold},
                {"trigger": "template", "value_template": "{{ now().hour == 7 and now().minute == 2 }}"},
                {"trigger": "time_pattern", "minutes": self.pick("/5", "/2", 3)},
            )
        if source == "sun":
            return self.pick(
                {"trigger": "sun", "event": "sunrise", **self.sometimes(offset=self.pick("-00:01:10", 45))},
                {"trigger": "sun.sunrise", "options": {"offset": 30, "offset_type": self.pick("before", "after")}},
                {"trigger": "sun", "event": "sunset"},
                {"trigger": "state", "entity_id": "sun.sun", "to": "above_horizon", **hold},
            )
        if source == "person.p" and self.random.random() < 0.8:
            zone, kind = {"zone": self.pick(*ZONES)}, self.pick("zone.entered", "zone.left")
            return self.pick(
                {"trigger": "zone", "entity_id": source, **zone, "event": self.pick("enter", "leave")},
                {"trigger": kind, "target": {"entity_id": source}, "options": zone | self.sometimes(**{"for": 7})},
            )
        if source == "sensor.t":
            measuring = {"target": {"entity_id": source}, "options": {"threshold": self.threshold()}}
            limits = self.pick({"above": 10}, {"below": 10}, {"above": 5, "below": 20})
            halved = {"value_template": "{{ state.state | float(0) / 2 }}"}
            return self.pick(
                {"trigger": "numeric_state", "entity_id": source, **limits, **hold},
                {"trigger": "numeric_state", "entity_id": source, **limits, **halved, **hold},
                {"trigger": "numeric_state", "entity_id": "sensor.double", "above": 25, **hold},
                {"trigger": "template", "value_template": "{{ states('sensor.t') | float(0) > 12 }}", **hold},
                {"trigger": "template", "value_template": "{{ states('sensor.t') | float > 12 }}", **hold},
                {"trigger": self.pick("temperature.crossed_threshold", "temperature.changed"), **measuring},
                {"trigger": "state", "entity_id": "binary_sensor.warm", "to": self.pick(*ON_OFF), **hold},
            )
        first, second = self.random.sample(sorted(set(INPUTS[source])), 2)
        edge = self.pick({}, {"to": None}, {"to": first}, {"from": first}, {"from": first, "to": second})
        edge = self.pick(edge, edge, edge, {"not_to": first}, {"not_from": [first], "to": second})
        edge = self.pick(*[edge] * 8, {"to": [first, second]}, {"from": [first, second]})
        if source == "binary_sensor.b" and self.random.random() < 0.5:
            return self.pick(
                {"trigger": "template", "value_template": f"{{{{ is_state('{source}', '{first}') }}}}", **hold},
                {"trigger": "state", "entity_id": "binary_sensor.settled", "to": first, **hold},
            )
        if source == "input_select.mode" and self.random.random() < 0.2:
            return {"trigger": "select.selection_changed", "target": {"entity_id": source}}
        return {"trigger": "state", "entity_id": source, **edge, **hold}

    def condition(self, depth=0):
        def state():
            entity, states = self.pick(
                *INPUTS.items(),
                *((each, ON_OFF) for each in ("light.x", "switch.s", "input_boolean.f", "light.both", "group.doors")),
                ("timer.t", ("idle", "active", "paused")),
                ("input_select.o", OPTIONS),
                ("cover.c", ("open", "closed")),
                ("input_number.n", ("3.0", "3")),
            )
            return {"condition": "state", "entity_id": entity, "state": self.pick(self.pick(*states), list(states[:2]))}

        def number():
            entity = self.pick("sensor.t", "input_number.n", "counter.c")
            limit = {self.pick("above", "below"): self.pick(2, 4, 10, "input_number.n")}
            return {"condition": "numeric_state", "entity_id": entity, **limit}

        def template():
            text = f"{{{{ {self.pick(*self.tests)} }}}}"
            return {"condition": "template", "value_template": text}

        def junction():
            kind, parts = self.pick("and", "or", "not"), [self.condition(depth + 1) for _ in range(self.pick(1, 2))]
            return self.pick({"condition": kind, "conditions": parts}, {kind: parts})

        others = (
            {"condition": "time", self.pick("after", "before"): "07:02:30"},
            {
                "condition": "state",
                "entity_id": ["light.x", "light.y"],
                "state": "on",
                "match": self.pick("any", "all"),
            },
            {"condition": "trigger", "id": self.pick("first", ["first", "1"], 1)},
            {"condition": "time", "after": "22:00", "before": "07:03", "weekday": self.pick("mon", ["sun", "tue"])},
            {"condition": "state", "entity_id": "binary_sensor.b", "state": "on", "for": self.random.randint(2, 25)},
            {"condition": "state", "entity_id": "input_text.w", "state": "input_select.mode"},
            {"condition": "state", "entity_id": "light.x", "attribute": "brightness", "state": 200},
            {"condition": "numeric_state", "entity_id": "light.x", "attribute": "brightness", "above": 100},
            {"condition": "numeric_state", "entity_id": "sensor.t", "value_template": "{{ state.state | float }}"}
            | {"below": 12},
            {
                "condition": self.pick("light.is_on", "light.is_off"),
                "target": {"entity_id": ["light.x", "light.y"]},
                "options": {"behavior": self.pick("any", "all")},
            },
            {
                "condition": self.pick("motion.is_detected", "motion.is_not_detected"),
                "target": {"entity_id": ["binary_sensor.a", "binary_sensor.b"]},
                "options": {"behavior": self.pick("any", "all")},
            },
            {
                "condition": "temperature.is_value",
                "target": {"entity_id": "sensor.t"},
                "options": {"threshold": self.threshold(), "behavior": self.pick("any", "all")},
            },
            {
                "condition": "select.is_option_selected",
                "target": {"entity_id": "input_select.mode"},
                "options": {"option": ["day", "away"]},
            },
            {"condition": "zone", "entity_id": "person.p", "zone": self.pick(*ZONES, ZONES[:2])},
            {
                "condition": self.pick("zone.in_zone", "zone.not_in_zone"),
                "target": {"entity_id": "person.p"},
                "options": {"zone": self.pick(*ZONES)},
            },
            {"condition": "sun", "after": "sunrise", **self.sometimes(after_offset=self.pick(-40, "00:01:05"))},
            {"condition": "sun", "before": "sunrise", **self.sometimes(after="sunset", before_offset=50)},
            {"condition": self.pick("sun.is_up", "sun.is_set")},
        )
        other = self.pick(*others)
        chosen = self.pick(state, state, number, template, template, other, other, junction if depth < 2 else state)
        return chosen | self.pick({"enabled": False}, *[{}] * 20)

    def command(self):
        switching = self.pick("turn_on", "turn_off", "toggle")
        entity = self.pick("light.x", "light.y", "light.both", "switch.s", "input_boolean.f", "switch.relay")
        domain = entity.partition(".")[0]
        return self.pick(
            call(f"{domain}.{switching}", entity),
            {"service": f"{domain}.{switching}", "entity_id": entity},
            call(f"homeassistant.{switching}", self.pick(entity, "cover.c", ["light.y", "switch.s"], "group.things")),
            call(f"light.{switching}", self.pick("none", "light.x, light.y")),
            # `all` is followed only to the lights that some rule names.
            {"if": "{{ has_value('light.x') and has_value('light.y') }}", "then": call("light.turn_on", "all")},
            call("light.turn_on", "light.x", **self.pick({"brightness_pct": 20}, {"brightness_pct": 150})),
            call("counter.set_value", "counter.c", value=self.pick(2, 12, "{{ states('sensor.t') }}")),
            call("input_button.press", "input_button.b"),
            self.pick(
                call(f"fan.{switching}", "fan.v"),
                call(f"fan.{self.pick('turn_on', 'set_percentage')}", "fan.v", percentage=self.pick(0, 40, 100)),
            ),
            call("input_select.set_options", "input_select.p", options=self.pick(["a", "b"], ["b", "c"])),
            {"event": self.pick("told", False), "event_data": {"k": self.pick(1, "{{ v }}", "{{ 1 }}", FAILING)}},
            call(f"automation.{self.pick('trigger', 'trigger', switching)}", "automation.other"),
            self.pick(
                {
                    "action": "scene.apply",
                    "data": {"entities": {"light.y": "off", "input_number.n": self.pick(5, "5")}},
                },
                {"action": "scene.create", "data": {"scene_id": "saved", "snapshot_entities": ["light.y", "switch.s"]}},
                call("scene.turn_on", "scene.saved"),
            ),
            self.pick(
                call("timer.start", "timer.t", duration=self.pick(9, "00:00:21")),
                call("timer.pause", "timer.t"),
                call("timer.change", "timer.t", duration=-3),
            ),
            call("light.turn_on", "light.x", brightness=self.pick(0, 50, 200)),
            call("light.turn_{{ 'on' if is_state('binary_sensor.b', 'on') else 'off' }}", "light.y"),
            call(f"light.{switching}", "light.{{ 'x' if is_state('input_select.mode', 'day') else 'y' }}"),
            call(f"cover.{self.pick('open_cover', 'close_cover', 'toggle')}", "cover.c"),
            call(f"lock.{self.pick('lock', 'unlock')}", "lock.k"),
            call(f"counter.{self.pick('increment', 'increment', 'decrement', 'reset')}", "counter.c"),
            call(f"input_number.{self.pick('increment', 'decrement')}", "input_number.n"),
            call("input_number.set_value", "input_number.n", value=self.pick(1, 9, "{{ states('counter.c') }}")),
            call("input_select.select_option", "input_select.o", option=self.pick(*OPTIONS, "pink")),
            call(f"input_select.select_{self.pick('next', 'previous', 'first')}", "input_select.o"),
            call("input_text.set_value", "input_text.w", value=self.pick("{{ states('input_select.mode') }}", "hi")),
            call(f"timer.{self.pick('start', 'start', 'cancel', 'finish')}", "timer.t"),
            self.pick({"scene": "scene.dusk"}, call("scene.turn_on", "scene.dusk")),
            {"action": "notify.phone", "data": {"message": self.pick("hi", FAILING)}},
        )

    def wait(self):
        limit = self.pick({}, {"timeout": self.duration()}, {"timeout": self.duration(), "continue_on_timeout": False})
        limit = self.pick(*[limit] * 12, {"timeout": 0})
        return self.pick(
            {"delay": self.duration()},
            {"delay": self.duration()},
            {"wait_for_trigger": [{"trigger": "event", "event_type": "r"}], **limit},
            {"wait_for_trigger": [{"trigger": "state", "entity_id": "binary_sensor.c", "to": "on"}], **limit},
            {"wait_template": "{{ is_state('binary_sensor.c', 'on') }}", **limit},
            self.pick(
                {"delay": self.pick(0, "{{ 3.217 if is_state('binary_sensor.b', 'on') else 0 }}")},
                {"wait_for_trigger": [{"trigger": "state", "entity_id": "binary_sensor.c", "for": 4.321}], **limit},
                {"wait_for_trigger": [{"trigger": "state", "entity_id": "timer.t", "to": "idle"}], **limit},
                {"wait_for_trigger": [{"trigger": "event", "event_type": "r", "enabled": False}], **limit},
                {"wait_template": "{{ states('binary_sensor.c') == v }}", **limit},
            ),
        )

    def steps(self, depth=0):
        return [self.step(depth) for _ in range(self.random.randint(1, 2) + 2 * (not depth))]

    def step(self, depth):
        def inner():
            return self.steps(depth + 1)

        def loop():
            count = call("counter.increment", "counter.c")
            below = {"condition": "numeric_state", "entity_id": "counter.c", "below": 3}
            return self.pick(
                {"count": self.pick(2, "{{ 1 + 1 }}"), "sequence": inner()},
                {"for_each": ["x", "y"], "sequence": [call("light.toggle", "light.{{ repeat.item }}")]},
                {"while": [below], "sequence": [count, {"delay": self.duration()}]},
                {"until": [{"not": [below]}], "sequence": [count]},
                {"until": "{{ repeat.index >= 2 }}", "sequence": inner()},
                {"while": "{{ repeat.index < 3 }}", "sequence": inner()},
                {"count": self.pick(0, "2", "{{ states('counter.c') }}"), "sequence": [self.command()]},
            )

        def parallel():
            first, second = ([{"delay": self.duration()}, *inner()] for _ in range(2))
            return {"parallel": [{"sequence": first}, {"sequence": second}]}

        def option():
            return {"conditions": [self.condition()], "sequence": inner()}

        def script():
            return self.pick(
                {"action": "script.s", "data": {"v": self.pick(*ON_OFF)}},
                call("script.turn_on", "script.s", variables={"v": "on"}),
                call(f"script.{self.pick('turn_off', 'toggle')}", "script.s"),
                {"action": "script.ask", "response_variable": "answer"},
            )

        simple = (
            *[self.command] * 7,
            *[self.wait] * 2,
            self.condition,
            {"variables": {"v": self.pick("on", "{{ states('binary_sensor.b') }}")}},
            self.pick(self.command, {"stop": "done", **self.sometimes(error=True)}),
            *[script] * self.may_call,
        )
        nested = (
            lambda: {"if": [self.condition()], "then": inner(), **self.sometimes(**{"else": inner()})},
            lambda: {"choose": [option(), option()], **self.sometimes(default=inner())},
            lambda: {"repeat": loop()},
            lambda: self.pick(parallel, {"sequence": inner()}),
        )
        step = self.pick(*simple, *nested * (depth < 2))
        flags = [{"enabled": False}, {"enabled": "{{ is_state('binary_sensor.b', 'on') }}"}]
        is_condition = not step.keys().isdisjoint(("condition", "and", "or", "not"))
        return step | self.pick(*flags, *[{"continue_on_error": True}] * 3 * (not is_condition), *[{}] * 25)

    def follower(self):
        source = self.pick("switch.s", "input_select.o", "lock.k", "group.doors", "timer.t", "light.both")
        trigger = {"trigger": "state", "entity_id": source, "to": None, "for": self.duration()}
        finished = {"trigger": "event", "event_type": "timer.finished", "event_data": {"entity_id": "timer.t"}}
        heard = self.pick(trigger, trigger, finished)
        return {
            "id": "follower",
            "mode": "parallel",
            "triggers": [heard],
            "actions": [call("counter.increment", "counter.seen")],
        }

    def listener(self):
        heard = self.pick(
            {"trigger": "event", "event_type": "told", **self.sometimes(event_data={"k": 1})},
            {"trigger": "event", "event_type": False},
            {"trigger": "event", "event_type": f"timer.{self.pick('started', 'restarted', 'cancelled', 'paused')}"},
            {"trigger": "state", "entity_id": self.pick("input_button.b", "lock.k", "input_number.n", "timer.t")},
            {"trigger": "state", "entity_id": "light.x", **self.sometimes(attribute="brightness")},
            {"trigger": "state", "entity_id": "script.s", "to": self.pick(*ON_OFF)},
            {"trigger": "numeric_state", "entity_id": "counter.c", "above": self.pick(1, "input_number.n")},
            {"trigger": "switch.turned_on", "target": {"entity_id": ["switch.s", "input_boolean.f"]}},
            {"trigger": "event", "event_type": "script_started"},
            {"trigger": "event", "event_type": "call_service", "event_data": {"domain": "lock"}},
            {"trigger": "event", "event_type": "call_service", "event_data": {"domain": "cover", "service": "toggle"}},
        )
        told = call("input_text.set_value", "input_text.told", value="{{ trigger.platform }}")
        steps = [call("counter.increment", "counter.heard"), *[told] * self.pick(0, 1)]
        return {"id": "listener", "mode": "queued", "max": 99, "triggers": [heard], "actions": steps}

    def other(self):
        """The first automation triggers and switches it."""
        count = call("counter.increment", "counter.other")
        return {
            "id": "other",
            "alias": "other",
            "mode": self.pick("single", "restart", "queued", "parallel"),
            "triggers": [
                {"trigger": "state", "entity_id": "binary_sensor.d", "to": "on", **self.sometimes(**{"for": 3})}
            ],
            **self.sometimes(conditions="{{ is_state('binary_sensor.b', 'on') }}", initial_state=False),
            "actions": self.pick([count], [count, {"delay": self.duration()}, count]),
        }

    def from_blueprint(self, item, domain):
        """A use of a blueprint that has some parts of the item as inputs, and that blueprint's path and text."""
        declared, given = {}, {}

        def with_inputs(part):
            if self.random.random() < 0.1:
                name = f"i{len(declared)}"
                declared[name] = self.pick({"default": part}, {"default": "replaced"}, {})
                given.update({} if declared[name].get("default") is part else {name: part})
                return f"!input {name}"
            if isinstance(part, dict):
                return {key: with_inputs(each) for key, each in part.items()}
            return [with_inputs(each) for each in part] if isinstance(part, list) else part

        own = {key: item[key] for key in ("id", "alias", "mode") if key in item}
        body = {key: with_inputs(each) for key, each in item.items() if key not in own}
        header = {"name": "made", "domain": domain, "input": self.pick(declared, {"section": {"input": declared}})}
        text = re.sub(r'"(!input \w+)"', r"\1 ", json.dumps({"blueprint": header, "mode": "single", **body}))
        return own | {"use_blueprint": {"path": "made.yaml", "input": given}}, {f"blueprints/{domain}/made.yaml": text}

    def play(self):
        """A job for the driver."""
        mode = self.pick("single", "single", "restart", "queued", "parallel")
        script = {"mode": self.pick("single", "restart", "queued", "parallel"), "sequence": self.steps(1)}
        self.tests, self.may_call = TESTS + TRIGGER_TESTS, True
        source = self.pick(*[*INPUTS][1:], "event", "event", "clock", "sun")
        triggers = [self.trigger(source), self.trigger("binary_sensor.a")]
        main = {
            "id": "main",
            "alias": "main",
            "mode": mode,
            "max": 2,
            "variables": {"v": self.pick(*ON_OFF)},
            "triggers": [triggers[0] | {"id": "first"}, triggers[1]],
            **self.sometimes(conditions=[self.condition()]),
            "actions": self.steps(),
        }
        inputs = INPUTS | {"binary_sensor.c": ON_OFF, "binary_sensor.d": ON_OFF}
        start = {entity: self.pick(*states[:2]) for entity, states in inputs.items()}
        moves, now = [], 0
        for _ in range(40):
            now += self.random.randint(1, 15) + self.random.randint(1, 999) / 1000
            entity = self.pick(*inputs, "binary_sensor.a", "binary_sensor.a", *[source] * 3 * (source in inputs))
            change = ["set", entity, self.pick(*inputs[entity])]
            moves.append(
                [
                    round(now, 3),
                    *self.pick(
                        change, change, ["event", self.pick(*"pqrpqr", "False", "off"), {"k": self.pick(1, "1")}]
                    ),
                ]
            )
        if self.random.random() < 0.25:
            # Just before sunrise, a restart would bring the state of the sun forward.
            moves[self.random.randrange(26, 36)][1:] = ["restart"]
            main["triggers"] += self.pick([], [{"trigger": "homeassistant", "event": "start"}])
        files = {}
        if self.random.random() < 0.3:
            (main, first), (script, second) = (
                self.from_blueprint(main, "automation"),
                self.from_blueprint(script, "script"),
            )
            files = first | second
        automations = [main, self.follower(), self.listener(), self.other()]
        configuration = FIXTURES | {"script": {"s": script, "ask": ASK}, "automation": automations}
        start |= OUTPUTS | {"automation.other": "on" if automations[-1].get("initial_state", True) else "off"}
        start |= {"binary_sensor.settled": "off", "sensor.last": "unknown", "binary_sensor.b": "off"}
        start |= {"sensor.double": str(2.0 * float(start["sensor.t"]))}
        return {
            "yaml": json.dumps(configuration),
            "files": files,
            "start": start,
            "moves": [*moves, [round(now + 60, 3), "end"]],
            "time": START_TIME,
            "longitude": LONGITUDE,
            "computed": COMPUTED,
            "classes": dict.fromkeys(("binary_sensor.a", "binary_sensor.b"), "motion"),
            "attributes": THERMOMETER,
        }
