"""Maude modules for tests and benchmarks, in the part of the language that MaudeSE also reads."""

# The parametric coffee machine of André et al.: SUGAR between presses, CHOICE to choose, BREW until it is ready.
COFFEE = """\
mod COFFEE is
  protecting REAL .
  sorts Mode Machine .
  ops ready sweetening brewing served : -> Mode .
  ops waits acts : Mode Real Real Real Real Real -> Machine .
  vars X Y D SUGAR CHOICE BREW : Real .

  crl [tick] : waits(ready, X, Y, SUGAR, CHOICE, BREW) => acts(ready, X + D, Y + D, SUGAR, CHOICE, BREW)
    if (D >= 0/1) = true [nonexec] .
  crl [tick] : waits(sweetening, X, Y, SUGAR, CHOICE, BREW) => acts(sweetening, X + D, Y + D, SUGAR, CHOICE, BREW)
    if (D >= 0/1 and Y + D <= CHOICE) = true [nonexec] .
  crl [tick] : waits(brewing, X, Y, SUGAR, CHOICE, BREW) => acts(brewing, X + D, Y + D, SUGAR, CHOICE, BREW)
    if (D >= 0/1 and Y + D <= BREW) = true [nonexec] .
  crl [tick] : waits(served, X, Y, SUGAR, CHOICE, BREW) => acts(served, X + D, Y + D, SUGAR, CHOICE, BREW)
    if (D >= 0/1 and X + D <= 10/1) = true [nonexec] .

  crl [press] : acts(ready, X, Y, SUGAR, CHOICE, BREW) => waits(sweetening, 0/1, 0/1, SUGAR, CHOICE, BREW)
    if (CHOICE >= 0/1) = true .
  crl [press] : acts(sweetening, X, Y, SUGAR, CHOICE, BREW) => waits(sweetening, 0/1, Y, SUGAR, CHOICE, BREW)
    if (X >= SUGAR and Y <= CHOICE) = true .
  crl [press] : acts(served, X, Y, SUGAR, CHOICE, BREW) => waits(sweetening, 0/1, 0/1, SUGAR, CHOICE, BREW)
    if (CHOICE >= 0/1) = true .
  crl [cup] : acts(sweetening, X, Y, SUGAR, CHOICE, BREW) => waits(brewing, X, Y, SUGAR, CHOICE, BREW)
    if (Y === CHOICE and Y <= BREW) = true .
  crl [pour] : acts(brewing, X, Y, SUGAR, CHOICE, BREW) => waits(served, 0/1, Y, SUGAR, CHOICE, BREW)
    if (Y === BREW) = true .
  crl [rest] : acts(served, X, Y, SUGAR, CHOICE, BREW) => waits(ready, X, Y, SUGAR, CHOICE, BREW)
    if (X === 10/1) = true .
endm
"""
_TIMES = "S:Real, C:Real, B:Real"
_NOT_NEGATIVE = "S:Real >= 0/1 and C:Real >= 0/1 and B:Real >= 0/1"
COFFEE_IS_SERVED = (
    f"smt-search [1] waits(ready, U:Real, V:Real, {_TIMES}) =>* acts(served, U':Real, V':Real, {_TIMES}) "
    f"such that U:Real === V:Real and U:Real >= 0/1 and {_NOT_NEGATIVE} using QF_LRA ."
)
COFFEE_CLOCKS_CROSS = (
    f"{{fold}} smt-search [1] acts(ready, 0/1, 0/1, {_TIMES}) =>* acts(M:Mode, U:Real, V:Real, {_TIMES}) "
    f"such that U:Real > V:Real and {_NOT_NEGATIVE} and 2/1 * S:Real > C:Real using QF_LRA ."
)


def fischer(count):
    """Fischer's protocol: a process writes the lock within A, and enters if it still holds it after B."""
    places, clocks = [f"L{each}" for each in range(count)], [f"X{each}" for each in range(count)]

    def state(phase, lock, at=None, place=None, clock=None):
        pairs = [(place, clock) if each == at else (places[each], clocks[each]) for each in range(count)]
        return f"{phase}({lock}, {', '.join(', '.join(pair) for pair in pairs)}, A, B)"

    later = ", ".join(f"{place}, {clock} + D" for place, clock in zip(places, clocks, strict=True))
    invariant = " and ".join(f"fits({place}, {clock} + D, A)" for place, clock in zip(places, clocks, strict=True))
    rules = [
        f"crl [tick] : {state('waits', 'K')} => acts(K, {later}, A, B) "
        f"if OK := {invariant} /\\ (D >= 0/1 and OK) = true [nonexec] ."
    ]
    for at, clock in enumerate(clocks):

        def rule(label, lock, place, new_lock, new_place, new_clock, guard="", at=at, clock=clock):
            before, after = state("acts", lock, at, place, clock), state("waits", new_lock, at, new_place, new_clock)
            ending = f" if ({guard}) = true ." if guard else " ."
            rules.append(f"{'crl' if guard else 'rl'} [{label}{at}] : {before} => {after}{ending}")

        rule("ask", "free", "idle", "free", "asking", "0/1")
        rule("write", "K", "asking", f"p{at}", "waiting", "0/1")
        rule("enter", f"p{at}", "waiting", f"p{at}", "inside", clock, f"{clock} >= B")
        for other in ["free", *(f"p{each}" for each in range(count) if each != at)]:
            rule("yield", other, "waiting", other, "idle", clock, f"{clock} >= B")
        rule("leave", "K", "inside", "free", "idle", clock)
    body = "\n  ".join(rules)
    return f"""\
mod FISCHER is
  protecting REAL .
  sorts Place Lock System .
  ops idle asking waiting inside : -> Place .
  ops free {" ".join(f"p{each}" for each in range(count))} : -> Lock .
  ops waits acts : Lock {"Place Real " * count}Real Real -> System .
  vars {" ".join(places)} : Place .  vars {" ".join(clocks)} A B D : Real .  var K : Lock .  var OK : Boolean .
  op fits : Place Real Real -> Boolean .
  eq fits(asking, D, A) = D <= A .
  eq fits(L0, D, A) = true [owise] .
  {body}
endm
"""


def fischer_clash(count, relation, options="{fold} smt-search [1]"):
    """Can two processes be inside at once, when A stands in this relation to B?"""
    places = ["inside", "inside", *(f"M{each}:Place" for each in range(2, count))]
    goal = ", ".join(f"{place}, Y{each}:Real" for each, place in enumerate(places))
    return (
        f"{options} waits(free, {'idle, 0/1, ' * count}A:Real, B:Real) =>* waits(K:Lock, {goal}, A:Real, B:Real) "
        f"such that A:Real >= 0/1 and A:Real {relation} B:Real using QF_LRA ."
    )


TANKS = """\
mod TANKS is
  protecting INTEGER .
  sort Tanks .
  op tanks : Integer Integer Integer -> Tanks .
  vars A B LIMIT : Integer .
  crl [fill] : tanks(A, B, LIMIT) => tanks(A + 3, B, LIMIT) if (A + 3 <= LIMIT) = true .
  crl [pump] : tanks(A, B, LIMIT) => tanks(A - 2, B + 2, LIMIT) if (A >= 2 and B + 2 <= LIMIT) = true .
  crl [drain] : tanks(A, B, LIMIT) => tanks(A, B - 4, LIMIT) if (B >= 4) = true .
endm
"""


def tanks_hold(limit, amount):
    return (
        f"{{fold}} smt-search [1] tanks(0, 0, {limit}) =>* tanks(I:Integer, J:Integer, L:Integer) "
        f"such that J:Integer === {amount} using QF_LIA ."
    )
