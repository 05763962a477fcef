"""A second, plain reading of what edge-triggered rules do, and random rules to try it on. It shares no logic."""

import copy
import itertools
from fractions import Fraction

import networkx

from tests.automations import rule
from workbench.model.events import Becomes, Change, Event
from workbench.model.expressions import And, Compare, Not, Or, Value, Var, constant
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Await, Branch, Delay, Raise, Stop, Write

VARIABLES = [Var("thing", f"switch.{name}", "state") for name in "abc"]
STATES = [constant("on"), constant("off")]
EVENTS = ["ping", "pong"]


def random_project(random, timed, count=None, targets="abc", sources="abc"):
    def state(names="abc"):
        return f"switch.{random.choice(names)}.state", f'"{random.choice(["on", "off"])}"'

    def test(names="abc"):
        return random.choice(["{} == {}", "not ({} == {})"]).format(*state(names))

    def trigger(names, event):
        hold = f" for {random.choice([2, 3])}s" if timed and random.random() < 0.3 else ""
        forms = [
            "{} changes to {}",
            "{} changes from {}",
            "{} changes",
            "{} == {} and " + test(sources) + " becomes true",
        ]
        return f"event {event}" if random.random() < 0.3 else random.choice(forms).format(*state(names)) + hold

    def step(depth=0):
        forms = ["{} := {}".format(*state(targets))] * 4
        forms += [f"raise {random.choice(EVENTS)}"] if targets == sources else []
        forms += [f"wait {random.choice([2, 3, 5])}s"] * 3 if timed else []
        forms += (
            [f"wait for {{ {trigger(sources, 'pong')} }} within 4s" + random.choice(["", " else stop"])]
            if timed
            else []
        )
        if not depth:
            forms += [f"if {test()} {{ {step(1)} }} else {{ {step(1)} }}", f"if {test()} {{ stop }}"]
            forms += ['if {0} == "on" {{ {0} := "off" }} else {{ {0} := "on" }}'.format(state(targets)[0])]
        return random.choice(forms)

    rules = [
        rule(
            f"r{index}",
            trigger(sources, random.choice(EVENTS)),
            "; ".join(step() for _ in range(random.randint(1, 3))),
            test() if random.random() < 0.4 else "",
            mode=random.choice(["single", "restart", "queued", "parallel"]),
            max_runs=2,
        )
        for index in range(count or random.randint(2, 3))
    ]
    return Project(
        rules=tuple(rules),
        variables=tuple(Variable(var, "enumeration", ("on", "off"), input=True) for var in VARIABLES),
    )


def holds(test, values):
    match test:
        case Value():
            return test.data
        case Compare("==", var, value):
            return values[var] == value
        case Not(operand):
            return not holds(operand, values)
        case And(operands) | Or(operands):
            return (all if isinstance(test, And) else any)(holds(each, values) for each in operands)


class Run:
    def __init__(self, rule):
        self.rule, self.steps, self.on, self.left, self.stops, self.ready = (
            rule,
            list(rule.then),
            (),
            None,
            False,
            False,
        )
        self.holding = {}


class World:
    most_wakings = 2

    def __init__(self, project, values):
        self.rules, self.values = project.rules, dict(values)
        self.woken, self.runs, self.queue, self.holding = [], [], [], {}
        self.written, self.began = {}, False

    def fork(self):
        return copy.deepcopy(self, {id(each): each for each in (self.rules, *self.rules, *VARIABLES, *STATES)})

    def key(self):
        runs = sorted(
            repr((run.rule.id, run.steps, run.on, run.left, run.ready, sorted(run.holding.items())))
            for run in self.runs
        )
        return (
            *self.values.values(),
            *sorted(self.woken),
            "|",
            *runs,
            *sorted(self.queue),
            *sorted(self.holding.items()),
        )

    def jobs(self):
        return [(name, None) for name in sorted(set(self.woken))] + [
            (run.rule.id, index) for index, run in enumerate(self.runs) if run.ready
        ]

    def timers(self):
        holds = [left for owner in (self, *self.runs) for left in owner.holding.values()]
        return holds + [run.left for run in self.runs if run.left is not None]

    def set(self, var, value):
        before, self.values = self.values, self.values | {var: value}
        if before[var] == value:
            return
        for owner, name, trigger in self._listeners():
            if isinstance(trigger, Becomes):
                met, lasts = (
                    holds(trigger.condition, self.values) and not holds(trigger.condition, before),
                    holds(trigger.condition, self.values),
                )
            elif isinstance(trigger, Change) and trigger.variable == var:
                met, lasts = before[var] in (trigger.source or STATES) and value in (trigger.target or STATES), False
            else:
                continue
            if not lasts:
                owner.holding.pop(name, None)
            if met and trigger.hold:
                owner.holding[name] = trigger.hold
            elif met:
                self._meet(owner, name)

    def emit(self, event):
        for owner, name, trigger in self._listeners():
            if trigger == Event(event):
                self._meet(owner, name)

    def wait(self, seconds):
        assert all(left >= seconds for left in self.timers())
        for owner in (self, *self.runs):
            owner.holding = {name: left - seconds for name, left in owner.holding.items()}
            for name in [name for name, left in owner.holding.items() if not left]:
                del owner.holding[name]
                self._meet(owner, name)
        for run in self.runs:
            if run.left is not None:
                run.left -= seconds
                if not run.left:
                    run.steps = [] if run.stops else run.steps
                    self._meet(run, "")

    def do(self, job):
        (name, index), self.began = job, False
        if index is not None:
            return self._go(self.runs[index])
        self.woken.remove(name)
        (rule,) = (each for each in self.rules if each.id == name)
        if not holds(rule.when, self.values):
            return None
        if rule.mode == "restart":
            self.runs = [run for run in self.runs if run.rule is not rule]
        busy = sum(run.rule is rule for run in self.runs)
        if not busy or (rule.mode == "parallel" and busy < rule.max_runs):
            self.runs.append(Run(rule))
            self.began = True
            self._go(self.runs[-1])
        elif rule.mode == "queued" and busy + self.queue.count(name) < rule.max_runs:
            self.queue.append(name)
        return None

    def _listeners(self):
        waiting = [(run, run.rule.id, trigger) for run in self.runs for trigger in run.on]
        return [(self, rule.id, trigger) for rule in self.rules for trigger in rule.on] + waiting

    def _meet(self, owner, name):
        if owner is not self:
            owner.on, owner.left, owner.ready, owner.holding = (), None, True, {}
        elif self.woken.count(name) < self.most_wakings:
            self.woken.append(name)

    def _go(self, run):
        run.ready = False
        while run.steps:
            match run.steps.pop(0):
                case Write(var, value):
                    self.written[run.rule.id, var] = value
                    self.set(var, value)
                case Raise(event):
                    self.emit(event)
                case Branch(condition, then, otherwise):
                    run.steps[:0] = then if holds(condition, self.values) else otherwise
                case Stop():
                    run.steps = []
                case Delay(seconds):
                    run.left, run.stops = seconds, False
                    return
                case Await(on, timeout, stops):
                    run.on, run.left, run.stops = on, timeout, stops
                    return
        self.runs.remove(run)
        if run.rule.id in self.queue:
            self.queue.remove(run.rule.id)
            self.runs.append(Run(run.rule))
            self.runs[-1].ready = True


def after(world, method, *arguments):
    world = world.fork()
    getattr(world, method)(*arguments)
    return world


def starts(project):
    return [World(project, zip(VARIABLES, values, strict=True)) for values in itertools.product(STATES, repeat=3)]


def disturbed(world):
    changes = [after(world, "set", var, value) for var in VARIABLES for value in STATES if world.values[var] != value]
    return changes + [after(world, "emit", event) for event in EVENTS]


def undisturbed(world):
    """What can follow with nothing from outside."""
    if world.jobs() or not world.timers():
        return [after(world, "do", job) for job in world.jobs()]
    later = after(world, "wait", min(world.timers()))
    later.written = {}
    return [later]


def races(project):
    """The pairs that can write different values at one instant, and those of them that can be the first to."""
    every, first, seen = set(), set(), set()
    pending = [(world, False) for start in starts(project) for world in disturbed(start)]
    while pending:
        world, raced = pending.pop()
        pairs = {
            frozenset((one, other))
            for ((one, x), v), ((other, y), w) in itertools.combinations(world.written.items(), 2)
            if x == y and v != w
        }
        if (key := (world.key(), frozenset(world.written.items()), raced)) not in seen:
            seen.add(key)
            every |= pairs
            first |= set() if raced else pairs
            pending += [(later, raced or bool(pairs)) for later in undisturbed(world)]
    return every, first


def can_loop(project):
    """Whether there is a set of worlds that lead to each other, in which no rule stays woken without running."""
    graph, pending = networkx.MultiDiGraph(), [world for start in starts(project) for world in disturbed(start)]
    woken = {}
    while pending:
        world = pending.pop()
        if (key := world.key()) not in woken:
            woken[key] = {(name, index is None) for name, index in world.jobs()}
            for job, later in itertools.zip_longest(world.jobs(), undisturbed(world)):
                graph.add_edge(key, later.key(), job=job and (job[0], job[1] is None))
                pending.append(later)
    for part in networkx.strongly_connected_components(graph):
        done = {job for *_, job in graph.subgraph(part).edges(data="job")}
        if done and set.intersection(*(woken[key] for key in part)) <= done:
            return True
    return False


def overrides(project):
    """The pairs in which the first rule's delayed write undoes what the second asked for, with two outside events."""
    found, seen = set(), set()
    pending = [(world, frozenset(), frozenset(), False) for start in starts(project) for world in disturbed(start)]
    while pending:
        world, asleep, asked, spent = pending.pop()
        if (key := (world.key(), asleep, asked, spent)) in seen:
            continue
        seen.add(key)
        for job in world.jobs():
            name, later = job[0], world.fork()
            later.written = {}
            later.do(job)
            written = {var: value for (_, var), value in later.written.items()}
            fresh = job[1] is None and later.began
            if job[1] is not None:
                found |= {
                    (late, other)
                    for late, other, var, value in asked
                    if late == name and written.get(var, value) != value
                }
            over = fresh or name not in {run.rule.id for run in later.runs}
            kept = {
                each
                for each in asked
                if not (name in each[:2] and each[2] in written) and not (over and each[0] == name)
            }
            kept |= {(late, name, *each) for late in asleep - {name} for each in written.items()}
            pending.append((later, asleep - {name} if fresh else asleep, frozenset(kept), spent))
        if world.timers() and not world.jobs():
            waiting = frozenset(run.rule.id for run in world.runs)
            later = after(world, "wait", min(world.timers()))
            pending.append((later, waiting - {run.rule.id for run in later.runs if run.ready}, asked, spent))
            pending += [
                (each, waiting, asked, True) for each in disturbed(after(world, "wait", Fraction(1, 3))) if not spent
            ]
    return found


def follow(project, trace):
    """The worlds that the trace can end in. It fails if no reading of the trace has the states that it shows."""
    shown = trace.values_at(0)
    worlds = [World(project, {var: shown.get(var, STATES[1]) for var in VARIABLES})]
    for index, step in enumerate(trace.steps[1:], 1):
        move, shown = step.move, trace.values_at(index)
        if move.kind == "fire" and not move.fired:
            continue
        if move.kind == "fire":
            worlds = [after(world, "do", job) for world in worlds for job in world.jobs() if job[0] == move.fired[0].id]
        else:
            action = (
                ("wait", move.delay)
                if move.kind == "delay"
                else ("emit", move.event)
                if move.event
                else ("set", *move.values[0])
            )
            worlds = [
                after(world, *action)
                for world in worlds
                if not world.jobs() and all(left >= move.delay for left in world.timers())
            ]
        worlds = list({world.key(): world for world in worlds if shown.items() <= world.values.items()}.values())
        assert worlds, f"step {index}: {step.text}"
    return worlds
