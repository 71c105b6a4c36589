/* The listening socket, and a request's way from its first byte to its line in the log. */
#pragma once

#include "views/http/address.h"
#include "views/http/gateway.h"

typedef struct HttpServer HttpServer;

/* Raises the process's limit on open files, and returns how many of the connections wanted it has room for. */
size_t http_make_room(size_t connections);

HttpServer *http_start(Gateway *gateway, const SocketAddress *address, Error *error);
/* "http://127.0.0.1:8080", with the port that the system chose if 0 was asked for. */
const char *http_url(const HttpServer *server);
/* Call it often, from one thread. Every few seconds it gives free memory back to the system. */
void http_release_memory(HttpServer *server);
/* Takes no more connections, gives the requests under way so long to end, and then cancels them. */
void http_stop(HttpServer *server, int64_t drain_micros);
