"""A call or trigger whose entities the files do not name reaches all that fit, and no others."""

import json

import pytest

from tests.home_files import BUTTON, OFF, ON, automation, call, imported, state, verified
from workbench.formats import registry
from workbench.ir.lower.home import home_expanded
from workbench.model.footprints import things_followed, triggers_of, writes

ID, OTHER_ID = "a" * 32, "b" * 32
NAMED = ("light.hall", "light.hall_lamp", "light.porch", "switch.pump", "media_player.tv")
HOME = "light: [{platform: group, name: upstairs, entities: [light.hall]}]\ngroup: {pumps: [switch.pump]}\n"
IDS = "map(attribute='entity_id') | list"


def expanded(trigger, step, tmp_path):
    others = automation(BUTTON, ", ".join(call("homeassistant.turn_on", each) for each in NAMED))
    return home_expanded(imported(f"{HOME}automation:\n{automation(trigger, step)}{others}", tmp_path)).rules[0]


@pytest.mark.parametrize(
    ("target", "reached"),
    [
        (f"states.light | {IDS}", "light.hall light.hall_lamp light.porch"),
        (f"states.light | selectattr('entity_id', 'search', 'lamp$') | {IDS}", "light.hall_lamp"),
        (f"states.light | {IDS} | reject('in', ['light.porch']) | join(', ')", "light.hall light.hall_lamp"),
        (f"states | rejectattr('domain', 'in', ['light', 'group']) | {IDS}", "media_player.tv switch.pump"),
        (f"states.light | selectattr('entity_id', 'in', ['light.porch', 'switch.pump']) | {IDS}", "light.porch"),
        ("device_entities('d') | select('match', 'light.p.*h') | first", "light.porch"),
        (f"states.switch | selectattr('attributes.x', 'odd') | {IDS}", "switch.pump"),
        (f"states.switch | {IDS} | first | default('light.porch')", "switch.pump light.porch"),
        (
            "['light.hall'] | select('is_state', 'on') | join(',') | default('light.porch', true)",
            "light.hall light.porch",
        ),
        # The members of a group that fits need not fit themselves.
        (f"states.light | rejectattr('entity_id', 'contains', 'hall') | {IDS}", "light.hall light.porch"),
        ("'light.up' ~ states('sensor.a')", "light.hall"),
        ("'group.' ~ states('sensor.a')", " ".join(NAMED)),
    ],
)
def test_a_templated_target_reaches_what_passes_its_filters(target, reached, tmp_path):
    rule = expanded(BUTTON, call("homeassistant.turn_off", f'"{{{{ {target} }}}}"'), tmp_path)
    assert {var.owner for var in writes(rule)} & set(NAMED) == set(reached.split())


@pytest.mark.parametrize(
    ("listed", "followed"),
    [
        ("expand(speakers()) | selectattr('state', 'eq', 'playing')", "media_player.tv"),
        ("expand(speakers()) | rejectattr('state', 'eq', 'playing')", " ".join(NAMED)),
        ("expand(speakers()) | selectattr('state', 'in', ['playing', 'unavailable'])", " ".join(NAMED)),
        ("states.light | selectattr('entity_id', 'match', 'light.p') | map(attribute='state')", "light.porch"),
    ],
)
def test_a_wait_over_unnamed_entities_has_one_trigger_for_all_that_matter(listed, followed, tmp_path):
    trigger = f'{{trigger: template, for: 1, value_template: "{{{{ {listed} | list | count == 0 }}}}"}}'
    triggers = triggers_of(expanded(BUTTON, f"{{wait_for_trigger: [{trigger}]}}", tmp_path))
    assert {name for each in triggers for name in things_followed(each)} & set(NAMED) == set(followed.split())
    assert len(triggers) == 3


def by_id(name):
    return f"{{trigger: device, device_id: d, domain: binary_sensor, type: motion, entity_id: {name}}}"


@pytest.mark.parametrize(("other", "status"), [(OTHER_ID, "clean"), ("binary_sensor.hall", "unverified")])
def test_two_ids_are_never_one_sensor(other, status, pool, tmp_path):
    named = automation(state("binary_sensor.hall", "to: 'on'"), call("switch.turn_on", "switch.a"))
    assert verified(automation(by_id(ID), ON) + automation(by_id(other), OFF) + named, pool, tmp_path).status == status


@pytest.mark.parametrize(("target", "status"), [(f"entity_id: {ID}", "clean"), ("area_id: hall", "unverified")])
def test_an_id_is_one_entity_and_an_area_any_number(target, status, pool, tmp_path):
    text = automation(BUTTON, f"{{action: switch.turn_on, target: {{{target}}}}}")
    text += automation(state("switch.a", "to: 'on'"), ON) + automation(state("switch.b", "to: 'on'"), OFF)
    assert verified(text, pool, tmp_path).status == status


@pytest.mark.parametrize(("count", "reason"), [(1, "possible"), (31, "unsupported")])
def test_an_unknown_target_may_be_a_template_entity_with_actions(count, reason, pool, tmp_path):
    switches = ", ".join(f"{{name: t{n}, turn_on: [{ON}], turn_off: []}}" for n in range(count))
    text = f"template: {{switch: [{switches}]}}\nautomation:\n"
    text += automation(BUTTON, "{action: switch.turn_on, target: {area_id: hall}}") + automation(BUTTON, OFF)
    assert [each.reason for each in verified(text, pool, tmp_path).unverified] == [reason]


@pytest.mark.parametrize(
    ("answer", "left_open"),
    [
        (call("input_boolean.turn_on", "input_boolean.seen"), []),
        (f"{{delay: 5}}, {OFF}", []),
        (OFF, [("unsupported", ("scene",))]),
    ],
)
def test_a_call_that_may_set_off_many_is_verified_unless_one_may_undo_it(answer, left_open, pool, tmp_path):
    text = automation(BUTTON, call("scene.turn_on", "scene.evening"), "id: scene")
    text += "".join(automation(state(f"light.l{n}", "to: 'on'"), call("lock.lock", f"lock.l{n}")) for n in range(8))
    report = verified(text + automation(state("light.hall", "to: 'on'"), answer, "id: undo"), pool, tmp_path)
    assert [(each.reason, each.rules) for each in report.unverified] == left_open
    assert all("might set off undo and race with it on light.hall" in each.message for each in report.unverified)


@pytest.mark.parametrize(("tag", "status"), [("'a'", "conflicts"), ("'b'", "clean"), ("'b' ~ now()", "clean")])
def test_the_event_of_a_call_has_its_rendered_data(tag, status, pool, tmp_path):
    note = f'{{action: persistent_notification.create, data: {{message: m, notification_id: "{{{{ {tag} }}}}"}}}}'
    heard = "{trigger: event, event_type: call_service, event_data: {service_data: {notification_id: a}}}"
    assert verified(automation(BUTTON, f"{note}, {ON}") + automation(heard, OFF), pool, tmp_path).status == status


def reached_by(step, tmp_path, trigger=BUTTON, home=""):
    (tmp_path / "configuration.yaml").write_text(f"{home}\nautomation:\n{automation(trigger, step)}")
    return {var.owner for var in writes(home_expanded(registry.read([tmp_path]).project).rules[0])} - {""}


@pytest.mark.parametrize(
    ("target", "reached"),
    [
        ("{% from 'rooms.jinja' import lamps %}{{ lamps(['hall', 'den']) }}", {"light.hall", "light.den"}),
        ("{% import 'rooms.jinja' as r %}{{ r.lamps(r.UPSTAIRS) }}", {"light.attic"}),
        ("light.{{ ['night', 'day', 'day', 'night'][now().hour // 6] }}", {"light.night", "light.day"}),
    ],
)
def test_a_target_is_followed_through_macros_and_the_hour(target, reached, tmp_path):
    (tmp_path / "custom_templates").mkdir()
    (tmp_path / "custom_templates/names.jinja").write_text("{% macro lamp(room) %}light.{{ room }}{% endmacro %}")
    (tmp_path / "custom_templates/rooms.jinja").write_bytes(
        b"\xef\xbb\xbf{% from 'names.jinja' import lamp %}{% set UPSTAIRS = ['attic'] %}\r\n"
        b"{% macro lamps(rooms) %}\r\n{% for each in rooms %}{{ lamp(each) }}, {% endfor %}\r\n{% endmacro %}"
    )
    assert reached_by(call("light.turn_off", f'"{target}"'), tmp_path) == reached


def test_a_name_built_from_several_parts_of_the_trigger_is_known_for_each_trigger(tmp_path):
    sensors = [f"sensor.r{room}_s{side}" for room in range(9) for side in range(3)]
    parts = "{% set a = trigger.entity_id[8] %}{% set b = trigger.entity_id[-1] %}"
    step = call("light.turn_off", f'"{parts}light.{{{{ b }}}}_{{{{ a }}}}"')
    assert reached_by(step, tmp_path, state(sensors)) == {f"light.{b}_{a}" for a in range(9) for b in range(3)}


@pytest.mark.parametrize(
    "home",
    [
        "input_select: {next: {options: [script.a, script.b]}}",
        """template: {select: {name: next, state: "script.{{ 'a' if f() else 'b' }}"}}""",
    ],
)
def test_an_action_that_is_a_state_with_few_values_is_one_of_them(home, tmp_path):
    scripts = "".join(f"  {each}: {{sequence: [{call('light.turn_off', f'light.{each}')}]}}\n" for each in "abc")
    step = f"""{{action: "{{{{ states('{"input_" * home.startswith("input")}select.next') }}}}"}}"""
    assert reached_by(step, tmp_path, home=f"{home}\nscript:\n{scripts}") == {"light.a", "light.b"}


def test_a_scene_that_is_not_in_the_files_may_be_one_that_was_renamed(tmp_path):
    home = "scene: [{id: '1', name: New name, entities: {lock.door: unlocked}}]"
    assert "lock.door" in reached_by(call("scene.turn_on", "scene.old_name"), tmp_path, home=home)


@pytest.mark.parametrize(("least", "status"), [(10, "clean"), (0, "unverified")])
def test_a_brightness_between_the_entries_of_a_table_is_not_zero(least, status, pool, tmp_path):
    table = f"{{% set t = {[least, 90] * 12 + [50]} %}}"
    level = f"{table}{{% set h = now().hour %}}{{{{ (t[h] + (t[h + 1] - t[h]) * now().minute / 60) | round }}}}"
    dim = call("light.turn_on", "[light.hall, light.den]", f'brightness: "{level}"')
    assert verified(automation(BUTTON, dim) + automation(BUTTON, ON), pool, tmp_path).status == status


@pytest.mark.parametrize(("platform", "reached"), [("hue", {"light.hall"}), ("mqtt", {"light.hall", "switch.pump"})])
def test_a_scene_of_a_hub_holds_only_devices_of_that_hub(platform, reached, tmp_path):
    platforms = {"scene.evening": platform, "light.hall": platform, "switch.pump": "zha"}
    entities = [{"id": name, "entity_id": name, "platform": each} for name, each in platforms.items()]
    (tmp_path / ".storage").mkdir()
    (tmp_path / ".storage/core.entity_registry").write_text(json.dumps({"data": {"entities": entities}}))
    watching = state(["light.hall", "switch.pump"])
    assert reached_by(call("scene.turn_on", "scene.evening"), tmp_path, watching) == reached


@pytest.mark.parametrize(("test", "status"), [("reject", "conflicts"), ("select", "clean")])
def test_ids_that_are_joined_with_commas_are_the_targets_that_their_list_has(test, status, pool, tmp_path):
    names = f"['light.hall', 'light.den'] | {test}('is_state', 'unavailable') | join(', ')"
    step = call("light.turn_off", f'"{{% macro f() %}} {{{{ {names} }}}} {{% endmacro %}}{{{{ f() }}}}"')
    assert verified(automation(BUTTON, step) + automation(BUTTON, ON), pool, tmp_path).status == status
