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
    assert [set(shape) for shape in cut(part, c=4).shapes()] == [{(0, 0), (4, 0), (0, 4)}]
    assert cut(part, c=0).shapes() == [[(0, 0)]]


def test_a_part_that_touches_the_plane_only_with_an_open_border_is_not_drawn():
    assert cut((row(0, ">", a=-1, b=-1, c=1),), c=0).shapes() == []


def test_borders_tell_open_from_closed_and_leave_out_seams():
    plane = cut((row(-2, ">", a=1), row(5, a=-1)), (row(-5, a=1), row(7, a=-1)))
    upright = {
        (start[0], closed)
        for shape in plane.shapes()
        for start, end, closed in plane.borders(shape)
        if start[0] == end[0]
    }
    assert upright == {(2, False), (7, True)}


def test_a_click_near_a_line_lands_exactly_on_it():
    plane = cut((row(0, "==", a=1, b=-3),))
    assert plane.snap((Fraction(403, 100), Fraction(14, 10)), SLACK) == (4, Fraction(4, 3))
    assert plane.snap((Fraction(403, 100), Fraction(8)), SLACK) == (4, 8)


def test_snapping_never_crosses_the_border():
    plane = cut((row(-1, ">", a=3, b=-2), row(9, a=-1, b=-1)))
    generator = random.Random(1)
    for _ in range(300):
        point = Fraction(generator.uniform(0, 10)), Fraction(generator.uniform(0, 10))
        assert plane.contains(plane.snap(point, SLACK)) == plane.contains(point)


@pytest.mark.parametrize(
    ("domain", "span"), [((row(0, a=1),), (0, 50)), ((row(-2, a=1), row(40, a=-1)), (2, 40)), ((), (-50, 50))]
)
def test_an_axis_shows_the_domain_or_at_least_the_border(domain, span):
    region = Region(("a",), ((row(-30, a=1),),), domain, "")
    assert interesting_span(region, "a", {"a": Fraction(30)}) == span


def test_ticks_are_round_at_any_scale():
    assert ticks((Fraction(-1, 10), Fraction(1)), 3) == [0, Fraction(1, 2), 1]
    assert round_step(Fraction(3, 10**400)) == Fraction(5, 10**400)
