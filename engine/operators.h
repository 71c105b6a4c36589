/* Each runs one node, and through relation_of its inputs, and adds its rows to `parts`. */
#pragma once

#include "engine/relation.h"

bool run_scan(Worker *worker, const Plan *plan, PartList *parts);
/* Given a node of another kind, it applies the sieves that wait at it. */
bool run_pipeline(Worker *worker, const Plan *plan, PartList *parts);
bool run_join(Worker *worker, const Plan *plan, PartList *parts);
bool run_aggregate(Worker *worker, const Plan *plan, PartList *parts);
bool run_percentiles(Worker *worker, const Plan *plan, PartList *parts);
bool run_call(Worker *worker, const Plan *plan, PartList *parts);
bool run_sort(Worker *worker, const Plan *plan, PartList *parts);
bool run_window(Worker *worker, const Plan *plan, PartList *parts);
bool run_series(Worker *worker, const Plan *plan, PartList *parts);
