/* Reads members of JSON that came from outside, and so may be of any kind. */
#pragma once

#include "views/datum.h"

static inline bool datum_is_text(const Datum *datum, const char *text) {
    return datum->kind == DATUM_TEXT && strcmp(datum->text, text) == 0;
}

/* NULL unless `object` is a dictionary and that member is text. */
static inline const char *member_text(const Datum *object, const char *name) {
    const Datum *member = object->kind == DATUM_DICT ? datum_member(object, name) : NULL;
    return member && member->kind == DATUM_TEXT ? member->text : NULL;
}

/* Whether the member is this text, or a list that has it. */
static inline bool member_holds(const Datum *dictionary, const char *name, const char *text) {
    const Datum *member = datum_member(dictionary, name);
    if (!member || member->kind != DATUM_LIST)
        return member && datum_is_text(member, text);
    LIST_EACH(element, member->members)
        if (datum_is_text(element, text))
            return true;
    return false;
}
