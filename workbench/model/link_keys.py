"""Names under which the layout keeps the bends of a rule's links.

The links of one kind between a rule and one card share their bends, like wires in a cable, so renaming a property
loses none. The name is the rule's Ref, with the other end in place of an owner.
"""

from collections.abc import Callable
from typing import cast
from urllib.parse import quote, unquote

from workbench.model.refs import Ref, RefKind


def link_key(rule: Ref, card: Ref, style: str) -> Ref:
    return Ref(
        "rule",
        rule.id,
        ":".join(quote(part, errors="surrogatepass") for part in (style, card.kind, card.id, card.owner)),
    )


def ends_of_key(ref: Ref) -> tuple[Ref, Ref, str] | None:
    """The arguments of `link_key`, or None if the Ref is something else."""
    parts = [unquote(part) for part in ref.owner.split(":")]
    if ref.kind != "rule" or len(parts) != 4:
        return None
    style, kind, name, owner = parts
    return Ref("rule", ref.id), Ref(cast(RefKind, kind), name, owner), style


def with_ends_changed(ref: Ref, change: Callable[[Ref], Ref | None]) -> Ref | None:
    """Applies `change` to a Ref or, if that is a link's key, to both its ends. None if either goes."""
    if (ends := ends_of_key(ref)) is None:
        return change(ref)
    rule, card = change(ends[0]), change(ends[1])
    return link_key(rule, card, ends[2]) if rule and card else None
