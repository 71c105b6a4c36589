/* Asks the binder which columns a name could mean at one place in the text, for an editor. */
#pragma once

#include "compiler/compiler.h"

typedef struct {
    const char *name, *doc;
    Type type;
    bool is_measure;
    Place origin; /* the item that defines it, or for a stored column, its table's declaration */
} ColumnInScope;

typedef struct {
    bool is_reached;             /* the binder looked for a column there, or defined one */
    LIST(ColumnInScope) columns; /* in the order that they are searched */
    StringList inputs;           /* the FROM's names, unless one was written before a dot */
} ColumnScope;

/* `place` is where a name starts, inside `table` or `view`. Faults elsewhere in the query are passed over. */
ColumnScope compiler_probe(Model *model, const Catalog *catalog, const AstTable *table, const AstView *view,
                           Place place, Arena *arena);
