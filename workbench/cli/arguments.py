"""The commands and their options. Nothing of the product is imported here, which keeps `--help` instant."""

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from workbench import __version__

_ABOUT = "Draw IoT rules, AI-agent rules and state machines, and verify them before export."
_EXIT_CODES = "exit codes of verify: 0 clean, 1 conflicts, 2 unverified"
_INPUT = "a project, rule JSON, a Home Assistant file or folder, Mermaid, SCXML, or an IMITATOR model"


def parse(arguments: Sequence[str]) -> Namespace:
    """Parse the command line. Exits after `--help`, `--version` or a mistake."""
    if arguments and arguments[0] in _COMMANDS:
        name = arguments[0]
        text, add_options = _COMMANDS[name]
        parser = ArgumentParser(f"workbench {name}", description=text[0].upper() + text[1:] + ".", allow_abbrev=False)
        parser.set_defaults(command=name, needs_workers=True, json=False, all=False, no_cache=False, timeout=None)
        parser.set_defaults(allow_cascades=False)
        add_options(parser)
        return parser.parse_args(arguments[1:]) if name == "history" else parser.parse_intermixed_args(arguments[1:])
    listed = "\n".join(f"  {name:<10}{text}" for name, (text, _) in _COMMANDS.items())
    parser = ArgumentParser(
        "workbench",
        usage="workbench [FILE]\n       workbench COMMAND [--help] ...",
        description=_ABOUT,
        epilog=f"commands:\n{listed}\n\n{_EXIT_CODES}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"Rule Workbench {__version__}")
    parser.add_argument("file", nargs="?", metavar="FILE", help="open the window, with this file or folder")
    options, rest = parser.parse_known_args(arguments, Namespace(command="window"))
    if options.file and not Path(options.file).exists() and (rest or options.file.isalpha()):
        parser.error(f"{options.file!r} is neither a file nor one of the commands {', '.join(_COMMANDS)}")
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _verify(parser: ArgumentParser) -> None:
    parser.epilog = _EXIT_CODES
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=_INPUT + " and its property file")
    _judging(parser)
    grouping = parser.add_mutually_exclusive_group()
    text = "check all files as one rule set; without it, those that share variables are"
    grouping.add_argument("--together", action="store_true", help=text)
    grouping.add_argument("--apart", action="store_true", help="the files are deployed apart, so check each on its own")
    parser.add_argument("--examples", action="store_true", help="with --json, add a run to each error and warning")
    parser.add_argument(
        "--fail-on",
        choices=("error", "new", "warning"),
        default="error",
        help="'new' exits 0 if every error is in the baseline; 'warning' exits 1 for warnings too",
    )
    for name, title in (("sarif", "a SARIF"), ("junit", "a JUnit XML"), ("html", "an HTML")):
        parser.add_argument(f"--{name}", type=Path, metavar="FILE", help=f"also write {title} report")


def _export(parser: ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 written, 1 refused because of conflicts, 2 refused for another reason"
    _input(parser)
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="its extension chooses the format")
    parser.add_argument("--admitted", action="store_true", help="if some rules are withheld, write the others")
    parser.add_argument("--machine", default="", metavar="NAME", help="verify everything, but write only this machine")
    parser.add_argument(
        "--tests", action="store_true", help="with .py or .c, also write tests that take every transition"
    )
    _judging(parser)


def _recheck(parser: ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 the receipt holds, 1 changed or in conflict, 2 undecided"
    parser.add_argument("path", type=Path, metavar="FILE", help="an exported file, or its receipt")
    text = "the Home Assistant folder that it will run in, if it does not lie there"
    parser.add_argument("--home", type=Path, metavar="FOLDER", help=text)
    _judging(parser, policy=False)


def _baseline(parser: ArgumentParser) -> None:
    _input(parser)
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--clear", action="store_true", help="remove the baseline")
    how.add_argument("--prune", action="store_true", help="only drop the entries that are resolved")
    _judging(parser, json=False)


def _diff(parser: ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 no new error, 1 a new error, 2 undecided"
    _input(parser)
    _judging(parser)


def _accept(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs=1, type=Path, metavar="INPUT", help=_INPUT + "; several are one rule set")
    parser.add_argument(
        "findings", nargs="*", metavar="FINDING", help="as verify prints it; none lists the acceptances"
    )
    text = "every finding of this kind, such as state_conflict; or every 'cascade', 'possible' finding or 'gap'"
    parser.add_argument("--kind", action="append", default=[], metavar="KIND", help=text)
    parser.add_argument("--reason", default="", metavar="TEXT", help="why, or a ticket")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--until", type=_day, metavar="YYYY-MM-DD", help="the last day on which it holds")
    how.add_argument("--intended", action="store_true", help="the cascade is meant, with no expiry")
    how.add_argument("--revoke", action="store_true", help="let it block again; without FINDING, drop those not in use")
    _judging(parser, json=False)


def _change(parser: ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 the change adds no error, 1 it adds one, 2 undecided or weakening"
    parser.add_argument("input", nargs=1, type=Path, metavar="INPUT", help=_INPUT)
    parser.add_argument("changes", nargs="*", type=Path, metavar="CHANGE", help="rules to add, or to replace by id")
    parser.add_argument("--remove", action="append", default=[], metavar="RULE", help="remove this rule")
    parser.add_argument("--replace", action="store_true", help="also remove every rule that no CHANGE holds")
    text = "consent to the change weakening this property, variable or setting"
    parser.add_argument("--allow-weaker", action="append", default=[], metavar="NAME", help=text)
    _judging(parser)


def _apply(parser: ArgumentParser) -> None:
    _change(parser)
    text = "in a Home Assistant folder, the file or folder that takes new automations"
    parser.add_argument("--into", default="", metavar="FILE", help=text)


def _undo(parser: ArgumentParser) -> None:
    parser.set_defaults(needs_workers=False)
    parser.add_argument("home", type=Path, metavar="FOLDER", help="the Home Assistant folder or file")


def _audit(parser: ArgumentParser) -> None:
    _input(parser)
    parser.add_argument("--add", action="append", default=[], metavar="ID", help="add a suggested property, or 'all'")
    _judging(parser)


def _explain(parser: ArgumentParser) -> None:
    _input(parser)
    parser.add_argument("finding", metavar="FINDING", help="its id, as verify prints it")
    _judging(parser)


def _check(parser: ArgumentParser) -> None:
    parser.epilog = "exit codes: 0 holds, 1 violated, 2 undecided"
    _input(parser)
    parser.add_argument("property", metavar="PROPERTY", help="such as 'never heater.on and window.open'")
    _judging(parser)


def _simulate(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs=1, type=Path, metavar="INPUT", help=_INPUT)
    text = "a rule's id, 'event NAME', 'VARIABLE := VALUE', 'wait 5s', or an option as it was listed"
    parser.add_argument("steps", nargs="*", metavar="STEP", help=text)
    parser.add_argument("--paths", type=_count, metavar="DEPTH", help="list the ways to go on for so many steps")
    _judging(parser)


def _convert(parser: ArgumentParser) -> None:
    parser.set_defaults(needs_workers=False)
    _input(parser)
    parser.add_argument("output", type=Path, metavar="NAME.workbench.json")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")
    parser.add_argument("--policy", type=Path, metavar="FILE", help="a project file whose policy is taken over")


def _mcp(parser: ArgumentParser) -> None:
    text = "the folder whose files it may read and change (default: the current one)"
    parser.add_argument("root", nargs="?", type=_folder, default=Path(), metavar="ROOT", help=text)


def _history(parser: ArgumentParser) -> None:
    parser.set_defaults(needs_workers=False, action="list", input=None, limit=20)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    listing = actions.add_parser("list", help="the latest runs (the default)")
    listing.add_argument("input", nargs="?", type=Path, metavar="INPUT", help="only the runs on this file")
    listing.add_argument("--limit", type=_count, default=20, metavar="N")
    show = actions.add_parser("show", help="print the receipt of a run")
    show.add_argument("run", type=_count, metavar="RUN")
    compare = actions.add_parser("compare", help="findings that are new or resolved between two runs")
    compare.add_argument("runs", nargs=2, type=_count, metavar="RUN")
    compare.add_argument("--all", action="store_true", help="do not shorten long lists")
    restore = actions.add_parser("restore", help="save the input of a run as a new project file")
    restore.add_argument("run", type=_count, metavar="RUN")
    restore.add_argument("output", type=Path, metavar="NAME.workbench.json")
    prune = actions.add_parser("prune", help="remove runs, and empty the cache")
    which = prune.add_mutually_exclusive_group(required=True)
    which.add_argument("--keep", type=_count, default=None, metavar="N", help="all but the newest N")
    which.add_argument("--older-than", type=_count, metavar="DAYS")
    for each in (listing, compare):
        each.add_argument("--json", action="store_true", help="print JSON")


def _health(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _maude(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="modules to load first")
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="for each command")


def _input(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="+", type=Path, metavar="INPUT", help=_INPUT + " and its property file")


def _judging(parser: ArgumentParser, *, json: bool = True, policy: bool = True) -> None:
    if json:
        parser.add_argument("--json", action="store_true", help="print one JSON object, also for bad input")
    parser.add_argument("--all", action="store_true", help="do not shorten long lists")
    parser.add_argument("--no-cache", action="store_true", help="verify again, even if nothing has changed")
    parser.add_argument("--timeout", type=_seconds, metavar="SECONDS", help="give up with 'unverified' after this long")
    if policy:
        text = "a project file with properties, declarations, settings, baseline and acceptances for the input"
        parser.add_argument("--policy", type=Path, metavar="FILE", help=text)
        text = "rules are meant to set each other off: report cascades as info"
        parser.add_argument("--allow-cascades", action="store_true", help=text)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a number of seconds")


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10):
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise ArgumentTypeError(f"{text!r} is not a folder")
    return Path(text)


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a date such as 2030-12-31") from None


_COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "verify": ("find conflicts and check properties", _verify),
    "export": ("verify, then write the rules and a receipt", _export),
    "recheck": ("check that an export still matches its receipt and gets its verdict", _recheck),
    "baseline": ("record today's findings as known", _baseline),
    "diff": ("show the findings that are new or resolved since the baseline", _diff),
    "accept": ("let a finding or a gap pass, with a reason and an expiry date", _accept),
    "dry-run": ("show what a change would add and resolve", _change),
    "apply": ("make a change, whole, if it adds no error", _apply),
    "undo": ("take back the latest change that was saved to a Home Assistant folder", _undo),
    "audit": ("show what is modelled, approximated or unchecked, and suggest properties", _audit),
    "explain": ("show a finding's example, and the fixes that verify", _explain),
    "check": ("decide a property without saving it", _check),
    "simulate": ("take steps and list what can happen next, or list paths", _simulate),
    "convert": ("save any input as a project file, whatever its verdict", _convert),
    "schema": ("print the JSON Schema of the project file", lambda parser: parser.set_defaults(needs_workers=False)),
    "mcp": ("serve the Model Context Protocol on standard input and output", _mcp),
    "history": ("list, compare, restore and prune earlier runs", _history),
    "health": ("print the engine's versions and run a self-test", _health),
    "maude": ("run console commands from standard input", _maude),
}
