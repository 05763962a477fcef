"""The `target` of an action, and of a trigger or condition that is named for its purpose."""

from typing import Any

from workbench.formats.home_assistant.documents import Rejected, place_of
from workbench.formats.home_assistant.schema import values as v
from workbench.ir.lower.home.literals import PLACES

all_or_none = v.one_of(("all", "none"), folded=True)


def _target(entities: v.Check, excluded_entities: v.Check, places: v.Check) -> v.Check:
    place_keys = dict.fromkeys(PLACES, places)
    exclude = v.fields("an exclusion", {"entity_id": excluded_entities, **place_keys})
    shape = v.fields("a target", {"entity_id": entities, **place_keys, "exclude": exclude})

    def run(value: Any) -> None:
        shape(value)
        if "exclude" in value and all(value.get(key) in (None, []) for key in ("entity_id", *PLACES)):
            raise Rejected("'exclude' needs a target to exclude from", place_of(value))

    return run


literal_target = _target(v.each(v.exact_entity_id), v.each(v.exact_entity_id), v.each(v.text))
templated_target = _target(
    v.either(v.entity_or_registry_ids, all_or_none, v.dynamic_template, v.template_list),
    v.either(v.each(v.exact_entity_id), v.dynamic_template, v.template_list),
    v.each(v.text),
)
