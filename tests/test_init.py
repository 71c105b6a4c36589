"""`shasta init`, as a new user runs it, against SQL written directly; and the rule about global tables."""

import contextlib
import csv
import gzip
import io
import re
import shlex
import sqlite3
import unittest
import urllib.parse

from support import SHASTA, Database, Project, Schema, parse_json, same, shasta
from support.examples import public_data
from support.server_kinds import UnreadyServer
from support.waiting import wait_until


def sqlite_file(project, script):
    with contextlib.closing(sqlite3.connect(project.path / "app.db")) as database:
        database.executescript(script)
    return "sqlite:app.db"


def csv_database(folder):
    database = sqlite3.connect(":memory:")
    for path in folder.glob("*.csv"):
        header, *rows = csv.reader(io.StringIO(path.read_text()))
        database.execute(f"CREATE TABLE {path.stem} ({', '.join(header)})")
        marks = ", ".join("nullif(?, '')" for _ in header)
        database.executemany(f"INSERT INTO {path.stem} VALUES ({marks})", rows)
    return database


class InitCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.home = self.enterContext(Project())
        self.runs = 0

    def init(self, url, *options):
        """Leaves the project in `folder`, its text in `model`, and what was said in `said` and `line`."""
        self.runs += 1
        self.folder = self.home.path / f"my reports {self.runs}"
        done = shasta("init", url, "-p", self.folder.name, *options, cwd=self.home.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        (file,) = self.folder.iterdir()
        self.model, self.said, self.line = file.read_text(), done.stderr, shlex.split(done.stdout)

    def refusal(self, url, *options):
        done = shasta("init", url, "-p", "refused", *options, cwd=self.home.path)
        self.assertNotEqual(done.returncode, 0)
        self.assertFalse((self.home.path / "refused").exists())
        return done.stderr

    def answer(self, *arguments):
        done = shasta(*arguments, "--format", "json", cwd=self.home.path)
        self.assertEqual(done.returncode, 0, done.stderr)
        return parse_json(done.stdout)["rows"]

    def assert_rows(self, got, wanted):
        wanted = [list(row) for row in wanted]
        self.assertTrue(wanted)
        self.assertTrue(same(got, wanted), f"{got[:10]} is not {wanted[:10]}")

    def assert_first_report(self, wanted):
        self.assertEqual(self.line[:2], [str(SHASTA), "query"])
        self.assert_rows(self.answer(*self.line[1:]), wanted)

    def assert_report(self, arguments, wanted):
        self.assert_rows(self.answer("query", "-p", self.folder, *shlex.split(arguments)), wanted)

    def assert_left_out(self, *lines):
        for line in lines:
            self.assertIn(line, self.said)
            self.assertIn(line, " ".join(self.model.replace("\n--", "").split()))

    def sums(self):
        return [line.split(" AGGREGATE")[0].strip() for line in self.model.splitlines() if "AGGREGATE SUM" in line]

    def assert_checks(self):
        done = shasta("check", "-p", self.folder)
        self.assertEqual(done.returncode, 0, done.stderr)


class PublicData(InitCase):
    def test_chinook(self):
        path = public_data("chinook/chinook.sqlite")
        sql = self.enterContext(contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True))).execute
        genres = """SELECT g.Name, count(*), round(sum(l.UnitPrice * Quantity), 2) FROM InvoiceLine l JOIN Invoice
                    USING (InvoiceId) JOIN Track USING (TrackId) JOIN Genre g USING (GenreId) WHERE {} GROUP BY 1"""
        self.init(f"sqlite:{path}")
        self.assert_first_report(sql(genres.format("true") + " ORDER BY 3 DESC, 1 LIMIT 10"))
        self.init(f"sqlite:{path}", "--root", "CustomerId")
        self.assert_left_out("table Playlist: it has no path to a tenant")
        self.assert_report(
            "invoice_line_report --root 7 -c genre_name,invoice_line_count,gross_amount",
            sql(genres.format("CustomerId = 7")),
        )
        self.assert_report(
            "invoice_report --root 7 --root 20 -c support_rep_last_name,total",
            sql("""SELECT e.LastName, round(sum(Total), 2) FROM Invoice JOIN Customer USING (CustomerId)
                   JOIN Employee e ON EmployeeId = SupportRepId WHERE CustomerId IN (7, 20) GROUP BY 1"""),
        )

    def test_jaffle(self):
        folder = public_data("jaffle")
        sql = self.enterContext(contextlib.closing(csv_database(folder))).execute
        self.init(f"csv:{folder}")
        self.assert_left_out("a join on raw_orders.user_id")
        self.assert_first_report(
            sql("SELECT payment_method, count(*), sum(amount) FROM raw_payments GROUP BY 1 ORDER BY 3 DESC")
        )
        self.init(f"csv:{folder}", "--root", "user_id", "--via", "raw_payments.order_id")
        self.assert_report(
            "raw_payments_report --root 54 -c order_status,amount",
            sql("""SELECT status, sum(amount) FROM raw_payments JOIN raw_orders o ON o.id = order_id
                   WHERE user_id = '54' GROUP BY 1"""),
        )

    def test_faa(self):
        folder = public_data("faa")
        sql = self.enterContext(contextlib.closing(csv_database(folder))).execute
        makers = """SELECT manufacturer, count(*) FROM aircraft LEFT JOIN aircraft_models USING (aircraft_model_code)
                    WHERE {} GROUP BY 1"""
        self.init(f"csv:{folder}")
        self.assertNotRegex(self.model, r"(year_built|elevation|id|code) AGGREGATE SUM")
        self.assert_first_report(sql("SELECT state, count(*) FROM aircraft GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10"))
        self.assert_report("aircraft_report -c aircraft_model_manufacturer,aircraft_count", sql(makers.format("true")))
        self.init(f"csv:{folder}", "--root", "state")
        self.assert_report(
            "aircraft_report --root NH -c aircraft_model_manufacturer,aircraft_count",
            sql(makers.format("state = 'NH'")),
        )

    def test_pagila(self):
        dump = gzip.decompress(public_data("pagila/pagila.sql.gz").read_bytes()).decode()
        database = self.enterContext(Database(dump + "ANALYZE;"))
        ratings = """SELECT rating::text, count(*), sum(amount) FROM payment JOIN rental USING (rental_id)
                     JOIN inventory USING (inventory_id) JOIN film USING (film_id) WHERE {} GROUP BY 1 ORDER BY {}"""
        self.init(database.url)
        self.assert_left_out("column staff.password: it looks like a secret", "column staff.picture")
        self.assertNotIn("payment_p2022", self.model)
        self.assert_first_report(database.rows(ratings.format("true", "3 DESC")))

        self.init(database.url, "--root", "store_id")
        self.assert_left_out("table rental: its paths may lead to different tenants", "table payment:")
        paths = ("--via", "rental.inventory_id", "--via", "payment.rental_id")
        self.init(database.url, "--root", "store_id", *paths)
        self.assert_report(
            "payment_report --root 2 -c film_rating,payment_count,amount",
            database.rows(ratings.format("store_id = 2", "1")),
        )
        # Many rent from the other shop. Each is found, although the join does not equate the root.
        self.assert_report(
            "rental_report --all-roots -c customer_active,rental_count",
            database.rows(
                "SELECT active, count(*) FROM rental JOIN customer USING (customer_id) GROUP BY 1 ORDER BY 1"
            ),
        )


TENANTS = """
CREATE TABLE tenants (id INT PRIMARY KEY, name TEXT, api_key TEXT);
CREATE TABLE address (id INT PRIMARY KEY, name TEXT);
CREATE TABLE orders (tenant_id INT NOT NULL REFERENCES tenants, id INT, address_id INT REFERENCES address,
  total INT, fiscal_year INT, latitude REAL, zip_code INT, unit_cost INT, running_total INT,
  PRIMARY KEY (tenant_id, id));
CREATE TABLE line (order_id INT NOT NULL, owner INT NOT NULL, price INT, quantity INT,
  FOREIGN KEY (order_id, owner) REFERENCES orders (id, tenant_id));
CREATE TABLE account (id INT PRIMARY KEY, tenant_id INT REFERENCES tenants);
CREATE TABLE note (id INT PRIMARY KEY, account_id INT REFERENCES account);
CREATE TABLE reply (note_id INT NOT NULL REFERENCES note);
CREATE TABLE transfer (payer INT NOT NULL REFERENCES account, payee INT NOT NULL REFERENCES account);
CREATE TABLE charge (account_id INT NOT NULL REFERENCES account, amount INT, currency TEXT);
CREATE TABLE audit (what TEXT);
INSERT INTO tenants VALUES (1, 'one', 'k1'), (2, 'two', 'k2');
INSERT INTO address VALUES (1, 'first'), (2, 'second');
INSERT INTO orders (tenant_id, id, address_id, total) VALUES (1, 2, 1, 10), (2, 1, 2, 20), (2, 2, NULL, 40);
INSERT INTO line VALUES (2, 1, 5, 2), (1, 2, 20, 1), (2, 2, 10, 4);
"""

ODD_NAMES = """
CREATE TABLE "select" ("from" INT PRIMARY KEY, name TEXT, "Name " TEXT, last_update DATE);
CREATE TABLE "via" ("key" INT PRIMARY KEY, name TEXT, last_update DATE);
CREATE TABLE "x""; main y = 1; --
*/ 2024" ("end" INT REFERENCES "select", "left" INT REFERENCES "via", "Ad clicks (#)" INT, "a""b
'c" TEXT, "pass
word token" TEXT, name TEXT, "größe" INT, "?" INT);
INSERT INTO "select" VALUES (1, 's', 't', NULL);
INSERT INTO "via" VALUES (1, 'v', NULL);
INSERT INTO "x""; main y = 1; --
*/ 2024" VALUES (1, 1, 5, 'q', 'p', 'n', 3, 4), (1, 1, 6, 'q', 'p', 'n', 3, 4);
"""


class Guesses(InitCase):
    def check_tenants(self, url):
        self.init(url, "--root", "tenant_id")
        self.assert_left_out(
            "table note: its path to a tenant may be NULL",
            "table reply: note_id leads to note, but that table has no root",
            "table transfer: its paths may lead to different tenants",
            "--via transfer.payer",
            "--via transfer.payee",
            "table audit: it has no path to a tenant",
            "column tenants.api_key: it looks like a secret",
            "the sum of charge.amount",
        )
        self.assertNotIn("--via reply", self.said)  # it would be refused
        self.assertEqual(self.sums(), ["price * quantity", "quantity", "total"])
        self.assertRegex(self.model, r"table tenants from \w+\.tenants root id ")
        self.assertNotIn("address_report", self.model)
        self.assert_report(
            "line_report --root 2 -c tenant_name,address_name,gross_amount", [["two", "second", 20], ["two", None, 40]]
        )

    def test_tenants_in_sqlite(self):
        url = sqlite_file(self.home, TENANTS)
        self.check_tenants(url)
        self.assertIn("'sqlite:../app.db'", self.model)
        self.init(url, "--root", "tenant_id", "--global", "transfer", "--via", "note.account_id")
        self.assertIn("global despite (payer, payee)", self.model)
        self.assertIn("root via note (note_id)", self.model)
        self.assertIn("each means its own", self.refusal(url, "--root", "id"))
        self.assertIn('did you mean "tenant_id"', self.refusal(url, "--root", "tenantid"))
        self.assertIn("names no foreign key", self.refusal(url, "--root", "tenant_id", "--via", "note.id"))
        self.assertIn("has no root", self.refusal(url, "--root", "tenant_id", "--via", "reply.note_id"))

    def test_secrets_with_plain_names(self):
        script = """
            CREATE TABLE users (id INT PRIMARY KEY, secretary TEXT, tokens INT, date_key INT,
              clientsecret TEXT, token2 TEXT, mfa_seed TEXT, stripe_key TEXT, slack_webhook_url TEXT);
            CREATE TABLE api_keys (id INT PRIMARY KEY, name TEXT, key TEXT);
            CREATE TABLE authtoken_token (key TEXT PRIMARY KEY, user_id INT REFERENCES users);
            CREATE TABLE secrets (name TEXT, value TEXT);
            CREATE TABLE invitations (email TEXT, code TEXT);
            CREATE TABLE sessions (id TEXT PRIMARY KEY, user_id INT REFERENCES users, payload TEXT);
            CREATE TABLE web_sessions (id TEXT PRIMARY KEY, browser TEXT);
            CREATE TABLE settings (key TEXT, value TEXT);
            INSERT INTO sessions VALUES ('a', 1, ''), ('b', 1, '');"""
        self.init(sqlite_file(self.home, script))
        hidden = """api_keys.key authtoken_token.key invitations.code secrets.value sessions.id sessions.payload
                    users.clientsecret users.token2 users.mfa_seed users.stripe_key users.slack_webhook_url"""
        self.assertEqual(re.findall(r"column (\S+): it looks like a secret", self.said), hidden.split())
        self.assert_report("sessions_report -c user_id,session_count", [[1, 2]])

    def test_sums_that_would_be_wrong(self):
        script = """
            CREATE TABLE orgs (id INT PRIMARY KEY, currency TEXT);
            CREATE TABLE orders (order_id INT PRIMARY KEY, org_id INT REFERENCES orgs, order_amount INT);
            CREATE TABLE items (order_id INT NOT NULL REFERENCES orders, order_total INT, line_total INT);
            CREATE TABLE invoices (id INT PRIMARY KEY, org_id INT REFERENCES orgs, currency TEXT);
            CREATE TABLE lines (invoice_id INT NOT NULL REFERENCES invoices, amount INT, price INT, quantity INT);"""
        url = sqlite_file(self.home, script)
        self.init(url, "--root", "org_id")
        self.assertEqual(self.sums(), ["line_total", "quantity", "order_amount"])
        self.assert_left_out("the sum of items.order_total: it may repeat", "the sum of lines.amount")
        self.init(url)
        self.assertEqual(self.sums(), ["quantity"])

    def check_odd_names(self, url):
        self.init(url)
        self.assert_report(
            "x_main_y_1_2024_report -c end_name,end_name_2,left_name,name,a_b_c,größe,ad_clicks",
            [["s", "t", "v", "n", "q", 3, 11]],
        )
        self.assertIn(r"pass\nword token: it looks like a secret", self.said)

    def test_odd_names_in_sqlite(self):
        self.check_odd_names(sqlite_file(self.home, ODD_NAMES + "CREATE VIEW broken AS SELECT * FROM gone;"))
        self.assert_left_out("table broken: it cannot be read")

    def test_postgres(self):
        other = """CREATE SCHEMA "Old one"; CREATE TABLE "Old one".account (tenant_id INT, clicks_made INT);
                   INSERT INTO "Old one".account VALUES (1, 1), (2, 1), (2, 1);"""
        database = self.enterContext(Database(TENANTS + ODD_NAMES + other))
        self.check_odd_names(database.url)
        self.check_tenants(database.url)
        self.assertIn("""use --global 'x"; main""", self.said)
        self.assert_report("old_one_account_report --root 2 -c account_count", [[2]])

        parts = urllib.parse.urlsplit(database.url)
        host = parts.netloc.rpartition("@")[2]
        user = database.sql("SELECT current_user")
        query = f"pass%77ord=hunter2&{parts.query}&sslpassword=hunter2".replace("&&", "&")
        self.init(parts._replace(netloc=f"{user}:hunter2@{host}", query=query).geturl())
        self.assertNotIn("hunter2", self.model + self.said + str(self.line))
        self.assertIn("PGPASSWORD", self.said)
        self.assert_checks()

    def test_a_role_that_may_read_only_some_tables(self):
        database = self.enterContext(Database(TENANTS))
        self.addCleanup(database.sql, f"DROP OWNED BY {database.name}; DROP ROLE {database.name}")
        database.sql(f"CREATE ROLE {database.name}; GRANT SELECT ON orders, charge TO {database.name}")
        url = f"{database.url}{'&' if '?' in database.url else '?'}options=-crole%3D{database.name}"
        self.init(url, "--root", "tenant_id")
        self.assert_left_out("table account: this role may not read it", "table charge: account_id leads to account")
        self.assert_report("orders_report --root 2 -c total", [[60]])

    def test_csv_joins_need_proof(self):
        files = {
            "orders.csv": "shop,id,day,status\na,1,03/04/2026,paid\nb,1,05/06/2026,open\n",
            "lines.csv": "shop,order_id,product_id,region_id,amount,paid\na,1.0,1,7,5,1\nb,1.0,1,8,6,n/a\n",
            "products.csv": "id,name,cost\n1,x,2\n1,y,3\n",
            "regions.csv": "id,name\n1,north\n",
            "visits.csv": "shop,n\n03/04/2026,1\n",
            "ragged.csv": "a,b\n1,2\n1,2\n1,2,3\n",
        }
        for name, text in files.items():
            self.home.write(f"data/{name}", text)
        self.init("csv:data", "--root", "shop")
        self.assert_left_out(
            "the join of lines (product_id) to products: nothing proves the key there unique",
            "the join of lines (region_id) to regions: most of its values are not there",
            "column orders.day",
            "table ragged: it cannot be read",
            "table visits: its root column cannot be read",
        )
        self.assertIn("dates=", self.said)
        self.assertIn('lines.paid as a number: lines.csv:3 holds "n/a"', self.said)
        self.assert_checks()
        self.assert_report("lines_report --all-roots -c order_status,amount", [["open", 6], ["paid", 5]])

    def test_no_file_is_overwritten(self):
        self.home.write("t.csv", "n\n1\n")
        mine = self.home.write("views/mine.rvl", "-- mine\n")
        done = self.home.run("init", f"csv:{self.home.path}")
        self.assertEqual(done.returncode, 1)
        self.assertIn("already holds a project", done.stderr)
        self.assertEqual(list(self.home.path.rglob("*.rvl")), [mine])
        self.assertEqual(mine.read_text(), "-- mine\n")


class GlobalTables(unittest.TestCase):
    MODEL = """source s = '{}'; table account from s.account root tenant_id;
               table note from s.note global {} {{ * AGGREGATE COUNT AS notes }} main notes = note;"""
    REFUSAL = '"note" is global, but its foreign key (account_id) refers to "account"'

    def test_sqlite(self):
        project = self.enterContext(Project())
        url = sqlite_file(project, TENANTS.replace("REFERENCES account", "REFERENCES ACCOUNT"))
        for clause, command, said in [
            ("", ["check"], self.REFUSAL),
            ("", ["serve", "--dev"], self.REFUSAL),
            ("despite (id)", ["check"], self.REFUSAL),
            ("despite (account_id, gone)", ["check"], 'no column "gone"'),
            ("despite (account_id)", ["check"], ""),
        ]:
            project.write("model.rvl", self.MODEL.format(url, clause))
            done = project.run(*command)
            self.assertEqual(done.returncode, int(bool(said)), done.stderr)
            self.assertIn(said, done.stderr)

    def test_a_key_on_a_partition(self):
        schema = self.enterContext(
            Schema("""CREATE TABLE account (id INT PRIMARY KEY, tenant_id INT);
                      CREATE TABLE note (id INT, account_id INT) PARTITION BY RANGE (id);
                      CREATE TABLE early (account_id INT REFERENCES account, id INT);
                      ALTER TABLE note ATTACH PARTITION early DEFAULT;""")
        )
        project = self.enterContext(Project({"model.rvl": self.MODEL.format(schema.url, "")}))
        self.assertIn(self.REFUSAL, project.run("check").stderr)

    def test_a_server_that_started_without_its_database(self):
        project = self.enterContext(Project({"model.rvl": self.MODEL.format("sqlite:app.db", "")}))
        server = self.enterContext(UnreadyServer(project))
        sqlite_file(project, TENANTS)
        status, _ = server.client.post("/v1/views/notes", {"root": 1})
        self.assertEqual(status, 500)
        wait_until("the refusal is logged", lambda: "is global, but its foreign key" in server.log())
