#include "compiler/check.h"
#include "views/lsp/features.h"

enum { SEVERITY_ERROR = 1, SEVERITY_WARNING = 2 };

typedef struct {
    Analysis *analysis;
    json_t *by_uri; /* arrays of diagnostics */
} Report;

/* Reads the "file:line:column: " that a message starts with, and returns the rest. */
static const char *split_message(const Analysis *analysis, const char *message, Place *place) {
    LIST_EACH(file, analysis->project.files) {
        size_t length = strlen(file->name);
        if (!g_str_has_prefix(message, file->name) || message[length] != ':')
            continue;
        char *rest = NULL;
        size_t line = strtoul(message + length + 1, &rest, 10);
        size_t column = *rest == ':' ? strtoul(rest + 1, &rest, 10) : 0;
        if (line && column && g_str_has_prefix(rest, ": ")) {
            *place = (Place){file, position_offset_of_column(file, line, column)};
            return rest + 2;
        }
    }
    return message;
}

static json_t *list_for(json_t *by_uri, const char *uri) {
    if (!json_object_get(by_uri, uri))
        json_object_set_new(by_uri, uri, json_array());
    return json_object_get(by_uri, uri);
}

/* `place`, if it has a file, is used instead of the error's own. With neither, it goes atop the first open document. */
static void add_diagnostic(Report *report, const Error *error, Place place) {
    const Analysis *analysis = report->analysis;
    const Workspace *workspace = analysis->workspace;
    Place own = {0};
    const char *fact = split_message(analysis, error->message, &own);
    place = place.file ? place : own;
    const char *uri = place.file ? workspace_uri(workspace, place.file, analysis->arena)
                                 : ((OpenDocument *)workspace->documents->pdata[0])->uri;
    json_t *range =
        place.file ? position_of_token(analysis, place) : position_range(NULL, &(SourceFile){"", "", 0}, 0, 0);
    const char *message = *error->hint ? arena_printf(analysis->arena, "%s\nhint: %s", fact, error->hint) : fact;
    json_array_append_new(list_for(report->by_uri, uri),
                          json_pack("{so si ss ss so}", "range", range, "severity",
                                    check_is_outage(error) ? SEVERITY_WARNING : SEVERITY_ERROR, "code",
                                    error_code_name(error->code), "source", "shasta", "message", rpc_string(message)));
}

/* An outage is shown once, at its source. */
static void keep_fault(void *faults, const Error *error) {
    if (!check_is_outage(error))
        faults_add(faults, error);
}

static void diagnose(Workspace *workspace, json_t *by_uri) {
    Arena *arena = arena_new();
    Analysis *analysis = analysis_read(workspace, NULL, (Text){0}, arena);
    analysis_prepare(analysis);
    compiler_check(analysis->model, &analysis->schemas->catalog,
                   &(CheckListener){.on_error = keep_fault, .context = &analysis->faults});
    Report report = {analysis, by_uri};
    LIST_EACH(fault, analysis->faults.errors)
        add_diagnostic(&report, fault, (Place){0});
    LIST_EACH(source, analysis->project.sources)
        if (analysis->schemas->troubles[source_index])
            add_diagnostic(&report, analysis->schemas->troubles[source_index], source->name.place);
    arena_free(arena);
}

void lsp_publish_diagnostics(Rpc *rpc, Workspace *workspace) {
    json_auto_t *by_uri = json_object(), *versions = json_object();
    if (workspace->documents->len)
        diagnose(workspace, by_uri);
    for (size_t i = 0; i < workspace->documents->len; i++) {
        const OpenDocument *document = workspace->documents->pdata[i];
        list_for(by_uri, document->uri);
        json_object_set_new(versions, document->uri, json_integer(document->version));
    }
    GHashTableIter blamed;
    g_hash_table_iter_init(&blamed, workspace->blamed);
    for (void *uri; g_hash_table_iter_next(&blamed, &uri, NULL); g_hash_table_iter_remove(&blamed))
        list_for(by_uri, uri);
    const char *uri;
    json_t *list;
    json_object_foreach(by_uri, uri, list) {
        if (json_array_size(list))
            g_hash_table_add(workspace->blamed, g_strdup(uri));
        rpc_notify(
            rpc, "textDocument/publishDiagnostics",
            json_pack("{ss sO* sO}", "uri", uri, "version", json_object_get(versions, uri), "diagnostics", list));
    }
    workspace->has_changed = false;
}
