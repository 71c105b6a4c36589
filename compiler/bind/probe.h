/* The binder's side of compiler/probe.h. These are called only if the compilation has a probe. */
#pragma once

#include "compiler/bind/binder.h"
#include "compiler/probe.h"

#include <glib.h>

typedef struct Probe {
    Place place;
    Arena *arena;
    ColumnScope scope;
    /* From the address of a field's name to a Place. A field that is passed on keeps that address. */
    GHashTable *origins;
} Probe;

/* The name at `place` is one of these. */
void probe_fields(Probe *probe, Place place, FieldList fields);
/* An AST_NAME is about to be looked up. */
void probe_name(Probe *probe, const Names *names, const AstExpr *name);
/* A name in one of a table's clauses. */
void probe_stored_name(Probe *probe, const Table *table, Place place);
void probe_note_origin(Probe *probe, const char *name, Place origin);
/* `passed` is the field that the item only names, if it does. */
void probe_note_item(Probe *probe, const AstItem *item, const Field *field, const Field *passed);
