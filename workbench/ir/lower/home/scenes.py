"""Scenes: those in the files, those that are applied or created by a call, and those that are not known."""

from collections.abc import Callable

from workbench.ir.lower.home.actions import SWITCHABLE
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.intermediate_steps import If, Piece, branch, by_cases
from workbench.ir.lower.home.literals import STATE, domain_of, entity_ids, state_of
from workbench.ir.lower.home.scene_actions import action_for, reproduction
from workbench.ir.lower.home.symbols import Cases, Opaque, Reading, Symbol, is_constant
from workbench.ir.lower.home.unknown_targets import IN_SCENES, any_scene
from workbench.model.expressions import TRUE, Compare, Expr, Unknown, Var, constant
from workbench.model.steps import Write

_TWO_WAY_STATES = ("on", "off", "open", "closed", "locked", "unlocked")


class Scenes:
    """Expands the actions on scenes. `act` gives the pieces for an action on an entity or group, with its data."""

    def __init__(self, frame: Frame, act: Callable[[str, str, dict[str, Symbol]], list[Piece]]) -> None:
        self._frame = frame
        self._act = act

    def activated(self, scene: str) -> list[Piece]:
        frame = self._frame
        if "entities" in frame.entities.settings(scene):
            return self.applied(frame.render(frame.entities.settings(scene)["entities"]).value, scene, "turn_on")
        creations = frame.world.snapshots.get(scene)
        if not creations or not all(is_constant(each.get("snapshot_entities")) for each in creations):
            return any_scene(scene, "turn_on", frame, further=self._of_renamed)
        saved = dict.fromkeys(name for each in creations for name in self._snapshotted(each))
        pieces = [piece for entity in saved for piece in self._restored(_saved_in(scene, entity), entity)]
        fixed = [each["entities"] for each in creations if each.get("entities")]
        test = TRUE if all(each == creations[0] for each in creations) else Unknown(f"which call has created {scene}")
        return pieces + [piece for each in fixed for piece in branch(test, self.applied(each, scene, "turn_on"))]

    def _of_renamed(self, test: Expr) -> list[Piece]:
        """The commands of any scene in the files, under the test.

        Without the registry, a scene that seems not to be in the files may be one of them under an older name.
        """
        frame, settings = self._frame, list[tuple[str, Symbol]]()
        for name in () if frame.entities.home.located else frame.entities.home.entities:
            states = frame.entities.settings(name).get("entities") if domain_of(name) == "scene" else None
            others = states.items() if isinstance(states, dict) else ()
            settings += (
                each for each in others if domain_of(each[0]) not in (*IN_SCENES, "scene") and each not in settings
            )
        return [piece for entity, wanted in settings for piece in branch(test, self.reproduced(entity, wanted))]

    def created(self, data: dict[str, Symbol]) -> list[Piece]:
        scene = f"scene.{data.get('scene_id')}"
        if data not in (known := self._frame.world.snapshots[scene]):
            known.append(data)
        return [Write(_saved_in(scene, each), state_of(each)) for each in self._snapshotted(data)]

    def applied(self, entities: Symbol, thing: str, command: str) -> list[Piece]:
        """Expands a scene's states. The thing and the command name the call if its entities are not known."""
        if not isinstance(entities, dict):
            return any_scene(thing, command, self._frame)
        return [piece for name, wanted in entities.items() for piece in self.reproduced(str(name).lower(), wanted)]

    def reproduced(self, entity: str, wanted: Symbol) -> list[Piece]:
        settings = wanted if isinstance(wanted, dict) else {STATE: wanted}
        state = settings.get(STATE)
        if isinstance(state, Opaque | Reading) and domain_of(entity) in SWITCHABLE:
            state = Cases(((Unknown(f"the state that a scene gives {entity}"), "on"), (TRUE, "off")))
        if isinstance(state, Cases):
            return by_cases(state, lambda each: self.reproduced(entity, settings | {STATE: each}))
        members = self._frame.entities.members(entity) if domain_of(entity) == "group" else [entity]
        calls = ((action, each, data) for each in members for action, data in reproduction(each, settings))
        return [piece for each in calls for piece in self._act(*each)]

    def _snapshotted(self, data: dict[str, Symbol]) -> list[str]:
        names = entity_ids(given) if is_constant(given := data.get("snapshot_entities")) else []
        return [member for name in names for member in self._frame.entities.members(name)]

    def _restored(self, saved: Var, entity: str) -> list[Piece]:
        states = [each for each in _TWO_WAY_STATES if action_for(entity, each)]
        if len(states) < 2:
            return self.reproduced(entity, Reading(saved, state_of(entity), is_text=True))
        return [If(Compare("==", saved, constant(each)), self.reproduced(entity, each)) for each in states]


def _saved_in(scene: str, entity: str) -> Var:
    return Var("state", scene, entity)
