"""Recursive descent from tokens to the syntax tree. It reads right models, and need not refuse every wrong one."""

import decimal

from .syntax import (
    Expression,
    If,
    Input,
    Item,
    Join,
    Ordering,
    Over,
    Parameter,
    Query,
    Select,
    TableDeclaration,
    Union,
    View,
)
from .tokens import Tokens
from .values import NUMBERS, TIMES

TYPES = {name.lower(): name for name in ("BOOL", "TEXT", *NUMBERS, *TIMES)} | {
    spelling: name
    for name, spellings in (
        ("BOOL", "boolean"),
        ("INT", "integer smallint bigint int2 int4 int8 int64"),
        ("DECIMAL", "numeric"),
        ("FLOAT", "double real float4 float8 float64"),
        ("TEXT", "varchar character string"),
        ("TIMESTAMP", "datetime"),
    )
    for spelling in spellings.split()
}
UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond")
TRIMS = {"leading": "ltrim", "trailing": "rtrim", "both": "btrim"}
JOINS = ("inner", "left", "right", "full", "cross", "semi", "anti")
NOT_ALIASES = {*JOINS, "join", "on", "using", "where", "having", "qualify", "order", "limit", "offset", "union"}
# How tightly each infix word binds; AGGREGATE, looser than all, is read apart.
POWERS = {
    word: power
    for power, words in enumerate(
        (
            "or",
            "and",
            "",
            "is",
            "= <> != < <= > >=",
            "not between in like ilike",
            "|| ~ ~* !~ !~* -> ->> #> #>>",
            "+ -",
            "* / %",
            "^",
            "at",
        ),
        1,
    )
    for word in words.split()
}
NOT_POWER, MINUS_POWER = 2, 11
NULL = Expression("literal", ("NULL", None))


def call(name: str, *operands: Expression) -> Expression:
    return Expression("call", name, operands)


def text(value: str) -> Expression:
    return Expression("literal", ("TEXT", value))


def number(digits: str) -> Expression:
    if digits.lstrip("-").isdigit() and -(2**63) <= int(digits) < 2**63:
        return Expression("literal", ("INT", int(digits)))
    exact = decimal.Decimal(digits)
    fits = len(f"{abs(exact):f}".replace(".", "").removeprefix("0")) <= 38
    return Expression("literal", ("DECIMAL", exact) if fits else ("FLOAT", float(digits)))


class Parser(Tokens):
    def declarations(self) -> dict[str, View | TableDeclaration]:
        found: dict[str, View | TableDeclaration] = {}
        while self.peek():
            word, name = self.take().lower(), self.name()
            if word == "source":
                self.at += 2
            else:
                found[name] = self.table() if word == "table" else self.view()
            self.accept(";")
        return found

    def table(self) -> TableDeclaration:
        self.expect("from")
        table = TableDeclaration(self.name())
        while self.accept("."):
            table.stored_name = self.name()
        while True:
            if self.accept("root", "via"):
                table.root, table.via = self.name(), self.enclosed(self.name)
            elif self.accept("root"):
                table.root = self.name()
            elif self.accept("key"):
                table.key = self.enclosed(self.name)
            elif self.accept("except"):
                table.hidden = self.enclosed(self.name)
            elif self.accept("cluster", "by") or self.accept("global", "despite") or self.accept("rollup"):
                self.enclosed(self.name)
            elif self.accept("ingest", "by"):
                self.name()
            elif not (self.accept("global") or self.accept("ingest") or self.checks()):
                break
        if self.peek() == "{":
            table.items = [item for item in self.enclosed(self.table_item, "{}") if item]
        return table

    def checks(self) -> list[Expression]:
        """They bear only on writing."""
        conditions = []
        while self.peek(1) == "(" and self.accept("check"):
            conditions += self.enclosed(self.expression)
        return conditions

    def table_item(self) -> Item | None:
        if self.checks():
            return None
        if self.peek(1) not in TYPES or not (self.peek()[0].isalpha() or self.peek()[0] == '"'):
            return self.item()
        column, stored_type = Expression("name", (None, self.name())), self.type()
        self.checks()
        item = Item(self.aggregated(column), self.name() if self.accept("as") else None, stored_type)
        self.checks()
        return item

    def view(self) -> View:
        view = View(self.enclosed(self.parameter) if self.peek() == "(" else [])
        while self.accept("range"):
            column = self.name()
            view.ranges[column] = self.enclosed(self.name)
        if self.accept("="):
            view.result = self.query()
            return view
        self.expect("{")
        while not self.accept("}"):
            if self.accept("return"):
                view.result = self.query()
            else:
                is_output = self.peek(1) != "=" and self.accept("output")
                name = self.name()
                self.expect("=")
                view.named[name] = self.query()
                view.outputs += [name] * is_output
            self.accept(";")
        return view

    def parameter(self) -> Parameter:
        name, kind = self.name(), self.type()
        if self.accept("[", "]"):
            kind += "[]"
        if self.accept("in"):
            self.enclosed(self.name)
        return Parameter(name, kind, self.expression() if self.accept("=") else None)

    def type(self) -> str:
        return self.sized_type()[0]

    def sized_type(self) -> tuple[str, list[Expression]]:
        word = self.take().lower()
        if self.accept("with", "time", "zone"):
            word += "tz"
        for rest in ("precision", "varying", "without time zone"):
            self.accept(*rest.split())
        return TYPES.get(word, word.upper()), self.enclosed(self.expression) if self.peek() == "(" else []

    def cast(self, operand: Expression) -> Expression:
        kind, sizes = self.sized_type()
        result = Expression("cast", kind, (operand,))
        return call("round", result, (*sizes, number("0"))[1]) if kind == "DECIMAL" and sizes else result

    def query(self) -> Query:
        sides = [self.query_term()]
        is_bare_select = isinstance(sides[0], Select) and self.bare_select is sides[0]
        while self.accept("union"):
            self.accept("all")
            sides.append(self.query_term())
        ordering = self.ordering()
        if len(sides) == 1 and is_bare_select:
            sides[0].ordering = ordering
        elif len(sides) > 1 or ordering != Ordering():
            return Union(sides, ordering)
        return sides[0]

    def query_term(self) -> Query:
        if self.accept("select"):
            items = self.commas(self.item)
            source = self.inputs() if self.accept("from") else None
            self.bare_select = Select(items, source, *map(self.clause, ("where", "having", "qualify")))
            return self.bare_select
        if self.accept("if"):
            (condition,), (then,) = self.enclosed(self.expression), self.enclosed(self.query, "{}")
            self.expect("else")
            return If(condition, then, self.query_term() if self.peek() == "if" else self.enclosed(self.query, "{}")[0])
        if self.peek() == "(":
            (query,) = self.enclosed(self.query)
            self.bare_select = None
            return query
        if self.peek() == "filtered" and self.is_name(self.peek(1).lstrip("$")):
            self.take()
            return Expression("filtered", None, (self.primary(),))
        return self.primary()

    def is_name(self, word: str) -> bool:
        return (word.isidentifier() or word.startswith('"')) and word not in NOT_ALIASES

    def clause(self, word: str) -> Expression | None:
        return self.expression() if self.accept(word) else None

    def ordering(self) -> Ordering:
        keys = self.commas(self.order_key) if self.accept("order", "by") else []
        return Ordering(keys, self.clause("limit"), self.clause("offset"))

    def order_key(self) -> tuple[Expression, bool, bool]:
        key = self.expression()
        descending = not self.accept("asc") and self.accept("desc")
        return key, descending, not self.accept("nulls", "last") and self.accept("nulls", "first")

    def item(self) -> Item:
        return Item(self.expression(), self.name() if self.accept("as") or self.has_bare_alias() else None)

    def has_bare_alias(self) -> bool:
        return self.is_name(self.peek()) and self.peek() != "from"

    def inputs(self) -> Join | Input:
        source, *others = self.commas(self.joins)
        for other in others:
            source = Join("cross", source, other)
        return source

    def joins(self) -> Join | Input:
        source: Join | Input = self.input()
        while self.peek() in (*JOINS, "join"):
            kind = self.take().lower() if self.peek() in JOINS else "inner"
            self.accept("outer")
            self.expect("join")
            source = Join(kind, source, self.input(), self.clause("on"))
            if self.accept("using"):
                source.using = self.enclosed(self.name)
        return source

    def starts_join(self) -> bool:
        """Whether a parenthesis comes next that holds a join, not a query."""
        if self.peek() != "(" or self.peek(1) == "select":
            return False
        depth = 0
        for word in self.words[self.at :]:
            depth += (word in ("(", "{")) - (word in (")", "}"))
            if depth == 0 or depth == 1 and word in ("join", "union"):
                break
        return word == "join"

    def input(self) -> Join | Input:
        if self.starts_join():
            return self.enclosed(self.joins)[0]
        query = self.query_term()
        if self.accept("as") or self.is_name(self.peek()):
            return Input(query, self.name())
        if not isinstance(query, Expression):
            return Input(query, None)
        named = query.operands[0] if query.kind == "filtered" else query
        return Input(query, named.detail if named.kind == "call" else named.detail[-1])

    def expression(self) -> Expression:
        return self.aggregated(self.operators(0))

    def aggregated(self, operand: Expression) -> Expression:
        while self.accept("aggregate"):
            function = "COUNT DISTINCT" if self.accept("count", "distinct") else self.take().upper()
            further = self.enclosed(self.expression) if function == "PERCENTILE" else []
            if function == "MEDIAN":
                function, further = "PERCENTILE", [number("0.5")]
            elif function == "LAST":
                self.expect("by")
                further = [self.operators(0)]
            per = self.commas(self.name) if self.accept("per") else []
            operand = Expression("aggregate", (function, per), (operand, *further))
        return operand

    def operators(self, floor: int) -> Expression:
        if self.accept("not"):
            left = call("not", self.operators(NOT_POWER))
        elif self.accept("-"):
            is_literal = self.peek()[0].isdigit() and self.peek(1) != "::"
            left = number("-" + self.take()) if is_literal else call("-", self.operators(MINUS_POWER))
        elif self.accept("+"):
            left = self.operators(MINUS_POWER)
        else:
            left = self.postfix(self.primary())
        while POWERS.get(self.peek(), 0) > floor:
            left = self.infix(left)
        return left

    def infix(self, left: Expression) -> Expression:
        word = self.take().lower()
        power = POWERS[word]
        match word:
            case "not":
                return call("not", self.infix(left))
            case "is":
                negated = self.accept("not")
                if self.accept("distinct", "from"):
                    negated = not negated
                test = call("is", left, self.operators(power))
                return call("not", test) if negated else test
            case "between":
                low = self.operators(power)
                self.expect("and")
                return call("and", call(">=", left, low), call("<=", left, self.operators(power)))
            case "in" if self.peek() == "(":
                return call("in", left, *self.enclosed(self.expression))
            case "at":
                self.expect("time", "zone")
        return call("<>" if word == "!=" else word, left, self.operators(power))

    def postfix(self, operand: Expression) -> Expression:
        while True:
            if self.accept("::"):
                operand = self.cast(operand)
            elif self.accept("filter", "(", "where"):
                operand = Expression("filter", None, (operand, self.expression()))
                self.expect(")")
            elif self.accept("over", "("):
                operand = Expression("window", self.over(), (operand,))
                self.expect(")")
            else:
                return operand

    def over(self) -> Over:
        partition = self.commas(self.expression) if self.accept("partition", "by") else []
        over = Over(partition, self.ordering().keys)
        if self.peek() != ")":
            over.unit, has_end = self.take().lower(), self.accept("between")
            over.start = self.bound()
            if has_end:
                self.expect("and")
                over.end = self.bound()
        return over

    def bound(self) -> tuple[int, Expression | None]:
        if self.accept("current", "row"):
            return 0, None
        distance = None if self.accept("unbounded") else self.expression()
        if distance and distance.kind == "literal" and distance.detail[0] == "TEXT":
            distance = Expression("literal", ("INTERVAL", distance.detail[1]))
        return {"preceding": -1, "following": 1}[self.take().lower()], distance

    def primary(self) -> Expression:
        word, following = self.peek(), self.peek(1)
        if word in ("select", "if") or word == "filtered" and self.is_name(following.lstrip("$")):
            return Expression("query", self.query())
        if word == "(":
            inner = self.enclosed(self.expression)
            return inner[0] if len(inner) == 1 else Expression("list", None, tuple(inner))
        if word == "[":
            return Expression("list", None, tuple(self.enclosed(self.expression, "[]")))
        if word == "{":
            members = self.enclosed(self.member, "{}")
            return Expression("dict", [key for key, _ in members], tuple(value for _, value in members))
        if word.startswith("'"):
            return text(self.take()[1:-1].replace("''", "'"))
        if word.lstrip(".")[:1].isdigit():
            return number(self.take())
        if word.startswith("$"):
            path = [self.take()[1:]]
            while self.accept("."):
                path.append(self.name())
            return Expression("parameter", tuple(path))
        if word in ("true", "false", "null"):
            return NULL if self.take().lower() == "null" else Expression("literal", ("BOOL", word == "true"))
        if word in TYPES and following.startswith("'"):
            return Expression("cast", self.type(), (self.primary(),))
        if following.startswith("'") and self.accept("interval"):
            span = self.primary().detail[1]
            return Expression("literal", ("INTERVAL", f"{span} {self.take()}" if self.peek() in UNITS else span))
        if self.accept("case"):
            return self.case()
        return self.call() if following == "(" else self.column()

    def member(self) -> tuple[str, Expression]:
        key = self.name()
        self.expect(":")
        return key, self.expression()

    def column(self) -> Expression:
        qualifier = self.name() if self.peek(1) == "." else None
        self.accept(".")
        if self.accept("*"):
            return Expression("star", (qualifier, self.enclosed(self.name) if self.accept("except") else []))
        return Expression("name", (qualifier, self.name()))

    def case(self) -> Expression:
        subject = None if self.peek() == "when" else self.expression()
        operands = []
        while condition := self.clause("when"):
            operands += [call("=", subject, condition) if subject else condition, self.clause("then")]
        operands.append(self.clause("else") or NULL)
        self.expect("end")
        return call("case", *operands)

    def call(self) -> Expression:
        if self.accept("cast", "("):
            operand = self.expression()
            self.expect("as")
            result = self.cast(operand)
        elif self.accept("extract", "("):
            result = call("extract", text(self.take()), self.clause("from"))
        elif self.accept("position", "("):
            part = self.operators(POWERS["in"])
            result = call("strpos", self.clause("in"), part)
        elif self.accept("trim", "("):
            name = TRIMS[self.take().lower()] if self.peek() in TRIMS else "btrim"
            first = [] if self.peek() == "from" else self.commas(self.expression)
            result = call(name, *filter(None, [self.clause("from")]), *first)
        elif self.accept("substring", "("):
            result = call("substring", *self.commas(self.expression), *filter(None, map(self.clause, ("from", "for"))))
        else:
            return call(self.name(), *self.enclosed(self.argument))
        self.expect(")")
        return result

    def argument(self) -> Expression:
        if self.peek(1) != "=>":
            return self.expression()
        name = self.name()
        self.expect("=>")
        return Expression("named", name, (self.expression(),))
