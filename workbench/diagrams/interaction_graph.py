"""Which rules touch which, partition by partition. It runs in a worker: networkx is slow to load."""

from collections import Counter, defaultdict
from itertools import combinations, product
from typing import Any, ClassVar, Literal, TypeAlias

from msgspec import Struct

from workbench.workers.jobs import Job

Kind: TypeAlias = Literal["all", "feeds", "shares", "findings"]
Footprint: TypeAlias = tuple[str, tuple[str, ...], tuple[str, ...]]  # A rule, what it reads and what it acts on.

LONE = ""  # The name of the group of rules that touch no other.

_OPEN_UP_TO = 60  # In a view of more rules, partitions start closed.
_MOST_PAIRS = 6  # A variable that joins more pairs of rules is drawn as a node, or its edges would be quadratic.


class Filter(Struct, frozen=True):
    partition: str | None = None
    kind: Kind = "all"
    around: tuple[str, ...] = ()  # Only these rules and their neighbours.
    steps: int = 1
    toggled: frozenset[str] = frozenset()  # The partitions that the user opened or closed.


class Partition(Struct, frozen=True):
    name: str  # That of its first rule.
    number: int  # The largest is 1.
    size: int
    topic: str  # What most of its rules use.
    shown: tuple[str, ...]  # Its rules that pass the filter.
    is_open: bool


class Touch(Struct, frozen=True):
    """An edge of the interaction graph.

    `feeds`: the source acts on what the target reads. `shares`: both act on it. An end may be a hub.
    """

    style: Literal["feeds", "shares"]
    source: str | int
    target: str | int
    variables: tuple[str, ...] = ()


class InteractionGraph(Struct, frozen=True):
    partitions: tuple[Partition, ...] = ()
    hubs: tuple[tuple[str, str], ...] = ()  # A much-used variable and its partition; a Touch names it by position.
    touches: tuple[Touch, ...] = ()


class BuildInteractionGraph(Job[InteractionGraph], frozen=True):
    handler: ClassVar[str] = "workbench.diagrams.interaction_graph:find"
    footprints: list[Footprint]
    partitions: list[list[str]]  # As Verify has them.
    filter: Filter = Filter()
    flagged: frozenset[str] = frozenset()  # The rules that findings name.


def find(job: BuildInteractionGraph) -> InteractionGraph:
    import networkx

    readers, writers = defaultdict(list), defaultdict(list)
    for rule, reads, writes in job.footprints:
        for variable in reads:
            readers[variable].append(rule)
        for variable in writes:
            writers[variable].append(rule)
    # Rules are strings and variables 1-tuples. Reading what nobody acts on joins nothing.
    graph = networkx.Graph()
    graph.add_nodes_from(rule for rule, _, _ in job.footprints)
    graph.add_edges_from((rule, (name,)) for name in writers for rule in (*writers[name], *readers.get(name, ())))
    wanted = _wanted(job, graph, readers, writers)
    groups = [group for each in job.partitions if (group := [rule for rule in dict.fromkeys(each) if rule in graph])]
    joined = sorted((group for group in groups if len(group) > 1), key=len, reverse=True)
    lone = [group[0] for group in groups if len(group) == 1]
    named = [(group[0], group) for group in joined] + ([(LONE, lone)] if lone else [])
    shown = {
        name: tuple(r for r in group if r in wanted and job.filter.partition in (None, name)) for name, group in named
    }
    usual = sum(map(len, shown.values())) <= _OPEN_UP_TO or job.filter.partition is not None or bool(job.filter.around)
    partitions = []
    for number, (name, group) in enumerate(named, 1):
        topics = Counter(variable for rule in group for (variable,) in graph[rule]).most_common(1)
        topic = topics[0][0] if topics and name != LONE else ""
        partitions.append(
            Partition(name, number, len(group), topic, shown[name], usual != (name in job.filter.toggled))
        )
    visible = {rule: each.name for each in partitions if each.is_open for rule in each.shown}
    return InteractionGraph(tuple(partitions), *_touches(job.filter.kind, visible, readers, writers))


def _wanted(
    job: BuildInteractionGraph, graph: Any, readers: dict[str, list[str]], writers: dict[str, list[str]]
) -> set[str]:
    import networkx

    wanted = {rule for rule, _, _ in job.footprints}
    if job.filter.kind == "findings":
        wanted &= job.flagged
    elif job.filter.kind == "shares":
        wanted = {rule for rules in writers.values() if len(rules) > 1 for rule in rules}
    elif job.filter.kind == "feeds":
        users = ({*writers[name], *readers[name]} for name in writers if name in readers)
        wanted = {rule for rules in users if len(rules) > 1 for rule in rules}
    if centres := {rule for rule in job.filter.around if rule in graph}:
        wanted &= networkx.multi_source_dijkstra_path_length(graph, centres, cutoff=2 * job.filter.steps).keys()
    return wanted


def _touches(
    kind: Kind, visible: dict[str, str], readers: dict[str, list[str]], writers: dict[str, list[str]]
) -> tuple[tuple[tuple[str, str], ...], tuple[Touch, ...]]:
    hubs: list[tuple[str, str]] = []
    spokes: list[Touch] = []
    direct: dict[tuple[Literal["feeds", "shares"], str, str], list[str]] = defaultdict(list)
    # Sending one command does not make two rules depend on each other, so no edge joins two partitions.
    users: dict[tuple[str, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, rules_of in enumerate((writers, readers if kind != "shares" else {})):
        for variable, rules in rules_of.items():
            for rule in rules:
                if visible.get(rule, LONE) != LONE:
                    users[variable, visible[rule]][side].append(rule)
    for (variable, partition), (acting, reading) in users.items():
        sharing = acting if kind != "feeds" else []
        if len(acting) * len(reading) + len(sharing) * (len(sharing) - 1) // 2 > _MOST_PAIRS:
            spokes += (Touch("feeds", rule, len(hubs)) for rule in acting)
            spokes += (Touch("feeds", len(hubs), rule) for rule in reading)
            hubs.append((variable, partition))
            continue
        for source, target in product(acting, reading):
            if source != target:
                direct["feeds", source, target].append(variable)
        for source, target in combinations(sharing, 2):
            direct["shares", source, target].append(variable)
    return tuple(hubs), (*(Touch(*key, tuple(variables)) for key, variables in direct.items()), *spokes)
