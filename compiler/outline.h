/* What a main can answer, whatever its parameters are. */
#pragma once

#include "compiler/compiler.h"

typedef struct {
    ResultColumn column;
    bool is_conditional; /* only some values of the parameters give it, with this type and kind */
} OutlineColumn;

typedef struct {
    const char *name; /* of an output */
    LIST(OutlineColumn) columns;
} OutlineResult;

typedef struct {
    const AstView *view;
    bool is_broken;              /* it does not fit the schemas, and nothing below is known */
    LIST(OutlineResult) results; /* the `return`, then the outputs */
    Type root_type;              /* TYPE_NULL if it reads no table with a root */
    bool always_needs_root;
} Outline;

/* Kept among the model's plans until a schema changes, and valid as long as `arena`. Fails only if a source cannot be
 * asked. */
const Outline *outline_of(Model *model, const Catalog *catalog, const AstView *view, Arena *arena, Error *error);
