"""The user's loader, with privet's Poisson batches in place of its own."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from privet import InputError

from .batches import take_rows
from .datasets import underneath
from .gradients.nests import tensors_in
from .probe import RowAxes, rows_first
from .randomness import SecretSeeds, start_worker
from .run import Microbatch, Rows, Run

_END = object()
_KEPT_SETTINGS = (
    *("collate_fn", "pin_memory", "timeout", "prefetch_factor"),
    *("num_workers", "persistent_workers", "worker_init_fn", "multiprocessing_context"),
)


class _Gatherer:
    """A TensorDataset's batch in one gather a tensor, where a loader would stack it row by row."""

    def __init__(self, tensors: Sequence[Tensor], rows: Rows | None, pin_memory: bool) -> None:
        self._tensors, self._rows = tensors, rows
        self._pins = pin_memory and torch.accelerator.is_available()

    def load(self, wanted: Iterator[Rows]) -> Iterator[Any]:
        for rows in wanted:
            index = torch.from_numpy(rows if self._rows is None else self._rows[rows])
            batch = [tensor.index_select(0, index.to(tensor.device)) for tensor in self._tensors]
            yield [t.pin_memory() if t.is_cpu else t for t in batch] if self._pins else batch


class _Feed:
    """A batch sampler that is given each pass's rows."""

    rows: Iterator[list[int]]

    def __iter__(self) -> Iterator[list[int]]:
        return self.rows


class _Collator:
    """A loader like the user's, whose workers may read ahead. With secret seeds, those serve the
    dataset's own randomness, here and in the workers."""

    def __init__(self, loader: data.DataLoader[Any], hides_seeds: bool) -> None:
        self._seeds = SecretSeeds() if hides_seeds else None
        self._feed = _Feed()
        settings = {name: getattr(loader, name) for name in _KEPT_SETTINGS}
        if hides_seeds:
            settings["worker_init_fn"] = partial(start_worker, loader.worker_init_fn)
        self._loader = data.DataLoader(loader.dataset, batch_sampler=self._feed, **settings)

    def load(self, wanted: Iterator[Rows]) -> Iterator[Any]:
        own = self._feed.rows = (rows.tolist() for rows in wanted)
        batches = self._under_secret_seeds(iter, self._loader)
        while (batch := self._under_secret_seeds(next, batches, _END)) is not _END:
            yield batch
            if self._loader.persistent_workers and self._feed.rows is not own:
                raise InputError("persistent workers serve one pass at a time; use the latest")

    def _under_secret_seeds(self, function: Callable[..., Any], *args: Any) -> Any:
        if self._seeds is None:
            return function(*args)
        self._seeds.hide(torch.device("cpu"))
        try:
            return function(*args)
        finally:
            self._seeds.restore()


class PrivateLoader:
    """Yields Poisson batches, or with `microbatch_size` their parts.

    Pass k ends at step ceil(k / sample_rate), and a pass that was left early is taken up where it
    stopped. The length is the most steps in a pass. It follows from the public size alone.
    """

    def __init__(self, loader: data.DataLoader[Any], run: Run) -> None:
        assert loader.batch_size is not None
        self.dataset = loader.dataset
        self.sampler = loader.sampler  # Unused, but scripts for several ranks call its set_epoch.
        self.batch_size: int = loader.batch_size
        self._run = run
        self._collate = loader.collate_fn
        self._size: int = run.statement["size"]
        # A resumed script may loop over all its epochs again. Those that are done are then empty.
        self._passes_done_before = run.steps_before * self.batch_size // self._size
        source, rows = underneath(loader.dataset)
        self._source: _Gatherer | _Collator
        if type(source) is data.TensorDataset and loader.collate_fn is data.default_collate:
            self._source = _Gatherer(source.tensors, rows, loader.pin_memory)
        else:
            self._source = _Collator(loader, run.statement["private"])

    def __len__(self) -> int:
        return min(self._end_of_pass(1), self._run.steps_paid)

    def __iter__(self) -> Iterator[Any]:
        run = self._run
        run.require_usable()
        end = self._end_of_pass(run.steps_taken * self.batch_size // self._size + 1)
        if run.steps_taken < run.steps_paid:
            end = min(end, run.steps_paid)
        elif self._passes_done_before > 0:
            self._passes_done_before -= 1
            return
        loading: deque[Microbatch] = deque()
        for batch in self._source.load(_rows_to_load(run.microbatches(end), loading)):
            microbatch = loading.popleft()
            loaded = batch if len(microbatch.rows) else take_rows(batch, 1, [])
            row_axes = partial(_row_axes, loaded, self.dataset, self._collate, microbatch.rows)
            run.hand_out(microbatch, loaded, row_axes)
            yield loaded

    def _end_of_pass(self, number: int) -> int:
        return -(-number * self._size // self.batch_size)


def _row_axes(batch: Any, dataset: Any, collate: Callable[[Any], Any], rows: Rows) -> RowAxes:
    """The batch's tensors, each with the axis that doubles when a row is collated twice."""
    if collate is data.default_collate:
        return rows_first(batch)
    once, twice = (collate([dataset[int(rows[0])] for _ in range(count)]) for count in (1, 2))
    return [
        (tensor, axis)
        for tensor, one, two in zip(*map(tensors_in, (batch, once, twice)), strict=True)
        for axis, sizes in enumerate(zip(one.shape, two.shape, strict=True))
        if sizes == (1, 2)
    ]


def _rows_to_load(microbatches: Iterator[Microbatch], loading: deque[Microbatch]) -> Iterator[Rows]:
    for microbatch in microbatches:
        loading.append(microbatch)
        # No collate function takes zero rows, so an empty batch borrows one for its shapes.
        yield microbatch.rows if len(microbatch.rows) else np.zeros(1, np.int64)
