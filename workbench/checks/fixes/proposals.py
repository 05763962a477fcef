"""An edit that may remove a finding, before it has been verified."""

from msgspec import Struct

from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule


class Proposal(Struct, frozen=True):
    title: str
    rule: Rule | None  # None adds a rule.
    becomes: Rule | None  # None removes it.
    side_effect: str = ""  # What else it changes, in a sentence.

    def applied_to(self, project: Project) -> Project:
        if self.becomes is None:
            return edits.remove(project, [Ref("rule", self.rule.id)] if self.rule else [])
        return edits.put_rule(project, self.becomes)
