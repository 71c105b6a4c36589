/* JSON-RPC messages, framed as the Language Server Protocol has them. */
#pragma once

#include "rvl/parse.h"

#include <glib.h>
#include <jansson.h>
#include <stdio.h>

/* Room for the largest file with every byte escaped. */
enum { RPC_MOST_BYTES = 8 * RVL_MOST_BYTES };

typedef enum {
    RPC_PARSE_ERROR = -32700,
    RPC_INVALID_REQUEST = -32600,
    RPC_METHOD_NOT_FOUND = -32601,
    RPC_INVALID_PARAMS = -32602,
    RPC_NOT_INITIALIZED = -32002,
} RpcCode;

typedef struct {
    int input;
    FILE *output;
    GString *unread;
    size_t to_discard; /* of a message that was too large */
} Rpc;

/* Waits for more input. False at its end. */
bool rpc_fill(Rpc *rpc);
/* The next message that has come whole, or NULL. It answers those that are malformed itself. */
json_t *rpc_take(Rpc *rpc);

/* These take `result` and `params`. A NULL id or result is sent as null. */
void rpc_answer(Rpc *rpc, json_t *id, json_t *result);
void rpc_refuse(Rpc *rpc, json_t *id, RpcCode code, const char *message);
void rpc_notify(Rpc *rpc, const char *method, json_t *params);

/* A string of any bytes: those that are not UTF-8 are replaced. */
json_t *rpc_string(const char *text);
