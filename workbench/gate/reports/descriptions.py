"""What each kind of finding means and what to do about it, for reports that are read away from the manual."""

_INTEND = "If that is the design, mark the cascade as intended, or allow all cascades."
_EXCLUDE = "Make the conditions exclude each other, or join the rules into one with a branch."

DESCRIPTIONS: dict[str, tuple[str, str]] = {
    "state_conflict": ("Two rules can fire at once and write different values to one variable.", _EXCLUDE),
    "env_conflict": ("Two rules can fire at once with opposed effects on the environment.", _EXCLUDE),
    "state_cascade": ("One rule's write to a Thing makes another rule fire.", _INTEND),
    "state_env_cascade": ("One rule's effect on the environment makes another rule fire.", _INTEND),
    "tool_call_conflict": ("Two rules of one agent can call a tool at once with different arguments.", _EXCLUDE),
    "capability_shadowing": (
        "Two rules of one tenant and equal priority grant the same capability.",
        "Remove one grant, or raise one rule's priority.",
    ),
    "pack_tool_composition_mismatch": (
        "Two rules of one tenant grant a capability in different shapes.",
        "Use one shape in both.",
    ),
    "agent_loop_cascade": ("One rule's grant makes another rule fire.", _INTEND),
    "authority_escalation": (
        "A rule's grant enables a rule that needs more authority.",
        "Raise the authority of the granting rule.",
    ),
    "sovereignty_violation": (
        "A tool call runs in a jurisdiction that is not allowed.",
        "Move the call, or extend the list of jurisdictions.",
    ),
    "approval_gate_bypass": (
        "A call that needs an approval can be reached without one.",
        "Put the approval before the call on every way to it.",
    ),
    "missing_capability": (
        "A tool can be called while the capability that it needs is not granted.",
        "Grant the capability first, or test for it in the rule's condition.",
    ),
    "exfiltration_path": (
        "An agent can read untrusted input and private data, and then send something out.",
        "Require an approval for the outgoing call, or split the work between agents.",
    ),
    "uneven_risk": (
        "One tool is treated as high impact in some calls and not in others.",
        "Declare the tool, with its risk and its approval.",
    ),
    "loop": ("Rules can keep firing for ever with no further outside event.", "Add a condition that ends the cycle."),
    "property_violated": (
        "There is a run in which a stated property fails.",
        "Step through the counterexample, and guard the rule or transition that leads there.",
    ),
    "never_fires": (
        "A rule's condition or one of its branches can never hold.",
        "Correct the condition, or declare the variable that it waits for as an input.",
    ),
    "redundant": ("A rule adds nothing to what another does, or two toggles cancel out.", "Remove one of the rules."),
    "stale_override": (
        "A delayed write lands although something asked for another value during the delay.",
        "Test the condition again after the delay, or let the new event restart the rule.",
    ),
    "vacuous": (
        "A property holds only because its premise, or a part of it, can never be true.",
        "Check its names and values, and whether the rules can reach the premise.",
    ),
    "bad_target": (
        "A call has no target where it needs one, or one that the action cannot act on.",
        "Correct the target or the action.",
    ),
    "left_on": (
        "Something that the automations switch on, and mean to undo, can stay on.",
        "Undo it in an automation of its own that also runs after a restart.",
    ),
    "fires_on_reconnect": (
        "A device that comes back from being unavailable starts a run that unlocks, opens or toggles something.",
        "Give the trigger a `from` or a `not_from` that rules out `unavailable` and `unknown`.",
    ),
    "dead_wait": ("A wait for an event can only time out.", "Correct what it waits for, or wait for a condition."),
    "shadowed_branch": (
        "An earlier branch is taken in place of the one that is meant for the trigger.",
        "Test the trigger's id in the earlier branch, or reorder the branches.",
    ),
    "snapshot_overwritten": (
        "A saved scene is saved again, over the original, before it is restored.",
        "Save it only while no earlier run is waiting to restore it.",
    ),
    "overwritten_write": ("A rule writes a variable twice, so the first write has no effect.", "Keep the last write."),
    "mixed_number_spelling": (
        "One number is written as an integer in one place and as a decimal in another, and the two differ.",
        "Use one spelling, or declare the variable a number.",
    ),
    "likely_misspelling": (
        "A name is used once and is very like another.",
        "Correct the name, or declare the variable.",
    ),
    "escalation_chain": (
        "A chain of grants leads from a rule of low authority to one of high authority.",
        "Raise the authority of the first rule.",
    ),
    "no_jurisdiction_list": (
        "There are tool calls, but no list of allowed jurisdictions to check them against.",
        "Give the list in the project's settings.",
    ),
    "dead_end": ("A state is not final, and no transition leaves it.", "Add a way out, or make the state final."),
    "missing_initial": ("A machine or a composite state has no initial state.", "Add one."),
    "time_lock": (
        "An invariant or urgency stops time, and no step gets it going again.",
        "Widen the invariant or a guard, or reset the clock.",
    ),
    "unreachable": ("No path leads to a state.", "Connect the state, or remove it."),
    "cannot_finish": ("No final state can be reached from a state.", "Add a path to a final state."),
    "overlapping_guards": (
        "Two transitions of one state can be taken on the same event.",
        "Make their guards exclude each other.",
    ),
    "dead_transition": ("A transition can never be taken.", "Correct its guard."),
    "unhandled_event": ("An event is raised, and nothing listens for it.", "Correct its name, or handle it."),
    "project_check": ("One of the project's own Maude checks objects.", "See that check in the project's checks file."),
    "unverified": (
        "Part of the input could not be read or decided, so nothing says that it is safe.",
        "Mend the input, allow more time, or accept the gap, as the message says.",
    ),
}
