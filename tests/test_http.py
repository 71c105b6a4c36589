"""`shasta serve --dev`: answers, freshness, isolation between requests, refusals, start and stop."""

import concurrent.futures
import signal
import socket
import subprocess
import unittest
from decimal import Decimal

from support import Client, Project, Schema, Server, parse_json
from support.command import PATIENCE_SECONDS
from support.gateway import SALES, ServerCase, change, shop_project
from support.server_kinds import UnreadyServer
from support.waiting import wait_until


class Answers(ServerCase):
    def test_same_answer_as_the_command_line(self):
        request = {"root": [1, 2], "columns": ["item", "amount"], "order": ["-amount"], "limit": 2, "totals": True}
        answer = self.client.view("sales", **request)
        self.assertEqual(answer["rows"], [["item 0", 1236], ["item 2", 930]])
        self.assertEqual((answer["totals"], answer["total_rows"]), ([None, 3090], 3))
        self.assertEqual(self.client.headers["Content-Type"], "application/json")
        opaque = {"timestamp": "", "next": ""}
        self.assertEqual(answer | opaque, self.project.query("sales", request) | opaque)

    def test_probes(self):
        for path in ("/healthz", "/readyz"):
            self.assertEqual(self.client.get(path), (200, b'{"status":"ok"}\n'))
            self.assertEqual(self.client.send("HEAD", path), (200, b""))

    def test_every_field_is_optional(self):
        for body in ("", "{}", '{"limit": null, "filters": null, "cursor": null, "max_staleness_ms": 100}'):
            self.assertEqual(parse_json(self.post(body, "rates")[1])["rows"], [["low", 1]])

    def test_numbers_lose_no_digit(self):
        long = "12345678901234567890.123456789012345678"
        body = f'{{"params": {{"t": "1.5 \\" 2 [", "d": {long}, "i": -9223372036854775807}}, "limit": "1"}}'
        self.assertEqual(parse_json(self.post(body, "echo")[1])["rows"], [[long, "-9223372036854775807", '1.5 " 2 [']])
        self.assertEqual(self.client.view("echo", params={"d": 10**30})["rows"], [[str(10**30), 0, ""]])
        self.assertEqual(parse_json(self.post('{"params": {"d": 15E-1}}', "echo")[1])["rows"][0][0], Decimal("1.5"))

    def test_nested_filters(self):
        item = [{"column": "item", "op": "=", "value": f"item {n}"} for n in range(3)]
        filters = [{"or": [item[0], {"and": [{"not": item[1]}, item[2]]}]}]
        self.assertEqual(self.client.view("sales", root=1, columns=["sales"], filters=filters)["rows"], [[7]])

    def test_one_connection_serves_answers_and_errors(self):
        self.client.get("/healthz")
        connection = self.client.connection.sock
        self.assertEqual([self.post(body)[0] for body in ('{"root": 1}', "{", '{"root": 1}')], [200, 400, 200])
        self.assertIs(self.client.connection.sock, connection)

    def test_chunked_body(self):
        self.client.connection.request("POST", "/v1/views/sales", iter([b'{"root": 1, "col', b'umns": ["sales"]}']))
        self.assertEqual(parse_json(self.client.connection.getresponse().read())["rows"], [[10]])

    def check_requests_of_one_shape(self, client, seed):
        for step in range(seed, seed + 60):
            roots = [[step % 8 + 1], [step % 8 + 1, step % 3 + 1], [99]][step % 5 % 3]
            least, item, limit = step * 37 % 700, f"item {step % 3}", step % 4 + 1
            answer = client.view(
                "sales",
                root=roots[0] if len(roots) == 1 else roots,
                params={"least": least},
                columns=["shop", "item", "amount"],
                filters=[{"column": "item", "op": "!=", "value": item}],
                limit=limit,
            )
            sums = {}
            for shop, name, amount in SALES:
                if shop in roots and amount >= least and name != item:
                    sums[shop, name] = sums.get((shop, name), 0) + amount
            self.assertEqual(answer["rows"], sorted([*key, total] for key, total in sums.items())[:limit])

    def test_a_cached_plan_keeps_no_value_or_root(self):
        self.check_requests_of_one_shape(self.client, 0)
        self.assertEqual(self.client.view("sales", all_roots=True, columns=["sales"])["rows"], [[80]])
        self.assert_error(self.post('{"columns": ["sales"]}'), 400, "root_required")
        self.assertEqual(self.client.view("sales", root=3, columns=["sales"])["rows"], [[10]])

    def test_concurrent_clients(self):
        def run(seed):
            with Client(self.server.port) as client:
                self.check_requests_of_one_shape(client, seed)

        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(run, range(0, 800, 100)))

    def test_half_sent_requests_hold_up_nobody(self):
        for _ in range(20):
            stalled = self.enterContext(socket.create_connection(("127.0.0.1", self.server.port)))
            stalled.sendall(b"POST /v1/views/sales HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")
        self.assertEqual(self.client.view("rates")["rows"], [["low", 1]])


class Refusals(ServerCase):
    def test_malformed_requests(self):
        bodies = {
            '{"colums": []}': ['"colums"', 'did you mean "columns"'],
            '{"zzzzzz": null}': ['"zzzzzz"', "time_zone"],
            '{"root": 1, "root": 2}': ["duplicate", "root"],
            '{"params": {"least": 1, "least": 2}}': ["duplicate", "least"],
            '{"root": {"id": 1}}': ['"root"', "an object"],
            '{"root": [1, null]}': ['"root"', "null"],
            '{"all_roots": "yes"}': ['"all_roots"', "true or false"],
            '{"params": [1]}': ['"params"', "a list"],
            '{"columns": "item"}': ['"columns"', "a string"],
            '{"order": [1]}': ['"order"', "a number"],
            '{"limit": true}': ['"limit"'],
            '{"offset": []}': ['"offset"'],
            '{"totals": 1}': ['"totals"'],
            '{"time_zone": "Mars/Olympus"}': ['"time_zone"', "Mars/Olympus"],
            '{"time_zone": 2}': ['"time_zone"'],
            '{"week_start": "friday"}': ['"week_start"', "sunday"],
            '{"numbers": "text"}': ['"numbers"', "string"],
            '{"max_staleness_ms": -1}': ['"max_staleness_ms"'],
            '{"filters": {}}': ['"filters"', "a list"],
            '{"filters": ["item"]}': ['"filters"', "a string"],
            '{"filters": [{"column": "item"}]}': ['"op"'],
            '{"filters": [{}]}': ['"column"'],
            '{"filters": [{"column": 1, "op": "="}]}': ['"column"', "a number"],
            '{"filters": [{"colum": "item"}]}': ['did you mean "column"'],
            '{"filters": [{"or": [], "column": "item"}]}': ['"or"', "only field"],
            '{"filters": [{"not": []}]}': ['"not"', "a list"],
            '{"filters": [{"and": {}}]}': ['"and"', "a list"],
            '{"root": 1, "filters": [{"column": "item", "op": "~", "value": "a"}]}': ["~"],
            '{"root": 1, "limit": -1}': ["limit"],
            '{"root": 1, "limit": 1e400}': ["limit"],
            '{"root": "\\u0000"}': ["\\u0000"],
            '{"root": "\\ud800"}': ["invalid JSON"],
            '{"root": 01}': ["request:1:"],
            '{"root": 1.}': ["request:1:"],
            '{"root": -}': ["request:1:"],
            '{"root": 1e+}': ["request:1:"],
            '{"root": 1} x': ["request:1:13"],
            '{"root": "\\': ["invalid JSON"],
            '{"root": [1,\n]}': ["no comma after"],
            '// mine\n{"root": 1}': ["no comments"],
            "{'root': 1}": ["straight double quotes"],
            "{“root”: 1}": ["straight double quotes"],
            '{"totals": True}': ["lower case"],
            "{root: 1}": ["in double quotes"],
            " ": ["{}"],
            "[]": ["object"],
            b'{"root": "\xff"}': ["UTF-8"],
            b'{"root": 1}\0': ["UTF-8"],
            '{"root": ' + "[" * 100_000: ["64 levels"],
        }
        for body, words in bodies.items():
            with self.subTest(body[:80]):
                self.assert_error(self.post(body), 400, "bad_request", *words)

    def test_fields_of_the_wrong_form(self):
        for field in ("fill", "compare", "top", "subtotals", "at", "cursor"):
            self.assert_error(self.post(f'{{"{field}": 1}}'), 400, "bad_request", field, "must be")

    def test_requests_that_do_not_fit_the_view(self):
        self.assert_error(self.post('{"root": 1, "columns": ["amuont"]}'), 400, "unknown_column", "amount")
        self.assert_error(self.post('{"root": 1, "params": {"least": "x"}}'), 400, "bad_parameter", "least")
        self.assert_error(self.post('{"params": {"i": 9223372036854775808}}', "echo"), 400, "bad_parameter")
        self.assert_error(self.post("{}"), 400, "root_required", "root")

    def test_unknown_views_and_paths(self):
        self.assert_error(self.post("{}", "saels"), 404, "unknown_view", "sales")
        for view in ("sale", "rates/more"):
            self.assert_error(self.post("{}", view), 404, "unknown_view")
        for path in ("/x", "/v1/views/", "/v1/views/%ff", "/v1/views/rates%00x", "/healthz/x"):
            self.assert_error(self.client.send("POST", path), 404, "not_found")

    def test_a_query_string_is_not_ignored(self):
        self.assert_error(self.post('{"root": 1}', "sales?limit=1"), 400, "bad_request", "body")
        self.assertEqual(self.client.get("/healthz?from=probe")[0], 200)

    def test_wrong_methods(self):
        self.assert_error(self.client.send("DELETE", "/v1/views/sales"), 405, "method_not_allowed")
        self.assertEqual(self.client.headers["Allow"], "GET, HEAD, POST")
        self.assert_error(self.client.send("POST", "/healthz"), 405, "method_not_allowed")

    def test_web_pages_cannot_reach_it(self):
        ours = f"127.0.0.1:{self.server.port}"
        for host in ("page.example", "localhost.page.example:80", "127.0.0.1.page.example", "x" * 300, "[::2]"):
            self.assert_error(self.post("{}", "rates", Host=host), 403, "forbidden", "Host")
        for origin in ("https://page.example", "null", "http://127.0.0.1:1", f"http://{ours}.page.example"):
            self.assert_error(self.post("{}", "rates", Origin=origin), 403, "forbidden", "Origin")
        for headers in ({"Host": "LOCALHOST:80"}, {"Host": "[::1]:80"}, {"Origin": f"http://{ours}"}):
            self.assertEqual(self.post("{}", "rates", **headers)[0], 200)


class Freshness(unittest.TestCase):
    def setUp(self):
        self.project = self.enterContext(shop_project())
        self.server = self.enterContext(Server(self.project))

    def rows(self, view, *columns):
        return self.server.client.view(view, root=1, **({"columns": columns} if columns else {}))["rows"]

    def test_each_sqlite_commit_shows_in_the_next_answer(self):
        for mode in ("DELETE", "WAL"):
            change(self.project, f"PRAGMA journal_mode = {mode}")
            for amount in range(10):
                change(self.project, f"PRAGMA synchronous = OFF; UPDATE sale SET amount = {amount}")
                self.assertEqual(self.rows("sales", "amount"), [[amount * 10]])

    def test_each_csv_write_shows_in_the_next_answer(self):
        for rate in range(10):
            self.project.write("rate.csv", f"name,rate\nlow,{rate}\n")
            self.assertEqual(self.rows("rates"), [["low", rate]])

    def test_timestamp_moves_with_the_data(self):
        def timestamp():
            return self.server.client.view("sales", root=1)["timestamp"]

        before = timestamp()
        change(self.project, "DELETE FROM sale")
        self.assertNotEqual(timestamp(), before)

    def test_replaced_sqlite_file(self):
        self.assertEqual(self.rows("sales", "sales"), [[10]])
        with shop_project() as other:
            change(other, "DELETE FROM sale WHERE item <> 'item 0'")
            (other.path / "shop.db").rename(self.project.path / "shop.db")
        self.assertEqual(self.rows("sales", "sales"), [[4]])

    def test_changed_sqlite_schema(self):
        self.assertEqual(self.rows("sales", "shop", "amount"), [[1, 1045]])
        change(self.project, "ALTER TABLE sale DROP COLUMN item; ALTER TABLE sale ADD COLUMN colour TEXT DEFAULT 'red'")
        self.assertEqual(self.rows("sales", "shop", "amount"), [[1, 1045]])
        self.assertEqual(self.rows("sales", "colour", "sales"), [["red", 10]])
        self.assertEqual(self.server.client.post("/v1/views/sales", {"root": 1, "columns": ["item"]})[0], 400)

    def test_changed_csv_schema(self):
        self.assertEqual(self.rows("rates"), [["low", 1]])
        self.project.write("rate.csv", "rate,since,name\nhigh,2026-01-01,7\n")
        self.assertEqual(self.rows("rates"), [["high", "2026-01-01", 7]])

    def test_model_that_breaks_and_mends(self):
        change(self.project, "ALTER TABLE sale RENAME COLUMN amount TO price")
        status, answer = self.server.client.post("/v1/views/sales", {"all_roots": True})
        self.assertEqual((status, answer["error"]["code"]), (500, "bad_model"))
        self.assertIn("model.rvl:", answer["error"]["message"])
        change(self.project, "ALTER TABLE sale RENAME COLUMN price TO amount")
        self.assertEqual(self.rows("sales", "amount"), [[1045]])

    def test_bad_data_is_not_quoted_to_another_root(self):
        model = "source s = 'csv:.'; table t from s.t root shop { n AGGREGATE SUM } main q = t;"
        project = self.enterContext(Project({"model.rvl": model, "t.csv": "shop,n\n1,5\n2,6\n"}))
        server = self.enterContext(Server(project))
        project.write("t.csv", "shop,n\n1,5\n2,secret\n")
        status, body = server.client.send("POST", "/v1/views/q", '{"root": 1}')
        self.assertEqual(status, 500)
        self.assertNotIn(b"secret", body)
        wait_until("the log has the details", lambda: "secret" in server.log())

    def test_a_cache_too_small_for_a_slice_still_answers(self):
        server = self.enterContext(Server(self.project, env={"SHASTA_CACHE_SIZE": "100"}))
        for shop in (1, 2, 1):
            self.assertEqual(server.client.view("sales", root=shop, columns=["amount"])["rows"], [[shop * 1000 + 45]])


class StartAndStop(unittest.TestCase):
    def setUp(self):
        self.project = self.enterContext(shop_project())

    def assert_no_start(self, status, word, *arguments, **options):
        done = self.project.run("serve", *arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(word, done.stderr)

    def test_needs_a_key_or_dev(self):
        self.assert_no_start(2, "--dev")
        self.assert_no_start(2, "token", env={"SHASTA_DEV": "0"})

    def test_listens_on_loopback_only(self):
        for address in ("0.0.0.0:0", "[::]:0", "page.example:0"):
            self.assert_no_start(2, "loopback", "--dev", "--listen", address)
        self.assert_no_start(2, "loopback", env={"SHASTA_DEV": "1", "SHASTA_LISTEN": "0.0.0.0:0"})
        for address in ("8080", "127.0.0.1:", "127.0.0.1:65536"):
            self.assert_no_start(2, "HOST:PORT", "--dev", "--listen", address)

    def test_port_in_use(self):
        taken = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        self.assert_no_start(1, "in use", "--dev", "--listen", f"localhost:{taken.getsockname()[1]}")

    def test_broken_model_stops_the_start(self):
        self.project.write("more.rvl", "main broken = SELECT amuont FROM sale;")
        self.assert_no_start(1, "more.rvl:1:22", "--dev", "--listen", "127.0.0.1:0")

    def test_store_that_comes_up_later(self):
        (self.project.path / "shop.db").rename(self.project.path / "away.db")
        client = self.enterContext(UnreadyServer(self.project)).client
        self.assertEqual((client.get("/healthz")[0], client.get("/readyz")[0]), (200, 503))
        status, answer = client.post("/v1/views/sales", {"root": 1})
        self.assertEqual((status, answer["error"]["code"]), (503, "store_unreachable"))
        self.assertEqual(client.view("rates")["rows"], [["low", 1]])
        (self.project.path / "away.db").rename(self.project.path / "shop.db")
        self.assertEqual(client.get("/readyz")[0], 200)
        self.assertEqual(client.view("sales", root=1, columns=["sales"])["rows"], [[10]])

    def test_unreachable_postgresql_keeps_its_password(self):
        deaf = self.enterContext(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://user:hunter2@127.0.0.1:{deaf.getsockname()[1]}/shop"
        server = self.enterContext(UnreadyServer(self.project, "--source", f"s={url}"))
        responses = [server.client.get("/readyz"), server.client.send("POST", "/v1/views/sales", '{"root": 1}')]
        self.assertEqual([status for status, _ in responses], [503, 503])
        self.assertNotIn("hunter2", str(responses) + server.log())

    def test_signals_stop_it_with_connections_open(self):
        for stop in (signal.SIGTERM, signal.SIGINT):
            with Server(self.project) as server:
                server.client.view("sales", root=1)
                server.process.send_signal(stop)
                self.assertEqual(server.process.wait(PATIENCE_SECONDS), 0)

    def test_a_waiting_query_holds_up_nobody(self):
        schema = self.enterContext(Schema("CREATE TABLE sale AS SELECT 1 AS shop, 5 AS amount, 'a' AS item"))
        server = self.enterContext(Server(self.project, "--source", f"s={schema.url}"))
        pool = self.enterContext(concurrent.futures.ThreadPoolExecutor(1))
        locks = "SELECT count(*) FROM pg_locks WHERE relation = 'sale'::regclass AND granted = "
        with subprocess.Popen(["psql", "-Xq", schema.url], stdin=subprocess.PIPE, bufsize=0) as locker:
            locker.stdin.write(b"BEGIN; LOCK TABLE sale;\n")
            wait_until("the lock is held", lambda: schema.sql(locks + "true") != "0")
            waiting = pool.submit(server.client.view, "sales", root=1, columns=["amount"])
            wait_until("the query waits", lambda: schema.sql(locks + "false") != "0")
            with Client(server.port) as other:
                self.assertEqual(other.view("rates")["rows"], [["low", 1]])
        self.assertEqual((waiting.result()["rows"], waiting.result()["served_by"]), ([[5]], "store"))
