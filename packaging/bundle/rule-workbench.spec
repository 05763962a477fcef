# PyInstaller's recipe. `build`, beside it, runs it in an environment that has the wheel installed.
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules, copy_metadata

analysis = Analysis(
    [str(Path(SPECPATH, "launch.py"))],
    # Formats, forms and the workers' handlers are imported by name, and compiled modules import unseen.
    hiddenimports=[name for top in ("workbench", "pplite", "cysignals", "gmpy2") for name in collect_submodules(top)],
    binaries=collect_dynamic_libs("z3", search_patterns=["libz3.so"]),
    datas=[
        *collect_data_files("workbench"),
        *collect_data_files("maude", includes=["*.maude"]),
        *collect_data_files("qtawesome", includes=["__init__.py", "fonts/materialdesignicons6-*"], include_py_files=True),
        *copy_metadata("rule-workbench", recursive=True),
    ],
    excludes=["tkinter", "qtawesome", "setuptools", "pip"],
    # Receipts and the result cache carry a digest of the source that decided them.
    module_collection_mode={"workbench": "pyz+py"},
)
# Maude looks for its prelude beside the library that was loaded, so that must not be a link in the top folder.
files = [entry for entry in analysis.binaries + analysis.datas if entry[0] != "libmaude.so"]
# This hook would load Graphviz at every start, and its private copy of libxcb, loaded before Qt's, crashes the window.
scripts = [entry for entry in analysis.scripts if entry[0] != "pyi_rth_pygraphviz"]
executable = EXE(PYZ(analysis.pure), scripts, exclude_binaries=True, name="workbench")
COLLECT(executable, files, name="rule-workbench")
