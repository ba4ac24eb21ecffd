import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import searchers


@pytest.mark.parametrize("heading", ["In Python", "With Optuna"])
def test_the_examples_run(run_examples, heading):
    run_examples(heading)


def test_the_command_that_checks_ones_own_algorithm_passes(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "own-algorithm.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    arguments = shlex.split(re.search(r"^python (.*)", page, re.MULTILINE)[1])
    subprocess.run([sys.executable, *arguments], cwd=tmp_path, check=True)


def test_the_table_has_every_searcher_with_its_defaults(manual):
    table = manual.split("## The algorithms")[1].split("###")[0]
    listed = {}
    rows = dict(re.findall(r"^\| `([\w-]+)` \|.*\| (.*) \|$", table, re.MULTILINE))
    for name, cell in rows.items():
        text = " ".join([*(rows[other] for other in re.findall(r"`([\w-]+)`", cell)), cell])
        listed[name] = {key: float(value) for key, value in re.findall(r"`(\w+)=([\d.]+)`", text)}
    assert listed == {name: searchers.parameters(name) for name in searchers.names()}
