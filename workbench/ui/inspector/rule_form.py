"""A rule, as a form or as text."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtWidgets import QInputDialog, QTabBar, QVBoxLayout, QWidget

from workbench.language.expression_parser import Context
from workbench.model import edits
from workbench.model.edits.adding import DEFAULT_TENANT
from workbench.model.edits.parts import substitute
from workbench.model.expressions import TRUE, And, Calls, Expr, Or, Predicate, Var
from workbench.model.project import Project
from workbench.model.rules import Agent, Gap, Rule
from workbench.model.steps import Invoke, Step, flatten
from workbench.ui import theme
from workbench.ui.inspector import creating, rule_templates, slots
from workbench.ui.inspector.card_list import CardList
from workbench.ui.inspector.form import Form
from workbench.ui.inspector.slots import Scope
from workbench.ui.inventory import inventory_of
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.buttons import button, clear_layout, row
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.text import PlainLabel, named

_MODES = {
    "single": "Ignore the new trigger",
    "restart": "Start again",
    "queued": "Queue the new run",
    "parallel": "Run in parallel",
}
_MOST_CARDS = 24  # A longer rule is quicker to read, and to show, as text.
_DEEPEST_CARDS = 2  # A card inside more branches would be too narrow.


class RuleForm(Form[Rule]):
    def read(self, project: Project) -> Rule:
        return edits.rule_of(project, self.ref.id)

    def write(self, project: Project, element: Rule) -> Project:
        return edits.put_rule(project, element)

    def scope(self) -> Scope:
        return Scope(self.project, Context.of(self.element))

    def build(self) -> None:
        self.name()
        self.text(
            "Alias", "description", slots.PROSE, "what Home Assistant calls it", shown=lambda: self.project.is_home
        )
        self._add_gaps()
        self._view = self.add("", theme.set_role(named(QTabBar(expanding=True), "Rule view"), "switch"))
        for title in ("Form", "Text"):
            self._view.addTab(title)
        self._view.setCurrentIndex(int(self.shell.store.value("inspector/view") == "Text"))
        self._view.currentChanged.connect(self._switch_view)
        self.remark(
            lambda: "This rule is too long for the form.", lambda: self._as_text() and not self._view.currentIndex()
        )
        self._add_cards()
        for label, value, syntax, hint in (
            ("On", "on", slots.TRIGGERS, "no trigger"),
            ("When", "when", slots.GUARD, "always"),
            ("Then", (lambda: self.element.then, self._set_steps), slots.STEPS, 'lamp.state := "on"'),
        ):
            self.text(label, value, syntax, hint, shown=self._as_text, wide=True)
        self.remark(lambda: "Enter applies. Shift+Enter starts a line. Ctrl+Space completes.", self._as_text)
        self._add_details()

    def _add_details(self) -> None:
        def agent() -> Agent:
            return self.element.agent or Agent(DEFAULT_TENANT, "agent1")

        def is_agent() -> bool:
            return self.element.agent is not None

        def is_drawn() -> bool:
            """Whether to show the rows about agents, Things and priorities, which a home does not have."""
            return not self.project.is_home or is_agent()

        self.heading("Details")
        self.choice("Kind", (is_agent, self._set_kind), {False: "IoT rule", True: "Agent rule"}, is_drawn)
        self.text(
            "Thing",
            "thing",
            slots.optional(slots.name("thing"), ""),
            "none",
            shown=lambda: is_drawn() and not is_agent(),
        )
        agent_name = (lambda: agent().name, lambda name: self.change(agent=replace(agent(), name=name)))
        self.text("Agent", agent_name, slots.name(), shown=is_agent)
        self.text("Tenant", (lambda: agent().tenant, self._set_tenant), slots.name(), shown=is_agent)
        self.text("Authority", "authority", slots.whole_number(0), shown=is_agent)
        self.text("Priority", "priority", slots.whole_number(), shown=is_drawn)
        self.choice("If running", "mode", _MODES, lambda: self.element.is_automation or self.project.is_home)
        self.text(
            "Most runs", "max_runs", slots.whole_number(1), shown=lambda: self.element.mode in ("queued", "parallel")
        )
        self.text("Notes", "description", slots.PROSE, "what it is for", shown=lambda: not self.project.is_home)
        tip = "A disabled automation is exported, but takes no part in any check."
        self.switch("Enabled", "enabled", tip, lambda: self.element.is_automation)
        self.remark(self._source)

    def _source(self) -> str:
        source = next((each for each in self.project.sources if each.rule == self.ref.id), None)
        return f"Imported from {source.path}, line {source.line}." if source else ""

    def _add_cards(self) -> None:
        self._connective = Choice("Join the tests by", {And: "all hold", Or: "any holds"})
        self._connective.setMinimumContentsLength(8)
        triggers = CardList("On", "trigger", "None, so it may fire whenever its tests hold.", self.scope)
        tests = CardList("When", "test", "Always.", self.scope, self._connective)
        steps = CardList("Then", "step", "Nothing happens yet.", self.scope)
        for cards in (triggers, tests, steps):
            self.add("", cards, lambda: not self._as_text())
        triggers.changed.connect(lambda on: self.change(on=on))
        tests.changed.connect(self._set_tests)
        steps.changed.connect(lambda then: self.change(then=then))
        self._connective.chosen.connect(lambda: self._set_tests(self._tests()))

        def update() -> None:
            rule, hidden = self.element, self._as_text()
            depth = _DEEPEST_CARDS if self._size(flatten(rule.then)) <= _MOST_CARDS else 0
            for cards, elements, templates in (
                (triggers, rule.on, rule_templates.TRIGGERS),
                (tests, self._tests(), rule_templates.tests(self.scope().context.tenant)),
                (steps, rule.then, rule_templates.steps(rule.agent is not None, depth, self.project.is_home)),
            ):
                cards.show_elements(() if hidden else elements, templates, fresh=self.fresh)
            self._connective.set_value(Or if isinstance(rule.when, Or) else And)
            self._connective.setVisible(len(self._tests()) > 1)

        self.on_update(update)

    def _as_text(self) -> bool:
        return self._view.currentIndex() == 1 or self._size(self.element.then) > _MOST_CARDS

    def _size(self, steps: Iterable[Step]) -> int:
        return len(self.element.on) + len(self._tests()) + len(list(steps))

    def _switch_view(self, index: int) -> None:
        self.shell.actions.commit_typing()
        self.shell.store.setValue("inspector/view", self._view.tabText(index))
        self.show_ref(self.ref)

    def _tests(self) -> tuple[Expr, ...]:
        when = self.element.when
        return when.operands if isinstance(when, And | Or) else () if when == TRUE else (when,)

    def _set_tests(self, tests: tuple[Expr, ...]) -> None:
        self.change(when=self._connective.value()(tests) if len(tests) > 1 else tests[0] if tests else TRUE)

    def _set_steps(self, then: tuple[Step, ...]) -> None:
        self.put(edits.fit_for_its_steps(self.project, replace(self.element, then=then)))

    def _set_kind(self, is_agent: bool) -> None:
        if is_agent and not self.element.agent:
            agent = next(iter(inventory_of(self.project).agents), Agent(DEFAULT_TENANT, "agent1"))
            self.put(edits.with_agent(self.project, self.element, agent))
        elif not is_agent:
            self.change(agent=None, authority=0)

    def _set_tenant(self, tenant: str) -> None:
        """Moves the rule, with its bare names, to another tenant."""
        old = self.scope().context.tenant

        def move(part: Any) -> Any:
            if isinstance(part, Agent | Predicate | Calls) and part.tenant == old:
                return replace(part, tenant=tenant)
            return (
                replace(part, owner=tenant)
                if isinstance(part, Var) and (part.scope, part.owner) == ("tenant", old)
                else part
            )

        self.put(substitute(self.element, move))

    def _add_gaps(self) -> None:
        box = self.add("", QWidget(), lambda: self.element.gaps)
        layout = QVBoxLayout(box)
        layout.setContentsMargins(0, 0, 0, 0)

        listed: list[object] = []

        def update() -> None:
            if listed == [self.element.gaps, self.project.effects]:
                return
            listed[:] = self.element.gaps, self.project.effects
            clear_layout(layout)
            for index, gap in enumerate(self.element.gaps):
                declared = not gap.accepted and gap not in self.element.open_gaps(self.project.effects)
                until = f" until {gap.expires}" if gap.expires else ""
                state = (
                    f"Accepted{until}: {gap.accepted}"
                    if gap.accepted
                    else "Its effect is declared."
                    if declared
                    else ""
                )
                text = f"{gap.reason}\n{state or 'The rule stays unverified until this is closed.'}"
                layout.addWidget(PlainLabel(text, "muted" if state else "warning", wrap=True))
                if not declared:
                    layout.addWidget(row(*self._gap_buttons(index, gap), None))

        self.on_update(update)

    def _gap_buttons(self, index: int, gap: Gap) -> list[QWidget]:
        if gap.accepted:
            return [button("Withdraw", partial(self._set_gap, index, ""))]
        buttons: list[QWidget] = [button("Accept…", lambda: self.shell.run(self._accept_gap(index)))]
        if gap.thing:
            cause = Invoke(gap.thing, gap.command)
            buttons.append(button("Declare Effect…", lambda: self.shell.run(creating.add_effect(self.shell, cause))))
        return buttons

    async def _accept_gap(self, index: int) -> None:
        rule = self.element
        dialog = QInputDialog(self.window())
        dialog.setWindowTitle("Accept")
        dialog.setLabelText("Why is it safe to leave this out of the model?")
        if await dialogs.finished(dialog) and self.element is rule:
            self._set_gap(index, dialog.textValue().strip())

    def _set_gap(self, index: int, reason: str) -> None:
        gaps = self.element.gaps
        self.change(gaps=(*gaps[:index], replace(gaps[index], accepted=reason, expires=None), *gaps[index + 1 :]))
