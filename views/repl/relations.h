/* A project's tables and views, as the repl lists and describes them. */
#pragma once

#include "compiler/outline.h"
#include "views/coordinator.h"
#include "views/output/buffer.h"

/* One of the two is set. */
typedef struct {
    const char *name;
    const AstTable *table;
    const AstView *view;
} NamedRelation;

typedef LIST(NamedRelation) NamedRelationList;

NamedRelationList relations_of(const AstProject *project, Arena *arena);
/* Its results, of which a table has one. */
const Outline *relations_outline(Coordinator *coordinator, NamedRelation relation, Errand *errand, Arena *arena,
                                 Error *error);

void relations_list_tables(const AstProject *project, Arena *arena, Buffer *buffer);
void relations_list_views(const AstProject *project, Arena *arena, Buffer *buffer);
bool relations_describe(Coordinator *coordinator, const char *name, Errand *errand, Arena *arena, Buffer *buffer,
                        Error *error);
