"""What autograd is doing on this thread. PyTorch has only private calls for these."""

import torch


def current_pass() -> int | None:
    """A number for the backward pass that is running, if one is."""
    number: int = torch._C._current_graph_task_id()
    return None if number < 0 else number


def in_checkpoint() -> bool:
    """Whether tensors are saved through hooks, as in a segment that will be run again."""
    return torch._C._autograd._top_saved_tensors_default_hooks(False) is not None


def in_transform() -> bool:
    """Whether vmap or another transform of torch.func is at work."""
    return bool(torch._C._are_functorch_transforms_active())
