#include "base/budget.h"

enum { SMALL_REQUEST_BYTES = 4 << 20 };

void budget_charge(Budget *budget, size_t bytes) {
    for (; budget; budget = budget->parent)
        atomic_fetch_add_explicit(&budget->used, bytes, memory_order_relaxed);
}

bool budget_allows(const Budget *budget, size_t held, size_t more, Error *error) {
    for (; budget && (!budget->sharers || held + more > SMALL_REQUEST_BYTES); budget = budget->parent) {
        if (!budget->limit || atomic_load_explicit(&budget->used, memory_order_relaxed) + more <= budget->limit)
            continue;
        if (budget->sharers) {
            error_set(error, ERROR_TOO_MANY, "%s together need more than their %zu bytes of memory", budget->sharers,
                      budget->limit);
            return error_hint(error, "try again when a large query or download has ended");
        }
        error_set(error, ERROR_TOO_LARGE, "the query needs more than its %zu bytes of memory", budget->limit);
        return error_hint(error, "ask for fewer dimensions or roots, or add a filter");
    }
    return true;
}
