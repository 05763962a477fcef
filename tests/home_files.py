"""Shorthand for Home Assistant files in tests."""

import asyncio

from workbench.checks.verifier import Verifier
from workbench.formats import registry


def automation(trigger, actions, more=""):
    return f"- {{triggers: [{trigger}], actions: [{actions}], {more}}}\n"


def state(entity, more=""):
    return f"{{trigger: state, entity_id: {entity}, {more}}}"


def call(action, entity, data=""):
    return f'{{action: "{action}", target: {{entity_id: {entity}}}, data: {{{data}}}}}'


def both_ways(trigger, action, first, second):
    return "".join(
        automation(trigger.replace("X", one), action.replace("X", one).replace("Y", other))
        for one, other in ((first, second), (second, first))
    )


def device(role, domain, kind):
    return f"{{{role}: device, device_id: d, domain: {domain}, entity_id: {domain}.a, type: {kind}}}"


def event(names):
    return f"{{trigger: event, event_type: {names}}}"


def script(sequence, mode="single"):
    return f"script: {{s: {{mode: {mode}, sequence: [{sequence}]}}}}\nautomation:\n"


def purpose(kind, entity, options=""):
    return f"{{trigger: {kind}, target: {{entity_id: {entity}}}, options: {{{options}}}}}"


def when(*conditions):
    return f"conditions: [{', '.join(conditions)}]"


BUTTON = "{trigger: event, event_type: pressed}"
MOTION = state("binary_sensor.hall", "to: 'on'")
ON, OFF = call("light.turn_on", "light.hall"), call("light.turn_off", "light.hall")
IS_ON, IS_OFF = (f"{{condition: state, entity_id: light.hall, state: '{each}'}}" for each in ("on", "off"))


def imported(text, tmp_path):
    (tmp_path / "home.yaml").write_text(text)
    return registry.read([tmp_path / "home.yaml"]).project


def verified(text, pool, tmp_path):
    return asyncio.run(Verifier(pool).verify(imported(text, tmp_path)))


def assert_found_and_fixed(kind, faulty, fixed, pool, tmp_path):
    before, after = (verified(each, pool, tmp_path) for each in (faulty, fixed))
    assert kind in {each.kind for each in before.findings}
    assert (after.status, [each.message for each in after.findings if each.severity != "info"]) == ("clean", [])
