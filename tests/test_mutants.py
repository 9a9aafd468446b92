"""The table of mutants keeps up with the code. `make mutants` runs them."""

import tomllib
from pathlib import Path

TESTS = Path(__file__).resolve().parent


def test_each_mutant_changes_one_place_and_names_a_test():
    for mutant in tomllib.loads((TESTS / "mutants.toml").read_text())["mutant"]:
        folder = "python" if mutant["file"].endswith(".py") else "src"
        source = (TESTS.parent / folder / "privet" / mutant["file"]).read_text()
        assert source.count(mutant["was"]) == 1, f"update the mutant '{mutant['name']}'"
        assert mutant["was"] != mutant["becomes"]
        assert (TESTS / mutant["test"]).exists()
