"""The digest that ties a saved trace to its project. It stays the same when the model gains a field."""

import hashlib
from functools import cache

from msgspec import Struct
from msgspec.structs import fields

# The first release digested `repr`, which shows these fields always. Any other counts only if it is not at its default.
_ALWAYS_SHOWN = {
    "Approval": "category",
    "Await": "on timeout stops",
    "Branch": "condition then otherwise",
    "Change": "variable source target not_source not_target whole hold id",
    "Delay": "seconds",
    "Effect": "cause target change value",
    "Event": "name data id",
    "Gap": "reason thing command accepted",
    "Grant": "capability shape",
    "Home": "scripts updates entities automations registered located blueprints macros is_expanded",
    "Invoke": "thing command details",
    "Layout": "positions bends collapsed notes",
    "Machine": "id states transitions run_to_completion kept",
    "Project": "name description things agents variables effects rules machines "
    "initially properties settings baseline accepted layout sources surroundings",
    "Property": "id kind condition response within parameters",
    "Raise": "event data",
    "Rule": "id when then thing agent priority authority on mode description extra max_runs enabled gaps",
    "Script": "text",
    "SearchOptions": "depth solutions folding",
    "Settings": "jurisdictions priority_arbitrates search_machines severities search checks_file",
    "Source": "rule path line text standalone meanings",
    "State": "id kind parent label invariant urgent rates entry exit anonymous kept",
    "Stop": "rule",
    "ToolCall": "tool arguments capability jurisdiction",
    "Transition": "id source targets events guard steps after label internal kept",
    "Unknown": "text",
    "Variable": "var type values low high unit initial input free_start",
    "While": "condition then",
    "Write": "target value",
}


def seal_of(content: object) -> str:
    return hashlib.sha256(_shown(content).encode()).hexdigest()


def _shown(part: object) -> str:
    if type(part) is tuple:
        return f"({', '.join(map(_shown, part))}{',' * (len(part) == 1)})"
    if not isinstance(part, Struct):
        return repr(part)
    name = type(part).__name__
    counted = part.__struct_fields__
    if name in _ALWAYS_SHOWN and (first := _ALWAYS_SHOWN[name].split()) != list(counted):
        defaults = _defaults(type(part))
        counted = (*first, *(each for each in counted if each not in first and getattr(part, each) != defaults[each]))
    held = (f"{each}={_shown(getattr(part, each, ''))}" for each in counted)  # A field that has gone is empty.
    return f"{name}({', '.join(held)})"


@cache
def _defaults(kind: type[Struct]) -> dict[str, object]:
    return {
        each.name: each.default_factory() if callable(each.default_factory) else each.default for each in fields(kind)
    }
