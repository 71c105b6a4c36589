/* The names that may stand at one place in a document. Completion offers them, and the others look the word up there.
 */
#pragma once

#include "rvl/editing.h"
#include "views/lsp/workspace.h"

/* With the protocol's numbers for the nearest kinds of completion item. */
typedef enum {
    SYMBOL_FUNCTION = 3,
    SYMBOL_DIMENSION = 5,
    SYMBOL_PARAMETER = 6,
    SYMBOL_VIEW = 7,
    SYMBOL_SOURCE = 9,
    SYMBOL_MEASURE = 12,
    SYMBOL_KEYWORD = 14,
    SYMBOL_INPUT = 18,
    SYMBOL_TABLE = 22,
} SymbolKind;

typedef struct {
    SymbolKind kind;
    const char *name;
    const char *detail; /* "DECIMAL measure" */
    const char *doc;    /* or NULL */
    Place origin;       /* or nowhere */
} Symbol;

typedef LIST(Symbol) SymbolList;

/* A word, and the declaration that it is in: the last to start before it. */
typedef struct {
    Analysis *analysis;
    RvlWord word;
    Place place;
    AstTable *table;
    AstView *view;
    size_t next_name; /* the offset of the next declaration's name, or the file's length */
} Site;

/* False if there is no word there. */
bool site_find(Analysis *analysis, const OpenDocument *document, size_t offset, Site *site);
/* Prepares the analysis. Of two with one name, the first is the one that the word would mean. */
SymbolList site_symbols(const Site *site);
