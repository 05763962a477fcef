"""Findings, and the table of their kinds."""

from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.expressions import Value, Var
from workbench.model.refs import Ref
from workbench.model.traces import Scenario

Severity: TypeAlias = Literal["error", "warning", "info"]
Cause: TypeAlias = Literal["restart", "dropout", "dropped_trigger", "cancelled_run", "endless_wait", "no_undo"]
FindingKind: TypeAlias = Literal[
    "state_conflict",
    "env_conflict",
    "state_cascade",
    "state_env_cascade",
    "tool_call_conflict",
    "capability_shadowing",
    "pack_tool_composition_mismatch",
    "agent_loop_cascade",
    "authority_escalation",
    "sovereignty_violation",
    "approval_gate_bypass",
    "missing_capability",
    "exfiltration_path",
    "uneven_risk",
    "loop",
    "property_violated",
    "never_fires",
    "redundant",
    "stale_override",
    "vacuous",
    "bad_target",
    "left_on",
    "fires_on_reconnect",
    "dead_wait",
    "shadowed_branch",
    "snapshot_overwritten",
    "overwritten_write",
    "mixed_number_spelling",
    "likely_misspelling",
    "escalation_chain",
    "no_jurisdiction_list",
    "dead_end",
    "missing_initial",
    "time_lock",
    "unreachable",
    "cannot_finish",
    "overlapping_guards",
    "dead_transition",
    "unhandled_event",
    "project_check",
]

SEVERITY_RANKS: dict[Severity | None, int] = {"error": 0, "warning": 1, "info": 2, None: 3}  # The worst comes first.
FOLD_AFTER = 50  # Past this many findings of one kind on one variable, the rest are folded into one.

PITFALLS: tuple[FindingKind, ...] = (
    "bad_target",
    "left_on",
    "fires_on_reconnect",
    "dead_wait",
    "shadowed_branch",
    "snapshot_overwritten",
)


class KindInfo(Struct, frozen=True):
    title: str
    severity: Severity


KINDS: dict[FindingKind, KindInfo] = {
    "state_conflict": KindInfo("Conflicting writes", "error"),
    "env_conflict": KindInfo("Opposed effects", "error"),
    "state_cascade": KindInfo("Cascade", "error"),
    "state_env_cascade": KindInfo("Cascade through the environment", "error"),
    "tool_call_conflict": KindInfo("Conflicting tool calls", "error"),
    "capability_shadowing": KindInfo("Capability granted twice", "error"),
    "pack_tool_composition_mismatch": KindInfo("Capability shapes differ", "error"),
    "agent_loop_cascade": KindInfo("Grant enables a rule", "error"),
    "authority_escalation": KindInfo("Authority escalation", "error"),
    "sovereignty_violation": KindInfo("Jurisdiction not allowed", "error"),
    "approval_gate_bypass": KindInfo("Approval bypassed", "error"),
    "missing_capability": KindInfo("Capability not granted", "error"),
    "exfiltration_path": KindInfo("Private data can be sent out", "error"),
    "uneven_risk": KindInfo("Risk differs between calls", "warning"),
    "loop": KindInfo("Endless loop", "error"),
    "property_violated": KindInfo("Property violated", "error"),
    "bad_target": KindInfo("Wrong target", "error"),
    "left_on": KindInfo("Left on", "warning"),
    "fires_on_reconnect": KindInfo("Fires on reconnect", "warning"),
    "dead_wait": KindInfo("Wait can only time out", "warning"),
    "shadowed_branch": KindInfo("Shadowed branch", "warning"),
    "snapshot_overwritten": KindInfo("Snapshot overwritten", "warning"),
    "never_fires": KindInfo("Never fires", "warning"),
    "redundant": KindInfo("Redundant rule", "warning"),
    "stale_override": KindInfo("Stale delayed write", "warning"),
    "vacuous": KindInfo("Vacuous property", "warning"),
    "overwritten_write": KindInfo("Overwrites its own write", "warning"),
    "mixed_number_spelling": KindInfo("Number spelled two ways", "warning"),
    "likely_misspelling": KindInfo("Likely misspelling", "warning"),
    "escalation_chain": KindInfo("Escalation through a chain", "warning"),
    "no_jurisdiction_list": KindInfo("No jurisdiction list", "warning"),
    "dead_end": KindInfo("Dead end", "error"),
    "missing_initial": KindInfo("No initial state", "error"),
    "time_lock": KindInfo("Time lock", "error"),
    "unreachable": KindInfo("Unreachable state", "warning"),
    "cannot_finish": KindInfo("Cannot finish", "warning"),
    "overlapping_guards": KindInfo("Overlapping guards", "warning"),
    "dead_transition": KindInfo("Transition never taken", "warning"),
    "unhandled_event": KindInfo("Event never handled", "warning"),
    "project_check": KindInfo("Project check", "error"),
}


class Finding(Struct, frozen=True, gc=False):
    kind: FindingKind
    severity: Severity
    message: str  # One plain sentence.
    rules: tuple[str, ...] = ()  # The cause comes first.
    variable: Var | None = None
    values: tuple[Value, ...] = ()
    example: Scenario | None = None  # `Verifier.example` replays it into a trace.
    elements: tuple[Ref, ...] = ()  # The machines, states, transitions or property that it is about.
    folded: bool = False  # It stands for all further findings of its kind on its variable.
    implicated: tuple[str, ...] = ()  # Rules that it withholds without naming them: a property's slice.
    accepted: str = ""  # The reason for which the project accepts it.
    known: bool = False  # The baseline has it.
    certain: bool = True  # False if it needs some outcome of what is not understood. It is then called possible.
    unknowns: tuple[str, ...] = ()  # What a possible finding depends on, each as a short phrase or a quoted text.
    cause: Cause | None = None  # Why something is left on.
    is_relayed: bool = False  # Of a race: its first rule can set off its second, and not the other way round.
    parts: "tuple[Finding, ...]" = ()  # The findings of one cause that it stands for. Its example is of the first.

    @property
    def blocks(self) -> bool:
        """Whether it withholds its rules. A possible error does so too, as `unverified` and not as a conflict."""
        return self.severity == "error" and not self.accepted

    @property
    def label(self) -> str:
        """Its severity in words, such as "error" or "possible warning"."""
        return self.severity if self.certain else f"possible {self.severity}"

    @property
    def explanation(self) -> str:
        """The message, followed by the unknowns that it does not name itself."""
        unnamed = [each for each in self.unknowns if each not in self.message]
        return f"{self.message} This depends on what is not known: {'; '.join(unnamed)}." if unnamed else self.message
