"""The feed and single rows: keys, replica identities, changes of root, TOAST, TRUNCATE and partitions."""

from support.feed_case import ITEMS, LOAD, FeedCase
from support.postgres import psql

CHANGES = (
    "INSERT INTO item (id, shop, amount) VALUES (5, 1, 50), (6, 2, NULL)",
    "UPDATE item SET amount = amount + 1",
    "UPDATE item SET shop = 2 WHERE id = 1",
    "UPDATE item SET id = 7 WHERE id = 2",
    "UPDATE item SET id = 8, shop = 3 WHERE id = 3",
    "DELETE FROM item WHERE id = 5",
    "DELETE FROM item WHERE id = 4; INSERT INTO item (id, shop, amount) VALUES (4, 1, 44)",
    "INSERT INTO item (id, shop, amount) VALUES (9, 1, 1); UPDATE item SET shop = 2 WHERE id = 9;"
    "DELETE FROM item WHERE id = 9",
    "UPDATE item SET shop = shop % 3 + 1; UPDATE item SET shop = shop % 3 + 1",
    "DELETE FROM item",
)


class Identities(FeedCase):
    def test_root_in_the_key(self):
        self.follow(ITEMS + "ALTER TABLE item DROP CONSTRAINT item_pkey, ADD PRIMARY KEY (shop, id)")
        self.check_after_each("INSERT INTO item VALUES (100, 1, 1), (100, 2, 2)", "DELETE FROM item WHERE amount = 1")
        self.check_after_each(*CHANGES)

    def test_root_outside_the_key(self):
        self.follow()
        self.check_after_each(*CHANGES)

    def test_identity_using_an_index_with_the_root(self):
        self.follow(f"""{ITEMS} ALTER TABLE item ALTER shop SET NOT NULL;
                        CREATE UNIQUE INDEX by_shop ON item (shop, id);
                        ALTER TABLE item REPLICA IDENTITY USING INDEX by_shop""")
        self.check_after_each(*CHANGES)

    def test_identity_using_an_index_that_shares_nothing_with_the_key(self):
        self.follow(f"""{ITEMS} ALTER TABLE item ADD code serial UNIQUE;
                        ALTER TABLE item REPLICA IDENTITY USING INDEX item_code_key""")
        self.check_after_each("UPDATE item SET code = -code", *CHANGES)

    def test_identity_full(self):
        self.follow(ITEMS + "ALTER TABLE item REPLICA IDENTITY FULL")
        self.check_after_each(*CHANGES)

    def test_a_global_table(self):
        self.follow(item="global")
        self.check_after_each(*CHANGES)

    def test_all_roots_and_lists_of_roots(self):
        self.follow()
        for change in ("INSERT INTO item VALUES (100, NULL, 1), (101, 99, 2)", *CHANGES):
            self.db.sql(change)
            self.check("item", all_roots=True)
            self.check("item", root=[1, 2, 2, 77])

    def test_rows_move_to_and_from_roots_that_are_not_loaded_or_null(self):
        self.follow()
        self.check_after_each(*(f"UPDATE item SET shop = {shop} WHERE id = 1" for shop in (9, 2, "NULL", 3, 9)))
        self.check("item", root=9)

    def test_changes_reach_a_slice_without_loading_it_again(self):
        self.prepare()
        self.serve_through_relay()
        self.check_all()
        loads = self.relay.count(LOAD)
        self.assertGreater(loads, 0)
        self.check_after_each(*CHANGES)
        self.assertEqual(self.relay.count(LOAD), loads)

    def test_a_column_is_first_read_after_it_changed(self):
        self.prepare()
        self.serve()
        self.check("item", root=1, columns=["shop"])
        self.db.sql("UPDATE item SET amount = -amount; DELETE FROM item WHERE id = 2")
        self.check("item", root=1, columns=["shop"])
        self.check("item", root=1)

    def test_text_and_uuid_roots_and_keys(self):
        one, two = "00000000-0000-0000-0000-00000000000a", "00000000-0000-0000-0000-00000000000b"
        script = f"""CREATE TABLE named (id text PRIMARY KEY, shop text);
                     CREATE TABLE coded (id uuid PRIMARY KEY, shop uuid);
                     INSERT INTO named VALUES ('', 'o''é\\'), ('a', 'O'), ('A', 'o');
                     INSERT INTO coded VALUES ('{one}', '{one}'), ('{two}', '{two}')"""
        self.prepare(script, named="root shop", coded="root shop")
        self.serve()
        for change in ("SELECT", "UPDATE named SET shop = 'o' WHERE id = 'a'", "DELETE FROM named WHERE id = 'A'"):
            self.db.sql(change)
            self.check("named", root="o")
            self.check("named", root="O")
        self.assert_answer(self.ask("named", root="o'é\\"), [["", "o'é\\", 1]])
        for change in ("SELECT", f"UPDATE coded SET shop = '{one}'", f"DELETE FROM coded WHERE id = '{one}'"):
            self.db.sql(change)
            self.check("coded", root=one)
            self.check("coded", root=two)

    def test_names_that_need_quotes(self):
        table = '"My ""Schema"" %s"."It\'s.here"'
        script = (
            f"""{ITEMS} CREATE SCHEMA "My ""Schema"" %s"; CREATE TABLE {table} ("Key" int PRIMARY KEY, "select" int)"""
        )
        self.follow(script, f'table odd from db.{table} root "select"; main odd_rows = odd;')
        for change in ("SELECT", f"INSERT INTO {table} VALUES (1, 1), (2, 2)", f'UPDATE {table} SET "select" = 1'):
            self.db.sql(change)
            self.assert_answer(self.ask("odd", root=1), self.db.rows(f'SELECT * FROM {table} WHERE "select" = 1'))

    def test_a_followed_table_joins_a_file(self):
        views = """source files = 'csv:.'; table label from files.label global;
                   main labelled_rows = SELECT name, amount AGGREGATE SUM PER item AS total
                                        FROM item JOIN label USING (id);"""
        self.create(ITEMS, views)
        self.project.write("label.csv", "id,name\n1,one\n2,two\n3,three\n")
        self.apply_setup()
        self.serve()
        first = self.ask("labelled", root=1)
        self.assert_answer(first, [["one", 10], ["two", 20]])
        self.db.sql("UPDATE item SET shop = 3 - shop WHERE id > 1")
        self.assert_answer(self.ask("labelled", root=1), [["one", 10], ["three", 30]])
        self.assertEqual(self.ask("labelled", root=1, at=first["timestamp"]), first)

    def test_a_deferrable_key_passes_through_duplicates(self):
        self.prepare(f"""{ITEMS} ALTER TABLE item DROP CONSTRAINT item_pkey, ADD PRIMARY KEY (id) DEFERRABLE,
                         REPLICA IDENTITY FULL""")
        self.serve()
        self.check_after_each("SELECT", "UPDATE item SET id = id + 1", "DELETE FROM item WHERE id = 2", served_by=None)

    def test_rows_of_one_copy_share_a_position_and_all_arrive(self):
        """https://github.com/debezium/debezium/pull/7531"""
        self.follow()
        for first, interrupt in ((1000, lambda: None), (2000, self.cut_feed)):
            rows = "".join(f"{id}\t{id % 3 + 1}\t{id}\n" for id in range(first, first + 1000))
            psql(self.url, f"COPY item FROM STDIN;\n{rows}\\.\n")
            interrupt()
            self.check_until_cached("item", root=1)
            self.check_all()

    def test_truncate(self):
        tags = "CREATE TABLE tag (id int PRIMARY KEY REFERENCES item)"
        self.follow(ITEMS + tags, item="root shop", tag="global despite (id)")
        self.check_after_each(
            "INSERT INTO tag VALUES (1)",
            "TRUNCATE item CASCADE",
            "INSERT INTO item VALUES (1, 2, 1); INSERT INTO tag VALUES (1)",
            "INSERT INTO item VALUES (2, 1, 2); TRUNCATE item, tag; INSERT INTO item VALUES (1, 3, 3)",
            "BEGIN; TRUNCATE item, tag; ROLLBACK",
        )


NOTES = """
CREATE TABLE note (id int PRIMARY KEY, shop int, amount int, body text);
ALTER TABLE note ALTER body SET STORAGE EXTERNAL;
INSERT INTO note SELECT id, id, 0, repeat(md5(id::text), 100) FROM unnest('{1, 2, 9}'::int[]) id;
"""


class Toast(FeedCase):
    def test_an_update_that_leaves_a_long_value_alone_keeps_it(self):
        """https://github.com/rocicorp/mono/pull/3982"""
        for identity in ("DEFAULT", "FULL"):
            with self.subTest(identity):
                self.follow(f"{NOTES} ALTER TABLE note REPLICA IDENTITY {identity}", note="root shop")
                self.check_after_each(
                    "UPDATE note SET amount = 1",
                    "UPDATE note SET amount = 2",
                    "UPDATE note SET body = body || 'x'; UPDATE note SET amount = 3",
                    "UPDATE note SET id = id + 10",
                    "INSERT INTO note VALUES (3, 3, 0, repeat('y', 5000)); UPDATE note SET amount = 4",
                    "UPDATE note SET body = NULL WHERE shop = 1; UPDATE note SET amount = 5",
                )

    def test_a_long_value_follows_its_row_to_another_root(self):
        self.follow(NOTES, note="root shop")
        self.check_after_each("UPDATE note SET shop = 3 WHERE id = 1", "UPDATE note SET amount = 1")

    def test_a_long_value_comes_from_a_root_that_is_not_loaded(self):
        self.follow(NOTES, note="root shop")
        self.check_after_each("UPDATE note SET shop = 1 WHERE id = 9", "UPDATE note SET amount = 1")

    def test_a_long_value_comes_from_a_slice_that_was_loaded_without_it(self):
        self.prepare(NOTES, note="root shop")
        self.serve()
        self.check("note", root=1, columns=["amount"])
        self.check("note", root=2)
        self.check_after_each("UPDATE note SET shop = 2 WHERE id = 1")

    def test_a_long_key(self):
        script = """CREATE TABLE note (id text PRIMARY KEY, shop int, amount int);
                    ALTER TABLE note ALTER id SET STORAGE EXTERNAL;
                    INSERT INTO note VALUES (repeat('a', 2400), 1, 0), (repeat('b', 2400), 1, 0)"""
        self.follow(script, note="root shop")
        self.assertTrue(self.db.holds("pg_relation_size(reltoastrelid) > 0 FROM pg_class WHERE relname = 'note'"))
        self.check_after_each(
            "UPDATE note SET amount = 1", "UPDATE note SET shop = 2 WHERE id < 'b'", "DELETE FROM note WHERE id > 'b'"
        )


PARTITIONED = """
CREATE TABLE item (id int PRIMARY KEY, shop int, amount int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF item FOR VALUES FROM (0) TO (3);
CREATE TABLE high PARTITION OF item FOR VALUES FROM (3) TO (100) PARTITION BY HASH (id);
CREATE TABLE high_0 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE high_1 PARTITION OF high FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO item VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30), (4, 3, 40);
"""
SPARE = """
CREATE TABLE spare (amount int, gone text, shop int, id int PRIMARY KEY);
ALTER TABLE spare DROP gone;
INSERT INTO spare (id, shop, amount) VALUES (100, 1, 2), (101, 2, 3);
"""
ATTACH_SPARE = "ALTER TABLE item ATTACH PARTITION spare FOR VALUES FROM (100) TO (200)"


class Partitions(FeedCase):
    def test_rows_change_and_move_between_partitions(self):
        self.follow(PARTITIONED)
        self.check_after_each("UPDATE low SET amount = 0", *CHANGES)

    def test_a_partition_with_another_column_order(self):
        """https://github.com/PeerDB-io/peerdb/issues/3544"""
        self.follow(PARTITIONED + SPARE + ATTACH_SPARE)
        self.check_after_each(
            "INSERT INTO item VALUES (102, 3, 1)",
            "UPDATE item SET id = 103 WHERE id = 1",
            "UPDATE item SET amount = 1 WHERE id = 101",
            "DELETE FROM item WHERE id = 100",
        )

    def test_truncating_one_partition_keeps_the_others(self):
        self.follow(PARTITIONED)
        self.check_after_each("TRUNCATE low", "INSERT INTO item VALUES (1, 2, 1)", "TRUNCATE high", "TRUNCATE item")

    def test_partitions_come_and_go(self):
        self.follow(PARTITIONED + SPARE)
        self.check_after_each(
            ATTACH_SPARE,
            "UPDATE spare SET amount = 7",
            "ALTER TABLE item DETACH PARTITION low",
            "INSERT INTO low VALUES (0, 1, 1)",
            "CREATE TABLE late PARTITION OF item FOR VALUES FROM (200) TO (300); INSERT INTO item VALUES (200, 1, 1)",
            "UPDATE item SET shop = 2 WHERE id = 200",
            "ALTER TABLE item DETACH PARTITION spare CONCURRENTLY",
            "DROP TABLE high",
        )

    def test_a_detach_that_is_interrupted(self):
        self.follow(PARTITIONED)
        reader = self.session("BEGIN; SELECT count(*) FROM item")
        with self.assertRaisesRegex(Exception, "statement timeout"):
            self.session("SET statement_timeout = '200ms'").sql("ALTER TABLE item DETACH PARTITION low CONCURRENTLY")
        reader.sql("COMMIT")
        self.check_all(None)
        self.check_after_each("UPDATE low SET amount = 5", served_by=None)
        self.db.sql("ALTER TABLE item DETACH PARTITION low FINALIZE")
        self.check_until_cached("item", root=1)

    def test_identity_full_on_the_parent_alone(self):
        self.follow(PARTITIONED + "ALTER TABLE item REPLICA IDENTITY FULL")
        self.check_after_each(*CHANGES)

    def test_partitions_with_different_identities(self):
        self.prepare(PARTITIONED + "ALTER TABLE low REPLICA IDENTITY FULL")
        self.serve()
        self.check_after_each("SELECT", *CHANGES, served_by=None)

    def test_a_publication_that_hides_the_truncation_of_a_partition(self):
        self.follow(PARTITIONED)
        hide = "ALTER PUBLICATION shasta SET (publish_via_partition_root = true)"
        self.check_after_each(hide, "TRUNCATE low", "UPDATE item SET amount = 0", served_by=None)
