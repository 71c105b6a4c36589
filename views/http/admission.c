#include "views/http/admission.h"

#include "base/locks.h"

#include <string.h>

enum { FEW_REQUESTS = 4 };

struct Admission {
    AdmissionLimits limits;
    Budget budget;
    pthread_mutex_t lock; /* guards what follows, and the tenants' counts */
    GTree *tenants;       /* by root. Callers choose the keys, so no hash table. */
    size_t in_flight;
};

static int compare_roots(const void *a, const void *b) {
    return strcmp(a, b);
}

Admission *admission_new(AdmissionLimits limits) {
    Admission *admission = g_new(Admission, 1);
    *admission = (Admission){.limits = limits,
                             .budget = {.limit = limits.bytes, .sharers = "the server's requests"},
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .tenants = g_tree_new(compare_roots)};
    return admission;
}

void admission_free(Admission *admission) {
    g_tree_destroy(admission->tenants);
    pthread_mutex_destroy(&admission->lock);
    g_free(admission);
}

static void release_tenant(void *handle) {
    Tenant *tenant = handle;
    LOCKED(&tenant->admission->lock);
    if (--tenant->references)
        return;
    g_tree_remove(tenant->admission->tenants, tenant->root);
    g_free(tenant);
}

Tenant *admission_tenant(Admission *admission, const char *root, Arena *arena) {
    LOCKED(&admission->lock);
    Tenant *tenant = g_tree_lookup(admission->tenants, root);
    if (!tenant) {
        tenant = g_malloc(sizeof *tenant + strlen(root) + 1);
        *tenant = (Tenant){{0, admission->limits.bytes_for_a_root, "this root's requests", &admission->budget},
                           .admission = admission};
        g_tree_insert(admission->tenants, memcpy(tenant->root, root, strlen(root) + 1), tenant);
    }
    tenant->references++;
    arena_on_free(arena, release_tenant, tenant);
    return tenant;
}

static void leave(void *handle) {
    Tenant *tenant = handle;
    LOCKED(&tenant->admission->lock);
    tenant->in_flight--;
    tenant->admission->in_flight--;
}

bool admission_enter(Tenant *tenant, Arena *arena, Error *error) {
    Admission *admission = tenant->admission;
    LOCKED(&admission->lock);
    bool has_its_share = tenant->in_flight >= admission->limits.requests_for_a_root;
    /* The last quarter of the places is for roots that hold few. */
    size_t places =
        admission->limits.requests - (tenant->in_flight < FEW_REQUESTS ? 0 : admission->limits.requests / 4);
    if (has_its_share || admission->in_flight >= places) {
        error_set(error, ERROR_TOO_MANY, "%s already has %zu queries in flight, which is its limit",
                  has_its_share ? "this root" : "the server", has_its_share ? tenant->in_flight : admission->in_flight);
        return error_hint(error, "try again shortly, and send a dashboard's requests as one batch");
    }
    tenant->in_flight++;
    admission->in_flight++;
    arena_on_free(arena, leave, tenant);
    return true;
}

AdmissionStatistics admission_statistics(Admission *admission) {
    LOCKED(&admission->lock);
    return (AdmissionStatistics){admission->in_flight, admission->budget.used};
}
