/* What both documents say of a view. Each json_t is a new reference. */
#pragma once

#include "compiler/outline.h"
#include "views/describe/describe.h"

#include <jansson.h>

typedef LIST(const Outline *) OutlineList;

/* In the project's order. */
bool facts_of_views(Coordinator *coordinator, const Grant *grant, Errand *errand, Arena *arena, OutlineList *outlines,
                    Error *error);
/* It need not be a main. */
const Outline *facts_of_view(Coordinator *coordinator, const AstView *view, Errand *errand, Arena *arena, Error *error);

/* Whether the token gives the value, so that the caller cannot. */
bool facts_is_pinned(const Grant *grant, const AstParam *param);
bool facts_is_required(const AstParam *param);
/* As a request would spell it; NULL if there is none, or it is computed. */
json_t *facts_default(const AstParam *param);
/* Of a COLUMN parameter. */
json_t *facts_choices(const AstParam *param);
/* Those that are not finer than the type, ending with NULL. */
const char *const *facts_grains(Type type);
/* "decimal" */
json_t *facts_type(Type type);

/* As JSON, for a message. */
const char *facts_spell(const json_t *value, Arena *arena);
/* Takes the document. */
void facts_write(json_t *document, Buffer *buffer);
