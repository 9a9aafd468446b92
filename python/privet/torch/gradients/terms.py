"""What one use of a parameter adds to each row's gradient, kept as a sum of outer products.

`factors` gives two sides, of shape (rows, groups, positions, width). A group's block of the
gradient is the sum over the positions of the outer products of left and right. The blocks, one
after another, are the parameter's values with its axes in the term's `order`.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from . import native
from .arithmetic import full_precision, wide_type, widen
from .units import Index, Slab, Units

Order = tuple[int, ...] | None  # None is the parameter's own.


@dataclass(slots=True)
class Size:
    groups: int
    positions: int
    left: int
    right: int

    @property
    def factor_values(self) -> int:
        return self.groups * self.positions * (self.left + self.right)

    @property
    def gradient_values(self) -> int:
        return self.groups * self.left * self.right


class Outer:
    """A linear layer's. Each side is a matrix, with one row's positions after another's."""

    order: Order = None

    def __init__(self, left: Tensor, right: Tensor, rows: int) -> None:
        self.left = left
        self.right = right
        self.rows = rows
        depth, width = left.shape
        self.size = Size(1, depth // rows, width, right.shape[1])

    def factors(self, rows: Index) -> tuple[Tensor, Tensor]:
        shape = (self.rows, 1, self.size.positions, -1)
        return self.left.reshape(shape)[rows], self.right.reshape(shape)[rows]

    def transposed(self) -> "Outer":
        return Outer(self.right, self.left, self.rows)


class Lookup:
    """An embedding's. The left side stands for one-hot vectors, and holds their indices."""

    def __init__(self, indices: Tensor, values: Tensor, entries: int, order: Order = None) -> None:
        self.indices = indices
        self.values = values
        self.order = order
        self.size = Size(1, values.shape[1], entries, values.shape[2])

    def factors(self, rows: Index) -> tuple[Tensor, Tensor]:
        return self.indices[rows, None, :, None], self.values[rows, None]

    def transposed(self) -> "Lookup":
        return Lookup(self.indices, self.values, self.size.left, (1, 0))


@dataclass(frozen=True)
class Window:
    """How a convolution reads its input, axis by axis."""

    kernel: Sequence[int]
    stride: Sequence[int]
    dilation: Sequence[int]
    padding: Sequence[tuple[int, int]]
    groups: int

    def pad(self, images: Tensor, later_axes: int) -> Tensor:
        margins = [margin for pair in reversed(self.padding) for margin in pair]
        if any(margins):
            images = functional.pad(images, [0, 0] * later_axes + margins)
        return images.contiguous()

    def cut(self, images: Tensor, first_axis: int) -> Tensor:
        """A view whose image axes count the patches, with the kernel's axes at the end."""
        axes = zip(self.kernel, self.stride, self.dilation, strict=True)
        for axis, (kernel, stride, dilation) in enumerate(axes, first_axis):
            images = images.unfold(axis, (kernel - 1) * dilation + 1, stride)[..., ::dilation]
        return images


class Patches:
    """A convolution's. Both tensors are (rows, images, channels, ...); patches are cut on demand.

    A patch has its channels last, so that cutting it copies long runs.
    """

    def __init__(self, gradient: Tensor, inputs: Tensor, window: Window) -> None:
        self.gradient = gradient
        self.inputs = inputs
        self.window = window
        self.order: Order = (0, *range(2, 2 + len(window.kernel)), 1)
        self.size = Size(
            window.groups,
            gradient.shape[1] * math.prod(gradient.shape[3:]),
            gradient.shape[2] // window.groups,
            inputs.shape[2] // window.groups * math.prod(window.kernel),
        )

    def factors(self, rows: Index) -> tuple[Tensor, Tensor]:
        size = self.size
        left = torch.unflatten(self.gradient[rows], 2, (size.groups, -1)).movedim((2, 3), (1, -1))
        images = torch.unflatten(self.inputs[rows], 2, (size.groups, -1)).movedim((2, 3), (1, -1))
        patches = self.window.cut(self.window.pad(images, 1), 3)
        shape = (len(left), size.groups, size.positions, -1)
        return left.reshape(shape), patches.movedim(images.dim() - 1, -1).reshape(shape)

    def native_gradients(self, units: Units) -> tuple[Tensor, Order]:
        rows, images = self.inputs.shape[:2]
        padded = self.window.pad(widen(self.inputs).flatten(0, 1), 0)
        gradient = widen(self.gradient).flatten(0, 1)
        each = native.convolution_gradients(self.window.cut(padded, 2), padded, gradient)
        each = each if images == 1 else torch.unflatten(each, 0, (rows, images)).sum(1)
        return units.gather(each), (*range(1, padded.dim()), 0)


Term = Outer | Lookup | Patches


def join(terms: Sequence[Term]) -> list[Term]:
    """Fewer terms with the same sum. A recurrent layer leaves one for each step."""
    outers = [term for term in terms if isinstance(term, Outer)]
    lookups = [term for term in terms if isinstance(term, Lookup) and term.order is None]
    joined = [term for term in terms if term.order is not None]
    if len(outers) > 1:
        sides = zip(*(term.factors(slice(None)) for term in outers), strict=True)
        left, right = (torch.cat(side, 2).flatten(0, 2) for side in sides)
        outers = [Outer(left, right, outers[0].rows)]
    if len(lookups) > 1:
        indices = torch.cat([term.indices for term in lookups], 1)
        values = torch.cat([term.values for term in lookups], 1)
        lookups = [Lookup(indices, values, lookups[0].size.left)]
    return [*outers, *lookups, *joined]


def unit_factors(term: Term, slab: Slab) -> tuple[Tensor, Tensor]:
    """The two sides by unit: the positions of a unit's rows follow each other."""
    left, right = term.factors(slab.rows)
    if slab.rows_each == 1:
        return left, right

    def by_unit(side: Tensor) -> Tensor:
        return torch.unflatten(side, 0, (-1, slab.rows_each)).transpose(1, 2).flatten(2, 3)

    return by_unit(left), by_unit(right)


def unit_gradients(term: Term, units: Units) -> tuple[Tensor, Order]:
    """Each unit's gradient, flat, and the order that it is in."""
    size = term.size
    if isinstance(term, Patches) and size.groups == 1 and native.takes(term.gradient):
        return term.native_gradients(units)
    if isinstance(term, Lookup):
        tables = term.values.new_zeros(
            units.count, size.gradient_values, dtype=wide_type(term.values)
        )
        add_lookups(tables, term, units)
        return tables, term.order
    gradients = None
    for slab in units.slabs(size.factor_values):
        left, right = map(widen, unit_factors(term, slab))
        if gradients is None:
            gradients = left.new_empty(units.count, size.groups, size.left, size.right)
        with full_precision(units.device):
            if isinstance(slab.units, slice):
                torch.matmul(left.mT, right, out=gradients[slab.units])
            else:
                gradients[slab.units] = left.mT @ right
    assert gradients is not None
    return gradients.flatten(1), term.order


def add_lookups(gradients: Tensor, term: Lookup, units: Units) -> None:
    """Adds to each unit's flat gradient."""
    values = term.values.flatten(0, 1).to(gradients.dtype)
    gradients.view(-1, term.size.right).index_add_(0, lookup_keys(term, units), values)


def lookup_keys(term: Lookup, units: Units) -> Tensor:
    """A number for the unit and the table's entry, for each position of each row."""
    unit_of_row = units.spread(torch.arange(units.count, device=units.device))
    return (term.indices + unit_of_row[:, None] * term.size.left).flatten()


def in_own_order(values: Tensor, shape: Sequence[int], order: Order) -> Tensor:
    """Unflattens the last axis of values that stand in `order` to the parameter's shape."""
    batch = values.shape[:-1]
    if order is None:
        return values.reshape((*batch, *shape))
    ordered = values.reshape(*batch, *(shape[axis] for axis in order))
    axes = [axis - len(shape) for axis in order]
    return ordered.movedim(list(range(-len(shape), 0)), axes)
