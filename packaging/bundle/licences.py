"""Prints the licences of what a bundle carries: python licences.py BUNDLE, in the environment that it was built in."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

LICENCE_FILE = re.compile(r"(?i)^(licen[cs]e|copying|notice|authors)(?!.*\.pyc?$)")
COMMON_LICENCES = Path("/usr/share/common-licenses")
# These come inside Python packages whose own licence files do not cover them.
EMBEDDED = """\
Qt 6 (in PySide6): LGPL-3.0-only, https://download.qt.io/official_releases/qt/
Maude (in maude): GPL-2.0-or-later, https://github.com/maude-lang/Maude
Yices 2 (in maude): GPL-3.0-or-later, https://github.com/SRI-CSL/yices2
PPLite (in pplitepy): GPL-3.0-or-later, https://github.com/ezaffanella/PPLite
GMP, MPFR, MPC and FLINT (in gmpy2, maude and pplitepy): LGPL-3.0-or-later
Graphviz (in pygraphviz): Eclipse Public License, https://graphviz.org/license/
Cairo, Pango, FriBidi, libthai and libltdl (in pygraphviz): LGPL-2.1; its font and image libraries: permissive
libxml2 and libxslt (in lxml): MIT
Material Design Icons (in QtAwesome): Apache-2.0, https://pictogrammers.com/"""


def python_packages(bundle: Path) -> Iterator[tuple[str, str]]:
    carried = {each.name for each in metadata.distributions(path=[str(bundle / "_internal")])} - {"rule-workbench"}
    for package in map(metadata.distribution, sorted({*carried, "pyinstaller"}, key=str.lower)):
        stated = package.metadata.get("License-Expression") or package.metadata.get("License") or ""
        texts = [file.read_text("utf-8") for file in package.files or () if LICENCE_FILE.match(file.name)]
        yield f"{package.name} {package.version}", "\n\n".join((stated, *texts))


def system_libraries(bundle: Path) -> Iterator[tuple[str, str]]:
    """Those that PyInstaller copied from this machine, if it is one that says where its files came from."""
    names = [f"*/{path.name}" for path in (bundle / "_internal").glob("*.so*") if not path.is_symlink()]
    if not shutil.which("dpkg-query"):
        yield "System libraries, under the licences of the build machine's packages", "\n".join(names)
        return
    owners = subprocess.run(["dpkg-query", "--search", *names], capture_output=True, text=True).stdout
    for package in sorted({line.partition(":")[0] for line in owners.splitlines()}):
        if (notice := Path("/usr/share/doc", package, "copyright")).exists():
            yield package, notice.read_text("utf-8", "replace")


def main(bundle: Path) -> None:
    python = Path(sysconfig.get_path("stdlib"), "LICENSE.txt")
    common = (COMMON_LICENCES / name for name in ("Apache-2.0", "GPL-2", "LGPL-2.1", "LGPL-3"))
    sections = [
        ("Libraries inside Python packages", EMBEDDED),
        (f"Python {sys.version.split()[0]}", python.read_text("utf-8") if python.exists() else "PSF-2.0"),
        *python_packages(bundle),
        *system_libraries(bundle),
        *((path.name, path.read_text("utf-8")) for path in common if path.exists()),
    ]
    for title, text in sections:
        print("=" * 100, title, "=" * 100, text.strip(), "", sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
