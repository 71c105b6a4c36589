/* What the server offers. Each returns its result, or NULL for none. */
#pragma once

#include "views/lsp/positions.h"
#include "views/lsp/rpc.h"

/* diagnostics.c. With no document open, it clears them. */
void lsp_publish_diagnostics(Rpc *rpc, Workspace *workspace);

/* completion.c */
json_t *lsp_complete(const OpenDocument *document, Position position, Arena *arena);

/* lookup.c */
json_t *lsp_hover(const OpenDocument *document, Position position, Arena *arena);
json_t *lsp_define(const OpenDocument *document, Position position, Arena *arena);
