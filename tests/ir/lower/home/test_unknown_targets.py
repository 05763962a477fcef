"""A call or trigger whose entities the files do not name reaches all that fit, and no others."""

import pytest

from tests.home_files import BUTTON, OFF, ON, automation, call, imported, state, verified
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


def test_an_unknown_target_may_be_a_template_entity_with_actions(pool, tmp_path):
    text = f"template: {{switch: {{name: t, turn_on: [{ON}], turn_off: []}}}}\nautomation:\n"
    text += automation(BUTTON, "{action: switch.turn_on, target: {area_id: hall}}") + automation(BUTTON, OFF)
    assert [each.reason for each in verified(text, pool, tmp_path).unverified] == ["possible"]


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
