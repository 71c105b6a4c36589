/* How many requests may be in flight, and how much memory they may hold, overall and for each root. */
#pragma once

#include "base/arena.h"
#include "base/budget.h"

typedef struct {
    size_t requests, requests_for_a_root;
    size_t bytes, bytes_for_a_root;
} AdmissionLimits;

typedef struct Admission Admission;

/* It lasts while one of its requests does. */
typedef struct {
    Budget budget;
    Admission *admission;
    size_t references, in_flight;
    char root[];
} Tenant;

Admission *admission_new(AdmissionLimits limits);
void admission_free(Admission *admission);

/* Holds the tenant until `arena` is freed. */
Tenant *admission_tenant(Admission *admission, const char *root, Arena *arena);
/* Counts one more request of the tenant as in flight until `arena` is freed, or fails with ERROR_TOO_MANY. */
bool admission_enter(Tenant *tenant, Arena *arena, Error *error);

typedef struct {
    size_t in_flight, bytes;
} AdmissionStatistics;

AdmissionStatistics admission_statistics(Admission *admission);
