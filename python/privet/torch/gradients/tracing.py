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

Marks = list[tuple[Hashable, Tensor]]  # Where each use that was reached got a NaN.


@dataclass(frozen=True)
class Anchor:
    """A tensor in the graph whose axis of rows is taken as known."""

    edge: GradientEdge
    like: Tensor
    axis: int


def trace(
    anchor: Anchor,
    units: Units,
    apart: tuple[int, int] | None,
    listen: Callable[[Marks | None], None],
) -> dict[Hashable, list[Layout]]:
    """The layouts that stand, the likeliest first, at each site that the anchor depends on.

    The halves are random, but for two units that are to be `apart`. `listen` is told where the uses
    are to put their marks, and None when the passes are over.
    """
    half = torch.zeros(units.count, dtype=torch.bool, device=units.device)
    half[random.SystemRandom().sample(range(units.count), units.count // 2)] = True
    if apart is not None:
        half[apart[0]], half[apart[1]] = True, False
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
    return possible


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
