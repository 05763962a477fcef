"""Keeps the outcomes of templates that are not understood from contradicting each other.

A run notes what the outcome of its test claims, and no later test has an outcome that excludes a noted claim. An
outside event wipes the notes. It stands for a change of the entities or of the time, so a term that a rule can change
gets none.
"""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from workbench.ir.lower.home.claims import Claim, claims_of
from workbench.ir.lower.home.companions import has_own_moments
from workbench.ir.lower.home.frames import Frame, World
from workbench.ir.lower.home.intermediate_steps import Exit, If, Later, Piece, Pieces, branch, is_set, walk_pieces
from workbench.ir.lower.home.interpreter import names_in
from workbench.ir.lower.home.literals import domain_of, state_of
from workbench.ir.lower.home.memos import memo
from workbench.ir.lower.home.symbols import is_sure
from workbench.language.printing import shortened
from workbench.model.events import Event
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Template,
    Value,
    Var,
    all_of,
    any_of,
    negation,
)
from workbench.model.rules import Rule
from workbench.model.steps import Raise, Stop, Write

# Home Assistant changes these along with runs, calls or other entities.
_DEPENDENT = ("automation", "script", "scene", "timer", "group", "person", "zone", "schedule", "calendar", "sun")


Claims: TypeAlias = dict[Claim, str]  # Each with its template.


def claimed(condition: Expr, test: Expr, frame: Frame) -> tuple[Claims, Claims]:
    """What it claims that the condition holds, and that it does not. `test` is its expansion."""
    if isinstance(condition, Compare | Value) or is_sure(test):
        return {}, {}
    return dict(_claims(condition, True, frame)), dict(_claims(condition, False, frame))


def registered(claims: Claims, pieces: Pieces, frame: Frame) -> Claims:
    """Enters the claims of a test in the table and gives them, unless the pieces that it guards only send messages."""
    if not claims or not any(map(_is_deed, walk_pieces(pieces))):
        return {}
    rule = frame.unit.author
    for claim, text in claims.items():
        frame.world.claims.add(claim, text, ((rule.id, each) for each in range(min(len(rule.on), 2))))
    return claims


def _is_deed(piece: Piece) -> bool:
    return piece.target.scope != "local" if isinstance(piece, Write) else isinstance(piece, Raise | Stop | Exit)


def _claims(condition: Expr, holds: bool, frame: Frame) -> Iterator[tuple[Claim, str]]:
    match condition:
        case And(parts) if holds:
            yield from (each for part in parts for each in _claims(part, True, frame))
        case Or(parts) if not holds:
            yield from (each for part in parts for each in _claims(part, False, frame))
        case Not(operand) if holds:
            yield from _claims(operand, False, frame)
        case Template(text) if not frame.is_open:
            variables = {name: frame.variables[name].value for name in names_in(text) if name in frame.variables}
            yield from ((each, text) for each in claims_of(text, variables, holds))


def consistent_if(plain: If, ours: Claims, theirs: Claims, frame: Frame) -> Piece:
    """The branch, but so that it takes no arm whose claims contradict an earlier test."""
    world = frame.world
    if not registered(ours | theirs, [plain], frame):
        return plain
    flag = frame.local("outcome")

    def make() -> Pieces:
        never, always = is_excluded(ours, world), is_excluded(theirs, world)
        if never == always == FALSE:
            return [plain]
        guess = plain._replace(then=[Write(flag, TRUE)], otherwise=[Write(flag, FALSE)])
        arms = [*noting(ours, world), *plain.then], [*noting(theirs, world), *plain.otherwise]
        return [guess, *branch(any_of((always, all_of((is_set(flag), negation(never))))), *arms)]

    return Later(make, [plain])


def is_excluded(claims: Iterable[Claim], world: World) -> Expr:
    """For the second pass: whether a claim is noted that contradicts one of these."""
    rivals = dict.fromkeys(rival for each in claims for rival in _rivals(each, world))
    return any_of(is_set(_note(each, world)) for each in rivals)


def noting(claims: Iterable[Claim], world: World) -> list[Write]:
    """For the second pass: the steps that note those of the claims which another contradicts."""
    return [Write(_note(each, world), TRUE) for each in claims if _rivals(each, world)]


def wiping_rules(world: World) -> Iterator[Rule]:
    for term, claims in world.claims.by_term.items():
        if notes := noting(claims, world):
            name = f"a part of {shortened(' '.join(world.claims.templates[term].split()))} changes by itself"
            steps = tuple(Write(each.target, FALSE) for each in notes)
            yield Rule(name, then=steps, on=(Event(name),), passive=True)


def _note(claim: Claim, world: World) -> Var:
    return memo("a template", f"claim {world.claims.numbers[claim]}")


def _rivals(claim: Claim, world: World) -> list[Claim]:
    rivals = world.claims.rivals(claim)
    return rivals if rivals and all(_changes_alone(each, world) for each in claim.term.entities) else []


def _changes_alone(entity: str, world: World) -> bool:
    """Whether it changes only by outside events of its own."""
    known, state = world.entities[entity], state_of(entity)
    if domain_of(entity) in _DEPENDENT or known.is_template or known.members is not None:
        return False
    if has_own_moments(state, world) or world.may_report(state) or entity in world.affected:
        return False
    # An unknown target or scene may reach an entity of any domain that has actions.
    is_reached = not world.entities.is_only_measured(entity) and any(each.unknowns for each in world.units.values())
    return not (is_reached or world.links.is_written(entity) or world.commanded.get(entity))
