"""Which rows of a microbatch belong to which privacy unit."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

Index = slice | Tensor

# Temporaries are made in slabs of about so many values: they stay in a CPU's cache, and give an
# accelerator enough work for each launch.
CPU_SLAB = 1 << 21
DEVICE_SLAB = 1 << 26


@dataclass(frozen=True)
class Slab:
    """Some units of `rows_each` rows each, and their rows, unit after unit."""

    units: Index
    rows: Index
    rows_each: int


class Units:
    def __init__(self, rows: int, unit_of_row: Tensor | None, device: torch.device) -> None:
        self.rows = rows
        self.device = device
        self.count = rows
        self.of_row: Tensor | None = None
        self.sizes: Tensor | None = None
        if unit_of_row is not None:
            sizes = torch.bincount(unit_of_row)
            if unit_of_row.shape != (rows,) or not sizes.all():
                raise ValueError("unit_of_row must number each row's unit, from 0 without gaps")
            self.count = len(sizes)
            self.of_row = unit_of_row.to(device)
            self.sizes = sizes.to(device)

    def spread(self, values: Tensor) -> Tensor:
        """Gives each row its unit's value."""
        return values if self.of_row is None else values[self.of_row]

    def gather(self, values: Tensor) -> Tensor:
        """Adds up each unit's rows."""
        if self.of_row is None:
            return values
        return values.new_zeros(self.count, *values.shape[1:]).index_add_(0, self.of_row, values)

    def row_slabs(self, values_per_row: int) -> Iterator[slice]:
        step = self._fitting(values_per_row)
        return (slice(first, first + step) for first in range(0, self.rows, step))

    def slabs(self, values_per_row: int) -> Iterator[Slab]:
        """Covers all units. Those of one size go together, so that none needs padding."""
        if self.of_row is None:
            yield from (Slab(rows, rows, 1) for rows in self.row_slabs(values_per_row))
            return
        for units, rows in self._by_size:
            size = rows.shape[1]
            step = self._fitting(values_per_row * size)
            for some_units, some_rows in zip(
                torch.split(units, step), torch.split(rows, step), strict=True
            ):
                yield Slab(some_units, some_rows.flatten(), size)

    def _fitting(self, values_each: int) -> int:
        slab = CPU_SLAB if self.device.type == "cpu" else DEVICE_SLAB
        return max(1, slab // max(1, values_each))

    @cached_property
    def _by_size(self) -> list[tuple[Tensor, Tensor]]:
        assert self.of_row is not None
        assert self.sizes is not None
        order = self.of_row.argsort(stable=True)
        starts = self.sizes.cumsum(0) - self.sizes
        groups = []
        for size in sorted(set(self.sizes.tolist())):
            units = (self.sizes == size).nonzero().flatten()
            offsets = torch.arange(size, device=self.device)
            groups.append((units, order[starts[units, None] + offsets]))
        return groups
