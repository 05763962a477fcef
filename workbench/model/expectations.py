"""Baseline entries and acceptances: findings that a team already knows about. Both are saved in the project."""

from datetime import date
from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.findings import FindingKind, Severity

CASCADES: tuple[FindingKind, ...] = ("state_cascade", "state_env_cascade", "agent_loop_cascade")  # Can be intended.
CASCADES_ALLOWED: tuple[tuple[FindingKind, Severity], ...] = tuple((kind, "info") for kind in CASCADES)
EVADED = "Its property has since been changed, removed or made vacuous."  # Said of a violation that is not resolved.
# How far a finding stands in the way: not at all, as a possible error, or as a certain one.
Standing: TypeAlias = Literal["passing", "possible", "error"]


class KnownFinding(Struct, frozen=True):
    """An entry of the baseline. It tells new findings from old ones, and never changes a verdict."""

    identity: str
    kind: FindingKind
    message: str
    rules: tuple[str, ...] = ()
    standing: Standing | None = None  # When it was recorded, if that is known. It is not covered once it is worse.
    context: str | None = None  # Digests of the declarations and scripts that it rests on, if they were recorded.


class Acceptance(Struct, frozen=True):
    """A finding that stays visible and does not block, until it expires or its rules change in meaning."""

    finding: KnownFinding
    reason: str
    expires: date | None = None  # The last day on which it holds. Only a cascade that is intended has none.
    by_name: bool = False  # From format 1. It holds for the automations that have these ids, whatever they say.
