"""Zones in the user's words, and the parameter values that a search has found."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from workbench.engine.linear import Row
from workbench.engine.zones.zone import Zone
from workbench.language.printing import show_number
from workbench.model.regions import Inequality, Region

_PARTS_IN_WORDS = 8
_MERGE_UP_TO = 120  # Parts. Beyond that, trying every pair takes longer than the search.
_MIRRORED = {">=": "<=", ">": "<", "==": "=="}


def in_words(row: Row, names: Mapping[int, str]) -> str:
    """Prints a linear constraint. With no minus signs, if that can be done: `p3 >= p2`, `x <= 10`."""
    if len(row.terms) == 1:
        ((dimension, factor),) = row.terms
        relation = row.relation if factor > 0 else _MIRRORED[row.relation]
        return f"{names[dimension]} {relation} {show_number(Fraction(-row.constant, factor))}"

    def side(sign: int) -> str:
        terms = [(names[each], factor * sign) for each, factor in row.terms if factor * sign > 0]
        parts = [name if factor == 1 else f"{factor} * {name}" for name, factor in terms]
        return " + ".join(parts + ([str(row.constant * sign)] if row.constant * sign > 0 else [])) or "0"

    if all(factor < 0 for _, factor in row.terms):
        return f"{side(-1)} {_MIRRORED[row.relation]} {side(1)}"
    return f"{side(1)} {row.relation} {side(-1)}"


def region_of(
    parts: Sequence[Zone],
    domain: Zone,
    startable: Zone | None,
    names: Mapping[int, str],
    plain_names: Mapping[int, str],
) -> Region:
    """The zones as a region for the user.

    The zones constrain the named dimensions alone. `names` are for the text, in the language's spelling.

    `startable` are the values in the declared `domain` for which a first state meets its invariants.
    """
    simplest = _simplified(parts)
    phrases = [
        " and ".join(in_words(row, names) for row in _telling(part, domain)) for part in simplest[:_PARTS_IN_WORDS]
    ]
    if len(phrases) > 1:
        phrases = [f"({phrase})" if " and " in phrase else phrase for phrase in phrases]
    if len(simplest) > _PARTS_IN_WORDS:
        phrases.append(f"one of {len(simplest) - _PARTS_IN_WORDS} further cases")

    def inequalities(zone: Zone) -> tuple[Inequality, ...]:
        return tuple(
            Inequality(tuple((plain_names[each], factor) for each, factor in row.terms), row.constant, row.relation)
            for row in zone.rows()
        )

    text = "no values" if not phrases else "all values" if "" in phrases else " or ".join(phrases)
    needed = " and ".join(in_words(row, names) for row in _telling(startable, domain)) if startable else ""
    rows = inequalities(startable or domain)
    return Region(tuple(plain_names.values()), tuple(map(inequalities, simplest)), rows, text, needed)


def _simplified(parts: Sequence[Zone]) -> list[Zone]:
    if 1 < len(parts) <= _MERGE_UP_TO:
        hull = parts[0].copy()
        for part in parts[1:]:
            hull.poly_hull_assign(part)
        if len(parts) <= _PARTS_IN_WORDS and not hull.outside(parts):
            return [hull]
    kept: list[Zone] = []
    for part in parts:
        position = 0
        while position < len(kept) and len(parts) <= _MERGE_UP_TO:
            if union := part.merged_with(kept[position]):
                del kept[position]
                part, position = union, 0
            else:
                position += 1
        kept.append(part)
    return kept


def _telling(part: Zone, domain: Zone) -> list[Row]:
    """The rows that the domain and the others do not imply."""
    rows = part.rows()
    for row in list(rows):
        others = [each for each in rows if each is not row]
        if (wider := domain.within([domain.limit(each) for each in others])) and part.contains(wider):
            rows = others
    return rows
