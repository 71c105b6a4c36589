#pragma once

#include "views/output/output.h"
#include "views/test/script.h"

/* Whether the result has just the expected rows, in the heading's columns. If not, the report says how it differs.
 * `columns` holds the result's position for each column of the heading. */
bool difference_report(const Expectation *expectation, OutputPart part, const size_t *columns, bool is_in_order,
                       const TimeZone *zone, Arena *arena, Buffer *report);
