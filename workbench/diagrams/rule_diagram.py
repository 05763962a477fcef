"""The diagram of rules: cards for rules and for whatever they use, and links between them."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, compress, count, filterfalse
from operator import is_not

from workbench.diagrams.cards import MOST_STEPS, RuleCard, note_figure, owner_figure, rule_card
from workbench.diagrams.diagram import NODE_GAP, Diagram, Placement, Work, gradually
from workbench.diagrams.elements import Edge, End, Figure, Node, Port, PortLink
from workbench.diagrams.geometry import Box, snapped
from workbench.diagrams.layout.jobs import LayOutCards, Wire
from workbench.diagrams.ports import ENVIRONMENT, SHARED, acted_on_by, agent_ref, variable_port
from workbench.language.home_wording import HomeWording
from workbench.model.expressions import Var, variables_in
from workbench.model.footprints import machine_expressions, machine_steps, targets_in
from workbench.model.layout import Point
from workbench.model.link_keys import ends_of_key
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable

# With more rules than this, links longer than _FAR show as stubs: drawn in full they would bury the cards.
_ALL_LINKS_UP_TO = 30
_FAR = 560.0
_HEADER_LEVEL = 15.0
_LEAST_GAP = 6
_MOST_PUSHES = 400
_DECLARING = ("things", "agents", "variables", "effects", "rules")


class RuleDiagram(Diagram):
    most_steps = MOST_STEPS

    def __init__(self) -> None:
        super().__init__()
        self._project = Project()
        self._wording: HomeWording | None = None
        self._cards: dict[str, RuleCard] = {}
        self._declared: dict[Var, Variable] = {}
        self._declared_ports: dict[Ref, list[Port]] = {}  # By every owner that is shown without being used.
        self._links: dict[Ref, dict[PortLink, float]] = {}  # By rule or machine.
        self._links_to: dict[Ref, dict[PortLink, None]] = {}  # By owner.
        self._effects: dict[Ref, tuple[Port, Port]] = {}
        self._pushed: dict[Ref, None] = {}
        self._places: dict[Ref, int] = {}  # Of each rule among a few.
        self._pushes = 0
        self._crowded = False

    def links_of(self, rule: Ref) -> Collection[PortLink]:
        return self._links.get(rule, ())

    def unstored(self) -> Placement:
        nodes = self.drawing.nodes
        loose = [*filterfalse(self.layout.positions.__contains__, nodes), *self._pushed]
        return {ref: nodes[ref].box.corner for ref in loose if ref in nodes}

    def lay_out(self, refs: Collection[Ref]) -> Work[Placement]:
        index = {ref: number for number, ref in enumerate(refs)}
        wires: list[Wire] = []
        levels: dict[Ref, dict[Port, float]] = {}

        def collect(user: Ref) -> None:
            for link, level in self._links.get(user, {}).items():
                if (owner := index.get(link.port.owner)) is not None:
                    there = self._level(link.port, levels)
                    reads = link.style == "condition"
                    wires.append((owner, index[user], there, level) if reads else (index[user], owner, level, there))

        yield from gradually(refs, collect, 8)
        for cause, target in self._effects.values():
            if cause.owner in index and target.owner in index:
                wires.append((index[cause.owner], index[target.owner], 0, 0))
        corners = yield LayOutCards([self.figures[ref].size for ref in refs], wires)
        return dict(zip(refs, corners, strict=True))

    def _read(self, project: Project) -> Work[dict[Ref, None]]:
        before, self._project = self._project, project
        changed: dict[Ref, None] = {}
        owners: dict[Ref, None] = {}
        folded = project.layout.collapsed
        refolded = before.layout.collapsed ^ folded
        if before.is_home != project.is_home or before.home is not project.home:
            self._wording = HomeWording(project.home) if project.is_home else None
            if before.is_home != project.is_home or before.home.entities != project.home.entities:
                refolded |= self.figures.keys()  # Any card may now go by another name.

        def read_rule(rule: Rule) -> None:
            card = self._cards[rule.id] = self._card(rule, bool(folded) and Ref("rule", rule.id) in folded)
            self.figures[card.figure.ref] = card.figure
            self._relink(card.figure.ref, card.links, owners)
            changed[card.figure.ref] = None

        def drop_rule(name: str) -> None:
            ref = self._cards.pop(name).figure.ref
            del self.figures[ref]
            self._relink(ref, {}, owners)
            for call in self._links_to.get(ref, ()):
                self.drawing.drop_edge(call)
            changed[ref] = None

        old, new = self._drawn_rules(before), self._drawn_rules(project)
        if not refolded and (edited := self._edited_in_place(old, new)) is not None:
            yield from gradually(edited, read_rule)
        else:
            rules, cards = {rule.id: rule for rule in new}, self._cards
            yield from gradually([name for name in cards if name not in rules], drop_rule, 3)
            stale = [r for r in rules.values() if (card := cards.get(r.id)) is None or card.rule is not r]
            stale += (rules[ref.id] for ref in refolded if ref.kind == "rule" and ref.id in rules)
            yield from gradually(stale, read_rule)
        self._read_machines(before, owners)
        places = {Ref("rule", rule.id): at for at, rule in enumerate(new)} if len(new) <= _ALL_LINKS_UP_TO else {}
        if places != self._places:
            self._places = places
            owners.update(dict.fromkeys(self._links_to))
        if (ENVIRONMENT in project.layout.positions) != (ENVIRONMENT in before.layout.positions) or any(
            getattr(before, part) is not getattr(project, part) for part in _DECLARING
        ):
            yield from self._read_declarations(before, owners)
        owners.update(dict.fromkeys(ref for ref in refolded if ref.kind not in ("rule", "state", "note")))
        owners = {owner: None for owner in owners if owner.kind != "rule"}  # A script's card is that of a rule.
        yield from gradually(owners, lambda owner: self._put(owner, self._owner_figure(owner), changed), 2)
        if before.layout.notes is not project.layout.notes:
            notes = {Ref("note", note.id): note_figure(note) for note in project.layout.notes if not note.machine}
            for ref in (*(Ref("note", note.id) for note in before.layout.notes), *notes):
                self._put(ref, notes.get(ref), changed)
        changed.update((owner, None) for owner in owners if owner.kind == "machine")
        if before.layout.bends is not project.layout.bends:
            rebent = before.layout.bends.items() ^ project.layout.bends.items()
            changed.update((ends[0], None) for ref, _ in rebent if (ends := ends_of_key(ref)))
        if self._crowded != (len(self._cards) > _ALL_LINKS_UP_TO):
            self._crowded = not self._crowded
            changed.update(dict.fromkeys(self._links))
        return changed

    def _drawn_rules(self, project: Project) -> Sequence[Rule]:
        return project.authored

    def _card(self, rule: Rule, folded: bool) -> RuleCard:
        return rule_card(rule, folded, self._wording, self.most_steps)

    def _edited_in_place(self, old: Sequence[Rule], new: Sequence[Rule]) -> list[Rule] | None:
        """The rules that were changed or appended, if that is all. It spares most edits a look at every rule."""
        if old is new:
            return []
        if not len(self._cards) == len(old) <= len(new):
            return None
        places, added = list(compress(count(), map(is_not, old, new))), new[len(old) :]
        if any(old[place].id != new[place].id for place in places):
            return None
        return [*map(new.__getitem__, places), *added]

    def _read_machines(self, before: Project, owners: dict[Ref, None]) -> None:
        old, new = ({machine.id: machine for machine in each.machines} for each in (before, self._project))
        for name in old | new:
            if old.get(name) is not new.get(name):
                ref = Ref("machine", name)
                links = dict.fromkeys(_machine_links(new[name]), _HEADER_LEVEL) if name in new else {}
                self._relink(ref, links, owners)
                owners[ref] = None

    def _read_declarations(self, before: Project, owners: dict[Ref, None]) -> Work[None]:
        project = self._project
        if project.effects is not before.effects:
            for ref in self._effects:
                self.drawing.drop_edge(ref)
            self._effects = {
                Ref("effect", str(index)): (cause, variable_port(effect.target))
                for index, effect in enumerate(project.effects)
                if (cause := acted_on_by(effect.cause, None))
            }
        declared: dict[Ref, list[Port]] = {Ref("thing", thing): [] for thing in project.things}
        declared.update(
            (agent_ref(agent), [])
            for agent in dict.fromkeys([*project.agents, *[rule.agent for rule in project.rules]])
            if agent
        )
        if ENVIRONMENT in project.layout.positions:
            declared[ENVIRONMENT] = []
        variables = {variable.var: variable for variable in project.variables}
        ports: Iterator[Port] = (variable_port(var) for var in variables if var.scope != "shared")
        ports = chain(ports, *self._effects.values())
        yield from gradually(ports, lambda port: declared.setdefault(port.owner, []).append(port), 30)
        old = self._declared_ports
        owners.update(dict.fromkeys(ref for ref in old | declared if old.get(ref) != declared.get(ref)))
        if project.variables is not before.variables:
            retyped = (var for var in self._declared | variables if self._declared.get(var) != variables.get(var))
            owners.update((variable_port(var).owner, None) for var in retyped)
        self._declared, self._declared_ports = variables, declared

    def _relink(self, user: Ref, links: dict[PortLink, float], owners: dict[Ref, None]) -> None:
        before = self._links.pop(user, {})
        for link in before:
            if link not in links:
                del self._links_to[link.port.owner][link]
                self.drawing.drop_edge(link)
                owners[link.port.owner] = None
        for link in links:
            if link not in before:
                self._links_to.setdefault(link.port.owner, {})[link] = None
                owners[link.port.owner] = None
        if links:
            self._links[user] = links

    def _owner_figure(self, owner: Ref) -> Figure | None:
        # In the order of the rules that use them, so that links to a column of rules do not cross.
        links = sorted(self._links_to.get(owner, ()), key=lambda link: (self._places.get(link.user, 0), link.port.name))
        ports = dict.fromkeys((*self._declared_ports.get(owner, ()), *(link.port for link in links)))
        if not ports and owner not in self._declared_ports and owner not in self._links:
            return None
        friendly = self._wording.name(owner.id) if self._wording and owner.kind == "thing" else ""
        return owner_figure(owner, ports, self._declared, owner in self._project.layout.collapsed, friendly)

    def _put(self, ref: Ref, figure: Figure | None, changed: dict[Ref, None]) -> None:
        if figure != self.figures.get(ref):
            changed[ref] = None
            if figure:
                self.figures[ref] = figure
            else:
                del self.figures[ref]

    def _arrange(self, changed: dict[Ref, None]) -> Work[None]:
        if not changed and not self._effects:
            return
        drawing = self.drawing
        # Cards that were pushed aside go home, and are pushed again if they still have to be.
        moved, self._pushed, self._pushes = changed | self._pushed, {}, 0
        fresh = not drawing.nodes and not self.layout.positions
        yield from gradually(list(moved), self._place, 5)
        if not fresh:
            yield from gradually(list(moved), self._make_room, 3)
        levels: dict[Ref, dict[Port, float]] = {}
        links: dict[PortLink, None] = {}

        def collect(ref: Ref) -> None:
            links.update(dict.fromkeys(self._links.get(ref, ())))
            if not fresh:
                links.update(self._links_to.get(ref, ()))

        yield from gradually(moved | self._pushed, collect, 20)
        yield from gradually(links, lambda link: self._connect(link, levels), 3)
        for ref, ports in self._effects.items():
            cause, target = (self._port_end(port, levels) for port in ports)
            if cause and target:
                drawing.put_edge(Edge(ref, "effect", cause, (target,)))

    def _place(self, ref: Ref) -> None:
        figure, home = self.figures.get(ref), self.home(ref)
        if figure and home:
            self.drawing.put_node(Node(figure, Box.at(home, figure.size)))
        else:
            self.drawing.drop_node(ref)

    def _make_room(self, start: Ref) -> None:
        """Pushes overlapping cards apart, beginning at `start`. Of two, the lower one moves down."""
        nodes, pending = self.drawing.nodes, [start]
        while pending and self._pushes < _MOST_PUSHES and (node := nodes.get(pending[-1])):
            ref = node.figure.ref
            other = next(
                (each for each in self.drawing.node_grid.meeting(node.box.grown(_LEAST_GAP)) if each != ref), None
            )
            if other is None:
                pending.pop()
                continue
            upper, lower = sorted((node, nodes[other]), key=lambda each: (each.box.top, each.figure.ref))
            corner = lower.box.left, snapped((0, upper.box.bottom + NODE_GAP * 0.7))[1]
            self.drawing.put_node(Node(lower.figure, Box.at(corner, lower.figure.size)))
            self._pushed[lower.figure.ref] = None
            self._pushes += 1
            pending.append(lower.figure.ref)

    def _connect(self, link: PortLink, levels: dict[Ref, dict[Port, float]]) -> None:
        port, node = self._port_end(link.port, levels), self.drawing.nodes.get(link.user)
        if port and node:
            user = End(link.user, node.box, self._links[link.user][link])
            bends = self.layout.bends.get(link.bends_key, ()) if self.layout.bends and link.user.kind == "rule" else ()
            far = self._crowded and not bends and _distance(port, user) > _FAR
            source, target = (port, user) if link.style == "condition" else (user, port)
            self.drawing.put_edge(Edge(link, link.style, source, (target,), bends=bends, far=far))

    def _port_end(self, port: Port, levels: dict[Ref, dict[Port, float]]) -> End | None:
        node = self.drawing.nodes.get(port.owner)
        return End(port.owner, node.box, self._level(port, levels)) if node else None

    def _level(self, port: Port, known: dict[Ref, dict[Port, float]]) -> float:
        if (levels := known.get(port.owner)) is None:
            levels = known[port.owner] = {row.port: row.middle for row in self.figures[port.owner].rows if row.port}
        return levels.get(port, _HEADER_LEVEL)

    def _suggest_place(self, ref: Ref) -> Point:
        for link in (*self._links.get(ref, ()), *self._links_to.get(ref, ())):
            uses = link.user == ref
            if beside := self.drawing.nodes.get(link.port.owner if uses else link.user):
                if uses == (link.style == "condition"):
                    return beside.box.right + 3 * NODE_GAP, beside.box.top
                return beside.box.left - 3 * NODE_GAP - self.figures[ref].size[0], beside.box.top
        return self._below_everything()


def _distance(one: End, other: End) -> float:
    gap = one.box.left - other.box.right if one.box.left > other.box.left else other.box.left - one.box.right
    return math.hypot(gap, one.box.top + (one.level or 0) - other.box.top - (other.level or 0))


def _machine_links(machine: Machine) -> Iterator[PortLink]:
    """A machine's links to Things, tenants and the environment.

    Its clocks and own variables stay on its own diagram.
    """
    ref = Ref("machine", machine.id)
    read = (variable_port(var) for each in machine_expressions(machine) for var in variables_in(each))
    written = map(variable_port, targets_in(machine_steps(machine)))
    yield from (PortLink(ref, port, "condition") for port in read if port.owner != SHARED)
    yield from (PortLink(ref, port, "action") for port in written if port.owner != SHARED)
