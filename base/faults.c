#include "base/faults.h"

const Error *faults_find(const Faults *faults, const Error *error) {
    LIST_EACH(known, faults->errors)
        if (strcmp(known->message, error->message) == 0)
            return known;
    return NULL;
}

const Error *faults_add(Faults *faults, const Error *error) {
    const Error *known = faults_are_full(faults) ? faults->errors.items[MOST_FAULTS] : faults_find(faults, error);
    if (known)
        return known;
    Error *copy = arena_copy(faults->arena, error, sizeof *error);
    if (faults->errors.count == MOST_FAULTS)
        error_set(copy, ERROR_TOO_LARGE, "there are more errors than these %d", MOST_FAULTS);
    LIST_PUSH(faults->arena, faults->errors, copy);
    return copy;
}
