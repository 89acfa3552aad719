"""Parses a result CSV file, also after a spreadsheet changed its delimiter or number format."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

_HEADER = re.compile(r"(^|[,;\t|])\W*format_version\W*([,;\t|]|$)", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,. '\u2019])\d{3}(\1\d{3})*")
_MAX_TITLE_FIELDS = 4
_Row = TypeVar("_Row")


def read_rows(
    lines: Sequence[str], required_columns: Sequence[str], parse: Callable[[dict[str, str]], _Row]
) -> Iterator[_Row]:
    """Yields `parse`(fields by column). Concatenated files may have different headers."""
    lines = [line.removeprefix("\ufeff") for line in lines]
    header_indices = [index for index, line in enumerate(lines) if _HEADER.search(line)]
    title_lines = lines[: header_indices[0]] if header_indices else lines
    for number, line in enumerate(title_lines, start=1):
        if len(re.findall(r"[^,;\t|\r\n]+", line)) > _MAX_TITLE_FIELDS:
            message = f"expected a header with format_version, found {line[:50]!r}"
            raise ValueError(f"line {number}: {message}")
    for start, stop in pairwise([*header_indices, len(lines)]):
        delimiter = max(",;\t|", key=lines[start].count)
        reader = csv.reader(
            lines[start:stop], delimiter=delimiter, skipinitialspace=True, strict=True
        )
        try:
            header = _parse_header(next(reader), required_columns)
            for record in reader:
                fields = [" ".join(field.split()) for field in record]
                if not any(fields):
                    continue
                if len(fields) != len(header):
                    raise ValueError(f"the row has {len(fields)} fields; expected {len(header)}")
                yield parse(dict(zip(header, fields, strict=True)))
        except (ValueError, csv.Error) as error:
            raise ValueError(f"line {start + reader.line_num}: {error}") from None


def _parse_header(record: Sequence[str], required_columns: Sequence[str]) -> list[str]:
    names = [field.strip().lower() for field in record]
    if missing := [column for column in required_columns if column not in names]:
        raise ValueError(f"the header lacks {', '.join(missing)}")
    if repeated := sorted({name for name in names if name and names.count(name) > 1}):
        raise ValueError(f"the header repeats {', '.join(repeated)}")
    return names


def escape_formula(field: str | float) -> str | float:
    """Prefixes an apostrophe to a string that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(field, str) and field.lstrip().startswith(tuple("=+-@"))
    return f"'{field}" if is_formula else field


def parse_number(column: str, text: str, *, as_integer: bool = False) -> float:
    """Accepts 0.25, 0,25, 3.2E+07 and 32,000,000. Rejects 1,500, which is ambiguous."""
    normalized = text.replace(",", ".")
    if grouped := _GROUPED_DIGITS.fullmatch(text):
        separator, second_group = grouped.groups()
        # In an integer column, 32,768 can only be 32768, but 10,000 may be 10 or 10000.
        if second_group or separator not in ",." or (as_integer and not text.endswith("000")):
            normalized = text.replace(separator, "")
        elif as_integer or separator == ",":
            raise ValueError(
                f"{column} is {text!r}, where {separator!r} could separate decimals or thousands; "
                "save numbers in the General format"
            )
    try:
        value = float(normalized)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise ValueError(f"{column} is {text!r}; expected a number >= 0, such as 1500 or 0.25")
    if as_integer and not value.is_integer():
        raise ValueError(f"{column} is {text!r}; expected an integer")
    return value


def parse_list(text: str) -> dict[str, str]:
    """Parses `key=value` items that are separated by spaces."""
    return {key: value for key, _, value in (item.partition("=") for item in text.split())}


def parse_number_list(column: str, text: str) -> dict[str, list[float]]:
    """Parses a list whose values are numbers separated by slashes."""
    return {
        key: [parse_number(f"{key} in {column}", number) for number in value.split("/")]
        for key, value in parse_list(text).items()
    }
