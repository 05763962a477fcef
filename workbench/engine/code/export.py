"""Writes the files of a controller."""

from msgspec.structs import replace

from workbench.engine.code.building import network_of, program_of
from workbench.engine.code.c_source import CPrinter
from workbench.engine.code.program import Program
from workbench.engine.code.refusals import Refusals
from workbench.engine.code.transition_tours import Coverage, Exercise, disagreement
from workbench.engine.semantics import Semantics
from workbench.engine.traces.replay import ConcreteRun
from workbench.ir.lower.templates import instantiated
from workbench.model.machines import VARIANT_MARK
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Scenario
from workbench.workers.code import LANGUAGES, CodeFiles, WriteCode
from workbench.workers.jobs import WorkerError


def write_code(job: WriteCode) -> CodeFiles:
    try:
        return _written(job)
    except ProblemsError as error:
        return CodeFiles(problems=error.problems)


def first_run(project: Project, program: Program, semantics: Semantics | None = None) -> ConcreteRun:
    """The model in the state in which the controller starts."""
    start = tuple((var, program.fields[var].initial) for var in program.setters)
    return ConcreteRun(semantics or Semantics(network_of(project)), Scenario(start), narrated=False)


def _written(job: WriteCode) -> CodeFiles:
    refusals = Refusals(LANGUAGES[job.language])
    job = replace(job, project=instantiated(job.project)[0])
    program = program_of(job.project, job.name, refusals)
    exercise, name = Exercise(program), job.name
    if job.language == "python":
        files = {f"{name}.py": exercise.printer.render("controller.py.jinja")}
    else:
        printer = CPrinter(program, refusals)
        files = printer.files()
    refusals.raise_any()
    if job.only_fit:
        return CodeFiles()
    coverage = Coverage(exercise)
    for fault, run in coverage.faults.items():
        # An invariant that waits for the outside is an assumption, which a run is free to break.
        if not fault.startswith("Time cannot pass"):
            refusals.add(Ref("project"), f"a controller that stops {run}: {fault}")
    refusals.raise_any()
    if not job.tests:
        return CodeFiles(files)
    start = first_run(job.project, program)
    for journey in coverage.journeys:
        if difference := disagreement(start.fork(), journey):
            raise WorkerError(
                "crash", f"The code and the model differ {exercise.describe(journey.prompts)}: {difference}."
            )
    if job.language == "python":
        files[f"test_{name}.py"] = exercise.printer.render("test.py.jinja", journeys=coverage.journeys)
    else:
        files[f"test_{name}.c"] = printer.render("test.c.jinja", journeys=coverage.journeys)
    return CodeFiles(files, untested=_untested(job.project, program, list(coverage.missed)))


def _untested(project: Project, program: Program, missed: list[Ref]) -> tuple[Ref, ...]:
    """The elements that no test takes, with the transitions that leave a state which no transition enters."""
    compiled = {ref for each in program.actions for ref in each.fired}
    for machine in project.machines:
        resting = {state.id for state in machine.states if state.kind in ("normal", "parallel")}
        refs = (Ref("transition", each.id, machine.id) for each in machine.transitions if each.source in resting)
        missed += (ref for ref in refs if ref not in compiled)
    # A template's transition counts as tested if one instance takes it, with any values.
    templates = {machine.id: machine.instance_of or machine.id for machine in project.machines}

    def drawn(ref: Ref) -> Ref:
        return Ref(ref.kind, ref.id.partition(VARIANT_MARK)[0], templates.get(ref.owner, ref.owner))

    tested = set(map(drawn, compiled.difference(missed)))
    return tuple(ref for ref in dict.fromkeys(map(drawn, missed)) if ref not in tested)
