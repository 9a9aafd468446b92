"""The commands template and check."""

import tomllib
import uuid
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

VISITS = """source = "visits.csv"
privacy_unit = "id"
max_rows = 2
on_invalid = "missing"
[columns]
age = { bounds = [0, 100] }
sex = { categories = ["f", "m"], other = "other" }
"""


def test_check_counts_without_a_ledger(privet):
    privet.write("visits.csv", "id,age,sex\n1,30,f\n1,130,x\n1,,m\n2,old,F\n")
    privet.write("visits.toml", VISITS)
    answer = privet.json("check", "visits.toml")
    assert (answer["rows"], answer["people"]) == (4, 2)
    age, sex = answer["columns"]
    assert (age["missing"], age["invalid"], age["clamped"], sex["other"]) == (1, 1, 1, 1)
    assert [(cap["max_rows"], cap["rows_lost"]) for cap in answer["caps"]] == [
        (1, 2),
        (2, 1),
        (3, 0),
    ]
    text = privet.run("check", "visits.toml").stdout
    assert "not for publication" in text
    assert "2 (declared)" in text
    assert not list(privet.folder.glob("*.ledger"))


def test_check_names_what_is_wrong(privet):
    privet.write("visits.toml", VISITS)
    assert "visits.csv" in privet.refusal("check", "visits.toml")
    assert "privet template" in privet.refusal("check", "visits.csv")
    privet.write("visits.csv", "id,age,sex\n1,30,f\n")
    privet.write("exact.toml", 'neighbours = "replace-one"\npublic_size = 2\n' + VISITS)
    assert "public_size" in privet.refusal("check", "exact.toml")


UUID = uuid.UUID("00ff10a0-0920-4c8b-9d01-fe0a0b0c0d00")


@pytest.mark.parametrize(
    ("text", "stored", "kind"),
    [
        (str(UUID), UUID.bytes, pyarrow.uuid()),
        ("A17", b"A17" + bytes(13), pyarrow.binary(16)),
        ("A 17", "A\u00a017", pyarrow.string()),
    ],
    ids=["uuid", "fixed width", "no-break space"],
)
def test_a_person_is_one_however_a_file_stores_the_id(privet, text, stored, kind):
    privet.write("a.csv", f"id\n{text}\nother\n")
    table = pyarrow.table({"id": pyarrow.array([stored], kind)})
    pyarrow.parquet.write_table(table, privet.folder / "b.parquet", store_schema=False)
    privet.write("both.toml", 'source = ["a.csv", "b.parquet"]\nprivacy_unit = "id"\n')
    answer = privet.json("check", "both.toml")
    assert (answer["rows"], answer["people"]) == (3, 2)


def test_a_filled_in_template_reads_its_file(privet):
    privet.write(
        "my visits.csv", 'Visits, March;;;\n\nid;Age (years);"a ""b""";city\n7;41;x;Secret\n'
    )
    done = privet.run("template", "my visits.csv")
    assert "line 3" in done.stderr
    assert "Secret" not in done.stdout
    assert tomllib.loads(done.stdout)["ledger"] == "my visits.ledger"
    privet.write("visits.toml", done.stdout)
    assert "privacy_unit" in privet.refusal("check", "visits.toml")
    filled = done.stdout.replace('privacy_unit = ""', 'privacy_unit = "id"')
    privet.write("visits.toml", filled.replace('# "', '"').replace("{ }", '{ type = "text" }'))
    columns = privet.json("check", "visits.toml")["columns"]
    assert [column["name"] for column in columns] == ["Age (years)", 'a "b"']


def test_template_does_not_print_a_row_of_data(privet):
    privet.write("rows.csv", "Secret;4177\nOther;5\n")
    done = privet.run("template", "rows.csv")
    assert "Secret" not in done.stdout + done.stderr
    assert "4177" not in done.stdout + done.stderr
    keys = tomllib.loads(done.stdout)
    assert (keys["header"], keys["separator"]) == (["column_1", "column_2"], ";")


@pytest.mark.parametrize(
    ("name", "rows"),
    [("adult-train", 32561), ("adult-test", 16281), ("covid", 15524), ("fashion-test", 10000)],
)
def test_the_real_datasets_are_read_as_they_are(privet, real_data, name, rows):
    if name.startswith("fashion") and not Path("/usr/share/datasets/fashion-mnist").is_dir():
        pytest.skip("dataset-fashion-mnist is not installed")
    assert privet.json("check", real_data / f"{name}.toml")["rows"] == rows


def test_a_template_refuses_a_parquet_name_that_is_not_utf8(privet):
    path = privet.folder / "damaged.parquet"
    pyarrow.parquet.write_table(pyarrow.table({"sex": [1]}), path, store_schema=False)
    path.write_bytes(path.read_bytes().replace(b"sex", b"se\xe5"))
    assert "not UTF-8" in privet.refusal("template", path)
