/* A plan as SQL for PostgreSQL or Trino. */
#pragma once

#include "compiler/plan.h"

typedef struct {
    const char *text;
    StringList parameters; /* $1, $2… in text form; a NULL pointer for NULL */
    bool shuns_nested_loops;
} SqlQuery;

/* A PLAN_REMOTE, for its store to run. The request's values are parameters, if the dialect has them. The SELECT has the
 * plan's columns in order; in Trino, a plan with none gets one to ignore. */
bool sql_for_store(const Plan *plan, const Arguments *arguments, Arena *arena, SqlQuery *query, Error *error);
/* For people: a statement for each result, with its column names, and values as quoted literals. */
const char *sql_for_people(const Program *program, const Arguments *arguments, SqlDialect dialect, Arena *arena,
                           Error *error);
/* As sql_for_people, for a PLAN_REMOTE, and with no semicolon. */
const char *sql_for_plan(const Plan *plan, const Arguments *arguments, Arena *arena, Error *error);

/* "totals", "output by_region" */
const char *result_title(const Result *result, Arena *arena);
