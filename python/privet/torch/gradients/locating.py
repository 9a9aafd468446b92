"""Which layout each use of a parameter has: what is remembered, and when to trace again."""

from collections.abc import Callable, Hashable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.graph import GradientEdge, Node, get_gradient_edge

from .autograd_state import current_pass
from .layouts import BATCH_FIRST, Layout
from .nests import tensors_in
from .refusals import ONE_AT_A_TIME, UnsupportedError
from .tracing import Anchor, Marks, trace
from .units import Units

# A use is traced until it has been seen with so many units. Rows in a random order pass for
# unmoved in one of 12,870 microbatches of that size.
ENOUGH_UNITS = 16

Traced = dict[Hashable, list[Layout]]

_NOT_APART = (
    "is used where the rows of the batch cannot be told apart. Give the model exactly the rows "
    "that the loader yielded, and return them as the first axis. Do not sort, drop or mix rows "
    "inside the model, and expand to the batch any input that all rows share. For a penalty on "
    "weights, use the optimizer's weight_decay. " + ONE_AT_A_TIME
)
_SQUARE = (
    "leads to an output that has this batch's size on both of its first two axes, and either may "
    "hold the rows. Call the model on the loader's own tensors, or on views or copies of them, and "
    "compute the rest inside it. Or give a microbatch_size below this batch's size."
)
_TARGETS = (
    "leads to a cross_entropy or nll_loss that does not have each row's targets together, so each "
    "example changes the others' divisors. Put the batch first in the scores and in the targets "
    "before you flatten them, as with .transpose(0, 1). " + ONE_AT_A_TIME
)


class Tap(Protocol):
    """A use's node in the graph."""

    next_functions: tuple[tuple[Node | None, int], ...]


class Probe(Protocol):
    """What a microbatch's forward pass does with one row more."""

    def listen(self) -> None: ...
    def close(self) -> None: ...
    def axis_of(self, output: Tensor) -> int | None: ...
    def is_constant(self, output: Tensor, axis: int) -> bool: ...
    def keeps_rows_first(self) -> bool: ...


class KnownLayouts:
    """What has been traced so far in a run, by site: a parameter and the way it is used."""

    def __init__(self) -> None:
        self.layouts: dict[Hashable, Layout] = {}
        self.doubtful: dict[Hashable, int] = {}  # The units seen, while they are too few.
        self.settled: set[Hashable] = set()  # Trusted, or tapped without a gradient of its own.
        self.learning = True  # Whether the next microbatch is traced, whatever its sites.
        self.output_axis: int | None = None  # Of the rows, once a shape has left no doubt.
        self.shared: set[Hashable] = set()  # See Locator.holds_rows.
        self.units_in_losses = 0  # Those that Locator.trace_from_losses has seen.

    def trusted(self, site: Hashable) -> Layout | None:
        return None if site in self.doubtful else self.layouts.get(site)

    def learn(self, site: Hashable, layout: Layout, units: int) -> None:
        seen = self.doubtful.pop(site, 0) + units
        self.layouts[site] = layout
        if seen < ENOUGH_UNITS:
            self.doubtful[site] = seen


class Locator:
    """Finds the rows in one microbatch."""

    def __init__(
        self, units: Units, known: KnownLayouts, watch: Callable[[], None], probe: Probe | None
    ) -> None:
        """`watch` asks for `trace_from_model` at the end of this forward pass."""
        self.marks: Marks | None = None  # Where uses put them, during the passes of a trace.
        self._units = units
        self._known = known
        self._watch = watch
        self._probe = probe
        self._unsettled: set[Hashable] = set()
        self._fitted: dict[Hashable, bool] = {}
        self._output_axis = known.output_axis
        self._is_ambiguous = False
        self._swapped: tuple[int, int] | None = None  # A unit, and one that may be in its place.
        self._traced: Traced = {}
        self._from_losses: list[Traced] = []
        self._confirmed: dict[Hashable, Layout] = {}

    def expect(self, site: Hashable) -> None:
        if site not in self._known.settled:
            self._unsettled.add(site)
            self._watch()

    def suspect(self, order: NDArray[np.integer]) -> None:
        """Takes an order that the rows may be put in. If it moves one to another unit's place, the
        microbatch is traced with those two units apart, which cannot miss the move."""
        of_row = self._units.of_row
        unit = np.arange(len(order)) if of_row is None else of_row.numpy(force=True)
        places = np.flatnonzero(unit != unit[order])
        if len(places) and self._swapped is None:
            self._swapped = int(unit[places[0]]), int(unit[order[places[0]]])
            self._watch()

    def is_new(self, site: Hashable) -> bool:
        return self._known.trusted(site) is None

    def holds_rows(self, place: Hashable, fits: bool) -> bool:
        """Whether to take an operand for the batch. One whose size did not fit in an earlier
        microbatch fits by chance, as a sequence's length does for some Poisson batches."""
        if place in self._known.shared:
            return False
        self._fitted[place] = fits or self._fitted.get(place, False)
        return fits

    def remember(self) -> None:
        """Keeps what this microbatch has shown, once nothing in it was refused."""
        known = self._known
        for site, layout in self._confirmed.items():
            known.learn(site, layout, self._units.count)
        if self._unsettled:
            known.settled |= self._unsettled - known.doubtful.keys()
        known.learning = not known.layouts or not self._unsettled.isdisjoint(known.doubtful)
        known.output_axis = self._output_axis
        if self._fitted:
            known.shared.update(place for place, fits in self._fitted.items() if not fits)
        if self._from_losses:
            known.units_in_losses += self._units.count

    def trace_from_model(self, inputs: object, output: object) -> None:
        """Traces from the model's output, whose first axis of the right size holds the rows."""
        if self.marks is not None or current_pass() is not None:
            return
        rows = self._units.rows
        likely = self._output_axis
        if likely is None and any(_is_transposed_batch(each, rows) for each in tensors_in(inputs)):
            likely = 1
        for axis in (1, 0) if likely else (0, 1):
            for tensor in tensors_in(output):
                if tensor.grad_fn is not None and tensor.shape[axis : axis + 1] == (rows,):
                    self._traced |= self._trace_output(tensor, axis)
                    return

    def _trace_output(self, tensor: Tensor, axis: int) -> Traced:
        edge = get_gradient_edge(tensor)
        traced = self._trace(edge, tensor, axis)
        if tensor.shape[:2] != (self._units.rows,) * 2:
            if not all(traced.values()) and self._probe and self._probe.is_constant(tensor, axis):
                return {}  # As flattened scores, with as many classes as there are rows.
            self._output_axis = axis
        elif traced and self._output_axis is None:
            other = self._trace(edge, tensor, 1 - axis)
            if _stands_too(other, traced):
                self._output_axis = None if self._probe is None else self._probe.axis_of(tensor)
                self._is_ambiguous |= self._output_axis is None
                return traced if self._output_axis == axis else other
        return traced

    def trace_from_losses(self, losses: Tensor, counts: Tensor) -> None:
        """Takes losses as (rows, targets), where each row is divided by its count. If some targets
        are not counted, it matters that those rows are the batch's."""
        if self._known.units_in_losses >= ENOUGH_UNITS or self._units.count == 1:
            return
        if (counts < losses.shape[1]).any():
            self._from_losses.append(self._trace(get_gradient_edge(losses), losses, 0))

    def layout_at(self, site: Hashable, leading: int, gradient: Tensor, tap: Tap) -> Layout:
        """Of a use's output, as its gradient arrives."""
        layout = trusted = self._known.trusted(site)
        suspected = self._swapped is not None and trusted == BATCH_FIRST
        if (trusted is None or suspected) and site not in self._traced:
            self._trace_from_use(site, leading, gradient, tap)
        if self._traced and site in self._traced:
            layout = next(iter(self._traced[site]), None)
        if self._is_ambiguous:
            raise UnsupportedError(_SQUARE)
        if layout is None or not layout.fits(gradient.shape, self._units.rows):
            raise UnsupportedError(_NOT_APART)
        for traced in self._from_losses:
            if layout not in traced.get(site, [layout]):
                raise UnsupportedError(_TARGETS)
        if trusted is None:
            self._confirmed[site] = layout
        return layout

    def _trace_from_use(self, site: Hashable, leading: int, gradient: Tensor, tap: Tap) -> None:
        """For what the model's output has not shown: this use must have the batch first."""
        rows = self._units.rows
        if leading == 0 or not BATCH_FIRST.fits(gradient.shape, rows):
            self._traced[site] = []
            return
        node, number = tap.next_functions[0]
        below = None if node is None else GradientEdge(node, number)
        traced = self._trace(below, gradient, 0)
        self._traced = traced | self._traced | {site: [BATCH_FIRST]}
        in_doubt = leading > 1 and gradient.shape[1] == rows and site not in self._known.layouts
        if in_doubt and _stands_too(self._trace(below, gradient, 1), traced):
            self._is_ambiguous |= self._probe is None or not self._probe.keeps_rows_first()

    def _trace(self, edge: GradientEdge | None, like: Tensor, axis: int) -> Traced:
        def listen(marks: Marks | None) -> None:
            self.marks = marks

        if edge is None:
            return {}
        return trace(Anchor(edge, like.detach(), axis), self._units, self._swapped, listen)


def _stands_too(other: Traced, taken: Traced) -> bool:
    """Whether the axis not taken, of a square tensor's first two, does as well everywhere. Layers
    that treat each position alone keep time steps apart just as well as rows."""
    return all(layouts or not taken.get(site) for site, layouts in other.items())


def _is_transposed_batch(tensor: Tensor, rows: int) -> bool:
    return tensor.shape[:2] == (rows, rows) and 0 < tensor.stride(0) < tensor.stride(1)
