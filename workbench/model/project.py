"""A project: everything that is saved in one file."""

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.disturbances import Circumstances
from workbench.model.events import has_entity_id
from workbench.model.expectations import Acceptance, KnownFinding
from workbench.model.expressions import TRUE, Code, Expr, Var
from workbench.model.findings import FindingKind, Severity
from workbench.model.home import Home
from workbench.model.layout import Layout
from workbench.model.machines import Channel, EventDeclaration, Machine
from workbench.model.properties import Property
from workbench.model.rules import Agent, Effect, Rule, Variable
from workbench.model.sources import HomeLink, Source
from workbench.model.tools import ApprovalClass, Tenant, Tool


class SearchOptions(Struct, frozen=True):
    depth: int | None = None
    solutions: int = 1  # How many paths to give for one property.
    folding: bool = True
    memory_mib: int = 1024  # A search that needs more ends undecided.


class Settings(Struct, frozen=True):
    jurisdictions: tuple[str, ...] | None = None  # None is "no list given"; an empty list allows nothing.
    priority_arbitrates: bool = False
    search_machines: bool = False  # Also look for time locks and transitions that can never be taken.
    severities: tuple[tuple[FindingKind, Severity], ...] = ()
    search: SearchOptions = SearchOptions()
    checks_file: str = ""  # A Maude file with the project's own checks, relative to the project file.


class Project(Struct, frozen=True):
    """All that is saved in one project file.

    Immutable, so an edit makes a new project that shares its untouched parts, and undo keeps the old one.

    It may hold unfinished work: validation says what is wrong with it.
    """

    name: str = ""
    description: str = ""
    things: tuple[str, ...] = ()  # Declared ones; rules may mention more.
    agents: tuple[Agent, ...] = ()  # Likewise.
    variables: tuple[Variable, ...] = ()
    effects: tuple[Effect, ...] = ()
    rules: tuple[Rule, ...] = ()
    machines: tuple[Machine, ...] = ()
    initially: Expr = TRUE  # Constrains the parameters, and the clocks that have a free start.
    properties: tuple[Property, ...] = ()
    settings: Settings = Settings()
    baseline: tuple[KnownFinding, ...] | None = None  # None until one is taken.
    accepted: tuple[Acceptance, ...] = ()
    layout: Layout = Layout()
    sources: tuple[Source, ...] = ()
    home: Home = Home()
    link: HomeLink | None = None
    events: tuple[EventDeclaration, ...] = ()
    tools: tuple[Tool, ...] = ()  # Once one is declared, all must be.
    approvals: tuple[ApprovalClass, ...] = ()  # Declared ones; tools may name more.
    tenants: tuple[Tenant, ...] = ()
    schema: str = ""  # The file's `$schema`.
    declarations: str = ""  # What all templates share: constants, types, variables, channels and functions.
    system: str = ""  # The instances that run. If it names none, each template runs for each value of its parameters.
    channels: tuple[Channel, ...] = ()  # Only expansion sets them, from the declarations.
    circumstances: Circumstances | None = None  # Set for one search of a home. Without them it never restarts.
    counts_every_run: bool = False  # Set for one search, after a summary of waiting runs has misled another.
    doubts_unknowns: bool = False  # For one search: an unknown guard is no way out of a deadlock or a time lock.
    beside_automations: bool = False  # For one search: time and inputs are as in the whole, which has automations.

    @property
    def has_code(self) -> bool:
        """Whether it uses the language of templates."""
        return (
            bool(self.declarations or self.system)
            or any(machine.has_code for machine in self.machines)
            or any(Code in (type(claim.condition), type(claim.response)) for claim in self.properties)
        )

    @property
    def authored(self) -> tuple[Rule, ...]:
        """The rules, and after them the scripts of its home."""
        return self.rules + self.home.scripts

    @property
    def is_home(self) -> bool:
        """Whether it was imported from Home Assistant."""
        return bool(self.link or self.sources or self.home.entities)

    def is_entity(self, var: Var) -> bool:
        """Whether the variable belongs to an entity of Home Assistant. Ask it of the expanded project.

        A drawn project has entities once it uses an action, a template or a disturbance. In any other, a dot in a
        Thing's name means nothing.
        """
        return has_entity_id(var) and (self.is_home or self.home.is_expanded or self.circumstances is not None)

    def means_the_same_as(self, other: "Project") -> bool:
        """Whether a verdict on one is a verdict on the other."""
        return replace(self, layout=other.layout) == other


def is_imitator(project: Project) -> bool:
    """Whether its queries mean what they do in IMITATOR."""
    return bool(project.machines) and all(each.imported_from == "imitator" for each in project.machines)
