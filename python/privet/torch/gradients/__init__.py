"""Each unit's gradient norm, and the clipped sum, from one backward pass of any PyTorch model.

| module | its job |
|---|---|
| `unit_gradients` | the interface, and the claims that the noise rests on |
| `tracking` | sees every operation on a trainable parameter |
| `layers`, `recurrent`, `broadcasts`, `recomputed` | what each operation keeps |
| `origins` | how a tensor came from parameters, and the way back |
| `recording` | one microbatch's backward pass |
| `layouts`, `tracing`, `locating` | where in a tensor the rows of the batch are |
| `units`, `terms`, `shares`, `arithmetic` | from what was kept to norms and sums |
"""

from .unit_gradients import UnitGradients

__all__ = ["UnitGradients"]
