"""Input past the limits of docs/limits.md, and files that lie about their size.

Each is refused by a process that has 2 GB of address space, and nothing is charged. The cap on
processor time is far above what any refusal needs: it ends one that has gone quadratic or endless.
"""

import gzip
import io
import json
import os
import resource
import struct
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

COLUMNS = """
x = { bounds = [0, 9] }
y = { categories = [0, 1] }
"""
COUNT = ("release", "d.toml", "count", "--epsilon", 1)
SUM = ("release", "d.toml", "sum", "x", "--epsilon", 1)
TRAIN = ("train", "d.toml", "--target", "y", "--out", "model", "--epsilon", 1, "--delta", 1e-6)
MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2_000_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)
    # Each thread reserves address space of its own.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])


class Capped:
    """A small dataset with a ledger, and the program under the caps."""

    def __init__(self, privet):
        self.privet = privet
        self.write("rows", "x,y\n1,0\n2,1\n")
        self.declare()
        privet.run("init", "d.toml", "--epsilon", 9, "--delta", 1e-4)

    def write(self, name, content):
        content = content.encode() if isinstance(content, str) else content
        (self.privet.folder / name).write_bytes(content)

    def declare(self, columns=COLUMNS, source='"rows"'):
        keys = f'source = {source}\nprivacy_unit = "row"\npublic_size = 2'
        self.write("d.toml", f"{keys}\n[columns]\n{columns}")

    def run(self, *arguments, code=0):
        done = subprocess.run(
            self.privet.command(*arguments),
            cwd=self.privet.folder,
            capture_output=True,
            text=True,
            preexec_fn=cap,
        )
        assert done.returncode == code, done.stderr[:1000]
        return done

    def refusal(self, *arguments):
        message = self.run(*arguments, code=2).stderr
        self.declare()
        assert self.privet.json("budget", "d.toml")["entries"] == []
        return message


@pytest.fixture
def capped(privet):
    return Capped(privet)


def lines(pattern, count):
    return "".join(pattern % number for number in range(count))


def bomb(start, filler, mebibytes):
    """A gzip file of many members, which inflates to `start` and then that much of `filler`."""
    return gzip.compress(start) + gzip.compress(filler * (MIB // len(filler))) * mebibytes


DECLARATIONS = {
    "file": (lambda: "#" * (33 * MIB), "over the limit"),
    "columns": (lambda: lines('c%d = { type = "text" }\n', 20_001), "at most 20000 columns"),
    "values": (lambda: f"x.categories = [{'1,' * 15_000_000}]", "2000000 values"),
    "tables": (lambda: lines("c%d.a.a.a.a.a.a.a.a = 1\n", 30_000), "200000 tables"),
    "key parts": (lambda: f"x = ['''\n''', {{ {'a.' * MIB}a = 1 }}]", "16 parts"),
    "nesting": (lambda: f"x = {'[' * 100_000}", "nested"),
    "bins": (lambda: COLUMNS + 'b = { from = "x", width = 1e-9 }', "limit of 1000000"),
    "shape": (lambda: "x = { shape = [65536, 65536] }", "at most 16777216"),
}


@pytest.mark.parametrize("case", DECLARATIONS)
def test_a_dataset_file_past_a_limit(capped, case):
    columns, cause = DECLARATIONS[case]
    capped.declare(columns())
    assert cause in capped.refusal(*COUNT)


def test_too_many_categories(capped):
    capped.write("many", lines("%d\n", 1_000_001))
    capped.declare('x = { categories_file = "many" }')
    assert "1 to 1000000" in capped.refusal(*COUNT)

    capped.write("long", "x" * (8 * MIB))
    capped.declare(lines('c%d = { categories_file = "long" }\n', 1000))
    assert "categories files together" in capped.refusal(*COUNT)


def test_a_long_list_of_many_categories_is_within_the_limits(capped):
    capped.write("codes", lines("%d\n", 50_000))
    capped.declare('x = { categories_file = "codes" }')
    capped.run(*COUNT, "--where", f"x in ({lines('%d,', 10_000)} 7)")


def test_a_release_past_a_limit(capped):
    capped.declare(lines(f"c%d = {{ categories = {list(range(1000))} }}\n", 8))
    assert "1000000" in capped.refusal(*COUNT, "--by", lines("c%d,", 7) + "c7")
    assert "1000 conditions" in capped.refusal(*COUNT, "--where", "x > 0 and " * 1000 + "x > 0")
    levels = ",".join(f"{n}/1001" for n in range(1, 1001))
    assert "999" in capped.refusal("release", "d.toml", "quantile", "x", "--q", levels)
    capped.write("plan.toml", '[[release]]\nstatistic = "count"\n' * 1001)
    assert "1 to 1000" in capped.refusal("release", "d.toml", "--plan", "plan.toml", "--epsilon", 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (("--steps", 10_000_001), "10000000"),
        (("--epochs", 1e7, "--sample-rate", 1e-3), "10000000"),
        (("--model", "mlp:100000,100000"), "too large"),
        (("--model", "mlp:12000,12000"), "a ledger stores"),
        (("--model", "mlp:" + "1," * 200 + "1"), "limit is 256"),
        (("--model", "mlp:8000,8000"), "GB of memory"),
    ],
)
def test_training_past_a_limit(capped, flags, cause):
    assert cause in capped.refusal(*TRAIN, *flags)


def test_a_very_wide_model_gets_smaller_microbatches(capped):
    capped.run(*TRAIN, "--model", "mlp:1000000", "--steps", 1)
    capped.run("predict", "model", "rows")


def test_events_past_a_limit(capped):
    def refusal(text):
        capped.write("events.json", text)
        return capped.refusal("epsilon", "--events", "events.json", "--delta", 1e-6)

    assert "more than 100000 events" in refusal(f"[{'{},' * 100_000}{{}}]")
    assert "deeper than 64" in refusal("[" * MIB)
    keys = lines('"%d":0,', 300_000)
    assert "not a key" in refusal(f'[{{{keys} "mechanism": "non_private"}}]')


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [
        (b"x,y\n1,", b"0", "over the limit of 16 MiB"),
        (b'x,y\n"', b"1,0\n", "over the limit of 16 MiB"),
        (b"", b"x,", "none of the first 100 lines"),
        (b"PAR1\0", b"\0", "over 1 GiB"),
    ],
)
def test_a_gzip_bomb_as_a_table(capped, start, filler, cause):
    capped.write("rows", bomb(start, filler, 4096))
    assert cause in capped.refusal(*SUM)


def idx(*shape):
    return struct.pack(f">4B{len(shape)}I", 0, 0, 8, len(shape), *shape)


def npy(*shape, fortran_order=False):
    header = str({"descr": "|u1", "fortran_order": fortran_order, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header


ARRAYS = {
    "IDX rows": (idx(2**32 - 1, 4) + bytes(8), "shorter than its header"),
    "IDX row": (idx(2, 2**32 - 1, 2**32 - 1), "1 to 16777216 numbers"),
    "NPY rows": (npy(2**62, 4) + bytes(8), "shorter than its header"),
    "NPY header": (b"\x93NUMPY\2\0\xff\xff\xff\xff", "gives no array"),
    "gzipped rows": (gzip.compress(idx(2**32 - 1, 4)), "shorter than its header"),
    "gzipped, too few": (bomb(npy(2**20, 4), b"\1", 3), "shorter than its header"),
    "bomb": (bomb(idx(2, 4), b"\0", 4096), "longer than its header"),
    "Fortran bomb": (bomb(npy(2**29, 4, fortran_order=True), b"\0", 4096), "over 1 GiB"),
}


@pytest.mark.parametrize("case", ARRAYS)
def test_an_array_whose_header_lies(capped, case):
    content, cause = ARRAYS[case]
    capped.write("array", content)
    capped.declare("x = { shape = [4] }", source='{ x = "array" }')
    assert cause in capped.refusal(*COUNT)


def thrift_field(number):
    """A 64-bit number that follows another field, as Parquet's footer stores it."""
    groups = [2 * number >> shift & 0x7F for shift in range(0, number.bit_length() + 1, 7)]
    return bytes([0x16, *(group | 0x80 for group in groups[:-1]), groups[-1]])


@pytest.mark.parametrize("command", [COUNT, SUM])
@pytest.mark.parametrize(("claimed", "places"), [(2**60, -1), (778, -1), (2**60, 1), (5, 1)])
def test_parquet_whose_footer_miscounts_the_rows(capped, command, claimed, places):
    """The count stands in each column's entry, and last in the row group's."""
    out = io.BytesIO()
    pq.write_table(pa.table({"x": [1] * 777, "y": [0] * 777}), out)
    whole = out.getvalue()
    start = len(whole) - 8 - struct.unpack("<I", whole[-8:-4])[0]
    footer = thrift_field(claimed).join(whole[start:-8].rsplit(thrift_field(777), places))
    capped.write("rows", whole[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1")
    assert "damaged" in capped.refusal(*command)


def test_parquet_whose_footer_lies_about_its_length(capped):
    capped.write("rows", b"PAR1" + bytes(100) + b"\xff\xff\xff\x7fPAR1")
    assert "damaged" in capped.refusal(*COUNT)


def safetensors(kind, shape=(1,), encoding=""):
    architecture = {"channels": 1, "height": 1, "width": 1, "one_hot": 0, "indices": 0}
    architecture |= {"layers": [], "task": "regression", "outputs": 1}
    metadata = {"format": f"privet-{kind}", "format_version": "1", "encoding": encoding}
    header = {
        "__metadata__": metadata | {"architecture": json.dumps(architecture)},
        "0.bias": {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * shape[0]]},
    }
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + bytes(4)


MODELS = {
    "header": (lambda kind: struct.pack("<Q", 2**40) + b"{}", "safetensors header"),
    "tensor": (lambda kind: safetensors(kind, shape=[2**40]), "larger than the file"),
    "values": (lambda kind: safetensors(kind, encoding="[]," * 4_000_000), "too many entries"),
}


@pytest.mark.parametrize("case", MODELS)
def test_a_model_or_a_checkpoint_whose_header_lies(capped, case):
    content, cause = MODELS[case]
    capped.write("given", content("model"))
    assert cause in capped.refusal("evaluate", "given", "d.toml", "--epsilon", 1)
    capped.write("model.checkpoint", content("checkpoint"))
    assert cause in capped.refusal(*TRAIN, "--resume")
