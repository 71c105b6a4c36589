/* One project in the editor: its folder, with the open documents laid over it. */
#pragma once

#include "rvl/parse.h"
#include "views/lsp/schemas.h"

#include <jansson.h>

typedef struct Workspace Workspace;

typedef struct {
    char *uri, *path;
    GString *text;
    json_int_t version;
    Workspace *workspace; /* NULL, like `path`, if it is no file */
} OpenDocument;

struct Workspace {
    ProjectOptions options;
    Schemas *schemas;
    GPtrArray *documents;
    GHashTable *blamed; /* the URIs that the editor shows diagnostics for */
    bool has_changed;   /* since they were sent */
};

/* The folder of a file's project: the outermost one, within `root`, that has .rvl files of its own. With no root, the
 * search ends at the first that has none. */
char *workspace_folder_of(const char *path, const char *root);
bool path_is_within(const char *path, const char *folder);

Workspace *workspace_new(const char *folder, const ProjectOptions *options, const Background *background);
void workspace_free(Workspace *workspace);
/* NULL if the file is not open. */
const OpenDocument *workspace_document(const Workspace *workspace, const SourceFile *file);
const char *workspace_uri(const Workspace *workspace, const SourceFile *file, Arena *arena);

/* The project at one moment. It lasts as long as its arena. */
typedef struct {
    Arena *arena;
    Workspace *workspace;
    Faults faults;
    AstProject project;
    Model *model; /* these two after analysis_prepare */
    SchemaView *schemas;
} Analysis;

/* `edited`, which may be NULL, is read as `text`. */
Analysis *analysis_read(Workspace *workspace, const OpenDocument *edited, Text text, Arena *arena);
void analysis_prepare(Analysis *analysis);
