"""Seeded random controllers: statecharts with clocks, level-triggered rules and automations."""

import random

from msgspec.structs import replace

from tests.sketch import machine, project, rule, state, variable
from workbench.checks.validation import problems_in
from workbench.language.parsing import parse_triggers
from workbench.model.machines import EventDeclaration

VARIABLES = (
    variable("temp", "number", 20, -40, 150, input=True),
    variable("level", "integer", input=True),
    variable("door.open", "boolean"),
    variable("mode", "enumeration", "'eco'", values=("eco", "boost"), input=True),
    variable("n", "integer", 0),
    variable("goal", "number", 1.5),
    variable("pump.on", "boolean", "false"),
    variable("x", "clock"),
    variable("armed", "boolean", "true", input=True),
    variable("limit", "parameter", 3),
)
TESTS = (
    *("temp > 70.5", "temp <= goal + 0.25", "level != 2", "not level > n", "door.open", "not door.open"),
    *("mode == 'boost'", "n % 2 == 1", "n < limit", "pump.on", "lamp.colour != 'red'", "temp * 2 / 3 >= n"),
    *("m0 is a", "10 // level == -4", "if(pump.on, n, 2) > 1"),
)
WRITES = (
    *("n := (n + 1) % 5", "n := (n - 7) // 2", "pump.on := true", "pump.on := false", "goal := n / 4 - 0.5"),
    *("lamp.colour := 'red'", "lamp.colour := mode", "meter.last := level + 1", "x := 0", "invoke horn.sound"),
    *("raise ping", "raise done_here", "if temp > goal { goal := temp } else { n := 1 }"),
)
TRIGGERS = ("go", "stop", "go", "ping", "both", "after 2", "after 0.25", "after (goal * 0 + 1)", "at once", "")
RULE_TRIGGERS = (
    *("pump.on changes", "door.open changes to true", "event go", "event ping", "event bell"),
    *("temp > 70.5 becomes true for 2s", "n > 1 becomes true", "mode changes"),
)


def random_project(seed):
    dice = random.Random(seed)
    while True:
        machines = [_machine(dice, f"m{each}") for each in range(dice.choice((1, 1, 2)))]
        rules = [_rule(dice, f"rule-{each}") for each in range(dice.randrange(4))]
        made = project(*VARIABLES, *machines, *rules, priority_arbitrates=dice.random() < 0.2)
        if not problems_in(made := replace(made, events=(EventDeclaration("both", "both"),))):
            return made


def _steps(dice, choices=WRITES):
    return "; ".join(dice.sample(choices, dice.randrange(3)))


def _machine(dice, name):
    shape, is_scxml = dice.choice(("flat", "nested", "parallel")), dice.random() < 0.2
    parents = {"a": "", "b": ""} | ({} if shape == "flat" else {"p": "", "c": "p", "d": "p"})
    lines, states = ["* -> a", f"a -> {'b' if shape == 'flat' else 'p'}: go"], [state("ch", "choice")]
    if shape == "nested":
        lines.append("*p -> c")
        states.append(state("h", dice.choice(("history", "deep_history")), "p"))
    if shape == "parallel":
        parents |= {"c1": "c", "c2": "c", "d1": "d", "d2": "d"}
        lines += ["*c -> c1", "*d -> d1"]
    for each, parent in parents.items():
        kind = "parallel" if (shape, each) == ("parallel", "p") else "normal"
        invariant = dice.choice(("x <= 40", "n < 4", "temp < 100")) if each != "a" and dice.random() < 0.1 else ""
        states.append(state(each, kind, parent, invariant, _steps(dice, WRITES[:10]), _steps(dice, WRITES[:4])))
    test = dice.choice(TESTS)
    lines += [f"ch -> a: [{test}]", f"ch -> b: [not ({test})]"]
    targets = [*parents, "ch", "", *(["h", "h"] if shape == "nested" else [])]
    for source in [*parents, *dice.choices(list(parents), k=4)]:
        trigger = dice.choice(TRIGGERS)
        guard = dice.choice(TESTS) if dice.random() < 0.5 else "true"
        steps = _steps(dice, WRITES if trigger in ("go", "stop") else WRITES[:8])
        if trigger == "at once" or (is_scxml and not trigger):
            guard, steps = f"armed and {guard}", f"{steps}; armed := false"
        elif not trigger:
            guard, steps = f"x {dice.choice(('>', '==', '>='))} limit and {guard}", f"{steps}; x := 0"
        lines.append(f"{source} -> {dice.choice(targets)}: {trigger} [{guard}] / {steps}")
    return machine(name, *lines, states=states, run_to_completion=is_scxml)


def _rule(dice, name):
    test, priority = dice.choice(TESTS), dice.randrange(1, 3)
    if dice.random() < 0.3:
        return rule(name, test, f"{name[-1]}_fan.speed := n".replace(f"{name[-1]}_fan", f"fan{name[-1]}"))
    waits = ("wait 1s", "wait for { event bell } within 3s", "invoke bell.ring", "fan.speed := n", "fan.speed := 0")
    steps = "; ".join([*dice.sample(waits, 2), dice.choice(("siren.on := door.open", "raise both", "meter.last := n"))])
    mode = dice.choice(("single", "restart", "queued", "parallel"))
    on = parse_triggers(dice.choice(RULE_TRIGGERS))
    return rule(name, dice.choice((test, "true")), steps, on=on, mode=mode, max_runs=2, priority=priority)
