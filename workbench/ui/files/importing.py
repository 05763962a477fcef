"""What an import tells the user, and how a second import meets the work done since the first."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.registry import FORMATS, Imported
from workbench.language.plurals import counted
from workbench.language.printing import show_variable
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.ui.elements import effect_text


class Account(Struct, frozen=True):
    text: str
    details: str


def account_of(imported: Imported, *more: tuple[str, list[str]]) -> Account:
    project = imported.project
    counts = ((len(project.rules), "rule"), (len(project.machines), "machine"))
    what = " and ".join(counted(count, noun) for count, noun in counts if count) or "no rules or machines"
    lists = (
        ("Rules with parts that are not modelled", list(_gaps(project))),
        ("Notes", list(map(str, imported.notes))),
        *more,
    )
    remarks = "".join(f" {title}: {len(lines):,}." for title, lines in lists if lines)
    details = "\n\n".join("\n  ".join((f"{title}:", *lines)) for title, lines in lists if lines)
    return Account(f"Imported {what} from {FORMATS[imported.format].title}.{remarks}", details)


def import_again(imported: Imported, current: Project, first: Project) -> tuple[Project, Account]:
    """The files decide on rules and machines. What was added to the project since `first` was imported stays."""
    new = imported.project
    ids, declared = {each.id for each in new.properties}, {each.var for each in new.variables}
    properties = [each for each in current.properties if each.id not in ids and each not in first.properties]
    variables = [each for each in current.variables if each.var not in declared and each not in first.variables]
    effects = [each for each in current.effects if each not in new.effects and each not in first.effects]
    settings = current.settings
    if new.settings.jurisdictions is not None or settings.jurisdictions == first.settings.jurisdictions:
        settings = replace(settings, jurisdictions=new.settings.jurisdictions)
    earlier = {_without_reasons(rule): rule for rule in current.rules if rule.gaps}
    merged = replace(
        edits.keep_layout(new, current),
        name=current.name or new.name,
        description=current.description or new.description,
        rules=tuple(earlier.get(rule, rule) if rule.gaps else rule for rule in new.rules),
        properties=(*new.properties, *properties),
        variables=(*new.variables, *variables),
        effects=(*new.effects, *effects),
        settings=settings,
        baseline=current.baseline,
        accepted=current.accepted,
    )
    kept = [
        *(f"property {each.id}" for each in properties),
        *(f"declaration of {show_variable(each.var)}" for each in variables),
        *(f"effect {effect_text(each)}" for each in effects),
    ]
    known = {*_elements(merged), *_elements(first)}
    replaced = [name for name, element in _elements(current) if (name, element) not in known]
    return merged, account_of(imported, ("Kept from the project", kept), ("Replaced or gone, until you undo", replaced))


def _gaps(project: Project) -> Iterable[str]:
    for rule in project.rules:
        if rule.gaps and (gaps := rule.open_gaps(project.effects)):
            yield "\n    ".join((rule.title, *(gap.reason for gap in gaps)))


def _without_reasons(rule: Rule) -> Rule:
    """An acceptance holds only while the rest of its rule stays the same."""
    return replace(rule, gaps=tuple(replace(gap, accepted="") for gap in rule.gaps))


def _elements(project: Project) -> Iterable[tuple[str, object]]:
    yield from ((f"rule {each.title}", each) for each in project.rules)
    yield from ((f"machine {each.id}", each) for each in project.machines)
    yield from ((f"property {each.id}", each) for each in project.properties)
    yield from ((f"declaration of {show_variable(each.var)}", each) for each in project.variables)
