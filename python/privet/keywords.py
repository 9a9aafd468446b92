"""The keyword arguments that several calls share. Each is the flag of the same name."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any, Literal, TypeAlias, TypedDict

from ._flags import Number, Path

Names: TypeAlias = str | Sequence[str]
Neighbours: TypeAlias = Literal["add-remove", "replace-one"]
Composition: TypeAlias = Literal["basic", "renyi"]
Listed: TypeAlias = Path | Sequence[Mapping[str, Any]]
"""A plan or events: their file, or a dict for each."""


class Declarations(TypedDict, total=False):
    """The keys of a dataset file."""

    privacy_unit: str
    columns: Mapping[str, Mapping[str, Any]]
    neighbours: Neighbours
    public_size: int | None
    max_rows: int | None
    missing: Sequence[str | float]
    header: Sequence[str]
    encoding: str
    separator: str
    decimal: Literal[".", ","]
    on_invalid: Literal["error", "missing"]


class Spending(TypedDict, total=False):
    """What every call that charges takes."""

    name: str | None
    note: str | None
    dry_run: bool
    resume: bool
    insecure_seed: int | None


class PostProcessing(TypedDict, total=False):
    """What can be done to a release for free."""

    nonnegative: bool
    suppress_below: Number | None


class Outputs(PostProcessing, total=False):
    """That, and the files to write."""

    out: Path | None
    plot: Path | None


class Privacy(TypedDict, total=False):
    """The cost of a release or a plan, and whose rows it uses."""

    epsilon: Number | None
    delta: Number | None
    where: Names | None
    max_rows: int | None
    max_groups: int | None
    mechanism: Literal["laplace", "gaussian"] | None


class Statistic(Privacy, total=False):
    """What every statistic takes."""

    error: Number | None
    by: Names | None
    units: bool


class Particulars(TypedDict, total=False):
    """What only some statistics take."""

    of: str | float | bool | date | None
    q: Number | Iterable[Number] | None
    edges: Iterable[Number | date] | None
    denominator: Number | None


class ReleaseKeywords(Statistic, Outputs, Spending, total=False):
    """Those of every statistic."""


class AnyReleaseKeywords(ReleaseKeywords, Particulars, total=False):
    """Those of any statistic."""


class PlanKeywords(Privacy, Outputs, Spending, total=False):
    """Those of a plan."""


class ReportKeywords(Privacy, PostProcessing, total=False):
    """Those of a report; the first kind describe its proposal."""

    proposed: Listed | None
    repeat: int | None


class Training(TypedDict, total=False):
    """What to train and how. All that is left out follows from public values."""

    epsilon: Number | None
    delta: Number | None
    model: Path | None
    features: Names | None
    where: Names | None
    holdout: Number | None
    max_rows: int | None
    epochs: Number | None
    steps: int | None
    batch_size: Number | None
    sample_rate: Number | None
    noise_multiplier: Number | None
    max_grad_norm: Number | None
    optimizer: Literal["sgd", "adam"] | None
    learning_rate: Number | None
    momentum: Number | None
    schedule: Literal["constant", "linear", "cosine"] | None
    average: Number | None
    microbatch_size: int | None
    threads: int | None


class TrainKeywords(Training, Spending, total=False):
    """Those of a training run."""

    out: Path | None
    checkpoint_steps: int | None


class Run(TypedDict, total=False):
    """A run of DP-SGD, for the accountant."""

    sample_rate: Number | None
    noise_multiplier: Number | None
    steps: int | None
    epochs: Number | None
    neighbours: Neighbours | None


class Accounting(Run, total=False):
    """A run, or any list of mechanisms."""

    events: Listed | None
    method: Literal["best", "pld", "rdp", "basic", "advanced"] | None
    plot: Path | None
