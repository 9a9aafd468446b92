"""Using a saved model: `predict`, `evaluate` and `export`."""

import csv
import io
import json
import math
import signal
import statistics
import struct
import subprocess
import time

import numpy as np
import onnxruntime
import pytest
import safetensors
from training_data import COLUMNS, entries, train, visit_lines, write_visits

FLAGS = ("--epsilon", 5, "--delta", "1e-5")


@pytest.fixture
def visits(privet):
    lines = visit_lines(1000)
    lines[1:3] = ["p0,,f,,no", "p1,500,,45,yes"]
    write_visits(privet, lines=lines)
    return list(csv.DictReader(lines))


def predictions(privet, file="visits.csv"):
    done = privet.run("predict", "model", file)
    assert "NOT FOR PUBLICATION" in done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout)))


def onnx_inputs(encoding, rows):
    """The inputs of the exported model, from its metadata as the manual describes it."""
    declared = encoding["declarations"]["columns"]
    numbers = [each for each in encoding["features"] if each["input"] == "dense"]
    dense, indices = np.zeros((len(rows), 2 * len(numbers)), np.float32), [[] for _ in rows]
    for feature in encoding["features"]:
        for place, cell in enumerate(row[feature["column"]] for row in rows):
            if feature not in numbers:
                labels = declared[feature["column"]]["categories"]
                index = feature["offset"] + labels.index(cell) if cell else feature["missing"]
                indices[place].append(index)
            elif cell:
                scaled = np.interp(float(cell), feature["bounds"], feature["range"])
                dense[place, feature["offset"]] = scaled
            else:
                dense[place, feature["missing"]] = 1
    return {"dense": dense, "indices": np.array(indices, np.int64)}


def test_exact_scores_agree_with_the_predictions(privet, visits):
    privet.run(*train(*FLAGS, "--features", "age,sex"))
    rows = predictions(privet)
    assert list(rows[0]) == ["prediction", "probability_no", "probability_yes"]
    pairs = list(zip(rows, visits, strict=True))
    scores = privet.json("evaluate", "model", "visits.toml")
    assert scores["accuracy"] == statistics.mean(a["prediction"] == b["sick"] for a, b in pairs)
    no, yes = (
        np.array([float(a["probability_yes"]) for a, b in pairs if b["sick"] == label])
        for label in ("no", "yes")
    )
    assert scores["auc"] == pytest.approx((np.sign(yes[:, None] - no).mean() + 1) / 2, abs=1e-6)
    assert scores["publishable"] is False
    assert "NOT FOR PUBLICATION" in privet.run("evaluate", "model", "visits.toml").stdout
    assert len(entries(privet)) == 1


def test_a_regression_predicts_in_the_units_of_its_target(privet, visits):
    privet.run(*train(*FLAGS, target="dose"))
    pairs = zip(predictions(privet), visits, strict=True)
    errors = [(float(a["prediction"]) - float(b["dose"])) ** 2 for a, b in pairs if b["dose"]]
    rmse = privet.json("evaluate", "model", "visits.toml")["rmse"]
    assert rmse == pytest.approx(math.sqrt(statistics.mean(errors)), rel=1e-5)
    assert rmse < 2.5


@pytest.mark.usefixtures("visits")
def test_predict_needs_only_the_features_in_any_order(privet):
    privet.run(*train(*FLAGS, "--features", "age,sex"))
    privet.write("new.csv", "sex,age\nm,95\nf,5\n")
    rows = predictions(privet, "new.csv")
    assert [row["prediction"] for row in rows] == ["yes", "no"]
    assert privet.json("predict", "model", "new.csv")["prediction"] == ["yes", "no"]
    for _ in range(2):
        assert privet.run("predict", "model", "new.csv", "--out", "out.csv").stdout == ""
    assert list(csv.DictReader((privet.folder / "out.csv").read_text().splitlines())) == rows
    privet.write("none.csv", "sex,age\n")
    assert predictions(privet, "none.csv") == []


@pytest.mark.parametrize(
    ("other", "in_json"), [("0", [-1, 2.5, 0]), ('"rest"', ["-1", "2.5", "rest"])]
)
def test_labels_are_predicted_as_numbers_if_all_of_them_are(privet, other, in_json):
    privet.write("few.csv", "x,y\n" + "a,-1\nb,2.5\nc,7\n" * 100)
    privet.write(
        "few.toml",
        f'source = "few.csv"\nprivacy_unit = "row"\npublic_size = 300\n[columns]\n'
        f'x = {{ categories = ["a", "b", "c"] }}\n'
        f"y = {{ categories = [-1, 2.5], other = {other} }}",
    )
    privet.run("init", "few.toml", "--epsilon", "inf")
    privet.run("train", "few.toml", "--target", "y", "--out", "model", "--epsilon", "inf")
    privet.write("new.csv", "x\na\nb\nc\n")
    assert [row["prediction"] for row in predictions(privet, "new.csv")] == list(map(str, in_json))
    assert privet.json("predict", "model", "new.csv")["prediction"] == in_json


@pytest.mark.parametrize(("classes", "count"), [(3, 180_000), (300, 1800)])
def test_predictions_keep_their_order_over_many_parts(privet, classes, count):
    """With few classes the outputs wait for the end of the file, and with many the rows do."""
    labels = ["=a,b", *(f"k{code}" for code in range(1, classes))]
    lines = (f'{row % 7},"{labels[row % 7 % 3]}"\n' for row in range(700))
    privet.write("few.csv", "x,y\n" + "".join(lines))
    privet.write(
        "few.toml",
        f'source = "few.csv"\nprivacy_unit = "row"\npublic_size = 700\n[columns]\n'
        f"x = {{ categories = {list(range(7))} }}\ny = {{ categories = {labels} }}",
    )
    privet.run("init", "few.toml", "--epsilon", "inf")
    privet.run("train", "few.toml", "--target", "y", "--out", "model", "--epsilon", "inf")
    privet.write("each.csv", "x\n" + "".join(f"{x}\n" for x in range(7)))
    columns = privet.json("predict", "model", "each.csv")
    assert columns["prediction"] == [labels[x % 3] for x in range(7)]
    header, *each = privet.run("predict", "model", "each.csv").stdout.splitlines()
    for x, (label, *chances) in enumerate(csv.reader(each)):
        assert label == ["'=a,b", "k1", "k2"][x % 3]
        assert list(map(float, chances)) == [columns[f"probability_{y}"][x] for y in labels]
        assert sum(map(float, chances)) == pytest.approx(1, abs=1e-12)

    xs = np.random.default_rng(1).integers(0, 7, count).tolist()
    many = "x\n" + "".join(f"{x}\n" for x in xs)
    privet.write("many.csv", many)
    printed = privet.run("predict", "model", "many.csv").stdout.splitlines()
    assert printed == [header, *(each[x] for x in xs)]
    privet.write("bad.csv", many + "7\n")
    assert f"line {count + 2}" in privet.refusal("predict", "model", "bad.csv").replace(",", "")


def test_ctrl_c_leaves_no_draft_of_the_predictions(privet):
    privet.write("rows.csv", "x,y\n" + "0,0\n" * 100_000)
    privet.write(
        "rows.toml",
        f'source = "rows.csv"\nprivacy_unit = "row"\npublic_size = 100000\n[columns]\n'
        f"x = {{ bounds = [0, 1] }}\ny = {{ categories = {list(range(300))} }}",
    )
    privet.run("init", "rows.toml", "--epsilon", "inf")
    flags = ("--target=y", "--out=model", "--epsilon=inf", "--steps=1", "--batch-size=10")
    privet.run("train", "rows.toml", *flags)
    before = set(privet.folder.iterdir())
    command = privet.command("predict", "model", "rows.csv", "--out", "out.csv")
    with subprocess.Popen(command, cwd=privet.folder) as run:
        while run.poll() is None and set(privet.folder.iterdir()) == before:
            time.sleep(0.002)
        run.send_signal(signal.SIGINT)
    assert set(privet.folder.iterdir()) == before
    assert run.returncode == 1


@pytest.mark.usefixtures("visits")
def test_a_dataset_is_read_with_the_codes_of_the_model(privet):
    privet.run(*train(*FLAGS))
    expected = privet.json("evaluate", "model", "visits.toml")
    text = (privet.folder / "visits.csv").read_text()
    privet.write("other.csv", text.replace(",m,", ",man,"))
    columns = COLUMNS.replace('["f", "m"]', '["m", "f"], aliases = { man = "m" }')
    privet.write("other.toml", f'source = "other.csv"\nprivacy_unit = "row"{columns}')
    assert privet.json("evaluate", "model", "other.toml") == expected


@pytest.mark.usefixtures("visits")
@pytest.mark.parametrize(("target", "key"), [("sick", "accuracy"), ("dose", "rmse")])
def test_charged_scores_are_noisy_and_stored(privet, target, key):
    privet.run(*train(*FLAGS, target=target))
    exact = privet.json("evaluate", "model", "visits.toml")
    charged = ("evaluate", "model", "visits.toml", "--epsilon", 40)
    preview = privet.json(*charged, "--dry-run")
    answer = privet.json(*charged, "--name", "scores")
    assert set(answer) - set(preview) == {"entry"}
    assert (answer["private"], answer["epsilon"], answer["delta"]) == (True, 40, 0)
    assert "rows" not in answer
    assert 0 < abs(answer[key] - exact[key]) < 7 * (answer["high"] - answer["low"]) < 2
    assert answer.get("auc") == pytest.approx(exact.get("auc"), abs=0.01)
    assert privet.json(*charged, "--name", "scores") == {**answer, "replayed": True}
    assert privet.json("budget", "visits.toml")["spent"]["epsilon"] == 45
    assert key in privet.run("show", "visits.toml", "scores").stdout


def test_a_charged_rmse_counts_errors_across_the_whole_range(privet):
    lines = ["age,sex,dose,sick", *["1,f,0,no"] * 90, *["1,f,50,no"] * 10]
    write_visits(privet, rows=100, lines=lines, budget="inf")
    privet.run(*train("--epsilon", "inf", target="dose"))
    charged = ("evaluate", "model", "visits.toml", "--epsilon", "inf")
    assert privet.json(*charged)["rmse"] == pytest.approx(15, abs=0.01)
    assert "was not trained on these people" in privet.run(*charged).stdout


def test_in_a_charged_rmse_no_error_counts_for_more_than_the_range(privet):
    lines = ["id,age,sex,dose,sick", *["p,50,f,25,no"] * 99, "p,100,f,25,no"]
    write_visits(privet, rows=100, budget="inf", lines=lines)
    privet.run(*train("--features", "age", "--epsilon", "inf", "--steps", 1, target="dose"))
    # The bias, and the weights of age and of its absence: right at 50, and far off at 100.
    model = privet.folder / "model"
    model.write_bytes(model.read_bytes()[:-12] + struct.pack("<3f", 0, 1000, 0))
    assert privet.json("evaluate", "model", "visits.toml")["rmse"] > 1000
    charged = privet.json("evaluate", "model", "visits.toml", "--epsilon", "inf")
    assert charged["rmse"] == pytest.approx(50 / 100**0.5)


def test_in_charged_scores_a_person_counts_once(privet):
    """One person has half of the rows, and the model gets all of those wrong."""
    lines = [
        "id,age,sex,dose,sick",
        *(f"p{i},90,m,40,yes" for i in range(99)),
        *["q,90,m,40,no"] * 99,
    ]
    write_visits(privet, 'privacy_unit = "id"', lines=lines, budget="inf")
    privet.run(*train("--epsilon", "inf"))
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] == 0.5
    charged = ("evaluate", "model", "visits.toml", "--epsilon")
    assert privet.json(*charged, "inf")["accuracy"] == pytest.approx(0.99)
    assert 0 <= privet.json(*charged, 1, "--where", "age < 5")["accuracy"] <= 1


@pytest.mark.parametrize(("target", "model"), [("sick", "logistic"), ("dose", "mlp:16,8")])
def test_other_tools_open_the_model_and_agree(privet, visits, target, model):
    answer = privet.json(*train(*FLAGS, "--model", model, target=target))
    with safetensors.safe_open(privet.folder / "model", "numpy") as file:
        names = file.keys()
        assert sum(file.get_tensor(name).size for name in names) == answer["parameters"]
        assert {**json.loads(file.metadata()["privacy"]), "entry": 1} == answer
    privet.run("export", "model", "--onnx", "model.onnx")
    session = onnxruntime.InferenceSession(privet.folder / "model.onnx")
    encoding = json.loads(session.get_modelmeta().custom_metadata_map["encoding"])
    output, column = (
        ("probabilities", "probability_yes") if target == "sick" else ["prediction"] * 2
    )
    theirs = session.run([output], onnx_inputs(encoding, visits))[0][:, -1]
    assert theirs == pytest.approx([float(row[column]) for row in predictions(privet)], abs=1e-4)


def test_a_cnn_learns_from_arrays_and_exports(privet):
    chance = np.random.default_rng(1)
    labels = chance.integers(0, 2, 600)
    images = chance.integers(0, 128, (600, 1, 16, 16), np.uint8)
    images[labels == 1, :, :8] += 127
    np.save(privet.folder / "images.npy", images)
    np.save(privet.folder / "labels.npy", labels)
    privet.write(
        "visits.toml",
        'privacy_unit = "row"\npublic_size = 600\n'
        '[source]\nimage = "images.npy"\nsick = "labels.npy"\n'
        "[columns]\nimage = { shape = [1, 16, 16], bounds = [0, 255] }\n"
        "sick = { categories = [0, 1] }",
    )
    privet.run("init", "visits.toml", *FLAGS)
    privet.run(*train(*FLAGS, "--model", "cnn", "--steps", 30))
    rows = predictions(privet, "images.npy")
    assert np.mean([int(row["prediction"]) for row in rows] == labels) > 0.95
    (image,) = privet.json("export", "model", "--onnx", "model.onnx")["features"]
    dense = np.interp(images, image["bounds"], image["range"]).astype(np.float32)
    session = onnxruntime.InferenceSession(privet.folder / "model.onnx")
    theirs = session.run(["probabilities"], {"dense": dense})[0][:, 1]
    assert theirs == pytest.approx([float(row["probability_1"]) for row in rows], abs=1e-4)


@pytest.mark.usefixtures("visits")
def test_bad_input_is_refused_with_its_cause(privet):
    privet.run(*train(*FLAGS))
    model = (privet.folder / "model").read_bytes()
    (privet.folder / "cut").write_bytes(model[:-4])
    (privet.folder / "odd").write_bytes(model.replace(b"sample_rate", b"sample_rats"))
    privet.write("narrow.csv", "age,dose\n1,1\n")
    privet.write("words.csv", "age,sex,dose\nold,f,1\n")
    for arguments, cause in [
        (("predict", "absent", "visits.csv"), "absent"),
        (("predict", "cut", "visits.csv"), "cut"),
        (("predict", "odd", "visits.csv"), "damaged"),
        (("predict", "model", "absent.csv"), "absent.csv"),
        (("predict", "model", "narrow.csv"), "sex"),
        (("predict", "model", "words.csv"), "line 2"),
        (("predict", "model", "visits.csv", "--out", "visits.csv"), "visits.csv"),
        (("predict", "model", "words.csv", "--out", "visits.csv"), "left alone"),
        (("show", "visits.toml", 1, "--out", "words.csv"), "not a model"),
        (("evaluate", "visits.csv", "visits.toml"), "visits.csv"),
        (("evaluate", "model", "visits.toml", "--name", "free"), "--epsilon"),
        (("evaluate", "model", "visits.toml", "--epsilon", "-1"), "--epsilon"),
        (("evaluate", "model", "visits.toml", "--where", "dose > 49.99"), "no row"),
        (("export", "model", "--onnx", "model"), "left alone"),
        (("export", "model", "--onnx", "visits.ledger"), "visits.ledger"),
    ]:
        assert cause in privet.refusal(*arguments), arguments
    assert len(entries(privet)) == 1
