"""Under run to completion, a test of a state among the steps sees each state come and go, as SCXML's In() does."""

from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Compare, Expr, InState, Var, walk
from workbench.model.footprints import machine_steps
from workbench.model.machines import Machine, State
from workbench.model.steps import Write, expressions_in, rewrite_steps


def with_live_tests(machine: Machine) -> Machine:
    """Replaces the tests of states among a machine's steps by flags.

    Each state that steps test gets a flag, set before its entry steps and cleared after its exit steps.
    """
    if not machine.run_to_completion:
        return machine
    flags: dict[Expr, Var] = {
        node: Var("state", machine.id, f"in {node.state!r}")
        for expression in expressions_in(machine_steps(machine))
        for node in walk(expression)
        if isinstance(node, InState) and node.machine == machine.id
    }
    if not flags:
        return machine

    def live(node: Expr) -> Expr:
        return Compare("==", flags[node], TRUE) if node in flags else node

    def flagged(state: State) -> State:
        entry, leaving = rewrite_steps(state.entry, live), rewrite_steps(state.exit, live)
        if flag := flags.get(InState(machine.id, state.id)):
            entry, leaving = (Write(flag, TRUE), *entry), (*leaving, Write(flag, FALSE))
        return replace(state, entry=entry, exit=leaving)

    transitions = tuple(replace(each, steps=rewrite_steps(each.steps, live)) for each in machine.transitions)
    return replace(machine, states=tuple(map(flagged, machine.states)), transitions=transitions)
