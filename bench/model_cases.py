"""Made-up tables and images for the survey of models, and PyTorch's way through the same jobs.

The peers are favoured: they cut batches of a fixed size from tensors, check no cell, keep no
ledger, hold their model in memory, and add Opacus's default noise, which is not secure.
"""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import torch
from opacus.accountants import RDPAccountant
from opacus_peer import with_opacus
from tables import cached
from torch import nn
from training import Workload, torch_model

DELTA = 1e-7
ROWS_AT_ONCE = 4096  # Of a prediction from a table.


@dataclass(frozen=True)
class Case:
    """A kind of data, and a network for it. The target is the column `y`."""

    model: str
    batch: int
    mode: str  # Opacus's fastest for this network.
    numbers: int = 0
    categories: tuple[int, ...] = ()
    image: tuple[int, ...] = ()
    classes: int = 2  # 1 for a numeric target.
    rows: int = 1  # Of each person, scattered over the file.

    @property
    def sparse(self) -> bool:
        return bool(self.categories) and not self.numbers

    def source(self, size: int, seed: int = 0) -> Path:
        """A CSV file, or an NPY file of images, with `size` rows."""
        random = np.random.default_rng(seed)
        if self.image:
            name = "-".join(map(str, ("images", *self.image, size, seed)))
            shape = (size, *self.image)
            return cached(
                f"{name}.npy", lambda path: np.save(path, random.integers(0, 256, shape, np.uint8))
            )

        def write(path: Path) -> None:
            table: dict[str, np.ndarray]
            table = {f"x{i}": random.uniform(0, 100, size).round(2) for i in range(self.numbers)}
            table |= {f"c{i}": random.integers(0, n, size) for i, n in enumerate(self.categories)}
            first = next(iter(table.values()))
            share = 0.7 * first / (first.max() + 1) + 0.3 * random.random(size)
            table["y"] = (share * self.classes).astype(int) if self.classes > 1 else share.round(4)
            table["id"] = random.permutation(size) // self.rows + seed * size
            labels = (("c" + pl.col(f"c{i}").cast(str)) for i in range(len(self.categories)))
            named = (label.alias(f"c{i}") for i, label in enumerate(labels))
            pl.DataFrame(table).with_columns(named).write_csv(path)

        shape = (self.numbers, *self.categories, self.classes, self.rows, size, seed)
        return cached(f"features-{'-'.join(map(str, shape))}.csv", write)

    def labels(self, size: int) -> Path:
        name = f"labels-{self.classes}-{size}.npy"
        return cached(name, lambda path: np.save(path, np.arange(size) % self.classes))

    def dataset_file(self, size: int, folder: Path, seed: int = 0) -> Path:
        source = self.source(size, seed)
        lines = [
            f'source = {{ x = "{source}", y = "{self.labels(size)}" }}'
            if self.image
            else f'source = "{source}"',
            f'privacy_unit = "id"\nmax_rows = {self.rows}'
            if self.rows > 1
            else 'privacy_unit = "row"',
            f"public_size = {size // self.rows}\n[columns]",
            f"x = {{ shape = {list(self.image)}, bounds = [0, 255] }}" if self.image else "",
            *(f"x{i} = {{ bounds = [0, 100], required = true }}" for i in range(self.numbers)),
            *(f"c{i} = {{ categories = {names(n)} }}" for i, n in enumerate(self.categories)),
            f"y = {{ categories = {list(range(self.classes))} }}"
            if self.classes > 1
            else "y = { bounds = [0, 1] }",
        ]
        path = folder / f"{source.stem}.toml"
        path.write_text("\n".join(lines))
        return path

    def network(self) -> nn.Module:
        shape = self.image or (self.numbers + sum(self.categories),)
        one_hot = self.categories if self.sparse else ()
        workload = Workload(self.model, self.batch, shape, one_hot, self.classes, self.rows)
        return torch_model(workload, self.sparse)

    def read(self, size: int, seed: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """Compact inputs, which `expand` takes a batch at a time, and the targets."""
        if self.image:
            images, labels = (np.load(path) for path in (self.source(size), self.labels(size)))
            return torch.from_numpy(images), torch.from_numpy(labels)
        kinds = {f"c{i}": pl.Enum(names(n)) for i, n in enumerate(self.categories)}
        table = pl.scan_csv(self.source(size, seed), schema_overrides=kinds)
        starts = itertools.accumulate(self.categories[:-1], initial=0)
        inputs = [pl.col(f"x{i}").clip(0, 100) / 50 - 1 for i in range(self.numbers)]
        inputs += [
            pl.col(c).to_physical().cast(int) + at for c, at in zip(kinds, starts, strict=True)
        ]
        frame = (table.sort("id") if self.rows > 1 else table).select(*inputs, "y").collect()
        x = frame.drop("y").cast(pl.Float32).to_numpy(order="c", writable=True)
        y = frame["y"].cast(pl.Int64 if self.classes > 1 else pl.Float32).to_numpy(writable=True)
        people = torch.from_numpy(x).reshape(-1, self.rows, x.shape[1]).squeeze(1)
        return people, torch.from_numpy(y[:: self.rows])

    def expand(self, x: torch.Tensor) -> torch.Tensor:
        if self.image:
            return x / 127.5 - 1
        indices = x[..., self.numbers :].long()
        if self.sparse:
            return indices
        one_hot = x.new_zeros(*x.shape[:-1], sum(self.categories)).scatter_(-1, indices, 1.0)
        return torch.cat([x[..., : self.numbers], one_hot], -1)

    def fit(
        self, x: torch.Tensor, y: torch.Tensor, steps: int, batch: int, *, private: bool
    ) -> nn.Module:
        """With Opacus and its cheapest accountant, or with plain Adam."""
        model = network = self.network()
        criterion: nn.Module = nn.CrossEntropyLoss() if self.classes > 1 else nn.MSELoss()
        optimizer: torch.optim.Optimizer
        if private:
            optimizer = torch.optim.SGD(model.parameters(), 0.1)
            model, optimizer, criterion = with_opacus(model, optimizer, criterion, self.mode, batch)
            accountant = RDPAccountant()
            accountant.history = [(1.0, batch / len(x), steps)]
            accountant.get_epsilon(DELTA)
        else:
            optimizer = torch.optim.Adam(model.parameters(), fused=True)
        epochs = (torch.split(torch.randperm(len(x)), batch) for _ in itertools.count())
        for chosen in itertools.islice(itertools.chain.from_iterable(epochs), steps):
            optimizer.zero_grad()
            criterion(model(self.expand(x[chosen])).squeeze(1), y[chosen]).backward()
            optimizer.step()
        return network

    def outputs(self, network: nn.Module, x: torch.Tensor) -> torch.Tensor:
        with torch.inference_mode():
            step = ROWS_AT_ONCE // (16 if self.image else 1)
            return torch.cat([network(self.expand(part)) for part in torch.split(x, step)])

    def losses(self, network: nn.Module, x: torch.Tensor, y: torch.Tensor) -> np.ndarray:
        return nn.functional.cross_entropy(self.outputs(network, x), y, reduction="none").numpy()


def names(categories: int) -> list[str]:
    return [f"c{code}" for code in range(categories)]
