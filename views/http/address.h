/* Where the server listens. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

/* Reads HOST:PORT, where HOST is localhost, an IPv4 address or an IPv6 address in brackets. */
bool address_parse(const char *text, SocketAddress *address, Error *error);
/* Whether HOST or HOST:PORT is localhost, 127.x.x.x or [::1]. */
bool address_names_loopback(const char *authority);
/* A listening socket, or -1. Fills in the port, if the system chose it. */
int address_listen(SocketAddress *address, Error *error);
/* "http://127.0.0.1:8080", for the caller to free. */
char *address_url(const SocketAddress *address);
