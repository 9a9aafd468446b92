"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from training_data import COLUMNS, visit_lines

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
ELSEWHERE = {"commands.md", "tutorial.md", "worked-examples.md"}  # They make their own files.


def commands(page):
    """The calls of privet in a page's shell blocks, less what follows a redirection."""
    blocks = "".join(re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text(), re.M | re.S))
    lines = re.findall(r"^(?:\$ )?privet (.*?)(?: > .*)?$", blocks.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


def write_what_the_manual_names(privet):
    for name, seed in [("visits", 1), ("test-visits", 2), ("new-visits", 3), ("test", 4)]:
        rows = "\n".join(visit_lines(1000, seed=seed)).replace(",sick", ",result")
        privet.write(f"{name}.csv", rows)
        keys = f'source = "{name}.csv"\nprivacy_unit = "row"\npublic_size = 1000\n'
        privet.write(f"{name}.toml", keys + COLUMNS.replace("sick", "result"))
    privet.write("train.toml", (privet.folder / "visits.toml").read_text())
    privet.write("thousand.csv", "\n".join(visit_lines(1000)))
    privet.write("thousand.toml", keys.replace("test.csv", "thousand.csv") + COLUMNS)
    privet.write("monthly.toml", '[[release]]\nstatistic = "count"\nby = ["sex"]\n')
    privet.write("scores.csv", "score,member\n" + "".join(f"{i},{i % 2}\n" for i in range(200)))
    for name in ("visits", "train", "thousand"):
        privet.run("init", f"{name}.toml", "--epsilon", 10, "--delta", 1e-4)
    flags = ("--target", "result", "--out", "result.model", "--epsilon", 1, "--delta", 1e-6)
    privet.run("train", "train.toml", *flags)


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if page.name not in ELSEWHERE and page.parent.name != "benchmarks" and commands(page)
    ],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_commands_of_a_page_run_in_order(privet, page):
    write_what_the_manual_names(privet)
    for command in commands(page):
        privet.run(*command)


def test_the_tour_of_the_commands_runs_in_an_empty_folder(privet):
    privet.run_page((ROOT / "docs" / "commands.md").read_text())
    assert privet.json("budget", "visits.toml")["spent"] == {"epsilon": 2, "delta": 1e-6}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_every_page_has_one():
    linked = {ROOT / "README.md"}
    for page in PAGES:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name} links to {path}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to #{anchor}"
            linked.add(target)
    assert set(PAGES) <= linked
