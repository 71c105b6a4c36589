/* The API's paths. */
#pragma once

#include "views/http/exchange.h"

typedef struct Route {
    const char *path; /* one that ends in "/", other than "/", is followed by a name */
    const char *methods;
    bool is_public;
    void (*answer)(Exchange *exchange);
} Route;

/* Once the headers are in. Sets the route and the grant, or else the reply. */
bool routes_admit(Exchange *exchange);
