"""One parameter's share of each unit's gradient: its squared norm, and its weighted sum.

Each form of share keeps two claims, which `UnitGradients` builds on.

a. What `add_squares` adds, times SQUARE_SLACK, is at least each unit's squared norm.
b. `write_sum` errs by at most `roundings` x 2^-24 x the weighted sum of those norms.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from . import native
from .arithmetic import add_squares, product, weighted_sum, widen
from .terms import (
    Lookup,
    Order,
    Outer,
    Term,
    add_lookups,
    in_own_order,
    join,
    lookup_keys,
    unit_factors,
    unit_gradients,
)
from .units import Slab, Units


@dataclass(slots=True)
class Weights:
    """What each unit's gradient is multiplied by."""

    of_unit: Tensor  # In float64.
    dropped: Tensor | None  # The units whose values may not be finite, if there are any.
    roundings: int


def without(values: Tensor, dropped: Tensor | None) -> Tensor:
    if dropped is None:
        return values
    return values.masked_fill(dropped.view(-1, *[1] * (values.dim() - 1)), 0)


@dataclass(slots=True)
class Single:
    """One outer product for each unit, or without a left side its gradient itself.

    The norm is taken of the very floats that are summed, so whatever went into them may have
    cancelled as it likes.
    """

    left: Tensor | None
    right: Tensor
    order: Order

    def add_squares(self, totals: Tensor) -> None:
        add_squares(totals, self.left, self.right)

    def write_sum(self, out: Tensor, weights: Weights) -> None:
        left = None if self.left is None else without(self.left, weights.dropped)
        right = without(self.right, weights.dropped)
        weighted_sum(out, left, right, weights.of_unit, weights.roundings)


class Sparse:
    """Each unit's gradient itself, for the entries of a table that it has looked up."""

    def __init__(self, term: Lookup, units: Units) -> None:
        self.order = term.order
        keys, places = torch.unique(lookup_keys(term, units), return_inverse=True)
        values = widen(term.values).flatten(0, 1)
        self.values = values.new_zeros(len(keys), term.size.right).index_add_(0, places, values)
        self.units = keys // term.size.left
        self.entries = keys % term.size.left

    def add_squares(self, totals: Tensor) -> None:
        each = totals.new_zeros(len(self.values))
        add_squares(each, None, self.values)
        totals.index_add_(0, self.units, each)

    def write_sum(self, out: Tensor, weights: Weights) -> None:
        dropped = None if weights.dropped is None else weights.dropped[self.units]
        values = without(self.values, dropped) * weights.of_unit[self.units, None]
        _add_entries(out.zero_(), self.entries, values)


def _add_entries(table: Tensor, entries: Tensor, values: Tensor) -> None:
    """Adds rows to a flat table. Those for one entry are first added up, in float64."""
    entries, places = torch.unique(entries, return_inverse=True)
    sums = values.new_zeros(len(entries), values.shape[1]).index_add_(0, places, values)
    rows = table.view(-1, values.shape[1])
    rows[entries] = sums.add_(rows[entries]).to(table.dtype)


class Factored:
    """Several outer products for each unit, which are never added up for that unit alone.

    A unit's squared norm is the sum of (l_i . l_j)(r_i . r_j) over all pairs of its positions, in
    all uses of the parameter. Call the sum of |l_i| |r_i| its mass: errors grow with that, however
    much cancels. The pairs are computed in float64, where up to 2^24 values to a position and as
    many pairs err by at most 2^-28 of the squared mass, which is added. So the mass is at most 2^14
    times the norm, and a float64 sum over a slab, of up to 2^21 terms, stays within claim b.
    Float32 may have the claim's roundings times the ratio of the norms to the masses.
    """

    _GRAM_ERROR = 2.0**-28

    def __init__(self, terms: Sequence[Term], units: Units) -> None:
        self.terms = terms
        self.units = units
        self.order = terms[0].order
        self.norms_and_masses = torch.empty(
            units.count, 2, dtype=torch.float64, device=units.device
        )

    def add_squares(self, totals: Tensor) -> None:
        squares, masses = self.norms_and_masses.unbind(1)
        positions = sum(term.size.positions for term in self.terms)
        pairs = positions**2 * self.units.rows // self.units.count
        for slab in self.units.slabs(4 * (sum(map(_kept_values, self.terms)) + pairs)):
            squares[slab.units], masses[slab.units] = self._squares_and_masses(slab)
        totals += squares.clamp_(min=0).addcmul_(masses, masses, value=self._GRAM_ERROR)
        squares.sqrt_()

    def _squares_and_masses(self, slab: Slab) -> tuple[Tensor, Tensor]:
        sides = [[_exact(side[:, 0]) for side in unit_factors(term, slab)] for term in self.terms]
        squares, masses = [], []
        for a, b in itertools.combinations_with_replacement(sides, 2):
            lefts, rights = _gram(a[0], b[0]), _gram(a[1], b[1])
            pairs = lefts * rights
            squares.append(pairs.sum((1, 2)) * (1 if a is b else 2))
            if a is b:
                # Past the limit, a weighted side that underflows could matter once multiplied.
                largest = (lefts.diagonal(0, 1, 2) + rights.diagonal(0, 1, 2)).amax(1)
                mass = pairs.diagonal(0, 1, 2).sqrt().sum(1)
                masses.append(mass.masked_fill_(largest > 2.0**126, torch.inf))
        return sum(squares[1:], squares[0]), sum(masses[1:], masses[0])

    def write_sum(self, out: Tensor, weights: Weights) -> None:
        norms, masses = (weights.of_unit @ without(self.norms_and_masses, weights.dropped)).tolist()
        roundings = int(weights.roundings * norms / masses) if masses > 0 else weights.roundings
        roundings -= 1  # For the sum of the parts, when it is stored.
        of_row = self.units.spread(weights.of_unit)
        dropped = None if weights.dropped is None else self.units.spread(weights.dropped)
        parts = [(term, rows) for term in self.terms for rows in self._row_slabs(term)]
        total = None
        for term, rows in parts:
            left, right = (
                without(side, None if dropped is None else dropped[rows]).flatten(0, 2)
                for side in term.factors(rows)
            )
            of_position = of_row[rows].repeat_interleave(term.size.positions)
            if isinstance(term, Lookup):
                assert total is not None  # Outer products come first.
                _add_entries(total, left.flatten(), right * of_position[:, None])
                continue
            if native.takes(right) and roundings >= native.FEWEST_ROUNDINGS:
                weighted_sum(out, left, right, of_position, roundings)
                if len(parts) == 1:
                    return
                part = out
            else:
                part = product(left, right, of_position, roundings).flatten()
            total = part.double() if total is None else total.add_(part)
        assert total is not None
        out.copy_(total)

    def _row_slabs(self, term: Term) -> list[slice]:
        """Each slab costs a pass over the whole gradient, so a large gradient gets large slabs."""
        slabs_at_once = min(32, 1 + term.size.gradient_values // (1 << 18))
        return list(self.units.row_slabs(_kept_values(term) // slabs_at_once))


def _kept_values(term: Term) -> int:
    size = term.size
    return size.positions * size.right if isinstance(term, Lookup) else size.factor_values


def _exact(side: Tensor) -> Tensor:
    return side.double() if side.is_floating_point() else side


def _gram(first: Tensor, second: Tensor) -> Tensor:
    """All inner products of two sides' positions. Indices stand for one-hot vectors."""
    if second.is_floating_point():
        return first @ second.mT
    if first.is_floating_point():
        return first.gather(2, second.mT.expand(-1, first.shape[1], -1))
    return first == second.mT


Form = Single | Sparse | Factored


class Share:
    """Collects the uses of one parameter during a backward pass."""

    __slots__ = ("_owned", "explicit", "shape", "terms", "units")

    def __init__(self, shape: torch.Size, units: Units) -> None:
        self.shape = shape
        self.units = units
        self.terms: list[Term] = []
        self.explicit: Single | None = None
        self._owned = False

    def add(self, term: Term) -> None:
        if term.size.positions == 0:
            return
        if self._prefers_explicit([term]):  # At once, which frees the activations.
            self._add_explicitly(term)
        else:
            self.terms.append(term)

    def add_explicit(self, values: Tensor, order: Order = None, owned: bool = False) -> None:
        """Takes each unit's gradient. Unless it is `owned`, others may still be reading it."""
        values, flat = widen(values), (self.units.count, self.shape.numel())
        if values.shape != flat:
            values = values.reshape(flat)
        if (known := self.explicit) is not None:
            if known.order == order:
                values = known.right.add_(values) if self._owned else known.right + values
            else:
                values = in_own_order(values, self.shape, order)
                values = (values + in_own_order(known.right, self.shape, known.order)).flatten(1)
                order = None
        self.explicit = Single(None, values, order)
        self._owned = (owned or known is not None) and values.is_contiguous()

    def finish(self) -> Form | None:
        """The form in which the share is kept from here on, if the parameter was used."""
        terms, self.terms = join(self.terms) if len(self.terms) > 1 else self.terms, []
        if terms and self.explicit is None:
            first = terms[0]
            if len(terms) == 1 and isinstance(first, Lookup):
                return Sparse(first, self.units)
            if len(terms) == 1 and isinstance(first, Outer) and self._positions(terms) == 1:
                return Single(first.left, first.right, None)
            alike = all(term.order == first.order for term in terms)
            if alike and not isinstance(first, Lookup) and not self._prefers_explicit(terms):
                return Factored(terms, self.units)
        for term in terms:
            self._add_explicitly(term)
        return self.explicit

    def _add_explicitly(self, term: Term) -> None:
        known = self.explicit
        if isinstance(term, Lookup) and known and self._owned and known.order == term.order:
            add_lookups(known.right, term, self.units)
        else:
            self.add_explicit(*unit_gradients(term, self.units), owned=True)

    def _positions(self, terms: Sequence[Term]) -> float:
        return sum([term.size.positions for term in terms]) * self.units.rows / self.units.count

    def _prefers_explicit(self, terms: Sequence[Term]) -> bool:
        """Whether the Gram matrices, in float64, would cost more than the product that forms the
        gradient. A linear layer's gradient then takes at most twice the memory of its factors."""
        if isinstance(terms[0], Lookup):
            return False
        size, positions = terms[0].size, self._positions(terms)
        cheaper = (
            positions > 1 and 2 * positions * (size.left + size.right) >= size.left * size.right
        )
        return cheaper or size.groups > 1
