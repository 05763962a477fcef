"""Names the place of a problem as the user sees it."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from workbench.model.problems import Problem
from workbench.model.project import Project
from workbench.model.refs import Ref

_MADE_UP = re.compile(r"t\d+")


def with_transition_ends(problems: Iterable[Problem], project: Project) -> list[Problem]:
    """Rewords the places of problems in transitions.

    A made-up id such as `t7` is on no diagram, so such a transition is named by its ends and its events.
    """
    listed = list(problems)
    about = {each.subject for each in listed}
    names = {
        ref: f"transition {each.source} → {', '.join(each.targets) or each.source}"
        + (f" on {', '.join(each.events)}" if each.events else "")
        for machine in (project.machines if listed else ())
        for each in machine.transitions
        if (ref := Ref("transition", each.id, machine.id)) in about and _MADE_UP.fullmatch(each.id)
    }
    return [
        replace(each, place=each.place.replace(f'transition "{ref.id}"', names[ref]))
        if (ref := each.subject or Ref("project")) in names
        else each
        for each in listed
    ]
