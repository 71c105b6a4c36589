#include "engine/udf/connection.h"

#include "base/cancellation.h"

#include "engine/udf/function_list.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256 << 10, GLANCE_MILLIS = CANCELLATION_GLANCE_MICROS / 1000, LONGEST_MESSAGE = 800 };

void connection_close(Connection *connection) {
    if (!connection)
        return;
    close(connection->socket);
    if (connection->functions)
        arena_free(connection->functions->arena);
    g_string_free(connection->out, true);
    g_free(connection->in);
    g_free(connection);
}

bool connection_is_current(const Connection *connection) {
    return !connection->is_retired && connection->in_start == connection->in_end &&
           poll(&(struct pollfd){.fd = connection->socket, .events = POLLIN}, 1, 0) == 0;
}

/* A server that has stopped reading may still have said why, so a failure to send is left for the reading to find. */
static void send_some(Connection *connection) {
    GString *out = connection->out;
    ssize_t count =
        send(connection->socket, out->str + connection->sent, out->len - connection->sent, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count > 0)
        connection->sent += count;
    if (connection->sent == out->len || (count < 0 && errno != EAGAIN && errno != EINTR))
        out->len = connection->sent = 0;
}

/* Frames start at the front, so that their payloads are aligned. */
static void make_room(Connection *connection, size_t wanted) {
    if (connection->in_start) {
        connection->in_end -= connection->in_start;
        memmove(connection->in, connection->in + connection->in_start, connection->in_end);
        connection->in_start = 0;
    }
    if (wanted > connection->in_capacity) {
        connection->in_capacity = MAX(wanted, FIRST_CAPACITY);
        connection->in = g_realloc(connection->in, connection->in_capacity);
    }
}

static bool fill(Connection *connection, size_t wanted, int64_t deadline, const atomic_bool *cancelled, Error *error) {
    make_room(connection, wanted);
    while (connection->in_end < wanted) {
        if (connection->out->len)
            send_some(connection);
        int64_t left = deadline - g_get_monotonic_time();
        if (!may_go_on(cancelled, error))
            return false;
        if (left <= 0)
            return error_set(error, ERROR_UDF_TIMEOUT, "it did not answer in time");
        struct pollfd ready = {.fd = connection->socket, .events = POLLIN | (connection->out->len ? POLLOUT : 0)};
        if (poll(&ready, 1, (int)MIN(left / 1000 + 1, GLANCE_MILLIS)) <= 0 || ready.revents == POLLOUT)
            continue;
        /* Reading far past this frame would only mean moving the rest. */
        size_t most = MIN(connection->in_capacity, wanted + FIRST_CAPACITY / 64) - connection->in_end;
        ssize_t count = recv(connection->socket, connection->in + connection->in_end, most, MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
            return error_set(error, ERROR_UDF_LOST, "its server closed the connection");
        connection->in_end += MAX(count, 0);
    }
    return true;
}

bool connection_receive(Connection *connection, int64_t deadline, const atomic_bool *cancelled, Received *frame,
                        Error *error) {
    do {
        size_t length = 0;
        if (!fill(connection, UDF_HEAD_BYTES, deadline, cancelled, error))
            return false;
        if (!wire_read_head((const uint8_t *)connection->in, &frame->kind, &length))
            return error_set(error, ERROR_UDF_FAILED, "its server does not speak the UDF protocol");
        if (!fill(connection, UDF_HEAD_BYTES + length, deadline, cancelled, error))
            return false;
        frame->payload = (Text){connection->in + UDF_HEAD_BYTES, length};
        connection->in_start = UDF_HEAD_BYTES + length;
        connection->is_retired |= frame->kind == FRAME_RETIRED;
    } while (frame->kind == FRAME_RETIRED);
    if (frame->kind != FRAME_ERROR && frame->kind != FRAME_TIMEOUT)
        return true;
    return error_set(error, frame->kind == FRAME_ERROR ? ERROR_UDF_FAILED : ERROR_UDF_TIMEOUT, "%.*s",
                     (int)MIN(frame->payload.length, LONGEST_MESSAGE), frame->payload.bytes);
}

static bool greet(Connection *connection, const char *secret, int64_t deadline, const atomic_bool *cancelled,
                  Error *error) {
    Received frame;
    if (!connection_receive(connection, deadline, cancelled, &frame, error))
        return false;
    if (frame.kind != FRAME_HELLO || frame.payload.length != UDF_HELLO_BYTES ||
        memcmp(frame.payload.bytes, UDF_MAGIC, strlen(UDF_MAGIC)) != 0)
        return error_set(error, ERROR_UDF_FAILED, "it does not speak this version of the UDF protocol");
    uint8_t proof[UDF_PROOF_BYTES];
    wire_prove(secret, (const uint8_t *)frame.payload.bytes, proof);
    size_t start = wire_begin_frame(connection->out, FRAME_PROOF);
    g_string_append_len(connection->out, (const char *)proof, sizeof proof);
    wire_end_frame(connection->out, start);
    if (!connection_receive(connection, deadline, cancelled, &frame, error))
        return false;
    connection->functions = function_list_read(frame.kind == FRAME_FUNCTIONS ? frame.payload : text_of(""), error);
    return connection->functions != NULL;
}

Connection *connection_open(int socket, const char *secret, int64_t deadline, const atomic_bool *cancelled,
                            Error *error) {
    Connection *connection = g_new0(Connection, 1);
    connection->socket = socket;
    connection->out = g_string_new(NULL);
    if (greet(connection, secret, deadline, cancelled, error))
        return connection;
    connection_close(connection);
    return NULL;
}
