"""What a scene writes, be it from a file or from `scene.create`."""

import json
from collections.abc import Callable
from typing import Any

from workbench.formats.home_assistant.commands import on_device
from workbench.formats.home_assistant.scalars import is_opaque, state_of
from workbench.formats.home_assistant.scope import Scope
from workbench.formats.home_assistant.services import scene_writes
from workbench.model.expressions import Unknown, Value, Var
from workbench.model.steps import Raise, Step, Write


class Scenes:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._configuration = scope.configuration
        self._created: dict[str, list[Step]] = {}  # By this automation.

    def create(self, data: dict[Any, Any]) -> None:
        """Raises NotUnderstood."""
        self._created[f"scene.{data.get('scene_id')}"] = self._restoring(data, self._scope.current)

    def activation(self, scene: str) -> list[Step] | None:
        """None if no file says what is in it."""
        if scene in self._created:
            return self._created[scene]
        if scene in self._configuration.scenes:
            self._configuration.used.add(scene)
            return [*self.writes(self._configuration.scenes[scene]), Raise(scene)]
        match self._configuration.links.all(("creations", scene)):
            case [text] if '"!secret ' not in text and not is_opaque(data := json.loads(text)):
                return self._restoring(data, lambda _: None)
        return None

    def writes(self, entities: Any) -> list[Step]:
        steps: list[Step] = []
        for name, wanted in entities.items() if isinstance(entities, dict) else ():
            for member in self._configuration.members(str(name).lower()):
                self._scope.spend()
                steps += on_device(scene_writes(member, wanted), self._configuration.links)
        return steps

    def _restoring(self, data: dict[Any, Any], current: Callable[[Var], Value | None]) -> list[Step]:
        saved = self._scope.entities(data.get("snapshot_entities"))
        states = (state_of(member) for entity in saved for member in self._configuration.members(entity))
        restored = [Write(var, current(var) or Unknown(f"the saved state of {var.owner}")) for var in states]
        return [*self.writes(self._scope.literal(data.get("entities"))), *restored]
