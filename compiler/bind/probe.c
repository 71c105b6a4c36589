#include "compiler/bind/probe.h"

#include "compiler/bind/expression.h"

/* A view may be expanded several times, and the first counts. */
static bool reaches(Probe *probe, Place place) {
    if (probe->scope.is_reached || place.file != probe->place.file || place.offset != probe->place.offset)
        return false;
    probe->scope.is_reached = true;
    return true;
}

static Place origin_of(const Probe *probe, const char *name) {
    const Place *origin = g_hash_table_lookup(probe->origins, name);
    return origin ? *origin : (Place){0};
}

static void offer(Probe *probe, FieldList fields) {
    LIST_EACH(field, fields) {
        ColumnInScope column = {arena_strdup(probe->arena, field.name), field.doc,
                                is_whole(field.expr) ? TYPE_INT : field.expr->type, field.is_measure,
                                origin_of(probe, field.name)};
        LIST_PUSH(probe->arena, probe->scope.columns, column);
    }
}

void probe_fields(Probe *probe, Place place, FieldList fields) {
    if (reaches(probe, place))
        offer(probe, fields);
}

void probe_name(Probe *probe, const Names *names, const AstExpr *name) {
    const From *from = names->from;
    if (!from || !reaches(probe, name->name.place))
        return;
    if (name->qualifier.text) {
        const Range *range = find_range(from, name->qualifier.text);
        if (range)
            offer(probe, range->relation.fields);
        return;
    }
    offer(probe, names->preferred);
    offer(probe, from->all.fields);
    offer(probe, names->aliases);
    LIST_EACH(range, from->ranges)
        if (range.name)
            LIST_PUSH(probe->arena, probe->scope.inputs, range.name);
}

void probe_stored_name(Probe *probe, const Table *table, Place place) {
    if (!reaches(probe, place))
        return;
    LIST_EACH(column, table->schema->columns)
        LIST_PUSH(probe->arena, probe->scope.columns,
                  (ColumnInScope){.name = arena_strdup(probe->arena, column.name), .type = table->types[column_index]});
}

void probe_note_origin(Probe *probe, const char *name, Place origin) {
    g_hash_table_insert(probe->origins, (char *)name, g_memdup2(&origin, sizeof origin));
}

void probe_note_item(Probe *probe, const AstItem *item, const Field *field, const Field *passed) {
    const AstExpr *subject = item->expr->kind == AST_AGGREGATE ? item->expr->operands.items[0] : item->expr;
    probe_note_origin(probe, field->name,
                      item->alias.text                      ? item->alias.place
                      : passed->name && !item->retyped.text ? origin_of(probe, passed->name)
                                                            : subject->place);
    probe_fields(probe, item->alias.place, (FieldList){.items = (Field *)field, .count = 1});
}
