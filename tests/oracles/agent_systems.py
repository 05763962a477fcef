"""Every state of agents that run for ever: automations, level-triggered rules and flat machines, with time.

It shares no logic with the engine. Time moves in half seconds and all durations are whole, so whatever it finds can
happen. A world is a dictionary, and each test of calls has an entry with the calls that it still counts.
"""

import operator
from itertools import product

import networkx

from workbench.model.edits.parts import parts_of
from workbench.model.events import Becomes, Event
from workbench.model.expressions import And, Arithmetic, Calls, Compare, InState, Not, Or, Predicate, Value, Var, walk
from workbench.model.steps import (
    Approval,
    Ask,
    Await,
    Branch,
    Delay,
    Grant,
    Raise,
    Revoke,
    Stop,
    ToolCall,
    While,
    Write,
    flatten,
)

TICKS = 2  # In a second.
MOST_COUNTED = {"called": 1, "calls": 5, "cost": 9}  # Past every constant that they are compared with.
MOST_WAITING = 3
OPERATORS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPERATORS |= {">=": operator.ge, "+": operator.add, "-": operator.sub, "*": operator.mul}


def is_plain(test):
    return isinstance(test, Calls) and (test.measure, test.since, test.per) == ("called", None, None)


def put(world, key, value):
    """A changed copy. What is false, zero or empty has no entry."""
    world = dict(world)
    if value:
        world[key] = value
    else:
        world.pop(key, None)
    return world


def added(world, key, item):
    return put(world, key, tuple(sorted((*world.get(key, ()), item))))


def removed(world, key, item):
    at = world[key].index(item)
    return put(world, key, world[key][:at] + world[key][at + 1 :])


class System:
    """The project as one property sees it. Without a property it collects the faults of declared tools."""

    def __init__(self, project, claim=None, is_limit=False, most=600):
        self.project, self.claim, self.is_limit, self.most = project, claim, is_limit, most
        self.tools = {each.name: each for each in project.tools}
        self.rules = {each.id: each for each in project.rules}
        self.lifetimes = {each.name: each.expires and each.expires * TICKS for each in project.approvals}
        owners = (*project.rules, *project.machines)
        self.tenants = sorted({each.agent.tenant for each in owners})
        self.steps = {id(part): part for part in parts_of(owners)}
        read = [(part, each.agent.tenant) for each in owners for part in parts_of(each)]
        read += [(part, tenant) for part in parts_of(project.tools) for tenant in self.tenants]
        read += [(part, "") for part in parts_of(claim)]
        self.tests = {}
        for part, tenant in read:
            self.note(part, tenant)
        leads = claim and claim.kind == "leads_to"
        self.later = [(id(each), each.tenant) for each in filter(is_plain, walk(claim.response))] if leads else []
        self.per_call = leads and is_plain(claim.condition)
        self.heard = {name for each in project.machines for arrow in each.transitions for name in arrow.events}
        named = self.heard | {part.name for part in parts_of(project.rules) if isinstance(part, Event)}
        self.outside = sorted(named - {each.name for each in project.events})
        self.clocks = [each.var for each in project.variables if each.type == "clock"]
        self.faults, self.is_complete, self.actions = set(), True, 0

    def note(self, part, tenant):
        if isinstance(part, Calls):
            self.tests[id(part), part.tenant or tenant] = part
            for inner, each in product(parts_of((part.of, part.since)), self.tenants):
                self.note(inner, each)

    def value(self, test, world, tenant="", amount=None):
        def of(operand):
            return self.value(operand, world, tenant, amount)

        match test:
            case Value():
                return test.data
            case Var():
                return amount if test.scope == "argument" else world.get(test, 0)
            case Compare(sign, left, right) | Arithmetic(sign, left, right):
                return OPERATORS[sign](of(left), of(right))
            case Not(operand):
                return not of(operand)
            case And(operands) | Or(operands):
                return (all if isinstance(test, And) else any)(map(of, operands))
            case InState(machine, state):
                return world.get(("place", machine)) == state
            case Predicate(name, named, [subject]):
                tenants = [named or tenant] if named or tenant else self.tenants
                if name == "approved":
                    return any(self.approvals(world, each, subject.data) for each in tenants)
                return any((name.partition("_")[0], each, subject.data) in world for each in tenants)
            case Calls(measure):
                kept = world.get(("tally", id(test), test.tenant or tenant), ())
                total = sum(size for _, size in kept)
                return total > 0 if measure == "called" else total

    def approvals(self, world, tenant, category, caller=""):
        """The caller's own first, then the tenant's, then those of other rules."""
        keys = (("held", tenant, category, each) for each in dict.fromkeys([caller, "", *self.rules]))
        return [key for key in keys if key in world]

    def granted(self, world, tenant, category, keeper=""):
        """An approval has an age, and the filters for which it has covered a call."""
        return put(put(world, ("held", tenant, category, keeper), (0, frozenset())), ("refused", tenant, category), 0)

    def calling(self, before, owner, tool, amount):
        tenant, world = owner.agent.tenant, dict(before)

        def counts(calls, key):
            is_among = any(map(tool.is_in, calls.tools)) and calls.agent in ("", owner.agent.name)
            if not (is_among and key[1] in ("", tenant) and self.value(calls.where, before, tenant, amount)):
                return False
            for held in self.approvals(before, tenant, calls.without, owner.id):
                age, users = world[held]
                if (user := (id(calls), key[1])) not in users:
                    world[held] = age, users | {user}
                    return False
            return True

        is_premise = False
        for key, test in self.tests.items():
            kept = before.get(("tally", *key), ())
            if (test.measure != "cost" or tool.cost) and counts(test.of, key):
                if self.per_call and test is self.claim.condition:
                    is_premise = True
                    continue
                size = self.value(tool.cost, before, tenant, amount) if test.measure == "cost" else 1
                most = MOST_COUNTED[test.measure]
                if test.per:
                    kept = (*kept, (0, size))[-most:]
                elif key not in self.later or "watch" in world:
                    kept = ((0, min(most, size + sum(each for _, each in kept))),)
            world = put(world, ("tally", *key), () if test.since and counts(test.since, key) else kept)
        held = self.approvals(before, tenant, tool.approval, owner.id)
        is_gated = tool.approval and self.value(tool.approval_when, before, tenant, amount)
        if is_gated and held:
            del world[held[0]]
        if not self.claim:
            traits = [each for each in ("reads_untrusted", "reads_private") if getattr(tool, each)]
            world |= {("read", owner.agent, each): True for each in traits}
            has_read = all(("read", owner.agent, each) in before for each in ("reads_untrusted", "reads_private"))
            faults = {
                "approval_gate_bypass": is_gated and not held,
                "missing_capability": tool.capability and ("capability", tenant, tool.capability) not in before,
                "exfiltration_path": tool.sends_out and has_read and not held,
            }
            self.faults |= {(kind, owner.id) for kind, is_met in faults.items() if is_met}
        if self.is_limit and self.is_sought(world):
            world["excess"] = True
        yield world
        if is_premise and "watch" not in world:
            yield world | {"watch": 0}

    def woken(self, before, world, event=None):
        def is_met(triggers, tenant):
            return sum(
                each.name == event
                if isinstance(each, Event)
                else self.value(each.condition, world, tenant) and not self.value(each.condition, before, tenant)
                for each in triggers
                if isinstance(each, Event | Becomes)
            )

        for rule in self.project.rules:
            if hold := rule.on and getattr(rule.on[0], "hold", 0):  # One more than the ticks left.
                if is_met(rule.on, rule.agent.tenant):
                    world = put(world, ("holding", rule.id), int(hold * TICKS) + 1)
                elif not self.value(rule.on[0].condition, world, rule.agent.tenant):
                    world = put(world, ("holding", rule.id), 0)
            elif is_met(rule.on, rule.agent.tenant):
                world = added(world, "woken", rule.id)
        for run in world.get("runs", ()):
            name, rest, wait, _ = run
            if isinstance(step := self.steps.get(wait), Await) and is_met(step.on, self.rules[name].agent.tenant):
                world = added(removed(world, "runs", run), "runs", (name, rest, 0, -1))
        return world

    def running(self, world, owner, rest, muted=()):
        """The worlds at the next wait or the end. A run is its rule, the steps left, its wait and the ticks left."""
        tenant, can_wait = owner.agent.tenant, getattr(owner, "on", ())
        if not rest:
            if owner.id in world.get("queue", ()):
                world = added(removed(world, "queue", owner.id), "runs", (owner.id, ids(owner.then), 0, -1))
            yield world
            return
        step, rest, after = self.steps.get(rest[0]), rest[1:], [world]
        match step:
            case None:  # The end of a round.
                yield added(world, "runs", (owner.id, rest, 0, -1))
                return
            case Delay() | Await() | Approval() if can_wait:
                seconds = step.seconds if isinstance(step, Delay) else getattr(step, "timeout", None)
                yield added(world, "runs", (owner.id, rest, id(step), int(seconds * TICKS) if seconds else -1))
                return
            case Approval(category):
                yield from (world, self.woken(world, put(world, ("refused", tenant, category), True)))
                after = [self.granted(world, tenant, category)]
            case Branch(condition, then, otherwise):
                rest = ids(then if self.value(condition, world, tenant) else otherwise) + rest
            case While(condition, then) if self.value(condition, world, tenant):
                rest = (*ids(then), 0, id(step), *rest)
            case Stop():
                rest = ()
            case Ask(category):
                after = [put(put(world, ("pending", tenant, category), True), ("refused", tenant, category), False)]
            case Grant(capability) | Revoke(capability):
                after = [put(world, ("capability", tenant, capability), isinstance(step, Grant))]
            case Write(target, value) if target not in muted:
                after = [put(world, target, self.value(value, world, tenant))]
            case Raise(event):
                waiting = world.get("raised", ()) + (event,) * (event in self.heard)
                after = [put(self.woken(world, world, event), "raised", waiting)]
            case ToolCall(name, arguments):
                tool = self.tools[name]
                chosen = [int(each) for argument in tool.arguments for each in (argument.low, argument.high)]
                amounts = [self.value(value, world, tenant) for _, value in arguments] or chosen or [0]
                after = [each for amount in amounts for each in self.calling(world, owner, tool, amount)]
        for each in after:
            yield from self.running(self.woken(world, each) if can_wait else each, owner, rest, muted)

    def starting(self, world, rule):
        world = removed(world, "woken", rule.id)
        if not self.value(rule.when, world, rule.agent.tenant):
            return [world]
        if rule.mode == "restart":
            world = put(world, "runs", tuple(run for run in world.get("runs", ()) if run[0] != rule.id))
        busy = sum(run[0] == rule.id for run in world.get("runs", ()))
        if not busy or (rule.mode == "parallel" and busy < rule.max_runs):
            return self.running(world, rule, ids(rule.then))
        has_room = rule.mode == "queued" and busy + world.get("queue", ()).count(rule.id) < rule.max_runs
        return [added(world, "queue", rule.id) if has_room else world]

    def enabled(self, world, machine, is_meant):
        arrows = (each for each in machine.transitions if each.source == world["place", machine.id] and is_meant(each))
        return [each for each in arrows if self.value(each.guard, world, machine.agent.tenant)]

    def taking(self, world, machine, arrow):
        states = {each.id: each for each in machine.states}
        worlds = [world]
        self.actions += 1
        for body in (states[arrow.source].exit, arrow.steps, states[arrow.targets[0]].entry):
            worlds = [later for each in worlds for later in self.running(each, machine, ids(body))]
        timed = [each.after.data for each in machine.transitions if each.after and each.source == arrow.targets[0]]
        entered = {
            ("place", machine.id): arrow.targets[0],
            ("left", machine.id): int(timed[0] * TICKS) if timed else -1,
        }
        return [each | entered for each in worlds]

    def hearing(self, world, event):
        """Machines that share an outside event take it together or not at all."""
        worlds = [world]
        ways = {
            machine: self.enabled(world, machine, lambda arrow: event in arrow.events)
            for machine in self.project.machines
            if any(event in arrow.events for arrow in machine.transitions)
        }
        for machine, arrows in ways.items() if event not in self.outside or all(ways.values()) else ():
            if arrows:
                worlds = [later for each in worlds for arrow in arrows for later in self.taking(each, machine, arrow)]
        return [self.woken(world, each) for each in worlds]

    def moving(self, world, machine, is_meant):
        arrows = self.enabled(world, machine, is_meant)
        return [(machine.id, self.woken(world, each)) for it in arrows for each in self.taking(world, machine, it)]

    def firings(self, world):
        levels = [r for r in self.project.rules if not r.on and self.value(r.when, world, r.agent.tenant)]
        for rule in levels:
            above = [r for r in levels if r.priority > rule.priority and self.project.settings.priority_arbitrates]
            muted = {step.target for each in above for step in each.then if isinstance(step, Write)}
            for later in self.running(world, rule, ids(rule.then), muted):
                if later != world:
                    yield rule.id, self.woken(world, later)

    def moves(self, world):
        """Each next world, with who moves: a rule, a machine, `outside` or `time`."""
        eager = [move for each in self.project.machines for move in self.moving(world, each, lambda it: it.eager)]
        if raised := world.get("raised"):
            return eager or [("raised", each) for each in self.hearing(put(world, "raised", raised[1:]), raised[0])]
        runs = dict.fromkeys(world.get("runs", ()))
        urgent = [
            (name, each) for name in set(world.get("woken", ())) for each in self.starting(world, self.rules[name])
        ]
        for run in (run for run in runs if not run[2]):
            urgent += [(run[0], each) for each in self.running(removed(world, "runs", run), self.rules[run[0]], run[1])]
        firings = list(self.firings(world))
        if urgent := urgent + eager:
            return urgent + firings
        due = []
        for run in (run for run in runs if run[3] == 0):
            rest = () if getattr(self.steps[run[2]], "stops", False) else run[1]
            due += [(run[0], each) for each in self.running(removed(world, "runs", run), self.rules[run[0]], rest)]
        for machine in (each for each in self.project.machines if world["left", each.id] == 0):
            missed = machine.id, world | {("left", machine.id): -1}
            due += self.moving(world, machine, lambda arrow: arrow.after) or [missed]
        for rule in (rule for rule in self.project.rules if world.get(("holding", rule.id)) == 1):
            due.append((rule.id, added(put(world, ("holding", rule.id), 0), "woken", rule.id)))
        moves = due + firings + [("outside", each) for each in self.from_outside(world, runs)]
        is_held_up = due or (firings and self.claim and self.claim.within)
        return moves if is_held_up else [*moves, ("time", self.ticked(world))]

    def from_outside(self, world, runs):
        for event in self.outside:
            yield from self.hearing(self.woken(world, world, event), event)
        for each in (each for each in self.project.variables if each.input):
            yield self.woken(world, put(world, each.var, each.var not in world))
        for _, tenant, category in (key for key in world if type(key) is tuple and key[0] == "pending"):
            answered = put(world, ("pending", tenant, category), False)
            yield self.woken(world, self.granted(answered, tenant, category))
            yield self.woken(world, put(answered, ("refused", tenant, category), True))
        for run in (run for run in runs if isinstance(self.steps.get(run[2]), Approval)):
            rule, gate, rest = self.rules[run[0]], self.steps[run[2]], removed(world, "runs", run)
            steps = list(flatten(rule.then))
            keeps = any(isinstance(each, Approval | Await | Delay | While) for each in steps[steps.index(gate) + 1 :])
            granted = self.granted(rest, rule.agent.tenant, gate.category, rule.id if keeps else "")
            refused = put(rest, ("refused", rule.agent.tenant, gate.category), True)
            yield from self.running(self.woken(rest, granted), rule, run[1])
            yield from self.running(self.woken(rest, refused), rule, ())

    def ticked(self, before):
        world = before | {clock: min(3, before.get(clock, 0) + 1 / TICKS) for clock in self.clocks}
        for key, kept in before.items():
            match key:
                case "runs":
                    world = put(world, key, tuple(sorted((*run[:3], max(-1, run[3] - 1)) for run in kept)))
                case "watch" if self.claim.within:
                    world = world | {key: kept + 1}
                case ("holding", _):
                    world = world | {key: kept - 1}
                case ("left", _):
                    world = world | {key: max(-1, kept - 1)}
                case ("held", _, category, _) if lifetime := self.lifetimes[category]:
                    world = put(world, key, kept[0] + 1 < lifetime and (kept[0] + 1, kept[1]))
                case ("tally", test, tenant) if period := self.tests[test, tenant].per:
                    world = put(world, key, tuple((age + 1, size) for age, size in kept if age + 1 < period * TICKS))
        return world

    def first_worlds(self):
        world = {("capability", each.name, name): True for each in self.project.tenants for name in each.capabilities}
        world |= {each.var: each.initial.data for each in self.project.variables if each.initial and each.initial.data}
        worlds = [world]
        for machine in self.project.machines:
            worlds = [later for each in worlds for later in self.taking(each, machine, machine.transitions[0])]
        return [self.woken(world, each) for each in worlds]

    def is_sought(self, world):
        return self.value(self.claim.condition, world) == (self.claim.kind != "always")

    def is_met(self):
        """Whether the property's bad state, or its goal, is found. It is None if the search gave up first."""
        claim, graph = self.claim, networkx.MultiDiGraph()
        kind = claim and claim.kind
        awaited = claim and (claim.response if kind == "leads_to" else claim.condition)
        pending = [each | {"watch": 0} if kind == "eventually" else each for each in self.first_worlds()]
        seen, movers = {frozenset(each.items()) for each in pending}, {}
        for world in pending:
            if len(movers) > self.most:
                self.is_complete = False
                break
            if kind in ("never", "reachable", "always"):
                if "excess" in world or self.is_sought(world):
                    return True
            elif "watch" in world and self.value(awaited, world):
                continue
            elif "watch" in world and claim.within and world["watch"] > claim.within.data * TICKS:
                return True
            if any(len(world.get(key, ())) > MOST_WAITING for key in ("woken", "raised")):
                self.is_complete = False
                continue
            moves, here = self.moves(world), frozenset(world.items())
            movers[here] = {name for name, _ in moves} - {"outside", "time"}
            if kind == "leads_to" and not (self.per_call or "watch" in world) and self.value(claim.condition, world):
                moves.append(("watch", world | {"watch": 0}))
            for name, later in moves:
                if (there := frozenset(later.items())) not in seen:
                    seen.add(there)
                    pending.append(later)
                if "watch" in world:
                    graph.add_edge(here, there, name)
        inner = graph.edge_subgraph(edge for edge in graph.edges if edge[2] not in ("outside", "time"))
        if has_fair_cycle(graph, movers, "time") or has_fair_cycle(inner, movers):
            return True
        return False if self.is_complete else None

    def can_stall(self):
        """Whether there is a world after which no machine can take a transition, whatever else happens."""
        graph, pending = networkx.DiGraph(), self.first_worlds()
        graph.add_nodes_from(["a transition", *(frozenset(each.items()) for each in pending)])
        for world in pending:
            if len(graph) > self.most or any(len(world.get(key, ())) > MOST_WAITING for key in ("woken", "raised")):
                return None
            here, self.actions = frozenset(world.items()), 0
            for _, later in self.moves(world):
                pending += [] if (there := frozenset(later.items())) in graph else [later]
                graph.add_edge(here, there)
            graph.add_edges_from([(here, "a transition")] if self.actions else [])
        return len(networkx.ancestors(graph, "a transition")) < len(graph) - 1

    def status(self):
        is_met = self.can_stall() if self.claim.kind == "no_deadlock" else self.is_met()
        return None if is_met is None else "holds" if is_met == (self.claim.kind == "reachable") else "violated"


def has_fair_cycle(graph, movers, *needed):
    for part in networkx.strongly_connected_components(graph):
        moved = {name for here in part for there, names in graph[here].items() if there in part for name in names}
        if moved and set.intersection(*(movers[each] for each in part)).union(needed) <= moved:
            return True
    return False


def ids(steps):
    return tuple(map(id, steps))
