/* A result's rows as a plan, before they are sorted and cut. */
#pragma once

#include "compiler/bind/merge.h"

/* `fields` and `order` are over the plan's columns. */
typedef struct {
    Plan *plan;
    ColumnList dimensions; /* on which its rows are unique */
    FieldList fields;
    SortKeyList order;
} Shaped;

bool shaped_from_merge(Compilation *compilation, const Rel *merge, FieldList fields, SortKeyList order, Shaped *shaped);
/* `limit` and `offset` may be NULL. The result stays where it is until another is added. */
Result *shaped_add_result(Compilation *compilation, ResultKind kind, const char *name, const Shaped *shaped,
                          const Expr *limit, const Expr *offset);
/* One row of one INT. */
Shaped shaped_count(Compilation *compilation, const Shaped *shaped);
