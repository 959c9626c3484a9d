from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).resolve().parents[2] / "examples").glob("*.asc"))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_agrees_with_its_reference(shop, example):
    assert "right" in shop.output_of("-Wall", "-Wextra", "-Werror", example)
