"""`shasta check` finds every error in one run, and blames nothing that only depends on one."""

import re
import unittest

from support import Project

DATA = {"data/sale.csv": "shop,city,amount\n1,Oslo,5\n", "data/city.csv": "city,land\nOslo,NO\n"}
SOUND = """source s = 'csv:data';
table sale from s.sale root shop { amount AGGREGATE SUM }
table city from s.city global;
"""

# Each ¡ stands just before a place that must be reported, and no other may be.
SYNTAX = """main one = SELECT amount FROM sale WHERE ¡;
main uses_one = SELECT anything FROM one;
main unended = SELECT amount FROM sale
main ¡two(
source TEXT = 'web') = SELECT ¡citty FROM sale;
view block { a = SELECT (¡; output b = SELECT 1; return a; }
table ¡;
table closed from s.city global { land AS country }
¡tabel misspelt from s.city global;
¡veiw also_misspelt = SELECT 1;
table child from s.sale root via misspelt (city);
main uses_all = SELECT * FROM misspelt JOIN also_misspelt USING (a) JOIN child USING (a) JOIN block USING (a);
main cut_short = SELECT amount; ¡FROM sale;
main uses_closed = SELECT country, ¡nation FROM closed;
"""
QUOTE = """main unquoted = SELECT ¡'abc FROM sale;
main after_quote = SELECT ¡nope FROM sale;
source ¡;
"""
MODEL = """table ¡unsaid from s.city;
table lost from ¡nowhere.city global;
table orphan from s.sale root via ¡nobody (city);
table orphans_child from s.sale root via orphan (city);
table hen from s.sale root via ¡egg (city);
table egg from s.sale root via hen (city);
view twice = SELECT 1 AS a;
view ¡twice = SELECT 2 AS b;
main repeats(a INT, ¡a INT, ¡t TABLE) = SELECT 1 AS x;
main uses_them = SELECT a, b FROM twice CROSS JOIN unsaid CROSS JOIN lost CROSS JOIN orphans_child CROSS JOIN repeats;
source ¡odd = 'oracle:db';
table far from odd.far global;
main calls = SELECT odd.f(1) AS x FROM city;
"""
ITEMS = """table items from s.sale root shop except (¡secret) {
  ¡amuont AGGREGATE SUM AS total, total * 2 AS doubled, doubled + 1 AS more, ¡lowr(city) AS small }
table clauses from s.sale key (¡id) root ¡shopp;
main uses_items = SELECT total FROM items;
main several = SELECT ¡a, city ¡+ 1 AS b, b AS c, amount FROM sale WHERE ¡d > 1 ORDER BY b;
main joins = SELECT * FROM ¡left_out JOIN ¡right_out USING (id);
main parts(wide BOOL) {
  unused = SELECT ¡e FROM sale;
  output extra = SELECT ¡f FROM sale;
  return if ($wide) { SELECT ¡g, ¡h FROM sale } else { SELECT ¡i FROM sale };
}
"""


def marked_places(files):
    places = []
    for name, text in files.items():
        for number, line in enumerate(text.splitlines(), 1):
            places += [f"{name}:{number}:{mark.start() - n + 1}" for n, mark in enumerate(re.finditer("¡", line))]
    return places


class EveryError(unittest.TestCase):
    maxDiff = None

    def project_of(self, files):
        texts = {name: text.replace("¡", "") for name, text in files.items()}
        return self.enterContext(Project({**DATA, "sound.rvl": SOUND, **texts}))

    def errors_of(self, done):
        self.assertEqual(done.returncode, 1, done.stderr)
        return re.findall(r"^error: (.*)", done.stderr, re.MULTILINE)

    def test_each_fault_is_reported_once_by_check_and_by_serve(self):
        files = {"syntax.rvl": SYNTAX, "quote.rvl": QUOTE, "model.rvl": MODEL, "items.rvl": ITEMS}
        project = self.project_of(files)
        errors = self.errors_of(project.run("check"))
        places = [error.split(": ")[0].removeprefix(f"{project.path}/") for error in errors]
        self.assertCountEqual(places, marked_places(files), "\n".join(errors))
        self.assertEqual(self.errors_of(project.run("serve", "--dev")), errors)

    def test_an_unreadable_file_may_declare_any_name(self):
        project = self.project_of({"uses.rvl": "main a = SELECT x FROM hidden; main b = SELECT y FROM sale;"})
        project.write("latin.rvl", b"-- caf\xe9\nview hidden = SELECT 1 AS x;")
        first, second = self.errors_of(project.run("check"))
        self.assertIn("not valid UTF-8", first)
        self.assertIn('no column "y"', second)

    def test_the_list_is_bounded(self):
        errors = self.errors_of(self.project_of({"many.rvl": "main a = ;\n" * 5000}).run("check"))
        self.assertEqual(errors[500:], ["there are more errors than these 500"])
