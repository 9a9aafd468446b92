"""privet as users install it, used from outside the checkout. `make test-install` runs these."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from training_data import COLUMNS, visit_lines

ROOT = Path(__file__).resolve().parents[2]

USE_THE_PACKAGE = """
import pathlib, sys
import privet

assert pathlib.Path(privet.__file__).is_relative_to(sys.prefix)
visits = privet.Dataset("visits.toml")
assert 40 < visits.mean("age", epsilon=1).value < 60
visits.train(target="sick", epsilon=1, delta=1e-6).save("sick.model")
"""
# Any pyarrow may be loaded beside the package's own Arrow, before it or after it.
USE_WITH_PYARROW = """
import {first}
import privet, pyarrow.parquet

assert pyarrow.parquet.read_table("counts.parquet").num_rows == 2
table = pyarrow.table({{"age": [50] * 1000}})
ages = privet.Dataset(table, columns={{"age": {{"bounds": [0, 100]}}}}, privacy_unit="row",
                      ledger="visits.ledger")
assert 40 < ages.mean("age", epsilon=1).value < 60
privet.Dataset("visits.toml").count(epsilon=1, out="again.parquet")
assert pyarrow.parquet.read_table("again.parquet").num_rows == 1
"""


@pytest.fixture
def run(tmp_path):
    """Runs a command in a folder that holds a dataset, and gives what it prints."""
    (tmp_path / "visits.csv").write_text("\n".join(visit_lines(1000)))
    (tmp_path / "visits.toml").write_text(
        f'source = "visits.csv"\nprivacy_unit = "row"\npublic_size = 1000\n{COLUMNS}'
    )

    def run(*command, **environment):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def install_and_use(run, requirement, **environment):
    run(sys.executable, "-m", "venv", "fresh")
    run("fresh/bin/pip", "install", "--no-compile", requirement, **environment)
    privet = "fresh/bin/privet"
    run(privet, "init", "visits.toml", "--epsilon", "10", "--delta", "1e-5")
    run("fresh/bin/python", "-c", USE_THE_PACKAGE)
    count = ("count", "--by", "sex", "--epsilon", "1", "--out", "counts.parquet")
    run(privet, "release", "visits.toml", *count)
    assert json.loads(run(privet, "evaluate", "sick.model", "visits.toml", "--json"))["auc"] > 0.7
    assert len(json.loads(run(privet, "budget", "visits.toml", "--json"))["entries"]) == 3


def test_the_wheel_carries_the_libraries_that_it_needs(run, tmp_path):
    (wheel,) = (ROOT / "dist").glob("*.whl")
    install_and_use(run, wheel)

    (module,) = tmp_path.glob("fresh/lib/*/site-packages/privet/_core.*.so")
    libraries = re.findall(r"^\s*(\w[\w+-]*)\S* => (\S+)", run("ldd", module), re.M)
    from_the_system = {name for name, path in libraries if not path.startswith(str(tmp_path))}
    assert libraries[0][0].startswith("libcrypto")  # Before Arrow, which has a copy.
    assert from_the_system <= {
        "libc",
        "libdl",
        "libgcc_s",
        "libm",
        "libpthread",
        "librt",
        "libstdc++",
    }

    run("fresh/bin/pip", "install", "--no-compile", "pyarrow==22.0.0")
    for first in ("privet", "pyarrow.parquet"):
        run("fresh/bin/python", "-c", USE_WITH_PYARROW.format(first=first))


def test_pip_builds_it_from_a_git_url(run, tmp_path):
    # The compiler cache only saves time: it needs the same flags, and paths relative to the clone.
    flags = f"-DCMAKE_CXX_COMPILER_LAUNCHER=ccache {os.environ.get('CMAKE_FLAGS', '')}"
    cached = {"CMAKE_ARGS": flags, "TMPDIR": str(tmp_path), "CCACHE_BASEDIR": str(tmp_path)}
    install_and_use(run, f"git+{ROOT.as_uri()}", **cached)


def test_a_program_builds_against_the_installed_library(run, tmp_path):
    run("cmake", "--install", ROOT / "build", "--prefix", "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()
        assert "site-packages" not in path.read_text()

    run("cp", "-r", ROOT / "examples" / "cpp", "mine")
    run("cmake", "-S", "mine", "-B", "mine/build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", "mine/build")
    run(prefix / "bin" / "privet", "init", "visits.toml", "--epsilon", "1")
    means = dict(map(str.split, run("mine/build/mean_age", "visits.toml").splitlines()))
    assert set(means) == {'"f"', '"m"'}
    assert all(30 < float(mean) < 70 for mean in means.values())
