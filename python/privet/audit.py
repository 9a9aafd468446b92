"""Attacks that measure what leaks. They spend nothing, and their answers are not for publication.

Each gives an `Audit`. Its `verdict` is "refuted" if `epsilon_lower`, a 95% bound, passes the claim;
"leaks" if there is no claim and it is above 0; "inconclusive" if the attack had no power; and
otherwise "consistent". A refuted claim is an answer, not an exception. `html` writes its page.
"""

import os
from typing import Any, Literal, Unpack

from . import _frames
from ._commands import run
from ._flags import Data, Number, Path
from .answers import Audit
from .dataset import Dataset
from .keywords import Particulars, Statistic, Training
from .model import Model


class _Release(Statistic, Particulars, total=False):
    pass


def model(
    model: Model | Path,
    *,
    members: Data,
    non_members: Data,
    attack: Literal["loss", "lira", "rmia"] | None = None,
    references: int | None = None,
    offline: bool = False,
    scores_out: Path | None = None,
    html: Path | None = None,
    threads: int | None = None,
    insecure_seed: int | None = None,
) -> Audit:
    """Tries to tell the rows that a model was trained on from the other part of a random split.

    Each part is a `Dataset`, its file, or a frame. The default attack is the strongest that takes
    two minutes. `scores_out` writes each record's exposure, as CSV or Parquet.
    """
    model = model if isinstance(model, Model) else Model.load(model)
    parts = {"members": members, "non-members": non_members}
    datasets = {flag: model._dataset(rows, by_person=True) for flag, rows in parts.items()}
    keywords = {
        "model": model._file,
        "attack": attack,
        "references": references,
        "offline": offline,
        "scores_out": scores_out,
        "html": html,
        "threads": threads,
        "insecure_seed": insecure_seed,
    }
    return Audit(*run("audit model", keywords, datasets=datasets, model=model._trained()))


def scores(
    table: Data,
    *,
    epsilon: Number | None = None,
    delta: Number | None = None,
    html: Path | None = None,
) -> Audit:
    """Judges an attack that was run elsewhere, against the claim `epsilon` and `delta` if given.

    `table` is a file, a frame or a dict of arrays, with `score` (higher means member) and `member`.
    """
    keywords = {"epsilon": epsilon, "delta": delta, "html": html}
    if isinstance(table, str | os.PathLike):
        return Audit(*run("audit scores", {"file": table, **keywords}))
    rows = _frames.source_of(table, {"columns": {"score": {}, "member": {}}})
    return Audit(*run("audit scores", keywords, rows=rows))


def training(
    dataset: Dataset | Path,
    target: str,
    *,
    attack: Literal["white-box", "black-box"] | None = None,
    canaries: int | None = None,
    html: Path | None = None,
    insecure_seed: int | None = None,
    **keywords: Unpack[Training],
) -> Audit:
    """Plants canaries in one run of the real trainer, which takes the keywords of `train`."""
    own = {"attack": attack, "canaries": canaries, "html": html, "insecure_seed": insecure_seed}
    return _of_dataset("audit training", dataset, {"target": target, **own, **keywords})


def release(
    dataset: Dataset | Path,
    statistic: str,
    column: str | None = None,
    *,
    trials: int | None = None,
    html: Path | None = None,
    threads: int | None = None,
    insecure_seed: int | None = None,
    **keywords: Unpack[_Release],
) -> Audit:
    """Runs a release many times on worst-case neighbours, made from the declarations alone."""
    asked = {"statistic": statistic, "column": column, **keywords}
    own = {"trials": trials, "html": html, "threads": threads, "insecure_seed": insecure_seed}
    return _of_dataset("audit release", dataset, asked | own)


def bound(
    *,
    canaries: int,
    guesses: int,
    correct: int,
    delta: Number | None = None,
    method: Literal["binomial", "fdp"] | None = None,
    html: Path | None = None,
) -> Audit:
    """The `epsilon_lower` that one run's guesses prove, each canary put in by a fair coin."""
    counts = {"canaries": canaries, "guesses": guesses, "correct": correct}
    return Audit(*run("audit bound", {**counts, "delta": delta, "method": method, "html": html}))


def _of_dataset(command: str, dataset: Dataset | Path, keywords: dict[str, Any]) -> Audit:
    dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
    return Audit(*run(command, keywords, datasets={"dataset": dataset._open()}))
