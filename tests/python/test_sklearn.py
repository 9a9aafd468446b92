import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import privet
from privet.sklearn import PrivateClassifier, PrivateRegressor


@pytest.fixture
def cost():
    ledger = privet.Ledger.create("own.ledger", epsilon=16, delta=1e-4, privacy_unit="row")
    return {"ledger": ledger, "epsilon": 4, "delta": 1e-5}


def test_every_fit_of_every_copy_is_a_charge(frame, cost):
    X, y = frame[["age", "dose"]].to_numpy(), frame["sick"]
    estimator = PrivateClassifier(**cost, classes=["yes", "no"], bounds=(0, 10))
    pipeline = make_pipeline(FunctionTransformer(np.sqrt), estimator)
    assert is_classifier(pipeline)
    folds = PredefinedSplit(np.arange(2000) % 3)
    assert min(cross_val_score(pipeline, X, y, cv=folds, scoring="roc_auc")) > 0.8
    fitted = pickle.loads(pickle.dumps(clone(pipeline).fit(X, y)))
    assert list(fitted.classes_) == ["no", "yes"]
    assert fitted.score(X, y) > 0.7
    assert len(cost["ledger"].entries) == 4
    with pytest.raises(privet.BudgetExceeded):
        fitted.fit(X, y)


def test_bounds_are_declared_or_bought(frame, cost):
    X, y = frame[["age"]], frame["dose"]
    bought = PrivateRegressor(**cost).fit(X, y)
    declared = PrivateRegressor(
        **cost, bounds=([0], [100]), target_bounds=(0, 50), public_size=2000
    )
    declared.fit(X, y.to_frame())
    assert is_regressor(bought)
    assert min(bought.score(X, y), declared.score(X.to_numpy(), y)) > 0.7
    stages = [[stage["label"] for stage in entry["stages"]] for entry in cost["ledger"].entries]
    assert "bounds" in stages[0]
    assert len(stages[1]) == 1


def test_people_come_from_a_column_or_from_unit_ids(frame):
    ledger = privet.Ledger.create("own.ledger", epsilon=8, delta=1e-4, privacy_unit="id")
    columns = {"age": {"bounds": [0, 100]}, "sex": {"categories": ["f", "m"]}}
    estimator = PrivateClassifier(
        ledger=ledger, epsilon=4, delta=1e-5, classes=[False, True], columns=columns, max_rows=2
    )
    X, y = frame[["age", "sex"]], frame["sick"] == "yes"
    with pytest.raises(privet.InputError, match="no column 'id'"):
        estimator.fit(X, y)
    assert estimator.fit(frame, y).score(X, y) > 0.7
    assert estimator.fit(X.to_numpy(), y, unit_ids=frame["id"]).model_.privacy_unit == "id"


def test_one_cell_does_not_decide_the_form_of_the_model(cost):
    estimator = PrivateClassifier(**cost, classes=[0, 1], bounds=(0, 1), public_size=2)
    whole = estimator.fit([[0.5, 1], [0, 1]], [0, 1]).model_
    gapped = estimator.fit([[0.5, None], [pd.NA, 1]], [0, 1]).model_
    assert gapped.json | {"entry": whole.entry} == whole.json
    assert np.array_equal(*(estimator.predict_proba([[gap, 1]]) for gap in (None, np.nan)))
    with pytest.raises(privet.InputError, match="not a number") as caught:
        estimator.fit([[0.5, "secret"], [0, 1]], [0, 1])
    assert caught.value.__context__ is None


def test_one_cell_of_a_list_does_not_change_how_the_others_are_read(cost):
    columns = {"smokes": {"categories": [False, True]}, "dose": {"bounds": [0, 1]}}
    estimator = PrivateClassifier(**cost, classes=[0, 1], columns=columns, public_size=2)
    estimator.fit([[True, 0.5], [False, None]], [0, 1])
    first, second = (estimator.predict_proba([[True, 0.5], [False, x]])[0] for x in (None, 1))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("parameters", "fitting", "message"),
    [
        ({"classes": None}, {}, "list the labels"),
        ({"classes": [0, 2]}, {}, "not a declared category"),
        ({"bounds": ([0] * 3, [1] * 3)}, {}, "2 of them"),
        ({"training": {"epsilon": 1}}, {}, "of its own"),
        ({}, {"unit_ids": [1, 1]}, "protects rows"),
    ],
)
def test_a_bad_fit_costs_nothing(cost, parameters, fitting, message):
    estimator = PrivateClassifier(**cost, **{"classes": [0, 1], "bounds": (0, 1)} | parameters)
    with pytest.raises(privet.InputError, match=message):
        estimator.fit(np.eye(2), [0, 1], **fitting)
    with pytest.raises(NotFittedError):
        estimator.predict(np.eye(2))
    assert cost["ledger"].entries == []
