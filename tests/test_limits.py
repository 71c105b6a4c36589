"""Each limit's refusal, from a server whose memory and processor time are capped."""

import os
import resource
import select
import socket
import uuid

from support import SHASTA, Client, Schema, Server, parse_json, to_json
from support.feed_case import FeedCase
from support.gateway import GatewayCase, log_line, metrics, read_to_end, shop_project, wait_for_metric
from support.session import Session
from support.waiting import wait_until

MEMORY_CAP, SECONDS_CAP = 1 << 30, 30
HALF_A_BODY = b"POST /v1/views/rates HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n{"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"
# Far more text than a socket's buffers hold, from a result of some megabytes.
DOWNLOAD = {"params": {"days": 300_000, "t": "x" * 100}}
# Gigabytes of text, from a query that ends quickly.
VAST = "/v1/views/long?format=jsonl&params.days=30000&params.t=" + "%01" * 20_000


class Capped(GatewayCase):
    def serve(self, *arguments):
        self.project = self.enterContext(shop_project())
        env = {"ASAN_OPTIONS": f"exitcode=99:hard_rss_limit_mb={2 * MEMORY_CAP >> 20}"}
        self.server = self.enterContext(Server(self.project, *arguments, env=env))
        self.client = self.server.client
        resource.prlimit(self.server.process.pid, resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))
        # A sanitizer reserves terabytes, so it keeps the cap itself.
        if b"san_init" not in SHASTA.read_bytes():
            resource.prlimit(self.server.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def post(self, request, path="views/sales"):
        return self.client.send("POST", f"/v1/{path}", request if isinstance(request, str) else to_json(request))

    def assert_serves(self):
        with Client(self.server.port) as client:
            self.assertEqual(client.view("sales", root=3, columns=["sales"])["rows"], [[10]])


class Sizes(Capped):
    def test_requests(self):
        self.serve()
        self.assertEqual(self.post("{}".ljust(4 << 20), "views/rates")[0], 200)
        among = {"column": "amount", "op": "in"}
        self.assertEqual(self.post({"root": 1, "filters": [among | {"value": list(range(249_000))}]})[0], 200)
        refused = {
            "4 MiB": "{}".ljust((4 << 20) + 1),
            "250000 values": {"root": 1, "filters": [among | {"value": [0] * 1_000_000}]},
            "10000 roots": {"root": list(range(10_001))},
            "2000 columns": {"root": 1, "columns": ["item"] * 2001},
            "1000 filters": {"root": 1, "filters": [among | {"value": [1]}] * 1001},
        }
        self.assert_error(self.post({"root": 1, "order": ["item"] * 2001}), 413, "too_large", "2000 columns")
        for words, request in refused.items():
            self.assert_error(self.post(request), 413, "too_large", words)
        self.assert_error(self.post({"requests": [{"view": "rates"}] * 101}, "batch"), 413, "too_large", "100 requests")
        self.assert_error(self.post('{"filters": ' + '[{"not": ' * 400_000), 400, "bad_request", "64 levels")
        self.assert_serves()

    def test_a_body_is_refused_before_it_is_sent(self):
        self.serve()
        for headers in ({"Content-Length": str(10**12)}, {"Content-Length": str(5 << 20), "Expect": "100-continue"}):
            with Client(self.server.port) as client:
                self.assert_error(client.send("POST", "/v1/views/rates", None, headers), 413, "too_large")

    def test_a_chunked_body(self):
        self.serve()
        self.client.connection.request("POST", "/v1/views/rates", (b" " * (1 << 20) for _ in range(5)))
        self.assert_error(self.finish(self.client), 413, "too_large", "4 MiB")

    def test_the_url_and_headers(self):
        self.serve()
        self.assertEqual(self.client.send("GET", "/healthz", headers={"X-Filler": "x" * 60_000})[0], 200)
        filler = b"x" * (65 << 10)
        for request, status in ((b"GET /" + filler, b" 414 "), (HEALTH[:-2] + b"X-Filler: " + filler, b" 431 ")):
            self.assertIn(status, self.connect(self.server, request).recv(100))
        self.assert_serves()


class TimeAndMemory(Capped):
    def test_time_for_a_query_and_for_a_batch(self):
        self.serve("--query-timeout", "200ms")
        self.assert_error(self.post({}, "views/endless"), 504, "timeout", "0.2 seconds")
        self.assert_error(self.post({"requests": [{"view": "endless"}] * 100}, "batch"), 504, "timeout")
        self.assertEqual(self.post({}, "views/rates")[0], 200)

    def test_the_databases_own_time_limit(self):
        rows = "SELECT 1 AS shop, 'a' AS item, 1 AS amount FROM pg_sleep(100)"
        schema = self.enterContext(Schema(f"CREATE VIEW sale AS {rows}"))
        self.serve("--source", f"s={schema.url}%20-cstatement_timeout%3D1s")
        self.assert_error(self.post({"root": 1}), 504, "timeout", "statement timeout")

    def test_a_client_that_hangs_up_cancels_its_query(self):
        self.serve("--query-timeout", "1h")
        client = self.start(self.server, "endless")
        wait_for_metric(self.server, "queries_in_flight", 1)
        client.connection.close()
        self.assertEqual(log_line(self.server, "started")["status"], 499)
        wait_for_metric(self.server, "query_bytes", 0)

    def test_one_that_half_closes_is_told_that_and_never_the_query_s_own_error(self):
        """That error may quote another tenant's value."""
        self.serve("--query-timeout", "1h")
        client = self.start(self.server, "endless")
        client.connection.sock.shutdown(socket.SHUT_WR)
        self.assert_error(self.finish(client), 499, "cancelled", "the client closed its side")

    def test_time_to_measure_an_answer_that_cannot_go_in_chunks(self):
        self.serve("--query-timeout", "500ms")
        self.assertEqual(self.client.send("HEAD", VAST)[0], 504)
        self.assertEqual(self.client.headers.get_all("Content-Type"), ["application/json"])
        self.assertNotIn("Content-Disposition", self.client.headers)
        self.assertRegex(read_to_end(self.connect(self.server, f"GET {VAST} HTTP/1.0\r\n\r\n".encode())), b'"timeout"')

    def test_memory_for_a_query_and_for_a_batch(self):
        self.serve("--query-memory", "4M")
        self.assert_error(self.post(DOWNLOAD, "views/long"), 413, "too_large", "memory")
        part = {"view": "long", "params": {"days": 10_000}}
        self.assertEqual(self.post({"requests": [part]}, "batch")[0], 200)
        self.assert_error(self.post({"requests": [part] * 100}, "batch"), 413, "too_large", "memory")

    def test_memory_for_rows_from_the_database(self):
        rows = "SELECT 1 AS shop, repeat('x', 1000) || n AS item, 1 AS amount FROM generate_series(1, 20000) n"
        schema = self.enterContext(Schema(f"CREATE VIEW sale AS {rows}"))
        self.serve("--query-memory", "4M", "--source", f"s={schema.url}")
        self.assert_error(self.post({"root": 1}), 413, "too_large", "memory")
        self.assertEqual(len(self.client.view("sales", root=1, limit=1000)["rows"]), 1000)
        wait_for_metric(self.server, "query_bytes", 0)

    def test_unread_answers_count_against_their_root_and_then_the_server(self):
        self.serve("--query-memory", "100M", "--total-query-memory", "150M")

        def hold_until_refused(root):
            for _ in range(50):
                response = self.start(self.server, "long", root=root, **DOWNLOAD).connection.getresponse()
                if response.status != 200:
                    return response.status, response.read()
                self.enterContext(response)

        self.assert_error(hold_until_refused(1), 429, "too_many", "this root's requests")
        self.assert_error(hold_until_refused(2), 429, "too_many", "the server's requests")
        self.assertLessEqual(metrics(self.server)["query_bytes"], 150 << 20)
        self.assert_serves()

    def test_unfinished_bodies_count_too(self):
        self.serve("--query-memory", "300M", "--total-query-memory", "300M")
        self.connect(self.server, HALF_A_BODY + b" " * 3_000_000)
        wait_until("the body is in", lambda: metrics(self.server)["query_bytes"] > 150 << 20)
        self.assert_error(self.post("{}".ljust(3_000_000), "views/rates"), 429, "too_many", "memory")
        self.assert_serves()


class Listings(FeedCase):
    def test_they_do_not_wait_for_the_catalog_past_the_time_limit(self):
        self.create()
        self.serve_through_relay("--query-timeout", "300ms")
        for n, path in enumerate(("/v1/views", "/openapi.json")):
            wait_until("the schema is known", lambda: self.server.client.get("/v1/views")[0] == 200)
            with self.relay.holding_requests(b"WITH found AS"):
                self.db.sql(f"ALTER TABLE item ADD extra{n} int")
                self.assertEqual(self.server.client.get(path)[0], 504)


class InFlight(Capped):
    def test_for_a_root_and_overall(self):
        self.serve("--max-root-queries", "2", "--max-queries", "3")
        first = self.start(self.server, "endless", root=1)
        self.start(self.server, "endless", root=[1, 2])
        wait_for_metric(self.server, "queries_in_flight", 2)
        self.assert_error(self.post({"root": 1}), 429, "too_many", "this root", "2")
        self.assertEqual(self.client.headers["Retry-After"], "1")
        self.assert_serves()
        wait_for_metric(self.server, "queries_in_flight", 2)
        self.start(self.server, "endless", root=2)
        wait_for_metric(self.server, "queries_in_flight", 3)
        self.assert_error(self.post({"root": 3}), 429, "too_many", "the server", "3")
        self.assertEqual(self.client.get("/readyz")[0], 200)
        first.connection.close()
        wait_for_metric(self.server, "queries_in_flight", 2)
        self.assertEqual(self.post({"root": 1})[0], 200)

    def test_a_large_openapi_document_takes_a_turn(self):
        self.serve()
        self.project.write("more.rvl", "".join(f"main copy{n} = sale;" for n in range(100)))
        wait_until("the views are reloaded", lambda: self.post({"root": 1}, "views/copy0")[0] == 200)

        def has_queued():
            self.assertEqual(self.client.get("/openapi.json")[0], 200)
            return "queue;" in self.client.headers["Server-Timing"]

        # A wait that is shorter than a microsecond is not shown.
        wait_until("it has asked for a turn", has_queued)

    def test_the_last_places_are_for_roots_that_hold_few(self):
        self.serve("--max-queries", "8")
        for _ in range(6):
            self.start(self.server, "endless", root=1)
        wait_for_metric(self.server, "queries_in_flight", 6)
        self.assert_error(self.post({"root": 1}), 429, "too_many", "the server")
        self.assert_serves()

    def test_planning_waits_for_a_turn_too(self):
        self.serve()
        for _ in range(max(2, len(os.sched_getaffinity(0)))):
            self.start(self.server, "endless", root=1)
        filters = [{"column": "amount", "op": ">", "value": n} for n in range(1000)]

        def held_request():
            """If it is not held, it is refused as soon as its filters are bound."""
            name = uuid.uuid4().hex
            planner = self.start(self.server, "sales", name, root=1, filters=filters, order=["no_such_column"])
            is_answered = select.select([planner.connection.sock], [], [], 0.3)[0]
            planner.connection.close()
            return not is_answered and log_line(self.server, name)["status"] == 499

        wait_until("the others have taken the turns", held_request)

    def test_one_root_leaves_the_others_connections_to_the_database(self):
        slow = "SELECT n AS shop, 5 AS amount, 'a' AS item FROM generate_series(1, 2) n"
        schema = self.enterContext(Schema(f"CREATE TABLE t AS {slow}"))
        lock = "pg_advisory_xact_lock_shared(hashtext(current_schema), 0)"
        schema.sql(f"CREATE VIEW sale AS SELECT * FROM t WHERE CASE shop WHEN 1 THEN {lock}::text = '' ELSE true END")
        self.serve("--source", f"s={schema.url}")
        gate = self.enterContext(Session(schema.url))
        gate.sql("SELECT pg_advisory_lock(hashtext(current_schema), 0)")
        stuck = [self.start(self.server, "sales", root=1, columns=["amount"]) for _ in range(40)]
        wait_for_metric(self.server, "queries_in_flight", 40)
        self.assertEqual(self.client.view("sales", root=2, columns=["amount"])["rows"], [[5]])
        gate.close()
        self.assertEqual([parse_json(self.finish(client)[1])["rows"] for client in stuck], [[[5]]] * 40)


class Connections(Capped):
    def test_those_that_dawdle_are_closed(self):
        self.serve("--idle-timeout", "300ms")
        for opening in (b"", b"GET /", HEALTH[:-2] + b"X: ", HALF_A_BODY):
            connection = self.connect(self.server, opening)
            while not select.select([connection], [], [], 0.05)[0]:
                connection.sendall(b" " if opening else b"")
            self.assertEqual(read_to_end(connection), b"")

    def test_a_download_that_nobody_reads_is_cut(self):
        self.serve("--idle-timeout", "300ms")
        self.start(self.server, "long", **DOWNLOAD)
        self.assertTrue(log_line(self.server, "started")["cut"])
        wait_for_metric(self.server, "query_bytes", 0)

    def test_at_the_limit_the_idlest_makes_room(self):
        self.serve("--max-connections", "8")
        busy = self.start(self.server, "endless")
        wait_for_metric(self.server, "queries_in_flight", 1)
        idlers = [self.connect(self.server, HALF_A_BODY if n % 2 else b"") for n in range(30)]
        self.assert_serves()
        self.assertEqual(read_to_end(idlers[0]), b"")
        self.assertEqual(select.select([busy.connection.sock, idlers[-1]], [], [], 0)[0], [])
