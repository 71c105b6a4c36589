"""The ways to ask and to be answered: the GET form, formats, streaming, gzip, batches, and pages of other origins."""

import csv
import gzip
import io
import json
import urllib.parse

from support import Server, parse_json, to_json
from support.feed_case import FeedCase
from support.gateway import GatewayCase, ServerCase, change, read_to_end, shop_project

DAYS = 40_000
LONG = f"/v1/views/long?params.days={DAYS}"


class GetForm(ServerCase):
    def get(self, view, *arguments):
        return self.client.get(f"/v1/views/{view}?{urllib.parse.urlencode(arguments)}")

    def rows(self, view, *arguments):
        status, body = self.get(view, *arguments)
        self.assertEqual(status, 200, body)
        return parse_json(body)["rows"]

    def test_says_the_same_as_a_post(self):
        filters = [{"column": "item", "op": "!=", "value": "item 1"}]
        request = {"root": [1, 2], "columns": ["item", "amount"], "order": ["-amount"], "limit": 1, "offset": 1}
        request |= {"totals": True, "filters": filters, "params": {"least": 102}, "numbers": "string"}
        url = "root=1&root=2&columns=item,amount&order=-amount&limit=1&offset=1&totals=true&params.least=102"
        status, body = self.client.get(
            f"/v1/views/sales?{url}&numbers=string&filters={urllib.parse.quote(to_json(filters))}"
        )
        self.assertEqual((status, parse_json(body)), (200, self.client.view("sales", **request)))
        self.assertEqual(parse_json(body)["rows"], [["item 2", "930"]])

    def test_objects_and_flags(self):
        top = ("top", '{"column": "item", "by": "sales", "n": 1}')
        rows = self.rows("sales", ("all_roots", "true"), ("columns", "item"), ("columns", "sales"), top)
        self.assertEqual(rows, [["Other", 48], ["item 0", 32]])
        self.assert_error(self.get("sales", ("all_roots", "false")), 400, "root_required")
        self.assert_error(self.get("sales", ("all_roots", "maybe")), 400, "bad_request", "true or false")

    def test_parameters_go_by_their_kind(self):
        self.assertEqual(self.rows("echo", ("params.t", "[a, é+&=]"), ("columns", "t")), [["[a, é+&=]"]])
        self.assertEqual(self.rows("echo", ("params", '{"i": 5}'), ("columns", "i")), [[5]])
        for names in ("item 0,item 2", '["item 0", "item 2"]'):
            self.assertEqual(self.rows("items", ("root", 1), ("params.names", names)), [["item 0", 4], ["item 2", 3]])

    def test_a_root_is_never_split(self):
        self.assert_error(self.get("sales", ("root", "1,2")), 400, "bad_request", "1,2")

    def test_refusals(self):
        self.assert_error(self.get("rates", ("limt", 1)), 400, "bad_request", "limit")
        self.assert_error(self.get("rates", ("limit", 1), ("limit", 2)), 400, "bad_request", "twice")
        self.assert_error(self.get("echo", ("params.i", 1), ("params", "{}")), 400, "bad_request", "twice")
        self.assert_error(self.get("rates", ("filters", "[")), 400, "bad_request", "filters")
        self.assert_error(self.get("echo", ("params.t", b"\xff")), 400, "bad_request", "UTF-8")
        self.assert_error(self.get("echo", ("params.t", "a\0b")), 400, "bad_request", "NUL")
        self.assert_error(self.get("rates", ("format", "table")), 400, "bad_request", "jsonl")
        self.assert_error(self.client.send("GET", "/v1/views/rates", "{}"), 400, "bad_request", "POST")

    def test_head_has_no_body(self):
        self.assertEqual(self.client.send("HEAD", LONG), (200, b""))
        self.assertEqual(self.client.view("rates")["rows"], [["low", 1]])


class Formats(ServerCase):
    def test_accept_or_format_chooses(self):
        by_accept = {
            "*/*": "application/json",
            "text/html,application/xml;q=0.9,*/*;q=0.8": "application/json",
            "TEXT/CSV": "text/csv; charset=utf-8",
            "application/json;q=0.5, text/csv": "text/csv; charset=utf-8",
            "text/csv;q=0, application/x-ndjson": "application/x-ndjson",
        }
        for accept, content_type in by_accept.items():
            self.post("{}", "rates", Accept=accept)
            self.assertEqual(self.client.headers["Content-Type"], content_type, accept)
        self.assertEqual(self.post("{}", "rates?format=csv", Accept="application/json"), (200, b"name,rate\nlow,1\n"))
        self.assertEqual(self.client.headers["Content-Disposition"], "attachment; filename*=UTF-8''rates.csv")
        self.assertEqual(self.client.get("/v1/views/rates?format=jsonl"), (200, b'{"name":"low","rate":1}\n'))

    def test_headers_hold_what_lines_cannot(self):
        url = "/v1/views/sales?root=1&columns=item&limit=2&format=csv"
        self.assertEqual(self.client.get(url)[1], b"item\nitem 0\nitem 1\n")
        timestamp, cursor = self.client.headers["Shasta-Timestamp"], self.client.headers["Shasta-Next"]
        self.assertEqual(timestamp, self.client.view("sales", root=1)["timestamp"])
        self.assertEqual(self.client.get(f"{url}&cursor={cursor}")[1], b"item\nitem 2\n")
        self.assertIsNone(self.client.headers["Shasta-Next"])

    def test_a_formula_stays_text(self):
        for text in ("=1+1", "+1", "-1+1", "@SUM(A1)", "\t=1", " =1"):
            body = self.post(to_json({"params": {"t": text, "i": -5}, "columns": ["t", "i"]}), "echo?format=csv")[1]
            self.assertEqual(list(csv.reader(io.StringIO(body.decode())))[1], ["'" + text, "-5"])

    def test_long_answers_come_in_chunks_and_agree(self):
        rows = json.loads(self.client.get(LONG)[1])["rows"]
        self.assertEqual((len(rows), self.client.headers["Transfer-Encoding"]), (DAYS, "chunked"))
        lines = self.client.get(f"{LONG}&format=csv")[1].decode().splitlines()
        self.assertEqual([line.split(",") for line in lines], [["day", "t"], *rows])
        objects = self.client.get(f"{LONG}&format=jsonl")[1].splitlines()
        self.assertEqual([list(json.loads(line).values()) for line in objects], rows)

    def test_gzip(self):
        for url in (LONG, f"{LONG}&format=csv", "/v1/views/long?params.days=500"):
            zipped = self.client.send("GET", url, headers={"Accept-Encoding": "br, gzip;q=0.5"})[1]
            self.assertEqual(self.client.headers["Content-Encoding"], "gzip")
            plain = self.client.send("GET", url, headers={"Accept-Encoding": "gzip;q=0"})[1]
            self.assertEqual(gzip.decompress(zipped), plain)
            self.assertLess(len(zipped), len(plain) / 2)

    def test_http_1_0_gets_a_length_to_tell_a_cut_answer_by(self):
        connection = self.connect(self.server, f"GET {LONG} HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n".encode())
        head, body = read_to_end(connection).split(b"\r\n\r\n", 1)
        self.assertIn(f"Content-Length: {len(body)}".encode(), head)
        self.assertEqual(body, self.client.get(LONG)[1])


class Batches(ServerCase):
    def batch(self, body):
        return self.client.send("POST", "/v1/batch", to_json(body))

    def test_each_result_is_the_answer_to_its_request(self):
        requests = {
            "sales": {"root": 2, "totals": True},
            "rates": {"numbers": "string"},
            "long": {"params": {"days": DAYS}},
        }
        status, answer = self.client.post("/v1/batch", {"requests": [{"view": v} | r for v, r in requests.items()]})
        alone = [self.client.view(v, **r) | {"timestamp": answer["timestamp"]} for v, r in requests.items()]
        self.assertEqual((status, answer["results"]), (200, alone))

    def test_a_fault_names_its_request(self):
        good = {"view": "rates"}
        self.assert_error(self.batch({"requests": [good, {"view": "x"}]}), 404, "unknown_view", "requests[1]")
        self.assert_error(self.batch({"requests": [good, {"view": "sales"}]}), 400, "root_required", "requests[1]")
        self.assert_error(self.batch({"requests": [good, good, {}]}), 400, "bad_request", "requests[2]", "view")
        self.assert_error(self.batch({"requests": [good | {"at": "0.0"}]}), 400, "bad_request", "beside")
        endless = {"view": "long", "params": {"days": 2_000_000}}
        self.assert_error(self.batch({"requests": [good, endless]}), 413, "too_large", "requests[1]")

    def test_malformed_batches(self):
        for body in ([], {}, {"requests": []}, {"requests": {}}, {"requests": [1]}, {"requests": [], "root": 1}):
            self.assert_error(self.batch(body), 400, "bad_request")
        self.assert_error(self.client.get("/v1/batch"), 405, "method_not_allowed")

    def test_at_holds_for_all(self):
        batch = {"requests": [{"view": "sales", "root": 8}, {"view": "rates"}]}
        batch["at"] = self.client.post("/v1/batch", batch)[1]["timestamp"]
        self.assertEqual(self.batch(batch)[0], 200)
        change(self.project, "UPDATE sale SET amount = amount + 1 WHERE shop = 8")
        self.assert_error(self.batch(batch), 410, "timestamp_gone")


class BatchesUnderWrites(FeedCase):
    def test_all_results_see_one_commit(self):
        tables = "CREATE TABLE a (id int PRIMARY KEY, n int); CREATE TABLE b (LIKE a INCLUDING ALL);"
        tables += "INSERT INTO a VALUES (1, 0); INSERT INTO b VALUES (1, 0); CREATE VIEW c AS TABLE b"
        self.prepare(tables, a="global", b="global", c="global")
        self.serve()
        seen, gate = set(), self.session("SELECT pg_advisory_lock(1)")
        step = "UPDATE a SET n = n + 1; UPDATE b SET n = n + 1; COMMIT; PERFORM pg_sleep(0.0002);"
        writer = self.session()
        writer.start(f"DO $$ BEGIN WHILE NOT pg_try_advisory_lock(1) LOOP {step} END LOOP; END $$")
        while len(seen) < 60:
            for views, served_by in (("ab" * 10, "cache"), ("ac" * 3, "store")):
                answer = self.server.client.post("/v1/batch", {"requests": [{"view": f"{v}_rows"} for v in views]})[1]
                (state,) = {(result["rows"][0][1], result["served_by"]) for result in answer["results"]}
                self.assertEqual(state[1], served_by)
                seen.add(state[0])
        gate.close()
        writer.finish()


class Origins(GatewayCase):
    APP = "https://app.example"

    def setUp(self):
        self.project = self.enterContext(shop_project())

    def ask(self, server, method, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        status = server.client.send(method, "/v1/views/rates", headers=headers)[0]
        return status, server.client.headers["Access-Control-Allow-Origin"]

    def test_only_listed_origins_may_read(self):
        env = {"SHASTA_JWT_SECRET": "s" * 32, "SHASTA_CORS_ORIGIN": "HTTPS://App.example:443/, http://localhost:3000"}
        server = self.enterContext(Server(self.project, env=env, dev=False))
        self.assertEqual(self.ask(server, "OPTIONS", Origin=self.APP), (204, self.APP))
        self.assertIn("Authorization", server.client.headers["Access-Control-Allow-Headers"])
        self.assertEqual(self.ask(server, "GET", Origin="http://localhost:3000"), (401, "http://localhost:3000"))
        for origin in (
            "null",
            "http://app.example",
            f"{self.APP}.page.example",
            f"{self.APP}:1",
            "http://localhost:30",
        ):
            self.assertEqual(self.ask(server, "OPTIONS", Origin=origin), (403, None))
            self.assertEqual(self.ask(server, "GET", Origin=origin), (401, None))

    def test_dev_keeps_out_images_scripts_and_links(self):
        server = self.enterContext(Server(self.project, "--cors-origin", self.APP))
        self.assertEqual(self.ask(server, "GET", Origin=self.APP), (200, self.APP))
        for site in ("cross-site", "same-site"):
            self.assertEqual(self.ask(server, "GET", Sec_Fetch_Site=site)[0], 403)
            self.assertEqual(self.ask(server, "GET", Sec_Fetch_Site=site, Referer=f"{self.APP}.page.example/")[0], 403)
            self.assertEqual(self.ask(server, "GET", Sec_Fetch_Site=site, Referer=f"{self.APP}/page")[0], 200)
        self.assertEqual(self.ask(server, "GET", Sec_Fetch_Site="none")[0], 200)

    def test_origins_are_listed_in_full(self):
        for origin in ("*", "null", "https://*.example", "app.example", "https://app.example/page"):
            done = self.project.run("serve", "--dev", "--cors-origin", origin)
            self.assertEqual(done.returncode, 2)
            self.assertIn("not an origin", done.stderr)
