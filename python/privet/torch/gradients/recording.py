"""One microbatch's backward pass: the gradient at each use of a parameter, put in order by row."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn
from torch.autograd.graph import GradientEdge, Node, get_gradient_edge

from .layouts import BATCH_FIRST, Layout, Packing
from .shares import Share
from .tracing import Anchor, KnownLayouts, Marks, trace
from .units import Units

ONE_AT_A_TIME = "Or pass microbatch_size=1, which is slower but takes any model."

_SQUARE = (
    "the model's output has this batch's size on both of its first two axes, and either may hold "
    "the rows. Start again with a batch size that is not near the length of the sequences. "
    + ONE_AT_A_TIME
)

_NO_PASS = -1
_TOKEN = torch.empty(0, device="cpu", requires_grad=True)


class UnsupportedError(Exception):
    """Says what is wrong with a use of a parameter, and the way out."""


@dataclass(slots=True)
class Use:
    """One operation on trainable parameters."""

    site: Hashable  # The same in every microbatch.
    name: str  # Of a parameter, for messages.
    leading: int  # How many of the output's first axes may hold rows.
    # Takes the layout, the output's gradient and what was kept. Returns whether the gradient has
    # been dealt with in full, and must not flow on.
    receive: Callable[..., bool | None]


class _Context(Protocol):
    """A tap's node in the graph."""

    recording: "Recording"
    use: Use
    recomputed: bool
    needs_input_grad: tuple[bool, ...]
    next_functions: tuple[tuple[Node | None, int], ...]
    saved_tensors: tuple[Tensor, ...]

    def save_for_backward(self, *tensors: Tensor) -> None: ...
    def set_materialize_grads(self, value: bool) -> None: ...


class _Tap(torch.autograd.Function):
    """Hands an output's gradient to the recording. The token makes autograd call it."""

    @staticmethod
    def forward(
        context: _Context,
        output: Tensor,
        token: Tensor,
        recording: "Recording",
        use: Use,
        *kept: Tensor,
    ) -> Tensor:
        context.recording, context.use = recording, use
        context.recomputed = _current_pass() != _NO_PASS
        context.set_materialize_grads(False)
        context.save_for_backward(*kept)
        return output.detach()  # Not a view, so an activation may overwrite it.

    @staticmethod
    def backward(context: _Context, gradient: Tensor | None) -> tuple[Tensor | None, ...]:
        if gradient is not None and context.recording.arrive(context, gradient):
            gradient = None
        return gradient, *[None] * (len(context.needs_input_grad) - 1)


def _current_pass() -> int:
    return torch._C._current_graph_task_id()


class Recording:
    def __init__(self, units: Units, known: KnownLayouts, watch: Callable[[], None]) -> None:
        """`watch` asks for `trace_from_model` at the end of this forward pass."""
        self.units = units
        self.open = True
        self.shares: dict[int, Share] = {}
        self.refusal: str | None = None
        self.hints: dict[int, str] = {}  # Why an operation on that parameter was not recorded.
        # Whether gradients may pass through 16 bits, or through an accelerator's TF32.
        self.coarse = units.device.type != "cpu"
        self._known = known
        self._watch = watch
        self._unsettled: set[Hashable] = set()
        self._fitted: dict[Hashable, bool] = {}
        self._output_axis = known.output_axis
        self._backward_pass = _NO_PASS
        self._traced: dict[Hashable, Layout | None] = {}
        self._confirmed: dict[Hashable, Layout] = {}
        self._marks: Marks | None = None

    def tap(self, output: Tensor, use: Use, *kept: Tensor) -> Tensor:
        """The output, whose gradient will go to the use together with the kept tensors."""
        if use.site not in self._known.settled and self.open:
            self._unsettled.add(use.site)
            self._watch()
        self.coarse = self.coarse or output.element_size() < 4 or torch.is_autocast_enabled("cpu")
        tapped: Tensor = _Tap.apply(output, _TOKEN, self, use, *kept)
        return tapped

    def feeds(self, loss: Tensor) -> bool:
        """Whether the loss comes from one of the taps."""
        stack = [loss.grad_fn]
        seen = {None, *stack}
        while stack and (node := stack.pop()) is not None:
            if getattr(node, "recording", None) is self:
                return True
            stack += (fresh := {later for later, _ in node.next_functions} - seen)
            seen |= fresh
        return False

    def share(self, index: int, shape: torch.Size) -> Share:
        if index not in self.shares:
            self.shares[index] = Share(shape, self.units)
        return self.shares[index]

    def is_new(self, site: Hashable) -> bool:
        return self._known.trusted(site) is None

    def holds_rows(self, place: Hashable, fits: bool) -> bool:
        """Whether to take an operand for the batch. One whose size did not fit in an earlier
        microbatch fits by chance, as a sequence's length does for some Poisson batches."""
        if place in self._known.shared:
            return False
        self._fitted[place] = fits or self._fitted.get(place, False)
        return fits

    def close(self) -> None:
        self.open = False
        self.shares = {}

    def remember(self) -> None:
        """Keeps what this microbatch has shown, once nothing in it was refused."""
        known = self._known
        for site, layout in self._confirmed.items():
            known.learn(site, layout, self.units.count)
        if self._unsettled:
            known.settled |= self._unsettled - known.doubtful.keys()
        known.learning = not known.layouts or not self._unsettled.isdisjoint(known.doubtful)
        known.output_axis = self._output_axis
        if self._fitted:
            known.shared.update(place for place, fits in self._fitted.items() if not fits)

    def trace_from_model(self, model: nn.Module, inputs: Sequence[object], output: object) -> None:
        """Traces from the model's output, whose first axis of the right size holds the rows."""
        if self._marks is not None or _current_pass() != _NO_PASS:
            return
        rows = self.units.rows
        likely = self._output_axis
        if likely is None and any(_is_transposed_batch(each, rows) for each in _tensors(inputs)):
            likely = 1
        outputs = [tensor for tensor in _tensors(output) if tensor.grad_fn is not None]
        for axis in (1, 0) if likely else (0, 1):
            for tensor in outputs:
                if tensor.dim() > axis and tensor.shape[axis] == rows:
                    traced = self._trace(get_gradient_edge(tensor), tensor, axis)
                    self._traced |= traced
                    if tensor.shape[:2] != (rows, rows):
                        self._output_axis = axis
                    elif likely is None and _has_time_first(model, traced):
                        self._rule_out_second_axis(tensor, traced)
                    return

    def _rule_out_second_axis(self, output: Tensor, first: dict[Hashable, Layout | None]) -> None:
        """Layers that treat each position alone keep time steps apart just as well as rows."""
        second = self._trace(get_gradient_edge(output), output, 1)
        if all(layout or not first.get(site) for site, layout in second.items()):
            self.refusal = _SQUARE

    def arrive(self, context: _Context, gradient: Tensor) -> bool:
        use = context.use
        if self._marks is not None:
            marks = gradient.isnan().reshape(*gradient.shape[: use.leading], -1).any(-1)
            self._marks.append((use.site, marks))
        elif self.open and self.refusal is None:
            try:
                self._check_single_pass(context.recomputed)
                layout = self._layout(context, gradient)
                return bool(use.receive(layout, gradient, *context.saved_tensors))
            except UnsupportedError as error:
                self.refusal = f"parameter '{use.name}' {error}"
        return False

    def _check_single_pass(self, recomputed: bool) -> None:
        if torch.is_grad_enabled():
            raise UnsupportedError(
                "is in a backward pass with create_graph=True, as for a gradient penalty. Leave "
                f"the penalty out. {ONE_AT_A_TIME}"
            )
        if recomputed:  # A reentrant checkpoint runs a pass of its own inside the user's.
            return
        if self._backward_pass not in (_NO_PASS, _current_pass()):
            raise UnsupportedError(
                "is in a second backward pass for one batch. Add the losses up and call backward() "
                "once. To accumulate gradients, pass microbatch_size and step after each batch."
            )
        self._backward_pass = _current_pass()

    def _layout(self, context: _Context, gradient: Tensor) -> Layout:
        use = context.use
        rows = self.units.rows
        layout = self._known.trusted(use.site)
        if layout is None or use.site in self._traced:
            if use.site not in self._traced:
                self._trace_from_use(context, gradient)
            traced = self._traced[use.site]
            if layout is None and traced is not None:
                self._confirmed[use.site] = traced
            layout = traced
        if layout is None or not layout.fits(gradient.shape, rows):
            raise UnsupportedError(
                "is used where the rows of the batch cannot be told apart. Give the model exactly "
                "the rows that the loader yielded, and return them as the first axis. Do not sort, "
                "drop or mix rows inside the model, and expand to the batch any input that all "
                "rows share. For a penalty on weights, use the optimizer's weight_decay. "
                + ONE_AT_A_TIME
            )
        return layout

    def _trace_from_use(self, context: _Context, gradient: Tensor) -> None:
        """For what the model's output has not shown: this use must have the batch first."""
        use = context.use
        fits = use.leading > 0 and BATCH_FIRST.fits(gradient.shape, self.units.rows)
        self._traced[use.site] = BATCH_FIRST if fits else None
        node, number = context.next_functions[0]
        if fits and node is not None:
            self._traced = self._trace(GradientEdge(node, number), gradient, 0) | self._traced

    def _trace(self, edge: GradientEdge, like: Tensor, axis: int) -> dict[Hashable, Layout | None]:
        def listen(marks: Marks | None) -> None:
            self._marks = marks

        return trace(Anchor(edge, like.detach(), axis), self.units, listen)


def _tensors(value: object) -> list[Tensor]:
    if isinstance(value, Tensor):
        return [value]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in _tensors(item)]
    return []


def _has_time_first(model: nn.Module, traced: dict[Hashable, Layout | None]) -> bool:
    return any(getattr(layer, "batch_first", None) is False for layer in model.modules()) or any(
        layout and (layout.axis > 0 or layout.packing is Packing.STRIDES)
        for layout in traced.values()
    )


def _is_transposed_batch(tensor: Tensor, rows: int) -> bool:
    return tensor.shape[:2] == (rows, rows) and 0 < tensor.stride(0) < tensor.stride(1)
