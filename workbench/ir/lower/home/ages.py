"""How long ago something happened. Each length that a rule asks about gets a flag, which a passive rule keeps.

A flag is unset until the thing first happens, and until then its age is not known.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.lower.home.literals import state_of
from workbench.language.printing import show, show_seconds
from workbench.model.events import Becomes, Change, Event, Trigger
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Unknown,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    variables_in,
)
from workbench.model.footprints import targets_in
from workbench.model.rules import Rule
from workbench.model.steps import Atomic, Branch, Delay, Raise, Step, Write, with_blocks

_RECENT, _LONG_AGO = constant("recent"), constant("long ago")


class Ages:
    def __init__(self) -> None:
        self.rules: dict[Var, list[Rule]] = {}
        self._held: dict[Var, Expr] = {}  # By its flag, each test that has to hold for some time.
        self._of_runs: dict[str, dict[Var, None]] = defaultdict(dict)

    def has_held(self, entity: str, test: Expr, seconds: Fraction) -> Expr:
        """Whether the test, which is about the entity, has held for that long, given that it holds."""
        name = f"{show(test)} has held for {show_seconds(seconds)}"
        flag = Var("state", entity, name)
        self._held[flag] = test
        self.rules[flag] = [
            _setting(flag, "starts", (Becomes(test), Becomes(negation(test))), Write(flag, _RECENT)),
            _setting(flag, "ends", (Becomes(test, seconds),), Write(flag, _LONG_AGO)),
        ]
        return _is_long_ago(flag)

    def is_unchanged(self, entity: str, seconds: Fraction) -> Expr:
        flag = Var("state", entity, f"{entity} has not changed for {show_seconds(seconds)}")
        steps = Write(flag, _RECENT), Delay(seconds), Write(flag, _LONG_AGO)
        self.rules[flag] = [_setting(flag, "counts", (Change(state_of(entity)),), *steps)]
        return _is_long_ago(flag)

    def has_not_run(self, entity: str, seconds: Fraction | None) -> Expr:
        """Whether an automation or script has not run for that long or, without a length, has never run."""
        flag = Var("state", entity, f"{entity} has not run" + (f" for {show_seconds(seconds)}" if seconds else ""))
        self._of_runs[entity][flag] = None
        if seconds:
            self.rules[flag] = [
                _setting(flag, "counts", (Event(_run_of(entity)),), Delay(seconds), Write(flag, _LONG_AGO))
            ]
        return _is_long_ago(flag)

    def held_before_failing(self, test: Expr, failure: Expr) -> Expr:
        """Whether a template's last result before it failed was true. Its trigger then does not fire as it recovers."""
        flag = Var("state", "a template", f"{show(test)} held before it failed")
        is_false = all_of((negation(test), negation(failure)))
        noting = Branch(failure, (Write(flag, TRUE),), implied=True)
        self.rules[flag] = [
            _setting(flag, "fails", (Becomes(negation(test)),), noting),
            _setting(flag, "ends", (Becomes(is_false),), Write(flag, FALSE)),
        ]
        return Compare("==", flag, TRUE)

    def as_last_rendered(self, template: str, causes: list[Trigger]) -> Var:
        """The flag for whether a template that is not understood was true when one of these last had it rendered."""
        flag = Var("state", "a template", f"{template} as it was last rendered")
        step = Branch(Unknown(template), (Write(flag, TRUE),), (Write(flag, FALSE),), implied=True)
        earlier = (each for rule in self.rules.get(flag, ()) for each in rule.on)  # Its variables differ between rules.
        self.rules[flag] = [_setting(flag, "renders", tuple(dict.fromkeys((*earlier, *causes))), step)]
        return flag

    def with_resets(self, rules: list[Rule], read: Container[Var]) -> list[Rule]:
        """Has a run note that a test is false before a write that may make it true.

        The passive rule would note the change too late for the tests that come right after the write.
        """
        resets: dict[Var, list[Step]] = defaultdict(list)
        for flag, test in self._held.items():
            for var in variables_in(test) if flag in read else ():
                resets[var].append(Branch(test, (), (Write(flag, _RECENT),), implied=True))

        def noted(steps: Sequence[Step]) -> Iterator[Step]:
            for step in steps:
                if isinstance(step, Write | Atomic) or (isinstance(step, Branch) and step.toggled):
                    yield from dict.fromkeys(each for var in targets_in([step]) for each in resets.get(var, ()))
                    yield step
                else:
                    yield with_blocks(step, noted)

        return [replace(rule, then=tuple(noted(rule.then))) if resets and rule.on else rule for rule in rules]

    def at_start_of(self, entity: str) -> list[Step]:
        """For the second pass: the steps with which a run of the automation or script begins."""
        flags = self._of_runs.get(entity, ())
        counting = [Raise(_run_of(entity))] if any(flag in self.rules for flag in flags) else []
        return [*(Write(flag, _RECENT) for flag in flags), *counting]


def _run_of(entity: str) -> str:
    return f"{entity} runs"


def _setting(flag: Var, part: str, on: tuple[Trigger, ...], *steps: Step) -> Rule:
    return Rule(f"whether {flag.name} ({part})", then=steps, on=on, mode="restart", passive=True)


def _is_long_ago(flag: Var) -> Expr:
    is_open = all_of((negation(Compare("==", flag, _RECENT)), Unknown(f"whether {flag.name}")))
    return any_of((Compare("==", flag, _LONG_AGO), is_open))
