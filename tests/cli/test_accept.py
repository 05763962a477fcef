from pathlib import Path

import pytest

from tests.cli.running import first_id
from tests.gate.samples import CASCADE, FOLLOW, NEXT_WEEK, project, saved
from tests.home_files import BUTTON, OFF, automation, call, state


@pytest.mark.parametrize("place", [("p.workbench.json",), ("clash.json", "--policy", "team.workbench.json")])
def test_a_finding_is_accepted_listed_and_revoked(command, place):
    name = first_id(command, place[0])
    assert command("accept", *place, name, "--reason", "OPS-1")[0] == 2
    assert command("accept", *place, name, "--intended")[0] == 2
    assert command("accept", *place, "00000000", "--reason", "OPS-1", "--until", NEXT_WEEK)[0] == 2
    assert command("accept", *place, name, "--reason", "OPS-1", "--until", NEXT_WEEK)[0] == 0
    assert command("export", place[0], "out.json", *place[1:])[0] == 0
    assert command("export", place[0], place[-1], *place[1:])[0] == 2
    assert "in force" in command("accept", *place)[1]
    assert command("accept", *place, name, "--revoke")[0] == 0
    assert command("verify", *place)[0] == 1


def test_a_cascade_is_marked_as_intended(command):
    saved(CASCADE, Path("c.workbench.json"))
    assert command("accept", "c.workbench.json", first_id(command, "c.workbench.json"), "--intended")[0] == 0
    assert command("verify", "c.workbench.json")[0] == 0


def test_a_finding_across_files_is_accepted_in_a_policy(command):
    saved(project(FOLLOW), Path("follow.json"))
    paths, policy = ("clean.json", "follow.json"), ("--policy", "team.workbench.json")
    assert command("accept", *paths, first_id(command, *paths, "--together"), "--intended", *policy)[0] == 0
    assert command("export", *paths, "out.json", *policy)[0] == 0


def test_a_policy_does_not_claim_to_revoke_what_the_input_accepts(command):
    finding = first_id(command, "p.workbench.json")
    command("accept", "p.workbench.json", finding, "--reason", "r", "--until", NEXT_WEEK)
    code, printed = command("accept", "p.workbench.json", finding, "--revoke", "--policy", "team.workbench.json")
    assert code == 2 and "holds no acceptance" in printed


def test_a_call_that_is_set_aside_can_be_accepted_where_its_message_offers_that(command):
    scene = call("scene.turn_on", "scene.evening")
    lights = state(["light.hall", *(f"light.l{n}" for n in range(4))], "to: 'on'")
    automations = automation(BUTTON, scene, "id: scene") + automation(lights, OFF)
    Path("home.yaml").write_text(automations)
    policy = ("--policy", "team.workbench.json")
    assert "or accept it" in command("verify", "home.yaml")[1]
    assert command("accept", "home.yaml", "--kind", "gap", "--reason", "r", "--until", NEXT_WEEK, *policy)[0] == 0
    assert command("verify", "home.yaml", *policy)[0] == 0
    Path("home.yaml").write_text(f"template: {{button: {{name: t, press: [{scene}]}}}}\nautomation:\n{automations}")
    code, printed = command("verify", "home.yaml", *policy)
    assert code == 2 and "Declare what the call does." in printed and "or accept it" not in printed
