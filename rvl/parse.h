/* RVL text to syntax trees. The text is copied into the arena, so that places outlive the caller's buffer. */
#pragma once

#include "base/faults.h"
#include "rvl/ast.h"

/* No tree is deeper than this, so that walking one recursively is safe. */
enum { RVL_MOST_NESTING = 200 };
/* Parameters of one view, and named queries of one. Each is compared with the others. */
enum { RVL_MOST_LOCAL_NAMES = 1000 };
/* Of one file, query or expression. */
enum { RVL_MOST_BYTES = 4 << 20 };

/* Adds one file's declarations to `project`, or none if it has an error. */
bool rvl_parse_file(Arena *arena, const char *name, Text text, AstProject *project, Error *error);
/* Likewise, but after an error it goes on at the next declaration, and adds the broken one with its `fault`. */
void rvl_add_file(Arena *arena, const char *name, Text text, AstProject *project, Faults *faults);

/* An editor's text, which stands in for a file that may not exist yet. */
typedef struct {
    const char *path;
    Text text;
} UnsavedFile;

typedef LIST(UnsavedFile) UnsavedFileList;

/* Reads every .rvl file under the folder, in the order of their paths, passing over hidden files and folders. */
AstProject rvl_read_folder(Arena *arena, const char *folder, UnsavedFileList unsaved, Faults *faults);
/* The paths of the files that it would read, were they to end in `extension`. Finding none is an error. */
bool rvl_list_files(Arena *arena, const char *folder, const char *extension, StringList *paths, Error *error);
/* Up to one byte more than RVL_MOST_BYTES. With no path, of standard input. */
bool rvl_read_file(Arena *arena, const char *path, Text *text, Error *error);
/* A copy that is valid UTF-8, with no byte-order mark, and whose lines end in \n. */
const SourceFile *rvl_read_source(Arena *arena, const char *name, Text text, Error *error);
/* A text that changes when one of those files is saved, added or removed. */
const char *rvl_folder_version(Arena *arena, const char *folder);
AstQuery *rvl_parse_query(Arena *arena, const char *name, Text text, Error *error);
AstExpr *rvl_parse_expression(Arena *arena, const char *name, Text text, Error *error);
