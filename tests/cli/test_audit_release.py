"""`audit release`, on dataset files whose source does not exist."""

import pytest

DECLARATIONS = """
source = "absent.csv"
privacy_unit = "patient"
[columns]
age = { bounds = [0, 100] }
cost = { type = "number" }
sex = { categories = ["female", "male"] }
clinic = { type = "text" }
"""


@pytest.fixture
def audit(privet):
    privet.write("visits.toml", DECLARATIONS)
    return lambda flags, seed=1: f"audit release visits.toml --insecure-seed {seed} {flags}".split()


def test_a_count_is_about_as_private_as_it_claims(privet, audit):
    # A 95% bound may pass the truth for one seed in twenty; audit_test tests that rate.
    answer = privet.json(*audit("count --max-rows 2 --epsilon 1 --trials 2000", seed=4))
    assert (answer["epsilon"], answer["verdict"], answer["trials"]) == (1, "consistent", 2000)
    assert answer["epsilon_lower"] > 0.6
    assert [path.name for path in privet.folder.iterdir()] == ["visits.toml"]


@pytest.mark.parametrize(
    "flags",
    [
        "sum cost",
        "stddev age --max-rows 1",
        "median age --max-rows 1",
        "quantile age --q 0.25,0.75 --max-rows 1",
        "distinct clinic --max-rows 2",
        "mean age --by clinic --max-rows 1 --delta 1e-6",
        "sum age --by sex --max-rows 1 --mechanism gaussian --delta 1e-6",
    ],
)
def test_every_kind_of_release_can_be_audited(privet, audit, flags):
    answer = privet.json(*audit(f"{flags} --epsilon 3 --trials 300"))
    assert answer["verdict"] == "consistent"
    assert answer["auc"] > 0.55


def test_the_claim_of_error_is_the_epsilon_that_it_finds(privet, audit):
    flags = "count --max-rows 1 --error 4"
    planned = privet.json("release", "visits.toml", *flags.split(), "--dry-run")
    assert privet.json(*audit(f"{flags} --trials 300"))["epsilon"] == planned["epsilon"]


def test_an_exact_release_leaks(privet, audit):
    assert "leaks" in privet.run(*audit("count --max-rows 1 --epsilon inf --trials 200")).stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("count --epsilon 1 --trials 3", "--trials"),
        ("count --epsilon 1 --max-rows 5000", "--max-rows"),
        ("count --epsilon 1 --where age>60 --where age<50", "nothing to audit"),
        ("sum weight --epsilon 1", "weight"),
    ],
)
def test_bad_requests_are_refused(privet, audit, flags, cause):
    assert cause in privet.refusal(*audit(flags))
