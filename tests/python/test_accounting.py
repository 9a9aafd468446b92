import gc
import math

import pytest

import privet

RUN = {"sample_rate": 0.25, "steps": 400, "delta": 1e-5}


def test_epsilon_is_the_upper_bound_of_the_whole_answer():
    whole = privet.account(noise_multiplier=4, **RUN)
    assert whole.epsilon_lower < privet.epsilon(noise_multiplier=4, **RUN) == whole.epsilon
    assert whole.epsilon == pytest.approx(5.86417, abs=0.007)
    assert privet.epsilon(noise_multiplier=0, **RUN) == math.inf


def test_calibration_meets_its_target():
    noise = privet.calibrate(epsilon=3, **RUN)
    assert 2.99 < privet.epsilon(noise_multiplier=noise, **RUN) <= 3
    assert privet.calibrate(sample_rate=0.25, noise_multiplier=noise, epsilon=3, delta=1e-5) == 400


def test_a_rate_that_was_a_fraction_gives_its_exact_steps():
    assert privet.account(sample_rate=1 / 3, epochs=1, noise_multiplier=1, delta=1e-5).steps == 3


def test_events_may_be_dicts():
    events = [{"mechanism": "laplace", "epsilon": 0.5, "count": 3}]
    assert privet.epsilon(events=events, method="basic") == 1.5


def test_risk():
    assert privet.risk(epsilon=1).max_accuracy == pytest.approx(math.e / (1 + math.e), abs=1e-4)
    with pytest.raises(privet.InputError, match="sample rate"):
        privet.risk(sample_rate=1.5, noise_multiplier=1, steps=1)


@pytest.mark.parametrize("switch", [gc.disable, gc.enable])
def test_a_call_leaves_the_collector_as_it_was(switch):
    switch()
    try:
        privet.epsilon(noise_multiplier=4, **RUN)
        assert gc.isenabled() == (switch is gc.enable)
    finally:
        gc.enable()
