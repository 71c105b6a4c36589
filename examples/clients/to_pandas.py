#!/usr/bin/env python3
"""Reads a view into a pandas DataFrame. Needs SHASTA_URL, and a SHASTA_TOKEN for root 1."""

import decimal
import json
import os
import sys
import urllib.error
import urllib.parse
import urllib.request
from typing import Any

import pandas


class ShastaError(Exception):
    """The server refused the request."""


def call(url: str, token: str, view: str, request: dict[str, Any]) -> Any:
    message = urllib.request.Request(
        f"{url}/v1/views/{urllib.parse.quote(view, safe='')}",
        # `str` spells a date or a Decimal as the server reads it.
        json.dumps(request, default=str).encode(),
        {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(message, timeout=60) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        with refusal:
            raise ShastaError(f"{refusal.code}: {refusal.read().decode().strip()}") from None


def to_series(cells: list[Any], type_name: str, time_zone: str) -> "pandas.Series[Any]":
    """Left to guess, pandas would make floats of decimals, and of integers with a NULL among them."""
    match type_name:
        case "int":
            integers = [None if cell is None else int(cell) for cell in cells]
            # A sum may pass 64 bits.
            fits = all(-(2**63) <= number < 2**63 for number in integers if number is not None)
            return pandas.Series(integers, dtype="Int64" if fits else object)
        case "decimal":
            return pandas.Series([None if cell is None else decimal.Decimal(cell) for cell in cells], dtype=object)
        case "float":
            return pandas.Series([float("nan" if cell is None else cell) for cell in cells], dtype="float64")
        case "bool":
            return pandas.Series(cells, dtype="boolean")
        case "date" | "timestamp":
            return pandas.Series(cells, dtype="datetime64[us]")
        case "timestamptz":
            times = pandas.to_datetime(pandas.Series(cells, dtype=object), utc=True, format="ISO8601")
            return times.dt.as_unit("us").dt.tz_convert(time_zone)
        case _:
            return pandas.Series(cells, dtype="string")


def read_view(url: str, token: str, view: str, **request: Any) -> pandas.DataFrame:
    """The keywords are the fields of a request."""
    answer = call(url, token, view, request | {"numbers": "string"})
    time_zone = request.get("time_zone") or "UTC"
    return pandas.DataFrame(
        {
            column["name"]: to_series([row[position] for row in answer["rows"]], column["type"], time_zone)
            for position, column in enumerate(answer["columns"])
        }
    )


def main() -> None:
    frame = read_view(
        os.environ.get("SHASTA_URL", "http://127.0.0.1:8080"),
        os.environ.get("SHASTA_TOKEN") or sys.exit("Set SHASTA_TOKEN. Make one with: shasta token --root 1"),
        "traffic",
        root=1,
        params={"first": "2026-06-01", "last": "2026-06-28"},
        columns=["day:week", "device", "clicks", "cost", "ctr"],
    )
    print(frame.dtypes, frame.pivot(index="day:week", columns="device", values="cost"), sep="\n\n")


if __name__ == "__main__":
    main()
