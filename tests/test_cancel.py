"""A request that runs out of time, or whose client hangs up, stops whatever it was doing and harms no other.

Each thing that a request is stuck on here would outlast the test's patience, so no test measures a time.
"""

import contextlib
import json
import os
import re
import signal
import sqlite3
import tempfile
import unittest

from support.command import Project
from support.feed_case import ITEMS, LOAD, FeedCase
from support.server import Client, Server
from support.waiting import wait_until

HASTE = ("--query-timeout", "150ms")
WAITS_FOR_LOCK = "wait_event_type = 'Lock'"
SLEEPS = "wait_event = 'PgSleep'"
POOL_SIZE = 16


def metric(server, name):
    page = server.client.get("/metrics")[1].decode()
    found = re.search(rf"^shasta_{re.escape(name)} (\S+)$", page, re.MULTILINE)
    return float(found[1]) if found else 0


@contextlib.contextmanager
def hanging_up(server, view, **request):
    """The request is under way within the block, and the server is done with it after."""
    left = 'requests_total{status="499"}'
    with Client(server.port) as client:
        client.connection.request(
            "POST", f"/v1/views/{view}", json.dumps(request), {"Content-Type": "application/json"}
        )
        yield
        before = metric(server, left)
    wait_until("the server lets go of the request", lambda: metric(server, left) > before)


def assert_times_out(case, server, view, **request):
    status, answer = server.client.post(f"/v1/views/{view}", request)
    case.assertEqual(status, 504, answer)
    case.assertEqual(answer["error"]["code"], "timeout")


class Postgres(FeedCase):
    @classmethod
    def setUpClass(cls):
        cls.sockets = cls.enterClassContext(tempfile.TemporaryDirectory())
        os.chmod(cls.sockets, 0o777)  # the cluster may run as another user
        cls.settings = {"unix_socket_directories": cls.sockets}
        super().setUpClass()

    def wait_for_no_backend(self, condition):
        self.wait_for(f"count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND {condition}")

    def check_stops(self, condition, table="item", **request):
        """The request gets stuck where `condition` finds it, and both ways of ending it free the database."""
        self.serve()
        with hanging_up(self.server, f"{table}_rows", **request):
            self.wait_for_backends(condition)
        self.wait_for_no_backend(condition)
        self.serve(*HASTE)
        assert_times_out(self, self.server, f"{table}_rows", **request)
        self.wait_for_no_backend(condition)

    def create_slow_view(self):
        view = "CREATE VIEW slow AS SELECT * FROM item WHERE pg_sleep(3600) IS NOT NULL"
        self.create(ITEMS + view, item="root shop", slow="root shop")

    def test_a_running_statement(self):
        self.create_slow_view()
        self.check_stops(SLEEPS, "slow", root=1)

    def test_a_statement_behind_a_lock(self):
        self.create()
        self.session("BEGIN; LOCK item")
        self.check_stops(WAITS_FOR_LOCK, root=1)

    def test_a_statement_too_long_to_send_to_a_server_that_is_not_reading(self):
        self.create("CREATE TABLE item (id int PRIMARY KEY, shop text)")
        self.session("BEGIN; LOCK item")
        # A Unix socket holds less than a request may.
        self.url = f"postgresql://postgres@/{self.database}?host={self.sockets}&port={self.cluster.port}"
        self.serve()
        with hanging_up(self.server, "item_rows", root=[f"{i:0900}" for i in range(900)]):
            self.wait_for_backends(WAITS_FOR_LOCK)
        self.wait_for_no_backend(WAITS_FOR_LOCK)

    def test_a_cancelled_statement_is_not_run_again_and_others_go_on(self):
        self.create_slow_view()
        self.serve_through_relay()
        for turn in range(1, 6):
            self.check("item", "store", root=1)
            with hanging_up(self.server, "slow_rows", root=1):
                wait_until("it is sent", lambda turn=turn: self.relay.count(b"LOCK TABLE") == 2 * turn)
        self.check("item", "store", root=1)
        self.wait_for_no_backend("state = 'active' AND query LIKE '%slow%' AND pid <> pg_backend_pid()")
        self.assertEqual(self.relay.count(b"LOCK TABLE"), 11)

    def test_stopping_the_server_cancels_its_statements(self):
        self.create_slow_view()
        self.serve("--drain-timeout", "1ms")
        self.ask_meanwhile("slow", root=1)
        self.wait_for_backends(SLEEPS)
        self.server.stop()
        self.wait_for_no_backend(SLEEPS)

    def test_a_look_at_the_catalog(self):
        self.prepare()
        self.serve_through_relay()
        self.check("item", root=1)
        self.db.sql("ALTER TABLE item ADD extra int")
        # First for what the feed may follow, and then for the table's new shape.
        for words in (b"FROM pg_enum", b"WITH found AS"):
            with self.relay.holding_requests(words) as hold, hanging_up(self.server, "item_rows", root=1):
                hold.wait_until_reached()
        self.check_until_cached("item", root=1)

    def test_a_connection_that_is_never_accepted(self):
        self.create()
        self.url += "?connect_timeout=0"
        self.serve_through_relay(*HASTE)
        with self.relay.holding_replies(b"application_name"):
            self.db.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'shasta'")
            self.wait_for_no_backend("application_name = 'shasta' AND query <> ''")
            assert_times_out(self, self.server, "item_rows", root=1)

    def test_a_load_behind_a_lock(self):
        self.prepare()
        self.serve()
        self.check("item", root=2)
        locker = self.session("BEGIN; LOCK item IN ACCESS EXCLUSIVE MODE")
        with hanging_up(self.server, "item_rows", root=1):
            self.wait_for_backends(WAITS_FOR_LOCK)
        self.wait_for_no_backend(WAITS_FOR_LOCK)
        locker.sql("ROLLBACK")
        self.check("item", root=1)

    def test_a_load_that_waits_for_a_place_in_the_pool(self):
        self.prepare()
        self.serve_through_relay()
        self.check("item", root=1)
        with self.relay.holding_replies(LOAD):
            answers = [self.ask_meanwhile("item", root=100 + i) for i in range(POOL_SIZE)]
            wait_until("the pool is full", lambda: self.relay.count(LOAD) == 1 + POOL_SIZE)
            with hanging_up(self.server, "item_rows", root=2):
                wait_until("it waits", lambda: metric(self.server, "cache_loads_total") == 2 + POOL_SIZE)
        for answer in answers:
            self.assert_answer(answer.result(), [])
        self.check("item", root=2)

    def test_those_who_share_a_load_do_not_fail_with_one_that_leaves(self):
        self.prepare(ITEMS + "CREATE TABLE note (n int PRIMARY KEY, id int); INSERT INTO note VALUES (7, 1), (8, 3);",
                     item="root shop", note="root via item (id)")  # fmt: skip
        self.serve_through_relay()
        self.check("note", root=3)
        for table, shop in (("item", 1), ("note", 2)):
            with self.relay.holding_replies(b"pg_current_wal_flush_lsn(), EXISTS") as hold:
                with hanging_up(self.server, f"{table}_rows", root=shop):
                    hold.wait_until_reached()
                    answer = self.ask_meanwhile(table, root=shop)
                    wait_until("both are in", lambda: metric(self.server, "queries_in_flight") == 2)
                with hanging_up(self.server, f"{table}_rows", root=shop):
                    wait_until("both are in", lambda: metric(self.server, "queries_in_flight") == 2)
            self.assert_answer(answer.result(), self.stored_rows(table, root=shop))

    def test_a_load_that_takes_longer_than_any_request_may_is_done_once(self):
        self.prepare()
        self.serve_through_relay(*HASTE)
        with self.relay.holding_replies(LOAD) as hold:
            while not hold.reached.is_set():
                assert_times_out(self, self.server, "item_rows", root=1)
            assert_times_out(self, self.server, "item_rows", root=1)
            self.db.sql("UPDATE item SET amount = 11 WHERE id = 1")
        wait_until("it is cached with nobody waiting", lambda: metric(self.server, "cache_slices") == 1)
        answer = wait_until(
            "it is in time", lambda: self.server.client.post("/v1/views/item_rows", {"root": 1})[1].get("rows")
        )
        self.assertCountEqual(answer, self.stored_rows("item", root=1))
        self.assertEqual(self.relay.count(LOAD), 1)

    def test_the_fence_and_the_lag_that_it_waits_out(self):
        self.prepare()
        self.serve_through_relay()
        self.check("item", root=1)
        lag = [f'feed_lag_{unit}{{source="db"}}' for unit in ("bytes", "seconds")]
        with self.relay.holding_replies(b"everything") as hold:
            self.db.sql("UPDATE item SET amount = 11 WHERE id = 1")
            with hanging_up(self.server, "item_rows", root=1):
                hold.wait_until_reached()
        self.check("item", root=1)
        with self.relay.holding_stream():
            self.db.sql("UPDATE item SET amount = 12 WHERE id = 1")
            wait_until("the lag shows with no request", lambda: all(metric(self.server, name) > 0 for name in lag))
            with hanging_up(self.server, "item_rows", root=1):
                wait_until("it is in", lambda: metric(self.server, "queries_in_flight") == 1)
            # Had that counted as the fence's own time-out, the store would answer this.
            answer = self.ask_meanwhile("item", root=1)
            wait_until("it is in", lambda: metric(self.server, "queries_in_flight") == 1)
        self.assert_answer(answer.result(), self.stored_rows("item", root=1))
        wait_until("the lag is gone", lambda: not any(metric(self.server, name) for name in lag))
        self.assertGreater(metric(self.server, "fence_wait_seconds_sum"), 0)

    def test_a_source_that_a_reload_drops_lets_go_of_everything(self):
        self.prepare()
        self.project.write("t.csv", "v\n1\n")
        kept = "source files = 'csv:.'; table t from files.t global; main v = SELECT v FROM t;"
        self.project.write("kept.rvl", kept)
        self.server = self.enterContext(Server(self.project))
        self.check_until_cached("item", root=1)
        self.assertEqual(self.server.client.view("v")["rows"], [[1]])
        self.project.write("model.rvl", "")
        self.server.process.send_signal(signal.SIGHUP)
        self.wait_for_no_backend("application_name = 'shasta'")
        wait_until("only the file's slice is left", lambda: metric(self.server, "cache_slices") == 1)
        self.assertEqual(self.server.client.view("v")["rows"], [[1]])

    def test_roots_that_together_pass_the_cache_go_to_the_database(self):
        self.prepare(
            "CREATE TABLE item AS SELECT id, id % 4 AS shop, repeat(md5(id::text), 3000) AS body"
            " FROM generate_series(1, 120) id; ALTER TABLE item ADD PRIMARY KEY (id)",
            "main longest = SELECT body FROM item;",
        )
        self.serve("--cache-size", "8M")
        for roots, served_by in (([0, 1], "cache"), ([0, 1, 2, 3], "store")):
            self.assertEqual(self.server.client.view("longest", root=roots, limit=1)["served_by"], served_by)


class Files(unittest.TestCase):
    def create(self, script):
        model = "source s = 'sqlite:a.db'; table t from s.t root shop; main rows = SELECT * FROM t;"
        self.project = self.enterContext(Project({"model.rvl": model}))
        self.database = self.enterContext(contextlib.closing(sqlite3.connect(self.project.path / "a.db")))
        self.database.executescript(f"CREATE TABLE t (shop INT, body TEXT); {script}")

    def test_waiting_for_a_writer(self):
        """The wait has a limit of its own, which the request that came first would meet first."""
        self.create("INSERT INTO t VALUES (1, 'a')")
        hasty, patient = (self.enterContext(Server(self.project, *options)) for options in (HASTE, ()))
        self.database.execute("BEGIN EXCLUSIVE")
        with Client(patient.port) as client:
            client.connection.request("GET", "/v1/views/rows?root=1")
            wait_until("it waits", lambda: metric(patient, "queries_in_flight") == 1)
            assert_times_out(self, hasty, "rows", root=1)
            self.database.rollback()
            self.assertEqual(client.connection.getresponse().status, 200)

    def test_roots_that_together_pass_the_cache_are_refused(self):
        self.create("INSERT INTO t SELECT column1, hex(zeroblob(1500000)) FROM (VALUES (0), (1), (2), (3))")
        client = self.enterContext(Server(self.project, "--cache-size", "8M")).client
        self.assertEqual(len(client.view("rows", root=[0, 1], limit=1)["rows"]), 1)
        status, answer = client.post("/v1/views/rows", {"root": [0, 1, 2, 3], "limit": 1})
        self.assertEqual((status, answer["error"]["code"]), (413, "too_large"))
        self.assertIn("--cache-size", answer["error"]["hint"])


class Engine(unittest.TestCase):
    """`n` is 1 in the one row of `one`, and counts from 1 in `many`."""

    ENDLESS = {
        "regex": "SELECT repeat('ab', n * 500000) ~ '(a|b)[ab]*[cd]' AS v FROM one",
        "like": "SELECT repeat('a', n * 4000000) LIKE '%' || repeat('a_', 500000) || 'b%' AS v FROM one",
        "translate": "SELECT translate(repeat('a', n * 4000000), repeat('b', 4000000) || 'a', '') AS v FROM one",
        "slow_rows": "SELECT n, repeat('a', 20000 + n) LIKE '%' || repeat('a_', 5000) || 'b%' AS v FROM many",
        "slow_codes": "SELECT repeat('a', 20000 + half) LIKE '%' || repeat('a_', 5000) || 'b%' AS v FROM many",
    }

    def setUp(self):
        model = "source s = 'csv:.'; table one from s.one global; table many from s.many global;"
        model += "".join(f"main {name}_view = {query};" for name, query in self.ENDLESS.items())
        many = "n,half\n" + "".join(f"{n},{n // 3}\n" for n in range(1, 6001))
        self.project = self.enterContext(Project({"model.rvl": model, "one.csv": "n\n1\n", "many.csv": many}))

    def test_running_out_of_time(self):
        server = self.enterContext(Server(self.project, *HASTE))
        for name in self.ENDLESS:
            with self.subTest(name):
                assert_times_out(self, server, f"{name}_view")

    def test_hanging_up(self):
        server = self.enterContext(Server(self.project))

        def cpu_seconds():
            with open(f"/proc/{server.process.pid}/stat") as status:
                return int(status.read().split()[13]) / os.sysconf("SC_CLK_TCK")

        for name in self.ENDLESS:
            with self.subTest(name), hanging_up(server, f"{name}_view"):
                started = cpu_seconds()
                wait_until("it is hard at work", lambda started=started: cpu_seconds() > started + 0.05)

    def test_a_long_text_is_searched_at_every_place(self):
        """It is searched a stretch at a time, and these matches fall on each side of where the first two end."""
        text = "repeat('é', n) || 'xy' || repeat('z', 6000 - n) || 'xy'"
        query = f"""SELECT n FROM many WHERE n < 1100 AND (regexp_count({text}, '(?<=é)x[y]|y$') <> 2
            OR length(regexp_replace({text}, 'x?y.*', '')) <> n OR {text} ~ '^x' OR NOT {text} ~ 'éxyz')"""
        done = self.project.run("query", "-e", query, "--format", "csv")
        self.assertEqual(done.stdout.split(), ["n"], done.stderr)
