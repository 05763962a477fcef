"""Random networks of timed automata, too large for the region oracle, as projects and in TChecker's format."""

import random

from tests.sketch import machine, project, state, variable

TESTS = ["<", "<=", "==", ">=", ">"]


class RandomAutomata:
    """Each machine has a clock. All share `n`, and some an event. With `twins`, all but the first are alike."""

    def __init__(self, seed, timed=True, twins=False):
        chance = self._chance = random.Random(seed)
        self.names = [f"m{at}" for at in range(chance.randint(3, 4))]
        self._timed, self._twins = timed, twins
        self._unit = chance.choice([1, 1, 1, 700, 20_000])
        self.machines = {name: self._machine(at) for at, name in enumerate(self.names)}
        if twins:
            self.machines.update(dict.fromkeys(self.names[2:], self.machines["m1"]))
        self.goal = ("m0", chance.randint(1, 3)), chance.randrange(3)

    def _machine(self, position):
        chance = self._chance

        def bound(low=0):
            return chance.randint(low, 5) * self._unit

        def edge(source, target):
            guard = [f"CLOCK {chance.choice(TESTS)} {bound()}"] * (self._timed and chance.random() < 0.5)
            guard += [f"x0 {chance.choice(TESTS)} {bound()}"] * (self._timed and chance.random() < 0.1)
            guard += [f"n {chance.choice(['==', '!='])} {chance.randrange(3)}"] * (chance.random() < 0.4)
            guard += [f"owner == {chance.choice(['0', 'ID'])}"] * (chance.random() < 0.2)
            steps = [f"CLOCK = {chance.choice([0, 0, 0, self._unit])}"] * (self._timed and chance.random() < 0.6)
            steps += [f"n = {chance.randrange(3)}"] * (chance.random() < 0.3)
            steps += [f"owner = {chance.choice(['0', 'ID'])}"] * (chance.random() < 0.2)
            shares = not self._twins and position < 2 and chance.random() < 0.2
            return source, target, "both" if shares else "", guard, steps

        invariants = [f"CLOCK <= {bound(1)}" if self._timed and chance.random() < 0.5 else "" for _ in range(4)]
        edges = [edge(at, (at + 1) % 4) for at in range(4)]
        edges += [edge(chance.randrange(4), chance.randrange(4)) for _ in range(chance.randrange(3))]
        return invariants, edges, {at for at in (1, 2, 3) if self._timed and chance.random() < 0.08}

    def _own(self, name, text):
        return text.replace("CLOCK", f"x{name[1:]}").replace("ID", str(int(name[1:]) + 1))

    def project(self, kind="never"):
        machines = []
        for name, (invariants, edges, urgent) in self.machines.items():
            lines = [
                f"s{source} -> s{target}: {event} [{' and '.join(guard) or 'true'}] / {'; '.join(steps)}"
                for source, target, event, guard, steps in edges
            ]
            lines = [self._own(name, line).replace(" = ", " := ") for line in lines]
            states = [
                state(f"s{at}", invariant=self._own(name, invariants[at]), urgent=at in urgent) for at in range(4)
            ]
            machines.append(machine(name, "* -> s0", *lines, "no -> no: / n := 0; owner := 0", states=states))
        (name, place), count = self.goal
        claims = {
            "never": f"never {name} is s{place} and n == {count}",
            "deadlock": "no deadlock",
            "eventually": f"eventually {name} is s{place}",
            "leads": f"{name} is s{place} leads to not {name} is s{place}",
            "within": f"{name} is s{place} leads to not {name} is s{place} within {4 * self._unit}",
        }
        clocks = [variable(f"x{at}", "clock") for at in range(len(self.names)) if self._timed]
        return project(*machines, *clocks, variable("n", "integer", 0), variable("owner", "integer", 0), claims[kind])

    def tchecker(self):
        """The label `seen` is reachable exactly if the property `never` is violated."""
        lines = ["system:random", "event:tau", "event:both", "int:1:0:2:0:n", "int:1:0:9:0:owner"]
        lines += [f"clock:1:x{at}" for at in range(len(self.names))]
        for name, (invariants, edges, urgent) in self.machines.items():
            lines.append(f"process:{name}")
            for at, invariant in enumerate(invariants):
                marks = ["initial: "] * (at == 0) + ["urgent: "] * (at in urgent)
                marks += [f"invariant: {invariant}"] * bool(invariant)
                lines.append(self._own(name, f"location:{name}:s{at}{{{' : '.join(marks)}}}"))
            for source, target, event, guard, steps in edges:
                marks = [f"provided: {' && '.join(guard)}"] * bool(guard) + [f"do: {'; '.join(steps)}"] * bool(steps)
                lines.append(
                    self._own(name, f"edge:{name}:s{source}:s{target}:{event or 'tau'}{{{' : '.join(marks)}}}")
                )
        sharing = [name for name, (_, edges, _) in self.machines.items() if any(edge[2] for edge in edges)]
        lines += ["sync:m0@both:m1@both"] * (len(sharing) == 2)
        lines += ["process:watch", "location:watch:a{initial:}", "location:watch:b{labels: seen}", "event:look"]
        lines.append(f"edge:watch:a:b:look{{provided: n == {self.goal[1]}}}")
        lines += [f"edge:m0:s{self.goal[0][1]}:s{self.goal[0][1]}:look", "sync:m0@look:watch@look"]
        return "\n".join(lines) + "\n"
