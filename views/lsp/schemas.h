/* The stores' tables and functions, for a compiler that must not wait. A thread for each source does the asking, and
 * the answers are remembered. Only URLs that have been saved are opened: a half-typed one may name any host. */
#pragma once

#include "views/coordinator.h"

#include <glib.h>

typedef struct Schemas Schemas;

typedef struct {
    int news;             /* an eventfd, written when an answer comes late or has changed */
    GThreadPool *closers; /* frees the arenas pushed to it, since a store may be slow to close */
} Background;

/* Borrows both. */
Schemas *schemas_new(const ProjectOptions *options, const Background *background);
void schemas_free(Schemas *schemas);
/* Has each answer checked again when it is next used. */
void schemas_doubt(Schemas *schemas);

typedef struct {
    Catalog catalog;        /* fails with ERROR_STORE_UNREACHABLE wherever a source has given no answer */
    const Error **troubles; /* by source: why that was, or NULL */
} SchemaView;

/* For a project that may differ from the saved one. Its arena must be freed before the next call. */
SchemaView *schemas_view(Schemas *schemas, const AstProject *project, Arena *arena);
