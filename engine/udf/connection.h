/* One connection to a UDF server, for one thread at a time. Its functions never change. */
#pragma once

#include "base/functions/udf.h"
#include "udfserver/wire/wire.h"

#include <stdatomic.h>

typedef struct {
    int socket;
    const UdfList *functions;
    bool is_retired; /* its server has a newer version */
    GString *out;    /* frames to send, of which `sent` bytes have gone */
    size_t sent;
    char *in;
    size_t in_capacity, in_start, in_end;
} Connection;

/* Takes a connected socket, and greets the server. Fails with ERROR_UDF_LOST, or as the server says. */
Connection *connection_open(int socket, const char *secret, int64_t deadline, const atomic_bool *cancelled,
                            Error *error);
/* NULL is allowed. */
void connection_close(Connection *connection);
/* Of an idle one: whether the server has neither closed nor retired it. */
bool connection_is_current(const Connection *connection);

typedef struct {
    FrameKind kind;
    Text payload; /* aligned to 16, and good until the next frame */
} Received;

/* Sends what is in `out` while it waits for a frame that is no error. The deadline is on the monotonic clock, and
 * `cancelled` is optional. */
bool connection_receive(Connection *connection, int64_t deadline, const atomic_bool *cancelled, Received *frame,
                        Error *error);
