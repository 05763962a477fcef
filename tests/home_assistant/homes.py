"""Random homes over the whole grammar, with the events that are played against them.

The order in which automations run is unspecified, so a home is built to have one outcome: the first automation and its
scripts write the outputs, the second only counts changes, and no two deadlines fall together.
"""

from random import Random
from typing import NamedTuple

ON_OFF = ("on", "off")
INPUTS = {
    "binary_sensor.a": (*ON_OFF, *ON_OFF, "unavailable"),
    "binary_sensor.b": ON_OFF,
    "sensor.t": ("5", "10", "15.5", "25", "unavailable"),
    "input_select.mode": ("day", "night", "away"),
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
    "input_text.w": "none",
    "counter.c": "0",
    "counter.seen": "0",
}
OPTIONS = ("red", "green", "blue")
FIXTURES = {
    "input_boolean": {"f": {}},
    "input_number": {"n": {"min": 0, "max": 6, "step": 1}},
    "input_select": {"mode": {"options": INPUTS["input_select.mode"]}, "o": {"options": OPTIONS}},
    "input_text": {"w": {}},
    "counter": {"c": {"maximum": 9}, "seen": {}},
    "timer": {"t": {"duration": 17}},
    "light": [{"platform": "group", "name": "Both", "entities": ["light.x", "light.y"]}],
    "group": {"doors": {"entities": ["binary_sensor.a", "binary_sensor.b"]}},
    "template": [{"binary_sensor": [{"name": "Warm", "state": "{{ states('sensor.t') | float(0) > 12 }}"}]}],
    "scene": [{"name": "Dusk", "entities": {"light.x": "on", "switch.s": "off", "input_select.o": "blue"}}],
}
START_TIME = 7 * 3600 + 20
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
    "v == 'on'",
)
TRIGGER_TESTS = (
    "trigger.id == 'first'",
    "trigger.platform == 'event'",
    "trigger.to_state is defined and trigger.to_state.state == 'on'",
    "trigger.event is defined and trigger.event.data.k == 1",
    "wait is defined and wait.completed",
)


class Play(NamedTuple):
    configuration: dict
    start: dict
    moves: list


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

    def trigger(self, source):
        hold = self.pick({"for": self.duration()}, *[{}] * 4)
        if source == "event":
            return {"trigger": "event", "event_type": self.pick("p", "q"), **self.sometimes(event_data={"k": 1})}
        if source == "clock":
            return self.pick(
                {"trigger": "time", "at": "07:02:00", **self.sometimes(weekday=self.pick("mon", "tue"))},
                {"trigger": "time_pattern", "minutes": "/5"},
            )
        if source == "sensor.t":
            limits = self.pick({"above": 10}, {"below": 10}, {"above": 5, "below": 20})
            return self.pick(
                {"trigger": "numeric_state", "entity_id": source, **limits, **hold},
                {"trigger": "template", "value_template": "{{ states('sensor.t') | float(0) > 12 }}", **hold},
                {"trigger": "state", "entity_id": "binary_sensor.warm", "to": self.pick(*ON_OFF), **hold},
            )
        first, second = self.random.sample(sorted(set(INPUTS[source])), 2)
        edge = self.pick({}, {"to": None}, {"to": first}, {"from": first}, {"from": first, "to": second})
        edge = self.pick(edge, edge, edge, {"not_to": first}, {"not_from": [first], "to": second})
        if source == "binary_sensor.b" and self.random.random() < 0.3:
            return {"trigger": "template", "value_template": f"{{{{ is_state('{source}', '{first}') }}}}", **hold}
        return {"trigger": "state", "entity_id": source, **edge, **hold}

    def condition(self, depth=0):
        def state():
            entity, states = self.pick(
                *INPUTS.items(),
                *((each, ON_OFF) for each in ("light.x", "switch.s", "input_boolean.f")),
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
            {"condition": "trigger", "id": "first"},
        )
        return self.pick(state, state, number, template, template, self.pick(*others), junction if depth < 2 else state)

    def command(self):
        switching = self.pick("turn_on", "turn_off", "toggle")
        entity = self.pick("light.x", "light.y", "light.both", "switch.s", "input_boolean.f")
        domain = entity.partition(".")[0]
        # A real group's state lags behind what the same run has just done to its members. That is not modelled.
        switching = "turn_off" if (entity, switching) == ("light.both", "toggle") else switching
        return self.pick(
            call(f"{domain}.{switching}", entity),
            {"service": f"{domain}.{switching}", "entity_id": entity},
            call(f"homeassistant.{switching}", self.pick(entity, "cover.c", ["light.y", "switch.s"])),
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
            {"action": "notify.phone", "data": {"message": self.pick("hi", "{{ states('sensor.t') | float }}")}},
        )

    def wait(self):
        limit = self.pick({}, {"timeout": self.duration()}, {"timeout": self.duration(), "continue_on_timeout": False})
        return self.pick(
            {"delay": self.duration()},
            {"delay": self.duration()},
            {"wait_for_trigger": [{"trigger": "event", "event_type": "r"}], **limit},
            {"wait_for_trigger": [{"trigger": "state", "entity_id": "binary_sensor.c", "to": "on"}], **limit},
            {"wait_template": "{{ is_state('binary_sensor.c', 'on') }}", **limit},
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
                call("script.turn_off", "script.s"),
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
        flags = [{"enabled": False}, {"continue_on_error": True} if "action" in step else {}, *[{}] * 18]
        return step | self.pick(*flags)

    def follower(self):
        source = self.pick("switch.s", "input_select.o", "lock.k", "group.doors", "timer.t")
        trigger = {"trigger": "state", "entity_id": source, "to": None, "for": self.duration()}
        finished = {"trigger": "event", "event_type": "timer.finished", "event_data": {"entity_id": "timer.t"}}
        heard = self.pick(trigger, trigger, finished)
        return {
            "id": "follower",
            "mode": "parallel",
            "triggers": [heard],
            "actions": [call("counter.increment", "counter.seen")],
        }

    def play(self):
        mode = self.pick("single", "single", "restart", "queued", "parallel")
        script = {"mode": self.pick("single", "restart", "queued"), "sequence": self.steps(1)}
        self.tests, self.may_call = TESTS + TRIGGER_TESTS, True
        source = self.pick(*[*INPUTS][1:], "event", "event", "clock")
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
        inputs = INPUTS | {"binary_sensor.c": ON_OFF}
        start = {entity: self.pick(*states[:2]) for entity, states in inputs.items()}
        moves, now = [], 0
        for _ in range(40):
            now += self.random.randint(1, 15) + self.random.randint(1, 999) / 1000
            entity = self.pick(*inputs, "binary_sensor.a", "binary_sensor.a", *[source] * 3 * (source in inputs))
            change = ["set", entity, self.pick(*inputs[entity])]
            moves.append(
                [round(now, 3), *self.pick(change, change, ["event", self.pick(*"pqr"), {"k": self.pick(1, "1")}])]
            )
        configuration = FIXTURES | {"script": {"s": script}, "automation": [main, self.follower()]}
        return Play(configuration, start | OUTPUTS | {"timer.t": "idle"}, [*moves, [round(now + 60, 3), "end"]])
