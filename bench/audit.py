"""Measures the audits on Fashion-MNIST, and sets them beside PyTorch, Opacus and Privacy Meter.

    python bench/audit.py [strength] [canaries] [plain] [private] [--privacy-meter FOLDER]

The parts `plain` and `private` run Privacy Meter's own code, so they need a checkout of
github.com/privacytrustlab/ml_privacy_meter that has both of its attacks:

    git checkout 0b8cb7a && git checkout 67911e5 -- benchmark/main.py
"""

import argparse
import ast
import contextlib
import gzip
import io
import itertools
import json
import runpy
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import CORES, hardware, print_table, run_json
from opacus import PrivacyEngine
from scipy.stats import norm
from sklearn.metrics import auc, roc_auc_score, roc_curve
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

FASHION = Path("/usr/share/datasets/fashion-mnist")
HIDDEN = 256
REFERENCES = 16
RMIA_SLOPE = 0.3  # Privacy Meter's default.
DATASET_FILE = """\
privacy_unit = "row"
public_size = {size}
source = {{ image = "{name}-images.npy", label = "{name}-labels.npy" }}
[columns]
image = {{ shape = [1, 28, 28], bounds = [0, 255] }}
label = {{ categories = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9] }}
"""
PLAIN = "--epsilon inf"
PRIVATE = "--epsilon 1 --delta 1e-5"

Answer = dict[str, Any]


@dataclass
class Split:
    """Images in random order. The first `size` are the members, and the next are not."""

    folder: Path
    size: int

    def __post_init__(self) -> None:
        def read(name: str, header: int) -> np.ndarray:
            return np.frombuffer(gzip.decompress((FASHION / name).read_bytes())[header:], np.uint8)

        chosen = np.random.default_rng().permutation(60_000)[: 2 * self.size]
        self.images = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28)[chosen]
        self.labels = read("train-labels-idx1-ubyte.gz", 8)[chosen]
        self.members, self.others = self.folder / "members.toml", self.folder / "others.toml"
        for path, part in ((self.members, np.s_[: self.size]), (self.others, np.s_[self.size :])):
            np.save(self.folder / f"{path.stem}-images.npy", self.images[part])
            np.save(self.folder / f"{path.stem}-labels.npy", self.labels[part])
            path.write_text(DATASET_FILE.format(name=path.stem, size=self.size))
        privet(f"init {self.members} {PLAIN}")

    def train(self, flags: str) -> Answer:
        model = f"--target label --model mlp:{HIDDEN} --out {self.folder}/model"
        return privet(f"train {self.members} {model} {flags}")

    def audit(self, flags: str = "") -> Answer:
        groups = f"--members {self.members} --non-members {self.others}"
        return privet(f"audit model {self.folder}/model {groups} {flags}")


def privet(line: str) -> Answer:
    start = time.perf_counter()
    answer: Answer = run_json("privet", *line.split(), "--json")
    return {**answer, "seconds": time.perf_counter() - start}


def attack_row(model: str, answer: Answer) -> list[object]:
    """The last cell asks whether the intervals reach down to the allowed curve at every rate."""
    allowed = answer.get("max_tpr", {})
    under = all(answer["tpr_interval"][rate][0] <= most for rate, most in allowed.items())
    return [
        model,
        answer["attack"],
        answer["references"],
        f"{answer['auc']:.3f}",
        *(f"{100 * rate:.2f}%" for rate in answer["tpr"].values()),
        f"{answer['epsilon_lower']:.2f}",
        answer["verdict"],
        f"{answer['seconds']:.1f}",
        under if allowed else "",
    ]


def strength(folder: Path) -> None:
    split = Split(folder, 5000)
    split.train(f"{PLAIN} --epochs 60")
    rows = [attack_row("overfitted", split.audit(flags)) for flags in ("--attack loss", "")]
    split.train(PRIVATE)
    rows.append(attack_row("epsilon 1", split.audit()))
    header = ["model", "attack", "references", "AUC", "at 0.1%", "at 1%", "at 10%"]
    print_table([*header, "epsilon_lower", "verdict", "seconds", "under the curve"], rows)


def canaries(folder: Path) -> None:
    dataset = Split(folder, 60_000).members
    flags = "--target label --model mlp:512,256 --epsilon 4 --delta 1e-5"
    answer = privet(f"audit training {dataset} {flags}")
    row = [answer["steps"], answer["members"] + answer["non_members"], answer["verdict"]]
    figures = (answer["epsilon_lower"], answer["gaussian"]["epsilon"], answer["seconds"])
    print_table(
        ["steps", "canaries", "verdict", "epsilon_lower", "if Gaussian", "seconds"],
        [[*row, *(f"{figure:.2f}" for figure in figures)]],
    )


def torch_losses(split: Split, inside: np.ndarray, recipe: Answer, mode: str | None) -> np.ndarray:
    """Trains one model by privet's recipe, with batches cut from tensors, and scores all images."""
    images = torch.from_numpy(split.images).flatten(1) / 127.5 - 1
    labels = torch.from_numpy(split.labels).long()
    network = nn.Sequential(nn.Linear(784, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, 10))
    model, criterion = network, nn.CrossEntropyLoss()
    rate, batch = recipe["learning_rate"], round(recipe["expected_batch_size"])
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    if mode:
        made = PrivacyEngine().make_private(
            module=model,
            optimizer=torch.optim.SGD(model.parameters(), rate),
            criterion=criterion,
            data_loader=DataLoader(TensorDataset(torch.zeros(split.size)), batch),
            noise_multiplier=recipe["noise_multiplier"],
            max_grad_norm=recipe["max_grad_norm"],
            grad_sample_mode=mode,
            poisson_sampling=False,
        )
        model, optimizer, criterion = made[:3]
    rows = torch.from_numpy(np.flatnonzero(inside))
    epochs = (torch.split(rows[torch.randperm(len(rows))], batch) for _ in itertools.count())
    for chosen in itertools.islice(itertools.chain.from_iterable(epochs), recipe["steps"]):
        optimizer.zero_grad()
        criterion(model(images[chosen]), labels[chosen]).backward()
        optimizer.step()
    with torch.no_grad():
        logits = network.eval()(images).double()
    own = logits.gather(1, labels[:, None])
    rivals = logits.scatter(1, labels[:, None], -torch.inf).logsumexp(1, keepdim=True)
    return np.asarray(np.logaddexp(0, (rivals - own).squeeze(1).numpy()))


def meter_rmia(meter: Path, losses: np.ndarray, inside: np.ndarray) -> float:
    """Its population is every tenth image, under the references that never saw it."""
    run_rmia = runpy.run_path(str(meter / "modules/mia/attacks/rmia.py"))["run_rmia"]
    chances = np.exp(-losses).T
    target, references, seen = chances[:, 0], chances[:, 1:], inside[1:].T
    unseen = references[~seen].reshape(len(target), -1)
    scores = run_rmia(target, references, seen, target[::10], unseen[::10], RMIA_SLOPE)
    return float(roc_auc_score(inside[0], scores))


def meter_lira(meter: Path, losses: np.ndarray, inside: np.ndarray) -> list[float]:
    """Online, offline, and online with one variance. They are a loop in a script, which is run."""
    script = ast.parse((meter / "benchmark/main.py").read_text())
    loop = next(
        node
        for node in ast.walk(script)
        if isinstance(node, ast.For) and ast.unparse(node.iter) == "all_alg_list"
    )
    odds = -np.log(np.expm1(losses))
    names: Answer = {"np": np, "norm": norm, "auc": auc, "roc_curve": roc_curve}
    names |= {"all_fpr_list": [], "all_tpr_list": [], "all_auc_list": []}
    names |= {"membership": inside[:1], "target_signal": odds[:1]}
    for name, side in (("in_signals", inside[1:].T), ("out_signals", ~inside[1:].T)):
        names[name] = odds[1:].T[side].reshape(len(side), -1)
    online = "reference_in_out_logit_pdf"
    names["all_alg_list"] = [online, "reference_out_logits_percentile", online + "_fixed"]
    with contextlib.redirect_stdout(io.StringIO()):
        exec(ast.unparse(loop), names)
    return list(names["all_auc_list"])


def print_agreement(folder: Path, meter: Path, losses: np.ndarray, inside: np.ndarray) -> None:
    pairs = zip(losses.tolist(), inside.tolist(), strict=True)
    signals = folder / "losses.json"
    signals.write_text(json.dumps([{"losses": a, "inside": b} for a, b in pairs]))
    ours = run_json("audit_bench", signals, RMIA_SLOPE)
    online, offline, pooled = meter_lira(meter, losses, inside)
    theirs = [online, offline, meter_rmia(meter, losses, inside), pooled]
    rows = zip(ours, ours.values(), theirs, strict=True)
    print_table(
        ["attack", "privet AUC", "Privacy Meter AUC"],
        [[name, f"{own:.4f}", f"{other:.4f}"] for name, own, other in rows],
    )


def race(folder: Path, meter: Path, flags: str, mode: str | None) -> None:
    """privet's time is its whole process, with its control and its check of the split."""
    split = Split(folder, 3072)
    recipe = split.train(f"{flags} --schedule constant --average 0")
    ours = split.audit(f"--attack rmia --offline --references {REFERENCES}")["seconds"]

    members = np.arange(2 * split.size) < split.size
    halves = [np.random.default_rng().permutation(members) for _ in range(REFERENCES // 2)]
    inside = np.array([members, *halves, *(~half for half in halves)])
    target = torch_losses(split, members, recipe, mode)
    start = time.perf_counter()
    losses = np.array([target, *(torch_losses(split, half, recipe, mode) for half in inside[1:])])
    meter_rmia(meter, losses, inside)
    theirs = time.perf_counter() - start
    print_table(
        ["training", "peer", "peer seconds", "privet seconds", "ratio"],
        [
            [
                flags,
                "Opacus" if mode else "PyTorch",
                *(f"{x:.1f}" for x in (theirs, ours, theirs / ours)),
            ]
        ],
    )
    print_agreement(folder, meter, losses, inside)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--privacy-meter", type=Path, dest="meter")
    arguments = parser.parse_args()
    parts: dict[str, Callable[[Path], None]] = {"strength": strength, "canaries": canaries}
    if meter := arguments.meter:
        plain = f"{PLAIN} --batch-size 128 --epochs 30 --learning-rate 0.001"
        private = f"{PRIVATE} --batch-size 256 --epochs 20"
        parts["plain"] = lambda folder: race(folder, meter, plain, None)
        parts["private"] = lambda folder: race(folder, meter, private, "ghost")
    if not set(arguments.parts) <= set(parts):
        parser.error(
            "the parts are strength, canaries and, with --privacy-meter, plain and private"
        )
    warnings.simplefilter("ignore")
    torch.set_num_threads(CORES)
    print(f"Audits, on {hardware()}\n")
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
