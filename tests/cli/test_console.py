import subprocess
import sys

from tests.console import models


def console(*files, text):
    command = [sys.executable, "-m", "workbench.cli", "maude", *files]
    return subprocess.run(command, input=text.encode(), capture_output=True, timeout=120)


def test_a_maudese_script_carries_over(tmp_path):
    (file := tmp_path / "coffee.maude").write_text(models.COFFEE)
    script = f"\ufeffselect COFFEE .\n{models.COFFEE_IS_SERVED.replace('=>*', chr(10) + '=>*')}\n"
    script += "show smt-path concrete .\nshow smt-path symbolic .\nshow search graph .\nquit\nreduce 1/1 ."
    done = console(file, text=script.replace("\n", "\r\n"))
    output = done.stdout.decode()
    assert done.returncode == 0 and "result" not in output
    assert output.count("=====[pour]=====>") == 2 and "Constraint: U:Real >= 0/1" in output
    assert "Solution 1 (state 13)" in output and "(from state 0 by tick)" in output


def test_an_error_names_its_line_sets_the_exit_code_and_stops_nothing(tmp_path):
    done = console(tmp_path / "missing.maude", text="red 1 .\nfmod A is\n op a : -> T .\nendfm\nred in NAT : 2 * 3")
    output = done.stdout.decode()
    assert done.returncode == 1
    assert "Error (missing file)" in output and "line 3: undeclared sort T" in output and "result NzNat: 6" in output
