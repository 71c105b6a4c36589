"""PostgreSQL as a store: its catalog, its connections, its snapshots, and joins with other stores."""

import concurrent.futures
import contextlib
import sqlite3
import subprocess
import time
import unittest
import urllib.parse

from support.command import PATIENCE_SECONDS, Project
from support.postgres import Database, psql, server_url
from support.postgres_case import PostgresCase
from support.server import Client, Server, free_port


class Catalog(PostgresCase):
    script = """
    CREATE TABLE "Pets" (v int); INSERT INTO "Pets" VALUES (1);
    CREATE TABLE "PETS" (v int); INSERT INTO "PETS" VALUES (2);
    CREATE SCHEMA "Zoo";
    CREATE TABLE "Zoo".animals (v int); INSERT INTO "Zoo".animals VALUES (3);
    CREATE VIEW seen AS SELECT 4 AS v;
    CREATE MATERIALIZED VIEW kept AS SELECT 5 AS v;
    CREATE TABLE parted (v int PRIMARY KEY) PARTITION BY RANGE (v);
    CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted VALUES (6);
    CREATE TABLE parent (v int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
    INSERT INTO parent VALUES (7); INSERT INTO child VALUES (7);
    CREATE TABLE covered (v int, w int, PRIMARY KEY (w, v)); INSERT INTO covered VALUES (8, 1), (8, 2);
    """

    def read(self, stored, url=None):
        model = f"source db = '{url or self.database.url}'; table t from db.{stored} global;"
        with Project({"model.rvl": model}) as project:
            return project.run("query", "-e", "SELECT v FROM t", "--format", "csv")

    def test_each_kind_of_table_in_any_case(self):
        tables = {"Pets": 1, "PETS": 2, "zoo.Animals": 3, "SEEN": 4, "kept": 5, "parted": 6, "parent": 7, "covered": 8}
        for stored, value in tables.items():
            with self.subTest(stored):
                done = self.read(stored)
                self.assertEqual(done.stdout.split(), ["v", str(value)], done.stderr)

    def test_a_name_that_finds_no_one_table(self):
        self.assertIn("exact letter case", self.read("pets").stderr)
        self.assertIn('"parted"', self.read("partde").stderr)
        self.assertIn("search path", self.read("animals").stderr)

    def test_a_role_needs_only_the_columns_that_it_reads(self):
        role = self.database.name
        self.database.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'p'; GRANT SELECT (v) ON covered TO {role}")
        self.addCleanup(self.database.sql, f"DROP OWNED BY {role}; DROP ROLE {role}")
        parts = urllib.parse.urlsplit(self.database.url)
        url = parts._replace(netloc=f"{role}:p@{parts.netloc.rpartition('@')[2]}").geturl()
        self.assertEqual(self.read("covered", url).stdout.split(), ["v", "8"])
        self.assertIn("permission denied", self.read("parent", url).stderr)


class Planner(PostgresCase):
    script = """CREATE VIEW t AS
        SELECT 1 AS a, 2 AS b, current_setting('enable_nestloop') AS loops FROM generate_series(1, 2)"""
    model = "table t from db.t { loops AGGREGATE MAX }"

    def test_nested_loops_are_off_just_where_merged_rows_are_matched_by_several_columns(self):
        self.assertEqual(self.rows("SELECT loops FROM t JOIN (SELECT a, b FROM t) USING (a, b)"), [["on"]])
        self.assertEqual(self.rows("SELECT loops FROM (SELECT a, b, loops FROM t HAVING loops <> '')"), [["off"]])


class Urls(unittest.TestCase):
    def test_no_message_holds_a_password(self):
        host = f"127.0.0.1:{free_port()}"
        urls = {
            f"postgresql://me:hunter2@{host}/db": "cannot reach",
            f"postgres://{host}/db?password=hunter2": "cannot reach",
            f"postgresql://me:hunter2%zz@{host}/db": "not a valid",
            f"postgresql://me:x@hunter2@{host}/db": "not a valid",
            f"postgresql://127.0.0.1:hunter2/x@{host}/db": "not a valid",
            f"postgresql://{host}/db?password=x&hunter2": "not a valid",
            "postgresql://127.0.0.1:hunter2": "not a valid",
            "postgresql://me:hunter2@[::1/db": "not a valid",
            "postgresql:hunter2": "not a valid",
        }
        with Project({"model.rvl": "source db = 'csv:.'; table t from db.t global;"}) as project:
            for url, complaint in urls.items():
                with self.subTest(url):
                    done = project.run("query", "-e", "SELECT * FROM t", "--source", f"db={url}")
                    self.assertEqual(done.returncode, 1)
                    self.assertIn(complaint, done.stderr)
                    self.assertNotIn("hunter2", done.stderr)


class Serving(unittest.TestCase):
    def setUp(self):
        script = """CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20);
                    CREATE TABLE u AS SELECT * FROM t;"""
        self.database = self.enterContext(Database(script))
        model = f"""
        source db = '{self.database.url}';
        table t from db.t global {{ n AGGREGATE SUM }}
        table u from db.u global {{ n AGGREGATE SUM }}
        main everything = SELECT * FROM t;
        main pair {{ output other = SELECT n FROM u; return SELECT n FROM t; }}
        """
        self.server = self.enterContext(Server(self.enterContext(Project({"model.rvl": model}))))
        self.assertEqual(self.rows(), [[1, 10], [2, 20]])

    def rows(self, **request):
        return self.server.client.view("everything", **request)["rows"]

    def refusal(self, **request):
        status, answer = self.server.client.post("/v1/views/everything", request)
        return status, answer["error"]["code"]

    def backends(self, what, condition="true"):
        here = f"datname = '{self.database.name}' AND application_name = 'shasta'"
        return psql(server_url(), f"SELECT {what} FROM pg_stat_activity WHERE {here} AND {condition}")

    def pair(self):
        with Client(self.server.port) as client:
            answer = client.view("pair")
        return answer["rows"], answer["outputs"]["other"]["rows"]

    def pair_blocked_by(self, before, after):
        """Asks for both sums while a writer's open transaction holds the request up, and then lets the writer end."""
        command = ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.database.url]
        with (
            concurrent.futures.ThreadPoolExecutor() as pool,
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as writer,
        ):
            print(f"BEGIN; {before}; SELECT 'ready';", file=writer.stdin, flush=True)
            self.assertIn("ready\n", iter(writer.stdout.readline, ""))
            answer = pool.submit(self.pair)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while self.backends("count(*)", "wait_event_type = 'Lock'") == "0":
                self.assertFalse(answer.done() or time.monotonic() > deadline, "the request was not held up")
            writer.communicate(f"{after}; COMMIT;\n")
            self.assertEqual(writer.returncode, 0)
            return answer.result()

    def test_a_commit_shows_in_the_next_answer(self):
        self.database.sql("UPDATE t SET n = 11 WHERE id = 1")
        self.assertEqual(self.rows(columns=["n"]), [[31]])

    def test_columns_come_and_go(self):
        self.database.sql("ALTER TABLE t ADD colour text DEFAULT 'red'")
        self.assertEqual(self.rows(columns=["colour", "n"]), [["red", 30]])
        self.database.sql("ALTER TABLE t ADD size int DEFAULT 3")
        self.assertEqual(self.rows(limit=1), [[1, 10, "red", 3]])
        self.database.sql("ALTER TABLE t DROP colour")
        self.assertEqual(self.refusal(columns=["colour"]), (400, "unknown_column"))

    def test_a_type_changes(self):
        self.database.sql("ALTER TABLE t ALTER id TYPE text USING id || '!', ALTER n TYPE numeric USING n * 2")
        self.assertEqual(self.rows(), [["1!", 20], ["2!", 40]])

    def test_a_dropped_key_is_not_relied_on(self):
        self.database.sql("ALTER TABLE t DROP CONSTRAINT t_pkey; INSERT INTO t VALUES (1, 5)")
        self.assertEqual(self.rows(), [[1, 15], [2, 20]])

    def test_a_new_child_table_voids_the_key(self):
        self.database.sql("CREATE TABLE child () INHERITS (t); INSERT INTO child VALUES (1, 5)")
        self.assertEqual(self.rows(), [[1, 15], [2, 20]])

    def test_a_table_is_dropped_replaced_and_hidden(self):
        self.database.sql("DROP TABLE t")
        self.assertEqual(self.refusal()[0], 500)
        self.database.sql("CREATE TABLE t AS SELECT 5 AS n")
        self.assertEqual(self.rows(), [[5]])
        self.database.sql("CREATE SCHEMA AUTHORIZATION CURRENT_USER; CREATE TABLE t AS SELECT 6 AS n")
        self.assertEqual(self.rows(), [[6]])

    def test_all_results_share_a_snapshot(self):
        self.database.sql("""ALTER TABLE t RENAME TO stored;
                             CREATE VIEW t AS SELECT stored.* FROM stored, pg_advisory_xact_lock(1)""")
        self.pair()  # a request that meets the new schema starts again, in a later snapshot
        change = "UPDATE stored SET n = 0; UPDATE u SET n = 0"
        self.assertEqual(self.pair_blocked_by("SELECT pg_advisory_xact_lock(1)", change), ([[30]], [[30]]))
        self.assertEqual(self.pair(), ([[0]], [[0]]))

    def test_a_reload_is_never_seen_empty(self):
        self.assertEqual(self.pair_blocked_by("TRUNCATE u", "INSERT INTO u VALUES (1, 7)"), ([[30]], [[7]]))

    def test_a_killed_connection_is_replaced(self):
        self.assertEqual(self.backends("bool_and(pg_terminate_backend(pid, 60000))"), "t")
        self.assertEqual(self.rows(columns=["n"]), [[30]])

    def test_an_unreachable_database_is_503_until_it_returns(self):
        psql(server_url(), f"ALTER DATABASE {self.database.name} ALLOW_CONNECTIONS false")
        self.backends("pg_terminate_backend(pid, 60000)")
        self.assertEqual(self.refusal()[0], 503)
        psql(server_url(), f"ALTER DATABASE {self.database.name} ALLOW_CONNECTIONS true")
        self.assertEqual(self.rows(columns=["n"]), [[30]])

    def test_connections_are_bounded_and_left_idle(self):
        with concurrent.futures.ThreadPoolExecutor(40) as pool:
            answers = list(pool.map(lambda _: self.pair(), range(120)))
        self.assertEqual(answers, [([[30]], [[30]])] * 120)
        self.assertLessEqual(int(self.backends("count(*)")), 16)
        self.assertEqual(self.backends("DISTINCT state"), "idle")


class SeveralStores(PostgresCase):
    script = """
    CREATE TABLE orders (order_id int PRIMARY KEY, shop int, country_code text, remark text);
    INSERT INTO orders VALUES (1, 1, 'fr', ''), (2, 1, 'jp', ''), (3, 2, 'fr', '');
    CREATE TABLE line (order_id int, sku text, price numeric(6, 2));
    INSERT INTO line VALUES (1, 'tea', 2), (1, 'cup', 3), (2, 'tea', 5), (3, 'tea', 100);
    """
    model = """
    source files = 'csv:.';
    source local = 'sqlite:local.db';
    table orders from db.orders root shop { * AGGREGATE COUNT AS order_count }
    table line from db.line root via orders (order_id) { price AGGREGATE SUM }
    table refund from local.refund root via orders (order_id) { amount AGGREGATE SUM AS refunded }
    table tag from local.tag global;
    table country from files.country global;
    main sales = SELECT * FROM orders JOIN line USING (order_id) LEFT JOIN country USING (country_code)
                 LEFT JOIN tag USING (sku) LEFT JOIN refund USING (order_id);
    """

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project.write("country.csv", "country_code,region\nfr,Europe\njp,Asia\n")
        with contextlib.closing(sqlite3.connect(cls.project.path / "local.db")) as local:
            local.executescript("""
                CREATE TABLE tag (sku TEXT, tag TEXT);
                INSERT INTO tag VALUES ('tea', 'hot'), ('cup', 'hot'), ('tea', 'drink');
                CREATE TABLE refund (order_id INTEGER, amount INTEGER);
                INSERT INTO refund VALUES (1, 1), (3, 50);""")

    def explain(self, columns, *arguments):
        done = self.project.run("explain", "sales", "--root", 1, "-c", columns, *arguments)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_one_view_joins_three_stores(self):
        request = {"root": 1, "columns": ["region", "tag", "price", "order_count", "refunded"], "totals": True}
        answer = self.project.query("sales", request)
        expected = [
            ["Asia", "drink", 5, 1, None],
            ["Asia", "hot", 5, 1, None],
            ["Europe", "drink", 2, 1, 1],
            ["Europe", "hot", 5, 1, 1],
        ]
        self.assertEqual(answer["rows"], expected)
        self.assertEqual(answer["totals"], [None, None, 10, 2, 1])

    def test_a_plan_in_one_database_goes_there_whole(self):
        plan = self.explain("sku,price", "--limit", 3)
        self.assertTrue(plan.startswith("rows:\n  In PostgreSQL"), plan)
        self.assertIn("LIMIT 3", plan)
        self.assertIn("Scan orders, 1 of 4 columns", plan)
        self.assertEqual(set(plan.split("Pruned tables: ")[1].strip().split(", ")), {"country", "tag", "refund"})

    def test_connected_inputs_of_a_mixed_join_go_together(self):
        query = "SELECT region, sku FROM orders JOIN country USING (country_code) JOIN line USING (order_id)"
        self.assertEqual(self.rows(query, "--root", 2), [["Europe", "tea"]])
        self.assertEqual(self.output("explain", query, "--root", 2).count("In PostgreSQL"), 1)

    def test_analyze_counts_rows(self):
        self.assertRegex(self.explain("region,price", "--analyze"), r"rows:\n.*\[2 rows")
