"""`shasta openapi`, and `shasta check --against` the document that it printed."""

import json
import unittest

from support import Project, Server

TABLES = """
source s = 'csv:.';
table sale from s.sale root shop { amount AGGREGATE SUM }
table named from s.named root name;
table city from s.city global;
"""
FILES = {
    "tables.rvl": TABLES,
    "sale.csv": "shop,city,amount,item\n1,Bern,2.5,tea\n",
    "named.csv": "name,city\na,Bern\n",
    "city.csv": "city,country\nBern,CH\n",
}
CHOSEN = "(c COLUMN IN ({})) = SELECT $c AS chosen FROM city;"
SPLIT = "(c COLUMN IN ({}) = city) = SELECT amount, $c FROM sale;"
SPLITS = ': dimension "city" is new, and may split the rows of a request that names no columns'
OUTPUT = " {{ output o = SELECT {}; return city; }}"
EITHER = "(p BOOL) = if ($p) {{ {} }} else {{ {} }};"

# What follows a main's name before and after, and what is said of the change.
BREAKS = [
    (" = city;", None, " is gone"),
    (" = city;", " = SELECT city FROM city;", ': column "country" is gone'),
    (
        " = SELECT 1 AS n;",
        " = SELECT 1 AS m, 2 AS n;",
        ': the default order of columns changed: "m" now comes before "n"',
    ),
    (
        " = city;",
        " = SELECT country, city FROM city;",
        ': the default order of columns changed: "country" now comes before "city"',
    ),
    (" = SELECT 1 AS n;", " = SELECT 'a' AS n;", ': column "n" was int, and is now text'),
    (
        " = SELECT 1 AS n;",
        " = SELECT 1 AGGREGATE SUM AS n FROM city;",
        ': column "n" was a dimension, and is now a measure',
    ),
    (" = SELECT amount FROM sale;", " = SELECT amount, city FROM sale;", SPLITS),
    (" = SELECT amount FROM sale;", SPLIT.format("city, shop"), SPLITS),
    (
        "(p BOOL) = SELECT amount FROM sale;",
        EITHER.format("SELECT amount FROM sale", "SELECT amount, city FROM sale"),
        SPLITS,
    ),
    (
        "(p BOOL) = city;",
        EITHER.format("city", "SELECT city FROM city"),
        ': column "country" now depends on the parameters',
    ),
    (OUTPUT.format("1 AS a"), " = city;", ': output "o" is gone'),
    (OUTPUT.format("1 AS a, 2 AS b"), OUTPUT.format("1 AS a"), ': output "o": column "b" is gone'),
    ("(p INT = 1) = city;", " = city;", ': parameter "p" is gone'),
    (" = city;", "(p INT) = city;", ': parameter "p" is new, and required'),
    ("(p INT = 1) = city;", "(p INT) = city;", ': parameter "p" is now required'),
    ("(p INT) = city;", "(p INT[]) = city;", ': parameter "p" was int, and is now int[]'),
    ("(p INT) = city;", "(p DATE) = city;", ': parameter "p" was int, and is now date'),
    ("(p TEXT = 'ü') = city;", "(p TEXT = NULL) = city;", ': the default of parameter "p" was "ü", and is now null'),
    (CHOSEN.format("city, country"), CHOSEN.format("city"), ': choice "country" of parameter "c" is gone'),
    (" = SELECT city FROM city;", " = SELECT city FROM sale;", " now needs a root"),
    (
        "(p BOOL) = SELECT city FROM city;",
        EITHER.format("SELECT city FROM city", "SELECT city FROM sale"),
        " now needs a root with some parameters",
    ),
    (" = SELECT city FROM sale;", " = SELECT city FROM named;", ": the root was int, and is now text"),
    (
        " = SELECT city FROM sale;",
        " = SELECT city FROM city;",
        " no longer has a root, so every tenant gets the same rows",
    ),
]
HARMLESS = [
    (None, "(p INT) = sale;"),
    (" = SELECT city FROM sale;", " = SELECT city, amount FROM sale;"),
    (SPLIT.format("city, shop"), SPLIT.format("city, shop, item")),
    (" = city;", "(p INT = 1) = city;"),
    (" = city;", OUTPUT.format("1 AS a")),
    ("(p INT, q DATE) = city;", "(Q DATE, p INT = 1) = city;"),
    ("(p FLOAT = 1.0) = city;", "(p FLOAT = 1) = city;"),
    (CHOSEN.format("city"), CHOSEN.format("country, city")),
    (EITHER.format("city", "SELECT city FROM city"), "(p BOOL) = city;"),
]


class Against(unittest.TestCase):
    maxDiff = 3000

    def setUp(self):
        self.project = self.enterContext(Project(FILES))

    def write_views(self, bodies):
        self.project.write("views.rvl", "".join(f"main v{i}{body}\n" for i, body in enumerate(bodies) if body))

    def check(self, changes):
        self.write_views(change[0] for change in changes)
        document = self.project.write("old.json", "\ufeff" + self.project.run("openapi").stdout)
        self.write_views(change[1] for change in changes)
        return self.project.run("check", "--against", document)

    def test_each_break_is_named(self):
        done = self.check(BREAKS)
        lines = [f'view "v{i}"{said}' for i, (_, _, said) in enumerate(BREAKS)]
        self.assertEqual(done.stderr.splitlines(), [*lines, "", f"{len(lines)} changes would break callers"])
        self.assertEqual((done.returncode, done.stdout), (1, ""))

    def test_harmless_changes_are_passed_over(self):
        done = self.check(HARMLESS + [(after, after) for _, after, _ in BREAKS])
        self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_the_document_is_the_servers(self):
        self.write_views(before for before, _, _ in BREAKS)
        client = self.enterContext(Server(self.project)).client
        status, served = client.get("/openapi.json")
        self.assertEqual(status, 200)
        # assertEqual would spend minutes on the difference.
        self.assertTrue(json.loads(served) == json.loads(self.project.run("openapi").stdout))

    def test_a_view_that_does_not_compile_is_not_left_out_quietly(self):
        self.write_views([" = SELECT nothing FROM city;"])
        done = self.project.run("openapi")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn('view "v0" does not compile', done.stderr)

    def test_other_files_are_refused(self):
        view = {"name": "v", "root": None, "params": [], "outputs": [], "columns": [{"name": 1}]}
        for content, cause in [
            (None, "No such file"),
            ("", "it is empty"),
            ("openapi: 3.1.0\n", "line 1 is not JSON"),
            ('{"views": []}', 'it has no "openapi"'),
            ('{"openapi": "3.1.0", "paths": {}}', 'it has no list "x-views"'),
            (json.dumps({"openapi": "3.1.0", "x-views": [view]}), 'view 1 of "x-views"'),
        ]:
            with self.subTest(content):
                path = self.project.path / "none" if content is None else self.project.write("old.json", content)
                done = self.project.run("check", "--against", path)
                self.assertEqual((done.returncode, done.stdout), (1, ""))
                self.assertIn(cause, done.stderr)
