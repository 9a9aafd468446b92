"""Times features through C++, the command line and Python, at three sizes, beside a peer.

Each script survey_PART.py lists some features. docs/benchmarks/survey.md has the method.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import hardware, print_table, program
from features import Call, Feature

REPEAT_SECONDS = 0.2
HEADER = ["feature", "size", "C++", "Python", "command", "MiB", "peer", "its call", "its script"]


def least_seconds(call: Call) -> float:
    """The least time of the calls that start within REPEAT_SECONDS."""
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def last_number(*command: object) -> float:
    """Runs a command, and reads the number that ends its standard error."""
    words = [str(word) for word in command]
    done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)}\n{done.stderr}")
    return float(done.stderr.split()[-1])


def command_line(words: Sequence[object]) -> tuple[float, float]:
    """The seconds of the whole process, and its peak memory in MiB."""
    peaks: list[float] = []
    command = ["/usr/bin/time", "-f", "%M", program("privet"), *words]
    return least_seconds(lambda: peaks.append(last_number(*command))), max(peaks) / 1024


@functools.cache
def start_up(imports: str) -> float:
    command = [sys.executable, "-W", "ignore", "-c", f"import {imports}"]
    return least_seconds(lambda: subprocess.run(command, check=True))


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{0 if seconds >= 0.01 else 1}f}"


def measure(feature: Feature, size: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        job = feature.prepare(size, Path(folder))
        if job.peer and size == feature.sizes[0]:
            job.peer()  # Some import and compile on their first call.
        command, peak = command_line(job.words)
        library = last_number(program("cli_bench"), REPEAT_SECONDS, *job.words)
        python = least_seconds(job.python)
        peer = least_seconds(job.peer) if job.peer else None
    ours = [*map(milliseconds, (library, python, command)), f"{peak:,.0f}"]
    theirs, ratios = ["", ""], ""
    if peer:
        script = peer + start_up(feature.imports)
        theirs = [milliseconds(peer), milliseconds(script)]
        ratios = f"{min(peer / library, peer / python, script / command):,.1f}x"
    return [feature.name, f"{size:,} {feature.unit}", *ours, feature.peer, *theirs, ratios]


def rows(features: Sequence[Feature], ranks: Sequence[int]) -> Iterator[list[str]]:
    for feature in features:
        for rank, size in enumerate(feature.sizes):
            if rank in ranks:
                row = measure(feature, size)
                print(*row, sep="; ", file=sys.stderr)
                yield row


def print_start_ups(features: Sequence[Feature]) -> None:
    times = {"privet --version": command_line(["--version"])[0]}
    for imports in ["sys", "privet", *(feature.imports for feature in features)]:
        times[f"import {imports}"] = start_up(imports)
    lines = ([f"`{name}`", milliseconds(seconds)] for name, seconds in times.items())
    print_table(["start-up", "whole process"], lines)


def main(features: Sequence[Feature]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only features whose name holds one of these")
    parser.add_argument("--sizes", type=int, nargs="+", default=[0, 1, 2], help="0 is the smallest")
    chosen = parser.parse_args()
    features = [one for one in features if any(name in one.name for name in chosen.names or [""])]
    warnings.simplefilter("ignore")  # Peers' and privet's advice on made-up data.
    print(f"Milliseconds, on {hardware()}\n")
    print_table([*HEADER, "least speed-up"], rows(features, chosen.sizes))
    print_start_ups(features)
