"""The jobs of survey_budget.py, as one would do them without privet.

None does more than privet, and most do less: Renyi accounting is looser than what privet gives,
no peer proves a lower bound, and the ledger's baselines check nothing and add up doubles.
"""

import csv
import hashlib
import html
import io
import json
import math
import random
import sqlite3
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import dp_accounting
import numpy as np
from dp_accounting.pld import privacy_loss_distribution
from matplotlib.figure import Figure
from opacus.accountants import RDPAccountant
from opacus.accountants.analysis import rdp
from opacus.accountants.utils import get_noise_multiplier

Rows = list[dict[str, Any]]
MOST_NAMED_ROWS, MOST_ROWS_LISTED = 40, 5000  # As in privet's page.


def losses(
    sample_rate: float, noise_multiplier: float, steps: int
) -> privacy_loss_distribution.PrivacyLossDistribution:
    gaussian = privacy_loss_distribution.from_gaussian_mechanism
    return gaussian(noise_multiplier, sampling_prob=sample_rate).self_compose(steps)


def pld_epsilon(sample_rate: float, noise_multiplier: float, steps: int, delta: float) -> float:
    return float(losses(sample_rate, noise_multiplier, steps).get_epsilon_for_delta(delta))


def rdp_epsilon(history: Sequence[tuple[float, float, int]], delta: float) -> float:
    accountant = RDPAccountant()
    accountant.history = list(history)
    return float(accountant.get_epsilon(delta))


def rdp_noise(epsilon: float, delta: float, **run: float) -> float:
    target = {"target_epsilon": epsilon, "target_delta": delta}
    return float(get_noise_multiplier(**target, **run, accountant="rdp"))


def risk(sample_rate: float, noise_multiplier: float, steps: int, delta: float) -> list[float]:
    """Epsilon, the attacker's advantage, and the members found at three false-positive rates."""
    distribution = losses(sample_rate, noise_multiplier, steps)
    epsilons = np.linspace(0, distribution.get_epsilon_for_delta(delta), 20)
    deltas = [distribution.get_delta_for_epsilon(epsilon) for epsilon in epsilons]  # Faster so.
    found = [np.min(deltas + np.exp(epsilons) * rate) for rate in (0.001, 0.01, 0.1)]
    return [epsilons[-1], deltas[0], *found]


def plot_epsilon(
    path: Path, sample_rate: float, noise_multiplier: float, steps: int, delta: float
) -> None:
    orders = RDPAccountant.DEFAULT_ALPHAS
    one = rdp.compute_rdp(q=sample_rate, noise_multiplier=noise_multiplier, steps=1, orders=orders)
    counts = np.linspace(1, steps, 40)
    epsilons = [rdp.get_privacy_spent(orders=orders, rdp=n * one, delta=delta)[0] for n in counts]
    figure = Figure()
    figure.add_subplot(xlabel="steps", ylabel="epsilon").plot(counts, epsilons)
    figure.savefig(path)


def least_noise(counts: int, epsilon: float, delta: float) -> float:
    """The deviation of the better of Laplace and Gaussian noise, for that many counts."""
    scale = dp_accounting.calibrate_dp_mechanism(
        lambda: dp_accounting.pld.PLDAccountant(value_discretization_interval=1e-3),
        lambda noise: dp_accounting.SelfComposedDpEvent(
            dp_accounting.LaplaceDpEvent(noise), counts
        ),
        epsilon,
        delta,
        dp_accounting.ExplicitBracketInterval(1 / epsilon, 2 * counts / epsilon),
        tol=1e-3,
    )
    gaussian = dp_accounting.get_sigma_gaussian(epsilon, delta) * math.sqrt(counts)
    return float(min(math.sqrt(2) * scale, gaussian))


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """With the ledger's own promise: what is committed outlasts a power cut."""
    with closing(sqlite3.connect(path)) as ledger:
        ledger.execute("PRAGMA synchronous = EXTRA")
        yield ledger


def init(dataset: Path, epsilon: float, delta: float) -> None:
    """Replaces the settings of an empty ledger, as each `init` after the first does."""
    unit = tomllib.loads(dataset.read_text())["privacy_unit"]
    with opened(dataset.with_suffix(".ledger")) as ledger, ledger:
        settings = "REPLACE INTO settings VALUES (1, ?, ?, 'basic', NULL, ?, 'add-remove', NULL)"
        # SQLite writes nothing for a row that stays as it is.
        ledger.execute(settings, [epsilon, delta, unit + str(random.random())])


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)) for row in rows)


def budget(path: Path) -> tuple[Rows, str]:
    """Each entry with its request and stages, and the history as text."""
    with opened(path) as ledger:
        found = ledger.execute("SELECT number, time, who, summary, details, stages FROM entries")
        entries, lines = [], []
        for number, when, who, what, request, staged in found:
            stages = json.loads(staged)
            cost = [sum(float(stage[key]) for stage in stages) for key in ("epsilon", "delta")]
            entries.append({"entry": number, "request": json.loads(request), "stages": stages})
            lines.append([str(number), when, who, *map(str, cost), what])
    return entries, aligned(lines)


def noisy_count(path: Path, source: Path, epsilon: float) -> float:
    """Pays in one transaction, and stores the answer in another."""
    with source.open() as file:
        count = sum(1 for _ in csv.DictReader(file))
    with opened(path) as ledger:
        with ledger:
            ledger.execute("UPDATE used SET epsilon = epsilon + ?", [epsilon])
            number = ledger.execute(
                "INSERT INTO entries (who, privet_version, summary, details, stages) "
                "VALUES ('', '', 'count', '{}', '[]')"
            ).lastrowid
        value = count + random.expovariate(epsilon) - random.expovariate(epsilon)
        with ledger:
            ledger.execute("INSERT INTO answers VALUES (?, ?, x'')", [number, json.dumps(value)])
    return value


def cells(row: dict[str, Any]) -> list[str]:
    return [*row["key"].values(), *(f"{row[field]:.2f}" for field in ("value", "low", "high"))]


def chart(rows: Rows) -> Figure:
    """A few rows get a point and an interval each; more get a line and a band."""
    value, low, high = (np.array([row[key] for row in rows]) for key in ("value", "low", "high"))
    figure = Figure()
    axes = figure.add_subplot()
    if len(rows) <= MOST_NAMED_ROWS:
        names = [", ".join(row["key"].values()) for row in rows]
        axes.errorbar(value, names, xerr=[value - low, high - value], fmt="o")
    else:
        axes.fill_between(np.arange(len(rows)), low, high, alpha=0.3)
        axes.plot(value)
    return figure


def show(path: Path, number: int, plot: Path | None = None) -> str:
    with opened(path) as ledger:
        [(answer,)] = ledger.execute("SELECT answer FROM answers WHERE number = ?", [number])
    rows = json.loads(answer)["rows"]
    if plot:
        chart(rows).savefig(plot)
    return aligned([cells(row) for row in rows])


def replay(path: Path, source: Path, name: str) -> tuple[str, str]:
    """The hash that tells whether the source has changed, and the stored answer."""
    with source.open("rb") as file:
        fingerprint = hashlib.file_digest(file, "sha256").hexdigest()
    with opened(path) as ledger:
        [(number,)] = ledger.execute("SELECT number FROM entries WHERE name = ?", [name])
    return fingerprint, show(path, number)


def inline(figure: Figure) -> str:
    picture = io.StringIO()
    figure.savefig(picture, format="svg")
    return picture.getvalue()


def table(rows: Rows) -> str:
    """As in privet's page, a short table marks each interval in its row; a long one has a chart."""
    lines = ["<td>".join(map(html.escape, cells(row))) for row in rows[:MOST_ROWS_LISTED]]
    if len(rows) > MOST_NAMED_ROWS:
        return f"{inline(chart(rows))}<table><tr><td>{'<tr><td>'.join(lines)}</table>"
    least, most = min(row["low"] for row in rows), max(row["high"] for row in rows)
    for at, row in enumerate(rows):
        low, value, high = ((row[key] - least) / (most - least) for key in ("low", "value", "high"))
        lines[at] += (
            f'<td><svg><line x1="{low:.2%}" x2="{high:.2%}"/><circle cx="{value:.2%}"/></svg>'
        )
    return f"<table><tr><td>{'<tr><td>'.join(lines)}</table>"


def report(path: Path, page: Path) -> None:
    """The attacker's curve, the history and every table. It leaves out any proposal."""
    rates = np.logspace(-4, 0, 200)
    attacker = Figure()
    attacker.add_subplot().plot(np.log10(rates), np.log10(np.minimum(1, math.e * rates)))
    parts = [inline(attacker), f"<pre>{html.escape(budget(path)[1])}</pre>"]
    with opened(path) as ledger:
        for (answer,) in ledger.execute("SELECT answer FROM answers"):
            parts.append(table(json.loads(answer)["rows"]))
    page.write_text("\n".join(parts))
