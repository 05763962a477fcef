"""Importing and verifying a Home Assistant configuration, at a large home's size and at ten times that."""

import asyncio

import pytest
from msgspec.structs import replace

from workbench.checks.verifier import Verifier
from workbench.formats import registry

ROOM = """\
- id: motion_on_N
  triggers: {trigger: state, entity_id: binary_sensor.motion_N, to: 'on'}
  conditions:
    - {condition: numeric_state, entity_id: sensor.lux_N, below: 4N}
    - {condition: state, entity_id: input_select.mode, state: [Day, Evening]}
  actions: {action: light.turn_on, target: {entity_id: light.room_N}, data: {brightness_pct: 80}}
- id: motion_off_N
  triggers: {trigger: state, entity_id: binary_sensor.motion_N, to: 'off'}
  actions: [{delay: 6N}, {action: light.turn_off, target: {entity_id: light.room_N}}]
  mode: restart
- id: button_N
  triggers: {trigger: event, event_type: zha_event, event_data: {device_id: button_N}}
  actions:
    - choose:
        - conditions: "{{ trigger.event.data.command == 'single' }}"
          sequence: {action: light.toggle, target: {entity_id: light.room_N}}
        - conditions: "{{ trigger.event.data.command == 'double' and now().day > N }}"
          sequence: {action: cover.open_cover, target: {entity_id: cover.room_N}}
- id: blind_N
  triggers: {trigger: sun, event: sunset, offset: N}
  conditions: {condition: time, after: '16:00:00'}
  actions: {action: cover.close_cover, target: {entity_id: cover.room_N}}
- id: fan_N
  triggers: {trigger: state, entity_id: light.room_N, to: 'on', for: {minutes: 2}}
  actions: [{action: fan.turn_on, entity_id: fan.room_N}, {action: notify.phone, data: {message: Fan N}}]
"""
SIZES = pytest.mark.parametrize("count", [500, 5000])


def home_file(folder, count):
    path = folder / "automations.yaml"
    path.write_text("".join(ROOM.replace("N", str(room)) for room in range(1, count // 5 + 1)))
    return path


@SIZES
def test_import_and_verify(count, benchmark, pool, tmp_path):
    path = home_file(tmp_path, count)
    verifier = Verifier(pool)

    async def work():
        await verifier.engine_info()
        return await verifier.verify(registry.read([path]).project, 300)

    report = benchmark.pedantic(lambda: asyncio.run(work()), rounds=1)
    assert report.status == "clean"
    assert sum(each.kind == "stale_override" for each in report.findings) >= 100  # Their effort has a limit.


def test_check_after_one_edit(benchmark, pool, tmp_path):
    project = registry.read([home_file(tmp_path, 500)]).project
    edited = replace(project, rules=(replace(project.rules[0], mode="restart"), *project.rules[1:]))
    verifier = Verifier(pool)
    with asyncio.Runner() as runner:
        before = runner.run(verifier.check(project))
        after = benchmark.pedantic(lambda: runner.run(verifier.check(edited)), rounds=3)
    assert len(after.findings) == len(before.findings)


@SIZES
def test_export(count, benchmark, tmp_path):
    path = home_file(tmp_path, count)
    project = registry.read([path]).project
    assert benchmark.pedantic(registry.render, (project, path), rounds=1) == {path: path.read_text()}
