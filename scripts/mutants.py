"""Breaks the privacy code one line at a time, and checks that a test fails each time.

    .venv/bin/python scripts/mutants.py [WORD...]

tries the mutants of tests/mutants.toml whose name or file has a WORD, or all. No source is touched:
a changed copy is made in a temporary folder. C++ is compiled there and linked in front of the
libraries, where it takes the place of the true object; Python comes first on the path.
"""

import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"


class Mutant(NamedTuple):
    name: str
    file: str
    was: str
    becomes: str
    test: str
    cases: str

    @property
    def is_python(self) -> bool:
        return self.file.endswith(".py")

    @property
    def source(self) -> Path:
        return ROOT / ("python" if self.is_python else "src") / "privet" / self.file


def program_of(test: str) -> str:
    if "/" not in test:
        return f"{test}_test"
    return "privet_taped" if test.startswith("neighbours/") else "privet"


def output_of(command: list[str]) -> str:
    return subprocess.run(command, cwd=BUILD, stdout=subprocess.PIPE, text=True, check=True).stdout


def first_failure(test: str, cases: str, programs: Path, package: Path) -> str | None:
    command = [str(programs / program_of(test)), "--gtest_fail_fast", f"--gtest_filter={cases}"]
    if "/" in test:
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", f"tests/{test}", "-k", cases]
    settings = {"PRIVET_PROGRAM": str(programs / "privet"), "PYTHONPATH": str(package.parent)}
    done = subprocess.run(
        command,
        cwd=ROOT,
        env=os.environ | settings | {"RC_PARAMS": "seed=1"},
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode == 0:
        return None
    named = re.search(r"^(?:\[  FAILED  \] |(?:FAILED|ERROR) \S+::)([\w./]+)", done.stdout, re.M)
    if not named and -done.returncode not in (signal.SIGABRT, signal.SIGSEGV):
        sys.exit(f"{test} ended with {done.returncode} and named no test:\n{done.stdout}")
    return named[1] if named else "a crash"


@functools.cache
def require_passing(test: str, cases: str) -> None:
    if failure := first_failure(test, cases, BUILD / "bin", ROOT / "python" / "privet"):
        sys.exit(f"{test} fails with no mutant ({failure}), so its failures would prove nothing")


def build(mutant: Mutant, scratch: Path) -> None:
    """Leaves the program of the mutant's test in `scratch`."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    own = next(each["command"] for each in commands if each["file"] == str(mutant.source))
    compiler, *flags = shlex.split(own)
    # Vector code includes its own file, so the copy comes first in the search too.
    flags = [f"-I{scratch / 'src'}", *flags[: flags.index("-o")], "-Og", "-w"]
    changed = str(scratch / "mutant.o")
    output_of([compiler, *flags, "-o", changed, "-c", str(scratch / "src/privet" / mutant.file)])

    program = program_of(mutant.test)
    line = output_of(["ninja", "-t", "commands", "-s", f"bin/{program}"])
    linker, *words = shlex.split(line.split("&&")[1])
    words[words.index("-o") + 1] = str(scratch / program)
    output_of([linker, changed, *words])


def caught_by(mutant: Mutant, scratch: Path) -> str | None:
    text = mutant.source.read_text()
    if text.count(mutant.was) != 1:
        sys.exit(f"{mutant.source} does not have this exactly once: {mutant.was}")
    package = shutil.copytree(ROOT / "python" / "privet", scratch / "python" / "privet")
    copy = scratch / mutant.source.relative_to(ROOT)
    copy.parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(text.replace(mutant.was, mutant.becomes))
    if mutant.is_python:
        return first_failure(mutant.test, mutant.cases, BUILD / "bin", package)
    build(mutant, scratch)
    return first_failure(mutant.test, mutant.cases, scratch, package)


def main(words: list[str]) -> int:
    table = tomllib.loads((ROOT / "tests" / "mutants.toml").read_text())
    mutants = [Mutant(**row) for row in table["mutant"]]
    chosen = [m for m in mutants if any(word in m.name + m.file for word in words or [""])]
    if not chosen:
        sys.exit("no mutant has such a name or file")
    subprocess.run(["ninja", *{program_of(m.test) for m in chosen}], cwd=BUILD, check=True)
    survivors = 0
    for mutant in chosen:
        require_passing(mutant.test, mutant.cases)
        with tempfile.TemporaryDirectory() as scratch:
            failure = caught_by(mutant, Path(scratch))
        survivors += failure is None
        print(f"{mutant.name}: {failure or 'SURVIVED'}", flush=True)
    print(f"{len(chosen) - survivors} of {len(chosen)} mutants were caught")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
