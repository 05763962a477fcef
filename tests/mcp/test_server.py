"""The server, through the client of the `mcp` package."""

import asyncio
import json
import re
import shutil
import sys
import time

import pytest
from mcp import Client, StdioServerParameters

from tests.policies import MENDED_DESK, SUPPORT_DESK
from workbench import api
from workbench.mcp.server import server_for
from workbench.paths import EXAMPLES, RESOURCES

DESK = "desk.workbench.json"
BILLING = {"tenant": "acme", "name": "billing"}
DEAD_END = "stateDiagram-v2\n[*] --> a\na --> b: go\na --> [*]\n"
ENDLESS = {
    "workbench": 1,
    "variables": [{"var": f"c.{name}", "type": "integer", "initial": "1"} for name in "xy"],
    "rules": [{"id": "grow", "on": ["event tick"], "then": ["c.x := c.x * 3 + c.y", "c.y := c.y * c.x"]}],
}


class Chat:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    async def refusal(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root").mkdir()
    shutil.copy(SUPPORT_DESK, tmp_path / "root" / DESK)
    return tmp_path / "root"


@pytest.fixture
def talk(root):
    """Runs the conversation that it decorates."""

    async def held(conversation):
        async with Client(server_for(root)) as client:
            (outcome,) = await asyncio.gather(conversation(Chat(client)), return_exceptions=True)
        if outcome:  # Inside the client it would be wrapped in groups of exceptions.
            raise outcome

    return lambda conversation: asyncio.run(held(conversation))


def test_the_command_serves_typed_tools_on_its_standard_streams(root):
    async def conversation():
        command = StdioServerParameters(command=sys.executable, args=["-m", "workbench.cli", "mcp", str(root)])
        async with Client(command) as client:
            tools = (await client.list_tools()).tools
            assert all(tool.description and tool.output_schema for tool in tools)
            assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["apply", "convert"]
            assert (await Chat(client)("verify", path=DESK))["status"] == "conflicts"

    asyncio.run(conversation())


def test_each_property_is_refuted_and_then_proved_as_the_policy_is_mended(talk, root):
    @talk
    async def _(ask):
        verdict = await ask("verify", path=DESK)
        assert [each["status"] for each in verdict["properties"]] == ["violated"] * 6
        leak = next(each for each in verdict["findings"] if each["kind"] == "exfiltration_path")
        example = (await ask("explain", path=DESK, finding=leak["id"]))["example"]
        assert re.findall(r": (\w+)\(\)", example["sequence_diagram"]) == ["read_ticket", "read_customer", "send_email"]
        edits = []
        for name, fields in MENDED_DESK.items():
            (shown,) = (await ask("show", path=DESK, kind="rule", id=name))["elements"]
            edits.append({"kind": "rule", "put": shown["element"] | fields})
        before = (root / DESK).read_text()
        proposal = await ask("propose", path=DESK, edits=edits)
        assert (proposal["status"], proposal["verdict_after"], (root / DESK).read_text()) == ("clean", "clean", before)
        await ask("apply", digest=proposal["digest"])
        verdict = await ask("verify", path=DESK)
        assert (verdict["status"], [each["status"] for each in verdict["properties"]]) == ("clean", ["holds"] * 6)

        forgetful = {"id": "goodwill", "on": ["event apology"], "then": ["call refund(amount = 600)"], "agent": BILLING}
        proposal = await ask("propose", path=DESK, edits=[{"kind": "rule", "put": forgetful}])
        assert proposal["status"] == "conflicts" and "digest" not in proposal
        assert "approval_gate_bypass" in [each["kind"] for each in proposal["new"]]


def test_a_fix_is_applied_by_its_digest_once_and_only_to_the_file_that_was_verified(talk, root):
    @talk
    async def _(ask):
        async def fix_digest():
            findings = (await ask("verify", path=DESK))["findings"]
            found = next(each for each in findings if each["kind"] == "exfiltration_path")
            (fix,) = (await ask("explain", path=DESK, finding=found["id"]))["fixes"]
            assert fix["edits"][0]["put"]["then"] == MENDED_DESK["answer"]["then"]
            return fix["digest"]

        digest = await fix_digest()
        (root / DESK).write_text(edited := (root / DESK).read_text().replace("Support desk", "Help desk"))
        assert "changed it in the meantime" in await ask.refusal("apply", digest=digest)
        assert (root / DESK).read_text() == edited
        await ask("apply", digest=(digest := await fix_digest()))
        assert "exfiltration_path" not in [each["kind"] for each in (await ask("verify", path=DESK))["findings"]]
        assert "no open proposal" in await ask.refusal("apply", digest=digest)


@pytest.mark.parametrize(
    "edit",
    [
        {"kind": "property", "remove": "within-budget"},
        {"kind": "property", "put": {"id": "within-budget", "kind": "always", "condition": "cost(any) >= 0"}},
        {"kind": "variable", "put": {"var": "order.total", "type": "number", "low": 0, "high": 499.5, "input": True}},
    ],
)
def test_weakening_is_left_to_a_person(talk, edit):
    @talk
    async def _(ask):
        proposal = await ask("propose", path=DESK, edits=[edit])
        assert "digest" not in proposal
        assert "Only a person" in proposal["objections"][-1]


def test_a_dead_end_is_drawn_converted_and_mended(talk, root):
    (root / "m.mmd").write_text(DEAD_END)

    @talk
    async def _(ask):
        assert [each["states"] for each in (await ask("verify", text=DEAD_END))["findings"]][:1] == [["b"]]
        assert " : go" in (await ask("diagram", path="m.mmd"))["text"]
        back = [{"kind": "transition", "put": {"id": "back", "source": "b", "targets": ["a"], "events": ["undo"]}}]
        assert "Use convert" in (await ask("propose", path="m.mmd", edits=back))["objections"][0]
        await ask("convert", path="m.mmd", target="m.workbench.json")
        assert "exists" in await ask.refusal("convert", path="m.mmd", target=DESK)
        await ask("apply", digest=(await ask("propose", path="m.workbench.json", edits=back))["digest"])
        assert (await ask("verify", path="m.workbench.json"))["status"] == "clean"


def test_questions_change_nothing(talk, root):
    @talk
    async def _(ask):
        assert (await ask("check", path=DESK, property="never called(refund where amount > 5000)"))["status"] == "holds"
        answer = await ask("check", path=DESK, property="never called(refund where amount > 1000)")
        assert "Finance → billing: granted" in " ".join(answer["example"]["steps"])
        assert "no tool" in (await ask("check", path=DESK, property="never called(refnud)"))["remarks"][0]
        assert "column" in await ask.refusal("check", path=DESK, property="never (")
        walk = await ask("simulate", path=DESK, steps=["order.total := 700", "event refund_request", "pay"])
        assert "refund(amount = 700)" in walk["run"]["steps"][-1]
        assert (await ask("simulate", path=DESK, steps=walk["options"][:1]))["run"]["steps"][1:]
        assert "step 1" in await ask.refusal("simulate", path=DESK, steps=["dance"])
        first, second = [await ask("paths", path=DESK, depth=2, page=page) for page in (1, 2)]
        assert (len(first["paths"]), first["next_page"]) == (20, 2)
        assert not [each for each in second["paths"] if each in first["paths"]]
        assert '[["refund"]]' in (await ask("diagram", path=DESK))["text"]
        assert (await ask("audit", path=DESK))["entries"]
        change = await ask("diff", path=DESK)
        assert change["new"] and not change["has_baseline"]

    assert [each.name for each in root.iterdir()] == [DESK]
    assert (root / DESK).read_text() == SUPPORT_DESK.read_text()


def test_paths_stay_inside_the_root(talk, root):
    outside = shutil.copy(EXAMPLES / "warehouse.workbench.json", root.parent / "outside.workbench.json")
    (root / "link.workbench.json").symlink_to(outside)
    (root.parent / "checks.maude").write_text("private words")
    checked = {"workbench": 1, "settings": {"checks_file": str(root.parent / "checks.maude")}}

    @talk
    async def _(ask):
        for path in (str(outside), "../outside.workbench.json", "link.workbench.json"):
            assert "outside the folder" in await ask.refusal("verify", path=path)
        assert "outside the folder" in await ask.refusal("verify", path=DESK, policy=str(outside))
        assert "outside the folder" in await ask.refusal("convert", path=DESK, target="../new.workbench.json")
        verdict = await ask("verify", text=json.dumps(checked))
        assert "outside the folder" in verdict["unverified"][0]["message"]
        exempt = [{"kind": "rule", "put": {"id": "quiet", "passive": True}}]
        assert "passive: there is no such key" in await ask.refusal("propose", path=DESK, edits=exempt)
        assert "either a path or a text" in await ask.refusal("verify")
        assert (await ask("verify", path="missing.json"))["status"] == "unverified"


def test_a_long_search_reports_progress_and_stops_when_cancelled(talk, monkeypatch):
    ended, check = [], api.check

    def watched(*arguments, **keywords):
        try:
            return check(*arguments, **keywords)
        finally:
            ended.append(time.monotonic())

    monkeypatch.setattr(api, "check", watched)

    @talk
    async def _(ask):
        heard = asyncio.Event()

        async def listen(*_):
            heard.set()

        arguments = {"text": json.dumps(ENDLESS), "property": "never c.x == c.y + 1", "timeout": 600}
        call = asyncio.create_task(ask.client.call_tool("check", arguments, progress_callback=listen))
        await asyncio.wait_for(heard.wait(), 30)
        assert not ended
        call.cancel()
        async with asyncio.timeout(30):
            while not ended:
                await asyncio.sleep(0.01)
        assert (await ask("verify", text=DEAD_END))["status"] == "conflicts"


def test_what_the_guides_show_is_valid(talk, request):
    manual = (request.config.rootpath / "docs" / "agents.md").read_text(encoding="utf-8")
    guide = (RESOURCES / "mcp-guide.md").read_text(encoding="utf-8")

    @talk
    async def _(ask):
        for topic in re.findall(r"^## (\w+)", guide, re.MULTILINE):
            text = (await ask("guide", topic=topic.lower()))["text"]
            assert text and text in guide
        for project in re.findall(r"```json\n(.*?)```", guide + manual, re.DOTALL):
            assert (await ask("verify", text=project))["status"] == "clean"
