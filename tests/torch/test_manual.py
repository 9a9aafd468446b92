"""The code of the manual's PyTorch pages runs as it stands."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import privet

DOCS = Path(__file__).parents[2] / "docs"

# One that is would now and then abort the process as it exits.
NO_GLOO_THREAD_IS_LEFT = """
from pathlib import Path
names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
assert not any("gloo_runloop" in name for name in names), names
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)


def accuracy(names):
    x, y = names["data"][:]
    return float((names["model"](x).argmax(1) == y).float().mean())


@pytest.fixture(autouse=True)
def _in_own_folder(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)


def test_the_examples_train_check_and_checkpoint():
    names = {}
    for block in blocks("pytorch.md", "python")[:-1]:
        exec(block, names)
    assert accuracy(names) > 0.65
    entries = names["ledger"].entries
    assert [(entry["epsilon"], entry["steps_used"]) for entry in entries] == [(3, 20), (2, 12)]


def test_the_script_for_torchrun_makes_one_entry():
    Path("train.py").write_text(blocks("pytorch.md", "python")[-1] + NO_GLOO_THREAD_IS_LEFT)
    ledger = privet.Ledger.create("data.ledger", epsilon=1, delta=1e-5, privacy_unit="row")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port} train.py".split()
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, "-m", "torch.distributed.run", *flags]
    subprocess.run(command, env=environment, check=True, timeout=300)
    assert [entry["steps_used"] for entry in ledger.entries] == [10]


@pytest.mark.parametrize(
    "side",
    ["+", pytest.param("-", marks=pytest.mark.filterwarnings("ignore"))],
    ids=["privet", "opacus"],
)
def test_both_sides_of_the_move_from_opacus_run(side):
    if side == "-":
        pytest.importorskip("opacus")
    [diff] = blocks("from-opacus.md", "diff")
    names = {}
    exec("\n".join(line[1:] for line in diff.splitlines() if line[:1] in (" ", side)), names)
    assert accuracy(names) > 0.7
    assert names["epsilon"] == pytest.approx(3, abs=0.05)
