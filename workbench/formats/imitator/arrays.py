"""An array is read as one variable for each element, named as in `queue[2]`."""

from collections.abc import Iterator, Sequence

from workbench.model.expressions import UNSET, Compare, Conditional, Expr, Unknown, Value, Var, number, shared
from workbench.model.steps import Branch, Step, Write

MOST_ELEMENTS = 200  # In one dimension, since an index that is computed is tested against each.
MOST_IN_ALL = 10_000


class Elements(Unknown, frozen=True):
    """An array while an expression is being read. None is left in the model."""

    items: tuple[Expr, ...]


def variables_of(name: str, sizes: Sequence[int]) -> Expr:
    """The variables that stand for an array. `sizes` begins with the outermost dimension."""
    if not sizes:
        return shared(name)
    return Elements(name, tuple(variables_of(f"{name}[{index}]", sizes[1:]) for index in range(sizes[0])))


def scalars_in(value: Expr) -> Iterator[Expr]:
    if isinstance(value, Elements):
        for item in value.items:
            yield from scalars_in(item)
    else:
        yield value


def shape_of(value: Expr) -> tuple[object, ...]:
    return tuple(map(shape_of, value.items)) if isinstance(value, Elements) else ()


def element(array: Elements, index: Expr) -> Expr:
    """The element of an array at an index. It has no value if the index is out of range."""
    if isinstance(index, Value):
        return array.items[int(index.data)]
    first = array.items[0]
    if isinstance(first, Elements):
        rows = (each.items for each in array.items if isinstance(each, Elements))
        return Elements("", tuple(element(Elements("", column), index) for column in zip(*rows, strict=True)))
    return _among(array.items, index, 0, len(array.items))


def _among(items: Sequence[Expr], index: Expr, start: int, end: int) -> Expr:
    if end - start == 1:
        return Conditional(Compare("==", index, number(start)), items[start], UNSET)
    middle = (start + end) // 2
    below = Compare("<", index, number(middle))
    return Conditional(below, _among(items, index, start, middle), _among(items, index, middle, end))


def writes(target: Expr, value: Expr) -> tuple[Step, ...]:
    """The steps that assign to a variable, or to an element that `element` has picked."""
    if isinstance(target, Conditional):
        return (Branch(target.test, writes(target.then, value), writes(target.otherwise, value)),)
    return (Write(target, value),) if isinstance(target, Var) else ()
