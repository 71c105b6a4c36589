"""A sum of FLOATs that rows are matched by must run once, since two runs may differ in the last digit.

The generator's floats add up exactly, so it cannot show this.
"""

import itertools
import re
import unittest

from support import Project, Server
from support.postgres_case import PostgresCase

REGIONS, KINDS, ROWS_IN_A_REGION = 10, 7, 7000
ROWS = range(REGIONS * ROWS_IN_A_REGION)
UDFS = {"udfs/f.lua": 'shasta.scalar("exceeds", {"float", "float"}, "bool", function(a, b) return a > b end)'}
MODEL = """
source fn = 'udf:udfs';
table pay from db.pay { amount FLOAT AGGREGATE SUM, * AGGREGATE COUNT AS n }
table goal from db.goal { target AGGREGATE SUM, target AGGREGATE LAST BY region AS last_target }
view sums = SELECT region, kind, n, amount FROM pay;
"""
# Each has a row for each region and kind, with an inexact dimension x.
INEXACT = (
    "SELECT region, kind, n, amount / sum(amount) OVER (PARTITION BY region) AS x FROM pay",
    "SELECT region, kind, n, amount AGGREGATE NONE AS x FROM sums",
    """SELECT region, kind, n, spread AGGREGATE NONE AS x
       FROM (SELECT region, kind, n, amount AGGREGATE STDDEV AS spread
             FROM (SELECT region, kind, id, n, amount FROM pay))""",
)
# None drops a row.
CLAUSES = (
    "",
    "ORDER BY n DESC LIMIT 100",
    "HAVING n > 0",
    "QUALIFY rank() OVER (ORDER BY target) < 100",
    "HAVING fn.exceeds(n, 0)",
)


class FloatSums(PostgresCase):
    script = f"""
    CREATE TABLE pay AS
      SELECT id, id / {ROWS_IN_A_REGION} AS region, id % {KINDS} AS kind, 1 / (id + 1)::float8 AS amount
      FROM generate_series(0, {len(ROWS) - 1}) id;
    CREATE TABLE goal AS SELECT region, 1 AS target FROM generate_series(0, {REGIONS - 1}) region;
    ANALYZE;
    """

    def clients(self, mains):
        pay = "".join(f"{id},{id // ROWS_IN_A_REGION},{id % KINDS},{1 / (id + 1)!r}\n" for id in ROWS)
        files = UDFS | {
            "pay.csv": "id,region,kind,amount\n" + pay,
            "goal.csv": "region,target\n" + "".join(f"{region},1\n" for region in range(REGIONS)),
        }
        for url in ("csv:.", self.database.url):
            project = self.enterContext(Project(files | {"model.rvl": f"source db = '{url}';{MODEL}{mains}"}))
            yield self.enterContext(Server(project)).client

    def test_a_dimension_that_is_made_from_one_loses_no_row(self):
        queries = [
            f"SELECT region, kind, x, n, target, last_target FROM ({rows}) JOIN goal USING (region) {clause}"
            for rows, clause in itertools.product(INEXACT, CLAUSES)
        ]
        filters = [{"column": "region", "op": ">=", "value": 8}]
        for client in self.clients("".join(f"main q{i} = {query};" for i, query in enumerate(queries))):
            for i, query in enumerate(queries):
                totals = client.view(f"q{i}", columns=["n", "target"], filters=filters)["rows"]
                self.assertEqual(totals, [[2 * ROWS_IN_A_REGION, 2]], query)
                rows = client.view(f"q{i}", columns=["x", "n", "target", "last_target"], filters=filters)["rows"]
                self.assertEqual([row[1:] for row in rows], [[ROWS_IN_A_REGION // KINDS, 1, 1]] * 2 * KINDS, query)

    def test_the_top_values_of_such_a_dimension_are_found_again(self):
        main = """view totals = SELECT region, amount AGGREGATE NONE AS x FROM (SELECT region, amount FROM pay);
        main q = SELECT region, DATE '2026-01-01' + kind AS day, n, x FROM pay JOIN totals USING (region);"""
        request = {
            "columns": ["x", "day", "n"],
            "filters": [{"column": "region", "op": ">=", "value": 8}, {"column": "n", "op": ">", "value": 0}],
            "top": {"column": "x", "by": "n", "n": 3},
        }
        for client in self.clients(main):
            for shape in ({}, {"subtotals": True}, {"fill": {"column": "day"}}):
                labels = {row[0] for row in client.view("q", **request, **shape)["rows"]} - {None}
                self.assertEqual(len(labels - {"Other"}), 2, shape)
                _, explained = client.post("/v1/explain/q", request | shape)
                self.assertEqual(
                    len(re.findall(r"sum\((CAST\()?pay\w*\.amount", explained["sql"])), 1, explained["sql"]
                )

    def test_a_row_that_is_merged_again_keeps_its_digits(self):
        inputs = ("pay", "pay JOIN (SELECT region FROM goal LIMIT 99) USING (region)")
        mains = "".join(
            f"""view best{i} = SELECT region, kind, amount, id % 999 AGGREGATE COUNT DISTINCT AS ids,
                    max(amount) OVER (PARTITION BY region) AS most FROM {rows};
                main q{i} = SELECT kind, most, amount, ids FROM best{i} HAVING amount = most;"""
            for i, rows in enumerate(inputs)
        )
        for client in self.clients(mains):
            for i, columns in itertools.product(range(len(inputs)), (["most"], ["kind", "most", "amount", "ids"])):
                self.assertEqual(len(client.view(f"q{i}", columns=columns)["rows"]), REGIONS, (i, columns))

    def test_pages_do_not_rely_on_the_digits_of_a_dimension(self):
        """Another order of the stored rows changes them, as another run's may."""
        self.database.sql("CREATE TABLE moving AS TABLE pay")
        model = f"""source db = '{self.database.url}'; table moving from db.moving {{ amount AGGREGATE SUM }}
        main q = SELECT region, sum(amount) OVER (PARTITION BY region) AS x, kind FROM moving;"""
        client = self.enterContext(Server(self.enterContext(Project({"model.rvl": model})))).client
        found, cursor = [], None
        for turn in range(6):
            page = client.view("q", limit=12, cursor=cursor)
            found, cursor = found + [(region, kind) for region, _, kind in page["rows"]], page["next"]
            self.database.sql(f"""CREATE TEMP TABLE shuffled AS TABLE moving ORDER BY hashint4(id + {turn});
                                  TRUNCATE moving; INSERT INTO moving TABLE shuffled""")
        self.assertEqual(found, list(itertools.product(range(REGIONS), range(KINDS))))

    def test_a_store_is_asked_for_it_once(self):
        project = self.enterContext(Project(UDFS | {"model.rvl": f"source db = '{self.database.url}';{MODEL}"}))
        paired = "sums s {} JOIN goal g ON s.region = g.region AND fn.exceeds(amount, -target)"
        for query, rows in (
            (f"SELECT target FROM {paired.format('LEFT')}", [[REGIONS]]),
            (f"SELECT n FROM {paired.format('SEMI')}", [[len(ROWS)]]),
            (f"SELECT n FROM (SELECT region, x, n FROM ({INEXACT[1]}) HAVING fn.exceeds(n, 0))", [[len(ROWS)]]),
        ):
            project.write("q.rvl", f"main q = {query};")
            self.assertEqual(project.query("q")["rows"], rows, query)
            explained = project.run("explain", "q").stdout
            self.assertEqual(explained.count("sum(pay.amount"), 1, explained)


class InTheEngine(unittest.TestCase):
    def test_threads_add_in_the_same_order_each_time(self):
        model = "source s = 'csv:.'; table t from s.t; main q = SELECT 1 / n AGGREGATE SUM AS total FROM t;"
        rows = "\n".join(map(str, range(1, 600_000)))
        with Project({"model.rvl": model, "t.csv": f"n\n{rows}"}) as project, Server(project) as server:
            self.assertEqual(len({str(server.client.view("q")["rows"]) for _ in range(20)}), 1)
