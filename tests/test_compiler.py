"""What the case files cannot show: the shape of plans, the limits, `check`, and the plan cache's guards."""

import re
import unittest

from support import Project, Server
from support.big_model import BigModel

TABLES = {
    "campaign.csv": "tenant,campaign_id,name,budget_id\n1,1,a,1\n1,2,b,1\n2,1,c,1\n",
    "budget.csv": "tenant,budget_id,amount\n1,1,50\n2,1,7\n",
    "tag.csv": "tenant,campaign_id,tag\n1,1,red\n1,1,blue\n",
    "stats.csv": "tenant,campaign_id,day,device,clicks\n1,1,2026-01-05,phone,1\n1,2,2026-02-06,desk,9\n",
    "sale.csv": "tenant,campaign_id,at,buyer,price\n1,1,2026-01-05T10:00:00Z,u1,2.50\n",
}
MODEL = """source s = 'csv:.';
table campaign from s.campaign root tenant key (tenant, campaign_id) { * AGGREGATE COUNT AS campaigns }
table budget from s.budget root tenant key (tenant, budget_id) { amount AGGREGATE SUM }
table tag from s.tag root tenant;
table stats from s.stats root tenant { clicks AGGREGATE SUM, device AGGREGATE COUNT DISTINCT AS devices }
table sale from s.sale root tenant { price AGGREGATE SUM, buyer AGGREGATE COUNT DISTINCT AS buyers }
main everything = SELECT * FROM campaign LEFT JOIN budget USING (tenant, budget_id)
  LEFT JOIN tag USING (tenant, campaign_id) LEFT JOIN stats USING (tenant, campaign_id)
  LEFT JOIN sale USING (tenant, campaign_id);
"""


class WithModel(unittest.TestCase):
    def project(self, rvl=""):
        return self.enterContext(Project(TABLES | {"model.rvl": MODEL + rvl}))


class Plans(WithModel):
    def plan(self, *arguments, rvl="", off=""):
        done = self.project(rvl).run("explain", *arguments, "--root", 1, env={"SHASTA_DISABLE_REWRITES": off})
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def check_rewrite(self, name, pattern, *arguments, present=True, rvl=""):
        """The pattern tells the plan with the rewrite from the plan without it."""
        with_it, without = self.plan(*arguments, rvl=rvl), self.plan(*arguments, rvl=rvl, off=name)
        self.assertRegex(with_it if present else without, pattern)
        self.assertNotRegex(without if present else with_it, pattern)

    def test_left_joins_that_supply_nothing_go_without_a_key(self):
        self.check_rewrite("left_join_pruning", "Scan tag", "everything", "-c", "name,clicks", present=False)

    def test_a_filter_reaches_its_scan(self):
        where = ("--where", "device = 'phone'")
        self.check_rewrite("filter_pushdown", r"'phone'\n +Scan stats", "everything", "-c", "name,clicks", *where)

    def test_a_filter_on_the_padded_side_makes_the_join_inner(self):
        where = ("--where", "device = 'phone'")
        self.check_rewrite("outer_join_reduction", "Left join", "everything", "-c", "clicks", *where, present=False)

    def test_one_root_needs_no_equality(self):
        self.check_rewrite("constant_root", "on .*tenant", "everything", "-c", "name,clicks", present=False)

    def test_inner_joins_are_one_node(self):
        query = """SELECT tag, device FROM campaign
                   JOIN tag USING (tenant, campaign_id) JOIN stats USING (tenant, campaign_id)"""
        self.check_rewrite("join_flattening", r"(?s)Join on.*Join on", "-e", query, present=False)

    def test_a_grain_is_taken_before_the_join(self):
        self.check_rewrite("early_projection", r"(?s)join.*date_trunc_month", "everything", "-c", "day:month,clicks")

    def test_an_input_without_measures_is_made_distinct_before_the_join(self):
        self.check_rewrite("early_aggregation", r"Distinct .*\n +Scan tag", "everything", "-c", "tag,clicks")

    def test_homes_that_only_look_up_share_a_join(self):
        self.check_rewrite("home_fusion", "Union", "everything", "-c", "name,clicks,price", present=False)

    def test_two_distinct_counts_never_meet_in_one_join(self):
        branches = self.plan("everything", "-c", "name,devices,buyers").split("Left join")[1:]
        self.assertEqual([re.findall("Scan (stats|sale)", branch) for branch in branches], [["stats"], ["sale"]])

    def test_a_key_makes_grouping_idle(self):
        self.check_rewrite("idle_steps", "Aggregate", "everything", "-c", "campaign_id,name,amount", present=False)

    def test_early_grouping_is_optional_only_where_the_join_repeats_no_row(self):
        self.check_rewrite("optional_grouping", "if that saves work", "everything", "-c", "name,day,clicks")
        self.assertNotIn("if that saves work", self.plan("everything", "-c", "tag,day,clicks"))

    def test_a_filter_on_the_day_gains_a_range_of_instants(self):
        query = "SELECT price FROM sale WHERE date(at) = '2026-01-05'"
        self.check_rewrite("time_ranges", r"Filter \"?at\"? >= ", "-e", query)

    def test_an_or_of_ands_gives_a_key_and_a_filter_for_each_input(self):
        query = """SELECT clicks FROM campaign c JOIN stats s ON c.tenant = s.tenant AND (
          c.campaign_id = s.campaign_id AND name = 'a' AND device = 'phone'
          OR c.campaign_id = s.campaign_id AND name = 'b' AND device = 'desk')"""
        self.check_rewrite("or_factoring", r"Filter name = 'a' OR name = 'b'\n", "-e", query)
        self.check_rewrite("or_factoring", r"\) AND campaign_id\w* = campaign_id\w*\n", "-e", query)

    def test_a_filtered_count_is_one_aggregate(self):
        query = "SELECT campaigns FILTER (WHERE name = 'a') AS n FROM campaign"
        self.check_rewrite("projection_merging", r"count\(\*\) FILTER", "-e", query)

    def test_a_query_used_twice_with_other_columns_runs_once(self):
        rvl = """main q {
          daily = SELECT day, clicks, devices FROM stats;
          output variety = SELECT day, devices FROM daily;
          return SELECT day, clicks FROM daily;
        }"""
        self.check_rewrite("shared_subplans", r"(?s)Scan stats.*Scan stats", "q", rvl=rvl, present=False)

    def test_a_filter_s_column_is_dropped_before_the_join(self):
        arguments = ("everything", "-c", "name,clicks", "--where", "device = 'phone'")
        off = "column_pruning,left_join_pruning"
        self.assertRegex(self.plan(*arguments, off=off), r" by .*device")
        self.assertNotRegex(self.plan(*arguments), r" by .*device")

    def test_a_filter_on_the_partition_passes_under_a_window(self):
        view = "main q = SELECT device, day, sum(clicks) OVER (PARTITION BY device ORDER BY day) AS n FROM stats;"
        self.assertRegex(self.plan("q", "--where", "device = 'phone'", rvl=view), r"(?s)Window.*Filter device")
        self.assertRegex(self.plan("q", "--where", "day > '2026-02-01'", rvl=view), r"(?s)Filter day.*Window")

    def test_a_window_or_subquery_that_nothing_reads_is_pruned(self):
        view = (
            "main q = SELECT device, rank() OVER (ORDER BY clicks) AS n, (SELECT amount FROM budget) AS b FROM stats;"
        )
        self.assertNotRegex(self.plan("q", "-c", "device", rvl=view), "Window|Scan budget")

    def test_a_key_ends_a_window_s_ties(self):
        query = "SELECT *, row_number() OVER (ORDER BY name) AS n FROM campaign"
        self.check_rewrite("idle_steps", r"OVER \(.*budget_id", "-e", query, present=False)

    def test_in_becomes_a_semi_join_at_its_scan(self):
        query = """SELECT name, clicks FROM campaign JOIN stats USING (tenant, campaign_id)
                   WHERE budget_id IN (SELECT budget_id FROM budget)"""
        self.assertRegex(self.plan("-e", query), r"Semi join.*\n +Scan campaign")

    def test_percentiles_of_one_column_share_their_work(self):
        query = "SELECT price AGGREGATE MEDIAN AS a, price AGGREGATE PERCENTILE(0.9) AS b FROM sale"
        self.assertRegex(self.plan("-e", query), r"Aggregate percentile\(.*, 0.5\) AS a, percentile\(.*, 0.9\) AS b")
        self.assertEqual(self.plan("-e", query, off="percentile_selection").count("Window"), 1)

    def test_merged_rows_are_read_again_only_where_they_share_homes(self):
        busy = "SELECT name, day, clicks FROM stats JOIN {} USING (tenant, campaign_id) HAVING clicks > 1"
        for joined, is_read_again in (
            ("campaign", False),
            ("(SELECT tenant, campaign_id, tag AS name FROM tag)", True),
        ):
            plan = self.plan("-e", f"SELECT day, clicks FROM ({busy.format(joined)})")
            self.assertEqual("IS NOT DISTINCT FROM" in plan, is_read_again, plan)

    def test_a_view_of_sixty_tables_scans_only_those_that_it_needs(self):
        model, project = BigModel(seed=1), self.enterContext(Project({}))
        model.write(project.path)
        for count in (1, 3, 10, 10):
            columns = model.some_columns(count)
            plan = project.run("explain", "big", "--root", 1, "-c", ",".join(columns)).stdout
            self.assertEqual(set(re.findall(r"Scan (\w+)", plan)), model.tables_needed(columns))

    def test_sql_relies_on_no_declared_key(self):
        done = self.project().run("sql", "everything", "-c", "campaign_id,name", "--root", 1)
        self.assertRegex(done.stdout, "GROUP BY|DISTINCT")


class ResultTypes(WithModel):
    def test_a_sum_of_ints_is_an_int_until_it_is_cast(self):
        rvl = """main plain = SELECT clicks, clicks + campaigns AS added FROM everything;
        main casts = SELECT CAST(clicks AS DECIMAL) AS a, CAST(clicks AS DECIMAL(10, 2)) AS b,
          CAST(clicks AS DECIMAL) + 1 AS c, CAST(campaigns AS DECIMAL) + clicks AS d FROM everything;
        main windowed = SELECT campaign_id, sum(CAST(campaign_id AS DECIMAL)) OVER () AS a FROM campaign;
        main united = SELECT CAST(clicks AS DECIMAL) AS a FROM stats UNION ALL SELECT clicks AS a FROM stats;"""
        project = self.project(rvl)
        types = {
            view: [column["type"] for column in project.query(view, {"root": 1})["columns"]]
            for view in ("plain", "casts", "windowed", "united")
        }
        self.assertEqual(
            types,
            {"plain": ["int"] * 2, "casts": ["decimal"] * 4, "windowed": ["int", "decimal"], "united": ["decimal"]},
        )


class Limits(WithModel):
    def assert_refused(self, rvl, words):
        done = self.project(rvl).run("query", "q", "--root", 1)
        self.assertEqual(done.returncode, 1, done.stdout)
        self.assertIn(words, done.stderr)

    def chain(self, first, step, count):
        views = [f"view v{i + 1} = {step.replace('V', f'v{i}')};" for i in range(count)]
        return "\n".join([f"view v0 = {first};", *views, f"main q = v{count};"])

    def test_views_that_double(self):
        self.assert_refused(self.chain("SELECT clicks FROM stats", "V UNION ALL V", 40), "more than 10000 steps")

    def test_views_that_nest(self):
        self.assert_refused(self.chain("stats", "V", 5000), "more than 500 levels")

    def test_a_check_that_nests(self):
        chain = "+".join(["n"] * 100_000)
        rvl = f"source d = 'sqlite:d.db'; table t from d.t key (n) ingest check ({chain} > 0) {{ n INT }} main q = t;"
        self.assert_refused(rvl, "more than 200 levels")

    def test_a_table_too_wide_to_return_whole(self):
        wide = ",".join(f"c{i}" for i in range(20000)) + "\n" + ",".join(["1"] * 20000)
        model = "source s = 'csv:.'; table t from s.t; main q = t;"
        project = self.enterContext(Project({"model.rvl": model, "t.csv": wide}))
        self.assertIn("at most 2000", project.run("query", "q").stderr)
        self.assertEqual(project.query("q", {"columns": ["c5"]})["rows"], [[1]])

    def test_measures_that_double(self):
        items = ", ".join(f"m{i} + m{i} AS m{i + 1}" for i in range(60))
        self.assert_refused(f"main q = SELECT clicks AS m0, {items} FROM stats;", "more than 20000 parts")

    def test_merges_that_double_the_plan(self):
        step = "SELECT clicks, 1 AS one FROM V having clicks > 0"
        self.assert_refused(self.chain("stats", step, 60), "more than 100000 steps")

    def test_subqueries_that_double(self):
        step = "SELECT (SELECT * FROM V) + (SELECT * FROM V) AS n"
        project = self.project(self.chain("SELECT 1 AS n", step, 40))
        self.assertEqual(project.query("q")["rows"], [[2**40]])

    def test_many_subqueries(self):
        tests = " OR ".join(f"campaign_id IN (SELECT {i} AS n)" for i in range(251))
        self.assert_refused(f"main q = SELECT clicks FROM stats WHERE {tests};", "more than 250 subqueries")

    def test_windows_times_dimensions(self):
        items = ", ".join(f"campaign_id + {i} AS d{i}, lag(d{i}) OVER () AS w{i}" for i in range(200))
        self.assert_refused(f"main q = SELECT {items} FROM stats;", "windows have more than 20000 parts")

    def test_dimensions_that_double_are_computed_once_each(self):
        items = ", ".join(f"d{i} + d{i} AS d{i + 1}" for i in range(60))
        rvl = f"""view v = SELECT *, campaign_id AS d0, {items} FROM stats;
        main q = SELECT d60 AGGREGATE MAX AS most FROM v WHERE d60 > 0;"""
        self.assertEqual(self.project(rvl).query("q", {"root": 1})["rows"], [[str(2**61)]])


class Check(WithModel):
    def errors(self, rvl):
        done = self.project(rvl).run("check")
        self.assertEqual(done.returncode, 1 if "model.rvl:" in done.stderr else 0, done.stderr)
        return re.findall(r'there is no column "(\w+)"', done.stderr)

    def test_both_branches_and_every_column_choice_are_compiled(self):
        rvl = """main a(flag BOOL = true) = if ($flag) { stats } else { SELECT clikcs FROM stats };
        main b(split COLUMN IN (device, dya)) = SELECT $split, clicks FROM stats;
        view unused = SELECT nmae FROM campaign;"""
        self.assertEqual(self.errors(rvl), ["clikcs", "dya", "nmae"])

    def test_conditions_that_exclude_each_other_raise_no_false_error(self):
        rvl = """main q(paid BOOL) {
          facts = if ($paid) { sale } else { stats };
          return if (NOT $paid) { SELECT clicks AS n FROM facts } else { SELECT price AS n FROM facts };
        }"""
        self.assertEqual(self.errors(rvl), [])


class PlanCache(WithModel):
    def test_values_that_decide_the_plan_are_guarded(self):
        rvl = """main q(least INT, unit TEXT, split COLUMN IN (device, campaign_id), flags DICT) =
          if ($least > 5) { SELECT $split AS part FROM stats WHERE clicks >= $least }
          else { SELECT date_trunc($unit, day) AS part FROM stats WHERE clicks >= coalesce($flags.n, 0) };"""
        client = self.enterContext(Server(self.project(rvl))).client
        asked = [
            ({"least": 6}, [["desk"]]),
            ({"least": 6, "split": "campaign_id"}, [[2]]),
            ({}, [["2026-01-01"], ["2026-02-01"]]),
            ({"unit": "year"}, [["2026-01-01"]]),
            ({"flags": {"n": 2}}, [["2026-02-01"]]),
            ({"flags": {"n": 0.5}}, [["2026-01-01"], ["2026-02-01"]]),
            ({"least": 10}, []),
        ]
        for params, rows in asked * 2:
            given = {"least": 0, "unit": "month", "split": "device"} | params
            self.assertEqual(client.view("q", root=1, params=given)["rows"], rows, params)

    def test_a_frame_a_percentile_and_a_range_of_dates_are_checked_each_time(self):
        rvl = """main q(back INT = 0, p FLOAT = 0, last DATE = '2026-02-06') =
          SELECT day, sum(clicks) OVER (ORDER BY day ROWS $back PRECEDING) AS n,
            (SELECT clicks AGGREGATE PERCENTILE($p) FROM stats) AS usual
          FROM dates('2026-01-01', $last) JOIN stats USING (day) ORDER BY day DESC LIMIT 1;"""
        client = self.enterContext(Server(self.project(rvl))).client
        for back, p, row in [(0, 0.25, [9, 3]), (1, 0.25, [10, 3]), (1, 0.75, [10, 7])]:
            params = {"back": back, "p": p, "last": "2026-12-31"}
            self.assertEqual(client.view("q", root=1, params=params)["rows"], [["2026-02-06", *row]])
        for bad, status in [({"back": -1}, 400), ({"p": 1.5}, 400), ({"last": "9999-01-01"}, 413)]:
            self.assertEqual(client.post("/v1/views/q", {"root": 1, "params": params | bad})[0], status)

    def test_a_cached_plan_still_refuses_bad_values(self):
        client = self.enterContext(Server(self.project())).client
        self.assertEqual(client.view("everything", root=1, columns=["name"], limit=1)["rows"], [["a"]])
        status, answer = client.post("/v1/views/everything", {"root": 1, "columns": ["name"], "limit": -1})
        self.assertEqual(status, 400)
        self.assertIn("limit", answer["error"]["message"])
