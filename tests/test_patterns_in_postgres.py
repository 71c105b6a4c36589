"""Which regular expressions are sent to PostgreSQL."""

from support import to_json
from support.postgres_case import PostgresCase


class PatternsInPostgres(PostgresCase):
    script = r"""
    CREATE TABLE t (word text, rule text, flags text);
    INSERT INTO t VALUES ('aaaa', '(a|aa)\1', 'i');
    """
    model = """table t from db.t;
    main find(re TEXT, is_plain BOOL = false) = SELECT CASE WHEN NOT $is_plain THEN word ~ $re END AS found FROM t;"""

    def find(self, command: str, **params: object):
        return self.project.run(command, "find", "--request", "-", stdin=to_json({"params": params}))

    def test_a_back_reference_has_sql(self):
        self.check(r"SELECT regexp_substr(word, '(a|aa)\1') AS x, word ~* '^(A)\1+$' AS y FROM t", [["aaaa", True]])

    def test_a_pattern_from_the_rows_has_sql(self):
        self.check("SELECT regexp_substr(upper(word), rule, 1, 1, flags) AS x FROM t", [["AAAA"]])
        self.check("SELECT regexp_substr(word, (SELECT rule FROM t)) AS x FROM t", [["aaaa"]])

    def test_a_parameter_that_only_postgres_would_take_is_refused(self):
        for pattern, problem in (
            (r"\ba", r"the edge of a word is \y"),
            ("(?<=a+)a", "a lookbehind whose length varies"),
        ):
            self.assertIn(problem, self.find("query", re=pattern).stderr)
            self.assertIn('the flags given to "~" cannot be read', self.find("sql", re=pattern).stderr)

    def test_a_wrong_pattern_that_no_row_needs_is_no_error(self):
        done = self.find("query", re="(", is_plain=True)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
