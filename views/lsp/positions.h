/* Between the parser's byte offsets and the protocol's lines and UTF-16 units, both from 0. The parser has dropped any
 * byte-order mark, which counts only where an open `document` holds it. That may be NULL. */
#pragma once

#include "views/lsp/workspace.h"

typedef struct {
    size_t line, character;
} Position;

/* Past the end of its line or of the file, it is at that end. */
size_t position_offset(const OpenDocument *document, const SourceFile *file, Position position);
/* Of a line and a column as an error has them: in characters, from 1. */
size_t position_offset_of_column(const SourceFile *file, size_t line, size_t column);
json_t *position_json(const OpenDocument *document, const SourceFile *file, size_t offset);
json_t *position_range(const OpenDocument *document, const SourceFile *file, size_t begin, size_t end);
/* The range of the token there. */
json_t *position_of_token(const Analysis *analysis, Place place);
