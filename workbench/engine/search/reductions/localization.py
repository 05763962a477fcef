"""Over-approximates a project by the rules and machines near a condition. What the others write becomes an input."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from msgspec.structs import replace

from workbench.model.expressions import TRUE, Arithmetic, Expr, InState, Value, Var, walk
from workbench.model.footprints import machine_expressions, machine_steps, rule_expressions
from workbench.model.machines import HISTORIES, TOP, Machine
from workbench.model.project import Project
from workbench.model.rules import Rule, Variable, fits
from workbench.model.steps import Branch, Write, expressions_in, flatten

_MOST_ROUNDS = 3


class _Component:
    """A rule or a machine. It cannot do without the providers of what it `requires`; what it only `reads` may vary."""

    def __init__(self, position: int, source: Rule | Machine) -> None:
        self.position = position
        self.source = source
        self.steps = list(flatten(source.then if isinstance(source, Rule) else machine_steps(source)))
        self.provides: list[Hashable] = [step.target for step in self.steps if isinstance(step, Write)]
        self.requires: list[Hashable] = []
        if isinstance(source, Rule):
            self.reads = _keys(rule_expressions(source))
            return
        self.reads = _keys(machine_expressions(source))
        events = [("event", event) for each in source.transitions for event in each.events]
        # Several inputs change one by one, which an invariant could forbid although it allows them all at once.
        bounds = [*(state.invariant for state in source.states), *(each.after or TRUE for each in source.transitions)]
        self.provides += [source.id, *events]
        # No input changes between the first steps of one machine and those of the next.
        initials = {state.id for state in source.states if state.kind in ("initial", *HISTORIES)}
        first = [step for each in source.transitions if each.source in initials for step in each.steps]
        first += [step for state in source.states for step in state.entry]
        self.requires = [*events, *_keys(bounds), *_keys(expressions_in(first))]


class Localization:
    """Builds over-approximations from the parts near a condition.

    For projects of level-triggered rules and plain machines, which affect each other only as their text shows.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._declarations = {each.var: each for each in project.variables}
        sources: list[Rule | Machine] = [*project.rules, *project.machines]
        self._components = [_Component(*each) for each in enumerate(sources)]
        self._providers: dict[Hashable, list[_Component]] = defaultdict(list)
        self._fixed: set[Hashable] = set()  # Variables for which no input can stand.
        self._counters: set[Var] = set()  # They may leave their ranges.
        for component in self._components:
            for key in dict.fromkeys(component.provides):
                self._providers[key].append(component)
            for step in (step for step in component.steps if isinstance(step, Write)):
                self._fixed.update([] if self._stays_in_type(step) else [step.target])
                self._counters.update([step.target] if isinstance(step.value, Arithmetic) else [])
        self.applies = (
            not (project.effects or project.settings.priority_arbitrates or project.tools or project.initially != TRUE)
            and not project.beside_automations
            and not any(rule.is_automation or rule.agent for rule in project.rules)
            and all(map(_is_plain, project.machines))
            and all(type(step) in (Write, Branch) for each in self._components for step in each.steps)
        )

    def around(self, condition: Expr) -> Iterator[Project]:
        """Growing parts of the project, each with the writers of what the one before it reads. None is the whole."""
        kept: dict[int, _Component] = {}
        wanted = _keys([condition])
        for _ in range(_MOST_ROUNDS):
            before, seen = len(kept), set(wanted)
            for key in wanted:
                for component in self._providers.get(key, ()):
                    if component.position not in kept:
                        kept[component.position] = component
                        needed = (each for each in component.reads if not isinstance(each, Var) or each in self._fixed)
                        fresh = {*component.requires, *needed} - seen
                        seen |= fresh
                        wanted += fresh
            if len(kept) in (before, len(self._components)):
                return
            wanted = list({key for component in kept.values() for key in component.reads})
            yield self._part(kept, wanted)

    def _part(self, kept: dict[int, _Component], read: list[Hashable]) -> Project:
        sources = [kept[position].source for position in sorted(kept)]
        inputs = {
            var: self._as_input(var)
            for var in read
            if isinstance(var, Var) and any(each.position not in kept for each in self._providers.get(var, ()))
        }
        return replace(
            self._project,
            rules=tuple(each for each in sources if isinstance(each, Rule)),
            machines=tuple(each for each in sources if isinstance(each, Machine)),
            variables=tuple((self._declarations | inputs).values()),
        )

    def _declaration(self, var: Var) -> Variable:
        return self._declarations.get(var) or Variable(var)

    def _as_input(self, var: Var) -> Variable:
        declared = replace(self._declaration(var), input=True)
        return replace(declared, low=None, high=None) if var in self._counters else declared

    def _stays_in_type(self, step: Write) -> bool:
        """Whether the input that stands for the target can take every value that the step may write."""
        declared, value = self._declaration(step.target), step.value
        if declared.type == "clock" or step.target.scope in ("state", "hidden"):
            return False
        if isinstance(value, Value):
            return value.kind != "unset" and fits(declared, value)
        match value:
            case Arithmetic("+" | "-", step.target, Value("integer")):
                return declared.type == "integer" and declared.initial is not None
        return False


def _keys(expressions: Iterable[Expr]) -> list[Hashable]:
    nodes = (node for each in expressions for node in walk(each))
    return [node.machine if isinstance(node, InState) else node for node in nodes if isinstance(node, Var | InState)]


def _is_plain(machine: Machine) -> bool:
    return not (
        machine.run_to_completion
        or machine.instance_of
        or machine.agent
        or any(each.eager for each in machine.transitions)
        or any(each.committed or each.rates or (each.kind == "final" and each.parent != TOP) for each in machine.states)
    )
