"""What exported code cannot honour, collected so that one refusal names all of it."""

from collections.abc import Iterable

from workbench.language.printing import shortened, show, show_step, show_variable
from workbench.model.events import CALENDAR, At, Event, Every, event_data
from workbench.model.expressions import Expr, Unknown, Var, walk
from workbench.model.footprints import machine_expressions, machine_steps, rule_expressions, triggers_of
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, AgentStep, Script, Step, flatten


class Refusals:
    def __init__(self, language: str) -> None:
        self._language = language
        self._problems: dict[Problem, None] = {}

    def add(self, subject: Ref, what: str) -> None:
        owner = f'machine "{subject.owner}", ' if subject.owner else ""
        place = "" if subject.kind == "project" else f'{owner}{subject.kind} "{subject.id}"'
        self._problems[Problem(place, f"{self._language} cannot hold {what}", subject)] = None

    def add_variable(self, var: Var, what: str) -> None:
        self.add(Ref("variable", show_variable(var)), what)

    def raise_any(self) -> None:
        if self._problems:
            raise ProblemsError(self._problems)

    def check_project(self, project: Project) -> None:
        """Notes the obstacles that are plain from the project as it was written."""
        inputs = {each.var for each in project.variables if each.input}
        for each in project.variables:
            if each.type == "parameter" and each.initial is None:
                self.add_variable(each.var, "a parameter without a value; give it the one that you have chosen")
            elif each.free_start:
                self.add_variable(each.var, "a clock with a free start")
        for effect in project.effects:
            if effect.change == "sets" or effect.target not in inputs:
                self.add_variable(effect.target, "a physical effect, unless it raises or lowers a declared input")
        for rule in project.rules:
            self._check_rule(rule)
        for machine in project.machines:
            subject = Ref("machine", machine.id)
            self._check_code(subject, machine_steps(machine), machine_expressions(machine))
            for state in machine.states:
                if state.rates:
                    self.add(Ref("state", state.id, machine.id), "clock rates")
                if any(text.startswith("<invoke") for _, text in state.kept):
                    self.add(Ref("state", state.id, machine.id), "<invoke>")

    def _check_rule(self, rule: Rule) -> None:
        subject = Ref("rule", rule.id)
        if not rule.enabled:
            return
        if rule.agent:
            self.add(subject, "agent rules")
            return
        for gap in rule.gaps:
            self.add(subject, f"what was not imported: {gap.reason}")
        for trigger in triggers_of(rule):
            if isinstance(trigger, At | Every):
                self.add(subject, "the time of day; use 'wait', or an event that the caller sends")
            elif isinstance(trigger, Event) and trigger.data:
                self.add(subject, "the data of events")
        self._check_code(subject, rule.then, rule_expressions(rule))

    def _check_code(self, subject: Ref, steps: Iterable[Step], expressions: Iterable[Expr]) -> None:
        for step in flatten(steps):
            if isinstance(step, Script | ActionCall | AgentStep):
                self.add(subject, f"the step {shortened(show_step(step))}")
        for node in (node for each in expressions for node in walk(each)):
            if isinstance(node, Unknown):
                self.add(subject, shortened(show(node)))
            elif node in CALENDAR:
                self.add(subject, "the time of day; make it an input")
            elif isinstance(node, Var) and node == event_data(node.name):
                self.add(subject, "the data of events")
