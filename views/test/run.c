#include "views/test/run.h"

#include "base/names.h"
#include "views/test/difference.h"
#include "views/test/request.h"

static bool report_error(const Error *error, Buffer *report) {
    Buffer text = {0};
    output_error_text(error, &text);
    for (size_t i = 0; i < text.length; i++) {
        if (!i || text.bytes[i - 1] == '\n')
            buffer_add(report, "  ");
        buffer_add_byte(report, text.bytes[i]);
    }
    g_free(text.bytes);
    return false;
}

/* The file's own name, which starts some messages, is not among the words. */
static bool error_says(const Error *error, const Expectation *expectation) {
    const char *file = expectation->place.file->name;
    g_autofree char *message =
        g_utf8_casefold(error->message + g_str_has_prefix(error->message, file) * strlen(file), -1);
    g_autofree char *words = g_utf8_casefold(expectation->text, -1);
    return strstr(message, words) || strcmp(error_code_name(error->code), words) == 0;
}

static bool judge_error(const ViewTest *test, Error *error, Buffer *report) {
    const Expectation *unmet = NULL;
    LIST_EACH(expectation, test->expectations)
        if (!unmet && (expectation->kind != EXPECT_ERROR || !error_says(error, expectation)))
            unmet = expectation;
    if (!unmet)
        return true;
    bool lacks_column =
        error->code == ERROR_UNKNOWN_COLUMN || (error->code == ERROR_MODEL && strstr(error->message, "column"));
    if (unmet->kind == EXPECT_ERROR) {
        Error other;
        error_at(&other, unmet->place, ERROR_REQUEST, "the request failed with another error, below");
        report_error(&other, report);
    }
    report_error(error, report);
    if (strstr(error->message, "and no functions"))
        buffer_add(report, "  note: tests call no remote functions; name their folder with --source NAME=udf:FOLDER\n");
    else if (lacks_column)
        buffer_add(report,
                   "  note: with no database, stored columns and keys come from the headings under \"given\"\n");
    return false;
}

static OutputPart find_part(const Output *output, const Expectation *expectation) {
    if (expectation->kind != EXPECT_OUTPUT)
        return output_find_part(output, expectation->kind == EXPECT_ROWS ? RESULT_ROWS : RESULT_TOTALS);
    for (size_t i = 0; i < output_part_count(output); i++) {
        OutputPart part = output_part(output, i);
        if (part.result->kind == RESULT_OUTPUT && names_match(part.result->name, expectation->text))
            return part;
    }
    return (OutputPart){0};
}

static bool find_column(const Result *result, Cell heading, size_t *position, Error *error) {
    g_autoptr(GString) names = g_string_new(NULL);
    *position = NO_COLUMN;
    LIST_EACH(column, result->columns) {
        if ((*position == NO_COLUMN ? names_match : names_equal)(column.name, heading.text))
            *position = column_index;
        g_string_append_printf(names, "%s%s", column_index ? ", " : "", column.name);
    }
    if (*position != NO_COLUMN)
        return true;
    error_at(error, heading.place, ERROR_UNKNOWN_COLUMN, "the answer has no column \"%s\"", heading.text);
    return error_hint(error, "it has %s", names->str);
}

static bool judge_rows(const Expectation *expectation, const Request *request, const Answer *answer, Arena *arena,
                       Buffer *report) {
    Error error;
    if (expectation->kind == EXPECT_ERROR) {
        error_at(&error, expectation->place, ERROR_REQUEST, "the request did not fail");
        return report_error(&error, report);
    }
    Output output = {.answer = answer};
    OutputPart part = find_part(&output, expectation);
    if (!part.result) {
        error_at(&error, expectation->place, ERROR_REQUEST, "the view has no output \"%s\"", expectation->text);
        return report_error(&error, report);
    }
    size_t *columns = ARENA_ARRAY(arena, size_t, expectation->grid.heading.cells.count);
    LIST_EACH(cell, expectation->grid.heading.cells)
        if (!find_column(part.result, cell, &columns[cell_index], &error))
            return report_error(&error, report);
    bool is_in_order = expectation->is_in_order || (expectation->kind == EXPECT_ROWS && request->order.count);
    return difference_report(expectation, part, columns, is_in_order, output_zone(&output), arena, report);
}

static bool run(const ViewTest *test, const GivenList layers[GIVEN_LAYERS], Coordinator *coordinator, World *world,
                Arena *arena, Buffer *report) {
    const AstProject *project = coordinator_project(coordinator);
    TestRequest request;
    Error error;
    if (!test_request_read(test, project, arena, &request, &error))
        return report_error(&error, report);
    world_fill(world, project, layers, request.root, arena);
    Inquiry inquiry = {.calls = &request.call, .count = 1, .goal = GOAL_ROWS};
    if (!coordinator_answer(coordinator, &inquiry, arena, &error))
        return judge_error(test, &error, report);
    if (inquiry.answers->statement.program->reads_now && !request.has_now) {
        error_at(&error, test->place, ERROR_REQUEST, "the answer depends on the current time");
        error_hint(&error, "set the clock with a line such as: now 2026-06-30 12:00");
        return report_error(&error, report);
    }
    bool has_passed = true;
    LIST_EACH(expectation, test->expectations)
        has_passed &= judge_rows(expectation, &request.call.request, inquiry.answers, arena, report);
    return has_passed;
}

bool view_test_run(const ViewTest *test, const GivenList layers[GIVEN_LAYERS], Coordinator *coordinator, World *world,
                   Buffer *report) {
    Arena *arena = arena_new();
    bool has_passed = run(test, layers, coordinator, world, arena, report);
    arena_free(arena);
    return has_passed;
}
