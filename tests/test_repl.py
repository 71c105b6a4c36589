"""`shasta repl`, tables and progress, on a real pseudo-terminal and in scripts."""

import contextlib
import sqlite3
import stat
import unittest

from support import Project, Schema
from support.pages import type_in
from support.terminal import Terminal

MODEL = """
source s = 'csv:data';
--- What was sold.
table sale from s.sale root shop { amount AGGREGATE SUM AS "größe in €", * AGGREGATE COUNT AS sales }
--- Sales from a least amount.
main big(least DECIMAL = 0, cities TEXT[] = ['Zürich', '東京']) =
  SELECT city, day, sales FROM sale WHERE amount >= $least AND city IN $cities;
view counted(rows TABLE) = SELECT * AGGREGATE COUNT AS n FROM $rows;
"""
FILES = {
    "model.rvl": MODEL,
    "data/sale.csv": "shop,city,day,amount\n"
    "1,Zürich,2026-03-01,10.50\n1,東京,2026-03-03,200.00\n2,Zürich,2026-03-03,7.00\n",
}
CTRL_C, CTRL_D, UP, BACKSPACE = "\x03", "\x04", "\x1b[A", "\x7f"
ENDLESS = "SELECT n AGGREGATE SUM FROM (SELECT length(a.day::TEXT || b.day::TEXT) AS n FROM {0} a CROSS JOIN {0} b);"


class ReplCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.project = self.enterContext(Project(FILES))

    def start(self, *arguments, prompt="shasta:1> "):
        env = {"XDG_STATE_HOME": str(self.project.path / "state"), "LC_ALL": "C"}
        self.terminal = self.enterContext(Terminal("repl", "-p", self.project.path, *arguments, env=env))
        self.wait_for(prompt)

    def wait_for(self, prompt="shasta:1> "):
        shown = self.terminal.read_through("\n" + prompt)
        self.terminal.wait_for_keys()
        return shown

    def enter(self, keys, prompt="shasta:1> "):
        self.terminal.press(keys)
        return self.wait_for(prompt)

    def leave(self):
        self.terminal.press(CTRL_D)
        self.assertEqual(self.terminal.finish()[0], 0)

    def script(self, text, *arguments):
        done = self.project.run("repl", *arguments, stdin=text)
        return done.returncode, done.stdout, done.stderr


class AtTheKeyboard(ReplCase):
    def test_editing_the_cache_and_history(self):
        self.start("--root", 1)
        self.enter("SELECT city, sales FROM sale -- not yet;\r", "     ...> ")
        shown = self.enter(f"WHERE city = '東京都{BACKSPACE}';\r")
        self.assertIn("\ncity  sales\n----  -----\n東京      1\n(1 row)\nTime: ", shown)
        self.assertIn(" loaded\n", shown)
        self.assertIn("from the cache\n", self.enter("\\go\r"))

        self.enter("SELECT 'dropped'\r", "     ...> ")
        self.assertNotIn("error", self.enter("AS never" + CTRL_C))
        self.assertIn("query:1:8: ", self.enter("SELECT nothing FROM sale;\r"))
        self.enter("\\root 2\r", "shasta:2> ")
        self.leave()
        history = self.project.path / "state/shasta/history"
        self.assertEqual([stat.S_IMODE(path.stat().st_mode) for path in (history, history.parent)], [0o600, 0o700])

        self.start("--root", 1)
        self.assertIn("\n東京      1\n", self.enter(UP * 5 + "\r"))
        self.leave()

    def test_completion(self):
        self.start("--root", 1)
        for typed, completed in [
            ("\\desc", "ribe"),
            ("\\describe cou", "nted"),
            ("\\call b", "ig"),
            ("\\call big lea", "st="),
            ("\\call big -c day,ci", "ty"),
            ("\\format c", "sv"),
            ("SEL", "ECT"),
            ("SELECT date_tru", "nc"),
            ("SELECT coale", "sce"),
            ("SELECT 'ü', grö", 'ße in €"'),
            ("SELECT 1 FROM s", "ale"),
        ]:
            self.terminal.press(typed + "\t")
            self.terminal.read_through(completed)
            self.enter(CTRL_C)
        self.terminal.press("\\t\t")
        self.terminal.read_through("\\tables  \\timing")
        self.enter(CTRL_C)
        self.terminal.press("SELECT grö\t")
        self.terminal.read_through('€"')
        self.assertIn("\n    210.50\n", self.enter(" FROM sale;\r"))
        self.leave()

    def test_saved_files_are_read_and_the_cache_stays(self):
        self.start("--root", 1)
        self.enter("\\call big\r")
        self.project.write("more.rvl", "main twice = SELECT 2 * sales AS n FROM big();")
        shown = self.enter("\\call twice\r")
        self.assertIn("\nn\n-\n4\n", shown)
        self.assertIn("from the cache", shown)
        self.project.write("more.rvl", "main twice = SELECT 3 * salez AS n FROM big();")
        shown = self.enter("\\go\r")
        for words in ("salez", "the one before is in use", "\n4\n"):
            self.assertIn(words, shown)
        self.assertIn("the one before is in use", self.enter("\\go\r"))
        self.leave()

    def test_ctrl_c_cancels_a_query(self):
        self.start("--root", 1)
        self.terminal.press(ENDLESS.format("dates('1500-01-01', '2500-01-01')") + " SELECT 6 * 7;\r")
        self.terminal.wait_until_shown("Working (")
        shown = self.enter(CTRL_C)
        self.assertIn("error: the query was cancelled", shown)
        self.assertNotIn("42", shown)
        self.assertIn("\n   42\n", self.enter("SELECT 6 * 7;\r"))
        self.leave()


class Progress(ReplCase):
    def cancel_after(self, query, progress):
        self.start("--root", 1)
        self.terminal.press(query)
        self.terminal.wait_until_shown(progress)
        shown = self.enter(CTRL_C)
        self.assertIn("\nerror: the query was cancelled", shown)
        self.assertNotIn(progress, shown)
        self.leave()

    def test_a_load_from_sqlite(self):
        with contextlib.closing(sqlite3.connect(self.project.path / "endless.db")) as database:
            database.execute(
                """CREATE VIEW t AS WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n FROM r"""
            )
        self.project.write("more.rvl", "source e = 'sqlite:endless.db'; table endless from e.t global { n INT }")
        self.cancel_after("SELECT n AGGREGATE MAX FROM endless;\r", "Reading t: ")

    def test_a_wait_for_postgresql(self):
        schema = self.enterContext(Schema("CREATE VIEW t AS SELECT 1 AS n FROM pg_sleep(600);"))
        self.project.write("more.rvl", f"source db = '{schema.url}'; table slow from db.t global;")
        self.cancel_after("slow;\r", "Waiting for source db (")

    def test_a_slow_command_leaves_only_its_answer(self):
        schema = self.enterContext(Schema("CREATE VIEW t AS SELECT 1 AS n FROM pg_sleep(0.8);"))
        self.project.write("more.rvl", f"source db = '{schema.url}'; table slow from db.t global;")
        self.assertEqual(type_in("shasta query -e slow", self.project.path, {"TERM": "xterm"}), "n\n-\n1\n(1 row)\n")


class Scripts(ReplCase):
    def test_queries_calls_and_settings(self):
        text = """\ufeff-- A comment; and no query.\r
\\root 1 2
SELECT 'a;
\\b' AS "x;y"; /* ; */ SELECT sales
  FROM big(least => 10);
\\call big least=8 cities=Zürich -c city,sales --root 2 --format jsonl
\\call big 'cities=Zürich,New York' -c sales
\\root 2
\\go
\\root
\\zone Asia/Tokyo
\\format jsonl
SELECT TIMESTAMPTZ '2026-01-01 00:00Z' AS at"""
        shown = '"x;y"\n"a;\n\\b"\nsales\n2\nsales\n2\nsales\n1\n2\n{"at":"2026-01-01T09:00:00+09:00"}\n'
        self.assertEqual(self.script(text), (0, shown, ""))

    def test_plans_and_sql_are_the_commands_own(self):
        query = "SELECT city, sales\nFROM sale"
        explained, sql = (self.project.run(name, "--root", 1, "-e", query).stdout for name in ("explain", "sql"))
        self.assertIn("SELECT", sql)
        text = f"\\explain {query};\n\\sql\n\\quit\nnonsense;"
        self.assertEqual(self.script(text, "--root", 1), (0, explained + sql, ""))

    def test_listing_and_describing(self):
        status, shown, _ = self.script("\\tables\n\\views\n\\d BIG\n\\describe sale\n\\d counted\n")
        self.assertEqual(status, 0)
        for line in [
            "sale   s       shop  What was sold.",
            "big      main  least, cities  Sales from a least amount.",
            'cities     TEXT[]   ["Zürich", "東京"]',
            "sales   INT   measure",
            "größe in €  DECIMAL  measure",
            "rows       TABLE  (required)",
        ]:
            self.assertIn(line, shown.splitlines())

    def test_it_stops_at_the_first_error_and_says_where(self):
        for text, message in [
            ("\n\n  SELECT nothing;", "stdin:4:10: "),
            ("sale;", "\\root ID"),
            ("\\describe salee", 'stdin:2: there is no table or view "salee"\nhint: did you mean "sale"?'),
            ("\\rot 1", "did you mean \\root?"),
            ("\\call big --help", "--help"),
            ("\\call big 'least=1", "a quote is not closed"),
            ("SELECT 2\n\\root 1", "stdin:3: the query before this command has no semicolon"),
            ("SELECT 'open", "this string never ends"),
            ("SELECT '\udcff';", "stdin:2: the line is not UTF-8"),
        ]:
            with self.subTest(text):
                script = f"SELECT 1 AS a;\n{text}\nSELECT 3 AS b;\n".encode(errors="surrogateescape")
                status, shown, log = self.script(script)
                self.assertEqual((status, shown), (1, "a\n1\n"))
                self.assertIn(message, log)

    def test_flags_that_shape_an_answer(self):
        for flags, request in [
            (["--subtotals"], {"subtotals": True}),
            (["--top", "city,sales,1,a,b"], {"top": {"column": "city", "by": "sales", "n": 1, "other": "a,b"}}),
            (["--fill", "day,,2026-03-05"], {"fill": {"column": "day", "to": "2026-03-05"}}),
            (["--compare", "day,2 days"], {"compare": {"column": "day", "shift": "2 days"}}),
        ]:
            with self.subTest(flags):
                by_flags = self.project.query("big", {"root": 1}, *flags)
                self.assertEqual(by_flags["rows"], self.project.query("big", request | {"root": 1})["rows"])


class Tables(ReplCase):
    def test_wide_text_lines_up_and_numbers_are_to_the_right(self):
        widths = {
            "東京": 4,
            "e\u0301": 1,
            "\u1112\u1161\u11ab": 2,
            "👍🏽": 2,
            "👨\u200d👩\u200d👧": 2,
            "❤\ufe0f": 2,
            "❤": 1,
            "1\ufe0f\u20e3": 2,
            "🇨🇭": 2,
            "🏳\ufe0f\u200d🌈": 2,
            "क\u094d\u200dष": 2,
        }
        self.project.write("data/t.csv", "text,n\n" + "".join(f"{text},{7 * i}\n" for i, text in enumerate(widths)))
        self.project.write("more.rvl", "table t from s.t global;")
        terminal = self.enterContext(Terminal("query", "-p", self.project.path, "-e", "t", "--order", "n"))
        rows = [f"{text}{' ' * (4 - width)}  {7 * i:2}\n" for i, (text, width) in enumerate(widths.items())]
        self.assertEqual(terminal.finish(), (0, f"text   n\n----  --\n{''.join(rows)}(11 rows)\n"))
