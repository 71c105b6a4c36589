/* A request, from its text to a printed plan. The first line names the view, and the rest is JSON. */
#include "tests/fuzz/model.h"
#include "views/call.h"
#include "views/cursor.h"
#include "views/datum.h"

static void compile_call(Model *model, const char *view, const Datum *fields, Arena *arena) {
    Call call;
    Error error = {0};
    const char *timestamp = NULL;
    Statement statement;
    if (!call_read(fields, arena, &call, &error)) {
        require_message(&error);
        return;
    }
    call.request.view = view;
    if (!cursor_begin(&call.request, NULL, arena, &timestamp, &error))
        require_message(&error);
    /* The second time, it comes from the plan cache. */
    else if (compile_and_print(model, &call.request, false, arena, &statement))
        g_assert_true(compile_and_print(model, &call.request, false, arena, &statement));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *end = memchr(text, '\n', size);
    if (!end || !g_utf8_validate_len(text, end - text, NULL))
        return 0;
    Arena *arena = arena_new();
    Error error = {0};
    const Datum *fields = datum_parse(arena, "the request", (Text){end + 1, text + size - end - 1}, &error);
    if (fields)
        compile_call(fresh_model(arena), arena_strndup(arena, text, end - text), fields, arena);
    else
        require_message(&error);
    arena_free(arena);
    return 0;
}
