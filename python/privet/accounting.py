"""What mechanisms cost, and what a guarantee means. None of this reads data or spends."""

from typing import Unpack

from ._commands import run
from ._flags import Number
from .answers import Answer
from .keywords import Accounting, Run


def epsilon(*, delta: Number | None = None, **keywords: Unpack[Accounting]) -> float:
    """A certified upper bound on the epsilon of a run of DP-SGD, at `delta`.

    Describe the run with `sample_rate`, `noise_multiplier` and `steps` or `epochs`. Or give
    `events`: any list of mechanisms, as dicts or as their file.
    """
    if "epsilon" in keywords:
        raise TypeError("for the delta of an epsilon, use privet.account(epsilon=...).delta")
    return float(account(delta=delta, **keywords).epsilon)


def account(
    *, delta: Number | None = None, epsilon: Number | None = None, **keywords: Unpack[Accounting]
) -> Answer:
    """The whole answer of `privet epsilon`: `epsilon`, `epsilon_lower` and `approximation`.

    With `epsilon` in place of `delta`, it finds the `delta` of that epsilon.
    """
    return Answer(*run("epsilon", {"delta": delta, "epsilon": epsilon, **keywords}))


def calibrate(*, epsilon: Number, delta: Number, **keywords: Unpack[Run]) -> float:
    """The least noise multiplier that meets the target, for `sample_rate` and `steps` or `epochs`.

    Given `noise_multiplier` in place of the length, it finds the most steps, as an int.
    """
    answer, _ = run("calibrate", {"epsilon": epsilon, "delta": delta, **keywords})
    found = answer[answer["solved_for"]]
    return int(found) if answer["solved_for"] == "steps" else float(found)


def risk(
    *, epsilon: Number | None = None, delta: Number | None = None, **keywords: Unpack[Accounting]
) -> Answer:
    """What the best attacker can do: `max_accuracy`, `max_advantage` and `max_tpr`.

    Give a guarantee, or the keywords of `privet.epsilon` for the tighter limits of that very run.
    """
    return Answer(*run("risk", {"epsilon": epsilon, "delta": delta, **keywords}))
