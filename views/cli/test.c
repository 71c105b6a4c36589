#include "rvl/parse.h"
#include "views/cli/command.h"
#include "views/output/output.h"
#include "views/sources.h"
#include "views/test/run.h"

typedef struct {
    Coordinator *coordinator;
    World *world;
    LIST(Script) scripts;
    GivenList shared; /* of the files that have no test */
} Suite;

static bool read_script(Suite *suite, const char *path, Arena *arena, Error *error) {
    const AstProject *project = coordinator_project(suite->coordinator);
    Script script;
    if (!script_read(arena, path, &script, error) || !world_check_givens(project, script.givens, error))
        return false;
    LIST_EACH(test, script.tests)
        if (!world_check_givens(project, test->givens, error))
            return false;
    LIST_PUSH(arena, suite->scripts, script);
    LIST_EACH(given, script.givens)
        if (!script.tests.count)
            LIST_PUSH(arena, suite->shared, given);
    return script.tests.count || world_check_givens(project, suite->shared, error);
}

static ExitStatus read_suite(Command *command, Suite *suite) {
    Error error;
    StringList paths = {0};
    command->project.stand_in = (StandInStores){stand_in_open, suite->world};
    suite->coordinator = command_open_project(command, &error);
    if (!suite->coordinator)
        return command_failed(&error);
    if (!rvl_list_files(command->arena, command->project.folder, SCRIPT_EXTENSION, &paths, &error)) {
        error_hint(&error, "a test is a line `test NAME`, given rows, a query and the rows to expect; "
                           "`shasta test --help` shows one");
        return command_failed(&error);
    }
    ExitStatus status = EXIT_DONE;
    LIST_EACH(path, paths)
        if (!read_script(suite, path, command->arena, &error))
            status = command_failed(&error);
    return status;
}

static bool is_named(const ViewTest *test, const char *name, Arena *arena) {
    const char *file = test->place.file->name;
    g_autofree char *valid = g_utf8_make_valid(name + (g_str_has_prefix(name, "./") ? 2 : 0), -1);
    g_autofree char *whole = g_utf8_casefold(test->name, -1), *part = g_utf8_casefold(valid, -1);
    const char *path = arena_printf(arena, "/%s", file), *ending = arena_printf(arena, "/%s", valid);
    return strstr(whole, part) || g_str_has_suffix(path, ending) ||
           g_str_has_suffix(arena_printf(arena, "%s:%zu", path, test->line), ending);
}

static bool is_chosen(const ViewTest *test, StringList names, Arena *arena) {
    LIST_EACH(name, names)
        if (is_named(test, name, arena))
            return true;
    return !names.count;
}

/* A run that tests nothing, or less than was asked, must not pass. */
static bool finds_tests(const Suite *suite, StringList names, Arena *arena, Error *error) {
    for (size_t i = 0; i < MAX(names.count, 1); i++) {
        bool is_found = false;
        LIST_EACH(script, suite->scripts)
            LIST_EACH(test, script.tests)
                is_found = is_found || !names.count || is_named(test, names.items[i], arena);
        if (!is_found && names.count)
            return error_set(error, ERROR_REQUEST, "no test's name holds \"%s\", nor is it a file of tests",
                             names.items[i]);
        if (!is_found)
            return error_set(error, ERROR_REQUEST, "the project's %s files hold no test", SCRIPT_EXTENSION);
    }
    return true;
}

static ExitStatus print_outcome(const ViewTest *test, bool has_passed, const Buffer *report, Arena *arena) {
    const char *title = arena_printf(arena, "%s:%zu: %s", test->place.file->name, test->line, test->name);
    g_autofree char *valid = g_utf8_make_valid(title, -1);
    Buffer text = {0};
    buffer_add(&text, has_passed ? "ok    " : "FAIL  ");
    escape_string(escape_terminal, &text, valid);
    buffer_add_byte(&text, '\n');
    buffer_add_text(&text, (Text){report->bytes, report->length});
    ExitStatus status = command_print((Text){text.bytes, text.length});
    g_free(text.bytes);
    return status;
}

static ExitStatus run_suite(const Suite *suite, StringList names, Arena *arena) {
    size_t passed = 0, failed = 0;
    LIST_EACH(script, suite->scripts) {
        LIST_EACH(test, script.tests) {
            if (!is_chosen(test, names, arena))
                continue;
            const GivenList layers[GIVEN_LAYERS] = {suite->shared, script.givens, test->givens};
            Buffer report = {0};
            bool has_passed = view_test_run(test, layers, suite->coordinator, suite->world, &report);
            ExitStatus status = print_outcome(test, has_passed, &report, arena);
            g_free(report.bytes);
            if (status != EXIT_DONE)
                return status;
            passed += has_passed, failed += !has_passed;
        }
    }
    ExitStatus status = command_print(text_of(arena_printf(arena, "%zu passed, %zu failed\n", passed, failed)));
    return failed ? EXIT_FAULT : status;
}

ExitStatus command_test(Command *command) {
    static const char examples[] =
        "A NAME is part of a test's name, a file, or FILE:LINE. A test, in any .rvltest file:\n"
        "  test clicks add up by device\n"
        "  given keyword_stats\n"
        "  | device | clicks |\n"
        "  | mobile | 2      |\n"
        "  | mobile | 3      |\n"
        "  query keyword_stats\n"
        "  root 1\n"
        "  expect\n"
        "  | device | clicks |\n"
        "  | mobile | 5      |\n\n"
        "Examples:\n"
        "  shasta test -p examples/shop\n"
        "  shasta test -p examples/ads budget\n";
    if (!command_parse(command, &(Syntax){.operands = "[NAME...]", .most_operands = SIZE_MAX, .examples = examples}))
        return EXIT_USAGE;
    LIST_EACH(assignment, command->project.source_overrides)
        if (!sources_is_local_code(strchr(assignment, '=') + 1))
            return command_misused(command, "tests read no source, so --source can only name a udf:FOLDER");
    Suite suite = {.world = ARENA_NEW(command->arena, World)};
    Error error;
    if (read_suite(command, &suite) != EXIT_DONE)
        return EXIT_FAULT;
    if (!finds_tests(&suite, command->operands, command->arena, &error))
        return command_failed(&error);
    return run_suite(&suite, command->operands, command->arena);
}
