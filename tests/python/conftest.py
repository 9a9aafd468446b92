"""A made-up table of visits, and datasets of it."""

import itertools
import math
import warnings

import numpy as np
import pandas as pd
import pytest

import privet

COLUMNS = {
    "age": {"bounds": [0, 100]},
    "sex": {"categories": ["f", "m"]},
    "dose": {"bounds": [0, 50]},
    "sick": {"categories": ["no", "yes"]},
}


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    """Two rows a person. `sick` follows from age and sex, and `dose` from age."""
    random = np.random.default_rng(1)
    age, sex = random.integers(0, 101, 2000), random.choice(["f", "m"], 2000)
    sick = age + 20 * (sex == "m") + random.normal(0, 8, 2000) > 60
    return pd.DataFrame(
        {
            "id": np.arange(2000) // 2,
            "age": age,
            "sex": sex,
            "dose": (5 + 0.4 * age + random.normal(0, 1, 2000)).round(2),
            "sick": np.where(sick, "yes", "no"),
        }
    )


@pytest.fixture
def dataset_of():
    """Makes datasets, each with a new ledger. By default it has no limit, for exact answers."""
    numbers = itertools.count()

    def make(source, budget=math.inf, **keys):
        keys = {"privacy_unit": "row", "columns": COLUMNS} | keys
        dataset = privet.Dataset(source, ledger=f"{next(numbers)}.ledger", **keys)
        with warnings.catch_warnings(action="ignore", category=privet.PrivetWarning):
            dataset.init(epsilon=budget, delta=1e-4)
        return dataset

    return make


@pytest.fixture
def visits(frame, dataset_of):
    return dataset_of(frame, budget=10, public_size=2000)
