"""The interaction graph: rules as nodes, inside their partitions. It is always laid out automatically."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from workbench.diagrams import text
from workbench.diagrams.cards import MARGIN, card_title
from workbench.diagrams.diagram import Work, gradually
from workbench.diagrams.elements import Figure, Port, Shape
from workbench.diagrams.home_footprints import FindHomeFootprints
from workbench.diagrams.interaction_graph import (
    LONE,
    BuildInteractionGraph,
    Filter,
    Footprint,
    InteractionGraph,
    Partition,
    Touch,
)
from workbench.diagrams.nested_diagram import NestedDiagram, NestedEdge, label_of
from workbench.diagrams.ports import acted_on_by, uses_of, variable_port
from workbench.language.printing import show_variable
from workbench.model.layout import Layout
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule

_NO_LAYOUT = Layout()


def partition_ref(name: str) -> Ref:
    return Ref("project", name, "partition")


def partition_title(partition: Partition) -> str:
    """The heading of a partition, which names what most of its rules use."""
    return "Independent rules" if partition.name == LONE else partition.topic or partition.name


class InteractionDiagram(NestedDiagram):
    def __init__(self, partitions: Callable[[Project], list[list[str]]]) -> None:
        super().__init__()
        self._partitions = partitions
        self._read_from: Project | None = None
        self._footprints: list[Footprint] = []
        self._groups: list[list[str]] = []
        self.filter = Filter()
        self.flagged: frozenset[str] = frozenset()
        self.found = InteractionGraph()
        self._asked: BuildInteractionGraph | None = None
        self._titles: dict[str, str] = {}
        self._hosts: dict[Ref, Ref] = {}

    def update(self, project: Project) -> Work[None]:
        return super().update(replace(project, layout=_NO_LAYOUT))

    def shown_as(self, ref: Ref) -> Ref | None:
        return self._hosts.get(ref) or super().shown_as(ref)

    def _read_rules(self, project: Project) -> Work[None]:
        if project.is_home:
            self._footprints, self._groups = yield FindHomeFootprints(replace(project, sources=()))
            self._titles, self._read_from = {rule.id: card_title(rule, True) for rule in project.rules}, project
            return
        effects: dict[Port | None, list[Port]] = {}
        for effect in project.effects:
            effects.setdefault(acted_on_by(effect.cause, None), []).append(variable_port(effect.target))
        footprints: dict[str, Footprint] = {}
        titles: dict[str, str] = {}

        def read_rule(rule: Rule) -> None:
            uses = list(uses_of(rule))
            acts = [each for port, style in uses if style == "action" for each in (port, *effects.get(port, ()))]
            reads = (port for port, style in uses if style == "condition")
            footprints[rule.id] = (
                rule.id,
                tuple(dict.fromkeys(map(_name, reads))),
                tuple(dict.fromkeys(map(_name, acts))),
            )
            titles[rule.id] = rule.title

        yield from gradually((rule for rule in project.rules if rule.id), read_rule, 2)
        self._groups = yield partial(self._partitions, project)
        self._footprints, self._titles, self._read_from = list(footprints.values()), titles, project

    def _read(self, project: Project) -> Work[dict[Ref, None]]:
        earlier, titles = self._read_from, self._titles
        if (
            not earlier
            or earlier.rules is not project.rules
            or earlier.effects is not project.effects
            or earlier.home is not project.home
        ):
            yield from self._read_rules(project)
        job = BuildInteractionGraph(self._footprints, self._groups, self.filter, self.flagged)
        if job == self._asked and titles == self._titles:
            return {}
        found: InteractionGraph = (yield job) if self._footprints else InteractionGraph()
        unchanged = found == self.found and titles == self._titles
        self._asked, self.found = job, found
        if unchanged:
            return {}
        before, self.figures, self._hosts, self.automatic = self.figures, {}, {}, {}
        yield from gradually(found.partitions, self._add_partition)
        members = [(rule, each.name) for each in found.partitions if each.is_open for rule in each.shown]
        yield from gradually(members, lambda member: self._add_rule(*member), 3)
        for variable, partition in found.hubs:
            self._add(Ref("variable", variable, partition), "variable", variable, "", partition_ref(partition))
        self.connections = []
        yield from gradually(found.touches, self._add_touch, 3)
        self._containers = {figure.parent for figure in self.figures.values()}
        return dict.fromkeys((*before, *self.figures))

    def _add_partition(self, partition: Partition) -> None:
        if shown := len(partition.shown):
            ref = partition_ref(partition.name)
            count = f"{shown:,} of {partition.size:,}" if shown < partition.size else f"{shown:,}"
            subtitle = f"{count} rule{'s' * (partition.size > 1)}"
            self._add(ref, "partition", partition_title(partition), subtitle, None, not partition.is_open)
            if not partition.is_open:
                self._hosts.update((Ref("rule", rule), ref) for rule in partition.shown)

    def _add_rule(self, rule: str, partition: str) -> None:
        self._add(Ref("rule", rule), "member", self._titles[rule], "", partition_ref(partition))

    def _add(
        self, ref: Ref, shape: Shape, name: str, remark: str, parent: Ref | None, folded: bool | None = None
    ) -> None:
        title, width = text.wrap(name, text.TITLE, 220, 2)
        (subtitle,), remark_width = text.wrap(remark, text.SMALL, 220)
        height = 17 + len(title) * text.TITLE.line_height + 12 * bool(remark)
        size = round(max(width, remark_width) + 2 * MARGIN + (0 if folded is None else 20)), height
        self.figures[ref] = Figure(ref, shape, size, title, subtitle, height, (), folded, parent)

    def _add_touch(self, touch: Touch) -> None:
        source, target = (
            Ref("rule", end) if isinstance(end, str) else Ref("variable", *self.found.hubs[end])
            for end in (touch.source, touch.target)
        )
        more = len(touch.variables) - 2
        label = label_of(("prose", line) for line in (*touch.variables[:2], f"and {more} more" * (more > 0)))
        ref = Ref("transition", repr((touch.source, touch.target)), touch.style)
        self.connections.append(NestedEdge(ref, touch.style, source, (target,), label))


def _name(port: Port) -> str:
    if port.var:
        return show_variable(port.var)
    owner = ".".join(filter(None, (port.owner.owner, port.owner.id)))
    return {"event": f"event {port.name}", "state": f"{owner} is {port.name}"}.get(port.kind, f"{owner}.{port.name}()")
