#include "views/lsp/rpc.h"

#include <errno.h>
#include <unistd.h>

enum { MOST_HEADER_BYTES = 4096, READ_BYTES = 64 << 10 };

static void send_message(Rpc *rpc, json_t *message) {
    json_object_set_new(message, "jsonrpc", json_string("2.0"));
    char *text = json_dumps(message, JSON_COMPACT);
    fprintf(rpc->output, "Content-Length: %zu\r\n\r\n%s", strlen(text), text);
    fflush(rpc->output);
    free(text);
    json_decref(message);
}

json_t *rpc_string(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

void rpc_answer(Rpc *rpc, json_t *id, json_t *result) {
    send_message(rpc, json_pack("{sO? so?}", "id", id, "result", result));
}

void rpc_refuse(Rpc *rpc, json_t *id, RpcCode code, const char *message) {
    send_message(rpc, json_pack("{sO? s{si so}}", "id", id, "error", "code", code, "message", rpc_string(message)));
}

void rpc_notify(Rpc *rpc, const char *method, json_t *params) {
    send_message(rpc, json_pack("{ss so}", "method", method, "params", params));
}

bool rpc_fill(Rpc *rpc) {
    size_t length = rpc->unread->len;
    g_string_set_size(rpc->unread, length + READ_BYTES);
    ssize_t count = read(rpc->input, rpc->unread->str + length, READ_BYTES);
    bool goes_on = count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
    g_string_truncate(rpc->unread, length + MAX(count, 0));
    return goes_on;
}

/* The field is looked for anywhere, so that the bytes left by a wrong length cost only one message. */
static bool read_length(const char *header, size_t size, guint64 *length) {
    static const char field[] = "content-length:";
    for (size_t i = 0; i + strlen(field) < size; i++) {
        if (g_ascii_strncasecmp(header + i, field, strlen(field)) != 0)
            continue;
        const char *value = header + i + strlen(field);
        g_autofree char *digits = g_strndup(value, strcspn(value, "\r"));
        return g_ascii_string_to_unsigned(g_strstrip(digits), 10, 0, G_MAXSSIZE, length, NULL);
    }
    return false;
}

static json_t *decode(Rpc *rpc, const char *body, size_t length) {
    json_error_t failure;
    json_t *message = json_loadb(body, length, JSON_DECODE_ANY | JSON_ALLOW_NUL, &failure);
    if (!message)
        rpc_refuse(rpc, NULL, RPC_PARSE_ERROR, failure.text);
    return message;
}

json_t *rpc_take(Rpc *rpc) {
    GString *unread = rpc->unread;
    json_t *message = NULL;
    while (!message) {
        size_t discarded = MIN(rpc->to_discard, unread->len);
        g_string_erase(unread, 0, (gssize)discarded);
        rpc->to_discard -= discarded;
        const char *gap = memmem(unread->str, MIN(unread->len, MOST_HEADER_BYTES), "\r\n\r\n", 4);
        if (!gap && unread->len < MOST_HEADER_BYTES)
            break;
        /* Half is kept, since a sound header may have begun there. */
        size_t header = gap ? (size_t)(gap - unread->str) + 4 : MOST_HEADER_BYTES / 2;
        guint64 length = 0;
        if (!gap || !read_length(unread->str, header, &length)) {
            rpc_refuse(rpc, NULL, RPC_PARSE_ERROR, "a message starts with Content-Length: BYTES and an empty line");
        } else if (length > RPC_MOST_BYTES) {
            g_autofree char *text = g_strdup_printf("a message may be at most %d MiB", RPC_MOST_BYTES >> 20);
            rpc_refuse(rpc, NULL, RPC_INVALID_REQUEST, text);
        } else if (unread->len < header + length) {
            break;
        } else {
            message = decode(rpc, unread->str + header, length);
        }
        rpc->to_discard = header + length;
    }
    return message;
}
