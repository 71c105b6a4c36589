/* Each kernel against its own PostgreSQL template, in a session whose settings would spoil a careless template. */
#include "tests/unit/support/samples.h"

#include <glib.h>
#include <libpq-fe.h>

enum { MOST_DIFFERENCES_SHOWN = 4 };

static PGconn *connection;

static const char *const sql_types[] = {
    [TYPE_BOOL] = "boolean", [TYPE_INT] = "bigint", [TYPE_DECIMAL] = "numeric",     [TYPE_FLOAT] = "float8",
    [TYPE_TEXT] = "text",    [TYPE_DATE] = "date",  [TYPE_TIMESTAMP] = "timestamp", [TYPE_TIMESTAMPTZ] = "timestamptz",
};

static void clear_result(void *result) {
    PQclear(result);
}

static const PGresult *run(Arena *arena, const char *sql) {
    PGresult *result = PQexec(connection, sql);
    arena_on_free(arena, clear_result, result);
    if (PQresultStatus(result) != PGRES_TUPLES_OK && PQresultStatus(result) != PGRES_COMMAND_OK)
        fail_msg("%s\n%s", sql, PQerrorMessage(connection));
    return result;
}

static void begin_session(Arena *arena) {
    if (!connection)
        skip();
    assert_int_equal(PQstatus(connection), CONNECTION_OK);
    run(arena, "SET TimeZone = 'Asia/Tehran'; SET DateStyle = 'German, DMY'; SET IntervalStyle = sql_standard; "
               "SET client_encoding = UTF8; SET jit = off");
}

static const char *fill_template(Arena *arena, const Function *function, const Clock *clock) {
    GString *sql = g_string_new(function->postgres);
    for (size_t i = 1; i <= function->argument_count; i++)
        g_string_replace(sql, arena_printf(arena, "{%zu}", i), arena_printf(arena, "$%zu", i), 0);
    Value now = {.type = TYPE_TIMESTAMPTZ, .integer = clock->now};
    g_string_replace(sql, "{now}", arena_printf(arena, "('%s'::timestamptz)", sample_text(arena, &now, clock->zone)),
                     0);
    g_string_replace(sql, "{zone}", arena_printf(arena, "(':%s'::text)", time_zone_name(clock->zone)), 0);
    GRegex *on_sunday = g_regex_new("\\{sunday:(.*?)\\}", 0, 0, NULL);
    char *filled = g_regex_replace(on_sunday, sql->str, -1, 0, clock->week_starts_on_sunday ? "\\1" : "", 0, NULL);
    g_regex_unref(on_sunday);
    g_string_free(sql, true);
    arena_on_free(arena, g_free, filled);
    return filled;
}

static const char *array_of(Arena *arena, StringList texts, Type type) {
    const char *list = "NULL";
    for (size_t i = 1; i < texts.count; i++)
        list = arena_printf(arena, "%s, $q$%s$q$", list, texts.items[i]);
    return arena_printf(arena, "ARRAY[%s]::%s[]", list, sql_types[type]);
}

/* A row for each of the grid's: "=" and the value, "!" and an error, or NULL. Text arrives with Turkish rules. */
static const PGresult *ask_postgres(Arena *arena, const Function *function, const Clock *clock) {
    const char *types = "", *arguments = "", *inputs = "(SELECT) AS one", *order = "0 + 0";
    for (size_t i = 0; i < function->argument_count; i++) {
        Type type = function->arguments[i];
        types = arena_printf(arena, "%s%s%s", types, i ? ", " : "", sql_types[type]);
        arguments = arena_printf(arena, "%s%sv%zu%s", arguments, i ? ", " : "", i,
                                 type == TYPE_TEXT ? " COLLATE \"tr-x-icu\"" : "");
        inputs = arena_printf(arena, "%s, unnest(%s) WITH ORDINALITY AS a%zu(v%zu, n)", inputs,
                              array_of(arena, sample_arguments(arena, function, i), type), i, i);
        order = arena_printf(arena, "%s, a%zu.n", order, i);
    }
    const char *expression = fill_template(arena, function, clock);
    run(arena,
        arena_printf(
            arena,
            "CREATE OR REPLACE FUNCTION pg_temp.attempt(%s) RETURNS text LANGUAGE plpgsql AS $body$ BEGIN "
            "  ASSERT pg_typeof(%s) = '%s'::regtype;"
            "  RETURN '=' || (to_json(%s) #>> '{}');"
            "EXCEPTION WHEN data_exception OR program_limit_exceeded OR syntax_error OR cardinality_violation THEN "
            "RETURN '!' || SQLERRM; END $body$",
            types, expression, sql_types[function->result], expression));
    return run(arena, arena_printf(arena, "SELECT pg_temp.attempt(%s) FROM %s ORDER BY %s", arguments, inputs, order));
}

/* Where a kernel stops at a stated limit, PostgreSQL may go on. */
static bool is_past_a_limit(const Error *error) {
    return strstr(error->message, "the most is") || strstr(error->message, "a backslash that escapes nothing") ||
           strstr(error->message, "not supported");
}

static bool agrees(Arena *arena, const Function *function, const Value *arguments, const Clock *clock,
                   const char *answer, const char **ours) {
    Value value, theirs = {.type = function->result, .is_null = true};
    Error error;
    bool they_succeed =
        !answer || (answer[0] == '=' && value_parse(function->result, text_of(answer + 1), NULL, &theirs, NULL));
    if (!function_apply(function, arguments, clock, arena, &value, &error)) {
        *ours = arena_strdup(arena, error.message);
        return !they_succeed || is_past_a_limit(&error);
    }
    *ours = sample_text(arena, &value, clock->zone);
    /* PostgreSQL may trip over one argument before it sees that another is NULL. */
    for (size_t i = 0; !they_succeed && i < function->argument_count; i++)
        if (arguments[i].is_null && value.is_null)
            return true;
    return they_succeed && samples_equal(&value, &theirs);
}

static size_t count_differences(const Function *function, const Clock *clock) {
    Arena *arena = arena_new();
    SampleGrid grid = sample_grid(arena, function);
    const PGresult *answers = ask_postgres(arena, function, clock);
    assert_int_equal(PQntuples(answers), grid.row_count);
    size_t differences = 0;
    for (size_t row = 0; row < grid.row_count; row++) {
        Value arguments[FUNCTION_MOST_ARGUMENTS];
        sample_grid_row(&grid, row, arguments);
        const char *answer = PQgetisnull(answers, (int)row, 0) ? NULL : PQgetvalue(answers, (int)row, 0), *ours = NULL;
        if (!agrees(arena, function, arguments, clock, answer, &ours) && differences++ < MOST_DIFFERENCES_SHOWN)
            print_error("%s: %s, but in PostgreSQL %s\n", sample_call_text(arena, function, arguments, clock), ours,
                        answer ? answer : "NULL");
    }
    arena_free(arena);
    return differences;
}

static void kernels_match_their_templates(void **state) {
    begin_session(*state);
    size_t count = 0, differences = 0;
    const Function *const *catalog = function_catalog(&count);
    for (size_t i = 0; i < count; i++) {
        ClockList clocks = sample_clocks(*state, catalog[i]);
        for (size_t c = 0; catalog[i]->postgres && c < clocks.count; c++)
            if (c < 2 || strstr(catalog[i]->postgres, "{zone}"))
                differences += count_differences(catalog[i], &clocks.items[c]);
    }
    assert_int_equal(differences, 0);
}

static const char *random_regex(Arena *arena, GRand *random) {
    static const char *const pieces[] = {
        "a",   "a",   "b",   "B",   "é",   " ",   ".",    "^",   "$",    "*",  "+",     "?",    "|",   "(",
        "(",   ")",   ")",   "(?:", "(?=", "(?!", "(?<=", "[",   "[^",   "]",  "-",     "{",    "{2}", "{0,1}",
        "\\w", "\\W", "\\S", "\\y", "\\Y", "\\m", "\\M",  "\\n", "(a|)", "a*", "(ab)?", "\\w+", "(.)", "[a-b]"};
    const char *regex = "";
    for (int length = g_rand_int_range(random, 1, 8); length > 0; length--)
        regex = arena_printf(arena, "%s%s", regex, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
    return regex;
}

/* Whatever pattern the engine takes, PostgreSQL takes too, and finds in the same texts. */
static void random_regular_expressions_match_alike(void **state) {
    static const char *const flags[] = {"", "i", "n"};
    begin_session(*state);
    size_t count = 0, differences = 0;
    const Function *function = function_overloads("regexp_like", &count)[1];
    Clock clock = {.zone = time_zone_utc()};
    GRand *random = g_rand_new_with_seed(3);
    for (int i = 0; i < 10000; i++) {
        Arena *arena = arena_new();
        const char *regex = random_regex(arena, random);
        Value arguments[] = {sample_value(TYPE_TEXT, ""), sample_value(TYPE_TEXT, regex),
                             sample_value(TYPE_TEXT, flags[i % 3])},
              found;
        Error error;
        const PGresult *rows = NULL;
        if (function_apply(function, arguments, &clock, arena, &found, &error))
            rows =
                run(arena,
                    arena_printf(arena,
                                 "SELECT s, regexp_like(s COLLATE \"und-x-icu\", $q$%s$q$, '%s') FROM unnest(ARRAY["
                                 "'', 'a', 'b', 'aa', 'aA', 'ab', 'bab', 'É a', 'a-b]', E'a\\nb', E'b\\n', '{']) AS s",
                                 regex, flags[i % 3]));
        for (int row = 0; rows && row < PQntuples(rows); row++) {
            arguments[0] = sample_value(TYPE_TEXT, PQgetvalue(rows, row, 0));
            assert_true(function_apply(function, arguments, &clock, arena, &found, &error));
            if (found.integer != (*PQgetvalue(rows, row, 1) == 't') && differences++ < MOST_DIFFERENCES_SHOWN)
                print_error("%s differs\n", sample_call_text(arena, function, arguments, &clock));
        }
        arena_free(arena);
    }
    g_rand_free(random);
    assert_int_equal(differences, 0);
}

typedef struct {
    Arena *arena;
    GRand *random;
    bool refers_back;
    int group_count, closed_count, closed[9];
} RegexWriter;

#define ONE_OF(choices) choices[g_rand_int_range(writer->random, 0, G_N_ELEMENTS(choices))]

static const char *ambiguous_regex(RegexWriter *writer, int depth);

static const char *ambiguous_atom(RegexWriter *writer, int depth) {
    static const char *const letters[] = {"a", "a", "b", "é", ".", "[ab]", "."}, *const cased[] = {"k", "ς", "[a-z]"};
    if (writer->refers_back && writer->closed_count && g_rand_int_range(writer->random, 0, 5) < 2)
        return arena_printf(writer->arena, "\\%d",
                            writer->closed[g_rand_int_range(writer->random, 0, writer->closed_count)]);
    int kind = g_rand_int_range(writer->random, 0, depth ? 20 : 8);
    if (kind < 8)
        return kind ? ONE_OF(letters) : ONE_OF(cased);
    int number = kind < 18 ? ++writer->group_count : 0;
    const char *inner = ambiguous_regex(writer, depth - 1);
    if (number && number <= 9)
        writer->closed[writer->closed_count++] = number;
    return arena_printf(writer->arena, number ? "(%s)" : "(?:%s)", inner);
}

/* Sound, and with many ways to match. */
static const char *ambiguous_regex(RegexWriter *writer, int depth) {
    static const char *const places[] = {"|", "|", "|", "|", "^", "$", "\\y", "(?=a)", "(?<!b)"};
    static const char *const repeats[] = {"",    "",     "",      "",      "",       "",      "",      "*",
                                          "*",   "+",    "?",     "*?",    "+?",     "??",    "{2}",   "{2}?",
                                          "{0}", "{3,}", "{2,}?", "{0,2}", "{0,3}?", "{1,2}", "{1,1}", "{1,1}?"};
    const char *regex = "";
    for (int length = g_rand_int_range(writer->random, 1, 4 + writer->refers_back); length > 0; length--) {
        bool is_place = !g_rand_int_range(writer->random, 0, 8);
        const char *atom = is_place ? ONE_OF(places) : ambiguous_atom(writer, depth);
        regex = arena_printf(writer->arena, "%s%s%s", regex, atom, is_place ? "" : ONE_OF(repeats));
    }
    return regex;
}

/* Whether a text matches, and how it is cut up. PostgreSQL searches in another way when it needs no groups. */
static bool chooses_alike(Arena *arena, const char *regex, const char *flags, const char *texts) {
    static const char groups[] = "<\\&:\\1,\\2,\\3,\\4,\\5>";
    size_t count = 0;
    const Function *functions[] = {function_overloads("regexp_like", &count)[1],
                                   function_overloads("regexp_replace", &count)[1]};
    Clock clock = {.zone = time_zone_utc()};
    PGresult *rows =
        PQexec(connection, arena_printf(arena,
                                        "SELECT regexp_like(s, r, '%s'), regexp_replace(s, r, '%s', 'g%s'), s "
                                        "FROM unnest(ARRAY[%s]) AS s, (SELECT $q$%s$q$ COLLATE \"und-x-icu\") AS p(r)",
                                        flags, groups, flags, texts, regex));
    arena_on_free(arena, clear_result, rows);
    if (PQresultStatus(rows) != PGRES_TUPLES_OK)
        assert_non_null(strstr(PQerrorMessage(connection), "too complex"));
    for (int i = 0; i < 2 * PQntuples(rows); i++) {
        const Value arguments[] = {sample_value(TYPE_TEXT, PQgetvalue(rows, i / 2, 2)), sample_value(TYPE_TEXT, regex),
                                   sample_value(TYPE_TEXT, i % 2 ? groups : flags),
                                   sample_value(TYPE_TEXT, arena_printf(arena, "g%s", flags))};
        const char *ours = NULL, *theirs = arena_printf(arena, "=%s", PQgetvalue(rows, i / 2, i % 2));
        if (!agrees(arena, functions[i % 2], arguments, &clock, theirs, &ours) && !strstr(ours, "backtracks")) {
            print_error("%s: %s, but in PostgreSQL %s\n", sample_call_text(arena, functions[i % 2], arguments, &clock),
                        ours, theirs);
            return false;
        }
    }
    return true;
}

/* Half of them may refer back, and half of those ignore case, over letters that have more than two forms. */
static void random_regular_expressions_choose_alike(void **state) {
    static const char plain[] = "'', 'a', 'aaaa', 'abab', 'baaéb', 'ééa bba', 'aabbaab', E'a\\n'";
    static const char cased[] = "'aAaB', 'bÉéAab', 'σςΣσ', 'ςΣσ', 'iİIıi', U&'k\\212AKk', U&'a\\212Ak'";
    begin_session(*state);
    const char *seeds = g_getenv("SHASTA_TEST_SEEDS");
    long seed_count = seeds ? strtol(seeds, NULL, 10) : 8, count = 600 * seed_count;
    size_t differences = 0;
    GRand *random = g_rand_new_with_seed((guint32)seed_count);
    for (long i = 0; i < count && differences < MOST_DIFFERENCES_SHOWN; i++) {
        RegexWriter writer = {.arena = arena_new(), .random = random, .refers_back = i & 2};
        bool ignores_case = writer.refers_back && i & 4;
        differences += !chooses_alike(writer.arena, ambiguous_regex(&writer, 1 + (int)(i & 1)),
                                      ignores_case ? "i"
                                      : i & 8      ? "n"
                                                   : "",
                                      ignores_case ? cased : plain);
        arena_free(writer.arena);
    }
    g_rand_free(random);
    assert_int_equal(differences, 0);
}

/* Later scripts are left out, since GLib and ICU may follow different versions of Unicode. */
static void letter_cases_match(void **state) {
    begin_session(*state);
    const PGresult *rows =
        run(*state, "SELECT c, lower(c), upper(c) FROM generate_series(1, 65535) AS n, "
                    "LATERAL (SELECT chr(n) COLLATE \"und-x-icu\") AS t(c) "
                    "WHERE n < x'1C89'::int OR n BETWEEN x'1C90'::int AND x'2BFF'::int OR n >= x'F900'::int");
    static const char *const names[] = {"lower", "upper"};
    Clock clock = {.zone = time_zone_utc()};
    for (int i = 0; i < 2; i++) {
        size_t count = 0;
        const Function *function = function_overloads(names[i], &count)[0];
        for (int row = 0; row < PQntuples(rows); row++) {
            Value letter = sample_value(TYPE_TEXT, PQgetvalue(rows, row, 0)), mapped;
            assert_true(function_apply(function, &letter, &clock, *state, &mapped, NULL));
            assert_string_equal(sample_text(*state, &mapped, NULL), PQgetvalue(rows, row, i + 1));
        }
    }
}

static void every_zone_matches(void **state) {
    begin_session(*state);
    const PGresult *rows = run(
        *state, "SELECT name, to_json(t), to_json(timezone(':' || name, t)), to_json(timezone(':' || name, "
                "timezone('UTC', t))) "
                "FROM (SELECT name, row_number() OVER () AS z FROM pg_timezone_names WHERE name ~ '^[A-Z]') AS zones, "
                "generate_series(0, 60) AS n, LATERAL (SELECT to_timestamp(-3e9 + n * n * n * 234567::bigint + z * "
                "50021)) AS i(t)");
    assert_true(PQntuples(rows) > 10000);
    for (int row = 0; row < PQntuples(rows); row++) {
        const TimeZone *zone = sample_zone(PQgetvalue(rows, row, 0));
        int64_t times[3];
        for (int i = 0; i < 3; i++) {
            char *json = g_strdelimit(arena_strdup(*state, PQgetvalue(rows, row, i + 1)), "\"", ' ');
            times[i] = sample_value(TYPE_TIMESTAMPTZ, json).integer;
        }
        if (times[0] + time_zone_span(zone, times[0]).offset != times[1] ||
            time_zone_to_instant(zone, times[0]) != times[2])
            fail_msg("%s differs at %s", time_zone_name(zone), PQgetvalue(rows, row, 1));
    }
}

int main(void) {
    const char *url = g_getenv("SHASTA_TEST_POSTGRES");
    connection = url && *url ? PQconnectdb(url) : NULL;
    const struct CMUnitTest tests[] = {ARENA_TEST(kernels_match_their_templates),
                                       ARENA_TEST(random_regular_expressions_match_alike),
                                       ARENA_TEST(random_regular_expressions_choose_alike),
                                       ARENA_TEST(letter_cases_match), ARENA_TEST(every_zone_matches)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    PQfinish(connection);
    return failures;
}
