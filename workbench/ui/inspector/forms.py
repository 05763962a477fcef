"""Which form edits which kind of element."""

from typing import Any

from workbench.diagrams.ports import SHARED
from workbench.model.refs import Ref, RefKind
from workbench.ui.inspector import agent_forms, machine_forms, project_forms, rule_form, world_forms
from workbench.ui.inspector.form import Form

_FORMS: dict[RefKind, type[Form[Any]]] = {
    "project": project_forms.ProjectForm,
    "property": project_forms.PropertyForm,
    "note": project_forms.NoteForm,
    "rule": rule_form.RuleForm,
    "thing": world_forms.ThingForm,
    "env": world_forms.EnvironmentForm,
    "agent": world_forms.AgentForm,
    "tool": agent_forms.ToolForm,
    "approval": agent_forms.ApprovalForm,
    "variable": world_forms.VariableForm,
    "effect": world_forms.EffectForm,
    "machine": machine_forms.MachineForm,
    "state": machine_forms.StateForm,
    "transition": machine_forms.TransitionForm,
}


def form_class(ref: Ref) -> type[Form[Any]]:
    return world_forms.SharedForm if ref == SHARED else _FORMS[ref.kind]
