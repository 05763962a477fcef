"""What to do about each kind of finding, and about each reason for which something stays undecided."""

from workbench.model.report import Reason

_CASCADE = "If one is meant to start the other, mark the cascade as intended. Otherwise make them one rule."
_ADVICE = {
    "state_conflict": "Narrow one condition so that the two cannot hold together, or make them one rule with a branch.",
    "env_conflict": "Narrow one condition, so that the two effects never work against each other.",
    "state_cascade": _CASCADE,
    "state_env_cascade": _CASCADE,
    "tool_call_conflict": "Narrow one condition, so that each case calls the tool in one way only.",
    "capability_shadowing": "Give one of the rules a higher priority, or grant the capability in one place.",
    "pack_tool_composition_mismatch": "Grant the capability in one shape.",
    "agent_loop_cascade": _CASCADE,
    "authority_escalation": "Raise the authority that the granting rule needs, or let the second rule need less.",
    "sovereignty_violation": "Make the call in an allowed jurisdiction, or extend the list in the project's settings.",
    "approval_gate_bypass": "Ask for the approval before the call, on every way that leads to it.",
    "missing_capability": "Grant the capability before the call, or test for it in the rule's condition.",
    "exfiltration_path": "Put an approval before the call that sends data out, or keep the two tools apart.",
    "uneven_risk": "Declare the tool's risk once, so that every call of it is held to the same rule.",
    "loop": "Add a condition that stops being true once the work is done, so that the rules come to rest.",
    "property_violated": "Step through the run to see which step goes wrong, and guard that step.",
    "never_fires": "Correct the test that cannot hold, or remove what depends on it.",
    "redundant": "Remove one of the two.",
    "stale_override": "Let a new trigger start the wait again, or test after the wait that the reason still holds.",
    "vacuous": "Correct the part of the property that can never be true, or the rules that should make it true.",
    "overwritten_write": "Keep the last write only, or put a wait between the two.",
    "mixed_number_spelling": "Spell the number in one way, or declare the variable a number.",
    "likely_misspelling": "Correct the name or, if it is right, declare it.",
    "escalation_chain": "Raise the authority that the first rule of the chain needs.",
    "no_jurisdiction_list": "List the allowed jurisdictions in the project's settings.",
    "dead_end": "Add a transition out of the state, or make it final.",
    "missing_initial": "Choose the state in which it starts.",
    "time_lock": "Widen the invariant or the guard of a way out, or reset the clock on entry.",
    "unreachable": "Add a transition to the state, or remove it.",
    "cannot_finish": "Add a way from here to a final state.",
    "overlapping_guards": "Make the guards exclude each other.",
    "dead_transition": "Correct its guard, or remove it.",
    "unhandled_event": "Correct the event's name, or add a transition that listens for it.",
    "project_check": "This check is the project's own. Its Maude file says what it asks for.",
    "bad_target": "Call the action of the entity's own domain, or name an entity that this action can act on.",
    "left_on": "Add what undoes it on that path too. After a restart, that takes an automation that runs at start-up.",
    "fires_on_reconnect": 'Add "not_from: [unavailable, unknown]" to the trigger, or give it a "from".',
    "dead_wait": "Wait for a condition, which also holds if the change has come already, or start to wait sooner.",
    "shadowed_branch": "Test the trigger's id in each option, or make the options separate if-steps.",
    "snapshot_overwritten": "Save the scene only when no earlier run is still waiting to restore it.",
}
_IN_A_HOME = {
    "state_conflict": "One event starts both. Give one of them the opposite condition, or make them one automation.",
    "loop": "Copy a state in place of toggling it, add a condition that ends it, or put a delay into the repeat.",
    "never_fires": 'Check the spelling of states and trigger ids. Use "or" where one condition is enough.',
    "stale_override": 'Use the mode restart, put the delay into the trigger as "for", or test again after the wait.',
}
_FOR_REASONS: dict[Reason, str] = {
    "bad_input": "Correct the input that the message names.",
    "unsupported": "Say what the missing part does, or accept it with a reason.",
    "possible": "Say what the unknown does, or accept the finding with a reason.",
    "timeout": "Raise the time limit in the settings, or declare narrower ranges.",
    "limit": "Declare narrower ranges, or split the property into smaller ones.",
    "cancelled": "Verify again.",
    "crash": "Verify again. If it happens again, give the workers more memory in the settings.",
    "reply_too_large": "Allow larger replies in the settings.",
    "missing_engine": "Run the self-test in the Help menu, which says what is missing.",
}


def advice_for(kind: str, in_home: bool = False, of_one_rule: bool = False) -> str:
    if of_one_rule and kind == "state_conflict":
        return (
            "One event meets two of its triggers. Remove one, or choose the value by the state and not by the trigger."
        )
    return (in_home and _IN_A_HOME.get(kind)) or _ADVICE.get(kind, "")


def advice_for_undecided(reason: Reason) -> str:
    return _FOR_REASONS[reason]
