"""Chooses the part of a project in which the example of a finding is replayed."""

from msgspec.structs import replace

from workbench.checks.validation import problems_in
from workbench.ir.lower.agents import needs_expansion, without_monitors
from workbench.ir.lower.expansion import expanded
from workbench.ir.slicing import part_of, reads_states
from workbench.model.findings import Finding
from workbench.model.footprints import writes
from workbench.model.project import Project
from workbench.workers.interactions import ShowInteraction
from workbench.workers.searches import Illustrate


def replay_job(project: Project, finding: Finding) -> ShowInteraction | Illustrate | None:
    """The job that turns the finding's example into a trace, or None if there is no example."""
    named = set(finding.rules)
    rules = [rule for rule in project.rules if rule.id in named]
    if (finding.example and finding.example.cast) or any(rule.is_automation for rule in rules):
        core = expanded(project)
        part = without_monitors(core, keep_messages=True) if needs_expansion(project) else core
        return ShowInteraction(part_of(part, part.rules), finding)
    if finding.example is None:
        return None
    if needs_expansion(project) and not problems_in(project):
        project = expanded(project)
    named.update(ref.id for move in finding.example.moves for ref in move.fired if ref.kind == "rule")
    if project.settings.priority_arbitrates and finding.kind in ("loop", "property_violated"):
        # A rule that does not fire can still outrank a write of one that does.
        written = {var for rule in project.rules if rule.id in named for var in writes(rule)}
        named.update(rule.id for rule in project.rules if not (rule.is_automation or written.isdisjoint(writes(rule))))
    part = part_of(project, [rule for rule in project.rules if rule.id in named])
    firings = (move for move in finding.example.moves if move.kind == "fire")
    moves_machines = any(not move.fired or move.fired[0].kind != "rule" for move in firings)
    if not (finding.elements or moves_machines or reads_states(part)):
        part = replace(part, machines=())
    return Illustrate(part, finding.example, finding.kind == "loop")
