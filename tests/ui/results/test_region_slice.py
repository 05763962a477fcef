import random
from fractions import Fraction

import pytest

from workbench.model.regions import Inequality, Region
from workbench.ui.results.region_slice import Slice, interesting_span, round_step, ticks

SPAN = Fraction(0), Fraction(10)
SLACK = Fraction(1, 5), Fraction(1, 5)


def row(constant, relation=">=", **coefficients):
    return Inequality(tuple(coefficients.items()), constant, relation)


def cut(*parts, c=1):
    region = Region(("a", "b", "c"), parts, (row(0, a=1), row(0, b=1), row(0, c=1)), "")
    return Slice(region, "a", "b", SPAN, SPAN, {"c": Fraction(c)})


def test_the_shape_follows_the_fixed_parameters():
    part = (row(0, a=-1, b=-1, c=1),)
    assert [set(shape) for shape in cut(part, c=4).shapes] == [{(0, 0), (4, 0), (0, 4)}]
    assert cut(part, c=0).shapes == [[(0, 0)]]


def test_a_part_that_touches_the_plane_only_with_an_open_border_is_not_drawn():
    assert cut((row(0, ">", a=-1, b=-1, c=1),), c=0).shapes == []


def test_borders_tell_open_from_closed_and_leave_out_seams():
    plane = cut((row(-2, ">", a=1), row(5, a=-1)), (row(-5, a=1), row(7, a=-1)))
    upright = {(start[0], closed) for start, end, closed in plane.borders() if start[0] == end[0]}
    assert upright == {(2, False), (7, True)}


def test_a_click_near_a_line_lands_exactly_on_it():
    plane = cut((row(0, "==", a=1, b=-3),))
    assert plane.snap((Fraction(403, 100), Fraction(14, 10)), SLACK, plane.shapes) == (4, Fraction(4, 3))
    assert plane.snap((Fraction(403, 100), Fraction(8)), SLACK, plane.shapes) == (4, 8)


def test_snapping_never_crosses_the_border():
    plane = cut((row(-1, ">", a=3, b=-2), row(9, a=-1, b=-1)))
    generator = random.Random(1)
    for _ in range(300):
        point = Fraction(generator.uniform(0, 10)), Fraction(generator.uniform(0, 10))
        assert plane.contains(plane.snap(point, SLACK)) == plane.contains(point)


@pytest.mark.parametrize(
    ("domain", "span"), [((row(0, a=1),), (0, 50)), ((row(-2, a=1), row(40, a=-1)), (2, 40)), ((), (-5, 50))]
)
def test_an_axis_shows_the_domain_or_at_least_the_border(domain, span):
    region = Region(("a",), ((row(-30, a=1),),), domain, "")
    assert interesting_span(region, "a", {"a": Fraction(30)}) == span


def test_ticks_are_round_at_any_scale():
    assert ticks((Fraction(-1, 10), Fraction(1)), 3) == [0, Fraction(1, 2), 1]
    assert round_step(Fraction(3, 10**400)) == Fraction(5, 10**400)


def test_the_plane_agrees_with_the_region_and_draws_every_part_that_it_meets():
    generator = random.Random(2)

    def some_row():
        factors = {name: generator.randint(-2, 2) for name in "abc"}
        return row(generator.randint(-8, 8), generator.choice((">=", ">=", ">", "==")), **factors)

    grid = [(Fraction(x, 2), Fraction(y)) for x in range(21) for y in range(11)]
    for _ in range(60):
        plane = cut((some_row(), some_row()), c=Fraction(generator.randint(0, 9), 3))
        inside = [point for point in grid if plane.region.contains(plane.values_at(point))]
        assert inside == [point for point in grid if plane.contains(point)]
        for axis in (0, 1) if inside else ():
            ends = [corner[axis] for corner in plane.shapes[0]]
            assert all(min(ends) <= point[axis] <= max(ends) for point in inside)
