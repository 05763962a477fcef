"""What is published holds no secret of a home, and a recheck sees the home as it is today."""

import json
import re
from pathlib import Path

import pytest

from tests.gate.samples import NEXT_WEEK

FILES = {
    "automations.yaml": """\
- id: arrive
  triggers: [{trigger: webhook, webhook_id: SECREThook}]
  actions:
    - action: script.disarm
    - action: scene.turn_on
      target: {entity_id: scene.night}
    - action: notify.phone
      data: {message: hi, token: SECRETauto}
- id: relock
  triggers:
    - {trigger: webhook, webhook_id: SECREThook}
    - {trigger: tag, tag_id: SECRETtag}
    - {trigger: event, event_type: keypad, event_data: {code: SECRETkeypad}}
  actions:
    - {action: lock.lock, target: {entity_id: lock.front}, data: {code: SECRETlock}}
- id: keypad
  triggers: [{trigger: event, event_type: panel}]
  conditions: ["{{ trigger.event.data.code == 'SECRETtest' }}"]
  actions: [{action: input_text.set_value, target: {entity_id: input_text.door_pin}, data: {value: SECRETpin}}]
- id: bp
  use_blueprint: {path: me/b.yaml, input: {lamp: light.shed}}
""",
    "blueprints/automation/me/b.yaml": """\
blueprint:
  name: b
  domain: automation
  input:
    key: {default: SECRETdefault}
    lamp: {}
triggers: [{trigger: time, at: "03:00:00"}]
actions:
  - {action: notify.me, data: {message: SECRETblueprint, key: !input key}}
  - {action: light.turn_off, target: {entity_id: !input lamp}}
""",
    "configuration.yaml": """\
automation: !include automations.yaml
script: !include scripts.yaml
scene: !include scenes.yaml
""",
    "scenes.yaml": """\
- id: n
  name: night
  entities:
    light.hall: {state: "off"}
    input_text.wifi_password: SECRETscene
""",
    "scripts.yaml": """\
disarm:
  variables: {pin: "SECRETvar"}
  sequence:
    - action: alarm_control_panel.alarm_disarm
      target: {entity_id: alarm_control_panel.house}
      data: {code: 918273}
    - action: lock.unlock
      target: {entity_id: lock.front}
      data: {code: "{{ pin }}"}
    - action: rest_command.tell
      data: {headers: {Authorization: Bearer SECRETtoken}, url: "https://x/?k=SECRETurl&t={{ now() }}"}
    - event: told
      event_data: {token: SECRETevent}
    - action: light.turn_on
      target: {entity_id: light.hall}
      data: {brightness: 0}
shut:
  sequence: []
unused:
  description: the code is SECRETdesc
  sequence:
    - action: notify.me
      data: {message: SECRETunused}
""",
}
LOCKING = "webhook, webhook_id: SECREThook}]\nactions:\n  - {action: lock.lock, entity_id: lock.front}\n"
POLICY = ("--policy", "team.workbench.json")


def secrets_in(text):
    return set(re.findall(r"SECRET[a-z]+|918273", text))


@pytest.fixture
def home(command):
    for name, text in FILES.items():
        Path("home", name).parent.mkdir(parents=True, exist_ok=True)
        Path("home", name).write_text(text)
    return Path("home")


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def accept_the_race(command):
    assert command("accept", "home", "--kind", "state_conflict", "--reason", "x", "--until", NEXT_WEEK, *POLICY)[0] == 0


def test_no_report_and_no_picture_has_a_secret(command, home):
    claim = {
        "id": "p",
        "kind": "never",
        "condition": "`lock.front`.state == 'unlocked' and `light.hall`.state == 'off'",
    }
    Path(POLICY[1]).write_text(json.dumps({"workbench": 1, "properties": [claim]}))
    code, text = command("verify", home, "--all", *POLICY, "--html", "r.html", "--sarif", "r.sarif", "--junit", "r.xml")
    assert code == 1 and command("export", home, "r.svg")[0] == 0
    published = [text, json.dumps(command("verify", home, *POLICY, "--json")[1]), command("audit", home)[1]]
    published += [path.read_text() for path in Path().glob("r.*")]
    assert len(published) == 7 and list(map(secrets_in, published)) == [set()] * 7
    assert "lock.front" in Path("r.svg").read_text()


def test_a_receipt_has_no_secret_and_still_holds(command, home):
    accept_the_race(command)
    assert command("export", home, "out.yaml", *POLICY)[0] == 0
    receipt = Path("out.yaml.receipt.json").read_text()
    assert secrets_in(receipt + Path(POLICY[1]).read_text()) == set() and "script.disarm" in receipt
    assert "SECREThook" in Path("out.yaml").read_text()
    assert command("recheck", "out.yaml")[0] == command("recheck", "out.yaml", "--home", home)[0] == 0


def test_a_value_that_the_verdict_rests_on_stays_in_the_receipt(command, home):
    change(home / "automations.yaml", "lock.lock", "lock.unlock")
    change(home / "scripts.yaml", "- event: told", "- event: keypad")
    change(home / "scripts.yaml", "{token: SECRETevent}", "{code: SECRETkeypad}")
    assert command("export", home, "out.yaml")[0] == 0
    assert secrets_in(Path("out.yaml.receipt.json").read_text()) == {"SECRETkeypad"}


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("scripts.yaml", "lock.unlock", "lock.lock"),
        ("scenes.yaml", 'light.hall: {state: "off"}', "lock.front: locked"),
        ("blueprints/automation/me/b.yaml", 'time, at: "03:00:00"}]\nactions:\n', LOCKING),
    ],
)
def test_recheck_reads_the_home_of_today(command, home, name, old, new):
    target = "out.yaml" if name == "scripts.yaml" else "packages/out.yaml"
    (home / "packages").mkdir()
    change(home / "automations.yaml", "lock.lock", "lock.unlock")
    assert command("export", home, home / target)[0] == command("recheck", home / target)[0] == 0
    change(home / name, old, new)
    code, text = command("recheck", home / target)
    assert code == 1 and "today's" in text


def test_recheck_notices_a_deleted_script_and_reads_files_without_a_main_one(command, home):
    change(home / "automations.yaml", "lock.lock", "lock.unlock")
    assert command("export", home, home / "out.yaml")[0] == 0
    (home / "configuration.yaml").unlink()
    assert command("recheck", home / "out.yaml")[0] == 0
    change(home / "scripts.yaml", "disarm:\n", "renamed:\n")
    assert command("recheck", home / "out.yaml")[0] == 2


def test_an_acceptance_ends_when_a_script_changes(command, home):
    accept_the_race(command)
    change(home / "scripts.yaml", "918273", "555666")
    assert command("verify", home, *POLICY)[0] == 0
    change(
        home / "scripts.yaml",
        "    - event: told",
        "    - {action: siren.turn_off, entity_id: siren.a}\n    - event: told",
    )
    assert command("verify", home, *POLICY)[0] == 1


KEYPAD = """\
script:
  open:
    variables: {combination: "7011", count: 712}
    sequence:
      - {action: alarm_control_panel.alarm_disarm, entity_id: alarm_control_panel.a, data: {code: 713}}
      - {condition: state, entity_id: input_text.typed, state: "7014"}
      - {action: input_text.set_value, entity_id: input_text.shown, data: {value: "7016"}}
automation:
  - {id: opens, triggers: [{trigger: event, event_type: x}], actions: [{action: script.open}]}
"""
RACING = """\
  - id: rule NAME
    triggers:
      - {trigger: state, entity_id: input_text.typed, to: "7001"}
      - {trigger: event, event_type: keypad, event_data: {entered: "7002", code: 703}}
      - {trigger: mqtt, topic: a, payload: aB3dE9fG0hJ-7004}
    conditions: ["{{ states('input_text.keypad') | trim | lower | upper | urlencode | md5 | trim == '7006' }}"]
    actions: [{action: input_text.set_value, entity_id: input_text.shown, data: {value: 700NAME}}]
"""


def codes_in(text):
    return set(re.findall(r"(?<![0-9a-f.,])(?:70[01]\d|703|71[23]|700…)(?![0-9a-f.])", re.sub(r"<svg.*", "", text)))


def test_a_code_is_known_by_its_looks_and_may_be_short(command):
    Path("keypad.yaml").write_text(KEYPAD)
    assert command("export", "keypad.yaml", "out.yaml")[0] == command("recheck", "out.yaml")[0] == 0
    assert codes_in(json.loads(Path("out.yaml.receipt.json").read_text())["context"]) == set()
    Path("keypad.yaml").write_text(KEYPAD + RACING.replace("NAME", "8") + RACING.replace("NAME", "9"))
    findings = command("verify", "keypad.yaml", "--json", "--examples")[1]["findings"]
    assert any(each.get("example") for each in findings) and codes_in(json.dumps(findings, ensure_ascii=False)) == set()
