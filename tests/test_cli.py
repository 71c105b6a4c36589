"""The command line: its flags, formats, exit statuses and messages."""

import csv
import io
import os
import pty
import subprocess
import unittest
from decimal import Decimal

from support import SHASTA, Project, Schema, parse_json, shasta
from support.command import environment

MODEL = """
source s = 'csv:data';
table sale from s.sale root shop { amount AGGREGATE SUM, * AGGREGATE COUNT AS sales }
table city from s.city global;
main sales(least DECIMAL = 0) = SELECT * FROM sale LEFT JOIN city USING (city) WHERE amount >= $least;
main in_cities(cities TEXT[], shops INT[] = [1, 2]) = SELECT sales FROM sale WHERE city IN $cities AND shop IN $shops;
main flagged(flags DICT) = if ($flags.view.wide) { SELECT city, sales FROM sale } else { SELECT sales FROM sale };
main echo(word TEXT) = SELECT $word AS word;
main both { output by_city = SELECT city, sales FROM sale; return SELECT amount FROM sale; }
"""
FILES = {
    "model.rvl": MODEL,
    "data/sale.csv": """shop,city,at,amount
1,Zürich,2026-03-01T23:30:00Z,10.50
1,東京,2026-03-02T10:00:00Z,200.00
1,,2026-03-09T10:00:00Z,3.25
2,Zürich,2026-03-03T10:00:00Z,1000.00
""",
    "data/city.csv": "city,country\nZürich,CH\n東京,JP\n",
}


class CommandTest(unittest.TestCase):
    def setUp(self):
        self.project = self.enterContext(Project(FILES))

    def output(self, *arguments, command="query", **options):
        done = self.project.run(command, *arguments, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def rows(self, *arguments, **options):
        return parse_json(self.output(*arguments, "--format", "json", **options))["rows"]

    def assert_refused(self, done, status, *words):
        self.assertEqual((done.returncode, done.stdout), (status, ""), done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)


class Flags(CommandTest):
    def test_roots(self):
        self.assertEqual(self.rows("sales", "-c", "sales", "--root", 1), [[3]])
        self.assertEqual(self.rows("sales", "-c", "sales", "--root", 1, "--root", 2), [[4]])
        self.assertEqual(self.rows("sales", "-c", "sales", "--all-roots"), [[4]])
        self.assert_refused(self.project.run("query", "sales"), 1, "root")
        self.assert_refused(self.project.run("query", "sales", "--root", 1, "--all-roots"), 1, "root")

    def test_order_limit_and_offset(self):
        flags = ("sales", "--root", 1, "-c", "country", "-c", "sales, amount", "--limit", 1, "--offset", 1)
        self.assertEqual(self.rows(*flags, "--order=-amount"), [["CH", 1, Decimal("10.5")]])
        self.assertEqual(self.rows(*flags, "--order", "-sales,country"), [["JP", 1, 200]])

    def test_where_takes_dimensions_and_measures(self):
        flags = ("sales", "--all-roots", "-c", "shop,amount", "--where", "country = 'CH'")
        self.assertEqual(self.rows(*flags), [[1, Decimal("10.5")], [2, 1000]])
        self.assertEqual(self.rows(*flags, "--where", "amount > 100"), [[2, 1000]])

    def test_time_zone_and_week_start(self):
        def weeks(*flags):
            return self.rows("sales", "--root", 1, "-c", "at:week,sales", *flags)

        self.assertEqual(weeks(), [["2026-02-23", 1], ["2026-03-02", 1], ["2026-03-09", 1]])
        self.assertEqual(weeks("--time-zone", "Asia/Tokyo"), [["2026-03-02", 2], ["2026-03-09", 1]])
        self.assertEqual(weeks("--week-start", "sunday"), [["2026-03-01", 2], ["2026-03-08", 1]])

    def test_list_parameters_are_json_or_commas(self):
        for cities, count in (("Zürich,東京", 3), ('["Zürich"]', 2), ("東京", 1), ("", 0), ('["Zürich,東京"]', 0)):
            with self.subTest(cities):
                self.assertEqual(self.rows("in_cities", "--all-roots", "--param", f"cities={cities}"), [[count]])
        self.assertEqual(self.rows("in_cities", "--all-roots", "--param=cities=Zürich", "--param=shops=2,3"), [[1]])

    def test_dict_parameter(self):
        self.assertEqual(self.rows("flagged", "--root=2", '--param=flags={"view": {"wide": true}}'), [["Zürich", 1]])
        self.assertEqual(self.rows("flagged", "--root=2", '--param=flags={"view": {"wide": false}}'), [[1]])
        self.assert_refused(self.project.run("query", "flagged", "--param", "flags={view"), 1, "--param flags:1:")

    def test_text_parameter_stays_text(self):
        for word in ("[1, 2]", '{"a": 1}', "a=b,c", "007", "null", ""):
            self.assertEqual(self.rows("echo", "--param", f"word={word}"), [[word]])

    def test_arguments_are_utf8_in_any_locale(self):
        for locale in ("C", "POSIX", "C.UTF-8", "de_DE.ISO-8859-1"):
            flags = ("sales", "--root", 1, "-c", "amount", "--where", "city = '東京'")
            self.assertEqual(self.rows(*flags, env={"LC_ALL": locale}), [[200]])

    def test_ad_hoc_query(self):
        self.assertEqual(
            self.rows("-e", "SELECT shop, sales FROM sale", "--all-roots", "--order=-shop"), [[2, 1], [1, 3]]
        )

    def test_flags_override_the_request(self):
        request = '{"all_roots": true, "columns": ["sales"], "params": {"least": 100}}'
        path = self.project.write("request.json", "\ufeff" + request)
        self.assertEqual(self.rows("sales", "--request", path), [[2]])
        self.assertEqual(self.rows("sales", "--request", path, "--root", 1), [[1]])
        self.assertEqual(self.rows("sales", "--request", "-", "--param", "least=5", stdin=request), [[3]])
        self.assertEqual(self.rows("sales", "--request", path, "-c", "shop"), [[1], [2]])

    def test_project_defaults_to_the_working_folder(self):
        self.assertEqual(shasta("query", "echo", "--param=word=hi", cwd=self.project.path).stdout, "word\nhi\n")
        done = shasta("query", "echo", "--param=word=hi", env={"SHASTA_PROJECT": str(self.project.path)})
        self.assertEqual(done.stdout, "word\nhi\n")

    def test_source_overrides(self):
        for folder, amount in (("a", 1), ("b", 2)):
            self.project.write(f"{folder}/sale.csv", f"shop,amount\n1,{amount}\n")
        flags, variable = ("-e", "SELECT amount FROM sale", "--root", 1), {"SHASTA_SOURCE_S": "csv:a"}
        self.assertEqual(self.rows(*flags, env=variable), [[1]])
        self.assertEqual(self.rows(*flags, "--source", f"s=csv:{self.project.path}/b", env=variable), [[2]])

    def test_override_of_an_unknown_source(self):
        self.assert_refused(self.project.run("check", "--source", "ss=csv:a"), 1, '"ss"', 'did you mean "s"')
        self.assert_refused(self.project.run("check", env={"SHASTA_SOURCE_SHOP": "csv:a"}), 1, "SHASTA_SOURCE_SHOP")


class Formats(CommandTest):
    def test_json(self):
        answer = self.project.query("sales", {"root": 2, "time_zone": "Asia/Kolkata", "totals": True})
        self.assertIsInstance(answer.pop("timestamp"), str)
        columns = {column["name"]: (column["type"], column["kind"]) for column in answer.pop("columns")}
        self.assertEqual(columns["at"], ("timestamptz", "dimension"))
        self.assertEqual((columns["amount"], columns["sales"]), (("decimal", "measure"), ("int", "measure")))
        row = {"shop": 2, "city": "Zürich", "at": "2026-03-03T15:30:00+05:30", "country": "CH"}
        measures = {"amount": 1000, "sales": 1}
        wanted = {
            "rows": [[(row | measures)[name] for name in columns]],
            "totals": [measures.get(name) for name in columns],
            "total_rows": 1,
            "next": None,
            "served_by": "cache",
        }
        self.assertEqual(answer, wanted)

    def test_numbers_that_a_browser_would_change_are_strings(self):
        numbers = ["9007199254740992", "-9007199254740992", "123456789012.345", "0.000000000000000000001"]
        numbers += ["12.50000000000000000000", "1000000000000000.0", "9000000000000000.00"]
        strings = ["9007199254740993", "-9007199254740993", "1000000000000000000", "1234567890123.456"]
        strings += ["0.1234567890123456", "10000000000000000.0", "99999999999999999999999999999999999999"]
        items = ", ".join(f"{literal} AS c{index}" for index, literal in enumerate(numbers + strings))
        [row] = self.rows("-e", f"SELECT {items}")
        self.assertEqual([isinstance(cell, str) for cell in row], [False] * len(numbers) + [True] * len(strings))
        self.assertEqual(list(map(Decimal, row)), list(map(Decimal, numbers + strings)))

    def test_a_sum_of_ints_past_64_bits_is_an_int(self):
        self.project.write("data/city.csv", "n\n9223372036854775807\n9223372036854775807\n")
        answer = parse_json(self.output("-e", "SELECT n AGGREGATE SUM FROM city", "--format=json"))
        self.assertEqual((answer["columns"][0]["type"], answer["rows"]), ("int", [["18446744073709551614"]]))

    def test_numbers_as_strings(self):
        query = "SELECT 1 AS i, 2.5 AS d, 1 / 4 AS f, true AS b"
        self.assertEqual(self.rows("-e", query, "--numbers", "string"), [["1", "2.5", Decimal("0.25"), True]])

    def test_floats_that_json_lacks_are_strings(self):
        query = "SELECT CAST('NaN' AS FLOAT) AS a, CAST('-Infinity' AS FLOAT) AS b, CAST('1e300' AS FLOAT) AS c"
        self.assertEqual(self.rows("-e", query), [["NaN", "-Infinity", Decimal("1e300")]])

    def test_json_keeps_any_text(self):
        word = "".join(map(chr, range(1, 128))) * 50 + "é\u2028😀"
        self.assertEqual(self.project.query("echo", {"params": {"word": word}})["rows"], [[word]])

    def test_table_aligns_wide_characters_and_numbers(self):
        wanted = """\
city    sales  amount
------  -----  ------
Zürich      1   10.50
東京        1  200.00
------  -----  ------
Total       3  213.75
(2 of 3 rows)
"""
        flags = ("sales", "--root=1", "-c", "city,sales,amount", "--totals", "--limit=2")
        self.assertEqual(self.output(*flags, "--format=table"), wanted)

    def test_table_spells_out_control_characters(self):
        text = self.output("echo", "--param", "word=a\x1b[2J\n\x9b\u202eb", "--format=table")
        self.assertEqual(text.split("\n")[2], r"a\x1b[2J\n\x9b\u202eb")

    def test_outputs(self):
        self.assertEqual(self.project.query("both", {"root": 2})["outputs"]["by_city"]["rows"], [["Zürich", 1]])
        table = self.output("both", "--root=2", "--format=table")
        self.assertIn("\nby_city:\ncity    sales\n------  -----\nZürich      1\n(1 row)\n", table)
        self.assertIn("outputs", self.project.run("query", "both", "--root=2", "--format=csv").stderr)

    def test_csv_is_the_default_in_a_pipe(self):
        wanted = "city,amount\nZürich,10.50\n東京,200.00\n,3.25\n"
        self.assertEqual(self.output("sales", "--root=1", "-c", "city,amount"), wanted)
        self.assertEqual(self.output("sales", "--root=1", "-c", "city,amount", "--totals"), wanted + ",213.75\n")

    def test_table_is_the_default_on_a_terminal(self):
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as screen:
            command = [SHASTA, "query", "echo", "-p", self.project, "--param=word=hi"]
            subprocess.run(command, stdout=screen, env=environment(), check=True)
            self.assertEqual([terminal.readline() for _ in range(3)], [b"word\r\n", b"----\r\n", b"hi\r\n"])

    def test_csv_keeps_text_as_text(self):
        def read_back(word):
            return list(csv.reader(io.StringIO(self.output("echo", "--param", f"word={word}"), newline="")))[1][0]

        for word in ('a,"b"\nc', "a;=b", " padded ", "1-2", ""):
            self.assertEqual(read_back(word), word)
        for formula in ("=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", '=HYPERLINK("a","b")'):
            self.assertEqual(read_back(formula), "'" + formula)
        self.assertEqual(self.output("-e", 'SELECT -1 AS "=n"'), "'=n\n-1\n")

    def test_json_lines(self):
        text = self.output("sales", "--all-roots", "-c", "shop,sales", "--format=jsonl", "--totals")
        self.assertEqual(text, '{"shop":1,"sales":3}\n{"shop":2,"sales":1}\n{"shop":null,"sales":4}\n')

    def test_no_rows(self):
        texts = {"csv": "city\n", "jsonl": "", "table": "city\n----\n(0 rows)\n"}
        for name, wanted in texts.items():
            self.assertEqual(self.output("sales", "--root=9", "-c", "city", "--format", name), wanted)
        self.assertEqual(self.rows("sales", "--root=9", "-c", "city"), [])


class Refusals(CommandTest):
    def test_wrong_usage(self):
        usages = [
            (["query"], "name a view"),
            (["query", "sales", "-e", "SELECT 1"], "not both"),
            (["query", "sales", "more"], '"more"'),
            (["query", "sales", "--colums", "a"], "--colums"),
            (["query", "sales", "--root"], "--root"),
            (["query", "sales", "--format", "xml"], '"xml"'),
            (["query", "sales", "--param", "least"], "NAME=VALUE"),
            (["query", "sales", "--param", "least=1", "--param", "least=2"], "twice"),
            (["query", "sales", "--limit", "-1"], "--limit"),
            (["query", "sales", "--offset", "99999999999999999999"], "--offset"),
            (["query", "sales", "--where", b"city = '\xfc'"], "UTF-8"),
            (["query", "sales", "--cache-size", "lots"], "--cache-size"),
            (["query", "sales", "--query-memory", "-1G"], "--query-memory"),
            (["sql", "sales", "--dialect", "oracle"], '"oracle"'),
            (["check", "sales"], '"sales"'),
            (["qeury"], 'did you mean "query"'),
        ]
        for arguments, word in usages:
            with self.subTest(arguments):
                self.assert_refused(self.project.run(*arguments), 2, word)
        self.assert_refused(shasta(), 2, "Usage")

    def test_help(self):
        for command in ([], ["query"], ["sql"], ["explain"], ["check"], ["serve"]):
            done = shasta(*command, "--help")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertIn("Example", done.stdout)
            self.assertEqual(shasta("help", *command).stdout, done.stdout)

    def test_what_is_not_a_main_needs_e(self):
        for query in ("city", "SELECT country FROM city"):
            self.assert_refused(self.project.run("query", query), 1, "-e")
            self.assertIn("CH", self.output("-e", query))

    def test_error_has_place_excerpt_and_hint(self):
        done = self.project.run("query", "-e", "SELECT amuont FROM sale", "--root=1")
        self.assert_refused(done, 1, "error: -e:1:8: ", "\nSELECT amuont FROM sale\n       ^\nhint: ", "amount")
        self.assert_refused(self.project.run("query", "sales", "--root=1", "--where", "amount >"), 1, "--where:1:")

    def test_errors_cannot_drive_the_terminal(self):
        done = self.project.run("query", "x\x1b[2J\ny")
        self.assert_refused(done, 1, r"x\x1b[2J\ny")

    def test_misplaced_url_keeps_its_password(self):
        url = "postgresql://user:hunter2@/db?a=b"
        for arguments in (["--source", url], [url], ["--source", f"nobody={url}"], ["--source", f"s=x{url}"]):
            done = self.project.run("check", *arguments)
            self.assertNotEqual(done.returncode, 0)
            self.assertNotIn("hunter2", done.stderr)

    def test_bad_request_file(self):
        self.assert_refused(self.project.run("query", "sales", "--request", "absent.json"), 1, "absent.json")
        self.assert_refused(self.project.run("query", "sales", "--request", self.project.path), 1, "directory")
        done = self.project.run("query", "sales", "--request", "-", stdin='{\n"root": 1,\n"limit" 5}')
        self.assert_refused(done, 1, "request:3:9: ", '"limit" 5}\n        ^')
        self.assert_refused(self.project.run("query", "sales", "--request=-", "--root=1", stdin="[]"), 1, "object")

    def test_missing_project(self):
        self.assert_refused(shasta("check", "-p", self.project.path / "absent"), 1, "absent")

    @unittest.skipUnless(os.path.exists("/dev/full"), "no /dev/full")
    def test_failed_write_is_a_failure(self):
        with open("/dev/full", "wb") as full:
            command = [SHASTA, "query", "sales", "-p", self.project, "--root=1"]
            done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=environment(), check=False)
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"standard output", done.stderr)

    def test_query_memory_is_limited(self):
        self.project.write("data/city.csv", "n\n" + "".join(f"{n}\n" for n in range(1000)))
        flags = ("-e", "SELECT a.n AS x, b.n AS y FROM city a CROSS JOIN city b")
        self.assert_refused(self.project.run("query", *flags, "--query-memory=100K"), 1, "memory")


class OtherCommands(CommandTest):
    def test_check_passes(self):
        self.assertEqual(self.output(command="check"), "ok: 2 tables, 5 views\n")

    def test_check_reports_every_error(self):
        self.project.write("more.rvl", "main a = SELECT amuont FROM sale;\nmain b = SELECT * FROM cty;\n")
        self.assert_refused(self.project.run("check"), 1, "more.rvl:1:17", "more.rvl:2:24", "2 errors")

    def test_check_reads_the_rows(self):
        self.project.write("more.rvl", "table keyed from s.sale global key (shop); main k = SELECT shop FROM keyed;")
        self.assert_refused(self.project.run("check"), 1, "duplicate")
        self.assertIn("ok", self.output("--schema-only", command="check"))

    def test_check_finds_a_word_in_a_summed_column(self):
        self.project.write("data/sale.csv", "shop,city,amount\n1,a,1\n1,b,seven\n")
        self.assert_refused(self.project.run("check"), 1, "sale.csv:3", "seven")

    def test_explain_names_what_was_pruned(self):
        flags = ("sales", "--root=1", "-c", "amount")
        plan = self.output(*flags, command="explain")
        self.assertRegex(plan, r"(?i)pruned.*city")
        self.assertNotIn("row", plan.lower().replace("rows:", ""))
        self.assertRegex(self.output(*flags, "--analyze", command="explain"), r"1 row\b")

    def test_sql_runs_in_postgresql(self):
        script = "CREATE TABLE sale (shop int, city text, amount numeric); CREATE TABLE city (city text);"
        schema = self.enterContext(Schema(script + "INSERT INTO sale VALUES (1, 'a', 1.5), (1, 'b', 2), (2, 'a', 9)"))
        flags = ("sales", "--root=1", "-c", "amount", "--source", f"s={schema.url}")
        self.assertEqual(schema.sql(self.output(*flags, command="sql")), "3.5")
        answer = parse_json(self.output(*flags, "--format=json"))
        self.assertEqual((answer["rows"], answer["served_by"]), ([[Decimal("3.5")]], "store"))
