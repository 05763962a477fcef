"""What makes a finding the same finding in another version of a project.

An identity is `shape.part.part...`. The parts are digests of what the finding is about: the meaning of each of its
rules, its variable, and its states or property. No part holds a rule's id, place or description. The shape is the same
with every name left out, so it also survives the renaming of Things, variables and states.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import Any

from msgspec import NODEFAULT, Struct
from msgspec.structs import astuple, fields, replace

from workbench.model.expectations import KnownFinding
from workbench.model.expressions import And, InState, Or, Predicate, Var
from workbench.model.findings import Finding
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import Invoke

_DIRECTED = ("state_cascade", "state_env_cascade", "agent_loop_cascade", "authority_escalation", "escalation_chain")
# Fields that change nothing in what an element does.
_COSMETIC: dict[type, tuple[str, ...]] = {
    Rule: ("id", "thing", "description", "extra", "gaps", "entity", "blueprint"),
    Property: ("id",),
    State: ("label", "anonymous", "kept"),
    Transition: ("id", "kept"),
}
_NAMES: dict[type, tuple[str, ...]] = {
    Var: ("owner", "name"),
    Invoke: ("thing",),
    Agent: ("tenant", "name"),
    Predicate: ("tenant",),
    InState: ("machine", "state"),
    Property: ("parameters",),
    State: ("id", "parent"),
    Transition: ("source", "targets"),
}
_REMEMBERED = 20_000  # The check while editing asks for nearly the same identities after every edit.
_significant: dict[tuple[type, bool], list[tuple[str, object]]] = {}


class Identities:
    """The identities of findings in one project."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._rules = {rule.id: rule for rule in project.rules}

    def known(self, finding: Finding) -> KnownFinding:
        return KnownFinding(self.of(finding), finding.kind, finding.message, finding.rules)

    def of(self, finding: Finding) -> str:
        elements = tuple((self.part(ref), self.part(ref, named=False)) for ref in finding.elements)
        # Only its words tell such a finding from another on the same rules.
        bare = finding.kind == "project_check" or not (finding.rules or finding.elements or finding.variable)
        rules = tuple(map(self._rules.get, finding.rules))
        return _identity(finding.kind, finding.message if bare else "", rules, elements, finding.variable)

    def parts_in(self, sliced: Project) -> list[str]:
        """The digests of all the elements in a slice of the project."""
        return sorted({self.part(ref) for ref, _ in _subjects(sliced) if ref.kind != "effect"})

    def part(self, ref: Ref, named: bool = True) -> str:
        return _digest(self._meaning(ref, named))

    def _meaning(self, ref: Ref, named: bool) -> str:
        if ref.kind == "rule":
            return _canonical(self._rules.get(ref.id), named)
        if ref.kind == "property":
            return _canonical(self._elements.get(ref), named)
        machine = ref.id if ref.kind == "machine" else ref.owner
        # Without its name a state is told by its neighbours alone.
        context = machine if named else self._surroundings.get(ref, "")
        return repr((ref.kind, context, _canonical(self._elements.get(ref, ref.id if named else ""), named)))

    @cached_property
    def _elements(self) -> dict[Ref, object]:
        return dict(_elements_of(self._project))

    @cached_property
    def _surroundings(self) -> dict[Ref, str]:
        return {ref: text for machine in self._project.machines for ref, text in _surroundings(machine).items()}


@lru_cache(_REMEMBERED)
def _identity(
    kind: str, words: str, rules: tuple[Rule | None, ...], elements: tuple[tuple[str, str], ...], variable: Var | None
) -> str:
    digests = [*map(_rule_digests, rules), *elements]
    parts = [part for part, _ in digests] + ([_digest(_canonical(variable))] if variable else [])
    shapes = [shape for _, shape in digests]
    return ".".join((_digest(repr((kind, words, shapes if kind in _DIRECTED else sorted(shapes)))), *parts))


@lru_cache(_REMEMBERED)
def _rule_digests(rule: Rule | None) -> tuple[str, str]:
    return _digest(_canonical(rule)), _digest(_canonical(rule, named=False))


def nameless_digest(part: object) -> str:
    """A digest of any part of a project that survives the renaming of Things, variables and states."""
    return _digest(_canonical(part, named=False))


def exact_key(known: KnownFinding) -> tuple[str, ...]:
    """A key that is equal for findings about rules of the same meaning, whatever their ids."""
    shape, *parts = known.identity.split(".")
    if known.kind == "property_violated":  # Whichever rules its counterexample happens to fire.
        return (known.kind, *sorted(set(parts)))
    if known.kind == "project_check" or not parts:
        return (shape, *sorted(parts))
    return (known.kind, *(parts if known.kind in _DIRECTED else sorted(parts)))


def shape_key(known: KnownFinding) -> tuple[str, ...]:
    """A key that is equal for findings about the same rules, whatever their Things and variables are called."""
    return (known.identity.partition(".")[0], *sorted(known.rules))


def carry_over(before: Project, after: Project) -> Project:
    """Carries the identities of findings across a renaming.

    `after` is `before` with something renamed. Its baseline and acceptances go on naming the same findings.
    """
    if not (after.baseline or after.accepted):
        return after
    old, new = Identities(before), Identities(after)
    pairs = zip(_subjects(before), _subjects(after), strict=False)
    changed, ids = {}, {}
    for (old_ref, old_element), (new_ref, new_element) in pairs:
        if old_element != new_element or old_ref != new_ref:
            changed[old.part(old_ref)] = new.part(new_ref)
            if old_ref.kind == "rule":
                ids[old_ref.id] = new_ref.id
            for first, second in zip(_variables(old_element), _variables(new_element), strict=False):
                changed[_digest(_canonical(first))] = _digest(_canonical(second))

    def moved(known: KnownFinding) -> KnownFinding:
        identity = ".".join(changed.get(part, part) for part in known.identity.split("."))
        return replace(known, identity=identity, rules=tuple(ids.get(rule, rule) for rule in known.rules))

    return replace(
        after,
        baseline=after.baseline and tuple(map(moved, after.baseline)),
        accepted=tuple(replace(each, finding=moved(each.finding)) for each in after.accepted),
    )


def _subjects(project: Project) -> Iterator[tuple[Ref, object]]:
    yield from ((Ref("rule", rule.id), rule) for rule in project.rules)
    yield from _elements_of(project)
    yield from ((Ref("effect", str(position)), effect) for position, effect in enumerate(project.effects))


def _elements_of(project: Project) -> Iterator[tuple[Ref, object]]:
    yield from ((Ref("property", claim.id), claim) for claim in project.properties)
    for machine in project.machines:
        yield Ref("machine", machine.id), ""
        yield from ((Ref("state", state.id, machine.id), state) for state in machine.states)
        yield from ((Ref("transition", each.id, machine.id), each) for each in machine.transitions)


def _surroundings(machine: Machine) -> dict[Ref, str]:
    """A name-free description of each state, from the transitions up to three steps before and after it."""
    colours = {state.id: _canonical(state, named=False) for state in machine.states}
    labels = [_canonical(each, named=False) for each in machine.transitions]
    for _ in range(3):
        around = {state: [colour] for state, colour in colours.items()}
        for transition, label in zip(machine.transitions, labels, strict=True):
            for target in transition.targets:
                if transition.source in around and target in around:
                    around[transition.source].append(f"to {label} {colours[target]}")
                    around[target].append(f"from {label} {colours[transition.source]}")
        colours = {state: _digest(repr(sorted(seen))) for state, seen in around.items()}
    states = {Ref("state", state, machine.id): colour for state, colour in colours.items()}
    return states | {Ref("transition", t.id, machine.id): colours.get(t.source, "") for t in machine.transitions}


def _variables(part: object) -> Iterator[Var]:
    if isinstance(part, Var):
        yield part
    elif isinstance(part, Struct | tuple):
        for inner in part if isinstance(part, tuple) else astuple(part):
            yield from _variables(inner)
        if isinstance(part, Predicate):
            yield from _variables(part.meaning)


def _canonical(part: Any, named: bool = True) -> str:
    """A part of the model as text for a digest.

    Fields at their default are left out, so that a field added to the model changes no stored identity.
    """
    if isinstance(part, And | Or):
        return f"{type(part).__name__}({','.join(sorted(_canonical(each, named) for each in _operands(part)))})"
    if isinstance(part, Struct):
        held = ((name, getattr(part, name), default) for name, default in _fields(type(part), named))
        shown = (f"{name}={_canonical(value, named)}" for name, value, default in held if value != default)
        return f"{type(part).__name__}({','.join(shown)})"
    if isinstance(part, tuple):
        return f"({','.join(_canonical(each, named) for each in part)})"
    return ascii(part)


def _operands(part: And | Or) -> Iterable[object]:
    for operand in part.operands:
        yield from _operands(operand) if isinstance(operand, And | Or) and type(operand) is type(part) else (operand,)


def _fields(kind: type[Struct], named: bool) -> list[tuple[str, object]]:
    if (kind, named) not in _significant:
        skipped = _COSMETIC.get(kind, ()) + (() if named else _NAMES.get(kind, ()))
        _significant[kind, named] = sorted(
            (each.name, NODEFAULT if each.required else each.default)
            for each in fields(kind)
            if each.name not in skipped
        )
    return _significant[kind, named]


def _digest(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()
