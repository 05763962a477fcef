"""The worker's side of the checks that span automations, level-triggered rules and machines."""

from msgspec.structs import replace

from workbench.engine.abstraction.concretization import example_network
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.cascades import example_of_turns, find_cascades, find_redundant_rules
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.loops import Loops
from workbench.engine.interactions.never_fires import find_dead_parts
from workbench.engine.interactions.races import Races
from workbench.engine.interactions.stale_writes import find_stale_writes
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.ir.wide_guesses import WideGuess, without_wide_guesses
from workbench.language.printing import shortened
from workbench.model.home import is_guess
from workbench.model.report import Report
from workbench.model.traces import Trace
from workbench.workers.interactions import FindInteractions, ShowInteraction

_MOST_TOLD = 160  # Characters of an unknown, which is enough for a call with a 32-digit id.


def find_interactions(job: FindInteractions) -> Report:
    project, wide = without_wide_guesses(job.project)
    ledger = Ledger(System(project), job.seconds, job.share)
    is_last = job.share.index == job.share.count - 1
    _leave_open(ledger, wide if is_last else [])
    # Finding the cycles takes about as long as searching them, so they are not shared out.
    checks: tuple[Races | Loops, ...] = (Races(ledger), Loops(ledger)) if is_last else (Races(ledger),)
    for check in checks:
        check.run()
    ledger.tell("Looking for stale writes", at_once=True)
    if is_last:
        find_cascades(ledger)
        find_redundant_rules(ledger)
        find_dead_parts(ledger)
    find_stale_writes(ledger, needs_proof=("stale_override", "error") in job.project.settings.severities)
    return ledger.report()


def _leave_open(ledger: Ledger, guesses: list[WideGuess]) -> None:
    by_rule: dict[str, list[WideGuess]] = {}
    for guess in guesses:
        by_rule.setdefault(guess.rule.origin or guess.rule.id, []).append(guess)
    for name, (first, *others) in by_rule.items():
        unknown, *more = dict.fromkeys(text for each in (first, *others) for text in each.unknowns)
        # An acceptance is kept with an automation, and a template entity is none.
        advice = f" Declare what the call does{', or accept it' if name in ledger.system.rules else ''}."
        further = f", nor what {len(more)} more of its calls reach{'es' * (len(more) == 1)}" if more else ""
        title = rule.title if (rule := ledger.system.rules.get(name)) else name
        message = (
            f"{title}: it is not known {shortened(unknown, _MOST_TOLD)}"
            f"{further}. That might {first.risk}.{advice if is_guess(unknown) else ''}"
        )
        ledger.leave_open("unsupported", message, [name])


def show_interaction(job: ShowInteraction) -> Trace | None:
    """The finding's example, replayed beside the rules that take part in it."""
    project, finding = without_wide_guesses(job.project)[0], job.finding
    scenario = finding.example
    if scenario is None and len(finding.rules) > 1:
        scenario = example_of_turns(System(project), *finding.rules[:2])
    if scenario is None:
        return None
    moves = scenario.moves
    rules = [rule for rule in project.rules if rule.id in scenario.cast]
    run = ConcreteRun(Semantics(example_network(replace(project, rules=tuple(rules)))), replace(scenario, moves=()))
    states = [run.visible_state()]
    for move in moves:
        if not run.take(move):
            return None
        states.append(run.visible_state())
    cycle_start = states.index(states[-1]) if finding.kind == "loop" else len(moves)
    return replace(run.trace(), ending=finding.message, cycle_start=cycle_start if cycle_start < len(moves) else None)
