"""Parses a template as Home Assistant does when it loads a configuration. Nothing is ever rendered."""

from functools import lru_cache

from jinja2 import Environment, TemplateSyntaxError, nodes

from workbench.formats.home_assistant.documents import Rejected
from workbench.ir.lower.home.interpreter import syntax_tree

_ENVIRONMENT = Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])
_ADDED_FILTERS = """
    acos add apply area_devices area_entities area_id area_name as_datetime as_function as_local as_timedelta
    as_timestamp asin atan atan2 average base64_decode base64_encode bitwise_and bitwise_or bitwise_xor bool clamp
    closest combine config_entry_attr config_entry_id contains cos device_attr device_entities device_id device_name
    difference entity_name expand flatten floor_areas floor_entities floor_id floor_name from_hex from_json has_value
    iif integration_entities intersect is_defined is_number issue label_areas label_description label_devices
    label_entities label_id label_name labels log md5 median multiply ord ordinal pack regex_findall
    regex_findall_index regex_match regex_replace regex_search relative_time remap sha1 sha256 sha512 shuffle sin
    slugify sqrt state_attr state_attr_translated state_translated states statistical_mode symmetric_difference tan
    time_since time_until timedelta_string timestamp_custom timestamp_local timestamp_utc to_json today_at typeof
    union unpack version wrap
"""
_ADDED_TESTS = """
    apply contains datetime has_value is_device_attr is_hidden_entity is_number is_state is_state_attr list match
    search set string_like timedelta tuple
"""
FILTERS = frozenset({*_ENVIRONMENT.filters, *_ADDED_FILTERS.split()})
TESTS = frozenset({*_ENVIRONMENT.tests, *_ADDED_TESTS.split()})

_OWN_SCOPES = (nodes.For, nodes.Macro, nodes.CallBlock, nodes.FilterBlock, nodes.AssignBlock, nodes.With)


@lru_cache(maxsize=8192)
def parse_template(source: str) -> nodes.Template:
    """Parses a template. Raises Rejected. The tree is shared, so it must not be changed."""
    try:
        tree = syntax_tree(source.strip())
    except TemplateSyntaxError as error:
        raise Rejected(f"the template is broken: {error.message}") from None
    _check_names(tree, conditional=False)
    return tree


def _check_names(node: nodes.Node, conditional: bool) -> None:
    """Refuses unknown filters and tests.

    Under an `if`, Jinja lets an unknown filter or test pass until it is reached.
    """
    if not conditional and isinstance(node, nodes.Filter | nodes.Test):
        what, known = ("filter", FILTERS) if isinstance(node, nodes.Filter) else ("test", TESTS)
        if node.name not in known:
            raise Rejected(f"the template is broken: there is no {what} '{node.name}'")
    inside = isinstance(node, nodes.If | nodes.CondExpr) or (conditional and not isinstance(node, _OWN_SCOPES))
    for child in node.iter_child_nodes():
        _check_names(child, conditional if child is getattr(node, "iter", None) else inside)
