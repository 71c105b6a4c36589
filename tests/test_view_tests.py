"""`shasta test`."""

import socket
import unittest

from support import REPOSITORY, Project, shasta
from support.pages import Page

MODEL = """
source s = 'csv:nowhere';
table orders from s.orders root shop { shipping AGGREGATE SUM, * AGGREGATE COUNT AS n, shipping / n AS mean }
table line from s.line root via orders (order_id) { price * quantity AGGREGATE SUM AS revenue }
table thing from s.thing global;
table same_thing from s.thing global { code TEXT }
table keyed from s.keyed global key (id);
main sales = SELECT * FROM orders LEFT JOIN line USING (order_id);
main pick(names TEXT[], least INT = 0) {
  output others = SELECT name FROM thing WHERE name NOT IN $names;
  return SELECT name FROM thing WHERE name IN $names AND $least = 0;
}
"""

PASSING = """
given orders
| order_id INT KEY | shipping |
|------------------|---------:|
| 1 | 5 |
| 2 | 2.50 | -- a comment

test a table that is not given is empty, and rows get the root
query sales
root 7
expect
| shop | shipping | revenue |
| 7    | 7.5      |         |

test a test's rows replace the file's, and keep its key
  given orders
    | order_id | shop |
    | 1        | a    |
    | 2        | b    |
  given line
    | order_id | price | quantity
    | 1        | 2     | 3
    | 2        | 100   | 1
  query sales
  root 'a'
  where revenue > 0
    AND n = 1
  expect
    | revenue | shipping |
    | 6.000   | NULL     |

test texts
given thing
| a  | b      | c     | d       | e   | f    | "g h" |
| '' | 'NULL' | ' | ' | 'it''s' | 007 | null | it's  |
query SELECT a = '' AS a, length(b) AS b, c, d, e || '' AS e, f IS NULL AS f, "g h" FROM thing
expect
| a    | b | c     | d    | e   | f    | g h     |
| true | 4 | ' | ' | it's | 007 | true | 'it''s' |

test types come from the values, the heading or the model
given thing
| day        | at               | flag | x FLOAT | code |
| 2026-01-31 | 2026-01-31 00:00 | true | 0.1     | 1.50 |
query SELECT day + 1 AS day, at + INTERVAL '1 hour' AS at, NOT flag AS flag, x * 3 AS x, code FROM same_thing
expect
| day        | at               | flag  | x   | code   |
| 2026-02-01 | 2026-01-31 01:00 | false | 0.3 | '1.50' |

test a rounded cell leaves the row that another needs
given thing
| x |
| 1.1 |
| 1.2 |
query thing
expect
| x |
| ~1 |
| 1.1 |

test the clock, in the request's zone
query SELECT current_date AS today
time_zone Asia/Tokyo
now 2026-06-30T20:00:00Z
expect
| today |
| 2026-07-01 |

test lists and outputs
given thing
| name |
| a |
| b |
| c |
query pick
param names = a, b
order -name
expect
| name |
| b |
| a |
expect output others
| name |
| c |

test any field of a request
query sales
all_roots
given orders
| order_id | shop | shipping |
| 1 | 1 | 1 |
| 2 | 2 | 5 |
filters [{"column": "shipping", "op": ">", "value": 2}]
expect
| shop |
| 2 |

test errors
query pick
param least = many
param names = a
expect error bad_parameter
expect error LEAST
"""

THING = "given thing\n| x |\n| 1 |\n| 2 |\nquery thing\n"
# A test's lines, and what its report must hold.
FAILING = [
    (THING + "expect\n| x |\n| 1 |", "0 missing, 1 unexpected"),
    (THING + "expect\n| x |\n| 1 |\n| 1 |\n| 2 |", "1 missing, 0 unexpected"),
    (THING + "expect\n| x |\n| 1 |\n| 2.0000000001 |", "1 missing"),
    (THING + "expect\n| x |\n| 1 |\n| ~2.1 |", "1 missing"),
    (THING + "expect\n| x |\n| 1 |\n| two |", "1 missing"),
    (THING + "expect\n| x |\n| 1 |\n| '2' |", "1 missing"),
    (THING + "order -x\nexpect\n| x |\n| 1 |\n| 2 |", "! | 2 |  expected at t.rvltest:"),
    (THING + "expect in order\n| x |\n| 2 |\n| 1 |", "another order"),
    (THING + "expect error anything", "did not fail"),
    (THING + "expect output none\n| x |", 'no output "none"'),
    (THING + "columns x\nexpect\n| y |", 'the answer has no column "y"'),
    (THING + "limt 1\nexpect error limt", 'did you mean "limit"'),
    (THING + "limit 1\nlimit 2\nexpect\n| x |", "already has"),
    (THING + "where y = 1\nexpect\n| x |", 'come from the headings under "given"'),
    ("given thing\n| x |\n| '' |\nquery thing\nexpect\n| x |\n| |", "+ | ''   |"),
    ("given thing\n| x |\n| a\x1b[2J |\nquery thing\nexpect\n| x |", "a\\x1b[2J"),
    ("query SELECT 1.001::FLOAT AS x\nexpect\n| x |\n| 1 |", "1 missing"),
    ("query sales\nexpect error rvltest", "another error"),
    ("query SELECT current_date AS x\nexpect\n| x |", "depends on the current time"),
    ("given keyed\n| id |\n| 1 |\n| 1 |\nquery keyed\nexpect\n| id |\n| 1 |", "t.rvltest:"),
    ("given thing\n| id KEY |\n| 1 |\n| 1 |\nquery thing\nexpect\n| id |\n| 1 |", "key"),
    ("given orders\n| shipping |\n| 1 |\nquery orders\nall_roots\nexpect\n| n |", 'lack their root column, "shop"'),
    ("given orders\n| shipping |\n| 1,5 |\nquery orders\nroot 1\nexpect\n| shipping |", '"1,5"'),
]

# A file, and the error.
MALFORMED = [
    ("givn thing", '1:1: expected "given TABLE" or "test NAME"'),
    ("given thng\n| x |", '1:7: the project has no table "thng"'),
    ("given thing\n| x | y |\n| 1 |", "3:1: this row has 1 cell, and its heading has 2"),
    ("given thing\n| x | X |", '2:7: the heading has "X" twice'),
    ("given thing\n| x MONEY |", '2:3: unexpected "MONEY"'),
    ("given thing\n| x DATE |\n| 1/2/2026 |", "3:3: "),
    ("given thing\n| x |\n| 'a |", "3:3: this cell starts with a quote"),
    ("given thing\n| x |\ngiven same_thing\n| x |", "3:7: the rows of"),
    ("given thing\n| x |\n" + "| 1 |\n" * 1001, "1003:1: a table in a test may have at most 1000 rows"),
    ("test t\nquery thing", '1:1: this test has no "expect" line'),
    ("test t\nexpect\n| x |", '1:1: this test has no "query" line'),
    ("test t\nquery thing\nexpect", "3:1: a heading must follow"),
    ("test t\nquery thing\nexpect error", "3:13: this does not say what to expect"),
    (b"test caf\xe9", "1:9: byte 0xE9 is not valid UTF-8"),
]


class ViewTests(unittest.TestCase):
    maxDiff = None

    def run_tests(self, files, *arguments, **options):
        with Project({"m.rvl": MODEL} | files) as project:
            return shasta("test", *arguments, cwd=project.path, **options)

    def test_what_passes_however_the_file_is_saved(self):
        done = self.run_tests({"a.rvltest": PASSING, "in/b.rvltest": "\ufeff" + PASSING.replace("\n", " \r\n")})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertTrue(done.stdout.endswith("\n18 passed, 0 failed\n"))

    def test_what_fails(self):
        done = self.run_tests({"t.rvltest": "".join(f"test t\n{lines}\n" for lines, _ in FAILING)})
        self.assertEqual((done.returncode, done.stderr), (1, ""))
        for (lines, wanted), report in zip(FAILING, done.stdout.split("FAIL  ")[1:], strict=True):
            with self.subTest(lines):
                self.assertIn(wanted, report.split("\n", 1)[1])

    def test_the_difference(self):
        given = "given thing\n| name | n |\n| 東京 | 10 |\n| Oslo | 2 |\n| Rome | 3 |\n"
        expect = "expect\n| name | n |\n| Oslo | 2 |\n| 東京 | 9 |\n| Bern | 4 |\n"
        self.assertEqual(
            self.run_tests({"t.rvltest": f"test cities\n{given}query thing\n{expect}"}).stdout,
            "FAIL  t.rvltest:1: cities\n"
            "  t.rvltest:9: 2 missing, 2 unexpected\n"
            "    | name |  n |\n"
            "    | Oslo |  2 |\n"
            "  - | 東京 |  9 |  missing, t.rvltest:11\n"
            "  + | 東京 | 10 |  unexpected\n"
            "  - | Bern |  4 |  missing, t.rvltest:12\n"
            "  + | Rome |  3 |  unexpected\n"
            "0 passed, 1 failed\n",
        )

    def test_malformed_files(self):
        done = self.run_tests({f"{number}.rvltest": text for number, (text, _) in enumerate(MALFORMED)})
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        for number, (_, wanted) in enumerate(MALFORMED):
            self.assertIn(f"error: {number}.rvltest:{wanted}", done.stderr)

    def test_names_choose_tests_and_none_is_a_failure(self):
        files = {"a.rvltest": PASSING, "b.rvltest": "test other\nquery sales\nexpect error root"}
        done = self.run_tests(files, "CLOCK", "b.rvltest", "a.rvltest:8")
        self.assertEqual(done.stdout.splitlines()[-1], "3 passed, 0 failed")
        for done in (
            self.run_tests(files, "clock", "nothing like it"),
            self.run_tests({}),
            self.run_tests({"a.rvltest": "given thing\n| x |"}),
        ):
            self.assertEqual((done.returncode, done.stdout), (1, ""))

    def test_no_source_is_touched(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        listener.setblocking(False)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        model = MODEL.replace("csv:nowhere", f"postgresql://{address}/x") + f"source fn = 'udf://{address}';"
        files = {
            "m.rvl": model,
            "a.rvltest": PASSING + "test remote\nquery SELECT fn.twice(2) AS x\nexpect\n| x |\n| 4 |",
            "udfs/f.lua": 'shasta.scalar("twice", {"int"}, "int", function(x) return 2 * x end)',
        }
        env = {"SHASTA_SOURCE_S": f"postgresql://{address}/y", "SHASTA_SOURCE_FN": "udf:udfs"}
        done = self.run_tests(files, env=env)
        self.assertRegex(done.stdout, r"(?s)FAIL[^\n]*remote.*--source NAME=udf:FOLDER.* 1 failed")
        self.assertEqual(self.run_tests(files, "--source", "fn=udf:udfs", env=env).returncode, 0)
        self.assertEqual(self.run_tests(files, "--source", f"s=postgresql://{address}/z").returncode, 2)
        self.assertRaises(BlockingIOError, listener.accept)

    def test_the_examples(self):
        for name in ("shop", "ads"):
            done = shasta("test", "-p", REPOSITORY / "examples" / name)
            self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_the_page(self):
        page = Page("docs/view-tests.md")
        (text,) = (text for language, text in page.blocks if language == "rvltest")
        ((_, shown),) = page.commands()
        model = (REPOSITORY / "examples/shop/shop.rvl").read_text(encoding="utf-8")
        self.assertEqual(self.run_tests({"m.rvl": model, "sales.rvltest": text}).stdout, shown)
