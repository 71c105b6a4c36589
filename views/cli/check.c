#include "views/cli/command.h"
#include "views/output/output.h"

#include <stdio.h>

static void report(void *context, const Error *error) {
    size_t *count = context;
    if ((*count)++)
        fputc('\n', stderr);
    output_log_error(error);
}

static const char *counted(Arena *arena, size_t count, const char *noun) {
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

ExitStatus command_check(Command *command) {
    gboolean skips_data = false;
    const GOptionEntry options[] = {
        {"schema-only", 0, 0, G_OPTION_ARG_NONE, &skips_data, "Do not load the rows of SQLite and CSV tables", NULL},
        {0},
    };
    Syntax syntax = {.examples = "Example:\n  shasta check -p examples/ads\n", .options = {options}};
    if (!command_parse(command, &syntax))
        return EXIT_USAGE;
    Coordinator *coordinator = command_open_project_to_check(command);
    Arena *arena = command->arena;
    size_t error_count = 0;
    if (!coordinator_check(coordinator, skips_data ? CHECK_SCHEMAS : CHECK_DATA, report, &error_count)) {
        fprintf(stderr, "\n%s\n", counted(arena, error_count, "error"));
        return EXIT_FAULT;
    }
    const AstProject *project = coordinator_project(coordinator);
    const char *summary = arena_printf(arena, "ok: %s, %s\n", counted(arena, project->tables.count, "table"),
                                       counted(arena, project->views.count, "view"));
    return command_print(text_of(summary));
}
