"""Windows and LIMIT in a star SELECT, whose rows may tie on everything."""

from .relations import Column, Key, Relation, dimensions, ordered, page, runs
from .terms import Naming, Row, Term
from .values import Undefined
from .windows import Windows


def measures(star: Relation) -> list[Term]:
    return [column.term for column in star.columns if column.is_measure]


def column_keys(star: Relation) -> list[Key]:
    return [Key(term) for term in dimensions(star.columns) + measures(star)]


def are_duplicates(star: Relation, tie: list[Row]) -> bool:
    """Whether nothing can tell which of these rows is which."""

    def contributions(row: Row) -> str:
        cells = (row.get(leaf.detail[0], {}) for term in measures(star) for leaf in term.leaves("measure"))
        return repr([list(cell.values()) for cell in cells])

    return not measures(star) or star.is_stored and len(set(map(contributions, tie))) == 1


def named_in(term: Term, whole: list[Term]) -> list[Term]:
    if term.kind in ("dimension", "measure") or term in whole:
        return [term]
    return [named for operand in term.operands for named in named_in(operand, whole)]


def named_keys(star: Relation, qualify: Term, offered: list[Column]) -> list[Key]:
    """What the windows, QUALIFY and ORDER BY name. These tell rows apart too, though they may not be selected."""
    terms = [term for _, term in star.columns if term.has("window")] + [qualify] + [key.term for key in star.order]
    whole = measures(star) + [column.term for column in offered if column.is_measure]
    return [Key(named) for named in dict.fromkeys(named for term in terms for named in named_in(term, whole))]


def tied(star: Relation, keys: list[Key], named: list[Key]) -> list[list[Row]]:
    """The rows in order, in runs that tie on everything."""
    for tie in runs(ordered(star.rows, keys), keys):
        if sum(len(runs(tie, [key])) > 1 for key in named) > 1:
            raise Undefined("which of several hidden columns comes first")
    return runs(ordered(star.rows, keys + named), keys + named)


def compute_windows(star: Relation, qualify: Term, named: list[Key]) -> Term:
    """Makes dimensions of the columns and sort keys that hold windows. Returns `qualify`, ready to be tested."""
    terms = [term for _, term in star.columns] + [qualify] + [key.term for key in star.order]
    calls = [call for term in terms for call in term.leaves("window")]
    if not calls:
        return qualify
    ties = tied(star, column_keys(star), named)
    windows = Windows(ties if len(star.inputs) > 1 else [[row] for tie in ties for row in tie])
    results = [Key(windows.dimension(call)) for call in calls]
    if any(len(runs(tie, results)) > 1 and not are_duplicates(star, tie) for tie in ties):
        raise Undefined("a window tells apart rows that tie and are not duplicates")

    def computed(term: Term) -> Term:
        return windows.dimension(term).naming_only(Naming(star.inputs)) if term.has("window") else term

    star.columns = [Column(name, computed(term)) for name, term in star.columns]
    star.order = [key._replace(term=computed(key.term)) for key in star.order]
    return windows.computed(qualify)


def limited(star: Relation, named: list[Key], limit: int | None, offset: int | None) -> list[Row]:
    """The rows that survive LIMIT. Over joins, rows that tie on everything count as one."""
    ties = tied(star, star.order + column_keys(star), named)
    if len(star.inputs) > 1:
        return [row for tie in page(ties, limit, offset) for row in tie]
    survivors = page([row for tie in ties for row in tie], limit, offset)
    kept = set(map(id, survivors))
    if any(len({id(row) in kept for row in tie}) > 1 and not are_duplicates(star, tie) for tie in ties):
        raise Undefined("LIMIT falls between rows that tie and are not duplicates")
    return survivors
