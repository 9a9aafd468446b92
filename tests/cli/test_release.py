"""`release`, as an analyst uses it. Exact answers come from a ledger with no limits."""

import csv
import json
import math
import statistics

import pyarrow.parquet
import pytest

COLUMNS = """
[columns]
sex = { categories = ["male", "female", "none"] }
payor = { categories = ["state"], other = "other" }
clinic = { type = "text" }
age = { bounds = [0, 100] }
cost = { type = "number" }
seen = { type = "date", bounds = [2020-01-01, 2020-02-29] }
month = { from = "seen", period = "month" }
"""


def visits():
    """2,000 people with one to three visits, and one who is alone at a clinic."""
    rows = [
        {
            "id": f"p{person}",
            "sex": ["female", "male", ""][person % 7 % 3],
            "payor": ["state", "private", ""][person % 3],
            "clinic": ["west", "=east", "North, 2"][(person + visit) % 3],
            "age": person % 90 if person % 10 else "",
            "cost": 100 + (person * 37 + visit) % 400,
            "seen": f"2020-0{1 + visit % 2}-{1 + person % 28:02}",
        }
        for visit in range(3)
        for person in range(2000)
        if visit <= person % 3
    ]
    return [*rows, rows[1] | {"id": "loner", "clinic": "alone"}]


VISITS = visits()
AGES = [row["age"] for row in VISITS if row["age"] != ""]


class Clinic:
    def __init__(self, privet):
        self.privet = privet
        self.write_rows("visits-1.csv", VISITS[:2500])
        self.write_rows("visits-2.csv", VISITS[2500:])
        self.declare()

    def write_rows(self, name, rows):
        with (self.privet.folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, VISITS[0])
            writer.writeheader()
            writer.writerows(rows)

    def declare(self, keys="", columns=COLUMNS, init="--epsilon inf"):
        text = f'source = "visits-*.csv"\nprivacy_unit = "id"\n{keys}\n{columns}'
        self.privet.write("visits.toml", text)
        (self.privet.folder / "visits.ledger").unlink(missing_ok=True)
        self.privet.run("init", "visits.toml", *init.split())

    def release(self, words, *more):
        return self.privet.json("release", "visits.toml", *words.split(), *more)

    def values(self, words, *more):
        rows = self.release(f"{words} --epsilon inf", *more)["rows"]
        return {tuple(row["key"].values()): row["value"] for row in rows}

    def value(self, words, *more):
        [value] = self.values(words, *more).values()
        return value

    def refusal(self, words, *more):
        message = self.privet.refusal("release", "visits.toml", *words.split(), *more)
        assert self.privet.json("budget", "visits.toml")["entries"] == []
        return message

    def plan(self, *releases):
        self.privet.write("plan.toml", "".join(f"[[release]]\n{text}\n" for text in releases))


@pytest.fixture
def clinic(privet):
    return Clinic(privet)


def test_each_statistic_without_noise(clinic):
    assert clinic.value("count") == len(VISITS)
    assert clinic.value("count age") == len(AGES)
    assert clinic.value("count --units") == 2001
    assert clinic.value("sum cost") == sum(row["cost"] for row in VISITS)
    assert clinic.value("mean age") == pytest.approx(statistics.mean(AGES), rel=1e-12)
    assert clinic.value("variance age") == pytest.approx(statistics.pvariance(AGES), rel=1e-12)
    assert clinic.value("stddev age") == pytest.approx(statistics.pstdev(AGES), rel=1e-12)
    assert clinic.value("median age") == statistics.median(AGES)
    assert clinic.value("distinct clinic") == 4
    assert clinic.value("distinct sex") == 2
    assert clinic.value("distinct age") == len(set(AGES))
    ordered = sorted(AGES)
    assert clinic.values("quantile age --q 0.9,1/3") == {
        (1 / 3,): ordered[len(AGES) // 3],
        (0.9,): ordered[len(AGES) * 9 // 10],
    }
    [row] = clinic.release("proportion sex --of FEMALE --epsilon inf")["rows"]
    assert row["numerator"] == sum(visit["sex"] == "female" for visit in VISITS)
    assert row["denominator"] == sum(visit["sex"] != "" for visit in VISITS)
    assert row["value"] == row["numerator"] / row["denominator"]
    days = sorted(visit["seen"] for visit in VISITS)
    assert clinic.release("median seen --epsilon inf")["rows"][0]["date"] == days[len(days) // 2]


def test_declared_keys_all_appear_in_order_and_missing_keys_need_other(clinic):
    counts = clinic.values("count --by sex,payor")
    assert list(counts) == [(s, p) for s in ("male", "female", "none") for p in ("state", "other")]
    assert counts["none", "state"] == 0
    assert counts["male", "other"] == sum(
        row["sex"] == "male" and row["payor"] != "state" for row in VISITS
    )
    assert sum(counts.values()) == sum(row["sex"] != "" for row in VISITS)


def test_selected_keys_are_sorted_and_one_persons_key_stays_out(clinic):
    shown = ["=east", "North, 2", "west"]
    for words, method in [
        ("count --units --max-groups 3", "noisy count"),
        ("proportion sex --of male --max-rows 3", "optimal"),
        ("count --units --max-groups 20", "weighted gaussian"),
    ]:
        answer = clinic.release(f"{words} --by clinic --epsilon 2 --delta 1e-9")
        assert [row["key"]["clinic"] for row in answer["rows"]] == shown
        assert answer["key_selection"]["method"] == method
        assert 10 < answer["threshold"] < 60
        assert answer["delta"] == 1e-9
    assert list(clinic.values("count --by clinic,month"))[:3] == [
        ("=east", "2020-01"),
        ("North, 2", "2020-01"),
        ("North, 2", "2020-02"),
    ]
    words = ["release", "visits.toml", "histogram", "clinic", "--epsilon", 1, "--delta", 1e-9]
    assert "does not mean zero" in clinic.privet.run(*words).stdout


def test_caps_apply_across_files_and_after_the_filter(clinic):
    assert clinic.value("count --max-rows 1") == 2001
    assert clinic.value("count --max-rows 2") == 2001 + sum(
        person % 3 > 0 for person in range(2000)
    )
    february = sum(row["seen"] >= "2020-02" for row in VISITS)
    assert clinic.value("count --max-rows 1", "--where", "seen >= 2020-02-01") == february
    assert sum(clinic.values("count --by clinic --max-rows 3 --max-groups 1").values()) == 2001
    clinic.declare("max_rows = 2")
    answer = clinic.release("sum age --by sex --epsilon 1")
    assert (answer["max_rows"], answer["noise"]["sensitivity"]) == (2, 200)
    assert "bought" not in answer


def test_what_is_not_declared_is_bought_in_stages_and_printed(clinic):
    answer = clinic.release("mean cost --epsilon 2 --delta 1e-6 --insecure-seed 1")
    assert answer["stages"] == [
        {"label": "caps", "epsilon": 0.3, "delta": 0},
        {"label": "bounds", "epsilon": 0.3, "delta": 0},
        {"label": "answer", "epsilon": 1.4, "delta": 0},
    ]
    assert (answer["epsilon"], answer["delta"]) == (2, 0)
    assert answer["bought"] == {"max_rows": answer["max_rows"], "bounds": [0, 512]}
    assert 3 <= answer["max_rows"] <= 6
    assert answer["noise"]["scale"] == pytest.approx(answer["max_rows"] * 512 / 1.4)
    mean = statistics.mean(row["cost"] for row in VISITS)
    assert answer["rows"][0]["value"] == pytest.approx(mean, abs=5)
    assert clinic.privet.run("show", "visits.toml", 1).stdout.count("(bought)") == 2


def test_no_cap_is_bought_where_none_could_lower_the_noise(clinic):
    for words in ("count --units", "distinct payor"):
        answer = clinic.release(f"{words} --epsilon 1")
        assert (len(answer["stages"]), answer["noise"]["scale"]) == (1, 1)


def test_a_seed_repeats_the_caps_and_the_noise(clinic):
    def rows(seed):
        return clinic.release(f"sum cost --max-rows 1 --epsilon 1 --insecure-seed {seed}")["rows"]

    assert rows(5) == rows(5) != rows(6)


def test_gaussian_noise_is_used_where_it_has_less_error_and_only_then_is_delta_charged(clinic):
    clinic.declare("max_rows = 100")
    few = clinic.release("count --units --by sex --epsilon 1 --delta 1e-5")
    assert (few["noise"]["mechanism"], few["delta"]) == ("laplace", 0)
    edges = ",".join(map(str, range(101)))
    many = clinic.release(f"histogram age --edges {edges} --units --epsilon 1 --delta 1e-5")
    assert (many["noise"]["mechanism"], many["delta"]) == ("gaussian", 1e-5)
    assert many["noise"]["sensitivity"] == 10
    assert many["noise"]["scale"] == pytest.approx(37.30632, rel=1e-5)


@pytest.mark.parametrize("words", ["count", "sum age --by sex", "mean age --denominator 4000"])
def test_error_buys_the_least_epsilon_that_meets_it(clinic, words):
    clinic.declare("max_rows = 3")
    answer = clinic.release(f"{words} --error 20")
    row = answer["rows"][0]
    assert row["high"] - row["value"] <= 20 + 1e-9
    less = clinic.release(f"{words} --dry-run --epsilon {answer['epsilon'] * 0.999}")
    assert less["error"] > 20


def test_a_dry_run_needs_neither_data_nor_ledger(clinic):
    real = clinic.release("mean age --by clinic --max-rows 2 --epsilon 1 --delta 1e-6")
    for name in ("visits-1.csv", "visits-2.csv", "visits.ledger"):
        (clinic.privet.folder / name).unlink()
    dry = clinic.release("mean age --by clinic --max-rows 2 --epsilon 1 --delta 1e-6 --dry-run")
    assert set(real) - set(dry) == {"entry", "rows"}
    assert (dry["noise"], dry["threshold"]) == (real["noise"], real["threshold"])
    dry = clinic.release("sum cost --epsilon 1 --dry-run")
    assert dry["bought"] == {"max_rows": None, "bounds": None}
    assert dry["noise"]["scale"] is None
    assert dry["unit_noise"]["scale"] == pytest.approx(1 / 0.7)


def test_a_plan_is_one_charge_shared_by_weight(clinic):
    clinic.declare("max_rows = 3")
    clinic.plan(
        'statistic = "count"\nweight = 3\nwhere = "sex == female"\nname = "women"',
        'statistic = "count"\nby = ["sex"]\nmax_rows = 1',
    )
    answer = clinic.release("--plan plan.toml --epsilon 4000", "--where", "age < 50")
    women, by_sex = answer["releases"]
    young = [row for row in VISITS if row["age"] != "" and row["age"] < 50]
    assert women["rows"][0]["value"] == sum(row["sex"] == "female" for row in young)
    assert by_sex["rows"][0]["value"] == len({row["id"] for row in young if row["sex"] == "male"})
    assert women["noise"]["scale"] == by_sex["noise"]["scale"] == 0.001
    assert [release["name"] for release in answer["releases"]] == ["women", "2-count-by-sex"]
    assert len(clinic.privet.json("budget", "visits.toml")["entries"]) == 1


def test_a_plan_buys_a_lower_cap_for_many_groups_and_stores_what_it_shows(clinic):
    edges = list(range(101))
    clinic.plan(
        'statistic = "count"',
        f'statistic = "histogram"\ncolumn = "age"\nedges = {edges}\nby = "payor"\n'
        "weight = 0.01\nsuppress_below = 20",
    )
    answer = clinic.release("--plan plan.toml --epsilon 2 --insecure-seed 1")
    total, cells = answer["releases"]
    assert total["max_rows"] >= 3 > cells["max_rows"]
    assert cells["suppressed"] > 0
    assert clinic.privet.json("show", "visits.toml", 1) == answer


def test_noise_beyond_the_possible_range_leaves_a_real_interval(clinic):
    clinic.plan(*['statistic = "proportion"\ncolumn = "sex"\nof = "none"'] * 200)
    for release in clinic.release("--plan plan.toml --max-rows 1 --epsilon 20")["releases"]:
        [row] = release["rows"]
        assert row["high"] - row["low"] > 20 / row["denominator"]


def test_a_large_plan_composes_tightly(clinic):
    clinic.plan(*['statistic = "count"\nunits = true'] * 100)
    words = "--plan plan.toml --epsilon 4.7 --delta 1e-6 --dry-run"
    laplace = clinic.release(f"{words} --mechanism laplace")["releases"][0]["noise"]
    assert laplace["scale"] == pytest.approx(10, rel=0.03)  # Adding up would give 21.
    chosen = clinic.release(words)["releases"][0]["noise"]
    assert chosen["mechanism"] == "gaussian"
    assert chosen["std"] < laplace["std"]


def test_releases_of_a_plan_share_their_choice_of_keys(clinic):
    rows = [VISITS[1] | {"id": n, "clinic": f"c{n // 30}"} for n in range(3000)]
    clinic.write_rows("visits-2.csv", rows)
    clinic.plan(*(f'statistic = "{s}"\ncolumn = "age"\nby = "clinic"' for s in ("count", "median")))
    answer = clinic.release("--plan plan.toml --max-rows 1 --epsilon 1.2 --delta 1e-6")
    counts, medians = ([row["key"] for row in each["rows"]] for each in answer["releases"])
    assert counts == medians
    assert 10 < len(counts) < 95  # Each of 100 keys has about an even chance.


@pytest.mark.parametrize("parts", [1, 3])
@pytest.mark.parametrize(
    "words", ["count --max-rows 1", "mean cost --by clinic", "quantile age --q 0.2,0.8"]
)
def test_a_renyi_ledger_can_be_spent_whole(clinic, parts, words):
    clinic.declare(init="--epsilon 3 --delta 3e-6 --composition renyi")
    for _ in range(parts):
        assert clinic.release(f"{words} --epsilon {3 / parts} --delta {3e-6 / parts:.0e}")["rows"]


def test_post_processing_leaves_the_stored_answer_alone(clinic):
    words = "histogram age --edges 90,92,94,96,98,100 --by sex --max-rows 1 --epsilon 0.1 --name h"
    raw = clinic.release(words)["rows"]
    assert min(row["low"] for row in raw) < 0
    raised = clinic.release(f"{words} --nonnegative")
    assert raised["replayed"]
    assert [row["value"] for row in raised["rows"]] == [max(row["value"], 0) for row in raw]
    kept = clinic.privet.json("show", "visits.toml", "h", "--suppress-below", 1)
    assert kept["rows"] == [row for row in raw if row["value"] >= 1]
    assert kept["suppressed"] == len(raw) - len(kept["rows"])
    means = clinic.release("mean age --by sex --epsilon inf --suppress-below 100")["rows"]
    assert [row["key"]["sex"] for row in means] == ["male", "female"]


def test_show_and_report_hide_what_the_release_hid_and_lose_nothing(clinic):
    run = clinic.privet.json
    first = clinic.release("count --by sex --epsilon inf --suppress-below 100")
    assert first["suppressed"] == 1
    assert run("show", "visits.toml", 1) == first
    assert run("show", "visits.toml", 1, "--suppress-below", 0) == first
    [entry] = run("report", "visits.toml", "--out", "report.html")["entries"]
    assert entry["answer"]["rows"] == first["rows"]
    assert len(run("show", "visits.toml", 1, "--as-drawn")["rows"]) == len(first["rows"]) + 1


def test_out_writes_what_is_printed(clinic):
    folder = clinic.privet.folder
    words = "mean age --by clinic --max-rows 3 --epsilon 1 --delta 1e-9 --name m --out"
    answer = clinic.release(words, "m.json")
    assert json.loads((folder / "m.json").read_text()) == answer
    flat = [row.pop("key") | row for row in answer["rows"]]
    clinic.release(words, "m.parquet")
    assert pyarrow.parquet.read_table(folder / "m.parquet").to_pylist() == flat
    clinic.release(words, "m.csv")
    lines = list(csv.DictReader((folder / "m.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [line["clinic"] for line in lines] == ["'=east", "North, 2", "west"]
    assert [float(line["value"]) for line in lines] == [row["value"] for row in flat]

    clinic.plan('statistic = "count"\nname = "all"', 'statistic = "median"\ncolumn = "age"')
    clinic.release("--plan plan.toml --epsilon 1 --out tables/")
    names = sorted(path.name for path in (folder / "tables").iterdir())
    assert names == ["2-median-age.csv", "all.csv", "answer.json"]


@pytest.mark.parametrize("categories", [[1, 2.5, "rest"], ["rest", 1, 2.5]])
def test_out_writes_keys_that_are_numbers_beside_a_word_for_the_others(privet, categories):
    privet.write("codes.csv", "code\n1\n2.5\n2.5\n7\n8\n9\n")
    privet.write(
        "codes.toml",
        f'source = "codes.csv"\nprivacy_unit = "row"\n[columns]\n'
        f'code = {{ categories = {categories}, other = "rest" }}',
    )
    privet.run("init", "codes.toml", "--epsilon", "inf")
    privet.run("release", "codes.toml", "count", "--by=code", "--epsilon=inf", "--out=n.parquet")
    rows = pyarrow.parquet.read_table(privet.folder / "n.parquet").to_pylist()
    assert {row["code"]: row["value"] for row in rows} == {"1": 1, "2.5": 2, "rest": 3}


def test_many_quantiles_rise_and_stay_near_the_truth(clinic):
    levels = [level / 100 for level in range(1, 100)]
    words = f"quantile age --max-rows 3 --epsilon 5 --q {','.join(map(str, levels))}"
    values = [row["value"] for row in clinic.release(f"{words} --insecure-seed 1")["rows"]]
    assert values == sorted(values)
    ordered = sorted(AGES)
    assert values == pytest.approx([ordered[math.floor(q * len(AGES))] for q in levels], abs=2.5)


@pytest.mark.parametrize(("on_invalid", "sensitivity"), [("error", 10), ("missing", 100)])
def test_a_required_cell_that_may_be_read_as_missing_can_move_a_sum_to_zero(
    privet, on_invalid, sensitivity
):
    privet.write(
        "ages.toml",
        'source = "ages.csv"\nprivacy_unit = "row"\nneighbours = "replace-one"\npublic_size = 9\n'
        f'on_invalid = "{on_invalid}"\n[columns]\nage = {{ bounds = [90, 100], required = true }}',
    )
    planned = privet.json("release", "ages.toml", "sum", "age", "--epsilon", 1, "--dry-run")
    assert planned["noise"]["sensitivity"] == sensitivity


def test_replace_one_needs_the_true_number_of_people(clinic):
    clinic.declare('neighbours = "replace-one"\npublic_size = 2000')
    assert "public_size" in clinic.refusal("count --units --epsilon 1")
    clinic.declare('neighbours = "replace-one"\npublic_size = 2001')
    assert clinic.release("count --units --epsilon 1")["epsilon"] == 0
    filtered = clinic.release("count --units --epsilon 1", "--where", "age < 50")
    assert filtered["noise"]["sensitivity"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--epsilon 1", "name a statistic"),
        ("mode age --epsilon 1", "no statistic 'mode'"),
        ("mean --epsilon 1", "needs a column"),
        ("mean weight --epsilon 1", "weight"),
        ("distinct id --epsilon 1", "count --units"),
        ("mean sex --epsilon 1", "needs a number column"),
        ("count", "--epsilon"),
        ("count --epsilon 1 --error 5", "either"),
        ("count --epsilon nan", "--epsilon"),
        ("count --epsilon 1 --by age", "Declare bins"),
        ("count --epsilon 1 --by sex,sex", "twice"),
        ("count --epsilon 1 --by clinic", "--delta"),
        ("count --epsilon 1 --mechanism gaussian", "--delta"),
        ("count --epsilon 1 --max-rows 0", "--max-rows"),
        ("count --epsilon 1 --q 0.5", "--q is for quantile"),
        ("count --epsilon 1 --where sex==x", "sex"),
        ("sum age --epsilon 1 --units", "--units is for"),
        ("mean age --epsilon 1 --denominator 0", "above 0"),
        ("proportion sex --epsilon 1", "--of"),
        ("proportion sex --epsilon 1 --of x", "sex"),
        ("quantile age --epsilon 1", "needs --q"),
        ("quantile age --epsilon 1 --q 50", "below 1"),
        ("median age --epsilon 1 --suppress-below 5", "noisy count"),
        ("histogram cost --epsilon 1", "--edges"),
        ("histogram age --epsilon 1 --edges 5,1", "edges"),
        ("count --error 5", "--max-rows"),
        ("mean age --error 5 --max-rows 1", "--denominator"),
        ("count --epsilon 1 --out a.xlsx", ".parquet"),
        ("count --epsilon 1 --out nowhere/a.csv", "nowhere"),
        ("count --epsilon 1 --out visits-1.csv", "visits-1.csv"),
        ("count --epsilon 1 --plan plan.toml", "belongs in each"),
        ("--epsilon 1 --plan absent.toml", "absent.toml"),
    ],
)
def test_a_bad_request_names_its_cause_and_costs_nothing(clinic, words, cause):
    assert cause in clinic.refusal(words)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ('statistic = "count"\nepsilon = 1', "no key 'epsilon'"),
        ('statistic = "count"\nname = "../up"', "no slash"),
        ('statistic = "count"\nname = "ALL"', "also named"),
        ('statistic = "count"\nweight = 0', "above 0"),
        ('statistic = "count"\nunits = "yes"', "true or false"),
    ],
)
def test_a_bad_plan_names_the_release(clinic, second, cause):
    clinic.plan('statistic = "count"\nname = "all"', second)
    message = clinic.refusal("--plan plan.toml --epsilon 1")
    assert "plan.toml, release 2" in message
    assert cause in message


@pytest.mark.parametrize("bounds", ["[nan, 1]", "[0, inf]", "[5, 1]", "[-1e308, 1e308]"])
def test_impossible_bounds_are_refused(clinic, bounds):
    path = clinic.privet.folder / "visits.toml"
    path.write_text(path.read_text().replace("[0, 100]", bounds))
    assert "bounds" in clinic.privet.refusal("release", "visits.toml", "sum", "age", "--epsilon", 1)


def test_a_bad_cell_that_only_the_last_stage_needs_costs_nothing(clinic):
    clinic.write_rows("visits-3.csv", [VISITS[1] | {"age": "secret"}])
    message = clinic.refusal("mean age --epsilon 1")
    assert "line 2" in message
    assert "secret" not in message


def test_codes_come_from_the_dataset_file_and_not_from_a_parquet_dictionary(privet):
    sexes = pyarrow.array(["none", "female", "female"]).dictionary_encode()
    pyarrow.parquet.write_table(pyarrow.table({"sex": sexes}), privet.folder / "rows.parquet")
    sex = COLUMNS.partition("payor")[0]
    privet.write("rows.toml", f'source = "rows.parquet"\nprivacy_unit = "row"\n{sex}')
    privet.run("init", "rows.toml", "--epsilon", "inf")
    rows = privet.json("release", "rows.toml", "histogram", "sex", "--epsilon", "inf")["rows"]
    assert [(row["key"]["sex"], row["value"]) for row in rows] == [
        ("male", 0),
        ("female", 2),
        ("none", 1),
    ]
