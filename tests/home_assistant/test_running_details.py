"""What a running Home Assistant gives in another form than its files: secrets, and entities that follow others."""

import asyncio
import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.home_assistant.serving import serving
from tests.home_files import automation, call, state
from tests.split_home import write_home
from workbench.checks.verifier import Verifier
from workbench.formats import project_file, registry
from workbench.gate.gaps import accept_gaps
from workbench.gate.homes.running import RunningStore
from workbench.model.problems import ProblemsError

SECRETS = {
    "pin": 471108,
    "short": "'938'",
    "hook": "hookwordzq",
    "chat": "Meet at the Zebrastreet",
    "address": "https://example.org/zqpath",
    "table": "{'550022': Alice}",
    "test": "\"{{ trigger.event.data.entered == 'zqentered' }}\"",
    "north": 52.3731,
    "payload": "zqopen",
    "word": "zqword",
}
TRACES = ("471108", "hookword", "Zebrastreet", "zq", "550022", "52.3731")
SECRETIVE = """
- id: keypad
  variables: {who: !secret table, north: !secret north}
  triggers:
    - {trigger: webhook, webhook_id: !secret hook}
    - {trigger: event, event_type: keypad, event_data: {entered: !secret pin}}
    - {trigger: state, entity_id: input_text.typed, to: !secret word}
  conditions: [{condition: template, value_template: !secret test}]
  actions:
    - {action: lock.unlock, target: {entity_id: lock.front}, data: {code: !secret short}}
    - {action: notify.phone, data: {message: !secret chat, data: {image: !secret address}}}
    - {action: mqtt.publish, data: {topic: gate/set, payload: !secret payload}}
    - {action: input_text.set_value, target: {entity_id: input_text.shown}, data: {value: !secret word}}
    - {action: script.tell, data: {what: !secret chat}}
"""


def on(entity, to="on"):
    return state(entity, f"to: '{to}'")


def pair(name, first, second):
    """Two automations that race if their triggers can fire together."""
    lamp = f"light.{name}"
    return automation(first, call("light.turn_on", lamp), f"id: {name} on") + automation(
        second, call("light.turn_off", lamp), f"id: {name} off"
    )


def button(number):
    return f"{{trigger: event, event_type: remote, event_data: {{serial: 'AB12CD3{number}'}}}}"


DOOR, FOLLOWS_DOOR = on("input_boolean.door"), "{{ is_state('input_boolean.door', 'on') }}"
FILES = {
    "secrets.yaml": "".join(f"{name}: {value}\n" for name, value in SECRETS.items()),
    "configuration.yaml": f"""\
automation: !include automations.yaml
automation more: !include more.yaml
script: {{tell: {{sequence: [{{action: notify.phone, data: {{title: !secret word}}}}]}}}}
input_boolean: {{door: , window: , relay: }}
input_text: {{typed: , shown: }}
group: {{openings: {{all: true, entities: [input_boolean.door, input_boolean.window]}}}}
template:
  - binary_sensor: {{name: In YAML, state: "{FOLLOWS_DOOR}"}}
  - switch: {{name: In YAML, turn_on: [{call("input_boolean.turn_on", "input_boolean.relay")}], turn_off: []}}
""",
    "automations.yaml": automation(DOOR, "{action: notify.phone, data: {message: The door is open}}", "id: plain"),
    "more.yaml": SECRETIVE
    + pair("helper", DOOR, on("binary_sensor.helper"))
    + pair("apart", on("input_boolean.window"), on("binary_sensor.helper"))
    + pair("yaml", DOOR, on("binary_sensor.in_yaml"))
    + pair("group", DOOR, on("group.openings"))
    + pair("buttons", button(1), button(2))
    + pair("button", button(1), button(1))
    + automation(on("binary_sensor.in_yaml"), "{action: notify.phone}", "id: message")
    + automation(DOOR, call("switch.turn_on", "switch.in_yaml"), "id: calls yaml")
    + automation(DOOR, call("switch.turn_on", "switch.helper"), "id: calls helper")
    + automation(DOOR, call("input_boolean.turn_off", "input_boolean.relay"), "id: relay off"),
}
RELAY_ON = [{"action": "input_boolean.turn_on", "target": {"entity_id": "input_boolean.relay"}}]
HELPERS = [
    ("template", "binary_sensor", {"name": "Helper", "state": FOLLOWS_DOOR}),
    ("template", "switch", {"name": "Helper", "turn_on": RELAY_ON, "turn_off": RELAY_ON}),
    ("group", "binary_sensor", {"name": "Both", "all": True, "entities": ["binary_sensor.helper", "binary_sensor.x"]}),
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with serving(write_home(tmp_path_factory.mktemp("running"), FILES), HELPERS) as server:
        yield RunningStore(server.address, server.token)


@pytest.fixture(scope="module")
def project(store):
    return store.read().project


def only(project, *starts):
    return replace(project, rules=tuple(rule for rule in project.rules if rule.id.startswith(starts)))


def status(project, pool):
    return asyncio.run(Verifier(pool).verify(project)).status


def test_no_secret_gets_into_the_project(store, project):
    text = project_file.write(project) + repr(store.snapshot.files)
    assert [each for each in TRACES if re.search(rf"(?<![0-9a-f]){each}(?![0-9a-f]{{3}})", text)] == []
    assert not re.findall(r".{0,30}\b938\b", text)  # So few digits also turn up inside the home's random ids.
    assert not any(rule.gaps for rule in project.rules)
    assert "The door is open" in text
    assert store.read().project == project


def test_an_automation_without_its_secrets_is_not_exported(project):
    assert registry.render(only(project, "plain"), Path("out.yaml"))
    with pytest.raises(ProblemsError, match="withheld"):
        registry.render(only(project, "keypad"), Path("out.yaml"))


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        (["helper "], "conflicts"),
        (["apart "], "clean"),
        (["yaml "], "unverified"),
        (["message"], "clean"),
        (["group "], "conflicts"),
        (["buttons "], "clean"),
        (["button "], "conflicts"),
        (["calls helper", "relay off"], "conflicts"),
        (["calls yaml", "relay off"], "unverified"),
    ],
)
def test_races_through_what_it_does_not_show(project, pool, rules, verdict):
    assert status(only(project, *rules), pool) == verdict


def test_a_template_that_is_not_shown_can_be_accepted(project, pool):
    part = only(project, "yaml ", "calls yaml")
    assert status(accept_gaps(part, ["yaml off", "calls yaml"], "I have read it", None), pool) == "clean"


def test_a_group_of_the_interface_has_its_settings(project):
    assert project.home.entities["binary_sensor.both"].settings == '{"all": true}'
