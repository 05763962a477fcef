"""The text that imported rules came from, kept so that an export changes only what was edited."""

from msgspec import Struct

# The place, among the meanings, of each test that a call brings with it. Another caller may well take its branch.
BORROWED = "borrowed"
# The place of each script that the rule runs, and that drops or queues a call while it waits.
EXCLUSIVE = "exclusive"


class Source(Struct, frozen=True):
    """Plain strings and numbers, which only the format that made them interprets."""

    rule: str
    path: str  # Relative to the imported folder.
    line: int
    text: str  # Empty for a rule that stands for something other than an automation, and is not exported.
    standalone: str = ""  # The same without aliases and includes, if the text has any.
    meanings: tuple[tuple[str, str], ...] = ()  # A place in the text, and what it meant when it was imported.


class HomeLink(Struct, frozen=True):
    """The home that a project was imported from, and is saved back to."""

    location: str  # A folder or a file, or the address of a running Home Assistant.
    imported: dict[str, str] = {}  # A digest of the text of each automation and script as it was then, by its id.

    @property
    def is_running(self) -> bool:
        return self.location.startswith(("http://", "https://"))
