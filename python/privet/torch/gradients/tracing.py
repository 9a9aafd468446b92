"""Finds each use's layout by experiment, since a shape cannot tell: a sequence may be as long as
the batch is large, and a model may flatten, transpose or sort its rows.

A backward pass is started with NaN for half of the units and zero for the others. NaN survives any
product, also with weights that are still zero. So wherever it arrives, it marks what belongs to
those units. A second pass marks the other half, and a third, with zeros alone, shows what is not
finite anyway. A layout stands if neither half's marks reach the other's rows.
"""

import random
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.autograd.graph import GradientEdge, Node

from .layouts import Layout, possible_layouts
from .units import Units

# A use is traced until it has been seen with so many units. Rows in a random order pass for
# unmoved in one of 12,870 microbatches of that size.
ENOUGH_UNITS = 16

Marks = list[tuple[Hashable, Tensor]]  # Where each use that was reached got a NaN.


@dataclass(frozen=True)
class Anchor:
    """A tensor in the graph whose axis of rows is taken as known."""

    edge: GradientEdge
    like: Tensor
    axis: int


class KnownLayouts:
    """What has been traced so far in a run, by site: a parameter and the way it is used."""

    def __init__(self) -> None:
        self.layouts: dict[Hashable, Layout] = {}
        self.doubtful: dict[Hashable, int] = {}  # The units seen, while they are too few.
        self.settled: set[Hashable] = set()  # Trusted, or tapped without a gradient of its own.
        self.learning = True  # Whether the next microbatch is traced, whatever its sites.
        self.output_axis: int | None = None  # Of the rows, once a shape has left no doubt.
        self.shared: set[Hashable] = set()  # See Recording.holds_rows.

    def trusted(self, site: Hashable) -> Layout | None:
        return None if site in self.doubtful else self.layouts.get(site)

    def learn(self, site: Hashable, layout: Layout, units: int) -> None:
        seen = self.doubtful.pop(site, 0) + units
        self.layouts[site] = layout
        if seen < ENOUGH_UNITS:
            self.doubtful[site] = seen


def trace(
    anchor: Anchor, units: Units, listen: Callable[[Marks | None], None]
) -> dict[Hashable, Layout | None]:
    """The layout at each site that the anchor depends on, or None where rows are not kept apart.

    `listen` is told where the uses are to put their marks, and None when the passes are over.
    """
    half = torch.zeros(units.count, dtype=torch.bool, device=units.device)
    half[random.SystemRandom().sample(range(units.count), units.count // 2)] = True
    marked = units.spread(half)
    passes: list[Marks] = []
    with _gradients_set_aside(anchor.edge.node), torch.autograd.set_detect_anomaly(False):
        try:
            for rows in (marked, ~marked, marked & ~marked):
                passes.append([])
                listen(passes[-1])
                torch.autograd.backward([anchor.edge], [_seed(anchor, rows)], retain_graph=True)
        finally:
            listen(None)

    possible: dict[Hashable, list[Layout]] = {}
    for (site, first), (_, second), (_, anyway) in zip(*passes, strict=True):
        first, second = first & ~anyway, second & ~anyway
        if first.any() or second.any():
            possible[site] = [
                layout
                for layout in possible.get(site, possible_layouts(first.shape, units.rows))
                if layout.fits(first.shape, units.rows)
                and not layout.split(first, units.rows)[~marked].any()
                and not layout.split(second, units.rows)[marked].any()
            ]
    return {site: next(iter(layouts), None) for site, layouts in possible.items()}


def _seed(anchor: Anchor, rows: Tensor) -> Tensor:
    like = anchor.like
    values = like.new_zeros(len(rows)).masked_fill_(rows, torch.nan)
    return values.view(-1, *[1] * (like.dim() - 1 - anchor.axis)).expand(like.shape)


def leaves_below(root: Node) -> Iterator[Tensor]:
    """The tensors whose `.grad` a backward pass from this node would set."""
    seen, stack = {root}, [root]
    while stack:
        node = stack.pop()
        if hasattr(node, "variable"):
            yield node.variable
        fresh = {later for later, _ in node.next_functions if later is not None} - seen
        seen |= fresh
        stack.extend(fresh)


@contextmanager
def _gradients_set_aside(root: Node) -> Iterator[None]:
    """Keeps the marks out of `.grad`. torch.autograd.grad would, but cannot pass a reentrant
    checkpoint."""
    leaves = [(leaf, leaf.grad) for leaf in leaves_below(root)]
    for leaf, _ in leaves:
        leaf.grad = None
    try:
        yield
    finally:
        for leaf, gradient in leaves:
            leaf.grad = gradient
