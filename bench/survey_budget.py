"""The survey's features that account, keep the ledger and report.

budget_peers.py does the same jobs with other tools.
"""

import json
import random
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import budget_peers as peers
import survey
from features import Call, Feature, Job, flags, with_budget

import privet

RATE, NOISE, EPSILON, DELTA = 0.0073, 1.37, 2.6, 3e-7
STEPS = (310, 23_000, 230_000)
ENTRIES = (7, 170, 1_700)
TABLE_ROWS = (13, 2_300, 23_000)
PLANNED = 17  # Statistics in a proposal.


def asked(command: str, call: Callable[..., object], peer: Call, **keywords: object) -> Job:
    """A question to the accountant."""
    return Job([command, *flags(keywords)], partial(call, **keywords), peer)


def run_of(steps: int) -> dict[str, Any]:
    return {"sample_rate": RATE, "noise_multiplier": NOISE, "steps": steps, "delta": DELTA}


def pld_epsilon(steps: int, _: Path) -> Job:
    run = run_of(steps)
    return asked("epsilon", privet.epsilon, partial(peers.pld_epsilon, **run), **run)


def rdp_epsilon(steps: int, _: Path) -> Job:
    peer = partial(peers.rdp_epsilon, [(NOISE, RATE, steps)], DELTA)
    return asked("epsilon", privet.epsilon, peer, method="rdp", **run_of(steps))


def many_events(count: int, folder: Path) -> Job:
    """Runs of DP-SGD that share no setting."""
    draw = random.Random(1)
    runs = [
        (round(draw.uniform(0.9, 4), 3), round(draw.uniform(1e-3, 0.03), 5), draw.randint(20, 900))
        for _ in range(count)
    ]
    keys = ("noise_multiplier", "sample_rate", "count")
    events = [
        {"mechanism": "sampled_gaussian", **dict(zip(keys, run, strict=True))} for run in runs
    ]
    path = folder / "events.json"
    path.write_text(json.dumps(events))
    peer = partial(peers.rdp_epsilon, runs, DELTA)
    return asked("epsilon", privet.epsilon, peer, events=path, delta=DELTA)


def calibrate(steps: int, _: Path) -> Job:
    target = {"sample_rate": RATE, "steps": steps, "epsilon": EPSILON, "delta": DELTA}
    return asked("calibrate", privet.calibrate, partial(peers.rdp_noise, **target), **target)


def risk(steps: int, _: Path) -> Job:
    run = run_of(steps)
    return asked("risk", privet.risk, partial(peers.risk, **run), **run)


def epsilon_plot(steps: int, folder: Path) -> Job:
    run, plot = run_of(steps), folder / "epsilon.svg"
    peer = partial(peers.plot_epsilon, plot, **run)
    return asked("epsilon", privet.epsilon, peer, plot=plot, **run)


def declare(folder: Path, *, wards: int = 9, rows: int = 100, numbers: int = 1) -> Path:
    """A dataset file and its source."""
    names = [f"ward {number}" for number in range(wards)]
    lines = (f"{row},{names[row * 7 % wards]},{row % 97}\n" for row in range(rows))
    (folder / "stays.csv").write_text("stay,ward,lab0\n" + "".join(lines))
    path = folder / "stays.toml"
    path.write_text(
        'source = "stays.csv"\nprivacy_unit = "row"\n[columns]\n'
        f"ward = {{ categories = {json.dumps(names)} }}\n"
        + "".join(f"lab{number} = {{ bounds = [0, 96] }}\n" for number in range(numbers))
    )
    return path


def plan_file(folder: Path, statistics: int) -> Path:
    path = folder / "plan.toml"
    release = '[[release]]\nname = "over{0}"\nstatistic = "count"\nwhere = ["lab0 > {1:.3f}"]\n'
    path.write_text("".join(release.format(at, 96 * at / statistics) for at in range(statistics)))
    return path


def with_entries(path: Path, entries: int) -> privet.Dataset:
    """Copies of one entry fill the ledger, since paying for each would take seconds."""
    dataset = with_budget(path)
    dataset.mean("lab0", by="ward", epsilon=0.37)
    columns = "who, privet_version, summary, details, stages"
    with closing(sqlite3.connect(dataset.ledger)) as ledger, ledger:
        for number in range(2, entries + 1):
            ledger.execute(f"INSERT INTO entries ({columns}) SELECT {columns} FROM entries LIMIT 1")
            copy = "INSERT INTO answers SELECT ?, answer, attachment FROM answers LIMIT 1"
            ledger.execute(copy, [number])
    return dataset


def init(columns: int, folder: Path) -> Job:
    path = declare(folder, numbers=columns)
    total: dict[str, Any] = {"epsilon": EPSILON, "delta": DELTA}
    peer = partial(peers.init, path, **total)
    return Job(["init", path, *flags(total)], lambda: privet.Dataset(path).init(**total), peer)


def budget(entries: int, folder: Path) -> Job:
    path = declare(folder)
    dataset = with_entries(path, entries)
    return Job(["budget", path], dataset.budget, partial(peers.budget, dataset.ledger.path))


def charge(entries: int, folder: Path) -> Job:
    path = declare(folder)
    dataset = with_entries(path, entries)
    peer = partial(peers.noisy_count, dataset.ledger.path, folder / "stays.csv", 0.37)
    words = ["release", path, "count", "--epsilon=0.37"]
    return Job(words, partial(dataset.count, epsilon=0.37), peer)


def show(rows: int, folder: Path) -> Job:
    path = declare(folder, wards=rows)
    dataset = with_entries(path, 1)
    peer = partial(peers.show, dataset.ledger.path, 1)
    return Job(["show", path, 1], partial(dataset.show, 1), peer)


def show_plot(rows: int, folder: Path) -> Job:
    path, plot = declare(folder, wards=rows), folder / "wards.svg"
    dataset = with_entries(path, 1)
    peer = partial(peers.show, dataset.ledger.path, 1, plot)
    return Job(["show", path, 1, "--plot", plot], partial(dataset.show, 1, plot=plot), peer)


def replay(rows: int, folder: Path) -> Job:
    path = declare(folder, rows=rows)
    dataset = with_budget(path)
    request: dict[str, Any] = {"by": "ward", "epsilon": 0.37, "name": "labs"}
    dataset.mean("lab0", **request)
    peer = partial(peers.replay, dataset.ledger.path, folder / "stays.csv", "labs")
    words = ["release", path, "mean", "lab0", *flags(request)]
    return Job(words, partial(dataset.mean, "lab0", **request), peer)


def dry_run(statistics: int, folder: Path) -> Job:
    path, plan = declare(folder), plan_file(folder, statistics)
    total: dict[str, Any] = {"epsilon": EPSILON, "delta": DELTA}
    words = ["release", path, "--plan", plan, "--dry-run", *flags(total)]
    call = partial(privet.Dataset(path).plan, plan, dry_run=True, **total)
    return Job(words, call, partial(peers.least_noise, statistics, **total))


def report_of_entries(entries: int, folder: Path) -> Job:
    path, page = declare(folder), folder / "report.html"
    dataset = with_entries(path, entries)
    proposal: dict[str, Any] = {"proposed": plan_file(folder, PLANNED), "repeat": 12}
    proposal["epsilon"] = EPSILON
    peer = partial(peers.report, dataset.ledger.path, page)
    words = ["report", path, "--out", page, *flags(proposal)]
    return Job(words, partial(dataset.report, page, **proposal), peer)


def report_of_table(rows: int, folder: Path) -> Job:
    path, page = declare(folder, wards=rows), folder / "report.html"
    dataset = with_entries(path, 1)
    peer = partial(peers.report, dataset.ledger.path, page)
    return Job(["report", path, "--out", page], partial(dataset.report, page), peer)


PLD = ("dp-accounting, PLD", "dp_accounting")
RDP = ("Opacus, RDP", "opacus")
LEDGER = ("sqlite3, json", "sqlite3, json")
CHARTS = ("sqlite3, Matplotlib", "sqlite3, json, matplotlib.figure")

FEATURES = [
    Feature("`epsilon`", *PLD, "steps", STEPS, pld_epsilon),
    Feature("`epsilon --method rdp`", *RDP, "steps", STEPS, rdp_epsilon),
    Feature("`epsilon --events`", *RDP, "events", (3, 19, 190), many_events),
    Feature("`epsilon --plot`", "Opacus, RDP; Matplotlib", "opacus", "steps", STEPS, epsilon_plot),
    Feature("`calibrate`", *RDP, "steps", STEPS, calibrate),
    Feature("`risk`", *PLD, "steps", STEPS, risk),
    Feature("`init`", "tomllib, sqlite3", "tomllib, sqlite3", "columns", (3, 70, 700), init),
    Feature("`budget`", *LEDGER, "entries", ENTRIES, budget),
    Feature("a charge", *LEDGER, "entries", ENTRIES, charge),
    Feature("`show`", *LEDGER, "rows", TABLE_ROWS, show),
    Feature("`show --plot`", *CHARTS, "rows", TABLE_ROWS, show_plot),
    Feature(
        "a replay",
        "hashlib, sqlite3",
        "hashlib, sqlite3",
        "rows",
        (900, 170_000, 1_700_000),
        replay,
    ),
    Feature("`--dry-run`", *PLD, "statistics", (2, 17, 170), dry_run),
    Feature("`report --proposed`", *CHARTS, "entries", ENTRIES, report_of_entries),
    Feature("`report`", *CHARTS, "rows", TABLE_ROWS, report_of_table),
]

if __name__ == "__main__":
    survey.main(FEATURES)
