"""The manual's Spark examples run, and print what the manual shows."""

import manual
import pytest

PAGES = [
    page
    for page in manual.PAGES
    if any(example.needs_spark for example in manual.parse_examples(page))
]


@pytest.mark.parametrize("page", PAGES)
def test_spark_examples_print_documented_output(page, spark):
    names = {"spark": spark}
    for example in manual.parse_examples(page):
        if example.needs_spark:
            manual.run_python(example, names)
