/* `query`, `sql` and `explain`: one request, taken as far as each needs. */
#include "compiler/print/sql.h"
#include "views/cli/request_flags.h"
#include "views/output/escape.h"
#include "views/output/output.h"

#include <stdio.h>
#include <unistd.h>

static bool ask(Command *command, const RequestFlags *flags, Goal goal, Call *call, Answer *answer, Error *error) {
    Coordinator *coordinator = command_open_project(command, error);
    if (!coordinator || !request_flags_make_call(command, flags, coordinator_project(coordinator), call, error))
        return false;
    Inquiry inquiry = {call, 1, goal, .errand = NULL};
    if (coordinator_answer(coordinator, &inquiry, command->arena, error)) {
        *answer = *inquiry.answers;
        return true;
    }
    if (error->code == ERROR_UNKNOWN_VIEW && call->request.view && !g_str_has_prefix(error->hint, "did you mean"))
        error_hint(error, "to run a table, a view or a query that is not a main, put -e before it");
    return false;
}

static ExitStatus print_and_free(Buffer *buffer) {
    if (buffer->length && buffer->bytes[buffer->length - 1] != '\n')
        buffer_add_byte(buffer, '\n');
    ExitStatus status = command_print((Text){buffer->bytes, buffer->length});
    g_free(buffer->bytes);
    return status;
}

static ExitStatus print_document(Document *document) {
    enum { PIECE_BYTES = 64 << 10 };
    Buffer piece = {0};
    ExitStatus status = EXIT_DONE;
    for (bool has_more = true; has_more && status == EXIT_DONE; piece.length = 0) {
        has_more = document_read(document, PIECE_BYTES, &piece);
        status = command_print((Text){piece.bytes, piece.length});
    }
    g_free(piece.bytes);
    return status;
}

ExitStatus command_query(Command *command) {
    static const char examples[] =
        "Examples:\n"
        "  shasta query traffic --root 1 --param first=2026-06-01 --param last=2026-06-29 -c day:week,clicks\n"
        "  shasta query orders --all-roots -c region,revenue --where 'revenue > 100' --order=-revenue --limit 10\n"
        "  shasta query traffic --request request.json --format json\n"
        "  shasta query -e 'SELECT device, clicks FROM keyword_stats' --root 1\n";
    char *format_name = NULL;
    const GOptionEntry options[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format_name, "table (on a terminal), csv (elsewhere), json or jsonl",
         "FORMAT"},
        {0},
    };
    RequestFlags flags = {0};
    if (!request_flags_parse(command, options, examples, &flags))
        return EXIT_USAGE;
    const Format *format = output_find_format(format_name ? format_name : isatty(STDOUT_FILENO) ? "table" : "csv");
    if (!format)
        return command_misused(command, "--format must be table, json, csv or jsonl, not \"%s\"", format_name);
    Call call;
    Answer answer;
    Error error;
    if (!ask(command, &flags, GOAL_ROWS, &call, &answer, &error))
        return command_failed(&error);
    Output output = {&answer, call.numbers_as_strings, document_new(command->arena)};
    format->write(&output);
    if (!format->is_whole && output_find_part(&output, RESULT_OUTPUT).result)
        fprintf(stderr, "note: %s has no place for the view's outputs; --format json or table shows them\n",
                format->name);
    return print_document(output.document);
}

ExitStatus command_sql(Command *command) {
    static const char examples[] = "Example:\n"
                                   "  shasta sql orders --root 1 -c region,revenue | psql shop\n";
    char *dialect = NULL;
    const GOptionEntry options[] = {
        {"dialect", 0, 0, G_OPTION_ARG_FILENAME, &dialect, "postgresql, the only one so far", "NAME"},
        {0},
    };
    RequestFlags flags = {0};
    if (!request_flags_parse(command, options, examples, &flags))
        return EXIT_USAGE;
    if (dialect && strcmp(dialect, "postgresql") != 0 && strcmp(dialect, "postgres") != 0)
        return command_misused(command, "the dialect \"%s\" is not supported; the only one is postgresql", dialect);
    Call call;
    Answer answer;
    Error error;
    if (!ask(command, &flags, GOAL_SQL, &call, &answer, &error))
        return command_failed(&error);
    const char *sql = sql_for_people(answer.statement.program, &answer.statement.arguments, command->arena, &error);
    if (!sql)
        return command_failed(&error);
    Buffer buffer = {0};
    buffer_add(&buffer, sql);
    return print_and_free(&buffer);
}

ExitStatus command_explain(Command *command) {
    static const char examples[] = "Example:\n"
                                   "  shasta explain orders --root 1 -c region,revenue --analyze\n";
    gboolean analyzes = false;
    const GOptionEntry options[] = {
        {"analyze", 0, 0, G_OPTION_ARG_NONE, &analyzes, "Run it, and add each step's rows and time", NULL},
        {0},
    };
    RequestFlags flags = {0};
    if (!request_flags_parse(command, options, examples, &flags))
        return EXIT_USAGE;
    Call call;
    Answer answer;
    Error error;
    if (!ask(command, &flags, analyzes ? GOAL_PROFILE : GOAL_PLAN, &call, &answer, &error))
        return command_failed(&error);
    const Statement *statement = &answer.statement;
    Buffer buffer = {0};
    escape_string(escape_terminal_lines, &buffer,
                  explain_program(statement->program, &statement->arguments, answer.profiles, command->arena));
    return print_and_free(&buffer);
}
