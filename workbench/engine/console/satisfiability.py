"""Whether a formula of a module can hold."""

from workbench.engine.console import z3_domain
from workbench.engine.console.evaluation import Equations, SymbolicReduction
from workbench.engine.console.formulas import all_of, any_of
from workbench.engine.console.modules import Module, Term
from workbench.engine.console.shapes import Shapes
from workbench.engine.console.signature import Signature, UnreadableError
from workbench.workers.console_results import Checked, ConsoleError


def check(module: Module, formula: Term) -> Checked:
    signature = Signature(module)
    equations = Equations(signature, Shapes(signature))
    if gaps := equations.spelling.inspect(formula, with_rules=False)[1]:
        raise ConsoleError("unsupported", f"The formula cannot be checked. {gaps[0]}")
    cases = SymbolicReduction(equations, lambda guard: z3_domain.check(guard).answer != "unsat").cases(formula, True)
    try:
        return z3_domain.check(any_of(all_of((guard, signature.formula_of(term))) for guard, term in cases))
    except UnreadableError as error:
        raise ConsoleError("unsupported", f"The formula cannot be checked, because {error}.") from None
