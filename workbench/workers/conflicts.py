"""Questions about one level-triggered rule or two, in variables that are only numbers."""

from functools import cache
from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from workbench.model.expressions import Expr, Number, Value, Var
from workbench.model.plain import PlainStep
from workbench.model.rules import Variable
from workbench.workers.jobs import Job

# The topics of `maude/conflicts.maude`.
Topic: TypeAlias = Literal[
    "fires",
    "firesAt",
    "deadArm",
    "overwrites",
    "unapproved",
    "abroad",
    "meet",
    "clash",
    "calls",
    "shadows",
    "reshapes",
    "enables",
    "escalates",
    "covers",
]


@cache
def numbered(position: int) -> Var:
    return Var("hidden", "", str(position))


class NumberedRule(Struct, frozen=True, gc=False):
    """A rule in plain form over numbered variables."""

    when: Expr
    then: tuple[PlainStep, ...] = ()
    priority: int = 0
    authority: Number = 0


class ConflictQuestion(Struct, frozen=True, gc=False):
    kind: Literal["alone", "together", "overlap"]
    rules: tuple[NumberedRule, ...]
    variables: int
    declarations: tuple[Variable, ...] = ()
    authority_at: int | None = None  # The position of the authority level, if the condition reads it.


class Hit(Struct, frozen=True, gc=False):
    """A claim that holds or, if it is not `certain`, that could not be decided."""

    topic: Topic
    by_second: bool
    subject: Number  # The position of a variable, call or arm; for `firesAt` a level.
    values: tuple[Value, ...] = ()
    witness: tuple[tuple[int, Value], ...] = ()
    certain: bool = True


Answer: TypeAlias = tuple[Hit, ...]


class Examine(Job[list[Answer]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.conflicts:examine"

    questions: list[ConflictQuestion]
    jurisdictions: tuple[str, ...] | None
