"""Running a gateway: reloads, draining, metrics and the log."""

import concurrent.futures
import http.client
import re
import signal
import socket
import subprocess
import threading

from support import Client, Server, parse_json, shasta
from support.command import PATIENCE_SECONDS
from support.feed_case import FeedCase
from support.gateway import MODEL, GatewayCase, ServerCase, log_line, metrics, shop_project, wait_for_metric
from support.waiting import wait_until

SECRET = {"SHASTA_JWT_SECRET": "correct horse battery staple, twice"}
OK, FAILED = 'reloads_total{outcome="ok"}', 'reloads_total{outcome="failed"}'


def bearer(*arguments):
    return {"Authorization": "Bearer " + shasta("token", *arguments, env=SECRET).stdout.strip()}


class Reloads(GatewayCase):
    def setUp(self):
        self.project = self.enterContext(shop_project())
        self.token = bearer("--all-roots")

    def serve(self):
        self.server = self.enterContext(Server(self.project, env=SECRET, dev=False))

    def reload(self, outcome=OK):
        before = metrics(self.server, self.token)[outcome]
        self.server.process.send_signal(signal.SIGHUP)
        wait_until("it has reloaded", lambda: metrics(self.server, self.token)[outcome] == before + 1)

    def ask(self, view, client=None):
        status, body = (client or self.server.client).send("GET", f"/v1/views/{view}", headers=self.token)
        return parse_json(body)["rows"] if status == 200 else status

    def test_new_views_serve_from_the_same_slices(self):
        self.serve()
        self.assertEqual(self.ask("sales?root=1&columns=amount"), [[1045]])
        loads = metrics(self.server, self.token)["cache_loads_total"]
        self.project.write(
            "model.rvl", "source first = 'csv:.';" + MODEL + "main twice = SELECT 2 * amount AS n FROM sale;"
        )
        self.assertEqual(self.ask("twice?root=1"), 404)
        self.reload()
        self.assertEqual(self.ask("twice?root=1"), [[2090]])
        self.assertEqual(metrics(self.server, self.token)["cache_loads_total"], loads)

    def test_a_broken_model_leaves_the_old_one(self):
        self.serve()
        faults = {"main broken = SELECT amuont FROM sale;": "amuont", "main (": "more.rvl:1:6"}
        faults["source gone = 'sqlite:gone.db'; table t from gone.t global;"] = "gone.db"
        for text, words in faults.items():
            self.project.write("more.rvl", text)
            self.reload(FAILED)
            self.assertIn(words, self.server.log())
            self.assertEqual(self.ask("sales?root=1&columns=amount"), [[1045]])

    def test_a_source_moves_and_a_table_changes_its_root(self):
        self.serve()
        self.assertEqual((self.ask("rates"), self.ask("sales?root=1&columns=sales")), ([["low", 1]], [[10]]))
        self.project.write("other/rate.csv", "name,rate\nhigh,2\n")
        self.project.write("model.rvl", MODEL.replace("csv:.", "csv:other").replace("root shop", "root item"))
        self.reload()
        self.assertEqual((self.ask("rates"), self.ask("sales?root=1&columns=sales")), ([["high", 2]], [[0]]))

    def test_each_request_sees_one_whole_version(self):
        def write(version):
            self.project.write("a.rvl", f"view half = SELECT {version} AS a, amount FROM sale;")
            self.project.write("b.rvl", f"main whole = SELECT a, {version} AS b, amount FROM half;")

        def read():
            with Client(self.server.port) as client:
                while not done.is_set():
                    ((a, b, amount),) = self.ask("whole?root=1", client)
                    self.assertEqual((a, amount), (b, 1045))

        write(0)
        self.serve()
        done = threading.Event()
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            readers = [pool.submit(read) for _ in range(3)]
            try:
                for version in range(1, 15):
                    write(version)
                    self.reload()
                    self.assertEqual(self.ask("whole?root=1"), [[version, version, 1045]])
            finally:
                done.set()
            for reader in readers:
                reader.result()

    def test_dev_reloads_a_saved_file(self):
        self.server = self.enterContext(Server(self.project))
        for number in (1, 2):
            path = self.project.write("deep/more.rvl", f"main fresh = SELECT {number} AS n;")
            wait_until("the view is there", lambda: self.ask("fresh") == [[number]])  # noqa: B023
        path.unlink()
        wait_until("the view is gone", lambda: self.ask("fresh") == 404)
        self.assertEqual(metrics(self.server)[OK], 3)


class FollowedSource(FeedCase):
    def setUp(self):
        super().setUp()
        rows = "CREATE TABLE item (id int PRIMARY KEY, shop int); INSERT INTO item VALUES (1, 1);"
        self.prepare(rows + "CREATE VIEW seen AS TABLE item", item="root shop", seen="root shop")
        self.server = self.enterContext(Server(self.project, "--fence-timeout", "1m"))

    def reload(self):
        before = metrics(self.server)[OK]
        self.server.process.send_signal(signal.SIGHUP)
        wait_until("it has reloaded", lambda: metrics(self.server)[OK] > before)

    def test_a_reload_keeps_the_feed_and_its_slices(self):
        self.check("item", root=1)
        loads = metrics(self.server)["cache_loads_total"]
        self.reload()
        self.db.sql("INSERT INTO item VALUES (2, 1)")
        self.check("item", root=1)
        self.assertEqual(metrics(self.server)["cache_loads_total"], loads)

    def test_a_source_that_is_dropped_lets_go_of_the_database(self):
        self.check("item", root=1)
        (model,) = self.project.path.glob("*.rvl")
        text = model.read_text()
        model.write_text("main one = SELECT 1 AS n;")
        self.wait_for(
            "count(*) = 0 FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )
        model.write_text(text)
        self.db.sql("INSERT INTO item VALUES (2, 1)")
        wait_until("it is followed again", lambda: 1 in [v for k, v in metrics(self.server).items() if "running" in k])
        self.check("item", root=1)

    def test_metrics_of_the_feed(self):
        self.check("item", root=1)
        self.check("seen", "store", root=1)
        wait_for_metric(self.server, "fallbacks_total", 1)
        counts = {re.sub(r"\{source=.*", "", name): value for name, value in metrics(self.server).items()}
        self.assertEqual((counts["feed_running"], counts['answers_total{served_by="store"}']), (1, 1))
        self.assertGreater(counts["fence_wait_seconds_sum"], 0)
        self.assertLessEqual({"feed_lag_bytes", "feed_lag_seconds"}, set(counts))


class Draining(GatewayCase):
    def serve(self, *arguments):
        self.server = self.enterContext(Server(self.enterContext(shop_project()), *arguments))

    def start_download(self):
        return self.start(self.server, "long", params={"days": 300_000, "t": "x" * 100}).connection.getresponse()

    def terminate(self):
        def is_refused():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.server.port)) != 0

        self.server.process.terminate()
        wait_until("it takes no more connections", is_refused)

    def test_requests_under_way_end_whole(self):
        self.serve()
        self.server.client.view("rates")
        download = self.start_download()
        self.terminate()
        self.assert_error(self.server.client.get("/readyz"), 503, "cancelled", "stopping")
        self.assertEqual(self.server.client.headers["Connection"], "close")
        self.assertEqual(download.read().count(b"],["), 299_999)
        self.assertEqual(self.server.process.wait(PATIENCE_SECONDS), 0)

    def test_at_the_end_queries_are_cancelled_and_streams_broken(self):
        self.serve("--drain-timeout", "100ms")
        download, query = self.start_download(), self.start(self.server, "endless")
        wait_for_metric(self.server, "queries_in_flight", 2)
        self.terminate()
        self.assert_error(self.finish(query), 503, "cancelled", "stopping")
        self.assertEqual(self.server.process.wait(PATIENCE_SECONDS), 0)
        self.assertRaises((http.client.IncompleteRead, ConnectionResetError), download.read)


class Accounts(ServerCase):
    def test_metrics_count_requests_by_view(self):
        self.project.write("odd.rvl", 'main "a\\""b" = rate;')
        wait_until("the view is there", lambda: self.post("{}", "a%5C%22b")[0] == 200)
        wait_for_metric(self.server, 'view_seconds_count{view="a\\\\\\"b"}', 1)
        before = metrics(self.server)
        for view in ("items", "ITEMS", "nothing"):
            self.post('{"root": 7}', view)
        self.assertEqual(self.client.get("/healthz")[0], 200)
        after = metrics(self.server)
        grown = {name: after[name] - before.get(name, 0) for name in after}
        self.assertEqual(grown['view_seconds_bucket{le="+Inf",view="items"}'], 2)
        self.assertEqual((grown['requests_total{status="404"}'], grown["cache_hits_total"]), (1, 1))
        self.assertGreater(min(grown["cache_bytes"], grown["sent_bytes_total"]), 0)
        self.assertNotIn("nothing", str(after))

    def test_each_request_has_an_id_and_a_line(self):
        body = self.post('{"root": [1, 2], "columns": ["item"]}')[1]
        line = log_line(self.server, self.client.headers["X-Request-Id"])
        expected = {"method": "POST", "view": "sales", "roots": ["1", "2"], "status": 200, "rows": 3}
        self.assertEqual(line, line | expected | {"bytes": len(body), "served_by": "cache"})
        self.post("{}", **{"X-Request-Id": "from-a-proxy"})
        self.assertEqual(log_line(self.server, "from-a-proxy")["error"], "root_required")
        self.post('{"root": "a\\n\\u001b\\"b"}', **{"X-Request-Id": 'a"b'})
        self.assertEqual(log_line(self.server, self.client.headers["X-Request-Id"])["roots"], ['a\n\x1b"b'])

    def test_server_timing(self):
        self.client.view("long", params={"days": 5000})
        timings = {
            name: float(ms) for name, ms in re.findall(r"(\w+);dur=([\d.]+)", self.client.headers["Server-Timing"])
        }
        self.assertLessEqual({"plan", "run", "total"}, set(timings))
        self.assertGreaterEqual(timings.pop("total") + 1e-9, sum(timings.values()))


class Secrets(GatewayCase):
    def test_no_token_or_key_is_logged_or_counted(self):
        server = self.enterContext(Server(self.enterContext(shop_project()), env=SECRET, dev=False))
        header = bearer("--root", "1", "--subject", "ann")
        token = header["Authorization"].split()[1]
        self.assertEqual(server.client.get(f"/v1/views/sales?root=1&access_token={token}")[0], 200)
        self.assertEqual(log_line(server, server.client.headers["X-Request-Id"])["subject"], "ann")
        for path in (f"/{token}", f"/v1/views/{token}", f"/v1/views/sales?root={token}", f"/v1/views/rates?{token}"):
            self.assertGreaterEqual(server.client.send("GET", path, headers=header | {"X-Request-Id": token})[0], 400)
        log_line(server, server.client.headers["X-Request-Id"])
        told = server.log() + str(metrics(server, bearer("--metrics")))
        for secret in (*token.split("."), SECRET["SHASTA_JWT_SECRET"]):
            self.assertNotIn(secret, told)

    def test_an_error_shows_no_path_or_line_of_the_model(self):
        project = self.enterContext(shop_project())
        project.write("more.rvl", "main cut(n INT) = SELECT * FROM rate LIMIT $n + 1;")
        server = self.enterContext(Server(project, env=SECRET, dev=False))
        body = server.client.send("GET", "/v1/views/cut?params.n=-2", headers=bearer("--root", "1"))[1]
        self.assertRegex(parse_json(body)["error"]["message"], r"^more\.rvl:1:")
        self.assertNotIn(b"SELECT", body)

    def test_a_log_that_nobody_reads_holds_up_no_request(self):
        server = Server(self.enterContext(shop_project()))
        process = self.enterContext(subprocess.Popen(server.command, env=server.env, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        with Client(int(process.stderr.readline().rsplit(b":")[-1])) as client:
            for _ in range(700):
                self.assertEqual(client.get("/healthz")[0], 200)
