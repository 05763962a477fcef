"""Shapes whose number of orders or cases explodes unless the search cuts them down."""

import pytest

from tests.automations import found, home, rule

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'


def test_a_remote_with_many_buttons_is_decided(pool):
    buttons = "; ".join(f"event remote(button = {n})" for n in range(30))
    idle = "".join(f"if event.press == {n} {{ f.other := {n} }} else {{ " for n in range(20))
    remote = rule("remote", buttons, f"{idle} if event.press == 99 {{ {ON} }} {'}' * 20}")
    timer = rule(
        "timer",
        "event start",
        f'wait for {{ event end }} within 1min; if light.x.state == "off" {{ {OFF} }}',
        mode="restart",
    )
    assert not found(home(remote, timer), pool)


def test_thresholds_that_are_themselves_inputs_are_decided(pool):
    crossings = "s.lux < s.low becomes true; s.lux > s.high becomes true"
    guard = "f.auto == 1 and s.low > 3 and s.high < 500"
    keeper = rule("keeper", crossings, f"if trigger.to <= s.low {{ {ON} }}", guard)
    assert not found(home(rule("fade", "event bed", f"f.auto := 0; wait 7s; {OFF}", mode="restart"), keeper), pool)


def test_many_rules_that_step_through_modes_on_one_button_are_decided(pool):
    steps = [rule(f"r{n}", "event e", f"f.mode := {n + 1}", f"f.mode == {n}") for n in range(14)]
    assert found(home(*steps), pool) == {("state_conflict", f"r{n}", f"r{n + 1}") for n in range(13)}


@pytest.mark.parametrize("last", ["copies", "inverts"])
def test_a_hub_with_many_mirrors_is_decided(last, pool):
    def mirror(source, target, values=("on", "off")):
        writes = (f'{{ switch.{target}.state := "{each}" }}' for each in values)
        steps = f'if switch.{source}.state == "on" {" else ".join(writes)}'
        return rule(f"{source} to {target}", f"switch.{source}.state changes", steps)

    count = 8 if last == "copies" else 2
    mirrors = [each for n in range(count) for each in (mirror("hub", f"s{n}"), mirror(f"s{n}", "hub"))]
    back = mirror("end", "hub", ("on", "off") if last == "copies" else ("off", "on"))
    sleep = rule("sleep", "s.motion changes to 0 for 10min", 'switch.hub.state := "off"')
    kinds = {kind for kind, *_ in found(home(*mirrors, mirror("hub", "end"), back, sleep), pool)}
    assert kinds == (set() if last == "copies" else {"loop", "state_conflict"})


def test_many_rules_that_set_one_flag_are_decided(pool):
    setters = [rule(f"r{n}", "event e", f"f.flag := 1; f.v{n} := 1", f"p.home{n}") for n in range(14)]
    follower = rule("a", "f.flag changes to 1", f"if s.night {{ {ON} }}")
    assert not found(home(*setters, follower, rule("b", "event e", OFF, "not s.night")), pool)
