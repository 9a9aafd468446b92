"""Training, what a model can do, and the audits."""

import math
import pickle
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest

import privet

COST = {"epsilon": 4, "delta": 1e-5}


@pytest.fixture
def model(visits):
    return visits.train("sick", features=["age", "sex"], name="first", **COST)


def test_a_model_learns_and_reads_rows_in_any_form(model, visits, frame):
    predicted = model.predict(frame)
    assert (predicted == frame["sick"]).mean() > 0.8
    assert model.evaluate(frame).accuracy == pytest.approx((predicted == frame["sick"]).mean())
    assert (list(model.classes), model.feature_names) == (["no", "yes"], ["age", "sex"])
    frame[["sex", "age"]].to_csv("new.csv", index=False)
    expected = model.predict_proba(frame)
    assert expected.sum(axis=1) == pytest.approx(1)
    for rows in ("new.csv", visits, pl.from_pandas(frame).lazy(), frame[["age", "sex"]].to_numpy()):
        assert np.array_equal(model.predict_proba(rows), expected)
    assert model.predict([[99, "m"], [1, "f"]]).tolist() == ["yes", "no"]
    assert model.predict_proba(frame[:0]).shape == (0, 2)
    assert visits.ledger.spent == (model.epsilon, model.delta)


def test_a_model_comes_back_from_a_file_a_pickle_and_the_ledger(model, visits, frame):
    model.save("sick.model")
    replay = visits.train("sick", features=["age", "sex"], name="first", **COST)
    copies = [privet.Model.load("sick.model"), pickle.loads(pickle.dumps(model)), visits.show(1)]
    for copy in [*copies, replay]:
        assert np.array_equal(copy.predict_proba(frame), model.predict_proba(frame))
        assert copy.noise_multiplier == model.noise_multiplier
    assert "noise" in str(copies[0])
    assert sorted(path.name for path in Path().iterdir()) == ["0.ledger", "sick.model"]


def test_saving_replaces_nothing_but_a_model(model, visits):
    for write in (model.save, model.export):
        with pytest.raises(privet.InputError, match=r"left alone|never written over"):
            write(visits.ledger.path)
    assert len(visits.ledger.entries) == 1


def test_scores_are_charged_only_when_asked(model, visits, frame):
    assert model.evaluate(visits, epsilon=1).private
    assert visits.show(2).accuracy > 0.7
    with pytest.raises(privet.InputError, match="no ledger"):
        model.evaluate(frame, epsilon=1)


def test_a_regression_and_a_dry_run(visits, frame):
    preview = visits.train("dose", dry_run=True, **COST)
    with pytest.raises(privet.InputError, match="dry run"):
        preview.predict(frame)
    model = visits.train("dose", out="dose.model", **COST)
    assert model.steps == preview.steps
    assert np.abs(privet.Model.load("dose.model").predict(frame) - frame["dose"]).mean() < 4
    with pytest.raises(privet.InputError, match="no classes"):
        model.predict_proba(frame)


def test_images_keep_their_shape_and_labels_their_type(dataset_of):
    random = np.random.default_rng(1)
    labels = random.integers(0, 2, 300)
    images = (random.integers(0, 100, (300, 3, 4, 5)) + 100 * labels[:, None, None, None]).astype(
        "u1"
    )
    columns = {"image": {"shape": [3, 4, 5], "bounds": [0, 255]}, "y": {"categories": [0, 1]}}
    dataset = dataset_of({"image": images, "y": labels}, columns=columns, public_size=300)
    model = dataset.train("y", epsilon=math.inf, steps=100)
    assert model.predict(images).dtype.kind == "i"
    assert np.array_equal(model.predict(np.asfortranarray(images)), labels)
    assert np.array_equal(model.predict({"image": list(images)}), labels)
    assert np.array_equal(model.predict(pl.DataFrame({"image": images})), labels)
    with pytest.raises(privet.InputError, match="transpose"):
        model.predict(images.transpose(0, 2, 3, 1))
    model.export("y.onnx")
    assert onnxruntime.InferenceSession("y.onnx").get_outputs()


def test_each_audit(visits, frame):
    half = privet.Dataset(
        frame[:1000], ledger=visits.ledger, columns=visits.declarations["columns"]
    )
    model = half.train("sick", steps=20, **COST)
    parts = {"members": half, "non_members": frame[1000:]}
    found = privet.audit.model(model, **parts, attack="loss", scores_out="s.csv", insecure_seed=1)
    assert found.verdict == "inconclusive"
    assert len(pl.read_csv("s.csv")) == 2000
    with pytest.raises(privet.InputError, match="overlap"):
        privet.audit.model(model, members=half, non_members=frame[:1000])

    member = np.arange(2000) % 2
    refuted = privet.audit.scores({"score": member, "member": member}, epsilon=1, html="a.html")
    assert (refuted.verdict, refuted.auc) == ("refuted", 1)
    assert refuted.to_html() == Path("a.html").read_text()

    few = {"insecure_seed": 1, "epsilon": 1}
    assert 0 < privet.audit.release(visits, "count", trials=600, **few).epsilon_lower < 1
    run = privet.audit.training(visits, "sick", steps=5, delta=1e-5, **few)
    assert run.epsilon_lower < run.epsilon
    bound = privet.audit.bound(canaries=100, guesses=100, correct=75)
    assert bound.epsilon_lower == pytest.approx(0.702, abs=0.001)
    assert len(visits.ledger.entries) == 1
