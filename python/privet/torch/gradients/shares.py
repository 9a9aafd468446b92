"""One parameter's share of each unit's gradient: its squared norm, and its weighted sum.

Each form of share keeps two claims, which `UnitGradients` builds on.

a. `squares`, times SQUARE_SLACK, is at least the squared norm of each unit's share.
b. `weighted_sum` is within `roundings` x 2^-24 x the weighted sum of those norms of the exact sum.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .arithmetic import squares, weighted_product, widen
from .terms import (
    Lookup,
    Order,
    Size,
    Term,
    in_own_order,
    join,
    lookup_keys,
    unit_factors,
    unit_gradients,
)
from .units import Slab, Units


@dataclass(frozen=True)
class Weights:
    """What each unit's gradient is multiplied by."""

    of_unit: Tensor  # In float64.
    dropped: Tensor | None  # The units whose values may not be finite, if there are any.
    roundings: int

    def clean(self, values: Tensor, dropped: Tensor | None) -> Tensor:
        if dropped is None:
            return values
        return values.masked_fill(dropped.view(-1, *[1] * (values.dim() - 1)), 0)


class Explicit:
    """Each unit's gradient itself. The norm is taken of the very floats that are summed, so
    positions, rows and uses may have cancelled as they like."""

    def __init__(self, values: Tensor, order: Order) -> None:
        self.values = values
        self.order = order

    def squares(self) -> Tensor:
        return squares(self.values)

    def weighted_sum(self, weights: Weights) -> Tensor:
        values = weights.clean(self.values, weights.dropped)[None]
        ones = values.new_ones(1, values.shape[1], 1)
        return weighted_product(ones, values, weights.of_unit, weights.roundings)


class Sparse:
    """As Explicit, for the entries of a table that each unit has looked up."""

    def __init__(self, term: Lookup, units: Units) -> None:
        self.order = term.order
        self.size = term.size
        self.count = units.count
        keys, places = torch.unique(lookup_keys(term, units), return_inverse=True)
        values = widen(term.values).flatten(0, 1)
        self.values = values.new_zeros(len(keys), term.size.right).index_add_(0, places, values)
        self.units = keys // term.size.left
        self.entries = keys % term.size.left

    def squares(self) -> Tensor:
        each = squares(self.values)
        return each.new_zeros(self.count).index_add_(0, self.units, each)

    def weighted_sum(self, weights: Weights) -> Tensor:
        dropped = None if weights.dropped is None else weights.dropped[self.units]
        values = weights.clean(self.values, dropped) * weights.of_unit[self.units, None]
        entries, places = torch.unique(self.entries, return_inverse=True)
        sums = values.new_zeros(len(entries), self.size.right).index_add_(0, places, values)
        table = self.values.new_zeros(self.size.left, self.size.right)
        return table.index_copy_(0, entries, sums.to(table.dtype))


class Factored:
    """Outer products that are never formed for a single unit.

    A unit's squared norm is the sum of (l_i . l_j)(r_i . r_j) over all pairs of its positions, in
    all uses of the parameter. Call the sum of |l_i| |r_i| its mass: errors grow with that, however
    much cancels. The pairs are computed in float64, where up to 2^24 values to a position and as
    many pairs err by at most 2^-28 of the squared mass, which is added. So the mass is at most 2^14
    times the norm, and float64 sums over a slab stay within claim b. Float32 is used in runs that
    are shorter by the ratio of the masses to the norms.
    """

    _GRAM_ERROR = 2.0**-28

    def __init__(self, terms: Sequence[Term], units: Units) -> None:
        self.terms = terms
        self.units = units
        self.order = terms[0].order
        self.values_per_row = sum(_kept_values(term) for term in terms)
        self.norms: Tensor | None = None
        self.masses: Tensor | None = None  # None where each unit has one outer product.

    def squares(self) -> Tensor:
        size = self.terms[0].size
        if len(self.terms) == 1 and size.positions == 1 and self.units.of_row is None:
            left, right = self.terms[0].factors(slice(None))
            return (squares(left) * squares(right)).sum((1, 2))
        total = torch.empty(self.units.count, dtype=torch.float64, device=self.units.device)
        self.masses = torch.empty_like(total)
        for slab in self.units.slabs(2 * self.values_per_row):
            total[slab.units], self.masses[slab.units] = self._squares_and_masses(slab)
        total = total.clamp_(min=0) + self._GRAM_ERROR * self.masses.square()
        self.norms = total.sqrt()
        return total

    def _squares_and_masses(self, slab: Slab) -> tuple[Tensor, Tensor]:
        sides = [unit_factors(term, slab) for term in self.terms]
        masses = [
            (_side_squares(left) * squares(right)).sqrt_().sum((1, 2)) for left, right in sides
        ]
        sides = [(_exact(left), right.double()) for left, right in sides]
        pairs = [
            (_gram(a[0], b[0]) * _gram(a[1], b[1])).sum((1, 2, 3)) * (1 if a is b else 2)
            for a, b in itertools.combinations_with_replacement(sides, 2)
        ]
        return sum(pairs[1:], pairs[0]), sum(masses[1:], masses[0])

    def weighted_sum(self, weights: Weights) -> Tensor:
        roundings = self._roundings(weights)
        of_row = self.units.spread(weights.of_unit)
        dropped = None if weights.dropped is None else self.units.spread(weights.dropped)
        total = None
        for term in self.terms:
            size = term.size
            # A slab's product is added in float64, so it should have more to do than that.
            slab_values = _kept_values(term) // (1 + size.gradient_values // (1 << 19))
            for rows in self.units.row_slabs(slab_values):
                left, right = (
                    weights.clean(side, None if dropped is None else dropped[rows])
                    .transpose(0, 1)
                    .flatten(1, 2)
                    for side in term.factors(rows)
                )
                of_position = of_row[rows, None].expand(-1, size.positions).flatten()
                if isinstance(term, Lookup):
                    assert total is not None  # Outer products come first.
                    scaled = right[0] * of_position[:, None]
                    total = total.double().index_add_(1, left.flatten(), scaled[None])
                else:
                    part = weighted_product(left, right, of_position, roundings)
                    total = part if total is None else total.double().add_(part)
        assert total is not None
        return total

    def _roundings(self, weights: Weights) -> int:
        if self.masses is None or self.norms is None:
            return weights.roundings
        both = weights.clean(torch.stack([self.norms, self.masses], 1), weights.dropped)
        norms, masses = (weights.of_unit @ both).tolist()
        return int(weights.roundings * norms / masses) if masses > 0 else weights.roundings


def _kept_values(term: Term) -> int:
    size = term.size
    return size.positions * size.right if isinstance(term, Lookup) else size.factor_values


def _side_squares(side: Tensor) -> Tensor | float:
    return squares(side) if side.is_floating_point() else 1.0


def _exact(side: Tensor) -> Tensor:
    return side.double() if side.is_floating_point() else side


def _gram(first: Tensor, second: Tensor) -> Tensor:
    """All inner products of two sides' positions. Indices stand for one-hot vectors."""
    if second.is_floating_point():
        return first @ second.mT
    if first.is_floating_point():
        return first.gather(3, second.mT.expand(-1, -1, first.shape[2], -1))
    return first == second.mT


def _explicit_is_cheaper(size: Size, positions: float) -> bool:
    """Whether the Gram matrices, in float64, would cost more than the product that forms the
    gradient. A linear layer's gradient is then also about as small as its factors, or smaller."""
    return positions > 1 and 1.5 * positions * (size.left + size.right) >= size.left * size.right


Form = Explicit | Sparse | Factored


class Share:
    """Collects the uses of one parameter during a backward pass."""

    def __init__(self, shape: torch.Size, units: Units) -> None:
        self.shape = shape
        self.units = units
        self.terms: list[Term] = []
        self.explicit: Explicit | None = None

    def add(self, term: Term) -> None:
        if term.size.positions == 0:
            return
        if self._prefers_explicit([term]):  # At once, which frees the activations.
            self.add_explicit(unit_gradients(term, self.units), term.order)
        else:
            self.terms.append(term)

    def add_explicit(self, values: Tensor, order: Order = None) -> None:
        """Takes each unit's gradient, which others may still be reading."""
        values = widen(values).reshape(self.units.count, math.prod(self.shape))
        if self.explicit is not None:
            known = self.explicit
            if known.order == order:
                values = known.values + values
            else:
                values = in_own_order(values, self.shape, order)
                values = (values + in_own_order(known.values, self.shape, known.order)).flatten(1)
                order = None
        self.explicit = Explicit(values, order)

    def finish(self) -> Form | None:
        """The form in which the share is kept from here on, if the parameter was used."""
        terms, self.terms = join(self.terms) if len(self.terms) > 1 else self.terms, []
        if terms and self.explicit is None:
            if len(terms) == 1 and isinstance(terms[0], Lookup):
                return Sparse(terms[0], self.units)
            blocks = {(term.order, term.size.groups) for term in terms}
            dense_first = not isinstance(terms[0], Lookup)
            if len(blocks) == 1 and dense_first and not self._prefers_explicit(terms):
                return Factored(terms, self.units)
        for term in terms:
            self.add_explicit(unit_gradients(term, self.units), term.order)
        return self.explicit

    def _prefers_explicit(self, terms: Sequence[Term]) -> bool:
        if isinstance(terms[0], Lookup):
            return False
        positions = sum(term.size.positions for term in terms) * self.units.rows / self.units.count
        return _explicit_is_cheaper(terms[0].size, positions)
