"""Approvals as variables: asking for one, its answer, its use and its expiry."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from msgspec import Struct

from workbench.ir.lower.agents.callers import Bookkeeping, Caller, Cast, choice, implied, is_set
from workbench.model.events import Event
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Value, Var, all_of, any_of, number
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Announce, Approval, Ask, Atomic, Await, Delay, Step, Stop, While, Write
from workbench.model.tools import ApprovalClass
from workbench.model.traces import Message, Participant

_ANSWERS = ("granted", "refused", "unanswered")
_PRESENT = Variable(Var("ledger", "", "approvers are answering"), "boolean", initial=TRUE, input=True)


class Holding(Struct, frozen=True):
    """A place for one unused approval."""

    held: Var
    valid: Expr  # It is held, and has not expired.
    age: Var | None


class ApprovalState:
    """The approvals of one class in one tenant.

    The tenant has a place for one. A rule that waits after its `approve` has a place of its own, so that two such
    rules do not end up with a single approval between them. Any call may use an approval from any place.
    """

    def __init__(self, declared: ApprovalClass, tenant: str, cast: Cast, scope: Bookkeeping) -> None:
        self.variables: list[Variable] = []
        self.on_grant: dict[Holding, list[Step]] = {}  # Monitors add what they must do when a place is filled.
        self._class, self._tenant, self._cast, self._scope = declared, tenant, cast, scope
        self._approver = Participant("approver", declared.approver or declared.name)
        self._approve = Approval(declared.name)
        callers = [each for each in cast.callers if each.agent.tenant == tenant]
        self._askers = [each for each in callers if Ask(declared.name) in each.steps()]
        approving = [each for each in callers if self._approve in each.steps()]
        waiting = list(filter(self._waits_with_it, approving))
        self._holdings: dict[Caller | None, Holding] = {}
        if self._askers or len(waiting) < len(approving):
            self._holdings[None] = self._holding("")
        self._holdings.update({each: self._holding(f" for {each.title}") for each in waiting})
        self._pending = self._flag("ledger", f"pending({declared.name})") if self._askers else None
        self._refused: Var | None = None
        self._gates: Counter[Caller] = Counter()

    def test(self, name: str) -> Expr:
        """The meaning of `approved`, `pending` or `refused`. All tests must be made before any steps."""
        if name == "approved":
            return any_of(each.valid for each in self._holdings.values())
        if name == "refused" and self._holdings and not self._refused:
            self._refused = self._flag(self._scope, f"refused({self._class.name})")
        flag = self._refused if name == "refused" else self._pending
        return is_set(flag) if flag else FALSE

    def holdings(self, caller: Caller) -> list[Holding]:
        """The places for unused approvals, in the order in which the caller draws on them."""
        return [self._holdings[key] for key in dict.fromkeys([caller, *self._holdings]) if key in self._holdings]

    def use(self, caller: Caller) -> list[Step]:
        """Use up one approval, if there is any."""
        holdings = self.holdings(caller)
        steps: list[Step] = [Write(last.held, FALSE) for last in holdings[-1:]]
        for each in reversed(holdings[:-1]):
            steps = [implied(each.valid, (Write(each.held, FALSE),), tuple(steps))]
        return steps

    def ask(self, caller: Caller) -> list[Step]:
        assert self._pending is not None
        return [self._request(caller), *caller.at_once([Write(self._pending, TRUE), *self._record_refusal(FALSE)])]

    def gate(self, caller: Caller, granted: Sequence[Step], otherwise: Sequence[Step]) -> list[Step]:
        """An `approve` that is answered at once, or not at all."""
        answer = self._answer(caller)
        # A rule that can change something is sure to fire. That must not force an approver to say yes.
        present = [is_set(_PRESENT.var)] if caller.rule else []
        self.variables += [_PRESENT] if caller.rule else []
        is_granted, is_refused = (all_of([*present, _is(answer, each)]) for each in _ANSWERS[:2])
        not_granted = [implied(is_refused, self._refusal(caller)), *otherwise]
        return [self._request(caller), implied(is_granted, [*self._grant(caller), *granted], not_granted)]

    def waiting_gate(self, caller: Caller) -> list[Step]:
        """An `approve` that waits for its answer, which is an event from outside."""
        assert caller.rule is not None
        answer = self._answer(caller, _ANSWERS[:2])
        waits: list[Step] = [Await((Event(answer.name),))]
        if caller.rule.mode == "parallel":  # The event wakes all the runs, and need not be meant for each.
            waits.append(While(_is(self._answer(caller), "unanswered"), tuple(waits)))
        outcome = implied(_is(answer, "granted"), self._grant(caller), [*self._refusal(caller), Stop()])
        return [self._request(caller), *waits, outcome]

    def approver_rules(self) -> Iterator[Rule]:
        """The two answers to an `ask`. Each is an event from outside, which may never come."""
        if self._pending:
            asker = self._askers[0]
            answers = (
                ("grants", [self._reply(asker, "granted"), self._approve], self._filling(self._holdings[None])),
                ("refuses", [self._reply(asker, "refused")], self._record_refusal(TRUE)),
            )
            for verb, told, upkeep in answers:
                name = self._cast.qualified(f"{self._approver.name} {verb} {self._class.name}", self._tenant)
                then = (*told, Atomic((Write(self._pending, FALSE), *upkeep)))
                yield Rule(name, is_set(self._pending), then, on=(Event(name),), passive=True)

    def _request(self, caller: Caller) -> Announce:
        return Announce(Message(self._cast.participant(caller.agent), self._approver, f"approve {self._class.name}?"))

    def _reply(self, caller: Caller, text: str) -> Announce:
        return Announce(Message(self._approver, self._cast.participant(caller.agent), text, reply=True))

    def _grant(self, caller: Caller) -> list[Step]:
        holding = self._holdings[caller if caller in self._holdings else None]
        return [self._reply(caller, "granted"), self._approve, *caller.at_once(self._filling(holding))]

    def _filling(self, holding: Holding) -> list[Step]:
        return [
            Write(holding.held, TRUE),
            *([Write(holding.age, number(0))] if holding.age else []),
            *self._record_refusal(FALSE),
            *self.on_grant.get(holding, ()),
        ]

    def _refusal(self, caller: Caller) -> list[Step]:
        return [self._reply(caller, "refused"), *self._record_refusal(TRUE)]

    def _record_refusal(self, refused: Value) -> list[Step]:
        return [Write(self._refused, refused)] if self._refused else []

    def _answer(self, caller: Caller, answers: tuple[str, ...] = _ANSWERS) -> Var:
        """A new choice for the answer to one `approve`, since two of them in one step may get different answers."""
        self._gates[caller] += 1
        serial = f" ({self._gates[caller]})" if self._gates[caller] > 1 else ""
        answer = choice(f"{self._approver.name} answers {caller.ref.id} on {self._class.name}{serial}")
        self.variables.append(Variable(answer, "enumeration", answers, initial=Value("text", answers[0])))
        return answer

    def _waits_with_it(self, caller: Caller) -> bool:
        _, *later = dropwhile(lambda step: step != self._approve, caller.steps())
        return caller.can_wait and any(isinstance(step, Approval | Await | Delay | While) for step in later)

    def _holding(self, suffix: str) -> Holding:
        name = self._class.name
        held = self._flag(self._scope, f"approved({name}){suffix}")
        if self._class.expires is None:
            return Holding(held, is_set(held), None)
        age = Var(self._scope, self._tenant, self._cast.qualified(f"age of the {name} approval{suffix}", self._tenant))
        self.variables.append(Variable(age, "clock"))
        return Holding(held, all_of([is_set(held), Compare("<", age, number(self._class.expires))]), age)

    def _flag(self, scope: Bookkeeping, name: str) -> Var:
        flag = Var(scope, self._tenant, self._cast.qualified(name, self._tenant))
        self.variables.append(Variable(flag, "boolean", initial=FALSE))
        return flag


def _is(answer: Var, text: str) -> Expr:
    return Compare("==", answer, Value("text", text))
