"""Where in a tensor the rows of the microbatch lie."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto

import torch
from torch import Tensor


class Packing(Enum):
    WHOLE = auto()  # The axis is the batch.
    BLOCKS = auto()  # The batch was flattened with a later axis: row after row.
    STRIDES = auto()  # It was flattened with an earlier one: the rows take turns.


@dataclass(frozen=True)
class Layout:
    axis: int
    packing: Packing

    def fits(self, shape: torch.Size, rows: int) -> bool:
        size = shape[self.axis]
        return size == rows if self.packing is Packing.WHOLE else size % rows == 0

    def split(self, tensor: Tensor, rows: int) -> Tensor:
        """A view with the rows as a new first axis, and each row's part of the old one in place."""
        if self.packing is Packing.STRIDES:
            return torch.unflatten(tensor, self.axis, (-1, rows)).movedim(self.axis + 1, 0)
        return torch.unflatten(tensor, self.axis, (rows, -1)).movedim(self.axis, 0)

    def by_row(self, tensor: Tensor, rows: int, features: int) -> Tensor:
        """As (rows, positions, ...), where the last `features` axes stay as they are."""
        kept = tensor.shape[tensor.dim() - features :]
        if self.axis > 0 or self.packing is Packing.STRIDES:
            tensor = self.split(tensor, rows)
        return tensor.reshape(rows, -1, *kept)

    def as_matrix(self, tensor: Tensor, rows: int) -> Tensor:
        """As (rows x positions, width)."""
        if self.axis == 0 and self.packing is not Packing.STRIDES:
            return tensor if tensor.dim() == 2 else tensor.flatten(0, -2)
        return self.split(tensor, rows).flatten(0, -2)


BATCH_FIRST = Layout(0, Packing.WHOLE)


def possible_layouts(shape: torch.Size, rows: int) -> Iterator[Layout]:
    """Those that the shape allows, the likeliest first."""
    layouts = (Layout(axis, packing) for packing in Packing for axis in range(len(shape)))
    return (layout for layout in layouts if layout.fits(shape, rows))
