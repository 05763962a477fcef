import os

import pytest
from PySide6.QtCore import QPoint

from tests.formats.reading import SAMPLES
from tests.sketch import machine, project
from tests.ui.samples import example
from workbench.model.refs import Ref
from workbench.ui.files.session import FileSession
from workbench.ui.results import results_of


@pytest.fixture
def picture(shell, user):
    def taken(name):
        if folder := os.environ.get("SCREENSHOT_FOLDER"):
            user.qtbot.wait(600)
            assert shell.window.grab().save(f"{folder}/{name}.png", quality=0)

    return taken


def verify(user):
    user.press("F5")
    user.settle()
    return results_of(user.shell).verification.report


def inspect(user, ref):
    user.shell.document.reveal([ref])
    user.shell.show_dock("inspector")
    user.settle()


def test_a_drawn_machine_becomes_a_template_with_a_channel(document, user):
    document.load(project(machine("Lamp", "* -> off", "off -> on"), "never (sum (i : T) Lamp(i).on) == 1"))
    inspect(user, Ref("machine", "Lamp"))
    user.click(user.find("A template"), QPoint(8, 8))
    user.fill("All templates share", "typedef int[1, 3] T; chan both;")
    user.fill("Parameters", "const T id")
    assert "missing" in user.fill("Each instance has", "int[0, 3] partner").accessibleDescription()
    user.fill("Each instance has", "int[0, 3] partner;")
    assert verify(user).status == "conflicts"
    inspect(user, Ref("transition", "t1", "Lamp"))
    user.fill("Channel", "both!")
    user.fill("Updates", "partnr = id")
    (refusal,) = (each for each in verify(user).unverified if each.subject == Ref("transition", "t1", "Lamp"))
    assert "partnr is not declared" in refusal.message
    inspect(user, Ref("transition", "t1", "Lamp"))
    user.fill("Updates", "partner = id")
    assert [each.status for each in verify(user).properties] == ["holds"]


def test_one_click_makes_a_constant_a_parameter(shell, document, user, picture):
    document.load(example("railway-crossing"))
    inspect(user, Ref("machine", "Train"))
    picture("template")
    user.click(user.find("TRACKS = 3"))
    user.settle()
    assert not document.project.variables and "cannot be a parameter" in str(user.banners())
    user.click(user.find("NOTICE = 30"))
    user.settle()
    result = verify(user).properties[0]
    assert (result.status, result.exact, result.region.text) == ("violated", True, "NOTICE <= 25")


def test_the_stepper_shows_any_instance_of_an_imported_template(shell, document, user, picture):
    user.finish(shell.service(FileSession).open([SAMPLES / "kettles.xml"]))
    inspect(user, Ref("machine", "Kettle"))
    picture("imported")
    user.press("F7")
    user.settle()
    stepper = results_of(shell).stepper
    (option,) = (each for each in stepper.simulator.options if "Kettle(1)" in each.text)
    stepper.simulator.take(option.move)
    user.settle()
    assert Ref("state", "heating", "Kettle") in document.spotlight.states
    assert document.spotlight.fired == {Ref("transition", "t1", "Kettle"), Ref("transition", "t1", "Socket")}
    picture("instance")
    user.pick("Instance that is shown", "Kettle(0)")
    assert {each.id for each in document.spotlight.states if each.owner == "Kettle"} == {"cold"}


def test_renaming_follows_into_the_system_and_the_queries(shell, document, user):
    user.finish(shell.service(FileSession).open([SAMPLES / "kettles.xml"]))
    for ref, name in ((Ref("state", "heating", "Kettle"), "hot"), (Ref("machine", "Kettle"), "Pot")):
        inspect(user, ref)
        user.fill("Name", name)
    assert document.project.system == "system Pot, Socket;"
    assert [each.status for each in verify(user).properties] == ["holds", "holds", "violated", "holds"]
