/* The errors of work that goes on after the first. */
#pragma once

#include "base/error.h"
#include "base/list.h"

enum { MOST_FAULTS = 500 };

/* Start with {.arena = arena}. */
typedef struct {
    Arena *arena;
    LIST(const Error *) errors;
} Faults;

/* The one with the same message, or NULL. */
const Error *faults_find(const Faults *faults, const Error *error);
/* Returns the copy that it keeps, one for each message. Past the limit, one last error stands for all the rest. */
const Error *faults_add(Faults *faults, const Error *error);

/* Whether looking for more is of no use. */
static inline bool faults_are_full(const Faults *faults) {
    return faults->errors.count > MOST_FAULTS;
}

/* Fails with a fault that is known already, so that whoever gathers errors sees nothing new. NULL is no fault. */
static inline bool is_free_of(const Error *fault, Error *error) {
    if (fault)
        *error = *fault;
    return !fault;
}
