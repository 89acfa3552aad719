"""The C and C++ sources obey the dependency rules of docs/architecture.md."""

import os
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import manual
import pytest
from manual import ROOT

COMPONENTS = ["harness", "datasets", "kernels"]
SOURCES = {
    path.relative_to(ROOT): path.read_text(encoding="utf-8")
    for component in COMPONENTS
    for path in (ROOT / component).rglob("*")
    if path.suffix in (".c", ".h", ".cpp")
}


def find_includes():
    """Yields (source, header) for every #include of a file in SOURCES."""
    for source, code in SOURCES.items():
        for name in re.findall(r'^\s*#\s*include ["<](.*?)[">]', code, re.MULTILINE):
            for directory in (source.parent, ".", "kernels", "kernels/include"):
                if (header := Path(os.path.normpath(Path(directory, name)))) in SOURCES:
                    yield source, header
                    break


INCLUDES = list(find_includes())


def read_layers(parent):
    """Returns the subdirectories that the page's section on `parent` lists, top layer first."""
    section = manual.read_page("docs/architecture.md").split(f"\n## `{parent}/`\n")[1]
    return re.findall(r"^\| `(\w+)/` \|", section.split("\n## ")[0], re.MULTILINE)


def get_layer(path, parent):
    """Returns the subdirectory of `parent` that contains `path`, or None."""
    return path.relative_to(parent).parts[0] if path.parent.parent.is_relative_to(parent) else None


def find_violations(is_violation):
    return [f"{source} -> {header}" for source, header in INCLUDES if is_violation(source, header)]


def find_upward_includes(parent, layers):
    def is_upward(*paths):
        source, header = (get_layer(path, parent) for path in paths)
        return source and header and layers.index(header) < layers.index(source)

    return find_violations(is_upward)


@pytest.mark.parametrize("parent", ["kernels", "datasets", "harness/bench"])
def test_directories_include_only_lower_layers(parent):
    layers = read_layers(parent)
    assert {get_layer(path, parent) for path in SOURCES} - {None} == set(layers)
    assert find_upward_includes(parent, layers) == []


def test_components_include_only_lower_components():
    assert INCLUDES
    assert find_upward_includes(".", COMPONENTS) == []


def test_subdirectories_of_a_kernel_layer_are_private():
    def is_private(source, header):
        layer = get_layer(header, "kernels")
        is_nested = layer not in (None, "include") and header.parent != Path("kernels", layer)
        return is_nested and get_layer(source, "kernels") != layer

    assert find_violations(is_private) == []


def test_other_components_include_only_public_kernel_headers():
    def is_internal(source, header):
        is_public = get_layer(header, "kernels") in (None, "include", "text")
        return not is_public and not source.is_relative_to("kernels")

    assert find_violations(is_internal) == []


def test_modules_have_no_include_cycle():
    dependencies = defaultdict(set)
    for source, header in INCLUDES:
        module = source.with_suffix("")
        dependencies[module] |= {header.with_suffix("")} - {module}
    TopologicalSorter(dependencies).prepare()  # raises CycleError, which lists the cycle


def test_only_a_strategy_compares_with_its_constant():
    constant = r"TENON_STRATEGY_(?!AUTO\b)(\w+)"
    comparison = re.compile(rf"(?:[=!<>]=|[<>]|\bcase)\s*{constant}|{constant}\s*(?:[=!]=|[<>])")
    violations = [
        f"{source}: {match[0]}"
        for source, code in SOURCES.items()
        for match in comparison.finditer(code)
        if source.stem != match[match.lastindex].lower() or "strategy" not in source.parts
    ]
    assert violations == []
