"""The console's files as they are served. `make test-browser` adds tests/browser/console.mjs, which uses it."""

import json
import os
import sys
import unittest

from support import REPOSITORY, Project, Server
from support.clients import run
from support.gateway import ServerCase, change
from support.tokens import SECRET_ENV, token

FOLDER = REPOSITORY / "views/console"
FROM_ANOTHER_SITE = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}


class Files(ServerCase):
    def test_every_file_is_served_as_it_is(self):
        files = [path for path in FOLDER.rglob("*.*") if path.suffix not in (".c", ".h", ".md")]
        self.assertGreater(len(files), 20)
        for path in files:
            self.assertEqual(self.client.get(f"/console/{path.relative_to(FOLDER)}"), (200, path.read_bytes()), path)
        for name in ("files.c", "../embed.h", ""):
            self.assert_error(self.client.get(f"/console/{name}"), 404, "not_found")

    def test_the_page_has_a_strict_policy(self):
        self.assertEqual(self.client.get("/"), (200, (FOLDER / "index.html").read_bytes()))
        policy = self.client.headers["Content-Security-Policy"]
        for part in ("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "trusted-types 'none'"):
            self.assertIn(part, policy)
        self.assertNotIn("unsafe", policy)
        self.assertIn(f"open http://127.0.0.1:{self.server.port}/ for the console", self.server.log())

    def test_another_site_may_link_to_the_page_and_to_nothing_else(self):
        self.assertEqual(self.client.send("GET", "/", headers=FROM_ANOTHER_SITE)[0], 200)
        for path, more in (
            ("/", {"Sec-Fetch-Dest": "iframe"}),
            ("/", {"Host": "other.example"}),
            ("/v1/views/rates", {}),
            ("/v1/views", {}),
        ):
            self.assert_error(self.client.send("GET", path, headers=FROM_ANOTHER_SITE | more), 403, "forbidden")


MODEL = """
source s = 'sqlite:shop.db';
table sale from s.sale root shop { amount AGGREGATE SUM, * AGGREGATE COUNT AS "<i>sales</i>" }
table maker from s.maker global;
main makers = maker;
--- <b>Every</b> sale.
main sales(since DATE) = SELECT * FROM sale LEFT JOIN maker USING (item) WHERE day >= $since;
main kinds(ids INT[], flags DICT, yes BOOL, by COLUMN IN (item, day) = day) {
  output one = SELECT 1 AS n;
  return SELECT $by AS part, $flags.big AS big, $yes AS yes, amount / 7 AS share FROM sale WHERE amount IN $ids;
}
"""
HOSTILE = '<img src=x onerror=alert(1)> it\'s "$(echo x)" `y` \\n é\u202e'
DATA = f"""
CREATE TABLE maker (item TEXT, maker TEXT);
CREATE TABLE sale (shop INT, day DATE, item TEXT, amount INT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
INSERT INTO sale SELECT 1, date('2026-01-01', i || ' days'), 'tea', i FROM n;
INSERT INTO sale VALUES (1, '2026-01-02', '{HOSTILE.replace("'", "''")}', 9007199254740993);
INSERT INTO sale VALUES (2, '2026-01-02', 'tea', 7);
"""


@unittest.skipUnless(os.environ.get("SHASTA_TEST_CHROMIUM"), "run: make test-browser")
class InABrowser(unittest.TestCase):
    def test_clicking_through(self):
        project = self.enterContext(Project({"model.rvl": MODEL}))
        change(project, DATA)
        server = self.enterContext(Server(project, env=SECRET_ENV, dev=False))
        given = {
            "chromium": os.environ["SHASTA_TEST_CHROMIUM"],
            "url": f"http://127.0.0.1:{server.port}/",
            "devUrl": f"http://127.0.0.1:{self.enterContext(Server(project)).port}/",
            "token": token(explain=True),
            "plainToken": token(),
            "hostile": HOSTILE,
            "python": sys.executable,
            "database": str(project.path / "shop.db"),
        }
        snippets = json.loads(run("node", REPOSITORY / "tests/browser/console.mjs", json.dumps(given)))
        runners = {
            "curl": ["sh", "-c"],
            "JavaScript": ["node", "--input-type=module", "-e"],
            "Python": [sys.executable, "-c"],
        }
        for language, runner in runners.items():
            with self.subTest(language):
                self.assertNotIn(given["token"], snippets[language])
                printed = run(*runner, snippets[language], env={"SHASTA_TOKEN": given["token"]})
                self.assertEqual(json.loads(printed)["rows"], [[HOSTILE, "9007199254740993", "1"]])
