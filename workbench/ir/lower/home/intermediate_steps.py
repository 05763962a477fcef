"""The form that steps have between the two passes of the expansion, and its conversion to core steps.

The first pass reads each rule alone. What depends on the other rules is left as a `Later` for the second pass.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from workbench.ir.lower.home.symbols import Symbol, arms_of
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var, all_of, negation
from workbench.model.steps import Branch, Step, While, Write


class If(NamedTuple):
    test: Expr
    then: "Pieces"
    otherwise: "Pieces" = ()
    implied: bool = True


class Loop(NamedTuple):
    test: Expr
    body: "Pieces"


class ExitScope(NamedTuple):
    """What an Exit with the same flag leaves."""

    flag: Var
    body: "Pieces"


class Exit(NamedTuple):
    flag: Var


class Later(NamedTuple):
    """Steps that only the second pass can settle.

    `usual` is what it is about, from which the first pass learns what is read and written.
    """

    make: "Callable[[], Pieces]"
    usual: "Pieces" = ()


Piece: TypeAlias = Step | If | Loop | ExitScope | Exit | Later
Pieces: TypeAlias = Sequence[Piece]


def branch(test: Expr, then: Pieces, otherwise: Pieces = ()) -> list[Piece]:
    if test in (TRUE, FALSE):
        return list(then if test == TRUE else otherwise)
    return [If(test, then, otherwise)] if then or otherwise else []


def by_cases(symbol: Symbol, make: Callable[[Symbol], Pieces]) -> list[Piece]:
    """The pieces for each value that the symbol can have."""
    pieces: list[Piece] = []
    for test, made in reversed([(test, make(value)) for test, value in arms_of(symbol)]):
        pieces = branch(test, made, pieces)
    return pieces


def is_set(flag: Var) -> Expr:
    return Compare("==", flag, TRUE)


def walk_pieces(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        yield piece
        if isinstance(piece, If):
            yield from walk_pieces(piece.then)
            yield from walk_pieces(piece.otherwise)
        elif isinstance(piece, Loop | ExitScope):
            yield from walk_pieces(piece.body)
        elif isinstance(piece, Later):
            yield from walk_pieces(piece.usual)


def core_steps(pieces: Pieces) -> tuple[Step, ...]:
    """Turns pieces into core steps, in the second pass. Every Exit must be inside its Region."""
    return _as_steps(_resolved(pieces))


def _resolved(pieces: Pieces) -> list[Piece]:
    result: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, Later):
            result += _resolved(piece.make())
        elif isinstance(piece, If):
            result.append(If(piece.test, _resolved(piece.then), _resolved(piece.otherwise), piece.implied))
        elif isinstance(piece, Loop):
            result.append(Loop(piece.test, _resolved(piece.body)))
        elif isinstance(piece, ExitScope):
            body = _resolved(piece.body)
            result += (
                [Write(piece.flag, FALSE), *_without_exits(body, piece.flag)] if _exits(body, piece.flag) else body
            )
        else:
            result.append(piece)
    return result


def _exits(pieces: Pieces, flag: Var) -> bool:
    return any(isinstance(each, Exit) and each.flag == flag for each in walk_pieces(pieces))


def _always_exits(pieces: Pieces) -> bool:
    return any(
        isinstance(each, Exit) or (isinstance(each, If) and _always_exits(each.then) and _always_exits(each.otherwise))
        for each in pieces
    )


def _without_exits(pieces: Pieces, flag: Var) -> list[Piece]:
    """Replaces each exit by setting the flag. What follows is moved into the other arm, or else guarded by the flag."""
    goes_on = negation(is_set(flag))
    for index, piece in enumerate(pieces):
        if not _exits([piece], flag):
            continue
        before, rest = list(pieces[:index]), list(pieces[index + 1 :])
        if isinstance(piece, If):
            then, otherwise = list(piece.then), list(piece.otherwise)
            if _always_exits(then):
                otherwise, rest = otherwise + rest, []
            elif _always_exits(otherwise):
                then, rest = then + rest, []
            piece = If(piece.test, _without_exits(then, flag), _without_exits(otherwise, flag), piece.implied)
        elif isinstance(piece, Loop):
            piece = Loop(all_of((goes_on, piece.test)), _without_exits(piece.body, flag))
        else:
            return [*before, Write(flag, TRUE)]
        return [*before, piece, *branch(goes_on, _without_exits(rest, flag))]
    return list(pieces)


def _as_steps(pieces: Pieces) -> tuple[Step, ...]:
    steps: list[Step] = []
    for piece in pieces:
        if isinstance(piece, If):
            steps.append(Branch(piece.test, _as_steps(piece.then), _as_steps(piece.otherwise), piece.implied))
        elif isinstance(piece, Loop):
            steps.append(While(piece.test, _as_steps(piece.body)))
        else:
            assert not isinstance(piece, ExitScope | Exit | Later)
            steps.append(piece)
    return tuple(steps)
