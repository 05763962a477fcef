"""The tools that the server offers. Each is a blocking function on the Python API, and its docstring is for the model.

None accepts a finding, takes a baseline or consents to a weakening: those are decisions for a person.
"""

import hashlib
from collections.abc import Callable
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

from workbench import api
from workbench.checks.verifier import DEFAULT_TIMEOUT, MAX_PATHS
from workbench.formats.files import refusal, refuse_outside
from workbench.gate.dry_runs import DryRun
from workbench.gate.element_json import EditKind, as_json, edits_between, elements
from workbench.gate.explaining import remarks_on
from workbench.gate.reports.common import summary
from workbench.gate.simulating import MAX_DEPTH, MAX_STEPS
from workbench.mcp import answers
from workbench.mcp.answers import Pager, brief, finding_answer, run_answer
from workbench.model.problems import Problem, ProblemsError
from workbench.paths import RESOURCES
from workbench.workers.jobs import OnProgress

Topic = Literal["workflow", "project", "expressions", "rules", "agents", "properties", "machines"]
InputPath = Annotated[str, Field(description="A file or Home Assistant folder, relative to the root")]
InputText = Annotated[str, Field(description="In place of a path: the content of a file of any format")]
Policy = Annotated[str, Field(description="A project file with settings and properties for an input that has none")]
PageNumber = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=3600, description="Seconds, after which the answer is 'unverified'")]
Steps = Annotated[
    list[str],
    Field(
        max_length=MAX_STEPS, description="Each a rule's id, 'event NAME', 'VARIABLE := VALUE', 'wait 5s' or an option"
    ),
]

MOST_EDITS = 10
_MOST_PROPOSALS = 64
_DIAGRAM_LINES = 200

progress_listener: ContextVar[OnProgress | None] = ContextVar("progress_listener", default=None)


class EditRequest(TypedDict):
    kind: EditKind
    put: NotRequired[Annotated[dict[str, Any], Field(description="The whole element, as the project file has it")]]
    remove: NotRequired[Annotated[str, Field(description="In place of 'put': the id of the element to remove")]]
    machine: NotRequired[Annotated[str, Field(description="For a state or a transition, if there are several")]]


class Toolbox:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._proposals: dict[str, DryRun] = {}

    @property
    def reading(self) -> list[Callable[..., Any]]:
        """The tools that change no file."""
        return [
            self.guide,
            self.verify,
            self.explain,
            self.check,
            self.show,
            self.diagram,
            self.simulate,
            self.paths,
            self.audit,
            self.diff,
            self.propose,
        ]

    @property
    def writing(self) -> list[Callable[..., Any]]:
        return [self.apply, self.convert]

    def guide(self, topic: Topic = "workflow") -> answers.TextAnswer:
        """How to work with these tools, and the language of rules and properties. Read it before writing any."""
        sections = (RESOURCES / "mcp-guide.md").read_text(encoding="utf-8").split("\n## ")
        return {"text": next(each.partition("\n")[2].strip() for each in sections if each.lower().startswith(topic))}

    def verify(
        self,
        path: InputPath = "",
        text: InputText = "",
        policy: Policy = "",
        timeout: Seconds = DEFAULT_TIMEOUT,
        page: PageNumber = 1,
    ) -> answers.VerdictAnswer:
        """Find conflicts and check the properties. Only 'clean' is a proof: 'unverified' says nothing of safety."""
        return answers.verdict_answer(self._run(path, text, policy, timeout), Pager(page))

    def explain(
        self,
        finding: Annotated[str, Field(description="Its id, from verify")],
        path: InputPath = "",
        text: InputText = "",
        policy: Policy = "",
        page: PageNumber = 1,
    ) -> answers.ExplanationAnswer:
        """A run that shows a finding, and fixes that have been verified.

        Apply a fix by its digest. One without leaves other errors in its rule: propose its edits with theirs.
        """
        run = self._readable(self._run(path, text, policy))
        told = api.explain(run, finding)
        answer = answers.ExplanationAnswer(finding=finding_answer(told.finding), fixes=[])
        if told.example:
            answer["example"] = run_answer(told.example, run.project, page)
        for fix in told.fixes:
            answer["fixes"].append({"title": fix.title, "edits": list(edits_between(run.project, fix.project))})
            if path and not policy and (digest := self._kept(api.propose(self._path(path), fix))):
                answer["fixes"][-1]["digest"] = digest
        return answer

    def check(
        self,
        property: Annotated[str, Field(description="Such as 'never heater.on and window.open'")],
        path: InputPath = "",
        text: InputText = "",
        timeout: Seconds = DEFAULT_TIMEOUT,
        page: PageNumber = 1,
    ) -> answers.CheckAnswer:
        """Prove or refute a property without saving it."""
        run = api.check(self._source(path, text), property, timeout=timeout, on_progress=progress_listener.get())
        (result,) = run.report.properties
        remarks = list(map(brief, remarks_on(run)))
        answer = answers.CheckAnswer(status=result.status, message=brief(result.message), remarks=remarks)
        if result.traces:
            answer["example"] = run_answer(result.traces[0], run.project, page)
        return answer

    def show(
        self,
        path: InputPath = "",
        text: InputText = "",
        kind: Literal["", "rule", "state", "transition", "property", "variable", "tool", "approval", "tenant"] = "",
        id: str = "",
        page: PageNumber = 1,
    ) -> answers.ElementsAnswer:
        """The elements of an input in the form that propose takes: all, those of a kind, or those with an id."""
        shown, listed = Pager(page), []
        found = elements(api.read(self._source(path, text)))
        for ref, element in shown.of([each for each in found if kind in ("", each[0].kind) and id in ("", each[0].id)]):
            listed.append(answers.ElementAnswer(kind=ref.kind, element=as_json(element)))
            if ref.owner:
                listed[-1]["machine"] = ref.owner
        return shown.turned(answers.ElementsAnswer(elements=listed))

    def diagram(
        self, path: InputPath = "", text: InputText = "", machine: str = "", page: PageNumber = 1
    ) -> answers.TextAnswer:
        """A Mermaid diagram of a machine or, without one, of the rules, whatever the verdict. Show it to the user."""
        shown, lines = Pager(page, _DIAGRAM_LINES), api.diagram(self._source(path, text), machine).splitlines()
        return shown.turned(answers.TextAnswer(text="\n".join(shown.of(lines))))

    def simulate(
        self,
        path: InputPath = "",
        text: InputText = "",
        steps: Steps = [],  # noqa: B006  # It is never changed, and the schema shows it.
        page: PageNumber = 1,
    ) -> answers.SimulationAnswer:
        """Take the steps from the start. Gives the run so far, and the options for the next step."""
        project, shown = api.read(self._source(path, text)), Pager(page)
        simulation = api.simulate(project, *steps)
        run = run_answer(simulation.trace, project, page)
        shown.of(simulation.trace.steps)
        return shown.turned(answers.SimulationAnswer(run=run, options=shown.of(api.options(simulation))))

    def paths(
        self,
        path: InputPath = "",
        text: InputText = "",
        steps: Steps = [],  # noqa: B006
        depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] = 3,
        page: PageNumber = 1,
    ) -> answers.PathsAnswer:
        """The ways to go on after the steps. A list of paths proves nothing: use check for that."""
        traces, shown = api.paths(self._source(path, text), *steps, depth=depth), Pager(page)
        listed = [[brief(step.text) for step in trace.steps[1:]] for trace in shown.of(traces)]
        return shown.turned(answers.PathsAnswer(paths=listed, complete=len(traces) < MAX_PATHS))

    def audit(
        self, path: InputPath = "", text: InputText = "", policy: Policy = "", page: PageNumber = 1
    ) -> answers.AuditAnswer:
        """What a verdict covers: what is unchecked, approximated or modelled, and properties worth adding."""
        audit, shown = api.audit(self._source(path, text), policy=policy and self._path(policy)), Pager(page)
        entries = [
            answers.AuditEntryAnswer(level=each.level, text=brief(each.text)) for each in shown.of(audit.entries)
        ]
        suggested = [as_json(each.claim) for each in shown.of(audit.suggestions)]
        return shown.turned(answers.AuditAnswer(entries=entries, suggested_properties=suggested))

    def diff(self, path: InputPath, policy: Policy = "", page: PageNumber = 1) -> answers.DifferenceAnswer:
        """The findings that are new or resolved since the baseline that a person took. A new error is a regression."""
        run, shown = self._readable(self._run(path, "", policy)), Pager(page)
        change = api.diff(run)
        answer = answers.DifferenceAnswer(
            status=run.status,
            has_baseline=run.project.baseline is not None,
            new=list(map(finding_answer, shown.of(change.new))),
            resolved=[brief(each.message) for each in shown.of(change.resolved)],
            known=len(change.known),
        )
        return shown.turned(answer)

    def propose(
        self,
        path: InputPath,
        edits: Annotated[list[EditRequest], Field(min_length=1, max_length=MOST_EDITS)],
        timeout: Seconds = DEFAULT_TIMEOUT,
        page: PageNumber = 1,
    ) -> answers.ProposalAnswer:
        """Try a small change without making it. If it adds no error and weakens nothing, it gets a digest for apply."""
        wanted = (api.Edit(**each) for each in edits)
        change = api.propose(self._path(path), *wanted, timeout=timeout, on_progress=progress_listener.get())
        shown, objections = Pager(page), change.objections
        if change.unconsented:
            objections.append("Only a person can consent, with `workbench apply --allow-weaker` or in the window.")
        if change.before.origin.text is None:
            objections.append("Only a project file or rule JSON is changed in place. Use convert first.")
        answer = answers.ProposalAnswer(
            status=change.status,
            objections=list(map(brief, shown.of(objections))),
            new=list(map(finding_answer, shown.of(change.findings.new))),
            resolved=[brief(each.message) for each in shown.of(change.findings.resolved)],
            verdict_after=change.after.status,
        )
        if digest := self._kept(change):
            answer["digest"] = digest
        return shown.turned(answer)

    def apply(self, digest: Annotated[str, Field(description="From propose or explain")]) -> answers.SavedAnswer:
        """Save exactly the change that was verified. It is refused if the file has changed since."""
        change = self._proposals.pop(digest.strip(), None)
        if change is None:
            raise refusal(digest, "no open proposal has this digest; propose the change again")
        api.commit(change)
        return {"path": self._shown(change.before.origin.paths[0]), "summary": summary(change.after)}

    def convert(
        self, path: InputPath, target: Annotated[str, Field(description="A new file, NAME.workbench.json")]
    ) -> answers.SavedAnswer:
        """Save an input of any format as a new project file, whatever its verdict, so that it can be edited."""
        if (saved := self._path(target)).exists():
            raise refusal(saved, "this file exists; choose another name")
        api.save(api.read(self._path(path)), saved)
        return {"path": self._shown(saved), "summary": "Saved, but not verified."}

    def _run(self, path: str, text: str, policy: str, timeout: float = DEFAULT_TIMEOUT) -> api.Run:
        source, policy_file = self._source(path, text), self._path(policy) if policy else None
        return api.verify(source, policy=policy_file, timeout=timeout, on_progress=progress_listener.get())

    def _readable(self, run: api.Run) -> api.Run:
        if run.stored is None and run.imported is None:
            raise ProblemsError(Problem("", each.message) for each in run.report.unverified)
        return run

    def _source(self, path: str, text: str) -> api.Source:
        if bool(path) == bool(text):
            raise refusal("", "give either a path or a text")
        if text:
            return api.Text(text)
        model = self._path(path)
        queries = model.with_suffix({".imi": ".imiprop", ".xml": ".q", ".xta": ".q"}.get(model.suffix, model.suffix))
        return [model, queries] if queries != model and queries.is_file() else model

    def _path(self, path: str) -> Path:
        if "\0" in path:
            raise refusal("", "a path cannot hold a null character")
        refuse_outside(whole := self.root / path)
        return whole

    def _shown(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def _kept(self, change: DryRun) -> str:
        """The digest under which it can be applied, or none if it cannot."""
        if change.status != "clean" or change.before.origin.text is None:
            return ""
        named = (change.before.origin.name, change.before.receipt.input_sha256, change.after.receipt.input_sha256)
        digest = hashlib.sha256(repr(named).encode()).hexdigest()[:16]
        self._proposals[digest] = change
        if len(self._proposals) > _MOST_PROPOSALS:
            self._proposals.pop(next(iter(self._proposals)), None)
        return digest
