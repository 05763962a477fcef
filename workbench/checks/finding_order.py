"""How much is at stake in a finding about a home, which decides its place in the list."""

from collections.abc import Iterable

from workbench.model.events import has_entity_id
from workbench.model.findings import Finding
from workbench.model.home import Entity
from workbench.model.project import Project
from workbench.model.steps import ActionCall, Write, flatten

# By domain or device class, from the highest down. Whatever is not named comes after these, and lights come last.
_TIERS = (
    ("lock", "alarm_control_panel", "siren", "garage", "gate", "door"),
    ("valve", "water_heater", "climate", "humidifier"),
    ("switch", "cover", "fan", "automation", "vacuum", "lawn_mower"),
)
_RANKS = {name: rank for rank, names in enumerate(_TIERS) for name in names} | {"light": len(_TIERS) + 1}
_ORDINARY = len(_TIERS)


class Stakes:
    def __init__(self, project: Project) -> None:
        self._entities = project.home.entities
        self._rules = {rule.id: rule for rule in project.rules} if project.is_home else {}

    def rank(self, finding: Finding) -> int:
        """A finding's sort key: the lower, the more is at stake.

        One that names no entity is judged by what its rule acts on.
        """
        if finding.variable and has_entity_id(finding.variable):
            return self._of([finding.variable.owner])
        if not (finding.rules and (rule := self._rules.get(finding.rules[0]))):
            return 0 if finding.kind == "property_violated" and self._rules else _ORDINARY
        steps = list(flatten(rule.then))
        called = [name for step in steps if isinstance(step, ActionCall) for name in step.entities or [step.action]]
        return self._of([*called, *(step.target.owner for step in steps if isinstance(step, Write))])

    def _of(self, entities: Iterable[str]) -> int:
        def rank(entity: str) -> int:
            domain = entity.partition(".")[0]
            kind = self._entities.get(entity, Entity()).device_class if domain == "cover" else ""
            return _RANKS.get(kind, _RANKS.get(domain, _ORDINARY))

        return min(map(rank, entities), default=_ORDINARY)
