"""The bundle's one executable is both the program and the interpreter that its workers are started with."""

import runpy
import sys

WORKER = ["-P", "-m", "workbench.workers.child"]

if sys.argv[1:4] == WORKER:
    del sys.argv[1:4]
    runpy.run_module(WORKER[-1], run_name="__main__")
else:
    from workbench.cli.main import main

    main()
