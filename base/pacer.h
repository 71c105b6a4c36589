/* Long work calls this now and then, on its first thread and with no lock held. It may be kept waiting there. */
#pragma once

#include <stdbool.h>

typedef struct Pacer {
    void (*pace)(struct Pacer *pacer);
    bool has_no_spare_core; /* so helpers would only crowd other threads out */
} Pacer;

/* NULL is allowed. */
static inline void pacer_pace(Pacer *pacer) {
    if (pacer)
        pacer->pace(pacer);
}
