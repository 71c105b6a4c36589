#include "views/request_hash.h"

#include <glib.h>
#include <xxhash.h>

static uint64_t with_number(uint64_t hash, uint64_t number) {
    number = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&number, sizeof number, hash);
}

static uint64_t with_text(uint64_t hash, const char *text) {
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) + 1 : 0, hash);
}

static uint64_t with_names(uint64_t hash, StringList names) {
    LIST_EACH(name, names)
        hash = with_text(hash, name);
    return with_number(hash, names.count);
}

/* An empty dictionary is as good as none. */
static uint64_t hash_datum(const Datum *datum) {
    if (!datum)
        return 0;
    if (datum->kind != DATUM_LIST && datum->kind != DATUM_DICT)
        return with_text(0, datum->kind == DATUM_NULL ? NULL : datum->text);
    uint64_t hash = datum->kind == DATUM_LIST;
    LIST_EACH(member, datum->members)
        hash = datum->kind == DATUM_LIST ? with_number(hash, hash_datum(member))
                                         : hash + with_text(hash_datum(member), member->key);
    return hash;
}

static uint64_t hash_roots(const Datum *root) {
    if (!root || root->kind != DATUM_LIST)
        return hash_datum(root);
    uint64_t hash = 0;
    LIST_EACH(member, root->members)
        hash += hash_datum(member);
    return hash;
}

static uint64_t with_filter(uint64_t hash, const Filter *filter) {
    hash = with_text(with_text(with_number(hash, filter->kind), filter->column), filter->op);
    LIST_EACH(operand, filter->operands)
        hash = with_filter(hash, operand);
    return with_number(with_number(hash, hash_datum(filter->value)), filter->operands.count);
}

static uint64_t with_source(uint64_t hash, Place place) {
    return with_text(hash, place.file ? place.file->text : NULL);
}

uint64_t request_hash(const Request *request) {
    const char *texts[] = {request->view,          time_zone_name(request->clock.zone),
                           request->fill.column,   request->compare.column,
                           request->compare.shift, request->top.column,
                           request->top.by};
    const Datum *values[] = {request->params, request->fill.ends[0], request->fill.ends[1], request->top.count,
                             request->top.other};
    uint64_t hash = with_number(hash_roots(request->root), request->all_roots | request->subtotals << 1 |
                                                               request->clock.week_starts_on_sunday << 2);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        hash = with_text(hash, texts[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        hash = with_number(hash, hash_datum(values[i]));
    hash = with_names(with_names(hash, request->columns), request->order);
    LIST_EACH(filter, request->filters)
        hash = with_filter(hash, filter);
    LIST_EACH(where, request->wheres)
        hash = with_source(hash, where->place);
    return request->query ? with_source(hash, request->query->place) : hash;
}
