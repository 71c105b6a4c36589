/* The options of `shasta serve`. */
#pragma once

#include "views/cli/command.h"
#include "views/http/address.h"
#include "views/http/gateway.h"

typedef struct {
    bool is_dev;
    SocketAddress address;
    KeyOptions keys;
    GatewayOptions gateway; /* all but its keys */
    FollowOptions following;
    int64_t drain_micros;
} ServeFlags;

/* On false it has reported wrong usage. */
bool serve_flags_parse(Command *command, ServeFlags *flags);
