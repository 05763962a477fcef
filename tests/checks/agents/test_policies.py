"""Each kind of fault is found in a wrong policy, and none in its mended twin."""

from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.policies import AMOUNT, acts, policy, tool
from tests.sketch import call, found, machine, rule, state, variable, verified
from workbench.ir.lower.expansion import expanded
from workbench.ir.slicing import Slicer
from workbench.model.footprints import assigned_variables
from workbench.model.rules import Agent
from workbench.model.tools import ApprovalClass, Tenant, ToolArgument
from workbench.model.traces import Scenario

REFUND = tool("refund", AMOUNT, risk="high", approval="finance", when="amount > 500", cost="amount")
SEARCH = tool("search", cost="2", budget="day")
INBOX = tool("inbox", reads_untrusted=True)
CRM = tool("crm", reads_private=True, data_from="de", jurisdiction="de")
MAIL = tool("mail", sends_out=True, jurisdiction="us")
TOOLS = (REFUND, SEARCH, INBOX, CRM, MAIL)
STAGE = variable("tenant(acme).stage", "integer", 0)
NO_CASCADES = {"severities": (("state_cascade", "info"), ("agent_loop_cascade", "info"))}


def judged(pool, *parts, **settings):
    """The errors, and the status of each property."""
    report = verified(pool, policy(*TOOLS, *parts, **NO_CASCADES, **settings))
    assert not report.unverified
    errors = [(each.kind, *each.rules) for each in report.findings if each.blocks and each.kind != "property_violated"]
    return errors + [result.status for result in report.properties]


def desk(*lines):
    return replace(machine("flow", *lines), agent=Agent("acme", "desk"))


@pytest.mark.parametrize("on", ["", "event ticket"])
@pytest.mark.parametrize(
    ("claim", "wrong", "right"),
    [
        (
            "never called(search where tenant(acme).vip without finance)",
            "approve finance; call search(); call search()",
            "approve finance; call search(); approve finance; call search()",
        ),
        (
            "never called(sends_out where called(reads_untrusted) without review)",
            "call inbox(); approve finance; call mail()",
            "call inbox(); approve review; call mail()",
        ),
        ("always cost(any) <= 9", "if cost(any) < 9 { call search() }", "if cost(any) + 2 <= 9 { call search() }"),
        (
            "always cost(budget day) <= 9",
            "if budget_within(day, 0, 9) { call search() }",
            "if budget_within(day, 0, 7) { call search() }",
        ),
        (
            "never called(outside eu where called(data from eu))",
            "call mail(); call crm()",
            "if not called(crm) { call mail() }; call crm()",
        ),
        (
            "always calls(search) <= 3",
            "if calls(search) <= 3 { call search() }",
            "if 3 > calls(search) { call search() }",
        ),
        (
            "always calls(search per 1min) <= 2",
            "if calls(search per 59s) < 2 { call search() }",
            "if calls(search per 1min) < 2 { call search() }",
        ),
        ("always calls(search since inbox) <= 1", "call search(); call search()", "call inbox(); call search()"),
    ],
)
def test_a_property_over_calls_tells_a_wrong_policy_from_a_right_one(pool, claim, wrong, right, on):
    review = ApprovalClass("review")
    assert judged(pool, review, acts("a", "asked", wrong, on=on), claim) == ["violated"]
    assert judged(pool, review, acts("a", "asked", right, on=on), claim) == ["holds"]


@pytest.mark.parametrize("on", ["", "event ticket"])
@pytest.mark.parametrize(
    ("steps", "is_safe"),
    [
        ("call refund(amount = 500)", True),
        ("call refund(amount = 501)", False),
        ("call refund()", False),
        ("if model.amount <= 500 { call refund(amount = model.amount) }", True),
        ("if model.amount <= 500 { call refund(amount = model.amount * 2) }", False),
        ("if model.amount > 500 { approve finance }; call refund(amount = model.amount)", True),
        ("if model.amount > 600 { approve finance }; call refund(amount = model.amount)", False),
        ("approve legal; call refund()", False),
        ("approve finance; call refund(); call refund()", False),
        ("approve finance; call refund(amount = 5); call refund()", True),
        ("ask finance; call refund()", False),
    ],
)
def test_a_call_needs_an_approval_of_its_own(pool, steps, is_safe, on):
    expected = [] if is_safe else [("approval_gate_bypass", "a")]
    assert judged(pool, acts("a", "asked", steps, on=on)) == expected


def test_an_amount_may_change_while_its_rule_waits(pool):
    steps = "if model.amount <= 500 { wait 1min; call refund(amount = model.amount) }"
    assert judged(pool, acts("a", "", steps, on="event ticket")) == [("approval_gate_bypass", "a")]


def test_an_approval_holds_across_rules_until_it_expires(pool):
    asks, pays = acts("asks", "stage == 0", "approve finance; stage := 1"), "stage := 2; call refund()"
    assert judged(pool, STAGE, asks, acts("pays", "stage == 1", pays)) == []
    lapses = ApprovalClass("finance", expires=Fraction(60))
    assert judged(pool, STAGE, lapses, asks, acts("pays", "stage == 1", pays)) == [("approval_gate_bypass", "pays")]
    assert judged(pool, STAGE, lapses, asks, acts("pays", "stage == 1 and approved(finance)", pays)) == []


def test_a_rule_can_give_up_on_an_answer(pool):
    waits = "ask finance; wait for { not pending(finance) becomes true } within 1h; "
    rule = acts(
        "a",
        "",
        f"call inbox(); {waits} if approved(finance) {{ call refund() }} else {{ call search() }}",
        on="event t",
    )
    claims = (f"called(inbox) leads to called(refund or search) within {limit}" for limit in ("1h", "59min"))
    assert judged(pool, rule, *claims) == ["holds", "violated"]


def test_two_rules_that_wait_keep_an_approval_each(pool):
    rules = [acts(name, "", "approve finance; wait 10min; call refund()", on=f"event {name}") for name in "ab"]
    assert judged(pool, *rules) == []
    assert len(judged(pool, ApprovalClass("finance", expires=Fraction(300)), *rules)) == 2


@pytest.mark.parametrize("on", ["", "event ticket"])
def test_an_approval_may_be_refused_or_never_answered(pool, on):
    rules = acts("a", "stage == 0", "stage := 1; approve finance; stage := 2", on=on)
    claims = [f"reachable tenant(acme).stage == {each}" for each in ("2", "1 and refused(finance)")]
    assert judged(
        pool, STAGE, rules, *claims, "tenant(acme).stage == 1 leads to refused(finance) or tenant(acme).stage == 2"
    ) == [
        "holds",
        "holds",
        "violated",
    ]


def test_fairness_forces_no_answer_and_no_choice(pool):
    assert judged(pool, acts("a", "", "approve finance; call search()"), "eventually called(search)") == ["violated"]
    claims = "eventually called(refund)", "eventually called(refund where amount > 400)"
    assert judged(pool, acts("a", "", "call refund()"), *claims)[1:] == ["holds", "violated"]


def test_a_machine_asks_and_calls(pool):
    start = "* -> idle", "idle -> asking: ticket / ask finance", "asking -> idle: [refused(finance)]"
    assert judged(pool, desk(*start, "asking -> idle: [approved(finance)] / call refund()")) == []
    hasty = desk(*start, "asking -> idle: [not pending(finance)] / call refund()")
    assert judged(pool, hasty) == [("approval_gate_bypass",)]
    assert judged(pool, desk("* -> a", "a -> a: go / call mail()"), jurisdictions=("eu",)) == [
        ("sovereignty_violation",)
    ]


@pytest.mark.parametrize(
    ("premise", "late"), [("called(inbox)", "calls(inbox) < 2"), ("tenant(acme).stage == 1", "not called(search)")]
)
def test_an_earlier_call_is_no_response(pool, premise, late):
    def answers(when):
        opens = acts("opens", "stage == 0 and ticket", "stage := 1; call inbox()")
        return judged(
            pool, STAGE, opens, acts("answers", when, "stage := 0; call search()"), f"{premise} leads to called(search)"
        )[-1]

    assert answers("stage == 1") == "holds"
    assert answers(f"stage == 1 and {late}") == "violated"


def test_each_call_asks_for_its_response_once(pool):
    opens, claim = (
        acts("opens", "stage != 1 and ticket", "stage := 1; call inbox()"),
        "called(inbox) leads to tenant(acme).stage == 2",
    )
    closes, files = acts("closes", "stage == 1", "stage := 2"), acts("files", "stage == 2", "stage := 3")
    assert judged(pool, STAGE, opens, closes, files, claim)[-1] == "holds"
    once = acts("closes", "stage == 1 and calls(inbox) < 2", "stage := 2")
    assert judged(pool, STAGE, opens, once, files, claim)[-1] == "violated"


@pytest.mark.parametrize(
    ("steps", "response", "status"),
    [
        ("call inbox(); stage := 1", "tenant(acme).stage == 0", "violated"),
        ("call inbox(); stage := 2; stage := 1", "tenant(acme).stage == 2", "violated"),
        ("call inbox(); wait 1s; stage := 2; stage := 1", "tenant(acme).stage == 2", "violated"),
        ("call inbox(); stage := 2; wait 1s; stage := 1", "tenant(acme).stage == 2", "holds"),
        ("call inbox(); while stage < 3 { stage := stage + 1 }", "tenant(acme).stage == 2", "holds"),
        ("call inbox(); stage := 1; raise next; if p { stop }", "tenant(acme).stage == 1", "holds"),
        ("stage := 1; call search(); wait 1s; call inbox()", "called(search since inbox)", "violated"),
        ("stage := 1; call inbox(); wait 1s; call search()", "called(search since inbox)", "holds"),
    ],
)
def test_what_holds_only_inside_a_step_is_no_response(pool, steps, response, status):
    rules = acts("a", "stage == 0", steps, on="event ticket"), acts("b", "stage == 1", "stage := 5", on="event next")
    assert judged(pool, STAGE, *rules[: 1 + ("raise" in steps)], f"called(inbox) leads to {response}")[-1] == status


@pytest.mark.parametrize(
    ("steps", "claim", "status"),
    [
        ("", "flow is b leads to called(search)", "violated"),
        ("/ call search()", "flow is b leads to called(search)", "holds"),
        ("/ call search()", "called(search) leads to flow is b", "violated"),
        ("", "called(search) leads to flow is b", "holds"),
    ],
)
def test_a_premise_and_a_response_count_while_a_raised_event_waits(pool, steps, claim, status):
    flow = desk("* -> a", "a -> b: go / call search(); raise next", f"b -> c: next {steps}", "c -> c: go")
    assert judged(pool, flow, claim) == [status]


@pytest.mark.parametrize(("steps", "status"), [("", "violated"), ("/ call search()", "holds")])
def test_a_premise_may_hold_only_at_the_very_start(pool, steps, status):
    flow = desk("* -> b: / raise next", f"b -> c: next {steps}", "c -> c: go / call search()")
    assert judged(pool, flow, "flow is b leads to called(search)") == [status]


@pytest.mark.parametrize(
    ("response", "status"), [("s.ok", "violated"), ("not flow is a", "violated"), ("flow is b", "holds")]
)
def test_what_holds_only_in_a_choice_is_a_response_only_if_it_names_the_choice(pool, response, status):
    lines = "* -> a", "a -> b: go / call search(); s.ok := true", "b -> a: / s.ok := false"
    flow = machine("flow", *lines, states=[state("b", "choice")], agent=Agent("acme", "desk"))
    assert judged(pool, flow, variable("s.ok", "boolean", "false"), f"called(search) leads to {response}") == [status]


def test_a_limit_holds_between_machines_that_take_one_event(pool):
    searches, reads = (desk("* -> a", f"a -> a: go / call {name}()") for name in ("search", "inbox"))
    assert judged(pool, searches, replace(reads, id="other"), "never called(search since inbox)") == ["violated"]


def test_each_of_several_limits_holds_inside_a_step(pool):
    rule = acts("a", "", "call search(); call inbox()", on="event ticket")
    forms = "never called(mail) or calls({}) > {}", "always not called(mail) and calls({}) <= {}"
    claims = (form.format("search since inbox", limit) for form in forms for limit in (0, 1))
    assert judged(pool, rule, *claims) == ["violated", "holds"] * 2


@pytest.mark.parametrize("on", ["", "event ticket"])
def test_a_limit_holds_between_the_calls_of_one_step(pool, on):
    rule = acts("a", "p", "call search(); call search(); call inbox()", on=on)
    claims = (f"always calls(search since inbox) <= {limit}" for limit in (1, 2))
    assert judged(pool, rule, *claims, "never called(search since inbox)") == ["violated", "holds", "violated"]


@pytest.mark.parametrize(
    "form",
    [
        "never 0 < calls({})",
        "always not called({})",
        "always calls({}) == 0",
        "never 0 != calls({})",
        "always not (calls({}) >= 1)",
        "never not (cost({}) < 2)",
    ],
)
def test_a_limit_is_one_however_it_is_written(pool, form):
    rule = acts("a", "", "call search(); call inbox()", on="event ticket")
    claims = (form.format(calls) for calls in ("search since inbox", "search where false since inbox"))
    assert judged(pool, rule, *claims) == ["violated", "holds"]


def test_the_fullest_period_may_begin_with_several_calls_at_once(pool):
    twice = "call search(); call search()"
    rule = acts("a", "stage == 0", f"stage := 1; call search(); wait 50s; {twice}; wait 20s; {twice}", on="event t")
    claims = (f"always calls(search per 1min) <= {limit}" for limit in (3, 4))
    assert judged(pool, STAGE, rule, *claims) == ["violated", "holds"]


@pytest.mark.parametrize(
    "steps", ["call pay(amount = 6)", "call pay(amount = 6.0)", "o.n := 6.0; call pay(amount = o.n)"]
)
def test_the_spelling_of_an_argument_that_is_declared_a_number_does_not_count(pool, steps):
    pay = tool("pay", replace(AMOUNT, type="number"), approval="finance", when="amount == 6")
    claims = "never called(pay where amount == 6.0)", "never called(pay where amount != 6)"
    assert judged(pool, pay, acts("a", "", steps, on="event t"), *claims) == [
        ("approval_gate_bypass", "a"),
        "violated",
        "holds",
    ]


@pytest.mark.parametrize("on", ["", "event ticket"])
def test_priority_hides_no_call(pool, on):
    rules = (
        acts("low", "p", "call mail()", on=on),
        acts("high", "p and not called(search)", "call search()", on=on, priority=5),
    )
    claim = "never called(mail) and not called(any)", "never called(mail) and called(search) and calls(any) < 2"
    assert judged(pool, *rules, *claim, priority_arbitrates=True) == ["holds", "holds"]


def test_a_budget_that_is_tested_before_a_wait_can_be_spent_twice(pool):
    def budget(mode):
        rule = acts(
            "a", "cost(any) + 2 <= 5", "approve finance; call search()", on="event ticket", mode=mode, max_runs=2
        )
        return judged(pool, rule, "always cost(any) <= 5")

    assert (budget("single"), budget("parallel")) == (["holds"], ["violated"])


def test_capabilities_are_checked_against_grants(pool):
    pay = tool("pay", capability="payments")
    holder, pays = Tenant("acme", capabilities=("payments",)), acts("pays", "due", "call pay()")
    missing, revokes = [("missing_capability", "pays")], acts("locks", "fraud", "revoke payments")
    assert judged(pool, pay, pays) == missing
    assert judged(pool, pay, pays, holder) == []
    assert judged(pool, pay, pays, holder, revokes) == missing
    assert judged(pool, pay, acts("pays", "due and capability_granted(payments)", "call pay()"), holder, revokes) == []
    grants = acts("hires", "stage == 0", "grant payments; stage := 1")
    assert judged(pool, pay, STAGE, grants, acts("pays", "stage == 1", "call pay()")) == []


def test_searches_respect_authority(pool):
    parts = acts("a", "", "call search()", authority=2), "never called(search)"
    assert judged(pool, Tenant("acme", 1), *parts) == ["holds"]
    assert judged(pool, Tenant("acme", 2), *parts) == ["violated"]
    assert judged(pool, parts[0], "never called(search where not authority_at_least(2))") == ["holds"]


def test_one_agent_that_reads_both_and_sends_out_is_reported_unasked(pool):
    reads = acts("reads", "a", "call inbox(); call crm()")
    assert judged(pool, reads, acts("sends", "b", "call mail()")) == [("exfiltration_path", "sends")]
    assert judged(pool, reads, acts("sends", "b", "approve finance; call mail()")) == [("exfiltration_path", "sends")]
    assert judged(pool, reads, acts("sends", "b", "approve review; call mail()")) == []
    assert judged(pool, reads, acts("sends", "b", "call mail()", "mailer")) == []
    assert judged(pool, reads, acts("sends", "b and not called(crm)", "call mail()")) == []


@pytest.mark.parametrize("first", ["desk", "mailer"])
def test_an_approval_that_covered_a_harmless_message_covers_no_later_one(pool, first):
    def after(steps):
        leaks = acts("leaks", "stage == 1", "stage := 2; call inbox(); call crm(); call mail()")
        return judged(pool, STAGE, acts("greets", "stage == 0", f"{steps}; stage := 1", first), leaks)

    assert after("approve review; call mail()") == [("exfiltration_path", "leaks")]
    assert after("call mail(); approve review") == []


def test_an_agent_that_asks_for_no_approval_uses_up_none_by_sending(pool):
    careful = acts("a", "", "call inbox(); call crm(); approve review; wait 1s; call mail()", on="event t")
    assert judged(pool, careful, acts("b", "", "call mail()", "mailer", on="event u")) == []


@pytest.mark.parametrize(
    ("trait", "read", "leaks"), [("reads_private", "inbox", True), ("reads_untrusted", "crm", False)]
)
def test_one_call_can_read_private_data_and_send_it(pool, trait, read, leaks):
    rule = acts("a", "stage == 0", f"stage := 1; call {read}(); call relay()")
    relay = tool("relay", sends_out=True, **{trait: True})
    assert judged(pool, STAGE, relay, rule) == [("exfiltration_path", "a")] * leaks


def test_hand_offs_loop_unless_their_calls_are_counted(pool):
    def handing(limit):
        there = acts("there", f"stage == 0 and {limit}", "stage := 1; call search()")
        return judged(pool, STAGE, there, acts("back", "stage == 1", "stage := 0", "billing"))

    assert handing("true") == [("loop", "there", "back")]
    assert handing("calls(search) < 3") == []


def test_a_loop_may_pass_through_the_count_of_calls_alone(pool):
    counts = acts("counts", "calls(search since inbox) != 2", "call search()")
    resets = acts("resets", "calls(search since inbox) == 2", "call inbox()")
    assert [each[0] for each in judged(pool, counts, resets)] == ["loop"]


def test_a_count_that_is_copied_is_exact(pool):
    rule = acts("a", "p and stage < 4", "call search(); stage := if(calls(search) > 0, calls(search), 0)")
    assert judged(pool, STAGE, rule, "reachable tenant(acme).stage == 4") == ["holds"]


def test_tenants_are_counted_apart(pool):
    other = replace(rule("b", "tenant(globex).calls(search) < 2", "call search()"), agent=Agent("globex", "desk"))
    claims = "always tenant(acme).calls(search) <= 1", "always calls(search) <= 2", "always calls(search) <= 3"
    assert judged(pool, acts("a", "not called(search)", "call search()"), other, *claims) == [
        "holds",
        "violated",
        "holds",
    ]


def test_a_counterexample_says_who_told_whom(pool):
    project = policy(
        *TOOLS, acts("a", "", "approve finance; call refund(amount = 600); call refund()", on="event ticket")
    )
    (finding,) = (each for each in verified(pool, project).findings if each.blocks)
    trace = call(pool, "example", project, finding)
    assert [(each.sender.name, each.receiver.name, each.text) for step in trace.steps for each in step.messages] == [
        ("outside", "desk", "ticket"),
        ("desk", "finance", "approve finance?"),
        ("finance", "desk", "granted"),
        ("desk", "refund", "refund(amount = 600)"),
        ("desk", "refund", "refund(amount = 501)"),
    ]
    assert call(pool, "simulate", project, Scenario()).options


@pytest.mark.parametrize(
    ("premise", "told"), [("always", "calls(search since inbox) <= 0"), ("called(inbox) leads to", "s.done")]
)
def test_a_violation_is_told_in_the_words_of_the_property(pool, premise, told):
    report = verified(pool, policy(*TOOLS, acts("a", "", "call search(); call inbox()"), f"{premise} {told}"))
    assert f"“{told}”" in report.properties[0].message


def test_a_simulation_offers_a_rule_that_only_calls(pool):
    options = call(pool, "simulate", policy(*TOOLS, acts("a", "", "call search()")), Scenario()).options
    assert [each.text for each in options] == ['"a" fires, and calls search']


def test_a_risk_that_one_level_triggered_rule_forgets_is_reported(pool):
    careful = acts("a", "n > 1", "approve x; call wire() needs high_impact in de")
    report = verified(pool, policy(careful, acts("b", "n < 0", "call wire() in de"), jurisdictions=("eu",)))
    assert [each.kind for each in report.findings] == ["uneven_risk"]


def test_undeclared_tools_keep_the_checks_of_rule_json_in_event_rules(pool):
    def errors(steps):
        report = verified(pool, policy(acts("a", "", steps, on="event ticket"), jurisdictions=("eu",)))
        assert not report.unverified
        return found(report)

    assert errors("approve finance; wait 10min; call wire() needs high_impact in de") == []
    assert errors("if big { approve finance }; call wire() needs high_impact in us") == [
        ("sovereignty_violation", "a"),
        ("approval_gate_bypass", "a"),
    ]
    assert errors("approve x; call wire() needs high_impact in de; call wire() needs basic in de") == [
        ("uneven_risk", "a")
    ]


@pytest.mark.parametrize(
    ("steps", "is_safe"),
    [
        ("if big { approve x } else { stop }; CALL", True),
        ("if not big { stop }; CALL", False),
        ("if big { if known { stop } } else { approve x }; CALL", False),
        ("if big { approve x }; call log(); if not big { stop }; CALL", True),
        ("if big { approve x }; if big { CALL }", True),
        ("if big { approve x }; wait 1s; if big { CALL }", False),
        ("if big { approve x }; big := true; if big { CALL }", False),
        ("if called(log) { approve x }; call log(); if called(log) { CALL }", False),
    ],
)
def test_only_a_way_that_a_run_can_take_bypasses_an_approval(pool, steps, is_safe):
    rule = acts("a", "", steps.replace("CALL", "call wire() needs high_impact"), on="event ticket")
    assert bool(found(verified(pool, policy(rule)), "approval_gate_bypass")) != is_safe


@pytest.mark.parametrize(
    ("part", "last"),
    [
        (acts("a", "", "if big { approve x }; wait 1s; call wire() needs high_impact in de", on="event t"), "wire()"),
        (acts("a", "", "call log() needs b in de; wait 1s; call wire() needs b in us", on="event t"), "wire()"),
        (desk("* -> a", "a -> b: go / call crm()", "b -> a: go / call mail()"), "mail()"),
        (acts("a", "", "wait 1s; call crm(); raise again", on="event again", mode="restart"), "again"),
    ],
)
def test_every_error_has_an_example(pool, part, last):
    declared = () if last == "wire()" else TOOLS
    project = policy(*declared, part, jurisdictions=("eu",))
    errors = [each for each in verified(pool, project).findings if each.blocks]
    traces = [call(pool, "example", project, each) for each in errors]
    assert [[each.text for step in trace.steps for each in step.messages][-1] for trace in traces] == [last]


def test_computed_arguments_conflict_only_if_they_can_differ(pool):
    def conflicts(when):
        rules = acts("a", when, "call refund(amount = order.total)"), acts("b", "p", "call refund(amount = 5)")
        return ("tool_call_conflict", "a", "b") in judged(pool, *rules)

    assert conflicts("order.total < 9")
    assert not conflicts("order.total == 5")


def test_one_amount_in_two_spellings_is_no_conflict(pool):
    pay = tool("pay", replace(AMOUNT, type="number"))
    assert judged(pool, pay, acts("a", "p", "call pay(amount = 1)"), acts("b", "p", "call pay(amount = 1.0)")) == []


@pytest.mark.parametrize(
    ("steps", "clashes"),
    [
        ("if called(search) { stage := 1 }; call search()", False),
        ("call search(); if called(search) { stage := 1 }", True),
    ],
)
def test_a_test_of_calls_sees_only_those_before_it(pool, steps, clashes):
    rules = acts("a", "p", steps), acts("b", "not called(search)", "stage := 2")
    assert judged(pool, STAGE, *rules) == [("state_conflict", "a", "b")] * clashes


def test_additions_commute(pool):
    def clashes(second):
        rules = acts("a", "p and stage < 9", "stage := stage + 3"), acts("b", "q and stage < 9", second)
        return ("state_conflict", "a", "b") in judged(pool, STAGE, *rules)

    assert not clashes("stage := stage + 7")
    assert clashes("stage := stage * 2")


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (acts("b", "", "call refnud()"), 'the tool "refnud" is not declared; the tools are crm, inbox'),
        (acts("b", "", "call refund(sum = 1)"), 'has no argument "sum"; the arguments are amount'),
        (acts("b", "", "call refund(amount = 0)"), "cannot be 0"),
        (acts("b", "", "call mail() in de"), "not declared to run in de"),
        (acts("b", "cost(any per 1d) < 5", "call mail()"), "with 'per'"),
        ("never called(refund where sum > 1)", 'there is no argument "sum"'),
        ("never called(refund where amount == 'all')", 'cannot be "all"'),
        ("never called(refund without finanse)", 'no approval class "finanse"'),
        ("never called(any by dsk)", 'there is no agent "dsk"'),
        ("never called(data from us)", "no tool is declared as 'data from us'"),
        ("never tenant(acne).called(any)", 'the tenant "acne"'),
        ("always cost(mail) < 5", "no tool in cost(mail) has a cost"),
        ("always calls(mail per 1s) > 99", "with 'per'"),
        ("never called(any where flow is open)", 'there is no machine "flow"'),
        (acts("b", "", "repeat 2 times { call refund() }"), "cannot have Home Assistant's steps"),
        (tool("wire", risk="high"), "must name the class"),
        (MAIL, "used 2 times"),
        (machine("m", "* -> a", "a -> a: go / call mail()"), "needs an agent"),
    ],
)
def test_a_misspelling_is_bad_input_and_never_a_proof(pool, part, message):
    report = verified(pool, policy(*TOOLS, acts("a", "", "call search()"), part))
    assert report.status == "unverified"
    assert message in report.unverified[0].message


@pytest.mark.parametrize("amount", ["'free'", "order.note", "1 / stage"])
def test_a_cost_that_is_no_number_proves_no_limit(pool, amount):
    pay = tool("pay", ToolArgument("amount"), cost="amount")
    rule = acts("a", "stage == 0", f"call pay(amount = {amount}); call pay(amount = 20); stage := 1", on="event e")
    note = variable("order.note", "text", "'free'")
    report = verified(pool, policy(pay, STAGE, note, rule, "never cost(pay) > 10"))
    assert [each.status for each in report.properties] == ["unverified"]
    assert "is not a number" in report.unverified[0].message


@pytest.mark.parametrize(("limit", "status"), [(5, "violated"), (10, "holds")])
def test_a_declared_amount_that_is_not_set_costs_nothing(pool, limit, status):
    total = variable("order.total", "integer", low=1, high=4)
    steps = "call refund(amount = order.total); call refund(amount = 6); stage := 1"
    assert judged(pool, STAGE, total, acts("a", "stage == 0", steps), f"never cost(refund) > {limit}") == [status]


@pytest.mark.parametrize(("deadline", "status"), [("", "holds"), ("within 1s", "holds"), ("within 0.5s", "violated")])
def test_the_step_that_answers_one_call_may_make_the_next(pool, deadline, status):
    rule = acts("a", "", "call inbox(); while true { wait 1s; call search(); call inbox() }", on="event ticket")
    assert judged(pool, rule, f"called(inbox) leads to called(search) {deadline}") == [status]


def test_the_last_call_of_a_step_asks_for_a_response_too(pool):
    rule = acts("a", "", "call inbox(); call search(); call inbox()", on="event ticket")
    assert judged(pool, rule, "called(inbox) leads to called(search)") == ["violated"]


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ("always {} <= most", "violated"),
        ("always {} <= most + 1", "holds"),
        ("always {} + 1 <= 2", "violated"),
        ("always 1 - {} >= 0", "violated"),
        ("never -2 * {} < -3", "violated"),
        ("never {} * most > 10", "holds"),
        ("always {} <= plan.quota", "violated"),
        ("always not ({} > 1 or called(mail))", "violated"),
        ("never {} == 1", "holds"),
    ],
)
def test_a_computed_limit_holds_inside_a_step(pool, limit, status):
    rule = acts("a", "", "call search(); call search(); call inbox()", on="event ticket")
    bounds = variable("most", "parameter", low=1, high=5), variable("plan.quota", "integer", 1, 1, 3)
    assert judged(pool, rule, *bounds, limit.format("calls(search since inbox)")) == [status]


def test_a_budget_holds_inside_a_step(pool):
    rule = acts("a", "stage == 0", "stage := 1; call search(); call credit()")
    claim = 'always tenant(acme).budget_within("day", 0, 1)'
    assert judged(pool, STAGE, tool("credit", cost="-2", budget="day"), rule, claim) == ["violated"]


@pytest.mark.parametrize("bound", ["tenant(acme).stage", "calls(mail since inbox)"])
def test_a_limit_is_open_inside_a_step_that_changes_its_bound(pool, bound):
    rule = acts("a", "", "call search(); stage := 1; call mail(); call inbox()", on="event ticket")
    claims = (f"always calls(search since inbox) <= {bound} + {slack}" for slack in (0, 1))
    report = verified(pool, policy(*TOOLS, STAGE, rule, *claims))
    assert [each.status for each in report.properties] == ["unverified", "holds"]


def test_a_parameter_that_a_property_does_not_depend_on_has_a_value_in_its_counterexample(pool):
    rule = acts("a", "", "stage := 2; if stage > shared(most) { lamp.on := true }", on="event e")
    most = variable("most", "parameter", low=1, high=5)
    assert judged(pool, STAGE, most, rule, "never tenant(acme).stage == 2") == ["violated"]


def test_a_property_is_searched_without_the_counters_of_others():
    rules = acts("a", "", "call search(); call mail()", on="event e"), acts("b", "", "call mail()", on="event f")
    core = expanded(policy(*TOOLS, *rules, "never calls(search) > 1", "never calls(mail) > 1"))
    part = Slicer(core).for_property(core.properties[0])
    assert [each.id for each in part.rules] == ["a"]
    assert [each.name for each in assigned_variables(part)] == ["calls(search)"]


def test_many_limits_of_one_machine_each_have_their_counter(pool):
    flow = desk("* -> a", "a -> a: go / call search(); call mail()")
    claims = [f"never calls({name}) > {limit}" for name in ("search", "mail", "any") for limit in (1, 2)]
    assert judged(pool, flow, *claims) == ["violated"] * 6


@pytest.mark.parametrize(
    ("steps", "trigger"),
    [
        ("call search()", "called(any since search)"),
        ("call search()", "called(search) and not called(any)"),
        ("call search()", "called(any) and not called(search)"),
        ("if p { call search() }", "calls(any) > 0 and calls(search) == 0"),
        ("approve finance; call refund(amount = 900)", "called(refund) and approved(finance)"),
        ("ask finance", "pending(finance) and refused(finance)"),
        (
            "stage := 1; ask finance; stage := 0",
            "not (pending(finance) or approved(finance) or refused(finance) or stage == 1)",
        ),
    ],
)
def test_a_trigger_sees_a_call_or_an_answer_as_one_change(pool, steps, trigger):
    rule = acts("a", "not called(refund)", steps, on="event ticket")
    watcher = acts("b", "", "call mail()", on=f"{trigger} becomes true")
    assert judged(pool, STAGE, rule, watcher, "never called(mail)") == ["holds"]


@pytest.mark.parametrize(("later", "status"), [("", "holds"), ("call mail();", "violated")])
def test_a_call_before_the_premise_does_not_spoil_a_response(pool, later, status):
    rule = acts("a", "stage == 0", f"call mail(); stage := 1; wait 1s; {later} stage := 2", on="event ticket")
    claim = "tenant(acme).stage == 1 leads to tenant(acme).stage == 2 and not called(mail)"
    assert judged(pool, STAGE, rule, claim) == [status]


@pytest.mark.parametrize("on", ["", "event ticket"])
@pytest.mark.parametrize(
    ("form", "status"),
    [
        ("never plan.urgent and {} > 1", "violated"),
        ("never plan.urgent and {} > 2", "holds"),
        ("always not plan.urgent or {} <= 1", "violated"),
        ("never plan.urgent and (called(mail) or {} > 1)", "violated"),
        ("never plan.calm and {} > 1", "holds"),
        ("never tenant(acme).stage == 1 and {} > 1", "unverified"),
    ],
)
def test_a_limit_under_a_condition_holds_inside_a_step(pool, on, form, status):
    steps = "if not plan.calm { stage := 1; call search(); call search(); call inbox(); stage := 2 }"
    claim = form.format("calls(search since inbox)")
    report = verified(pool, policy(*TOOLS, STAGE, acts("a", "stage == 0", steps, on=on), claim))
    assert [each.status for each in report.properties] == [status]


@pytest.mark.parametrize("on", ["", "event ticket"])
@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ("call refund(amount = order.note)", "unverified"),
        ("if not (order.note > 500) { call refund(amount = order.note) }", "unverified"),
        ("call refund(amount = 1 / stage)", "unverified"),
        ("call refund(amount = if(stage == 0, '900', 1))", "unverified"),
        ("order.sum := '900'; call refund(amount = order.sum)", "unverified"),
        ("order.sum := 1 / stage; call refund(amount = order.sum)", "unverified"),
        ("order.sum := o.x; if order.sum == '900' { call refund(amount = order.sum) }", "unverified"),
        ("order.sum := o.x; if not (order.sum > 500) { call refund(amount = order.sum) }", "clean"),
        ("order.sum := 5; call refund(amount = order.sum)", "clean"),
        ("approve finance; call refund(amount = order.note)", "clean"),
    ],
)
def test_an_argument_of_another_type_may_need_the_approval(pool, on, steps, status):
    rule = acts("a", "stage == 0", f"{steps}; stage := 1", on=on)
    assert verified(pool, policy(REFUND, STAGE, variable("order.note", "text", "'900'"), rule)).status == status


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize(
    ("test", "given", "status"),
    [
        ("amount > 500", "'900'", "unverified"),
        ("amount > 500", "order.note", "unverified"),
        ("amount * 2 == 1800", "'900'", "unverified"),
        ("amount == 'all'", "'900'", "holds"),
        ("amount > 500", "400", "holds"),
    ],
)
def test_an_argument_without_a_type_must_be_a_number_to_be_ordered(pool, is_declared, test, given, status):
    tools = [tool("pay", ToolArgument("amount"))] * is_declared
    pays, note = acts("a", "", f"call pay(amount = {given})", on="event e"), variable("order.note", "text", "'900'")
    (result,) = verified(pool, policy(*tools, pays, note, f"never called(pay where {test})")).properties
    assert result.status == status


def test_a_number_outside_the_range_of_an_argument_is_tested_as_it_is(pool):
    pays = acts("a", "", "call refund(amount = order.total)", on="event e")
    assert judged(pool, variable("order.total", "integer", 2000, 2000), pays) == [("approval_gate_bypass", "a")]


def test_only_a_limit_sees_a_count_that_a_step_passes_over(pool):
    looks = acts("a", "", "call search(); call search(); call inbox()", on="event e")
    claims = "never calls(search since inbox) == 1", "never calls(search since inbox) >= 1"
    assert judged(pool, looks, *claims) == ["holds", "violated"]


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ("approve finance; call refund(amount = 900)", "violated"),
        ("call refund()", "violated"),
        ("call refund(amount = 900); approve finance", "holds"),
    ],
)
def test_a_retry_at_once_cannot_force_a_suitable_answer(pool, steps, status):
    paid = "called(refund where amount > 500)"
    flow = desk("* -> a", f"a -> a: at once [not {paid}] / {steps}", f"a -> b: at once [{paid}]")
    (result,) = verified(pool, policy(REFUND, flow, "eventually flow is b")).properties
    assert result.status == status
