"""Runs clang-tidy on the named sources, with the flags that they have in build/.

Most of its time goes to the headers and templates that sources share, so those of one target are
first checked as one text. They are pasted together, since some checks pass over included files.
If that text has a finding, the sources are checked one by one, and those results stand.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
# A change to any macro makes readability-duplicate-include forget what it has seen.
BETWEEN_SOURCES = "\n#define PRIVET_NEXT_SOURCE\n#undef PRIVET_NEXT_SOURCE\n"


def can_join(source: Path) -> bool:
    """Not if a macro would reach later sources, or they could hide an unused `using` or alias."""
    code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", source.read_text())
    names = re.findall(r"\busing [\w:]*::(\w+);", code) + re.findall(r"\bnamespace (\w+) =", code)
    return "#define " not in code and all(len(re.findall(rf"\b{n}\b", code)) > 1 for n in names)


def batches(sources: list[Path]) -> list[tuple[list[Path], list[str]]]:
    """The sources that can be checked together, and the flags that they share."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    command_of = {Path(entry["file"]).resolve(): entry["command"] for entry in commands}
    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for source in sources:
        if source in command_of and can_join(source):
            _compiler, *flags, _o, output, _c, _source = shlex.split(command_of[source])
            groups[output.partition(".dir/")[0], *flags].append(source)
        else:
            groups[(str(source),)].append(source)
    return [(group, flags) for (_target, *flags), group in groups.items()]


def tidy(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    command = ["clang-tidy-22", "--quiet", f"--config-file={ROOT}/.clang-tidy", *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def is_clean(sources: list[Path], flags: list[str]) -> bool:
    together = None
    if len(sources) > 1:
        with tempfile.NamedTemporaryFile("w", suffix=".cc", dir=BUILD) as joined:
            joined.write(BETWEEN_SOURCES.join(source.read_text() for source in sources))
            joined.flush()
            together = tidy(joined.name, "--", *flags)
        if together.returncode == 0:
            return True
    failures = [done for source in sources if (done := tidy("-p", BUILD, source)).returncode != 0]
    for done in failures:
        print(done.stdout, end="", flush=True)
    if together and not failures:
        clashes = re.findall(r"error: .*", together.stdout)[:3]
        print(f"Lint is slow in {sources[0].parent}, whose sources clash:", *clashes, sep="\n  ")
    return not failures


def main() -> None:
    work = batches([Path(name).resolve() for name in sys.argv[1:]])
    work.sort(key=lambda batch: -len(batch[0]))  # So that no long one is left for the end.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: is_clean(*batch), work))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
