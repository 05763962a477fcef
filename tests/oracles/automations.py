"""A second, plain reading of what automations do, and random projects to try it on. It shares no logic with the engine.

Time moves in thirds of a second and all durations are whole. An outside event comes only at a third that no running
timer ends on, so independent deadlines never coincide. There is no bound on the number of outside events.
"""

import copy
import itertools
import operator
from fractions import Fraction

import networkx

from tests.automations import rule
from tests.sketch import machine
from workbench.model.events import Becomes, Change, Event, Every
from workbench.model.expressions import And, Arithmetic, Compare, Not, Or, Value, Var, constant
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Await, Branch, Delay, Raise, Stop, While, Write

SWITCHES = [Var("thing", f"switch.{name}", "state") for name in "abc"]
COUNT = Var("thing", "count", "n")
STATES = ["on", "off"]
EVENTS = ["ping", "pong"]
TICK = Fraction(1, 3)
OPERATORS = {"==": operator.eq, "<": operator.lt, ">=": operator.ge, "+": operator.add, "-": operator.sub}


def random_project(random, timed=True, rich=True, count=None):
    """`rich` adds a counter, a time pattern, `while`, a switch that is no input, and a machine."""

    def state():
        return f"switch.{random.choice('abc')}.state", f'"{random.choice(STATES)}"'

    def test():
        if rich and random.random() < 0.2:
            return random.choice(["count.n < 1", "count.n >= 2", "count.n == 1"])
        return random.choice(["{} == {}", "not ({} == {})"]).format(*state())

    def trigger():
        hold = f" for {random.choice([1, 2])}s" if timed and random.random() < 0.25 else ""
        forms = ["{} changes to {}", "{} changes from {}", "{} changes", "{} == {} and " + test() + " becomes true"]
        if rich and timed and random.random() < 0.12:
            return f"every {random.choice([2, 3])}s"
        return (
            f"event {random.choice(EVENTS)}" if random.random() < 0.3 else random.choice(forms).format(*state()) + hold
        )

    def step(depth=0):
        forms = ["{} := {}".format(*state())] * 5 + [f"raise {random.choice(EVENTS)}"]
        if timed:
            forms += [f"wait {random.choice([1, 2])}s"] * 3
            forms += [f"wait for {{ {trigger()} }}" + random.choice(["", " within 2s", " within 1s else stop"])]
        if rich:
            forms += ["if count.n < 2 { count.n := count.n + 1 }", "count.n := 0"]
        if not depth:
            forms += [f"if {test()} {{ {step(1)} }} else {{ {step(1)} }}", f"if {test()} {{ stop }}"]
            forms += ['if {0} == "on" {{ {0} := "off" }} else {{ {0} := "on" }}'.format(state()[0])]
            forms += [f"while {test()} {{ {step(1)} }}"] * rich
        return random.choice(forms)

    rules = [
        rule(
            f"r{index}",
            trigger(),
            "; ".join(step() for _ in range(random.randint(1, 3))),
            test() if random.random() < 0.4 else "",
            mode=random.choice(["single", "restart", "queued", "parallel"]),
            max_runs=2,
        )
        for index in range(count or random.randint(2, 3))
    ]
    machines = []
    if rich and random.random() < 0.25:
        there, back = ("{} := {}".format(*state()) for _ in range(2))
        machines = [machine("m", "* -> p", f"p -> q: go / {there}; {back}", f"q -> p: go [{test()}] / {back}")]
    variables = [Variable(var, "enumeration", tuple(STATES), input=True) for var in SWITCHES]
    if rich:
        variables.append(Variable(COUNT, "integer", initial=constant(0)))
        if random.random() < 0.5:
            variables[2] = Variable(SWITCHES[2], "enumeration", tuple(STATES), initial=constant("off"))
    return Project(rules=tuple(rules), variables=tuple(variables), machines=tuple(machines))


def value(expression, values):
    match expression:
        case Value():
            return expression.data
        case Var():
            return values[expression]
        case Compare(sign, left, right) | Arithmetic(sign, left, right):
            return OPERATORS[sign](value(left, values), value(right, values))
        case Not(operand):
            return not value(operand, values)
        case And(operands) | Or(operands):
            return (all if isinstance(expression, And) else any)(value(each, values) for each in operands)


class Run:
    def __init__(self, rule, ready=False):
        self.rule, self.steps, self.ready = rule, rule.then, ready
        self.on, self.left, self.stops, self.holding = (), None, False, {}

    def key(self):
        return (
            self.rule.id,
            tuple(map(id, self.steps)),
            id(self.on),
            self.left or 0,
            self.ready,
            *sorted(self.holding.items()),
        )


class World:
    most_wakings = 3

    def __init__(self, project, values, now=0):
        self.project, self.values, self.now = project, dict(values), now
        self.woken, self.runs, self.queue, self.holding = [], [], [], {}
        self.place, self.written, self.began, self.overflowed = "p", {}, False, False
        triggers = [each for rule in project.rules for each in rule.on + waits_in(rule.then)]
        self.has_pattern = any(isinstance(each, Every) for each in triggers)

    def fork(self):
        twin = copy.copy(self)
        twin.woken, twin.queue, twin.holding, twin.written = map(
            copy.copy, (self.woken, self.queue, self.holding, self.written)
        )
        twin.runs = list(map(copy.copy, self.runs))
        for run in twin.runs:
            run.holding = dict(run.holding)
        return twin

    def key(self):
        runs = tuple(sorted(run.key() for run in self.runs))
        waiting = tuple(sorted(self.woken)), tuple(sorted(self.queue)), tuple(sorted(self.holding.items()))
        return *self.values.values(), self.place, self.now % 6 * self.has_pattern, runs, *waiting

    def jobs(self):
        ready = [(run.rule.id, index) for index, run in enumerate(self.runs) if run.ready]
        return [(name, None) for name in sorted(set(self.woken))] + ready

    def timers(self):
        holds = [left for owner in (self, *self.runs) for left in owner.holding.values()]
        return holds + [run.left for run in self.runs if run.left is not None]

    def set(self, *writes):
        before, self.values = self.values, self.values | dict(writes)
        for owner, name, trigger in self._listeners():
            if isinstance(trigger, Becomes):
                lasts = value(trigger.condition, self.values)
                met = lasts and not value(trigger.condition, before)
            elif isinstance(trigger, Change) and (old := before[trigger.variable]) != (
                new := self.values[trigger.variable]
            ):
                met, lasts = (
                    all(
                        constant(each) in (allowed or [constant(each)])
                        for each, allowed in ((old, trigger.source), (new, trigger.target))
                    ),
                    False,
                )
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

    def go(self):
        """The machine's event."""
        (arrow,) = (each for each in self.project.machines[0].transitions if each.source == self.place)
        if value(arrow.guard, self.values):
            self.place = arrow.targets[0]
            self.written |= {("m", each.target): each.value.data for each in arrow.steps}
            self.set(*((each.target, each.value.data) for each in arrow.steps))

    def wait(self, seconds, with_pattern=True):
        assert all(left >= seconds for left in self.timers())
        self.now, self.written = self.now + seconds, {}
        for owner, name, trigger in self._listeners() if with_pattern else ():
            if isinstance(trigger, Every) and self.now % trigger.period == 0:
                self._meet(owner, name)
        for owner in (self, *self.runs):
            owner.holding = {name: left - seconds for name, left in owner.holding.items()}
            for name in [name for name, left in owner.holding.items() if not left]:
                del owner.holding[name]
                self._meet(owner, name)
        for run in self.runs:
            if run.left is not None:
                run.left -= seconds
                if not run.left:
                    run.steps = () if run.stops else run.steps
                    self._meet(run, "")

    def do(self, job):
        (name, index), self.began = job, False
        if index is not None:
            return self._go(self.runs[index])
        self.woken.remove(name)
        (rule,) = (each for each in self.project.rules if each.id == name)
        if not value(rule.when, self.values):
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
        return [(self, rule.id, trigger) for rule in self.project.rules for trigger in rule.on] + waiting

    def _meet(self, owner, name):
        if owner is not self:
            owner.on, owner.left, owner.ready, owner.holding = (), None, True, {}
        elif self.woken.count(name) < self.most_wakings:
            self.woken.append(name)
        else:
            self.overflowed = True

    def _go(self, run):
        run.ready = False
        while run.steps:
            step, run.steps = run.steps[0], run.steps[1:]
            match step:
                case Write(var, given):
                    adds = isinstance(given, Arithmetic)
                    self.written[run.rule.id, var] = ("adds", value(given, self.values)) if adds else given.data
                    self.set((var, value(given, self.values)))
                case Raise(event):
                    self.emit(event)
                case Branch(condition, then, otherwise):
                    run.steps = (then if value(condition, self.values) else otherwise) + run.steps
                case While(condition, then) if value(condition, self.values):
                    run.steps = (*then, None, step, *run.steps)
                case None:
                    run.ready = True
                    return
                case Stop():
                    run.steps = ()
                case Delay(seconds):
                    run.left, run.stops = seconds, False
                    return
                case Await(on, timeout, stops):
                    run.on, run.left, run.stops = on, timeout, stops
                    return
        self.runs.remove(run)
        if run.rule.id in self.queue:
            self.queue.remove(run.rule.id)
            self.runs.append(Run(run.rule, ready=True))

    def racing(self):
        """The pairs whose last writes of this instant disagree."""

        def differ(one, other):
            if isinstance(one, tuple) and isinstance(other, tuple):
                return False
            return (one[1] if isinstance(one, tuple) else one) != (other[1] if isinstance(other, tuple) else other)

        pairs = itertools.combinations(self.written.items(), 2)
        return {frozenset((one, other)) for ((one, x), v), ((other, y), w) in pairs if x == y and differ(v, w)}


def waits_in(steps):
    inner = (getattr(step, "then", ()) + getattr(step, "otherwise", ()) for step in steps)
    return tuple(each for step in steps if isinstance(step, Await) for each in step.on) + sum(map(waits_in, inner), ())


def after(world, method, *arguments):
    world = world.fork()
    getattr(world, method)(*arguments)
    return world


def inputs_of(project):
    written = {step.target for each in project.rules for step in _flat(each.then) if isinstance(step, Write)}
    written |= {step.target for each in project.machines for arrow in each.transitions for step in arrow.steps}
    return [each.var for each in project.variables if each.var in SWITCHES and (each.input or each.var not in written)]


def _flat(steps):
    return [
        each for step in steps for each in (step, *_flat(getattr(step, "then", ()) + getattr(step, "otherwise", ())))
    ]


def starts(project):
    options = [[each.initial.data] if each.initial else STATES for each in project.variables]
    variables = [each.var for each in project.variables]
    return [World(project, zip(variables, values, strict=True)) for values in itertools.product(*options)]


def successors(world):
    """Each next world, with whether it needs something from outside. Wakings are never lost on the way to one."""
    if jobs := world.jobs():
        return [(later, False) for job in jobs if not (later := after(world, "do", job)).overflowed]
    following = [(after(world, "wait", TICK), world.has_pattern)]
    if world.written or any(left % 1 == 0 for left in world.timers()) or (world.has_pattern and world.now % 1 == 0):
        return following
    changes = [(var, each) for var in inputs_of(world.project) for each in STATES if world.values[var] != each]
    outside = [after(world, "set", each) for each in changes] + [after(world, "emit", event) for event in EVENTS]
    outside += [after(world, "go")] if world.project.machines else []
    for each in outside:
        each.written[None, None] = "an instant has begun"
    return following + [(each, True) for each in outside]


def reachable(project, most):
    """Worlds in the order of their distance, each with whether its instant has had a race before its last step."""
    seen, pending = set(), [(world, False) for world in starts(project)]
    for world, raced in pending:
        if len(seen) < most and (key := (world.key(), frozenset(world.written.items()), raced)) not in seen:
            seen.add(key)
            yield world, raced
            pending += [
                (later, bool(later.written and world.racing()) and bool(world.jobs())) for later, _ in successors(world)
            ]


def first_races(project, most=3000):
    """Pairs that can be the first of an instant to race, alone. There may be more, if `most` worlds are too few."""
    return {pair for pairs in first_races_together(project, most) if len(pairs) == 1 for pair in pairs}


def first_races_together(project, most=3000):
    """The sets of pairs that one step can make the first of an instant to race."""
    return {frozenset(world.racing()) for world, raced in reachable(project, most) if not raced} - {frozenset()}


def can_loop(project, most=3000):
    """Whether a fair run of rules goes on with nothing from outside, other than a `while` that waits in each round."""
    graph, waiting = networkx.MultiDiGraph(), {}
    for world, _ in reachable(project, most):
        waiting[key := world.key()] = {(name, index is None) for name, index in world.jobs()}
        for job in world.jobs():
            if not (later := after(world, "do", job)).overflowed:
                graph.add_edge(key, later.key(), job=(job[0], job[1] is None))
        has_while = any(isinstance(step, While) for run in world.runs for step in run.steps)
        if not (world.jobs() or world.has_pattern or has_while) and world.timers():
            graph.add_edge(key, after(world, "wait", TICK).key(), job=None)
    for part in networkx.strongly_connected_components(graph):
        done = {job for *_, job in graph.subgraph(part).edges(data="job")} - {None}
        if done and set.intersection(*(waiting[key] for key in part)) <= done:
            return True
    return False


def overrides(project, most=3000):
    """The pairs in which the first rule's delayed write undoes what the second asked for during the delay."""
    found, seen = set(), set()
    pending = [(world, frozenset(), frozenset()) for world in starts(project)]
    for world, asleep, asked in pending:
        if len(seen) > most or (key := (world.key(), bool(world.written), asleep, asked)) in seen:
            continue
        seen.add(key)
        for job in world.jobs():
            name, later = job[0], world.fork()
            later.written = {(None, None): None}
            later.do(job)
            written = {var: each for (_, var), each in later.written.items() if var}
            fresh = job[1] is None and later.began
            if job[1] is not None:
                found |= {
                    (late, other) for late, other, var, each in asked if late == name and written.get(var, each) != each
                }
            is_over = fresh or name not in {run.rule.id for run in later.runs}
            kept = {
                each
                for each in asked
                if not (name in each[:2] and each[2] in written) and not (is_over and each[0] == name)
            }
            kept |= {(late, name, *each) for late in asleep - {name} for each in written.items()}
            pending += [] if later.overflowed else [(later, asleep - {name} if fresh else asleep, frozenset(kept))]
        for later, _ in () if world.jobs() else successors(world):
            sleeping = frozenset(run.rule.id for run in world.runs)
            pending.append((later, sleeping - {run.rule.id for run in later.runs if run.ready}, asked))
    return found


def follow(project, trace):
    """The worlds that the trace can end in. It fails if no reading of the trace has the states that it shows."""

    def shown(index):
        return {var: each.data for var, each in trace.values_at(index).items() if var in (*SWITCHES, COUNT)}

    first = {each.var: each.initial.data if each.initial else "off" for each in project.variables}
    known = {var: each for var, each in shown(0).items() if each is not None}
    now = next(
        (each.data for var, each in trace.scenario.start if var.name in ("time_of_day", "time since midnight")), 0
    )
    worlds = [World(project, first | known, now)]
    worlds[0].most_wakings = 100
    for index, step in enumerate(trace.steps[1:], 1):
        move = step.move
        if move.kind == "fire" and not move.fired:
            continue
        if move.kind == "fire" and move.fired[0].kind == "rule":
            worlds = [after(world, "do", job) for world in worlds for job in world.jobs() if job[0] == move.fired[0].id]
        else:
            action = ("wait", move.delay) if move.kind == "delay" else ("go",) if move.fired else ("emit", move.event)
            action = ("set", (move.values[0][0], move.values[0][1].data)) if action == ("emit", "") else action
            idle = (
                world for world in worlds if not world.jobs() and all(left >= move.delay for left in world.timers())
            )
            worlds = [after(world, *action) for world in idle]
        known = {var: each for var, each in shown(index).items() if each is not None}
        worlds = list(
            {
                (world.key(), *world.written.items()): world
                for world in worlds
                if known.items() <= world.values.items()
            }.values()
        )
        assert worlds, f"step {index}: {step.text}"
    return worlds
