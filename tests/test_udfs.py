"""Views that call UDFs: what is sent, what comes back, and what happens when a function or its server fails."""

import concurrent.futures
import contextlib
import os
import re
import signal
import subprocess
import unittest

from support import Client, Database, Project, Server
from support import python_udfs as python
from support.command import SHASTA, environment
from support.server import free_port
from support.udf_samples import check_round_trips
from support.waiting import wait_until

FUNCTIONS = """
shasta.scalar("markup", {"float", "float"}, "float", function(cost, rate) return cost * (1 + rate) end)
for _, type in ipairs{"bool", "int", "decimal", "float", "text", "date", "timestamp", "timestamptz"} do
  shasta.scalar("same_" .. type, {type}, type, function(x) return x end)
end
shasta.scalar("is_nil", {"int"}, "bool", function(x) return x == nil end)
shasta.scalar("positive", {"int"}, "int", function(x) assert(x > 0, "not positive") return x end)
shasta.scalar("near", {"int", "int"}, "bool", function(a, b) return math.abs(a - b) <= 1 end)
shasta.scalar("never", {"int"}, "int", function() error("it was called") end)
local calls = 0
shasta.scalar("counted", {"text"}, "int", function() calls = calls + 1 return calls end)
shasta.aggregate("total", {"decimal"}, "decimal", {
  start = function() return shasta.decimal("0") end,
  add = function(sum, x) return sum + x end,
  merge = function(a, b) return a + b end,
  finish = function(sum) return sum end})
shasta.table("series", {"int", "int"}, {{"n", "int"}, {"word", "text"}}, function(first, last)
  for n = first, last do shasta.emit(n, n % 2 == 0 and "even" or "odd") end
end)
shasta.scalar("forever", {"int"}, "int", function() while true do end end)
shasta.scalar("hog", {"int"}, "int", function()
  local kept = {}
  while true do kept[#kept + 1] = string.rep("x", 1 << 24) .. #kept end
end)
shasta.scalar("wrong", {"int"}, "int", function() return "seven" end)
shasta.table("endless", {}, {{"n", "int"}}, function() while true do shasta.emit(1) end end)
"""
FILES = {
    "udfs/functions.lua": FUNCTIONS,
    "budget.csv": "budget_id,amount\n1,50.25\n2,50.25\n3,\n",
    "campaign.csv": "campaign_id,budget_id,shop,x\n1,1,1,-1\n2,1,1,0\n3,2,1,2\n4,3,1,\n5,2,2,5\n",
    "label.csv": "campaign_id,label\n1,a\n1,b\n2,a\n3,a\n4,c\n",
}
MODEL = """
source s = 'csv:.';
source fn = 'udf:udfs?timeout=500ms&memory=128M';
table budget from s.budget global { amount AGGREGATE fn.total AS spent }
table campaign from s.campaign root shop { * AGGREGATE COUNT AS campaigns }
table label from s.label global;
"""


class UdfCase(unittest.TestCase):
    def make(self, rvl="", **files):
        self.project = self.enterContext(Project({"model.rvl": MODEL + rvl} | FILES | files))

    def rows(self, query, *arguments, **request):
        self.make(f"main q = {query};")
        return self.project.query("q", {"root": 1} | request, *arguments)["rows"]

    def refusal(self, query, command="query"):
        self.make()
        done = self.project.run(command, "-e", query, "--root", 1)
        self.assertEqual(done.returncode, 1, done.stdout)
        return done.stderr


class Calls(UdfCase):
    def test_the_documented_example_on_a_column_with_nulls(self):
        rows = self.rows("SELECT budget_id, fn.markup(amount, 1) AS price FROM budget")
        self.assertEqual(rows, [[1, 100.5], [2, 100.5], [3, None]])

    def test_every_type_crosses_intact(self):
        check_round_trips(self, self.rows, "budget")

    def test_a_function_sees_nulls_and_padding(self):
        joined = "campaign LEFT JOIN budget b ON x = b.budget_id"
        query = f"SELECT campaign_id, fn.is_nil(b.budget_id) AS missing FROM {joined}"
        self.assertEqual(self.rows(query), [[1, True], [2, True], [3, False], [4, True]])

    def test_only_wanted_rows_are_sent(self):
        queries = {
            "SELECT CASE WHEN x > 0 THEN fn.positive(x) ELSE 0 END AS y FROM campaign": [[0], [2]],
            "SELECT coalesce(CASE WHEN x IS NULL OR x < 1 THEN 0 END, fn.positive(x)) AS y FROM campaign": [[0], [2]],
            "SELECT x FROM campaign WHERE fn.positive(x) = 2 AND x > 0": [[2]],
            "SELECT x FROM campaign WHERE x IS NULL OR x < 1 OR fn.positive(x) = 3": [[-1], [0], [None]],
            "SELECT fn.never(1) AS y FROM campaign WHERE x > 100": [],
        }
        for query, expected in queries.items():
            with self.subTest(query):
                self.assertEqual(self.rows(query), expected)

    def test_a_pruned_column_is_never_called(self):
        self.assertEqual(self.rows("SELECT shop, fn.never(x) AS y FROM campaign", columns=["shop"]), [[1]])

    def test_a_coded_column_is_sent_once_for_each_value_in_use(self):
        words = "n,word\n" + "".join(f"{n},w{n % 10}\n" for n in range(50000))
        query = "SELECT fn.counted(word) AGGREGATE MAX AS calls FROM words WHERE n % 10 < 3"
        self.make(f"table words from s.words global; main q = {query};", **{"words.csv": words})
        self.assertEqual(self.project.query("q")["rows"], [[3]])

    def test_many_batches_keep_their_order(self):
        query = "SELECT * AGGREGATE COUNT AS wrong FROM fn.series(1, 100000) WHERE fn.same_int(n) <> n"
        self.assertEqual(self.rows(query), [[0]])

    def test_in_joins(self):
        keyed = "SELECT campaign_id, b.budget_id FROM campaign LEFT JOIN budget b ON fn.same_int(x) = b.budget_id"
        self.assertEqual(self.rows(keyed), [[1, None], [2, None], [3, 2], [4, None]])

    def test_a_call_may_name_both_sides_of_any_join(self):
        query = "SELECT {} FROM (SELECT x FROM campaign) {} JOIN budget ON x < 2 AND fn.near(x, budget_id)"
        pairs, left, right = [[0, 1]], [[-1, None], [2, None], [None, None]], [[None, 2], [None, 3]]
        kinds = {"INNER": pairs, "LEFT": pairs + left, "RIGHT": pairs + right, "FULL": pairs + left + right}
        for kind, rows in kinds.items():
            self.assertCountEqual(self.rows(query.format("x, budget_id", kind)), rows, kind)
        self.assertEqual(self.rows(query.format("x", "SEMI")), [[0]])
        self.assertEqual(self.rows(query.format("x", "ANTI")), [[-1], [2], [None]])

    def test_an_aggregate_counts_each_row_once(self):
        view = "SELECT * FROM campaign JOIN budget USING (budget_id) JOIN label USING (campaign_id)"
        self.make(f"main q = {view};")
        answer = self.project.query("q", {"root": 1, "columns": ["label", "spent", "campaigns"], "totals": True})
        self.assertEqual(answer["rows"], [["a", 100.5, 3], ["b", 50.25, 1], ["c", None, 1]])
        self.assertEqual(answer["totals"], [None, 100.5, 4])

    def test_an_aggregate_with_per_filter_and_no_rows(self):
        joined = "FROM campaign c JOIN budget USING (budget_id)"
        self.assertEqual(self.rows(f"SELECT amount AGGREGATE fn.total PER c AS each {joined}"), [[150.75]])
        self.assertEqual(self.rows(f"SELECT spent FILTER (WHERE x < 1) AS low {joined}"), [[50.25]])
        self.assertEqual(self.rows("SELECT spent FROM budget WHERE budget_id > 9"), [[None]])

    def test_a_group_that_a_filter_empties_is_null(self):
        view = "SELECT label, spent FILTER (WHERE amount > 100) AS high FROM campaign JOIN label USING (campaign_id)"
        self.assertEqual(self.rows(f"{view} JOIN budget USING (budget_id)"), [["a", None], ["b", None], ["c", None]])
        view = "SELECT budget_id, spent FILTER (WHERE budget_id > 1) AS late FROM budget"
        self.assertEqual(self.rows(view), [[1, None], [2, 50.25], [3, None]])

    def test_groups_that_span_batches_and_values_that_repeat(self):
        query = "SELECT word, n AGGREGATE fn.total AS a, n % 3 AGGREGATE fn.total AS b FROM fn.series(1, 30000)"
        self.assertEqual(self.rows(query), [["even", 225015000, 15000], ["odd", 225000000, 15000]])

    def test_a_table_function_takes_parameters_and_joins(self):
        self.make("main q(last INT) = SELECT n, campaigns FROM fn.series(0, $last) LEFT JOIN campaign ON x = n;")
        client = self.enterContext(Server(self.project)).client
        for last, expected in {2: [[0, 1], [1, 0], [2, 1]], 0: [[0, 1]], -1: []}.items():
            self.assertEqual(client.view("q", root=1, params={"last": last})["rows"], expected)

    def test_a_store_runs_the_rest_of_the_plan(self):
        database = self.enterContext(Database("CREATE TABLE t AS SELECT n, n % 2 AS k FROM generate_series(1, 9) n"))
        view = "SELECT fn.same_int(k) AS k, n AGGREGATE fn.total AS sum FROM t WHERE n < 5"
        self.make(f"source db = '{database.url}'; table t from db.t global; main q = {view};")
        answer = self.project.query("q")
        self.assertEqual((answer["rows"], answer["served_by"]), ([[0, 6], [1, 4]], "store"))
        self.assertRegex(self.project.run("explain", "q").stdout, r"(?s)Call fn.total.*In PostgreSQL.*< 5")

    def test_wrong_calls_do_not_compile(self):
        faults = {
            "SELECT fn.markap(x, 1) AS y FROM campaign": 'did you mean "markup"',
            "SELECT fn.markup(x) AS y FROM campaign": "takes 2 arguments",
            "SELECT fn.markup(label, 1) AS y FROM label": "argument 1 of fn.markup must be FLOAT, not TEXT",
            "SELECT fn.total(x) AS y FROM campaign": "x AGGREGATE fn.total",
            "SELECT x AGGREGATE fn.markup FROM campaign": "a scalar function",
            "SELECT * FROM fn.markup(1, 2)": "a scalar function",
            "SELECT fn.series(1, 2) AS y FROM campaign": "FROM fn.series",
            "SELECT s.markup(1, 2) AS y FROM campaign": "no functions",
            "SELECT fm.markup(1, 2) AS y FROM campaign": 'no source "fm"',
            "if (fn.is_nil(1)) { campaign } else { label }": "cannot be called here",
            "SELECT x FROM campaign LIMIT fn.positive(1)": "fn.positive|LIMIT",
        }
        for query, words in faults.items():
            with self.subTest(query):
                self.assertRegex(self.refusal(query), words)
        self.assertIn("has no SQL", self.refusal("SELECT spent FROM budget", "sql"))

    def test_a_missing_function_is_explained_by_a_broken_file(self):
        self.make("main q = SELECT fn.other(x) AS y FROM campaign;", **{"udfs/other.lua": "shasta.scalar("})
        self.assertIn("other.lua:1", self.project.run("check").stderr)

    def test_wrong_urls(self):
        self.make()
        faults = {"udf:nowhere": "no folder", "udf://host": "HOST:PORT", "udf:udfs?timeout=soon": "timeout"}
        for url, words in faults.items():
            with self.subTest(url):
                self.assertIn(words, self.project.run("check", "--source", f"fn={url}").stderr)


VIEWS = """
main good = SELECT fn.positive(campaign_id) AS y FROM campaign WHERE campaign_id = 1;
main bad(how TEXT) = if ($how = 'endless') { fn.endless() } else {
  SELECT CASE $how WHEN 'forever' THEN fn.forever(x) WHEN 'hog' THEN fn.hog(x) WHEN 'wrong' THEN fn.wrong(x)
    ELSE fn.never(x) END AS y FROM campaign };
main versions = SELECT fn.version(1) AS a, fn.version(2) AS b FROM campaign;
main plain = SELECT campaigns, fn.never(x) AS y FROM campaign;
"""
VERSION = 'shasta.scalar("version", {{"int"}}, "{}", function(x) {} end)'


def children_of(pid):
    done = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, text=True, check=False)
    return [int(child) for child in done.stdout.split()]


class Serving(UdfCase):
    def setUp(self):
        self.make(VIEWS, **{"udfs/version.lua": VERSION.format("int", "return 1")})

    def serve(self, *arguments, **options):
        self.server = self.enterContext(Server(self.project, *arguments, **options))

    def assert_works(self):
        self.assertEqual(self.server.client.view("good", root=1)["rows"], [[1]])

    def versions(self):
        return self.server.client.view("versions", root=1)["rows"][0]


class Local(Serving):
    def test_a_fault_fails_one_request_and_names_the_function(self):
        self.serve()
        for name, expected in {"forever": 504, "endless": 504, "hog": 502, "wrong": 502, "never": 502}.items():
            with self.subTest(name):
                status, answer = self.server.client.post("/v1/views/bad", {"root": 1, "params": {"how": name}})
                self.assertIn(status, (502, 504) if name == "hog" else (expected,), answer)
                self.assertIn(f"fn.{name}", answer["error"]["message"])
                self.assert_works()

    def test_a_killed_worker_or_server_is_replaced(self):
        self.serve()
        for is_whole_server in (False, True):
            self.assert_works()
            [server] = children_of(self.server.process.pid)
            for pid in children_of(server) + [server] * is_whole_server:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.assert_works()

    def test_a_killed_gateway_leaves_no_server(self):
        command = [SHASTA, "serve", "--dev", "-p", self.project, "--listen", "127.0.0.1:0"]
        with subprocess.Popen(command, env=environment(), stderr=subprocess.PIPE) as gateway:
            self.assertIn(b"listening", gateway.stderr.readline())
            self.assertEqual(len(children_of(gateway.pid)), 1)
            gateway.kill()
            # The server and its workers hold the other end.
            gateway.communicate(timeout=60)

    def test_new_code_and_new_signatures_go_live(self):
        self.serve()
        self.assertEqual(self.versions(), [1, 1])
        self.project.write("udfs/version.lua", VERSION.format("int", "return 2"))
        wait_until("the new code", lambda: self.versions() == [2, 2])
        self.project.write("udfs/version.lua", VERSION.format("text", "return 'three'"))
        wait_until("the new signature", lambda: self.versions() == ["three", "three"])
        self.project.write("udfs/version.lua", "not Lua")
        wait_until("the complaint", lambda: "version.lua" in self.server.log())
        self.assertEqual(self.versions(), ["three", "three"])

    def test_a_query_sees_one_version(self):
        self.serve("--source", "fn=udf:udfs")
        slowly = "for i = 1, 3e6 do end return {}"
        for version in (2, 3, 4):
            self.project.write("udfs/version.lua", VERSION.format("int", slowly.format(version)))
            answers = []
            wait_until("the new code", lambda a=answers, v=version: a.append(self.versions()) or a[-1][0] == v)
            self.assertEqual([answer for answer in answers if answer[0] != answer[1]], [])

    def test_many_requests_at_once(self):
        self.serve("--source", "fn=udf:udfs")

        def ask(_):
            with Client(self.server.port) as client:
                return [client.view("good", root=1)["rows"] for _ in range(5)]

        with concurrent.futures.ThreadPoolExecutor(48) as pool:
            self.assertEqual(list(pool.map(ask, range(48))), [[[[1]]] * 5] * 48)


class Remote(Serving):
    def start(self, version, port=0, secret="sesame"):
        folder = self.enterContext(
            Project({"functions.lua": FUNCTIONS, "version.lua": VERSION.format("int", f"return {version}")})
        )
        command = [SHASTA.with_name("shasta-udfserver"), "--listen", f"127.0.0.1:{port}", folder]
        env = environment({"SHASTA_UDF_SECRET": secret})
        process = self.enterContext(subprocess.Popen(command, env=env, stderr=subprocess.PIPE, start_new_session=True))
        self.addCleanup(self.kill, process)
        return process, int(re.search(rb"listening on .*:(\d+)", process.stderr.readline())[1])

    def kill(self, process):
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def url(self, *ports):
        return "fn=udf://" + ",".join(f"127.0.0.1:{port}" for port in ports)

    def test_a_pool_shares_the_work_and_outlives_its_servers(self):
        (first, one), (second, two) = self.start(1), self.start(2)
        self.serve("--source", self.url(one, free_port(), two), env={"SHASTA_UDF_SECRET": "sesame"})
        self.assertEqual({tuple(self.versions()) for _ in range(6)}, {(1, 1), (2, 2)})
        self.kill(first)
        self.assertEqual({tuple(self.versions()) for _ in range(6)}, {(2, 2)})
        self.kill(second)
        status, answer = self.server.client.post("/v1/views/good", {"root": 1})
        self.assertEqual(status, 502)
        self.assertIn("fn.positive", answer["error"]["message"])
        self.assertEqual(self.server.client.view("plain", root=1, columns=["campaigns"])["rows"], [[4]])
        self.start(3, one)
        self.assertEqual(self.versions(), [3, 3])

    def test_a_server_that_dies_in_mid_call_is_not_the_end_of_the_query(self):
        (doomed, one), (_, two) = self.start("(function() print('called') while true do end end)()"), self.start(2)
        self.serve("--source", self.url(one, two) + "?timeout=1m", env={"SHASTA_UDF_SECRET": "sesame"})
        with concurrent.futures.ThreadPoolExecutor() as pool:
            answers = pool.submit(lambda: [self.versions() for _ in range(2)])
            answers.add_done_callback(lambda _: self.kill(doomed))
            self.assertIn(b"called", doomed.stderr.readline())
            self.kill(doomed)
            self.assertEqual(answers.result(), [[2, 2]] * 2)

    def test_a_wrong_secret(self):
        _, port = self.start(1)
        done = self.project.run("check", "--source", self.url(port), env={"SHASTA_UDF_SECRET": "hunter2"})
        self.assertEqual(done.returncode, 1)
        self.assertIn("secret", done.stderr)
        self.assertNotIn("hunter2", done.stderr)


def frame(kind, payload=b""):
    return python.FRAME_HEAD.pack(len(payload), kind) + payload


def batch(type_name, *values):
    return python.encode([type_name], [[value] for value in values])


class ScriptedServer(unittest.TestCase):
    """Its server answers the first calls on a connection with the bytes in `script`, where None is a hang-up."""

    FUNCTIONS = {
        "same": python.Scalar(["int"], "int", int),
        "spelt": python.Scalar(["int"], "text", str),
        "size": python.Aggregate("int", "int", len),
        "series": python.Table(["int"], {"n": "int"}, lambda count: ([n] for n in range(count))),
    }
    MODEL = """
    source s = 'csv:.';
    table t from s.t;
    main same(count INT = 2) = SELECT fn.same(n) AS y FROM t WHERE n < $count;
    main spelt = SELECT fn.spelt(n) AS y FROM t WHERE n < 2;
    main size = SELECT n % 2 AS k, n AGGREGATE fn.size AS y FROM t WHERE n < 512;
    main series = SELECT n FROM fn.series(2);
    """

    def setUp(self):
        self.script = []
        case = self

        class Scripted(python.Connection):
            def answer(self, call):
                if not case.script:
                    return super().answer(call)
                if case.script[0] is None:
                    raise ConnectionError
                self.wfile.write(case.script.pop(0))

        address = self.enterContext(python.serving(self.FUNCTIONS, Scripted))
        model = f"source fn = 'udf://{address}?timeout=500ms';{self.MODEL}"
        project = self.enterContext(Project({"model.rvl": model, "t.csv": "n\n" + "\n".join(map(str, range(600)))}))
        self.client = self.enterContext(Server(project)).client

    def assert_fails(self, view, script, words, status=502, **request):
        self.script = script
        got, answer = self.client.post(f"/v1/views/{view}", request)
        self.assertEqual(got, status, answer)
        self.assertRegex(answer["error"]["message"], f"fn.{view}: .*{words}")
        self.script = []
        self.assertEqual(self.client.view("same")["rows"], [[0], [1]])

    def test_a_wrong_answer_fails_one_request(self):
        good, text = batch("int", 0, 1), batch("text", "a", "b")
        faults = [
            ("same", frame(b"R", text), "returned TEXT"),
            ("same", frame(b"R", python.encode(["int", "int"], [[0, 0], [1, 1]])), "2 columns"),
            ("same", frame(b"R", batch("int", 0)), "1 rows, and not 2"),
            ("same", frame(b"R", batch("int", 0, 1, 2)), "3 rows, and not 2"),
            ("same", frame(b"R", good[:-16]), "cut short"),
            ("same", frame(b"R", good + bytes(16)), "after its last column"),
            ("same", frame(b"R"), "no proper head"),
            ("same", frame(b"P", good), "no answer"),
            ("same", frame(b"E", b"bad \xff\x00 bytes"), "bad"),
            ("same", python.FRAME_HEAD.pack(2**32 - 1, b"R"), "does not speak"),
            ("same", b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak"),
            ("same", None, "closed the connection"),
            ("spelt", frame(b"R", text.replace(b"ab", b"a\xff")), "not UTF-8"),
            ("spelt", frame(b"R", text.replace(b"ab", "é".encode())), "not UTF-8"),
            ("series", frame(b"P", good) + frame(b"E", b"midway"), "midway"),
            ("series", frame(b"P", good) + frame(b"R", text), "returned TEXT"),
        ]
        for view, answer, words in faults:
            with self.subTest(answer):
                self.assert_fails(view, [answer], words)

    def test_an_answer_that_never_ends(self):
        for answer in (b"", frame(b"R", batch("int", 0, 1))[:-1], frame(b"X")):
            with self.subTest(answer):
                self.assert_fails("same", [answer], "in time", 504)

    def test_each_answer_has_the_rows_of_its_own_call(self):
        """The first two calls have 256 rows each, and these answers are right only in sum."""
        answers = [frame(b"R", batch("int", *range(count))) for count in (255, 257)]
        self.assert_fails("same", answers, "255 rows, and not 256", params={"count": 512})
        answers = [frame(b"R", batch("int", *range(count))) for count in (2, 0)]
        self.assert_fails("size", answers, "2 rows, and not 1")

    def test_a_second_answer_is_not_taken_for_the_next_request(self):
        self.script = [frame(b"R", batch("int", 0, 1)) + frame(b"R", batch("int", 7, 8))]
        for _ in range(2):
            self.assertEqual(self.client.view("same")["rows"], [[0], [1]])


class Tenants(unittest.TestCase):
    FILES = {
        "sale.csv": "sale_id,shop,buyer\n1,1,ann\n2,2,other\n3,3,cy\n",
        "line.csv": "line_id,sale_id,item\n1,1,tea\n2,2,other\n3,3,pie\n4,9,orphan\n",
        "note.csv": "line_id,note\n1,hot\n2,other\n4,orphan\n",
    }
    MODEL = """
    source s = 'csv:.';
    table sale from s.sale root shop key (sale_id);
    table line from s.line root via sale (sale_id) key (line_id) { item AGGREGATE fn.seen_all AS items }
    table note from s.note root via line (line_id) { fn.seen(note) AS shown }
    main filtered = SELECT line_id FROM line WHERE fn.seen(item) = 'tea';
    main joined = SELECT buyer, shown FROM sale FULL JOIN note ON fn.seen(buyer) = shown;
    main folded = SELECT items FROM line;
    """

    def test_a_function_sees_only_the_roots_of_the_request(self):
        seen = set()
        functions = {
            "seen": python.Scalar(["text"], "text", seen.add),
            "seen_all": python.Aggregate("text", "text", lambda group: seen.update(value for value, _ in group)),
        }
        model = f"source fn = 'udf://{self.enterContext(python.serving(functions))}';{self.MODEL}"
        client = self.enterContext(Server(self.enterContext(Project(self.FILES | {"model.rvl": model})))).client
        for roots, own in {(2,): {"other"}, (1,): {"ann", "tea", "hot"}, (3, 7): {"cy", "pie"}}.items():
            seen.clear()
            for view in ("filtered", "joined", "folded"):
                client.view(view, root=list(roots))
            self.assertEqual(seen, own)


class MixedPool(unittest.TestCase):
    """In the middle of a deployment, one server has a signature that the other has not."""

    def test_a_query_goes_to_a_server_with_all_of_its_signatures(self):
        same = python.Scalar(["int"], "int", int)
        versions = python.Scalar(["int"], "int", int), python.Scalar(["int"], "text", lambda _: "two")
        addresses = ",".join(self.enterContext(python.serving({"same": same, "version": each})) for each in versions)
        model = f"source fn = 'udf://{addresses}'; main q = SELECT fn.version(fn.same(1)) AS v;"
        client = self.enterContext(Server(self.enterContext(Project({"model.rvl": model})))).client
        for _ in range(6):
            self.assertIn(client.view("q")["rows"], ([[1]], [["two"]]))
