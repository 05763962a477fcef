"""Generated rule sets and machines, each at any size."""

from msgspec.structs import replace

from tests.sketch import machine, project, state, variable


def _rule(name, thing, trigger, *write):
    return {"id": name, "thing_id": thing, "trigger": trigger, "actions": [["set_prop", *write]]}


def fleet(count, spread=0):
    """Vehicles with two clashing rules each. With a spread no two rules have the same shape."""
    occasions = (("low", "prop_lt", "battery", 20, "charger"), ("day", "prop_gte", "hour", 9, "dock"))
    return [
        _rule(
            f"cart{serial}-{name}", f"cart{serial}", [test, key, limit + serial * spread], f"cart{serial}", "goal", goal
        )
        for serial in range(count // 2)
        for name, test, key, limit, goal in occasions
    ]


def unlike(count):
    return fleet(count, spread=1)


def relay(count):
    """One connected chain, in which each rule enables the next."""
    return [_rule(f"r{at}", f"t{at}", ["prop_eq", "state", "on"], f"t{at + 1}", "state", "on") for at in range(count)]


def table(count):
    """Rules that all write one variable, and exclude each other."""
    return [_rule(f"r{at}", "dial", ["prop_eq", "position", at], "hub", "mode", at) for at in range(count)]


def fischer(count, write="a", wait="b"):
    """The two times are parameters if they are names."""

    def process(number):
        x = f"x{number}"
        lines = ["* -> idle", f"idle -> ask: [turn == 0] / {x} := 0", f"ask -> wait: / turn := {number}; {x} := 0"]
        lines += [f"wait -> ask: [turn == 0] / {x} := 0", f"wait -> in: [{x} > {wait} and turn == {number}]"]
        chart = machine(
            f"p{number}", *lines, "in -> idle: / turn := 0", states=[state("ask", invariant=f"{x} <= {write}")]
        )
        return chart, variable(x, "clock")

    parameters = [variable(name, "parameter", low=0) for name in (write, wait) if name.isalpha()]
    processes = [part for number in range(1, count + 1) for part in process(number)]
    return project(*processes, *parameters, variable("turn", "integer", 0), "never p1 is in and p2 is in")


def told_apart(sketch):
    """With an idle state of its own, no machine is the twin of another."""
    padded = (replace(each, states=(*each.states, state(f"spare of {each.id}", "final"))) for each in sketch.machines)
    return replace(sketch, machines=tuple(padded))


def maze(count):
    """A plain machine with two ways out of each state, and a property that needs all of it."""
    lines = [f"s{at} -> s{(at * factor + 1) % count}: e{factor}" for at in range(count) for factor in (1, 7)]
    return project(machine("m", "* -> s0", *lines), "no deadlock")


def dial(name, positions):
    return machine(name, "* -> s0", *(f"s{at} -> s{(at + 1) % positions}" for at in range(positions)))
