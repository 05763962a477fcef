"""The moments at which the clock alone can change what a template gives.

Home Assistant renders a template that reads the time anew at each full minute. Where the clock is set against an
entity's value or age, the moment goes back to whatever set that entity, and is none of these.
"""

import re
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

from jinja2 import TemplateSyntaxError, nodes

from workbench.ir.lower.home.comparisons import NOW
from workbench.ir.lower.home.evaluation import TemplateContext, TemplateFailure, TooMuchWork
from workbench.ir.lower.home.interpreter import JinjaInterpreter, syntax_tree
from workbench.ir.lower.home.literals import STATE
from workbench.ir.lower.home.symbols import (
    DomainStates,
    Moment,
    Symbol,
    boolean,
    is_constant,
    is_sure,
    truth,
)
from workbench.model.events import DAY, At, Becomes, Every, Trigger
from workbench.model.expressions import Var, negation

_MINUTELY, _HOURLY, _NIGHTLY = Every(60), Every(3600), At(0)
_FUNCTIONS: dict[str, Trigger] = {"now": _MINUTELY, "utcnow": _MINUTELY, "today_at": _NIGHTLY}
CLOCK_ENTITIES: dict[str, tuple[Trigger, ...]] = {
    **{f"sensor.{each}": (_MINUTELY,) for each in ("time", "time_utc", "time_date")},
    **{f"sensor.date_time{each}": (_MINUTELY,) for each in ("", "_utc", "_iso")},
    "sensor.date": (_NIGHTLY,),
    "sun.sun": (At(0, "sunrise"), At(0, "sunset")),
}
_PARTS: dict[str, Trigger] = {
    **dict.fromkeys(("year", "month", "day", "date", "weekday", "isoweekday", "isocalendar", "toordinal"), _NIGHTLY),
    "hour": _HOURLY,
}
READS_CLOCK = re.compile(r"now\(|today_at|sensor\.(time|date)\b|sensor\.(date_time|time_utc|time_date)|sun\.sun")
_CONNECTIVES = (nodes.And, nodes.Or, nodes.Not, nodes.CondExpr)


class _ClockUse(NamedTuple):
    moment: Trigger
    is_tested: bool = False  # It has gone into a test of the clock alone, whatever is done with the result.


_Use: TypeAlias = _ClockUse | Literal["entity"]


def moments_of(template: object, surroundings: TemplateContext) -> list[Trigger]:
    """A trigger for each such moment: the edges of a test that is understood, and otherwise a regular tick."""
    if not isinstance(template, str) or not ("import" in template or READS_CLOCK.search(template)):
        return []
    run = _ClockReader(surroundings)
    with suppress(TemplateFailure, TooMuchWork, TemplateSyntaxError, RecursionError):
        run.output(syntax_tree(template))
    moments = list(dict.fromkeys(each.moment for each in run.uses if each != "entity"))
    finest = next((each for each in (_MINUTELY, _HOURLY, _NIGHTLY) if each in moments), None)
    return [each for each in moments if each == finest or each not in (_MINUTELY, _HOURLY, _NIGHTLY)]


class _ClockReader(JinjaInterpreter):
    """Evaluates a template, and follows what each part of it depends on."""

    def __init__(self, surroundings: TemplateContext) -> None:
        super().__init__(surroundings)
        self.uses: list[_Use] = []
        self._of_names: dict[str, list[_Use]] = {}
        self._assigned: dict[int, str] = {}  # By the identity of an expression, the name that it is set to.
        self._results: dict[int, Symbol] = {}

    def output(self, tree: nodes.Template) -> Symbol:
        assignments = tree.find_all(nodes.Assign)
        self._assigned = {
            id(each.node): each.target.name for each in assignments if isinstance(each.target, nodes.Name)
        }
        return super().output(tree)

    def read(self, var: Var) -> Symbol:
        moments = CLOCK_ENTITIES.get(var.owner, ()) if var.name == STATE else ()
        self.uses += list(map(_ClockUse, moments)) or ["entity"]
        return super().read(var)

    def read_unnamed(self, pattern: str = ".*") -> Symbol:
        self.uses.append("entity")
        return super().read_unnamed(pattern)

    def unconsulted(self, node: nodes.Node) -> Symbol:
        start = len(self.uses)
        result = self._results[id(node)] = super().unconsulted(node)
        uses = self._after(node, result, list(dict.fromkeys(self.uses[start:])))
        if name := self._assigned.get(id(node)):
            self._of_names.setdefault(name, []).extend(uses)
        self.uses[start:] = [] if name else uses
        return result

    def _after(self, node: nodes.Node, result: Symbol, inner: list[_Use]) -> list[_Use]:
        """What the node depends on, given what its parts do."""
        match node:
            case _ if is_constant(result):
                return []
            case nodes.Name(name=name) if name in self._of_names:
                return self._of_names[name]
            case nodes.Name():
                return [] if isinstance(result, DomainStates) else ["entity"]
            case nodes.Call(node=nodes.Name(name=name)) if name in _FUNCTIONS:
                inner = [*inner, _ClockUse(_FUNCTIONS[name])]
        if tick := self._coarser_tick(node):
            return [_ClockUse(tick)]
        if isinstance(node, _CONNECTIVES):
            return inner
        tested = [each for each in inner if each != "entity" and each.is_tested]
        if "entity" in inner or _names_a_timestamp(node):
            return [*tested, "entity"]
        if len(tested) == len(inner) or result != boolean(test := truth(result)):
            return inner
        moments = [each.moment for each in inner if each != "entity"]
        return [
            _ClockUse(each, True) for each in ((Becomes(test), Becomes(negation(test))) if is_sure(test) else moments)
        ]

    def _coarser_tick(self, node: nodes.Node) -> Trigger | None:
        """The tick of a part of the local time that changes less often than each minute, such as its month."""
        replaced: set[str] = set()
        while isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr) and node.node.attr == "replace":
            replaced.update(each.key for each in node.kwargs if isinstance(each.value, nodes.Const))
            node = node.node.node
        if replaced:
            return _NIGHTLY if replaced >= {"hour", "minute"} and self._results.get(id(node)) == Moment(NOW) else None
        callee = node.node if isinstance(node, nodes.Call) else node
        if not isinstance(callee, nodes.Getattr):
            return None
        match self._results.get(id(callee.node)), node:
            case Moment(seconds), _ if getattr(seconds, "terms", ()) != NOW.terms or seconds.offset % DAY:
                return None
            case Moment(), nodes.Call(args=[nodes.Const(value=str() as layout)]) if callee.attr == "strftime":
                fields = set(re.findall(r"%-?(.)", layout)).difference("aAbBdejmuUVwWyYDFx")
                return _NIGHTLY if not fields else _HOURLY if fields <= set("HIklp") else None
            case Moment(), _:
                return _PARTS.get(callee.attr)
        return None


def _names_a_timestamp(node: nodes.Node) -> bool:
    """Whether it asks when an entity last changed or ran."""
    names = [getattr(each, "attr", getattr(each, "value", "")) for each in (node, *node.iter_child_nodes())]
    return any(str(each).startswith("last_") for each in names)
