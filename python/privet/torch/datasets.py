"""What privet needs to know of the user's loader and dataset before it samples in their place."""

import hashlib
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch.utils import data

from privet import InputError

from .passes import log
from .run import Rows

_REPLACED = (data.SequentialSampler, data.RandomSampler, data.DistributedSampler)


def require_replaceable(loader: data.DataLoader[Any], has_people: bool) -> None:
    """Refuses a loader that does more than go over each row once, since that would be lost."""
    if not isinstance(loader, data.DataLoader):
        raise InputError(
            "data_loader must be a torch DataLoader. For another run, pass the original one, and "
            "not the loader that make_private returned."
        )
    dataset, sampler = loader.dataset, loader.sampler
    if isinstance(dataset, data.IterableDataset) or not hasattr(dataset, "__len__"):
        raise InputError(
            "privet samples rows at random, which an iterable dataset does not allow. Give the "
            "loader a dataset with __getitem__ and __len__."
        )
    if loader.batch_size is None:
        raise InputError(
            "privet draws the batches itself, so the loader must have a batch_size, which is their "
            "expected size, and no batch_sampler"
        )
    if len(dataset) == 0:
        raise InputError("the loader's dataset has no rows")
    resampled = isinstance(sampler, data.RandomSampler) and sampler.replacement
    partial = not isinstance(sampler, data.DistributedSampler) and len(sampler) != len(dataset)  # type: ignore[arg-type]
    if type(sampler) not in _REPLACED or resampled or partial:
        raise InputError(
            f"the loader's {type(sampler).__name__} would be lost: the guarantee needs every unit "
            "to be in a batch independently, at one rate. Leave the sampler out. For a part of the "
            "data use torch.utils.data.Subset, and to favour some rows weight their losses."
        )
    if not has_people and _repeats_a_row(dataset):
        raise InputError(
            "the dataset has a row more than once, so that row would get less protection than is "
            "charged. Take each row once, and weight its loss."
        )


def _repeats_a_row(dataset: Any) -> bool:
    """As far as that shows in a Subset, or between the parts of a ConcatDataset."""
    taken: defaultdict[int, list[Rows]] = defaultdict(list)
    parts = [dataset]
    while parts:
        source, rows = underneath(parts.pop())
        if rows is None and type(source) is data.ConcatDataset:
            parts += source.datasets
        elif source is not dataset:
            taken[id(source)].append(np.arange(len(source)) if rows is None else rows)
    return any(np.bincount(np.concatenate(rows)).max(initial=0) > 1 for rows in taken.values())


def announce_replacement(loader: data.DataLoader[Any]) -> None:
    if type(loader.sampler) is not data.SequentialSampler:
        log.warning(
            "privet replaces the loader's %s with Poisson sampling: batches vary in size, around "
            "%d units over all ranks",
            type(loader.sampler).__name__,
            loader.batch_size,
        )


def digest(dataset: Any, unit_of_row: Rows | None) -> str:
    """Differs between processes whose rows are in another order, as far as that is cheap to see."""
    source, rows = underneath(dataset)
    seen = [np.array(len(dataset)), rows, unit_of_row]
    if type(source) is data.TensorDataset:
        stride = len(source) // 64 + 1
        seen += [
            t[::stride].flatten().contiguous().view(torch.uint8).numpy(force=True)
            for t in source.tensors
        ]
    return hashlib.sha256(b"".join(each.tobytes() for each in seen if each is not None)).hexdigest()


def underneath(dataset: Any) -> tuple[Any, Rows | None]:
    """The dataset below any Subsets, and which of its rows those take."""
    rows = None
    while type(dataset) is data.Subset:
        indices, length = np.asarray(dataset.indices, dtype=np.int64), len(dataset.dataset)  # type: ignore[arg-type]
        if ((indices < -length) | (indices >= length)).any():
            raise InputError("the Subset has an index past the end of its dataset")
        indices = indices % length
        dataset, rows = dataset.dataset, indices if rows is None else indices[rows]
    return dataset, rows
