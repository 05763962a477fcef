"""What stands out on a diagram: findings, the selection, and the current step of a path."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from workbench.diagrams.diagram import Diagram, Work, gradually
from workbench.diagrams.elements import Key, PortLink
from workbench.model.expectations import CASCADES
from workbench.model.expressions import Var
from workbench.model.findings import SEVERITY_RANKS, Finding, Severity
from workbench.model.refs import Ref

_DIRECTED = (*CASCADES, "authority_escalation")  # The first rule acts on what the second reads.


class Emphasis(Struct, frozen=True):
    marks: Mapping[Key, Severity] = {}
    stale: bool = False
    selected: frozenset[Key] = frozenset()
    active: frozenset[Key] = frozenset()
    fired: frozenset[Key] = frozenset()
    enabled: frozenset[Key] = frozenset()
    values: Mapping[Var, str] = {}
    changed: frozenset[Var] = frozenset()
    selected_variables: frozenset[Var] = frozenset()


def links_in(finding: Finding, diagram: Diagram) -> list[Key]:
    """The links through which the finding's rules meet."""
    rules = [Ref("rule", rule) for rule in finding.rules]
    edges = [edge for rule in rules for edge in diagram.drawing.edges_of(rule)]
    links = [edge.key for edge in edges if isinstance(edge.key, PortLink)]
    if not links:
        # In the interaction graph an edge joins the rules themselves.
        named = set(rules)
        between = [edge for edge in edges if edge.source.ref in named and edge.targets[0].ref in named]
        if finding.kind in _DIRECTED:
            return [edge.key for edge in between if edge.style == "feeds" and edge.source.ref == rules[0]]
        return [edge.key for edge in between if edge.style == "shares"] or [edge.key for edge in between]
    if finding.kind == "tool_call_conflict":
        return [link for link in links if link.port.kind == "tool" and link.port.name in finding.message]
    on_variable = [link for link in links if finding.variable and link.port.var == finding.variable]
    if finding.kind in _DIRECTED and not finding.folded:
        return [link for link in on_variable if (link.style == "action") == (link.user == rules[0])]
    return [*([link for link in on_variable if link.style == "action"] or on_variable)]


def marks_on(
    diagram: Diagram, findings: Iterable[Finding], severities: Mapping[Ref, Severity] | None = None
) -> Work[dict[Key, Severity]]:
    """The worst finding on each element and link. A collapsed node shows the worst of what it hides."""
    marks: dict[Key, Severity] = {}

    def mark(key: Key | None, severity: Severity) -> None:
        if key and (key not in marks or SEVERITY_RANKS[severity] < SEVERITY_RANKS[marks[key]]):
            marks[key] = severity

    def mark_finding(finding: Finding) -> None:
        severity = "info" if finding.accepted else finding.severity
        for link in links_in(finding, diagram):
            mark(link, severity)
        if severities is None:
            for ref in (*finding.elements, *(Ref("rule", rule) for rule in finding.rules)):
                mark(diagram.shown_as(ref), severity)

    yield from gradually((severities or {}).items(), lambda item: mark(diagram.shown_as(item[0]), item[1]), 20)
    yield from gradually(findings, mark_finding)
    return marks
