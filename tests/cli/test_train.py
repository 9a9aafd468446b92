"""What `train` charges, answers and refuses."""

import statistics

import pytest
from training_data import COLUMNS, entries, train, visit_lines, write_visits

ONE = ("--epsilon", 1, "--delta", "1e-5")
EXAMPLE = ("--batch-size", 250, "--max-grad-norm", 1, "--noise-multiplier", 4, "--steps", 400)


def accounted(privet, answer):
    flags = [f"--{key.replace('_', '-')}={answer[key]}" for key in ("sample_rate", "steps")]
    noise = f"--noise-multiplier={answer['noise_multiplier']}"
    return privet.json("epsilon", *flags, noise, "--delta", "1e-5")["epsilon"]


def test_the_worked_example(privet):
    write_visits(privet)
    answer = privet.json(*train(*EXAMPLE, "--delta", "1e-5"))
    assert answer["epsilon"] == pytest.approx(5.864, abs=1e-3)
    assert answer["approximation"] == pytest.approx(5.998, abs=1e-3)
    assert (answer["noise_std_sum"], answer["noise_std_mean"]) == (4, 0.016)
    assert (answer["sample_rate"], answer["expected_batch_size"]) == (0.25, 250)
    assert (answer["entry"], answer["private"], answer["size_source"]) == (1, True, "declared")
    assert privet.json("budget", "visits.toml")["spent"]["epsilon"] == answer["epsilon"]
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] > 0.85


def test_replacing_a_record_costs_more(privet):
    write_visits(privet, 'privacy_unit = "row"\npublic_size = 1000\nneighbours = "replace-one"')
    answer = privet.json(*train(*EXAMPLE, "--delta", "1e-5"))
    assert answer["epsilon"] == pytest.approx(13.115, abs=2e-3)
    assert answer["neighbours"] == "replace-one"


@pytest.mark.parametrize("flags", [(), ("--where", "age > 50")], ids=["declared", "bought"])
def test_noise_is_calibrated_for_the_relation_of_the_dataset(privet, flags):
    write_visits(privet, 'privacy_unit = "row"\npublic_size = 1000\nneighbours = "replace-one"')
    answer = privet.json(*train("--epsilon", 1, "--delta", "1e-5", *flags))
    again = ["epsilon", "--neighbours", "replace-one", "--delta", "1e-5"]
    for key in ("sample_rate", "noise_multiplier", "steps"):
        again += ["--" + key.replace("_", "-"), answer[key]]
    paid = answer["stages"]["training"]["epsilon"]
    assert privet.json(*again)["epsilon"] == pytest.approx(paid, rel=1e-3)


@pytest.mark.parametrize(("unit", "units"), [("row", 1000), ("id", 500)])
def test_replace_one_needs_the_exact_size_whatever_the_filter(privet, unit, units):
    keys = f'privacy_unit = "{unit}"\nneighbours = "replace-one"\npublic_size = '
    lines = visit_lines(1000, rows_each=2)
    flags = train("--epsilon", 1, "--delta", "1e-5", "--where", "age > 50")
    write_visits(privet, keys + str(units + 1), lines=lines)
    assert "exactly the number" in privet.refusal(*flags)
    assert entries(privet) == []
    write_visits(privet, keys + str(units), lines=lines, budget=None)
    privet.run(*flags)


def test_microbatches_are_not_accounted_as_steps(privet):
    write_visits(privet)
    flags = ("--batch-size", 80, "--microbatch-size", 10, "--noise-multiplier", 1, "--steps", 100)
    answer = privet.json(*train(*flags, "--delta", "1e-5"))
    assert answer["epsilon"] == pytest.approx(5.613, abs=1e-3)


def test_a_dry_run_needs_neither_data_nor_ledger_and_foretells_the_answer(privet):
    privet.write(
        "visits.toml", f'source = "no.csv"\nprivacy_unit = "row"\npublic_size = 1000{COLUMNS}'
    )
    preview = privet.json(*train(*ONE, "--dry-run"))
    assert 0.5 < preview.pop("risk")["max_accuracy"] < 0.7311
    assert "best attack" in privet.run(*train(*ONE, "--dry-run")).stdout
    assert not (privet.folder / "model").exists()
    write_visits(privet)
    answer = privet.json(*train(*ONE))
    assert {**preview, "entry": 1} == {**answer, "dry_run": True}
    assert 0.999 < accounted(privet, answer) <= 1


def test_nothing_but_the_weights_depends_on_the_data(privet):
    seen = []
    for rows in (0, 3, 1500):
        write_visits(privet, lines=visit_lines(rows), budget=None if rows else 100)
        done = privet.run(*train(*ONE, "--json", out=f"model{rows}"))
        model = (privet.folder / f"model{rows}").read_bytes()
        header = model[: 8 + int.from_bytes(model[:8], "little")]
        seen.append((done.stdout.partition(",")[2], done.stderr, header))
        assert b"visits" not in header
    assert seen[0] == seen[1] == seen[2]


def test_a_size_is_bought_when_none_is_declared_or_rows_are_filtered(privet):
    write_visits(privet, 'privacy_unit = "row"', rows=4000)
    preview = privet.json(*train(*ONE, "--dry-run"))
    answer = privet.json(*train(*ONE))
    assert set(answer) - set(preview) == {"entry"}
    assert preview["size"] is None
    assert (answer["size_source"], answer["epsilon"]) == ("bought", 1)
    assert abs(answer["size"] - 4000) < 700  # 21 noise scales: a chance below 1e-9.
    assert 0.95 < accounted(privet, answer) <= 0.97
    write_visits(privet, rows=4000, budget=None)
    answer = privet.json(*train(*ONE, "--where", "sex == f"))
    assert answer["size_source"] == "bought"
    assert abs(answer["size"] - 2000) < 800


def test_with_a_noise_multiplier_the_size_is_paid_on_top(privet):
    write_visits(privet, 'privacy_unit = "row"')
    flags = ("--noise-multiplier", 4, "--steps", 400, "--delta", "1e-5")
    answer = privet.json(*train(*flags, "--sample-rate", 0.25))
    assert answer["epsilon"] == pytest.approx(5.864 * 1.03, abs=2e-3)
    assert "--sample-rate" in privet.refusal(*train(*flags, "--batch-size", 250))


def test_people_are_the_unit(privet):
    lines = visit_lines(6000, rows_each=20)
    write_visits(privet, 'privacy_unit = "id"', lines=lines)
    answer = privet.json(*train("--epsilon", 20, "--delta", "1e-5"))
    assert abs(answer["size"] - 300) < 40
    assert (answer["max_rows"], answer["max_rows_source"]) == (16, "default")
    assert answer["privacy_unit"] == "id"
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] > 0.85


def test_bounds_of_features_dates_and_the_target_are_bought(privet):
    lines = [f"{line},2021-{row % 12 + 1:02}-01" for row, line in enumerate(visit_lines(3000))]
    lines[0] = "id,age,sex,dose,sick,seen"
    columns = (
        '[columns]\nage = { type = "number" }\ndose = { type = "number" }\nseen = { type = "date" }'
    )
    write_visits(privet, rows=3000, lines=lines, columns=columns)
    answer = privet.json(*train("--epsilon", 20, "--delta", "1e-5", target="dose"))
    bounds = answer["bought_bounds"]
    assert (bounds["age"]["upper"], bounds["dose"]["upper"]) == (128, 64)
    assert 18262 <= bounds["seen"]["lower"] < bounds["seen"]["upper"] == 18262 + 1024
    assert (answer["model"], answer["epsilon"]) == ("linear", 20)
    assert privet.json("evaluate", "model", "visits.toml")["rmse"] < 1.2


def test_a_holdout_is_scored_within_the_charge(privet):
    write_visits(privet, rows=5000)
    answer = privet.json(*train("--epsilon", 20, "--delta", "1e-5", "--holdout", 0.2))
    assert (answer["size"], answer["epsilon"]) == (4000, 20)
    assert answer["stages"]["holdout"]["epsilon"] == 2
    scores = answer["holdout"]
    assert 0.85 < scores["low"] < scores["accuracy"] < scores["high"] < 1
    assert scores["auc"] > 0.9
    assert privet.json("show", "visits.toml", 1)["holdout"] == scores
    public = privet.run("budget", "visits.toml", "--json").stdout
    assert "holdout_key" not in public + (privet.folder / "model").read_text("latin1")


def test_a_holdout_is_not_trained_on(privet):
    """Each row has its own category and a random label, so only memory can predict it."""
    labels = [line.rpartition(",")[2] for line in visit_lines(400)[1:]]
    columns = f'[columns]\nsick = {{ categories = ["no", "yes"] }}\nid.categories = {[*range(400)]}'
    lines = ["id,sick", *(f"{row},{label}" for row, label in enumerate(labels))]
    write_visits(privet, rows=400, lines=lines, columns=columns, budget="inf")
    flags = ("--features", "id", "--holdout", 0.5, "--insecure-seed", 1)
    answer = privet.json(*train("--epsilon", "inf", *flags))
    assert answer["holdout"]["accuracy"] < 0.6
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] > 0.7


@pytest.mark.parametrize("flags", [ONE, (*EXAMPLE, "--delta", "1e-5")])
def test_a_renyi_ledger_pays_for_every_stage(privet, flags):
    write_visits(privet, budget=None)
    privet.run("init", "visits.toml", "--epsilon", 40, "--delta", "1e-5", "--composition", "renyi")
    assert privet.json(*train(*flags, "--holdout", 0.1))["private"]
    assert privet.json(*train(*ONE, "--where", "age > 10"))["size_source"] == "bought"


def test_missing_cells_are_features_and_missing_targets_are_skipped(privet):
    lines = ["age,sex,dose,sick", *[",f,1,yes", "50,,1,yes", "50,f,1,no", "50,f,1,"] * 100]
    write_visits(privet, rows=400, lines=lines, budget="inf")
    privet.run(*train("--epsilon", "inf"))
    scores = privet.json("evaluate", "model", "visits.toml")
    assert (scores["rows"], scores["accuracy"]) == (300, 1)


def test_a_seed_repeats_a_run_on_a_non_private_ledger_alone(privet):
    write_visits(privet, budget="inf")
    for out, seed in (("a", 1), ("b", 1), ("c", 2)):
        answer = privet.json(*train(*ONE, "--model", "mlp:8", "--insecure-seed", seed, out=out))
        assert answer["private"] is False
    a, b, c = ((privet.folder / name).read_bytes() for name in "abc")
    assert a == b != c
    exact = privet.json(*train("--epsilon", "inf"))
    assert (exact["epsilon"], exact["max_grad_norm"], exact["noise_std_sum"]) == ("inf", "inf", 0)
    clipped = privet.json(*train("--noise-multiplier", 0, "--max-grad-norm", 0.5))
    assert (clipped["epsilon"], clipped["max_grad_norm"]) == ("inf", 0.5)


def test_a_name_writes_the_same_model_again_for_free(privet):
    write_visits(privet)
    first = privet.json(*train(*ONE, "--name", "risk"))
    again = privet.json(*train(*ONE, "--name", "risk", "--threads", 1, out="copy"))
    assert again == {**first, "replayed": True}
    assert (privet.folder / "copy").read_bytes() == (privet.folder / "model").read_bytes()
    assert "another request" in privet.refusal(*train(*ONE, "--name", "risk", "--steps", 5))
    privet.run(*train(*ONE, out="fresh"))
    assert (privet.folder / "fresh").read_bytes() != (privet.folder / "model").read_bytes()
    assert len(entries(privet)) == 2


def test_layers_come_from_a_file_and_adam_trains_them(privet):
    write_visits(privet, rows=3000)
    layers = ['type = "dense"\noutputs = 8', 'type = "layer_norm"', 'type = "gelu"']
    privet.write("net.toml", "".join(f"[[layer]]\n{layer}\n" for layer in layers))
    flags = ("--epsilon", 10, "--delta", "1e-5", "--model", "net.toml")
    answer = privet.json(*train(*flags, "--optimizer", "adam", "--schedule", "cosine"))
    assert (answer["model"], answer["optimizer"]) == ("custom", "adam")
    assert privet.json("evaluate", "model", "visits.toml")["accuracy"] > 0.85
    assert "not a model" in privet.refusal(*train(*flags, out="net.toml"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (train(*ONE, target="height"), "height"),
        (train(*ONE, "--features", "age,height"), "height"),
        (train(*ONE, "--colour", "red"), "--colour"),
        (train("--epsilon", "much", "--delta", "1e-5"), "--epsilon"),
        (train("--epsilon", 0, "--delta", "1e-5"), "--epsilon"),
        (train("--epsilon", 1), "--delta"),
        (train("--delta", "1e-5"), "--epsilon"),
        (train("--epsilon", "inf"), "private"),
        (train("--noise-multiplier", 0), "private"),
        (train(*ONE, "--insecure-seed", 1), "seed"),
        (train(*ONE, "--noise-multiplier", 1), "not both"),
        (train(*ONE, "--epochs", 1, "--steps", 1), "not both"),
        (train(*ONE, "--batch-size", 1001), "--batch-size"),
        (train(*ONE, "--sample-rate", 1.5), "--sample-rate"),
        (train(*ONE, "--sample-rate", "1e-6", "--epochs", 100), "steps"),
        (train(*ONE, "--max-grad-norm", 0), "--max-grad-norm"),
        (train(*ONE, "--holdout", 1), "--holdout"),
        (train(*ONE, "--optimizer", "lion"), "sgd or adam"),
        (train(*ONE, "--model", "cnn"), "image"),
        (train(*ONE, "--model", "linear"), "logistic"),
        (train(*ONE, "--ledger", "absent.ledger"), "absent.ledger"),
        (train(*ONE, "--resume"), "no such request"),
        (train(*ONE, out="absent/model"), "absent/model"),
        (train(*ONE, "--model", "mlp:12000,12000"), "parameters"),
        (train(*ONE, "--ledger", "absent.ledger", out="visits.ledger"), "is a ledger"),
        (train(*ONE, out="visits.csv"), "visits.csv"),
        (train(*ONE, out="visits.ledger"), "visits.ledger"),
        (("train", "visits.toml", "--target", "sick", *ONE), "--out"),
        (("train", "absent.toml", "--target", "sick", "--out", "model", *ONE), "absent.toml"),
    ],
)
def test_bad_requests_are_refused_and_cost_nothing(privet, arguments, cause):
    write_visits(privet)
    assert cause in privet.refusal(*arguments)
    assert entries(privet) == []


def test_bad_data_and_an_empty_budget_cost_nothing(privet):
    write_visits(privet, lines=[*visit_lines(10), "p,secret,f,1,no"], budget=2)
    message = privet.refusal(*train(*ONE))
    assert "line 12" in message
    assert "secret" not in message
    privet.refusal(*train("--epsilon", 3, "--delta", "1e-5"), code=3)
    (privet.folder / "visits.csv").unlink()
    assert "visits.csv" in privet.refusal(*train(*ONE))
    assert entries(privet) == []


@pytest.mark.usefixtures("real_data")
def test_adult_needs_no_tuning(privet):
    """Seeded, so that it cannot fail by chance; the noise is the same as for a private ledger."""
    privet.run("init", "adult-train.toml", "--epsilon", "inf")
    accuracies = []
    for seed in range(5):
        flags = ("--target", "income", "--out", "model", "--insecure-seed", seed)
        privet.run("train", "adult-train.toml", *flags, *ONE)
        accuracies.append(privet.json("evaluate", "model", "adult-test.toml")["accuracy"])
    assert statistics.mean(accuracies) >= 0.852
