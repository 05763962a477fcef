"""Proposals for automations: their mode, their triggers, their waits and the domain of their calls."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from msgspec.structs import replace

from workbench.checks.fixes.proposals import Proposal
from workbench.language.home_wording import HomeWording
from workbench.language.printing import quote, show_seconds
from workbench.model import edits
from workbench.model.events import START, Becomes, Change, Event, is_run_local
from workbench.model.expressions import (
    TRUE,
    Compare,
    Expr,
    Unknown,
    all_of,
    any_of,
    conjuncts,
    constant,
    variables_in,
    walk,
)
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import (
    ActionCall,
    Await,
    AwaitCondition,
    Branch,
    Delay,
    Require,
    Step,
    Write,
    flatten,
    with_blocks,
)

_WAITS = (Delay, Await, AwaitCondition)
_NO_STATE = (constant("unavailable"), constant("unknown"))
_SWITCHING = ("turn_on", "turn_off", "toggle")
# What each domain calls switching on, switching off and toggling.
_OWN_WORDS: dict[str, tuple[str, ...]] = {
    "cover": ("open_cover", "close_cover", "toggle"),
    "valve": ("open_valve", "close_valve", "toggle"),
    "scene": ("turn_on",),
    **dict.fromkeys(
        ("light", "switch", "fan", "input_boolean", "automation", "script", "media_player", "climate", "humidifier"),
        _SWITCHING,
    ),
}


def automation_proposals(project: Project, finding: Finding, rules: Sequence[Rule]) -> Iterator[Proposal]:
    """The edits that may remove a finding about automations.

    Whatever has the right shape is proposed, and the trial sorts out what does not help.
    """
    kind, wording = finding.kind, HomeWording(project.home)
    for rule in rules:
        if kind in ("stale_override", "left_on"):
            yield from _restarting(project, rule)
            yield from _held_trigger(rule)
        if kind == "stale_override":
            yield from _second_check(rule, wording, project.is_home)
        elif kind == "left_on":
            yield from _from_any_state(rule)
            yield from _at_start_up(project, rule, finding, wording)
        elif kind == "fires_on_reconnect":
            yield from _not_from_unavailable(rule)
        elif kind == "bad_target":
            yield from _in_own_domain(project, rule)
    if kind == "stale_override" and len(rules) == 2:
        yield from _cancelling(project, *rules)


def _cancelling(project: Project, waiting: Rule, other: Rule) -> Iterator[Proposal]:
    """Proposes that one automation end the waiting runs of another.

    Switching an automation off and on again is how Home Assistant ends its runs.
    """
    scripts = [each.id for each in _with_scripts(project, waiting) if each is not waiting and _waits(each)]
    if waiting.entity and _waits(waiting):
        calls = tuple(ActionCall(f"automation.turn_{state}", (waiting.entity,)) for state in ("off", "on"))
        side_effect = "Any run of it then drops the other's remaining steps, and leaves that automation switched on."
    elif scripts:
        calls = (ActionCall("script.turn_off", tuple(scripts)),)
        side_effect = "The script's remaining steps are dropped, whoever started it."
    else:
        return
    title = f"Let {quote(other.title)} first cancel the waiting run of {quote(waiting.title)}"
    yield Proposal(title, other, replace(other, then=(*calls, *other.then)), side_effect)


def _restarting(project: Project, rule: Rule) -> Iterator[Proposal]:
    for each in _with_scripts(project, rule):
        if each.mode != "restart" and any(map(_waits, _with_scripts(project, each))):
            side_effect = "A new trigger then cancels a run that is waiting, with all of its remaining steps."
            yield Proposal(
                f"Give {quote(each.title)} the mode restart", each, replace(each, mode="restart"), side_effect
            )


def _held_trigger(rule: Rule) -> Iterator[Proposal]:
    """Proposes to turn a delay at the very beginning into the `for` of each trigger."""
    match rule.then:
        case [Delay(seconds), *rest] if rest and rule.on:
            lasting = [
                each for each in rule.on if isinstance(each, Becomes) or (isinstance(each, Change) and each.target)
            ]
            held = tuple(replace(each, hold=each.hold + seconds) for each in lasting if each.hold is not None)
            if len(held) == len(rule.on):
                title = f"Move the wait of {quote(rule.title)} into its trigger, as “for {show_seconds(seconds)}”"
                side_effect = "A change back then cancels it" + (
                    "." if rule.when == TRUE else ", and its conditions are tested after that time, not before."
                )
                yield Proposal(title, rule, replace(rule, on=held, then=tuple(rest)), side_effect)


def _second_check(rule: Rule, wording: HomeWording, in_home: bool) -> Iterator[Proposal]:
    last = max((at for at, step in enumerate(rule.then[:-1]) if isinstance(step, _WAITS)), default=None)
    if last is None:
        return
    lasting = all_of(test for test in conjuncts(rule.when) if _means_the_same_later(test))
    # A rule that acts before its wait undoes that after it, and would never do so if its own trigger had to last.
    for test in dict.fromkeys((_still_so(rule), lasting) if last == 0 else (lasting,)):
        if test != TRUE:
            rest = rule.then[last + 1 :]
            guarded = (Require(test), *rest) if in_home else (Branch(test, rest),)
            title = f"Let {quote(rule.title)} check again after its wait: {wording.test(test)}"
            side_effect = "If that no longer holds, none of the steps after the wait is done."
            yield Proposal(title, rule, replace(rule, then=(*rule.then[: last + 1], *guarded)), side_effect)


def _still_so(rule: Rule) -> Expr:
    """The test that what fired the rule's only trigger still holds; TRUE if that is no state."""
    match rule.on:
        case [Change(variable, target=target)] if target:
            return any_of(Compare("==", variable, value) for value in target)
        case [Becomes(condition)]:
            return condition
    return TRUE


def _means_the_same_later(test: Expr) -> bool:
    return not any(map(is_run_local, variables_in(test))) and not any(isinstance(each, Unknown) for each in walk(test))


def _from_any_state(rule: Rule) -> Iterator[Proposal]:
    """Proposes to drop a trigger's `from`.

    With `from` and `for`, a device that drops out on the way never fires the trigger.
    """
    on = tuple(
        replace(each, source=()) if isinstance(each, Change) and each.target and each.hold else each for each in rule.on
    )
    if on != rule.on:
        side_effect = "It then also fires when the device comes back from unavailable."
        yield Proposal(f"Drop “from” from the trigger of {quote(rule.title)}", rule, replace(rule, on=on), side_effect)


def _at_start_up(project: Project, rule: Rule, finding: Finding, wording: HomeWording) -> Iterator[Proposal]:
    """The rule's last step on the entity, which a restart during a wait would lose, as an automation of its own."""
    entity = finding.variable.owner if finding.variable else ""
    steps = [step for each in _with_scripts(project, rule) for step in flatten(each.then)]
    first_wait = next((at for at, step in enumerate(steps) if isinstance(step, _WAITS)), len(steps))
    undoing = [step for step in steps[first_wait:] if entity in _entities(step)]
    if undoing and not (isinstance(step := undoing[-1], ActionCall) and ("{" in step.action or "{{" in step.data)):
        name = edits.fresh_name(f"{entity.partition('.')[2]}_at_start_up", {each.id for each in project.authored})
        new = Rule(name, then=(step,), on=(Event(START),), description=f"Reset {wording.name(entity)} at start-up")
        side_effect = "It runs after every restart, also if the device was switched by hand before."
        yield Proposal(f"Add an automation for start-up: {wording.step(step)}", None, new, side_effect)


def _not_from_unavailable(rule: Rule) -> Iterator[Proposal]:
    open_ended = [each for each in rule.on if isinstance(each, Change) and not each.source]
    on = tuple(
        replace(each, not_source=tuple(dict.fromkeys(each.not_source + _NO_STATE)), whole=False)
        if isinstance(each, Change) and each in open_ended
        else each
        for each in rule.on
    )
    if on != rule.on:
        side_effect = "A real change that happens while the device is unavailable is then missed."
        side_effect += " So is a change of its attributes alone." * any(each.whole for each in open_ended)
        title = f"Add “not_from: [unavailable, unknown]” to the trigger of {quote(rule.title)}"
        yield Proposal(title, rule, replace(rule, on=on), side_effect)


def _in_own_domain(project: Project, rule: Rule) -> Iterator[Proposal]:
    for each in _with_scripts(project, rule):
        then = _rewritten(each.then, _by_domain)
        old = {step for step in flatten(each.then) if isinstance(step, ActionCall)}
        if new := [step for step in flatten(then) if isinstance(step, ActionCall) and step not in old]:
            calls = ", ".join(f"{call.action} on {' and '.join(call.entities)}" for call in new)
            side_effect = "The call did nothing to that entity so far, and now switches it."
            yield Proposal(f"Call {calls}", each, replace(each, then=then), side_effect)


def _by_domain(step: Step) -> Sequence[Step]:
    """A switching call as one call for each domain of its entities."""
    if not isinstance(step, ActionCall) or step.target:
        return [step]
    domain, _, verb = step.action.partition(".")
    owners = [entity.partition(".")[0] for entity in step.entities]
    if verb not in _OWN_WORDS.get(domain, ()) or set(owners) <= {domain, "group"}:
        return [step]
    which = _OWN_WORDS[domain].index(verb)
    if any(which >= len(_OWN_WORDS.get(owner, ())) for owner in owners):
        return [step]
    groups = groupby(sorted(step.entities), lambda entity: entity.partition(".")[0])
    return [
        replace(
            step,
            action=f"{owner}.{_OWN_WORDS[owner][which]}",
            entities=tuple(entities),
            data=step.data * (owner == domain),
        )
        for owner, entities in groups
    ]


def _rewritten(steps: Iterable[Step], change: Callable[[Step], Sequence[Step]]) -> tuple[Step, ...]:
    return tuple(new for step in steps for new in change(with_blocks(step, lambda block: _rewritten(block, change))))


def _with_scripts(project: Project, rule: Rule) -> list[Rule]:
    """The rule, and the scripts that it calls or starts at any depth."""
    scripts, found = {script.id: script for script in project.home.scripts}, [rule]
    for each in found:
        calls = (step for step in flatten(each.then) if isinstance(step, ActionCall))
        named = (name for call in calls for name in (call.action, *call.entities))
        found += [scripts.pop(name) for name in named if name in scripts and name != rule.id]
    return found


def _waits(rule: Rule) -> bool:
    return any(isinstance(step, _WAITS) for step in flatten(rule.then))


def _entities(step: Step) -> Sequence[str]:
    if isinstance(step, Write):
        return [step.target.owner]
    return step.entities if isinstance(step, ActionCall) else ()
