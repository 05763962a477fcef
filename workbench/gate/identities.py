"""Gives each finding an identity that also covers what it rests on, beyond the rules and elements that it names."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from workbench.gate.footprints import as_checked
from workbench.gate.receipts import digest
from workbench.ir.slicing import Slicer
from workbench.language.printing import show_value
from workbench.model.events import ENTITY_ID
from workbench.model.expectations import KnownFinding, Standing
from workbench.model.expressions import TRUE, And, Expr, InState, Var, variables_in
from workbench.model.findings import Finding
from workbench.model.footprints import machine_expressions, named_variables, property_expressions, rule_expressions
from workbench.model.identity import Identities, nameless_digest
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable
from workbench.model.steps import ActionCall, Let, Raise, Step, flatten, with_blocks

FOLDED = "folded"  # The last part of the identity of a finding that stands for all further ones.
ONE_OF_MANY = ("property_violated", "loop", "time_lock")


class FindingIdentities(Identities):
    """Computes the identities under which a project's findings are stored.

    A search shows one run of many, so its finding stands for everything that bears on the search. Otherwise a rule
    that is added later, and goes wrong in the same place, would pass under the old acceptance.
    """

    def known(self, finding: Finding) -> KnownFinding:
        shape, *parts = self.of(finding).split(".")
        rules, context = self._named_rules(finding), []
        if finding.kind in ONE_OF_MANY or any(ref.kind == "tool" for ref in finding.elements):
            cone = self._cone_of(finding)
            authored = self._as_authored(cone)
            parts += self.parts_in(authored) + self._values(_expressions(cone), self._starts)
            rules, context = list(authored.rules), [*self._declarations_in(cone)]
        elif self._constants:
            parts += self._values((each for rule in rules for each in rule_expressions(rule)), self._constants)
        if finding.kind == "sovereignty_violation":  # Another list can turn it into one about the rule's other call.
            parts.append(_digest(*map(show_value, finding.values)))
            shape = _digest(shape, parts[-1])
        if called := [*self._parts_of_home(rules)]:
            context += [*called, tuple(sorted(map(show_value, finding.values)))]
        return KnownFinding(
            ".".join((shape, *parts, *[FOLDED] * finding.folded)),
            finding.kind,
            finding.message,
            finding.rules,
            standing_of(finding),
            ".".join(sorted(set(map(nameless_digest, context)))),
        )

    def _named_rules(self, finding: Finding) -> list[Rule]:
        return [self._rules[name] for name in finding.rules if name in self._rules]

    def _cone_of(self, finding: Finding) -> Project:
        """The part of the expanded project that can influence the finding."""
        from workbench.checks.agents.reporting import obligation_behind

        project = self._expanded
        named = {ref.id for ref in finding.elements if ref.kind == "property"}
        named = named or {obligation_behind(self._project, finding) or ""}
        if claim := next((each for each in project.properties if each.id in named), None):
            return self._slicer.for_property(claim)
        rules = [rule for rule in project.rules if (rule.origin or rule.id) in finding.rules]
        raising = tuple(filter(_raises, project.rules)) if any(map(_raises, rules)) else ()
        watched = [each for rule in (*rules, *raising) for each in rule_expressions(rule)]
        watched += (InState(ref.owner, ref.id) for ref in finding.elements)
        cone = self._slicer.for_property(Property("", "never", And(tuple(watched))))
        return replace(cone, rules=cone.rules + raising, properties=())

    def _as_authored(self, cone: Project) -> Project:
        """The author's elements behind a cone. Their digests last when a new version expands them differently."""
        project = self._project
        rules = {rule.origin or rule.id for rule in cone.rules}
        machines, claims = {each.id for each in cone.machines}, {each.id for each in cone.properties}
        return Project(
            rules=tuple(rule for rule in project.rules if rule.id in rules),
            machines=tuple(each for each in project.machines if each.id in machines or project.has_code),
            properties=tuple(claim for claim in project.properties if claim.id in claims),
        )

    def _declarations_in(self, cone: Project) -> Iterator[object]:
        """The declarations that a search rests on. A wider range can open another way to a fault."""
        project, used = self._project, named_variables(replace(cone, effects=()))
        declared = (replace(each, unit="", initial=None) for each in project.variables if each.var in used)
        yield from (each for each in declared if each != Variable(each.var))
        yield from (effect for effect in project.effects if effect.target in used)
        yield from (replace(tool, description="") for tool in project.tools)
        yield from (*project.approvals, *project.tenants, *project.events)
        yield from filter(None, (project.declarations, project.system, project.settings.priority_arbitrates))
        yield from () if project.initially == TRUE else (project.initially,)

    def _parts_of_home(self, rules: Iterable[Rule]) -> Iterator[object]:
        """The scripts that the rules can reach, and the members of the groups that they name."""
        home = self._project.home
        scripts = {script.id: script for script in home.scripts}
        pending = list(rules) if scripts or home.entities else []
        seen: set[str] = set()
        for rule in pending:
            for name in set(ENTITY_ID.findall(repr(rule.then))) - seen:
                seen.add(name)
                if name in scripts:
                    pending.append(scripts[name])
                    yield scripts[name].mode, scripts[name].when, _without_data(scripts[name].then)
                elif name in home.entities and (members := home.entities[name].members):
                    yield name, *members

    def _values(self, expressions: Iterable[Expr], values: dict[Var, str]) -> list[str]:
        """The given digests of the variables that the expressions read, without the variables' names."""
        read = {var for each in expressions for var in variables_in(each)}
        return sorted(values[var] for var in read if var in values)

    @cached_property
    def _starts(self) -> dict[Var, str]:
        return {each.var: _digest(show_value(each.initial)) for each in self._project.variables if each.initial}

    @cached_property
    def _constants(self) -> dict[Var, str]:
        declared = self._project.variables
        return {each.var: self._starts[each.var] for each in declared if each.type == "parameter" and each.initial}

    @cached_property
    def _expanded(self) -> Project:
        return as_checked(self._project)

    @cached_property
    def _slicer(self) -> Slicer:
        return Slicer(self._expanded, keep_monitors=True)  # Saved acceptances have the digests of these cones.


def standing_of(finding: Finding) -> Standing:
    return "passing" if not finding.blocks else "error" if finding.certain else "possible"


def _without_data(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """The steps without their call data and variables.

    A receipt leaves a script's data out, and a changed message is no reason to end an acceptance.
    """
    bare = (
        replace(step, data="") if isinstance(step, ActionCall) else step for step in steps if not isinstance(step, Let)
    )
    return tuple(with_blocks(step, _without_data) for step in bare)


def _expressions(project: Project) -> Iterator[Expr]:
    yield from (each for rule in project.rules for each in rule_expressions(rule))
    yield from (each for machine in project.machines for each in machine_expressions(machine))
    yield from (each for claim in project.properties for each in property_expressions(claim))


def _raises(rule: Rule) -> bool:
    return any(isinstance(step, Raise) for step in flatten(rule.then))


def _digest(*texts: str) -> str:
    return digest(repr(texts))[:16]


def identities_by_position(
    stored: Iterable[KnownFinding], findings: Sequence[Finding], identities: FindingIdentities
) -> dict[int, KnownFinding]:
    """The identity of each finding whose kind occurs among the stored ones, by its position."""
    kinds = {known.kind for known in stored}
    return {position: identities.known(each) for position, each in enumerate(findings) if each.kind in kinds}
