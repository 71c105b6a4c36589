"""A request, applied to what a main returns."""

import functools
from typing import Any

from .filters import Filter, Offer, column_term, names_any, names_only, passing, tested_columns
from .model import Frame, Model, Reading
from .periods import Comparison
from .relations import Column, Key, Merge, Relation, dimensions, find, matches, page
from .scope import from_json
from .shaping import Level, nested, periods, relabel
from .terms import Row, Term
from .times import CLOCK_UNITS
from .values import Clock, Refused, Undefined, convert, to_answer


def answer(model: Model, main: str, request: dict[str, Any]) -> dict[str, Any]:
    """As the gateway's, but a column has only its name, type and kind."""
    clock, root, view = Clock.of(request), request.get("root"), model.declaration(main)
    roots = root if root is None or isinstance(root, list) else [root]
    given = {name: functools.partial(argument, value) for name, value in request.get("params", {}).items()}

    def call(offered: list[Filter]) -> Frame:
        return Reading(model, clock, roots, request.get("all_roots", False), Offer(offered)).enter(view, given)

    filters = request.get("filters", [])
    frame = call(filters)
    relation = frame.run(view.result)
    offered = [each for each in filters if not names_any(each, [c for c in relation.columns if c.is_measure])]
    if any(each not in offered for each in frame.reading.offer.taken):
        frame = call(offered)
        relation = frame.run(view.result)
    left = [each for each in filters if each not in frame.reading.offer.taken]
    for_outputs = call(offered)
    outputs = {name: Shape(for_outputs.run(view.named[name]), {}, clock).answer() for name in view.outputs}
    left = [each for each in left if names_only(each, relation.columns) or each not in for_outputs.reading.offer.taken]

    names = request.get("columns", [name for name, _ in relation.columns])
    if compare := request.get("compare"):
        relation = Comparison(compare["column"], compare["shift"], clock).both_periods(relation, call(offered))
        names = [each for name in names for each in with_previous(name, relation)]
    result = Shape(relation, request | {"columns": names, "filters": left}, clock).answer()
    return result | {"outputs": outputs} if outputs else result


def argument(value: Any, kind: str) -> Any:
    return value if kind == "COLUMN" else from_json(value)


def heading(name: str, kind: str, is_measure: bool) -> dict[str, str]:
    """A bare NULL is TEXT, as in PostgreSQL."""
    shown = "TEXT" if kind == "NULL" else kind
    return {"name": name, "type": shown.lower(), "kind": "measure" if is_measure else "dimension"}


def with_previous(name: str, relation: Relation) -> list[str]:
    return [name, f"{name}:previous"] if matches(f"{name}:previous", relation.columns) else [name]


class Shape:
    """The steps of docs/requests.md, from the filters on."""

    def __init__(self, relation: Relation, request: dict[str, Any], clock: Clock) -> None:
        self.relation, self.request, self.clock = relation, request, clock
        self.term_of = functools.cache(lambda name: column_term(relation.columns, name, clock))
        names = request.get("columns", [name for name, _ in relation.columns])
        self.columns = [Column(name, self.term_of(name)) for name in names]
        # For each selected dimension, the terms that the rows merge by.
        self.grouping = {column.name: [column.term] for column in self.columns if not column.is_measure}

    def filters(self, on_measures: bool) -> list[Filter]:
        found = []
        for condition in self.request.get("filters", []):
            kinds = {self.term_of(name).has("measure") for name in tested_columns(condition)}
            if len(kinds) > 1:
                raise Refused("a filter names both dimensions and measures")
            found += [condition] * ((True in kinds) == on_measures)
        return found

    def shown(self, name: str) -> Term:
        return next((terms[0] for terms in matches(name, self.grouping.items())), None) or self.term_of(name)

    def order(self) -> list[Key]:
        """The request's, or else the return's ORDER BY while the request selects all of its dimensions."""
        relation, request = self.relation, self.request
        if request.get("order"):
            return [Key(self.shown(name.removeprefix("-")), name.startswith("-")) for name in request["order"]]
        has_all = all(column.is_measure or matches(column.name, self.columns) for column in relation.columns)
        if not relation.order or not has_all or any(map(request.get, ("subtotals", "fill"))):
            return []
        own = dimensions(relation.columns)
        if not {leaf for key in relation.order for leaf in key.term.leaves("dimension")} <= set(own):
            raise Undefined("a star SELECT is ordered by a dimension that it hides")
        keys = relation.order + [Key(term) for term in own]
        if top := request.get("top"):
            column = self.term_of(top["column"])
            is_by_window = any(leaf.detail[1] == "CARRIED" for key in keys for leaf in key.term.leaves("measure"))
            if is_by_window or any(key.term != column and column in key.term.leaves("dimension") for key in keys):
                if sum(term == column for _, term in self.columns) > 1:
                    raise Undefined("the order may hold, since the column is also selected without top's labels")
                return []
            return [key._replace(term=self.shown(top["column"])) if key.term == column else key for key in keys]
        return keys

    def merge(self) -> tuple[Merge, list[Row]]:
        """Also gives the merged rows that pass the filters on measures."""
        rows = passing(self.relation.rows, self.filters(on_measures=False), self.term_of, self.clock)
        if top := self.request.get("top"):
            terms = find(top["column"], self.grouping.items())
            terms[:] = relabel(rows, terms[0], self.term_of(top["by"]), top, self.clock)
        late = self.filters(on_measures=True)
        tested = [self.term_of(name) for condition in late for name in tested_columns(condition)]
        wanted = [term for _, term in self.columns] + [key.term for key in self.order()] + tested
        merged = Merge(rows, [term for terms in self.grouping.values() for term in terms], wanted)
        tests = {name: merged.after(self.term_of(name)) for condition in late for name in tested_columns(condition)}
        is_dropped = self.relation.is_total and not rows and not self.grouping
        return merged, [] if is_dropped else passing(merged.rows, late, tests.get, self.clock)

    def fill(self, levels: list[Level], merged: Merge) -> None:
        fill = self.request["fill"]
        term, *relabelled = find(fill["column"], self.grouping.items())
        name, _, grain = fill["column"].partition(":")
        kind, column = self.term_of(name).type, merged.after(term)
        if relabelled or not grain and kind != "DATE":
            raise Refused("fill needs a DATE or a grain")
        grain = "day" if not grain or kind == "DATE" and grain in CLOCK_UNITS else grain
        wanted = periods(fill, grain, kind, [column.on(row) for row in levels[-1].rows], self.clock)
        for level in levels:
            level.fill(column, wanted)

    def answer(self) -> dict[str, Any]:
        request, clock = self.request, self.clock
        merged, rows = self.merge()
        terms = [merged.after(self.shown(name)) for name, _ in self.columns]
        keys = [key._replace(term=merged.after(key.term)) for key in self.order()]
        groups = [[merged.after(term) for term in group] for group in self.grouping.values()]
        prefixes = [[term for group in groups[:count] for term in group] for count in range(len(groups) + 1)]

        if not request.get("subtotals"):
            keys += [Key(group[0]) for group in groups]
        finest, measures = Level(prefixes[-1], list(rows)), terms + [key.term for key in keys]
        levels = [finest.merged_to(kept, measures) for kept in prefixes[:-1] if request.get("subtotals")] + [finest]
        if request.get("fill"):
            self.fill(levels, merged)
        entries = nested(levels, keys)
        limit, offset = (convert(request.get(field), "INT", clock) for field in ("limit", "offset"))
        result: dict[str, Any] = {
            "columns": [
                heading(column.name, term.type, column.is_measure)
                for column, term in zip(self.columns, terms, strict=True)
            ],
            "rows": [],
        }
        for depth, row in page(entries, limit, offset):
            dropped = list(self.grouping)[depth:] if request.get("subtotals") else []
            cells = [
                None if name in dropped else to_answer(levels[depth].term(term).on(row), clock)
                for (name, _), term in zip(self.columns, terms, strict=True)
            ]
            result["rows"].append(cells + [depth] * bool(request.get("subtotals")))
        if request.get("totals"):
            (whole,) = Merge(rows, [], terms).rows
            result["totals"] = [
                to_answer(term.on(whole), clock) if column.is_measure and not term.has("dimension") else None
                for column, term in zip(self.columns, terms, strict=True)
            ] + [None] * bool(request.get("subtotals"))
            result["total_rows"] = len(entries)
        if request.get("subtotals"):
            result["columns"].append(heading(":level", "INT", is_measure=False))
        return result
