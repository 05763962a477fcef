"""What a finding stands for, beyond the rules and elements that it names."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from workbench.checks.pacing import finish
from workbench.checks.slicing import Slicer
from workbench.gate.receipts import digest
from workbench.language.printing import show_value
from workbench.model.expectations import KnownFinding, Standing
from workbench.model.expressions import And, Expr, InState, Var, variables_in
from workbench.model.findings import Finding
from workbench.model.footprints import machine_expressions, property_expressions, rule_expressions
from workbench.model.identity import Identities
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule
from workbench.model.steps import Raise, flatten

FOLDED = "folded"  # The last part of the identity of a finding that stands for all further ones.
ONE_OF_MANY = ("property_violated", "loop", "time_lock")


class FindingIdentities(Identities):
    """A search shows one run of many, so its finding stands for everything that bears on the search.

    Otherwise a rule that is added later, and goes wrong in the same place, would pass under the old acceptance.
    """

    def known(self, finding: Finding) -> KnownFinding:
        return replace(super().known(finding), standing=standing_of(finding))

    def of(self, finding: Finding) -> str:
        shape, *parts = super().of(finding).split(".")
        if finding.kind in ONE_OF_MANY:
            sliced = self._bearing_on(finding)
            parts += self.parts_in(sliced) + self._values(_expressions(sliced), self._starts)
        elif self._constants:
            read = (each for rule in self._named_rules(finding) for each in rule_expressions(rule))
            parts += self._values(read, self._constants)
        if finding.kind == "sovereignty_violation":  # Another list can turn it into one about the rule's other call.
            parts.append(_part(*map(show_value, finding.values)))
            shape = _part(shape, parts[-1])
        return ".".join((shape, *parts, *[FOLDED] * finding.folded))

    def _named_rules(self, finding: Finding) -> list[Rule]:
        return [self._rules[name] for name in finding.rules if name in self._rules]

    def _bearing_on(self, finding: Finding) -> Project:
        project = self._project
        named = {ref.id for ref in finding.elements if ref.kind == "property"}
        if claim := next((each for each in project.properties if each.id in named), None):
            return self._slicer.for_property(claim)
        rules = self._named_rules(finding)
        raising = tuple(filter(_raises, project.rules)) if any(map(_raises, rules)) else ()
        watched = [each for rule in (*rules, *raising) for each in rule_expressions(rule)]
        watched += (InState(ref.owner, ref.id) for ref in finding.elements)
        sliced = self._slicer.for_property(Property("", "never", And(tuple(watched))))
        return Project(rules=sliced.rules + raising, machines=sliced.machines)

    def _values(self, expressions: Iterable[Expr], values: dict[Var, str]) -> list[str]:
        """Without their names, so that renaming a variable changes nothing."""
        read = {var for each in expressions for var in variables_in(each)}
        return sorted(values[var] for var in read if var in values)

    @cached_property
    def _starts(self) -> dict[Var, str]:
        return {each.var: _part(show_value(each.initial)) for each in self._project.variables if each.initial}

    @cached_property
    def _constants(self) -> dict[Var, str]:
        declared = self._project.variables
        return {each.var: self._starts[each.var] for each in declared if each.type == "parameter" and each.initial}

    @cached_property
    def _slicer(self) -> Slicer:
        slicer = Slicer(self._project)
        finish(slicer.prepare())
        return slicer


def standing_of(finding: Finding) -> Standing:
    return "passing" if not finding.blocks else "error" if finding.certain else "possible"


def _expressions(project: Project) -> Iterator[Expr]:
    yield from (each for rule in project.rules for each in rule_expressions(rule))
    yield from (each for machine in project.machines for each in machine_expressions(machine))
    yield from (each for claim in project.properties for each in property_expressions(claim))


def _raises(rule: Rule) -> bool:
    return any(isinstance(step, Raise) for step in flatten(rule.then))


def _part(*texts: str) -> str:
    return digest(repr(texts))[:16]
