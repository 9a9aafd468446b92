"""The faster way through a large vocabulary gives the update of the ordinary one."""

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch.utils.data import TensorDataset

from privet.torch.wide_scores import WIDE

ROWS, LENGTH = 4, 5
WORDS = WIDE // (ROWS * LENGTH) + 1


def nodes_below(node):
    names = {node.name()}
    return names.union(*(nodes_below(each) for each, _ in node.next_functions if each))


@pytest.mark.parametrize(
    ("reduction", "checkpointed"), [("mean", False), ("none", False), ("none", True)]
)
def test_the_update_is_that_of_brute_force(lab, reduction, checkpointed):
    nodes = set()

    def loss(model, batch):
        def head(hidden):
            scores, labels = model[1](hidden).flatten(0, 1), batch[1].flatten()
            options = {"reduction": reduction, "label_smoothing": 0.1}
            return functional.cross_entropy(scores, labels, **options).mean()

        hidden = model[0](batch[0])
        mean = checkpoint(head, hidden, use_reentrant=False) if checkpointed else head(hidden)
        nodes.update(nodes_below(mean.grad_fn))
        return mean

    torch.manual_seed(1)
    labels = torch.randint(WORDS, (ROWS, LENGTH))
    labels[1, 2:] = -100
    data = TensorDataset(torch.randn(ROWS, LENGTH, 3), labels)
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, WORDS, bias=False).requires_grad_(False))
    alone = lab.clipped_sum(model, [data[[row]] for row in range(ROWS)], 10, loss)
    job = lab.start(model, data, ROWS, noise_multiplier=0, max_grad_norm=10)
    job.take(1, loss)
    assert lab.close(job.gradient, alone / ROWS)
    assert ({"_FrozenLinearBackward", "_InBlocksBackward"} <= nodes) != checkpointed


def test_a_gradient_penalty_has_its_second_derivatives(lab):
    def loss(model, batch):
        hidden = model[0](batch[0])
        mean = functional.cross_entropy(model[1](hidden).flatten(0, 1), batch[1].flatten())
        return mean + 100 * torch.autograd.grad(mean, hidden, create_graph=True)[0].square().sum()

    torch.manual_seed(1)
    data = TensorDataset(torch.randn(1, ROWS * LENGTH, 3), torch.randint(WORDS, (1, ROWS * LENGTH)))
    model = nn.Sequential(nn.Linear(3, 2), nn.Linear(2, WORDS, bias=False).requires_grad_(False))
    alone = lab.clipped_sum(model, [data[:]], 10, loss)
    job = lab.start(model, data, 1, noise_multiplier=0, max_grad_norm=10, microbatch_size=1)
    job.take(1, loss)
    assert lab.close(job.gradient, alone)
