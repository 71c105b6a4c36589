"""The feed when PostgreSQL is busy, full or silent, and memory that could escape the budget."""

from support.feed_case import ITEMS, LOAD, FeedCase
from support.waiting import wait_until

WRITE = "UPDATE item SET amount = amount + 1"
LINES = "CREATE TABLE line (line_id int PRIMARY KEY, id int); INSERT INTO line VALUES (1, 1), (2, 2), (3, 3);"
FAMILY = {"item": "root shop", "line": "root via item (id)"}
MOST_CONNECTIONS, MOST_FOR_SQL = 16, 14
# Words in a connection's first message.
CONNECTION = b"client_encoding"


class Load(FeedCase):
    def test_a_full_pool_does_not_hold_up_the_cache_after_ddl(self):
        slow = "CREATE VIEW slow AS SELECT item.* FROM item, pg_advisory_xact_lock_shared(1)"
        self.prepare(ITEMS + LINES + slow, slow="root shop", **FAMILY)
        self.serve()
        for shop in (1, 2, 3):
            self.check("item", root=shop)
        self.check("line", root=3)
        self.check("slow", "store", root=1)
        gate = self.session("BEGIN; LOCK line; SELECT pg_advisory_xact_lock(1)")
        answers = [self.ask_meanwhile("slow", root=shop) for shop in range(1, MOST_FOR_SQL + 1)]
        loads = [self.ask_meanwhile("line", root=shop) for shop in (1, 2)]
        self.wait_for_backends("wait_event_type = 'Lock'", MOST_CONNECTIONS)
        try:
            self.db.sql("CREATE TYPE unrelated AS ENUM ('a')")
            self.check("item", root=1)
        finally:
            gate.sql("ROLLBACK")
        for shop, answer in enumerate(answers, 1):
            self.assert_answer(answer.result(), self.stored_rows("slow", root=shop), "store")
        for shop, answer in enumerate(loads, 1):
            self.assert_answer(answer.result(), self.stored_rows("line", root=shop), None)

    def test_other_ddl_does_not_repeat_the_load_of_children(self):
        self.prepare(ITEMS + LINES, **FAMILY)
        self.serve_through_relay()
        self.check("item", root=1)
        with self.relay.holding_replies(LOAD) as load:
            answer = self.ask_meanwhile("line", root=1)
            load.wait_until_reached()
            loads = self.relay.count(LOAD)
            self.db.sql("INSERT INTO line VALUES (4, 1); CREATE TABLE unrelated ()")
            self.check("item", root=1)
        self.assert_answer(answer.result(), self.stored_rows("line", root=1))
        self.assertEqual(self.relay.count(LOAD), loads)

    def test_a_load_of_children_does_not_replay_what_a_rewrite_has_replaced(self):
        self.prepare(ITEMS + LINES + "ALTER TABLE line ADD price int", **FAMILY)
        self.serve_through_relay()
        self.check("item", root=1)
        with self.relay.holding_stream():
            self.db.sql("UPDATE line SET price = 1")
            self.db.sql("ALTER TABLE line ALTER price TYPE int USING price * 100")
            loads = self.relay.count_answered(LOAD)
            answer = self.ask_meanwhile("line", root=1, max_staleness_ms=3_600_000)
            wait_until("the rows are sent", lambda: self.relay.count_answered(LOAD) > loads)
        self.assert_answer(answer.result(), self.stored_rows("line", root=1))

    def test_a_nudge_that_cannot_connect_does_not_try_without_pause(self):
        self.prepare()
        role = self.database
        self.db.sql(f"CREATE ROLE {role} LOGIN REPLICATION; GRANT SELECT ON item TO {role}")
        self.url = self.cluster.url(self.database, role)
        self.serve_through_relay()
        self.check("item", root=1)
        self.db.sql(f"ALTER ROLE {role} CONNECTION LIMIT 0")
        self.db.sql(
            f"""SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                WHERE usename = '{role}' AND query LIKE '%shasta_nudge%' AND query NOT LIKE '%lsn%';
                SET synchronous_commit = off"""
        )
        connections, requests = self.relay.count(CONNECTION), 5
        for _ in range(requests):
            self.db.sql(WRITE)
            self.check("item", None, root=1)
        self.assertLess(self.relay.count(CONNECTION) - connections, 4 * requests)


class Stopping(FeedCase):
    def test_while_a_new_feed_examines_the_database(self):
        self.prepare()
        self.serve_through_relay()
        with self.relay.holding_replies(b"wal_level") as hold:
            self.cut_feed()
            hold.wait_until_reached()
            self.server.stop()

    def test_while_the_fence_connects(self):
        self.prepare()
        self.serve_through_relay()
        with self.relay.holding_replies(b"pg_get_replication_slots") as hold:
            self.db.sql(WRITE)
            hold.wait_until_reached()
            self.server.stop()


class Memory(FeedCase):
    def test_parents_that_only_their_children_keep_count_against_the_budget(self):
        shops = range(1, 21)
        script = """CREATE TABLE item (id text PRIMARY KEY, shop int);
                    INSERT INTO item SELECT md5(n::text), n % 20 + 1 FROM generate_series(1, 60000) n;
                    CREATE TABLE line (line_id int PRIMARY KEY, id text);
                    INSERT INTO line SELECT n, md5(n::text) FROM generate_series(1, 20) n"""
        self.prepare(script, **FAMILY)
        self.serve_through_relay("--cache-size", "1M")

        def loads_any():
            loads = self.relay.count(LOAD)
            for shop in shops:
                self.check("line", root=shop)
            return self.relay.count(LOAD) > loads

        self.assertTrue(loads_any())
        wait_until("children are evicted", loads_any)

    def test_loads_share_one_limit_on_the_changes_that_they_hold_back(self):
        self.prepare(ITEMS + "ALTER TABLE item ADD label text")
        self.serve_through_relay("--cache-size", "32M")
        self.check("item", root=3)
        loads = self.relay.count(LOAD)
        with self.relay.holding_replies(LOAD):
            answers = {shop: self.ask_meanwhile("item", root=shop) for shop in (1, 2)}
            wait_until("both are loading", lambda: self.relay.count_answered(LOAD) == loads + 2)
            for row_id in (1, 3):
                for letter in "abcde":
                    self.db.sql(f"UPDATE item SET label = repeat('{letter}', 1000000) WHERE id = {row_id}")
            self.db.sql("UPDATE item SET label = NULL")
            self.check("item", root=3)
        for shop, answer in answers.items():
            self.assert_answer(answer.result(), self.stored_rows("item", root=shop))
        self.assertEqual(self.relay.count(LOAD), loads + 3)

    def test_hundreds_of_roots_in_one_request(self):
        shops = list(range(1, 401))
        script = """CREATE TABLE item (id int PRIMARY KEY, shop int);
                    INSERT INTO item SELECT n, n % 400 + 1 FROM generate_series(1, 1200) n;
                    CREATE TABLE line (line_id int PRIMARY KEY, id int);
                    INSERT INTO line SELECT n, n FROM generate_series(1, 900) n"""
        self.prepare(script, **FAMILY)
        self.serve()
        for change in ("SELECT", "UPDATE item SET shop = shop + 1 WHERE id % 7 = 0", "DELETE FROM item WHERE id < 99"):
            self.db.sql(change)
            self.check("line", root=shops)
