"""The folders of the library depend one way, and few of them can make noise."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "src" / "privet"


def allowed_layers():
    """For each layer, those that it may include: what it uses in the build, and what they use."""
    allowed = {}
    declarations = (ROOT / "cmake" / "layers.cmake").read_text()
    for name, uses in re.findall(r"^privet_layer\((\w+)(?: USES ([a-z ]+))?", declarations, re.M):
        allowed[name] = {name}.union(*(allowed[used] for used in uses.split()))
    return allowed | {"python": {"python", "cuda", *allowed["cli"]}}


def layers_with(pattern):
    return {
        path.relative_to(SOURCES).parts[0]
        for path in SOURCES.rglob("*.*")
        if re.search(pattern, path.read_text())
    }


def test_a_layer_includes_only_those_below_it():
    allowed = allowed_layers()
    assert set(allowed) == {folder.name for folder in SOURCES.iterdir()}
    for layer in allowed:
        for user in layers_with(f'#include "privet/{layer}/'):
            assert layer in allowed[user], f"{user} includes {layer}"


def test_only_mechanisms_redeem_receipts_and_draw_noise():
    assert layers_with(r"\bredeem\(") == {"ledger", "mechanisms"}
    assert layers_with(r'"privet/random/(laplace|gaussian|exponential)') == {"random", "mechanisms"}
    assert layers_with(r'"privet/random/keyed_') == {"random", "mechanisms", "cuda"}


def test_only_formats_links_arrow():
    assert layers_with(r"#include <(arrow|parquet)/") == {"formats"}
