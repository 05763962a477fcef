"""The bundle's one executable is both the program and the interpreter that its workers are started with."""

import runpy
import sys

WORKERS = [["-P", "-m", each] for each in ("workbench.workers.child", "workbench.workers.planner.server")]

if sys.argv[1:4] in WORKERS:
    module = sys.argv[3]
    del sys.argv[1:4]
    runpy.run_module(module, run_name="__main__")
else:
    from workbench.cli.main import main

    main()
