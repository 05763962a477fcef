import pytest

RING = """mod RING is protecting NAT . sort S . op c : Nat -> S . var N : Nat .
  crl [up] : c(N) => c(N + 1) if N < 3 .  rl [round] : c(2) => c(0) . endm"""


@pytest.fixture(scope="module", autouse=True)
def ring(maude):
    maude.ask(RING)


@pytest.mark.parametrize(
    ("command", "found", "ending"),
    [
        ("search c(0) =>* c(N)", "0123", "exhausted"),
        ("search c(0) =>+ c(N)", "1230", "exhausted"),
        ("search c(2) =>1 c(N)", "30", "exhausted"),
        ("search c(0) =>! c(N)", "3", "exhausted"),
        ("search [2] c(0) =>* c(N)", "01", "solution_bound"),
        ("search [, 2] c(0) =>* c(N)", "012", "depth_bound"),
        ("search [, 3] c(0) =>* c(N)", "0123", "exhausted"),
        ("search [, 2] c(0) =>! c(N)", "", "depth_bound"),
        ("search [, 0] c(0) =>* c(N)", "0", "depth_bound"),
        ("search [, 0] c(0) =>1 c(N)", "", "depth_bound"),
        ("search [, 2] c(1) =>+ c(N)", "230", "depth_bound"),  # Every state is seen, but not the way back to the first.
        ("search [, 3] c(1) =>+ c(N)", "2301", "exhausted"),
        ("search c(0) =>* c(N) such that c(N) => c(M:Nat) /\\ M:Nat < N", "122", "exhausted"),
        ("search c(0) =>* c(N) such that s M:Nat := N /\\ M:Nat : NzNat /\\ N rem 2 = 1", "3", "exhausted"),
    ],
)
def test_arrows_bounds_and_conditions(maude, command, found, ending):
    searched = maude.ask(f"{command} .")
    assert sorted(solution.substitution["N"] for solution in searched.solutions) == sorted(found)
    assert searched.ending == ending


def test_only_an_exhausted_search_says_so(maude):
    assert "No more solutions." in maude.printed("search c(0) =>* c(3) .")
    assert "No solution." in maude.printed("search c(0) =>* c(4) .")
    assert "No " not in maude.printed("search [, 1] c(0) =>* c(3) . search [1] c(0) =>* c(1) .")


def test_paths_to_any_state_and_round_a_cycle(maude):
    maude.ask("search c(0) =>+ c(0) .")
    assert maude.printed("show path labels .").split() == ["up", "up", "round"]
    assert maude.printed("show path 1 .") == "state 0, S: c(0)\n=====[up]=====>\nstate 1, S: c(1)"
    assert "the last is 3" in maude.error("show path 4 .").message


def test_the_graph_marks_the_first_path(maude):
    graph = maude.ask("search c(1) =>* c(0) .").graph
    assert {(node.text, node.on_path) for node in graph} == {("c(1)", 1), ("c(2)", 1), ("c(0)", 1), ("c(3)", 0)}


def test_results_have_no_colour_codes(maude):
    text = maude.printed("""mod SETS is protecting SET{Nat} . sort S . op c : Set{Nat} -> S . rl c(1) => c((1, 2)) .
      endm reduce 1, 2 . search c(1) =>! c(M:Set{Nat}) . show path . select RING .""")
    assert "result NeSet{Nat}: 1, 2" in text and "--> 1, 2" in text and "\x1b" not in text
