import subprocess
import sys

import pytest

BUILD = """
import sys
recipe, out = sys.argv[1:]
{call}
import apache_beam as beam
print("boto3" in sys.modules, hasattr(beam.io, "ReadFromMongoDB"))
"""
COMMAND = 'from corpusmith.cli import main; assert main(["build", recipe, "--out", out]) == 0'
LIBRARY = "from corpusmith.pipeline import build; build(recipe, out)"


@pytest.mark.parametrize(("call", "has_connectors"), [(COMMAND, False), (LIBRARY, True)])
def test_a_command_leaves_out_beams_connectors_and_a_users_program_keeps_them(tmp_path, call, has_connectors):
    (tmp_path / "a.txt").write_text("The ferry crossed the sound twice a day.")
    (recipe := tmp_path / "recipe.toml").write_text('name = "a"\n[[sources]]\nname = "a"\npath = "a.txt"\n')
    printed = subprocess.check_output([sys.executable, "-c", BUILD.format(call=call), recipe, tmp_path / "out"])
    assert printed.splitlines()[-1].decode() == f"{has_connectors} {has_connectors}"


FILTER = """
import apache_beam as beam
from corpusmith.pipeline import Verdicts

def keep(batch):
    assert hasattr(beam.io, "ReadFromMongoDB") and hasattr(beam.io, "ReadFromBigQuery")
    return Verdicts()
"""


def test_a_filter_whose_module_imports_beam_keeps_the_connectors(tmp_path):
    (tmp_path / "a.txt").write_text("The ferry crossed the sound twice a day.")
    (tmp_path / "own.py").write_text(FILTER)
    recipe = 'name = "a"\n[[sources]]\nname = "a"\npath = "a.txt"\n[[filters]]\nfunction = "own:keep"\n'
    (tmp_path / "recipe.toml").write_text(recipe)
    command = [sys.executable, "-m", "corpusmith.cli", "build", "recipe.toml", "--out", "out", "--strict"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0


CYCLES = """
import weakref
from corpusmith.datacards.base.own_process import take_over_process

class Node:
    pass

take_over_process()
import numpy
lasting = [[] for _ in range(200_000)]
node = Node()
node.itself, watched = node, weakref.ref(node)
del node
lasting += [[] for _ in range(200_000)]
print(watched() is None)
"""


def test_cycles_are_still_collected_once_the_imports_are_over():
    assert subprocess.check_output([sys.executable, "-c", CYCLES]).split() == [b"True"]
