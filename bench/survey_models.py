"""The survey's part on models: training, predicting, evaluating, exporting and auditing."""

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import opendp.prelude as dp
import polars as pl
import survey
import torch
from features import Feature, Job, flags, with_budget
from model_cases import DELTA, Case
from safetensors.numpy import load_file, save_file
from scipy.optimize import brentq
from scipy.stats import binom
from sklearn.metrics import auc, roc_auc_score, roc_curve
from tables import cached, dataset_file, table_file

import privet

dp.enable_features("contrib")

TABLE = Case("mlp:93,41", 437, "ghost", numbers=13, categories=(3, 7, 19, 45))
LOGISTIC = replace(TABLE, model="logistic", mode="ew")
LINEAR = replace(LOGISTIC, model="linear", classes=1)
PEOPLE = replace(TABLE, batch=173, rows=3)
ONE_HOT = Case("mlp:47", 611, "ghost", categories=(37, 211, 1543, 2909, 7001, 13))
IMAGES = Case("cnn", 187, "ew", image=(2, 37, 29), classes=10)
NOISE = {"noise_multiplier": 1, "delta": DELTA, "learning_rate": 0.1}
ROWS = (3000, 200_000, 2_000_000)
WEIGHTS = (10_000, 1_000_000, 10_000_000)


def train(case: Case, epochs: int, size: int, folder: Path) -> Job:
    path = case.dataset_file(size, folder)
    dataset = with_budget(path)
    steps = math.ceil(epochs * size / case.rows / case.batch)
    keywords: dict[str, Any] = {"model": case.model, "batch_size": case.batch, "steps": steps}
    keywords |= {**NOISE, "out": folder / "model"}

    def peer() -> None:
        network = case.fit(*case.read(size), steps, case.batch, private=True)
        torch.save(network.state_dict(), folder / "peer")

    words = ["train", path, "--target=y", *flags(keywords)]
    return Job(words, lambda: dataset.train("y", **keywords), peer)


def trained(case: Case, size: int, folder: Path) -> privet.Model:
    """Also writes it to the file `model`."""
    keywords: dict[str, Any] = {"model": case.model, "batch_size": case.batch, "steps": 30, **NOISE}
    return with_budget(case.dataset_file(size, folder)).train("y", out=folder / "model", **keywords)


def predict(case: Case, size: int, folder: Path) -> Job:
    model, network = trained(case, 1000, folder), case.network()

    def write(chances: np.ndarray) -> None:
        table = pl.DataFrame(chances).with_columns(prediction=chances.argmax(1))
        table.write_csv(folder / "frame.csv")

    return Job(
        ["predict", folder / "model", case.source(size), "--out", folder / "predictions.csv"],
        lambda: write(model.predict_proba(case.source(size))),
        lambda: write(case.outputs(network, case.read(size)[0]).softmax(1).numpy()),
    )


def evaluate(keywords: dict[str, Any], size: int, folder: Path) -> Job:
    model, network = trained(TABLE, 1000, folder), TABLE.network()
    path = TABLE.dataset_file(size, folder)
    dataset = with_budget(path)

    def peer() -> object:
        x, y = TABLE.read(size)
        logits = TABLE.outputs(network, x)
        odds = logits[:, 1] - logits[:, 0]
        return ((odds > 0) == y).float().mean(), roc_auc_score(y.numpy(), odds.numpy())

    words = ["evaluate", folder / "model", path, *flags(keywords)]
    return Job(words, lambda: model.evaluate(dataset, **keywords), peer)


def export(by_hand: bool, size: int, folder: Path) -> Job:
    width = round(math.sqrt(size + 46**2)) - 46
    case = replace(TABLE, model=f"mlp:{width},{width}", batch=10)
    model = trained(case, 1000, folder)
    network = case.network()
    save_file({k: v.numpy() for k, v in network.state_dict().items()}, folder / "weights")

    def exporter() -> None:
        row = torch.zeros(1, case.numbers + sum(case.categories))
        torch.onnx.export(network, (row,), folder / "peer", dynamo=False)  # The faster of its two.

    def bare_graph() -> None:
        make = onnx.helper
        tensors = load_file(folder / "weights").items()
        nodes = [
            make.make_node("Gemm", [f"{i}", f"{i}.weight", f"{i}.bias"], [f"{i + 1}"], transB=1)
            if i % 2 == 0
            else make.make_node("Relu", [f"{i}"], [f"{i + 1}"])
            for i in range(5)
        ]
        x, y = (make.make_tensor_value_info(end, onnx.TensorProto.FLOAT, None) for end in "05")
        weights = [onnx.numpy_helper.from_array(values, name) for name, values in tensors]
        with (folder / "peer").open("wb", buffering=0) as file:
            onnx.save(make.make_model(make.make_graph(nodes, "mlp", [x], [y], weights)), file)
            os.fsync(file.fileno())  # As privet does.

    out = folder / "model.onnx"
    return Job(
        ["export", folder / "model", "--onnx", out],
        lambda: model.export(out),
        bare_graph if by_hand else exporter,
    )


def one_run_bound(canaries: int, guesses: int, correct: int) -> float:
    """Corollary 5.4 of Steinke, Nasr and Jagielski, in SciPy."""
    below = np.arange(1, correct + 1)

    def excess(epsilon: float) -> float:
        chance = 1 / (1 + math.exp(-epsilon))
        rise = np.max(np.cumsum(binom.pmf(correct - below, guesses, chance)) / below, initial=0)
        return float(binom.sf(correct - 1, guesses, chance) + 2 * canaries * DELTA * rise - 0.05)

    return float(brentq(excess, 0, 30, xtol=1e-6)) if excess(0) < 0 else 0.0


def judge(scores: np.ndarray, members: np.ndarray) -> object:
    """The ROC curve, its area, and the bound from the highest hundredth of the scores."""
    fpr, tpr, _ = roc_curve(members, scores)
    guesses = len(scores) // 100 + 1
    correct = int(members[np.argpartition(scores, -guesses)[-guesses:]].sum())
    rates = np.interp([0.001, 0.01, 0.1], fpr, tpr)
    return auc(fpr, tpr), rates, one_run_bound(len(scores), guesses, correct)


def audit_model(references: int, size: int, folder: Path) -> Job:
    """Without references, a private model and its control. With them, a model with no privacy."""
    case, steps = TABLE, max(100, size // TABLE.batch)
    members, others = (case.dataset_file(size, folder, seed) for seed in (0, 1))
    keywords: dict[str, Any] = {"attack": "loss"}
    if references:
        keywords = {"attack": "rmia", "references": references}
        dataset = privet.Dataset(members)
        dataset.init(epsilon=math.inf)
        plain: dict[str, Any] = {"model": case.model, "batch_size": case.batch, "steps": steps}
        model = dataset.train("y", epsilon=math.inf, out=folder / "model", **plain)
    else:
        model = trained(case, size, folder)
    network = case.network()

    def peer() -> None:
        x, y = map(torch.cat, zip(case.read(size, 0), case.read(size, 1), strict=True))
        inside = np.arange(2 * size) < size

        def losses(half: np.ndarray, steps: int, batch: int) -> np.ndarray:
            return case.losses(case.fit(x[half], y[half], steps, batch, private=False), x, y)

        scores = -case.losses(network, x, y)
        halves = [np.random.default_rng().permutation(inside) for _ in range(references or 1)]
        if references:
            scores -= np.log(sum(np.exp(-losses(half, steps, case.batch)) for half in halves))
        else:
            judge(-losses(halves[0], max(1000, size * 10 // 128), 128), halves[0])
        judge(scores, inside)

    groups = {"members": members, "non_members": others, **keywords}
    words = ["audit", "model", folder / "model", *flags(groups)]
    return Job(words, lambda: privet.audit.model(model, **groups), peer)


def audit_scores(size: int, _: Path) -> Job:
    def write(path: Path) -> None:
        random = np.random.default_rng(1)
        members = random.integers(0, 2, size)
        pl.DataFrame({"score": random.normal(members / 3), "member": members}).write_csv(path)

    path = cached(f"scores-{size}.csv", write)
    claim: dict[str, Any] = {"epsilon": 3, "delta": DELTA}
    return Job(
        ["audit", "scores", path, *flags(claim)],
        lambda: privet.audit.scores(path, **claim),
        lambda: judge(*(column.to_numpy() for column in pl.read_csv(path))),
    )


def audit_training(size: int, folder: Path) -> Job:
    steps, rate = 300, 0.03
    case = replace(TABLE, model=f"mlp:{size // 90 + 1}")
    path = case.dataset_file(3000, folder)
    keywords: dict[str, Any] = {"model": case.model, "sample_rate": rate, "steps": steps, **NOISE}
    keywords["canaries"] = size

    def peer() -> None:
        members, scores = torch.rand(size) < 0.5, torch.zeros(size)
        for _ in range(steps):
            seen = torch.randn(size) + (members & (torch.rand(size) < rate))
            scores += torch.log(1 - rate + rate * torch.exp(seen - 0.5))
        judge(scores.numpy(), members.numpy())

    words = ["audit", "training", path, "--target=y", *flags(keywords)]
    return Job(words, lambda: privet.audit.training(path, "y", **keywords), peer)


def audit_release(size: int, folder: Path) -> Job:
    path = dataset_file(table_file(1000, "csv"), folder)

    def peer() -> None:
        space = dp.vector_domain(dp.atom_domain(bounds=(0, 100))), dp.symmetric_distance()
        noisy_sum = dp.t.make_sum(*space) >> dp.m.then_gaussian(470.0)
        coins = np.random.default_rng().integers(0, 2, 2 * size)  # privet's search takes half.
        judge(np.array([noisy_sum([50, 100 * int(coin)]) for coin in coins]), coins)

    # One audit in twenty refutes a tight claim by chance, and that of Gaussian noise is not tight.
    keywords: dict[str, Any] = {
        "epsilon": 1,
        "delta": DELTA,
        "mechanism": "gaussian",
        "trials": size,
    }
    words = ["audit", "release", path, "sum", "age", *flags(keywords)]
    return Job(words, lambda: privet.audit.release(path, "sum", "age", **keywords), peer)


def audit_bound(size: int, _: Path) -> Job:
    tally: dict[str, Any] = {"canaries": size, "guesses": size // 7, "correct": size // 9}
    return Job(
        ["audit", "bound", *flags({**tally, "delta": DELTA})],
        lambda: privet.audit.bound(**tally, delta=DELTA),
        lambda: one_run_bound(**tally),
    )


def training(name: str, case: Case, epochs: int, sizes: tuple[int, ...]) -> Feature:
    peer = f"Opacus ({case.mode})"
    return Feature(f"train, {name}", peer, "opacus", "rows", sizes, partial(train, case, epochs))


def in_torch(
    name: str, unit: str, sizes: tuple[int, ...], job: Callable[[int, Path], Job]
) -> Feature:
    if name.startswith("predict"):
        return Feature(name, "Polars, PyTorch", "torch", unit, sizes, job)
    return Feature(
        name, "Polars, PyTorch, scikit-learn", "torch, sklearn.metrics", unit, sizes, job
    )


FEATURES = [
    training("logistic", LOGISTIC, 2, (3000, 30_000, 300_000)),
    training("MLP", TABLE, 2, (3000, 30_000, 300_000)),
    training("regression", LINEAR, 2, (3000, 30_000, 300_000)),
    training("by person", PEOPLE, 1, (3000, 30_000, 300_000)),
    training("11,714 categories", ONE_HOT, 1, (3000, 20_000, 200_000)),
    training("cnn", IMAGES, 1, (500, 1500, 15_000)),
    in_torch("predict, table", "rows", ROWS, partial(predict, TABLE)),
    in_torch("predict, images", "rows", (100, 3000, 30_000), partial(predict, IMAGES)),
    in_torch("evaluate, exact", "rows", ROWS, partial(evaluate, {})),
    in_torch("evaluate, charged", "rows", ROWS, partial(evaluate, {"epsilon": 1})),
    Feature("export", "torch.onnx", "torch", "parameters", WEIGHTS, partial(export, False)),
    Feature(
        "export, beside a bare graph",
        "onnx.helper, with no metadata or checks",
        "onnx, safetensors.numpy",
        "parameters",
        WEIGHTS,
        partial(export, True),
    ),
    in_torch("audit model, loss", "members", (1000, 5000, 50_000), partial(audit_model, 0)),
    in_torch("audit model, RMIA", "members", (1000, 20_000, 200_000), partial(audit_model, 4)),
    Feature(
        "audit scores",
        "Polars, scikit-learn",
        "polars, sklearn.metrics",
        "rows",
        ROWS,
        audit_scores,
    ),
    Feature(
        "audit training",
        "PyTorch, canaries and noise alone",
        "torch, sklearn.metrics",
        "canaries",
        (5000, 50_000, 500_000),
        audit_training,
    ),
    Feature(
        "audit release",
        "OpenDP, as many runs in a loop",
        "opendp.prelude, sklearn.metrics",
        "trials",
        (500, 2000, 20_000),
        audit_release,
    ),
    Feature(
        "audit bound", "SciPy", "scipy.stats", "canaries", (1000, 100_000, 1_000_000), audit_bound
    ),
]

if __name__ == "__main__":
    survey.main(FEATURES)
