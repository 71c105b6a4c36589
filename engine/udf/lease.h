/* One query's use of a source. It keeps one connection, and so sees one version of the functions. */
#pragma once

#include "engine/udf/connection.h"
#include "engine/udf/source.h"

typedef struct Lease {
    UdfSource *source;
    LIST(const UdfSignature *) needed;
    const atomic_bool *cancelled; /* optional */
    Connection *connection;       /* NULL until it is taken, and once it is given back */
    size_t server;
    int64_t patience; /* for each answer, in microseconds */
} Lease;

/* Takes a connection that has the needed functions. If none has, ERROR_SCHEMA_CHANGED. */
bool lease_take(Lease *lease, Error *error);
/* `failure` is ERROR_NONE if the connection is fit for more. */
void lease_give_back(Lease *lease, ErrorCode failure);
