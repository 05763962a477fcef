"""Results as text. The lines that scripts look for are those of Maude and MaudeSE."""

from workbench.workers.console_results import (
    Checked,
    ConsoleError,
    Loaded,
    Printed,
    Reduced,
    Result,
    Searched,
    Solution,
    Visit,
    Walk,
)

HELP = """\
load FILE
select MODULE .
reduce in MODULE : TERM .                     "in MODULE :" can always be left out
rewrite [STEPS] TERM .
search [SOLUTIONS, DEPTH] TERM =>* PATTERN such that CONDITION .      also =>1, =>+ and =>!
continue NUMBER .                             more solutions, or more rewrites
show path STATE .        show path labels STATE .        show search graph .
{fold} smt-search [SOLUTIONS, DEPTH] TERM =>* PATTERN such that FORMULA using QF_LRA .
show smt-path concrete .        show smt-path symbolic .
check FORMULA using QF_NRA .        show model .
A module can be typed in whole. frewrite, parse, match, unify and show work as in Maude."""


def text_of(result: Result | ConsoleError) -> str:
    if isinstance(result, ConsoleError):
        before = _search_text(result.partial) + "\n" if result.partial else ""
        return "\n  ".join((before + error_heading(result), *map(str, result.diagnostics)))
    return "\n".join((*(f"Warning: {warning}" for warning in result.warnings), body_text(result))).strip("\n")


def error_heading(error: ConsoleError) -> str:
    return f"Error ({error.kind.replace('_', ' ')}): {error.message}"


def model_text(checked: Checked) -> str:
    return "\n".join(("  assignment:", *(f"    {name} |--> {value}" for name, value in checked.model.items())))


def graph_text(searched: Searched) -> str:
    numbers, lines = sorted(searched.visits), []
    folds = {number: node.folded_into for number, node in zip(numbers, searched.graph, strict=False)}
    for visit in (searched.visits[number] for number in numbers):
        constraint = f" such that {constraint_text(visit)}" if visit.constraints else ""
        origin = "" if visit.parent is None else f"  (from state {visit.parent} by {visit.rule})"
        cover = "" if (at := folds.get(visit.number)) is None else f"  (folded into state {numbers[at]})"
        lines.append(f"state {visit.number}: {visit.symbolic_term or visit.term}{constraint}{origin}{cover}")
    if not lines:
        return "The search left no states."
    if searched.states is None or searched.states > len(lines):
        lines.append(f"Only these {len(lines)} states of the search are kept.")
    return "\n".join(lines)


def ending_text(searched: Searched) -> str:
    """Says how a search ended. Only an exhausted search uses Maude's words for one."""
    match searched.ending:
        case "exhausted":
            return "No more solutions." if searched.solutions or searched.symbolic else "No solution."
        case "solution_bound":
            return "Stopped at the bound on solutions; there may be others."
        case "depth_bound":
            return f"Cut short at depth {searched.depth_bound}; deeper states were not explored."
        case "incomplete":
            return "Incomplete; solutions may have been missed."
    return "Cut short; there may be solutions that were not found."


def constraint_text(visit: Visit) -> str:
    return " and ".join(visit.constraints) or "true"


def body_text(result: Result) -> str:
    match result:
        case Loaded(modules):
            return f"Loaded {', '.join(modules)}." if modules else ""
        case Reduced(term, sort, rewrites):
            return f"rewrites: {rewrites}\nresult {sort}: {term}"
        case Checked(answer):
            return f"result: {answer}"
        case Searched():
            return _search_text(result)
        case Walk():
            return _walk_text(result)
        case Printed(text):
            return text
    return ""


def _search_text(searched: Searched) -> str:
    blocks = [
        _solution_text(number, solution, searched.symbolic) for number, solution in enumerate(searched.solutions, 1)
    ][searched.already_shown :]
    ending = [ending_text(searched), *(f"  {gap}" for gap in searched.gaps)]
    if searched.ending != "interrupted":
        states = "" if searched.states is None else f"states: {searched.states}  "
        ending.append(f"{states}search time: {searched.seconds * 1000:.0f} ms cpu")
    return "\n\n".join((*blocks, "\n".join(ending)))


def _solution_text(number: int, solution: Solution, symbolic: bool) -> str:
    heading = f"Solution {number} (state {solution.state})"
    if not symbolic:
        return f"{heading}\n{_bindings(solution.substitution, '{} --> {}', 'empty substitution')}"
    last = solution.own_path[-1]
    parts = {
        "Symbolic state": f" {last.symbolic_term}",
        "Constraint": f" {constraint_text(last)}",
        "Substitution": _bindings(solution.substitution, " {} <-- {}", " empty"),
        "Assignment": _bindings(solution.assignment, " {} <-- {}", " empty"),
        "Concrete state": f" {last.term}",
    }
    return "\n\n".join((heading, *(f"{title}:\n{text}" for title, text in parts.items())))


def _bindings(bindings: dict[str, str], line: str, otherwise: str) -> str:
    return "\n".join(line.format(*pair) for pair in bindings.items()) or otherwise


def _walk_text(walk: Walk) -> str:
    if walk.style == "labels":
        return "\n".join(step.rule for step in walk.steps[1:]) or "Empty path."
    lines = []
    for step in walk.steps:
        if step.parent is not None:
            lines.append(f"=====[{step.rule}]=====>")
        if walk.style == "symbolic":
            lines.append(f"Constrained Term:\n Term: {step.symbolic_term}\n Constraint: {constraint_text(step)}")
        else:
            lines.append(step.term if walk.style == "concrete" else f"state {step.number}, {step.sort}: {step.term}")
    return "\n".join(lines)
