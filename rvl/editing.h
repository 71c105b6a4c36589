/* What an editor asks of text that is still being typed. */
#pragma once

#include "rvl/parse.h"

/* The text as the parser sees it, and as places count it: with no byte-order mark, and \n at each line's end. */
SourceFile *rvl_source_file(Arena *arena, const char *name, Text text);

/* A name, keyword or parameter. The texts of other tokens are as written, or "" where there is none. */
typedef struct {
    const char *text; /* without quotes or $; NULL if there is no word there */
    size_t begin, end;
    bool is_parameter;
    const char *qualifier;      /* what stands before its dot, or NULL */
    const char *before, *after; /* the tokens around it and its qualifier */
} RvlWord;

/* The one that holds the offset, or ends at it. */
RvlWord rvl_word_at(Arena *arena, const SourceFile *file, size_t offset);
/* Of the token that starts there, within its line. */
size_t rvl_token_end(Arena *arena, const SourceFile *file, size_t offset);
/* The name, in double quotes if it needs them. */
const char *rvl_written_name(Arena *arena, const char *name);

/* Parses a half-typed declaration, by supplying the tokens that it lacks and dropping those that are in the way. The
 * word at `*kept` stays, and `*kept` follows it into the project's one file. */
bool rvl_mend(Arena *arena, const char *text, size_t *kept, AstProject *project);
