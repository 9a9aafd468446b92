"""Runs each fuzzer for a while. Its corpus and its findings stay in BUILD/fuzz/NAME."""

import argparse
import subprocess
import sys
from pathlib import Path

from seeds import STARTS

# Any longer input only repeats what a shorter one does. The other two are docs/limits.md's promise.
FLAGS = ["-max_len=4096", "-rss_limit_mb=2048", "-malloc_limit_mb=2048"]


def prepared(build: Path, name: str) -> list[str]:
    """Writes the seeds and the dictionary of a fuzzer, and gives the command that runs it."""
    folder = build / "fuzz" / name
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds, words = STARTS[name]
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
    # A plain split() would take the no-break space for a separator.
    entries = ("".join(f"\\x{byte:02x}" for byte in word) for word in words.encode().split())
    (folder / "words").write_text("".join(f'"{entry}"\n' for entry in entries))
    program = build / "bin" / f"{name}_fuzzer"
    return [
        f"{program}",
        f"{corpus}",
        f"-dict={folder}/words",
        f"-artifact_prefix={folder}/",
        *FLAGS,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to libFuzzer.")
    parser.add_argument("build", type=Path)
    parser.add_argument("names", nargs="*", default=list(STARTS))
    arguments, flags = parser.parse_known_args()
    for name in arguments.names:
        command = prepared(arguments.build, name) + flags
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode != 0:
            sys.exit(f"{done.stderr[-8000:]}\n{name}_fuzzer has a finding")
        print(f"{name}: {done.stderr.splitlines()[-1]}", flush=True)


if __name__ == "__main__":
    main()
