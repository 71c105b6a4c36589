/* Memory that several queries draw on together. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

typedef struct Budget {
    _Atomic size_t used;
    size_t limit;          /* 0 for none */
    const char *sharers;   /* "this root's requests"; NULL if the budget is one request's own */
    struct Budget *parent; /* is charged too; or NULL */
} Budget;

/* A sum that wraps round is a refund. NULL is allowed. */
void budget_charge(Budget *budget, size_t bytes);
/* Whether a request that holds `held` bytes of the budget may take `more`. A shared budget that is spent still lets
 * small requests through. */
bool budget_allows(const Budget *budget, size_t held, size_t more, Error *error);
