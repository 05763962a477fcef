from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.ui.samples import building
from workbench.model.findings import Finding
from workbench.model.layout import Layout
from workbench.model.refs import Ref
from workbench.model.report import Report
from workbench.workers.planner.wire import DeltaCodec

BUILDING = building(300)
FINDINGS = [Finding("loop", "error", f"Loop {number}.") for number in range(6)]


class Line:
    def __init__(self):
        self.window, self.planner = DeltaCodec(), DeltaCodec()

    def request(self, call, content):
        self.packed = self.window.pack_request(call, content)
        return self.planner.unpack_request(call, self.packed)

    def answer(self, call, content):
        return self.window.unpack_answer(call, self.planner.pack_answer(call, content))


def test_an_edit_sends_only_what_it_changed_and_keeps_the_rest_identical():
    line = Line()
    before, whole = line.request(0, BUILDING), len(line.packed)
    edited = replace(BUILDING, rules=(replace(BUILDING.rules[0], priority=9), *BUILDING.rules[1:]))
    after = line.request(1, edited)
    assert after == edited and len(line.packed) < whole / 10
    assert [old is new for old, new in zip(before.rules, after.rules, strict=True)] == [False] + [True] * 299


def test_a_project_in_an_answer_shares_the_rules_of_its_own_request():
    line = Line()
    asked = line.request(0, BUILDING)
    line.request(1, building(5))
    fixed = line.answer(0, replace(asked, rules=asked.rules[1:]))
    assert all(old is new for old, new in zip(BUILDING.rules[1:], fixed.rules, strict=True))


def test_findings_stay_the_same_objects_from_one_answer_to_the_next():
    line = Line()
    for call in (0, 1):
        line.request(call, BUILDING)
    first, second = line.answer(0, Report(tuple(FINDINGS))), line.answer(1, Report(tuple(FINDINGS[1:])))
    assert second.findings[0] is first.findings[1]


projects = st.builds(
    lambda rules, places: replace(BUILDING, rules=tuple(rules), layout=Layout(positions=places)),
    st.lists(st.sampled_from(BUILDING.rules[:6]), max_size=6),
    st.dictionaries(st.sampled_from([Ref("rule", each) for each in "abc"]), st.tuples(st.integers(), st.integers())),
)
reports = st.lists(st.sampled_from(FINDINGS), max_size=6).map(lambda findings: Report(tuple(findings)))
messages = st.lists(projects | reports, max_size=3)


@given(st.lists(st.tuples(messages, messages), max_size=5), st.randoms())
def test_every_message_arrives_equal_in_whichever_order_the_calls_end(calls, chance):
    line, waiting = Line(), []
    for call, (request, answer) in enumerate(calls):
        assert line.request(call, request) == request
        waiting.insert(chance.randint(0, len(waiting)), (call, answer))
        while waiting and chance.random() < 0.5:
            call, answer = waiting.pop()
            assert line.answer(call, answer) == answer
