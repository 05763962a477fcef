"""When a template that is not understood is rendered anew, other than at a write to an entity that it names."""

from collections.abc import Iterator

from workbench.ir.lower.home.clock_uses import moments_of
from workbench.ir.lower.home.companions import has_own_moments
from workbench.ir.lower.home.comparisons import compare
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.literals import STATE
from workbench.ir.lower.home.readings import SUN, mentioned_in
from workbench.ir.lower.home.symbols import Cases
from workbench.model.events import Becomes, Change, Hold, Trigger, trigger_variables
from workbench.model.expressions import TRUE, Expr, Var, variables_in


def renderings(text: str, test: Expr, hold: Hold, frame: Frame) -> list[Trigger]:
    """The trigger for the template's becoming true by the clock, or through an entity that follows others.

    `test` is what is understood of it, which follows its own variables already.
    """
    read = dict.fromkeys((*frame.render(text).reads, *mentioned_in(text)))
    causes = [*moments_of(text, frame), *(each for var in read for each in _changes_of(var, frame))]
    own = set(variables_in(test))
    fresh = [each for each in causes if not (watched := trigger_variables([each])) or not own.issuperset(watched)]
    return [Change(frame.world.ages.as_last_rendered(text.strip(), fresh), target=(TRUE,), hold=hold)] if fresh else []


def _changes_of(var: Var, frame: Frame) -> Iterator[Trigger]:
    """The triggers for the changes of a variable, if it follows others or has moments of its own."""
    readings = frame.world.readings
    if var.scope != "thing" or var == SUN:  # The sun is a part of the clock.
        return
    if var.name == STATE and isinstance(state := readings.of(var), Cases):
        yield from (Becomes(compare("==", state, each)) for each in dict.fromkeys(value for _, value in state.arms))
    elif readings.is_stored(var) and (readings.definition_of(var) or has_own_moments(var, frame.world)):
        yield Change(var)
