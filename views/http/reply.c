#include "views/http/reply.h"

#include "base/cancellation.h"
#include "base/decimal.h"
#include "views/http/accept.h"
#include "views/output/gzip.h"

enum { PIECE_BYTES = 128 << 10, LEAST_BYTES_TO_ZIP = 2 << 10 };

typedef struct {
    Exchange *exchange;
    Gzip *gzip; /* or NULL */
    Buffer plain, zipped;
    Text unsent;
    bool has_more;
} Stream;

static void free_buffers(void *handle) {
    Stream *stream = handle;
    g_free(stream->plain.bytes);
    g_free(stream->zipped.bytes);
}

static void read_piece(Stream *stream) {
    stream->plain.length = 0;
    stream->has_more = document_read(stream->exchange->document, PIECE_BYTES, &stream->plain);
    stream->unsent = (Text){stream->plain.bytes, stream->plain.length};
}

static void zip_piece(Stream *stream) {
    if (!stream->gzip)
        return;
    stream->zipped.length = 0;
    gzip_add(stream->gzip, stream->unsent, !stream->has_more, &stream->zipped);
    stream->unsent = (Text){stream->zipped.bytes, stream->zipped.length};
}

/* Spelling a long answer is heavy work too, so each piece waits for its tenant's turn. */
static bool take_turn(Exchange *exchange, Error *error) {
    return may_go_on(exchange->errand.cancelled, error) &&
           errand_enter(&exchange->errand, coordinator_cores(exchange->coordinator), error);
}

static void leave_turn(Exchange *exchange) {
    lane_leave(coordinator_cores(exchange->coordinator), exchange->errand.tenant);
}

static ssize_t fill_chunk(void *context, uint64_t position G_GNUC_UNUSED, char *room, size_t size) {
    Stream *stream = context;
    while (!stream->unsent.length) {
        if (!stream->has_more)
            return MHD_CONTENT_READER_END_OF_STREAM;
        Error error;
        if (!take_turn(stream->exchange, &error))
            return MHD_CONTENT_READER_END_WITH_ERROR;
        read_piece(stream);
        zip_piece(stream);
        leave_turn(stream->exchange);
    }
    size = MIN(size, stream->unsent.length);
    memcpy(room, stream->unsent.bytes, size);
    stream->unsent = (Text){stream->unsent.bytes + size, stream->unsent.length - size};
    stream->exchange->sent_bytes += size;
    return (ssize_t)size;
}

/* Without chunks, only a length lets the client tell a cut answer from a whole one. So it is spelt twice. */
static uint64_t measure(const Stream *stream, Error *error) {
    Document rest = *stream->exchange->document;
    Buffer piece = {0};
    uint64_t length = stream->unsent.length;
    for (bool has_more = true; has_more; length += piece.length) {
        if (!take_turn(stream->exchange, error)) {
            length = MHD_SIZE_UNKNOWN;
            break;
        }
        piece.length = 0;
        has_more = document_read(&rest, PIECE_BYTES, &piece);
        leave_turn(stream->exchange);
    }
    g_free(piece.bytes);
    return length;
}

/* Fails only if it is cancelled while it measures a long answer. */
static struct MHD_Response *make_response(Exchange *exchange, Error *error) {
    Stream *stream = ARENA_NEW(exchange->arena, Stream);
    stream->exchange = exchange;
    arena_on_free(exchange->arena, free_buffers, stream);
    read_piece(stream);
    if (stream->unsent.length >= LEAST_BYTES_TO_ZIP && exchange->takes_chunks &&
        accept_quality(exchange_header(exchange, MHD_HTTP_HEADER_ACCEPT_ENCODING), text_of("gzip")) > 0) {
        stream->gzip = gzip_new(exchange->arena);
        exchange_add_header(exchange, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip");
    }
    zip_piece(stream);
    if (!stream->has_more) {
        exchange->sent_bytes = stream->unsent.length;
        return MHD_create_response_from_buffer(stream->unsent.length, (char *)stream->unsent.bytes,
                                               MHD_RESPMEM_PERSISTENT);
    }
    uint64_t length = exchange->takes_chunks ? MHD_SIZE_UNKNOWN : measure(stream, error);
    if (length == MHD_SIZE_UNKNOWN && !exchange->takes_chunks)
        return NULL;
    return MHD_create_response_from_callback(length, PIECE_BYTES, fill_chunk, stream, NULL);
}

static char *put_timing(char *at, const char *name, int64_t micros) {
    at = stpcpy(stpcpy(at, name), ";dur=");
    return at + decimal_format_units(micros, 3, at);
}

static const char *server_timing(const Exchange *exchange) {
    enum { LONGEST_ENTRY = 16 + DECIMAL_TEXT_SIZE };
    char *text = arena_alloc(exchange->arena, (STAGE_COUNT + 1) * LONGEST_ENTRY), *at = text;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        if (exchange->errand.micros[stage] > 0)
            at = stpcpy(put_timing(at, STAGE_NAMES[stage], exchange->errand.micros[stage]), ", ");
    *put_timing(at, "total", g_get_monotonic_time() - exchange->started_at) = '\0';
    return text;
}

enum MHD_Result reply_send(Exchange *exchange) {
    Error error;
    error.code = ERROR_NONE;
    struct MHD_Response *response = make_response(exchange, &error);
    if (!response && error.code == ERROR_CANCELLED) {
        exchange_withdraw_reply(exchange);
        exchange_fail(exchange, &error);
        response = make_response(exchange, &error);
    }
    if (!response)
        return MHD_NO;
    /* Only now, so that measuring counts towards the query's time, and stops if the client hangs up. */
    if (exchange->errand.tenant)
        connection_enter(exchange->connection, PHASE_SENDING);
    exchange_add_header(exchange, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    exchange_add_header(exchange, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    exchange_add_header(exchange, "X-Request-Id", exchange->id);
    exchange_add_header(exchange, "Server-Timing", server_timing(exchange));
    if (exchange->gateway->is_draining)
        exchange_add_header(exchange, MHD_HTTP_HEADER_CONNECTION, "close");
    LIST_EACH(header, exchange->headers)
        MHD_add_response_header(response, header.name, header.value);
    enum MHD_Result queued = MHD_queue_response(exchange->http, exchange->status, response);
    MHD_destroy_response(response);
    return queued;
}
