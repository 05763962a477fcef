"""Findings that a team already knows about. Both kinds are saved in the project, so that the team shares them."""

from datetime import date

from msgspec import Struct

from workbench.model.findings import FindingKind

CASCADES: tuple[FindingKind, ...] = ("state_cascade", "state_env_cascade", "agent_loop_cascade")  # Can be intended.


class KnownFinding(Struct, frozen=True):
    """An entry of the baseline. It tells new findings from old ones, and never changes a verdict."""

    identity: str
    kind: FindingKind
    message: str
    rules: tuple[str, ...] = ()


class Acceptance(Struct, frozen=True):
    """A finding that stays visible and does not block, until it expires or its rules change in meaning."""

    finding: KnownFinding
    reason: str
    expires: date | None = None  # The last day on which it holds. Only a cascade that is intended has none.
