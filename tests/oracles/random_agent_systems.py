"""Random projects with agents, automations, machines and time, small enough for a brute-force search."""

from fractions import Fraction

from msgspec.structs import replace

from tests.policies import AMOUNT, policy, tool
from tests.sketch import machine, state, variable
from workbench.language.expression_parser import Context
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers, parse_variable
from workbench.model.footprints import assigned_variables
from workbench.model.machines import EventDeclaration
from workbench.model.rules import Agent, Rule
from workbench.model.tools import ApprovalClass, Tenant

CALLS = ["pay(amount = 1)", "pay(amount = 2)", "pay()", "pay(amount = s.n + 1)", *["read()", "mail()"] * 3]
FILTERS = [*["pay", "read", "mail"] * 4, "any", "read or mail", "any by desk", "pay where amount > 1", "sends_out"]
FILTERS += ["any where s.n == 1", "mail where called(read)", "any without ok", "read without ok", "any where s.go"]


class Sketch:
    """Each project draws on a few features, so that those meet often."""

    def __init__(self, chance):
        self.chance, self.pick = chance, chance.choice
        features = ["time", "approvals", "grants", "machines", "levels", "tenants", "crowds", "input", "rates"]
        features += ["clock", "counter", "holds", "machines"]
        self.has = set(chance.sample(features, chance.randint(2, 4)))
        self.machines = chance.choice(["m", "mk"]) if "machines" in self.has else ""
        self.filters = [each for each in FILTERS if self.allows(each)]
        self.agents = [Agent("acme", "desk"), Agent("beta" if "tenants" in self.has else "acme", "till")]

    def allows(self, text):
        return ("approvals" in self.has or " ok" not in text) and ("input" in self.has or "s.go" not in text)

    def given(self, feature, *options):
        return list(options) if feature in self.has else []

    def calls(self, measure, clocks=False):
        since = f" since {self.pick(self.filters)}" if self.chance.random() < 0.4 else ""
        per = f" per {self.pick([1, 2])}s" if clocks and "rates" in self.has and self.chance.random() < 0.5 else ""
        tenant = self.pick(["", "", *self.given("tenants", "tenant(acme).")])
        return f"{tenant}{measure}({self.pick(self.filters)}{since}{per})"

    def test(self, clocks=True):
        pick = self.pick
        options = [f"s.n == {pick([0, 1, 2])}"] * 3 + [self.calls("called", clocks)] * 2
        options += [f"{self.calls('calls', clocks)} {pick(['<', '>=', '==', '>'])} {pick([1, 2])}"]
        options += [f"{self.calls('cost')} {pick(['<', '>'])} {pick([2, 3])}"]
        options += self.given("approvals", "pending(ok)", "refused(ok)", *["approved(ok)"] * clocks)
        options += self.given("grants", *["tenant(acme).capability_granted(x)"] * 2) + self.given("input", "s.go")
        options += self.given("clock", *[f"shared(x) {pick(['<', '>='])} {pick([1, 2])}"] * 2 * clocks)
        options += self.given("counter", *[f"s.n {pick(['<', '>='])} {pick([2, 3, 4])}"] * 4)
        options += self.given("machines", f"m is {pick('ab')}")
        return pick(["{}", "{}", "not ({})"]).format(pick(options))

    def condition(self, clocks=True):
        return self.pick(["{}", "{}", "{} and {}", "{} or {}"]).format(self.test(clocks), self.test(clocks))

    def trigger(self):
        return self.pick(["event e", "event f", "event inner", f"{self.test(clocks=False)} becomes true"])

    def step(self, waits, depth):
        pick = self.pick
        options = [f"call {pick(CALLS)}"] * 7 + [f"s.n := {pick([0, 1, 2])}"] * 3 + ["raise inner"]
        options += self.given("approvals", "approve ok", "approve ok", *["ask ok"] * waits)
        options += self.given("grants", "grant x", "revoke x") + self.given("clock", *["shared(x) := 0"] * 2)
        options += self.given("counter", *["if s.n < 4 { s.n := s.n + 1 }", "if s.n > 0 { s.n := s.n - 1 }"] * 2)
        if waits and self.has & {"time", "crowds", "rates"}:
            options += [f"wait {pick([1, 2])}s"] * 3
            options += [f"wait for {{ {self.trigger()} }}{pick(['', ' within 1s', ' within 2s else stop'])}"]
        if depth:
            options += [f"if {self.test()} {{ {self.steps(waits, 0)} }} else {{ {self.step(waits, 0)} }}"] * 2
        if depth and waits:
            loop = f"while {self.test()} {{ {self.steps(0, 0)}; wait 1s }}"
            options += [pick([f"if {self.test()} {{ stop }}", loop])]
        return pick(options)

    def steps(self, waits, depth=1):
        return "; ".join(self.step(waits, depth) for _ in range(self.chance.randint(1, 2 + 2 * depth)))

    def rule(self, at):
        pick, agent = self.pick, self.agents[at % 2]
        context, fields = Context(tenant=agent.tenant), {"agent": agent}
        if at and "levels" in self.has and self.chance.random() < 0.7:
            start, end = self.chance.sample(range(3), 2)
            when = f"s.n == {start}" + pick(["", f" and {self.test(clocks=False)}"])
            then = pick([f"s.n := {end}; "] * 3 + [""]) + self.steps(False)
            fields["priority"] = pick([0, 1])
        else:
            when, then = pick(["", "", self.test()]), self.steps(True)
            held = self.given("holds", *[f"{self.test(clocks=False)} becomes true for {pick([1, 2])}s"] * 2)
            fields["on"] = parse_triggers(pick([self.trigger(), *held]) if at else "event e", context)
            is_crowd = "crowds" in self.has and not at
            fields["mode"] = "parallel" if is_crowd else pick(["single", "single", "restart", "queued", "parallel"])
            fields["max_runs"] = pick([3, 4]) if is_crowd else 2
        return Rule(f"r{at}", parse_condition(when, context), parse_steps(then, context), **fields)

    def machine(self, name, agent):
        def label(*triggers):
            trigger = self.pick(triggers)
            guard = self.pick(["", f" [{self.test(clocks=trigger != 'at once')}]"])
            return f"{trigger}{guard} / {self.steps(False, 0)}"

        there, back = (
            label("go", f"go_{name}", "inner", *["e"] * (name == "m")),
            label("go", "inner", "after 1s", "at once"),
        )
        lines = ["* -> a", f"a -> b: {there}", f"b -> a: {back}"]
        lines += self.pick([[], [f"b -> b: {label(f'again_{name}', 'inner')}"]]) if "at once" not in back else []
        entered = state("b", **{self.pick(["entry", "exit"]): self.pick(["", self.step(False, 0)])})
        return machine(name, *lines, states=[entered], agent=agent)

    def claim(self):
        """A property, and whether it is a limit, which also holds between the calls of one step."""
        pick = self.pick
        call, answer = (f"called({pick(self.filters)})" for _ in range(2))
        within = pick(["", f" within {pick([1, 2, 3])}s"])
        response = pick([answer, answer, self.condition(False), f"{answer} {pick(['and', 'or'])} {self.test(False)}"])
        excess = pick([f"{self.calls('calls', True)} > {pick([1, 2, 3])}", f"{self.calls('cost')} > {pick([2, 5])}"])
        excess = pick([excess, excess, f"{self.calls('calls')} + {self.calls('calls')} > {pick([2, 3])}"])
        excess = pick([excess, excess, f"{excess} or {self.calls('called')}"])
        both = f"{self.test()} and {self.test()}"
        return pick(
            [
                *[(f"{call} leads to {response}{within}", False)] * 3,
                *[(f"{pick([both, f's.n == {pick([1, 2])}'])} leads to {response}{within}", False)] * 2,
                (f"eventually {self.condition(False)}", False) if "levels" in self.has else (f"never {both}", False),
                (f"{pick(['never', 'reachable'])} {both}", False),
                *self.given("machines", ("no deadlock", False)),
                *[(pick(["never {}", "always not ({})"]).format(excess), True)] * 2,
            ]
        )

    def project(self, claims):
        pick = self.pick
        gated = "ok" if "approvals" in self.has else ""
        amount = replace(AMOUNT, high=Fraction(2))
        when, capability = pick(["", "amount > 1"]) if gated else "", "x" if "grants" in self.has else ""
        return policy(
            tool("pay", amount, approval=gated, when=when, capability=capability, cost="amount"),
            tool("read", reads_untrusted=True, reads_private=True, cost="1"),
            tool("mail", sends_out=True, approval=gated, cost="2"),
            ApprovalClass("ok", expires=pick([None, Fraction(1), Fraction(2)])),
            Tenant("acme", capabilities=pick([(), ("x",)]) if capability else ()),
            *map(self.rule, range(pick([2, 2, 3]))),
            *map(self.machine, self.machines, self.agents),
            *self.given("clock", variable("shared(x)", "clock")),
            variable("s.n", "integer", 0),
            *self.given("input", variable("s.go", "boolean", "false", input=True)),
            *claims,
            priority_arbitrates=pick([False, True]),
        )


def random_system(chance, size=6):
    """A project, and for each of its properties whether it is a limit."""
    sketch = Sketch(chance)
    claims, limits = zip(*(sketch.claim() for _ in range(size)), strict=True)
    project = sketch.project(claims)
    if parse_variable("s.n") not in assigned_variables(project):  # It would be an input.
        return random_system(chance, size)
    return replace(project, events=(EventDeclaration("inner", "internal"),)), limits
