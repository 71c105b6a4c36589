/* A request, from its text to a printed plan. The first byte chooses the form: G for the GET form, with a line for each
 * NAME=VALUE; B for a batch; and any other for JSON. The rest of the first line names the view. */
#include "compiler/model.h"
#include "tests/fuzz/model.h"
#include "views/call.h"
#include "views/cursor.h"
#include "views/datum.h"
#include "views/http/query_string.h"

static bool compile_call(Model *model, Call call, Arena *arena, Error *error) {
    const char *timestamp = NULL;
    Statement statement;
    if (!cursor_begin(&call.request, call.cursor, arena, &timestamp, error))
        return false;
    /* The second time, it comes from the plan cache. */
    if (compile_and_print(model, &call.request, false, arena, &statement))
        g_assert_true(compile_and_print(model, &call.request, false, arena, &statement));
    return true;
}

static const Datum *read_get_form(Text text, const AstView *view, Arena *arena, Error *error) {
    UrlArgumentList arguments = {0};
    for (char *lines = arena_strndup(arena, text.bytes, text.length), *value; (value = strsep(&lines, "\n"));) {
        const char *name = strsep(&value, "=");
        if (value)
            LIST_PUSH(arena, arguments, (UrlArgument){name, value});
    }
    return query_string_fields(arguments, view, arena, error);
}

static bool read_and_compile(char form, const char *view, Text text, Arena *arena, Error *error) {
    Model *model = fresh_model(arena);
    const Datum *fields = form == 'G' ? read_get_form(text, model_find(model, view).view, arena, error)
                                      : datum_parse(arena, "the request", text, error);
    if (!fields)
        return false;
    if (form != 'B') {
        Call call;
        if (!call_read(fields, arena, &call, error))
            return false;
        call.request.view = view;
        return compile_call(model, call, arena, error);
    }
    CallList calls = {0};
    if (!call_read_batch(fields, arena, &calls, error))
        return false;
    LIST_EACH(call, calls)
        if (!compile_call(model, call, arena, error))
            return call_blame(call_index, error);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data, *end = memchr(text, '\n', size);
    if (!end || end == text || !g_utf8_validate_len(text + 1, end - text - 1, NULL))
        return 0;
    Arena *arena = arena_new();
    Error error = {0};
    const char *view = arena_strndup(arena, text + 1, end - text - 1);
    if (!read_and_compile(*text, view, (Text){end + 1, text + size - end - 1}, arena, &error))
        require_message(&error);
    arena_free(arena);
    return 0;
}
