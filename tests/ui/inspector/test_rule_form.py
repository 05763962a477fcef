import pytest
from PySide6.QtWidgets import QAbstractButton, QApplication, QTabBar

from tests.ui.samples import hall, rule
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Gap
from workbench.model.steps import Invoke
from workbench.ui import inspector
from workbench.ui.inspector.card import Card
from workbench.ui.inspector.card_list import CardList

DOSER = Agent("plant", "doser")


def inspect(document, subject):
    document.load(Project(rules=(subject,)))
    document.select([Ref("rule", subject.id)])


def add(user, noun, template, *texts, within=None):
    user.choose(user.find(f"Add {noun}", QAbstractButton, within), template)
    for text in texts:
        user.type(text)
        user.press("Return")


def show_text(user):
    tabs = user.find("Rule view", QTabBar)
    user.click(tabs, tabs.tabRect(1).center())


def cards(shell):
    while any(each._rest.isActive() for each in shell.service(inspector.Inspector).findChildren(CardList)):
        QApplication.processEvents()
    shown = [card for card in shell.service(inspector.Inspector).findChildren(Card) if card.isVisible()]
    return sorted(shown, key=lambda card: card.mapTo(shell.window, card.rect().topLeft()).y())


@pytest.mark.parametrize(
    ("agent", "entries", "expected"),
    [
        (
            None,
            [
                ("Set a variable", "lamp.state", "on"),
                ("Send a command", "lock", "close"),
                ("Raise an event", "bell"),
                ("Wait", "2min"),
                ("Wait for a trigger", "door.open changes"),
                ("Branch", "a.x > 1"),
                ("Repeat", "a.x > 1"),
                ("Stop the run",),
                ("Other step", "raise bell(times = 2)"),
            ],
            'lamp.state := "on"; invoke lock.close; raise bell; wait 2min; wait for { door.open changes };'
            "if a.x > 1 {}; while a.x > 1 {}; stop; raise bell(times = 2)",
        ),
        (
            DOSER,
            [("Require approval", "operator"), ("Call a tool", "dose", "pump", "EU"), ("Grant a capability", "read")],
            "approve operator; call dose() needs pump in eu; grant read",
        ),
    ],
)
def test_every_kind_of_step_can_be_filled_in(document, user, agent, entries, expected):
    inspect(document, rule("r", agent=agent))
    for entry in entries:
        add(user, "step", *entry)
    assert document.project.rules == (rule("r", then=expected, agent=agent),)
    assert document.undo_stack.count() == len(entries)


def test_every_predicate_can_be_filled_in(document, user):
    inspect(document, rule("r", agent=DOSER))
    for entry in (
        ("Capability is required", "a"),
        ("Capability is granted", "b"),
        ("Authority is at least", "2"),
        ("Authority is required", "3"),
        ("Latency is at most", "200"),
        ("Budget is within", "tokens", "0", "9.5"),
        ("Jurisdiction is allowed", "DE"),
        ("Jurisdiction is forbidden", "us"),
    ):
        add(user, "test", *entry)
    expected = (
        "capability_required(a) and capability_granted(b) and authority_at_least(2) and authority_required(3) and "
        "latency_at_most(200) and budget_within(tokens, 0, 9.5) and jurisdiction_allowed(de) and "
        "jurisdiction_forbidden(us)"
    )
    assert document.project.rules == (rule("r", expected, agent=DOSER),)


def test_every_kind_of_trigger_can_be_filled_in(document, user):
    inspect(document, rule("r"))
    add(user, "trigger", "A variable changes", "hall.motion")
    user.fill("New value", "off")
    user.fill("Held for", "2min")
    for entry in (
        ("A condition becomes true", "env.lux < 40"),
        ("An event", "bell"),
        ("A time of day", "7:30"),
        ("Again and again", "5min"),
        ("Other trigger", "sunset - 30min"),
    ):
        add(user, "trigger", *entry)
    user.pick("If running", "Start again")
    on = 'hall.motion changes to "off" for 2min; env.lux < 40 becomes true;'
    on += "event bell; at 07:30; every 5min; sunset - 30min"
    assert document.project.rules == (rule("r", on=on, mode="restart"),)


def test_a_new_card_comes_into_view(shell, document, user):
    inspect(document, rule("r", then="a.x := 1;" * 12))
    user.choose("Add step", "Branch")
    scroller, card = shell.service(inspector.Inspector).scroller, cards(shell)[-1]
    user.wait_until(lambda: scroller.rect().contains(card.mapTo(scroller, card.rect().bottomLeft())))
    assert card.is_draft


def test_a_half_written_step_is_not_in_the_project(document, user):
    inspect(document, rule("r"))
    add(user, "step", "Set a variable", "lamp.state")
    assert not document.modified


def test_tests_are_compared_joined_moved_and_removed(shell, document, user):
    inspect(document, rule("r", "a.x == 1 and a.y == 2 and (a.z or a.w)"))
    user.pick("Comparison", "≤")
    user.pick("Join the tests by", "any holds")
    user.choose(cards(shell)[1].corner, "Move Up")
    assert document.project.rules[0].when == rule("r", "a.y == 2 or a.x <= 1 or (a.z or a.w)").when
    user.choose(cards(shell)[2].corner, "Remove")
    assert document.project.rules[0].when == rule("r", "a.y == 2 or a.x <= 1").when
    user.press("Ctrl+Z")
    assert [card.fields()[0].text() for card in cards(shell)] == ["a.y", "a.x", "a.z or a.w"]


def test_editing_one_blank_keeps_what_the_form_does_not_show(document, user):
    inspect(document, rule("r", then='invoke lamp.dim with "{}"; raise bell(times = 2); a.x := 0.1f'))
    user.fill("Written variable", "a.y")
    assert document.project.rules == (rule("r", then='invoke lamp.dim with "{}"; raise bell(times = 2); a.y := 0.1f'),)


def test_text_and_form_edit_the_same_rule(document, user):
    inspect(document, rule("r", "hall.motion"))
    show_text(user)
    assert user.find("When").toPlainText() == "hall.motion"
    user.fill("Then", "a.x := 1 ", then="Shift+Return")
    user.type("a.y := 2 ")
    user.press("Return")
    assert document.project.rules == (rule("r", "hall.motion", "a.x := 1; a.y := 2"),)
    user.press("Ctrl+Z")
    assert user.find("Then").toPlainText() == "" and not document.modified


def test_text_with_an_error_waits_for_its_rule(document, user):
    document.load(hall())
    document.select([Ref("rule", "welcome")])
    show_text(user)
    user.fill("When", "hall.lux <")
    document.select([Ref("rule", "night")])
    assert user.find("When").toPlainText() == "env.hour >= 22"
    document.select([Ref("rule", "welcome")])
    assert user.find("When").toPlainText() == "hall.lux <" and document.project == hall()


def test_a_taken_name_is_refused_and_a_free_one_keeps_the_focus(document, user):
    document.load(hall())
    document.select([Ref("rule", "welcome")])
    field = user.fill("Name", "night")
    assert "already" in field.parentWidget().error.text() and not document.modified
    user.fill("Name", "greet")
    assert document.selection == (Ref("rule", "greet"),) and QApplication.focusWidget() is field


def test_bare_names_move_with_the_rule_to_another_tenant(document, user):
    inspect(document, rule("r", "ph < 6 and authority_at_least(2)", agent=DOSER))
    user.fill("Tenant", "lab")
    assert document.project.rules == (rule("r", "ph < 6 and authority_at_least(2)", agent=Agent("lab", "doser")),)


def test_a_gap_is_closed_by_a_reason_or_an_effect(document, user):
    inspect(document, rule("r", gaps=(Gap("A script is unknown."), Gap("A service is unknown.", "fan", "boost"))))
    user.click("Accept…")
    user.dialog()
    user.type("Only logs")
    user.press("Return")
    user.settle()
    assert document.project.rules[0].gaps[0].accepted == "Only logs"
    user.click(user.find("Declare Effect…", QAbstractButton))
    user.dialog()
    user.type("env.noise")
    user.press("Return")
    assert user.find("Change").currentText() == "sets" and not document.project.effects
    user.fill("Value that it sets", "3")
    user.settle()
    assert [effect.cause for effect in document.project.effects] == [Invoke("fan", "boost")]


def test_the_steps_of_a_branch_are_cards(shell, document, user):
    inspect(document, rule("r"))
    user.choose("Add step", "Branch")
    branch = cards(shell)[-1]
    then, otherwise = branch.lists
    add(user, "step", "Set a variable", "a.y", "2", within=then)
    assert document.project.rules == (rule("r"),)
    user.fill("Branch condition", "a.x > 1")
    add(user, "step", "Repeat", "a.z", within=otherwise)
    add(user, "step", "Wait", "5s", within=otherwise.cards[0])
    user.fill("Written value", "3")
    assert document.project.rules == (rule("r", then="if a.x > 1 { a.y := 3 } else { while a.z { wait 5s } }"),)
    user.press("Ctrl+Z", "Ctrl+Z")
    assert then.cards[0].fields()[1].text() == "2" and len(cards(shell)) == 3
    user.click(then.cards[0].corner)
    user.press("Down", "Return")
    assert document.project.rules == (rule("r", then="if a.x > 1 {} else { while a.z {} }"),)


def test_tab_goes_through_the_cards_of_a_branch_in_order(document, user):
    inspect(document, rule("r", then="if a.x { wait 1s } else { raise bell }; a.y := 1"))
    user.find("Branch condition").setFocus()
    reached = []
    for _ in range(8):
        user.press("Tab")
        reached.append(QApplication.focusWidget().accessibleName())
    assert [name for name in reached if name and not name.startswith("Move")] == [
        "Delay",
        "Raised event",
        "Written variable",
    ]


@pytest.mark.parametrize(
    ("steps", "count"),
    [("if a.x { if a.y { if a.z { stop } } }", 3), ("if a.x {" + "a.y := 1;" * 30 + "}", 1)],
    ids=["deep", "long"],
)
def test_a_deep_or_long_branch_has_its_steps_as_text(shell, document, user, steps, count):
    inspect(document, rule("r", then=steps))
    user.fill("Steps otherwise", "wait 1s")
    assert len(cards(shell)) == count and document.undo_stack.count() == 1


def test_the_cards_in_a_branch_suit_each_rule_that_is_selected(shell, document):
    document.load(
        Project(rules=(rule("r", then="if a.x { raise bell(n = 1) }"), rule("s", then="if a.x { a.y := 1 }")))
    )
    for name, title in (("r", "Other step"), ("s", "Set a variable")):
        document.select([Ref("rule", name)])
        assert {card.template.title for card in cards(shell)} == {"Branch", title}


def test_a_long_form_is_built_over_several_turns_and_an_early_edit_loses_no_step(shell, document):
    inspect(document, rule("r", then="".join(f"a.x{n} := 1;" for n in range(20))))
    early = shell.service(inspector.Inspector).findChildren(Card)
    assert 0 < len(early) < 20
    early[0].fields()[1].set_draft("2")
    early[0].fields()[1].commit()
    assert [step.value.data for step in document.project.rules[0].then] == [2] + [1] * 19
    assert len(cards(shell)) == 20
