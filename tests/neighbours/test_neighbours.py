"""Everything that privet publishes depends on the data only through charged mechanisms.

One session of every public command runs on several tables, with the same random bits, in a build
of the program that tapes each call of a mechanism (tape.cc). Against the first table:

- on a neighbour, answers differ only in the fields listed here;
- on a neighbour or on strangers, with each mechanism made to answer as it did for the first table,
  every byte of every output is the same. So intervals, plots, models and all else are functions of
  those answers and of public values;
- the mechanisms are then asked the same things and add the same noise, and a neighbour moves what
  they are given by no more than the sensitivity that was paid for.
"""

import json
import math
import os
import random
import shlex
import sqlite3
import struct
import subprocess
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("PRIVET_PROGRAM", ROOT / "build" / "bin" / "privet"))

NOISY = {"value", "low", "high", "count", "numerator", "denominator", "date"}
NOISY |= {"accuracy", "auc", "rmse", "model_sha256"}
FROM_A_BOUGHT_SIZE = {"size", "sample_rate", "steps", "epochs", "expected_batch_size"}
FROM_A_BOUGHT_SIZE |= {"noise_multiplier", "noise_std_sum", "noise_std_mean", "approximation"}
FROM_A_BOUGHT_SIZE |= {"max_grad_norm", "learning_rate"}

World = namedtuple("World", "unit neighbours composition")
WORLDS = [
    World("row", "add-remove", "basic"),
    World("row", "replace-one", "basic"),
    World("id", "add-remove", "renyi"),
    World("id", "replace-one", "basic"),
]

COLUMNS = """
[columns]
clinic = { type = "text" }
sex = { categories = ["f", "m"], required = true }
age = { bounds = [0, 100], required = true }
lab = { bounds = [-5, 50] }
cost = { type = "number" }
seen = { type = "date", bounds = [2020-01-01, 2020-12-31] }
ward = { categories = ["a", "b", "c", "empty"], other = "other" }
sick = { categories = ["no", "yes"] }
"""

STATISTICS = [
    {"statistic": "count"},
    {"statistic": "count", "column": "lab"},
    {"statistic": "count", "units": True},
    {"statistic": "sum", "column": "age"},
    {"statistic": "sum", "column": "cost"},
    {"statistic": "mean", "column": "age"},
    {"statistic": "mean", "column": "lab", "where": ["sick == yes"]},
    {"statistic": "mean", "column": "lab", "denominator": 1000},
    {"statistic": "mean", "column": "seen"},
    {"statistic": "proportion", "column": "sick", "of": "yes"},
    {"statistic": "variance", "column": "age"},
    {"statistic": "stddev", "column": "cost"},
    {"statistic": "median", "column": "cost"},
    {"statistic": "quantile", "column": "lab", "q": [0.25, 0.75]},
    {"statistic": "quantile", "column": "age", "q": [k / 20 for k in range(4, 17)]},
    {"statistic": "distinct", "column": "ward"},
]
PLAN = [{**release, "by": by} for release in STATISTICS for by in ([], ["ward"], ["clinic"])]
PLAN += [
    {"statistic": "histogram", "column": "ward", "by": ["sex"]},
    {"statistic": "histogram", "column": "cost", "edges": [0, 100, 1000]},
    {"statistic": "histogram", "column": "clinic", "by": ["sex"], "units": True},
    {"statistic": "distinct", "column": "clinic"},
]

RELEASE = "release visits.toml --json"
TRAIN = "train visits.toml --json --epsilon 4 --delta 1e-7"
WHOLE_BATCHES = (
    f"{TRAIN} --target age --features sex,lab,ward --model mlp:4 --optimizer adam --holdout 0.2 "
    "--sample-rate 1 --steps 12 --max-grad-norm 0.5 --out age.model"
)
COUNT = f"{RELEASE} count --by clinic --max-rows 1 --epsilon 2 --delta 1e-7 --name clinics"
TREE = f"{RELEASE} quantile age --max-rows 1 --epsilon 8 --q 0.002,0.998"
TREE += "".join(f",{k / 20}" for k in range(4, 17))
SESSION = [
    f"{RELEASE} --plan plan.toml --epsilon 100 --delta 1e-7 --out tables --plot plan.svg",
    f"{COUNT} --out count.parquet --plot count.svg",
    f"{RELEASE} mean cost --by clinic --epsilon 8 --delta 1e-7 --mechanism gaussian --out m.json",
    f"{RELEASE} count --units --by clinic --max-rows {{many}} --epsilon 4 --delta 1e-7",
    f"{RELEASE} histogram ward --max-rows 1 --error 30 --nonnegative --out wards.csv",
    f"{TRAIN} --target sick --where 'age >= 18' --epochs 2 --out sick.model",
    f"TAPE_STOP=7 {WHOLE_BATCHES}",
    f"{WHOLE_BATCHES} --resume",
    "evaluate sick.model visits.toml --json --epsilon 1",
    "evaluate age.model visits.toml --json --epsilon 1 --where 'sex == f'",
    TREE,
]
# These call no mechanism.
AFTERWARDS = [
    COUNT,
    "show visits.toml 1",
    "show visits.toml clinics --suppress-below 200 --out large.csv",
    "show visits.toml 6 --out again.model",
    "show visits.toml 7",
    "show visits.toml 8",
    "export sick.model --onnx sick.onnx",
    "export age.model --onnx age.onnx --json",
    f"{RELEASE} mean lab --by sex --max-rows 1 --epsilon 1 --dry-run --plot noise.svg",
    "report visits.toml --out report.html --json --proposed next.toml --repeat 3",
]


def visit(clinic, sex, chance):
    age = chance.randint(0, 100)
    lab = chance.choice(["", *(f"{chance.uniform(-5, 60):.2f}" for _ in range(9))])
    seen = f"2020-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"
    sick = "yes" if age + chance.gauss(0, 20) > 50 else "no"
    cost, ward = chance.uniform(1, 900), chance.choice("abc")
    return f"{clinic},{sex},{age},{lab},{cost:.2f},{seen},{ward},{sick}"


def population(world, seed, times=1):
    """Rows in random order. A person's rows are alike, so no cap is a matter of luck for them."""
    chance = random.Random(seed)
    clinics = {"north": 400 * times, "west": 240 * times, "east": 150 * times}
    clinics |= {f"lone {seed} {number}": 1 for number in range(10)}
    rows = []
    for clinic, people in clinics.items():
        for person in range(people):
            row = f"{seed} {clinic} {person},{visit(clinic, 'mmf'[person % 3], chance)}"
            rows += [row] * (1 if world.unit == "row" else 1 + person // 3 % 3)
    chance.shuffle(rows)
    return rows


def tables(world):
    """A table, its neighbour, and strangers who have only the public values in common with it."""
    others = population(world, seed=1)
    # Beyond every bound and cap, with keys that nobody else has.
    outlier = [f"odd,own {row % 12},f,1e9,1e300,-1e15,2031-01-01,annex,no" for row in range(40)]
    outlier += [f"odd,east,f,100,50,1e6,2020-12-31,empty,{sick}" for sick in ("yes", "no", "")] * 9
    replaced = ["plain,west,m,-4,,3,,,yes"] * 5 if world.neighbours == "replace-one" else []
    strangers = population(world, seed=2, times=1 if replaced else 2)
    if world.unit == "row":  # A holdout goes by a row's place, so the row that differs is the last.
        return others + replaced[:1], others + outlier[:1], strangers + replaced[:1]
    return replaced + others, outlier + others, strangers + replaced


def plan_text(releases):
    return "".join(
        "[[release]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in each.items())
        for each in releases
    )


class Session:
    """Runs commands on a table in a new folder, and keeps all that anyone may see of it."""

    def __init__(self, folder, world, rows, commands, replaying=None, leak=""):
        self.folder, self.replaying, self.leak = folder, replaying, leak
        self.public, self.answers, self.tapes = {}, [], []
        (folder / "tapes").mkdir(parents=True)
        size = "public_size = 801" if world.neighbours == "replace-one" else ""
        inputs = {
            "visits.csv": "\n".join(["id,clinic,sex,age,lab,cost,seen,ward,sick", *rows, ""]),
            "visits.toml": f'source = "visits.csv"\nprivacy_unit = "{world.unit}"\n'
            f'neighbours = "{world.neighbours}"\n{size}\n{COLUMNS}',
            "plan.toml": plan_text(PLAN),
            "next.toml": plan_text(STATISTICS[:1]),
        }
        for name, text in inputs.items():
            (folder / name).write_text(text)
        self.hidden = {*inputs, "visits.ledger"}
        init = f"init visits.toml --epsilon 150 --delta 1e-5 --composition {world.composition}"
        self.run("init", init)
        for number, command in enumerate(commands):
            printed = self.run(str(number), command.format(many=1 if world.unit == "row" else 40))
            self.public[f"what '{command}' prints ({number})"] = printed
            self.answers.append(json.loads(printed) if printed.startswith(b"{") else {})
            self.tapes.append(read_tape(folder / "tapes" / str(number)))
        self.keep_files("**/*")

    def run(self, tape, command):
        words = shlex.split(command)
        steering = {"TAPE_OUT": f"tapes/{tape}", "TAPE_LEAK": self.leak}
        if self.replaying:
            steering["TAPE_IN"] = str(self.replaying.folder / "tapes" / tape)
        if words[0].startswith("TAPE_STOP="):
            steering["TAPE_STOP"] = words.pop(0).removeprefix("TAPE_STOP=")
        done = subprocess.run(
            [PROGRAM.with_name("privet_taped"), *words],
            cwd=self.folder,
            env=os.environ | steering,
            capture_output=True,
        )
        assert done.returncode == ("TAPE_STOP" in steering), f"{command}: {done.stderr.decode()}"
        self.keep_files("*.checkpoint")
        return done.stdout

    def keep_files(self, pattern):
        for path in self.folder.glob(pattern):
            name = str(path.relative_to(self.folder))
            if path.is_file() and name not in self.hidden and not name.startswith("tapes"):
                self.public[name] = path.read_bytes()
                if path.suffix == ".checkpoint":
                    self.public[name] = self.public[name].replace(self.last_identity(), b"")

    def last_identity(self):
        """SQLite draws it, from nothing that privet gives."""
        with closing(sqlite3.connect(self.folder / "visits.ledger")) as ledger:
            return (
                ledger.execute("SELECT identity, max(number) FROM entries").fetchone()[0].encode()
            )


Call = namedtuple("Call", "mechanism terms exact noisy")


def read_tape(path):
    lines = [line.split("|") for line in path.read_text().splitlines()] if path.exists() else []
    return [
        Call(mechanism, terms.split(), [*map(int, exact.split())], [*map(int, noisy.split())])
        for mechanism, terms, exact, noisy in lines
    ]


def outputs_that_differ(one, other):
    names = one.public.keys() | other.public.keys()
    return {name for name in names if one.public.get(name) != other.public.get(name)}


def fields_that_differ(one, other, field=None):
    """The innermost keys of what differs. Within a row's `key`, that is `key` itself."""
    if field != "key" and isinstance(one, dict) and list(one) == list(other):
        return {found for key in one for found in fields_that_differ(one[key], other[key], key)}
    if isinstance(one, list) and len(one) == len(other):
        return {
            found
            for pair in zip(one, other, strict=True)
            for found in fields_that_differ(*pair, field)
        }
    return set() if one == other else {field}


def floats(bits):
    return struct.unpack(f"{len(bits)}f", struct.pack(f"{len(bits)}I", *bits))


Runs = namedtuple("Runs", "world first neighbour replayed_neighbour replayed_strangers")


@pytest.fixture(scope="module", params=WORLDS, ids=lambda world: "-".join(world))
def runs(request, tmp_path_factory):
    world, folder = request.param, tmp_path_factory.mktemp("neighbours")
    table, neighbour, strangers = tables(world)
    whole = SESSION + AFTERWARDS
    with ThreadPoolExecutor() as pool:
        live = pool.submit(Session, folder / "live", world, neighbour, SESSION)
        first = Session(folder / "first", world, table, whole)
        near = pool.submit(Session, folder / "near", world, neighbour, whole, first)
        far = Session(folder / "far", world, strangers, whole, first)
    return Runs(world, first, live.result(), near.result(), far)


def test_the_session_reaches_every_mechanism_and_kind_of_output(runs):
    mechanisms = {"totals", "total", "quantiles", "votes", "counts", "gradient"}
    mechanisms |= {"cap", "weights"} if runs.world.unit == "id" else set()
    assert {call.mechanism for tape in runs.first.tapes for call in tape} == mechanisms
    assert not any(runs.first.tapes[len(SESSION) :])
    suffixes = {".csv", ".parquet", ".json", ".svg", ".model", ".checkpoint", ".onnx", ".html"}
    assert suffixes <= {Path(name).suffix for name in runs.first.public}
    assert [row["key"]["clinic"] for row in runs.first.answers[1]["rows"]] == [
        "east",
        "north",
        "west",
    ]
    assert runs.first.answers[0]["private"] is True


def test_with_the_same_bits_a_neighbour_changes_only_noisy_fields(runs):
    changed = set()
    for command, one, other in zip(
        SESSION, runs.first.answers, runs.neighbour.answers, strict=False
    ):
        allowed = NOISY | (FROM_A_BOUGHT_SIZE if one.get("size_source") == "bought" else set())
        assert fields_that_differ(one, other) <= allowed, command
        changed |= fields_that_differ(one, other)
    assert "value" in changed


def test_with_the_same_noisy_values_every_byte_is_the_same(runs):
    assert outputs_that_differ(runs.first, runs.replayed_neighbour) == set()
    assert outputs_that_differ(runs.first, runs.replayed_strangers) == set()


def paired_calls(one, other, *mechanisms):
    return [pair for pair in zip(one, other, strict=True) if pair[0].mechanism in mechanisms]


def gaps(one, other):
    return [a - b for a, b in zip(one, other, strict=True)]


def test_no_table_changes_the_noise(runs):
    for other in (runs.replayed_neighbour, runs.replayed_strangers):
        for tapes in zip(runs.first.tapes, other.tapes, strict=True):
            for first, second in paired_calls(*tapes, "totals", "total"):
                assert gaps(first.noisy, first.exact) == gaps(second.noisy, second.exact)


def test_a_neighbour_moves_no_total_by_more_than_its_sensitivity(runs):
    most = 0
    for tapes in zip(runs.first.tapes, runs.replayed_neighbour.tapes, strict=True):
        for one, other in paired_calls(*tapes, "totals"):
            moved = gaps(one.exact, other.exact)
            l1, l2 = int(one.terms[1]), float(one.terms[2])
            assert sum(map(abs, moved)) <= l1
            assert math.hypot(*moved) <= l2
            most = max(most, sum(map(abs, moved)) / l1)
    assert most == 1


def test_a_neighbour_moves_a_tree_of_counts_by_no_more_than_its_sensitivity(runs):
    at = SESSION.index(TREE)
    counts = paired_calls(runs.first.tapes[at], runs.replayed_neighbour.tapes[at], "total")
    moved = sum(abs(one.exact[0] - other.exact[0]) for one, other in counts)
    assert 1 < moved <= runs.first.answers[at]["noise"]["sensitivity"]


def test_a_neighbour_moves_no_gradient_by_more_than_the_clip_norm(runs):
    at = SESSION.index(f"{WHOLE_BATCHES} --resume")
    answer = runs.first.answers[at]
    units = 1 if runs.world.neighbours == "add-remove" else 2
    limit = units * answer["max_grad_norm"] / answer["expected_batch_size"]
    steps = paired_calls(runs.first.tapes[at], runs.replayed_neighbour.tapes[at], "gradient")
    moved = [math.dist(floats(one.exact), floats(other.exact)) for one, other in steps]
    assert len(steps) == 12 - 7
    assert 0.3 * limit < max(moved) <= limit
    assert all(one.noisy != one.exact for one, _ in steps)


@pytest.mark.parametrize(
    ("leak", "command", "telling"),
    [
        (
            "width",
            f"{RELEASE} proportion sick --of no --max-rows 3 --epsilon 0.1 --out out.csv",
            "out.csv",
        ),
        ("weight", WHOLE_BATCHES, "age.model"),
    ],
    ids=["width", "weight"],
)
def test_a_planted_leak_is_found(tmp_path, leak, command, telling):
    world = WORLDS[-1]
    table, neighbour, _ = tables(world)
    first = Session(tmp_path / "first", world, table, [command], leak=leak)
    other = Session(tmp_path / "other", world, neighbour, [command], first, leak)
    assert telling in outputs_that_differ(first, other)
