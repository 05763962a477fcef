"""The part of the rule diagram that touches a few chosen rules or Things. It is always laid out automatically."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams.cards import RuleCard
from workbench.diagrams.diagram import Work, gradually
from workbench.diagrams.ports import ENVIRONMENT, SHARED, uses_of, variable_port
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.model.layout import Layout
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule

MOST_NEIGHBOURS = 12
_MOST_SUBJECTS = 40
_MOST_OPEN = 3  # More cards than this start folded.
_MOST_OWNERS = 8
_NOTHING = Project()


class ThingFootprint(Struct, frozen=True):
    """The Things and scripts that a rule reads, and those that it acts on."""

    rule: Rule
    reads: tuple[Ref, ...]
    acts: tuple[Ref, ...]


class Footprints:
    """Remembers each rule's footprint for as long as the rule stays the same."""

    def __init__(self) -> None:
        self.by_rule: dict[str, ThingFootprint] = {}

    def update(self, project: Project) -> Work[None]:
        known, found = self.by_rule, {}

        def read(rule: Rule) -> None:
            if rule.id in known and known[rule.id].rule is rule:
                found[rule.id] = known[rule.id]
                return
            owners: dict[str, dict[Ref, None]] = {"condition": {}, "action": {}}
            for port, style in uses_of(rule):
                owners[style][port.owner] = None
            found[rule.id] = ThingFootprint(rule, tuple(owners["condition"]), tuple(owners["action"]))

        yield from gradually(project.authored, read)
        self.by_rule = found


class FocusDiagram(RuleDiagram):
    most_steps = 18

    def __init__(self) -> None:
        super().__init__()
        self.subjects: tuple[Ref, ...] = ()  # Rules, and the owners of ports.
        self.toggled: frozenset[Ref] = frozenset()  # The cards that the user has opened or folded.
        self.left_out = 0  # How many more rules touch the subjects.
        self.footprints = Footprints()
        self._owners: set[Ref] = set()
        self._shown: object = None

    def update(self, project: Project) -> Work[None]:
        yield from self.footprints.update(project)
        rules, folded = self._choose(project)
        part = Project(
            rules=tuple(rules),
            variables=tuple(each for each in project.variables if variable_port(each.var).owner in self._owners),
            home=project.home,
            link=project.link,
            layout=Layout(collapsed=folded ^ self.toggled),
        )
        self.was_laid_out_anew = (part, self._owners) != self._shown
        if self.was_laid_out_anew:
            self._shown = part, self._owners
            yield from super().update(_NOTHING)
            self.automatic = {}
            yield from super().update(part)

    def _drawn_rules(self, project: Project) -> Sequence[Rule]:
        return project.rules

    def _card(self, rule: Rule, folded: bool) -> RuleCard:
        card = super()._card(rule, folded)
        links = {link: level for link, level in card.links.items() if link.port.owner in self._owners}
        return replace(card, links=links)

    def _choose(self, project: Project) -> tuple[list[Rule], frozenset[Ref]]:
        """The rules to draw, and those of them that start folded."""
        every = self.footprints.by_rule
        chosen = [every[ref.id] for ref in self.subjects if ref.kind == "rule" and ref.id in every][:_MOST_SUBJECTS]
        things = [ref for ref in self.subjects if ref.kind != "rule"]
        things += [each for ref in things for each in _holders(project, ref.id)]
        names = [Ref("rule", each.rule.id) for each in chosen]
        used = _most_shared((*each.reads[:1], *each.acts, *each.reads) for each in chosen)
        scripts = [ref for ref in used if ref.kind == "rule"]
        self._owners = {*things, *names, *scripts, *[ref for ref in used if ref.kind != "rule"][:_MOST_OWNERS]}
        self.centre = next(iter((*names, *things)), None)
        others = [each for each in every.values() if Ref("rule", each.rule.id) not in names]
        if len(chosen) == 1:
            near = _neighbours(chosen[0], others, self._owners)
        else:
            near = [each for each in others if not {*each.acts, *each.reads}.isdisjoint(things)]
            near.sort(key=lambda each: set(things).isdisjoint(each.acts))
            near += (each for each in others if Ref("rule", each.rule.id) in scripts and each not in near)
        shown = near[: MOST_NEIGHBOURS if chosen else _MOST_SUBJECTS]
        self.left_out = len(near) - len(shown)
        folded = [*(shown if chosen or len(shown) > _MOST_OPEN else ()), *(chosen if len(chosen) > _MOST_OPEN else ())]
        return [each.rule for each in chosen + shown], frozenset(Ref("rule", each.rule.id) for each in folded)


def _holders(project: Project, entity: str) -> list[Ref]:
    """The groups and scenes that an entity is in."""
    return [
        Ref("thing", name)
        for name, each in project.home.entities.items()
        if entity in (each.members or ()) or (name.startswith("scene.") and f'"{entity}"' in each.settings)
    ]


def _most_shared(lists: Iterable[Iterable[Ref]]) -> list[Ref]:
    counts: dict[Ref, int] = defaultdict(int)
    for ref in (ref for each in lists for ref in dict.fromkeys(each)):
        counts[ref] += 1
    return sorted(counts, key=counts.__getitem__, reverse=True)


def _neighbours(
    subject: ThingFootprint, others: Iterable[ThingFootprint], shown: Collection[Ref]
) -> list[ThingFootprint]:
    """The rules that touch the subject, closest first.

    First its scripts and callers, then what acts on the same Things, what it feeds, and what feeds it.
    """
    own = Ref("rule", subject.rule.id)
    acts, reads = (
        {ref for ref in refs if ref in shown and ref.kind != "rule" and ref not in (SHARED, ENVIRONMENT)}
        for refs in (subject.acts, subject.reads)
    )

    def closeness(other: ThingFootprint) -> tuple[bool, ...]:
        calls = Ref("rule", other.rule.id) in subject.acts or own in other.acts
        pairs = (acts, other.acts), (acts, other.reads), (reads, other.acts)
        return calls, *(not mine.isdisjoint(theirs) for mine, theirs in pairs)

    return sorted((each for each in others if any(closeness(each))), key=closeness, reverse=True)
