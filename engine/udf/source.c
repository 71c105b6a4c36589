/* A query goes to the server with the fewest in hand, in turn among equals. One that has just failed comes last. */
#include "engine/udf/source.h"

#include "base/cancellation.h"
#include "engine/udf/address.h"
#include "engine/udf/lease.h"
#include "engine/udf/local_server.h"

enum {
    /* Each is a process of the server's. */
    MOST_CONNECTIONS_TO_A_SERVER = 32,
    SHUNNED_MICROS = 2000000,
    /* A server's own time limit gives the better message, so it should come first. */
    GRACE_MICROS = 500000,
};

typedef struct {
    GQueue idle; /* the most recently used first */
    size_t busy_count;
    int64_t shunned_until;
} Server;

struct UdfSource {
    Arena *arena;
    const char *name;
    UdfOptions options;
    LocalServer *local;
    size_t server_count;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t has_room;
    Server *servers;
    size_t turn;
    const UdfList *functions; /* of the connection that was last taken */
};

bool udf_source_is_at(const char *url) {
    return g_str_has_prefix(url, "udf:");
}

UdfSource *udf_source_open(const char *name, const char *url, const char *project, Error *error) {
    Arena *arena = arena_new();
    UdfSource *source = ARENA_NEW(arena, UdfSource);
    UdfOptions *options = &source->options;
    if (!udf_url_parse(url, project, arena, options, error)) {
        arena_free(arena);
        return NULL;
    }
    source->arena = arena;
    source->name = arena_strdup(arena, name);
    if (options->folder)
        source->local = local_server_new(options->folder, arena_printf(arena, "%.6f", (double)options->timeout / 1e6),
                                         options->memory);
    source->server_count = source->local ? 1 : options->addresses.count;
    source->servers = ARENA_ARRAY(arena, Server, source->server_count);
    pthread_mutex_init(&source->lock, NULL);
    pthread_cond_init(&source->has_room, NULL);
    return source;
}

void udf_source_close(UdfSource *source) {
    for (size_t i = 0; i < source->server_count; i++)
        while (source->servers[i].idle.length)
            connection_close(g_queue_pop_head(&source->servers[i].idle));
    g_clear_pointer(&source->local, local_server_free);
    if (source->functions)
        arena_free(source->functions->arena);
    pthread_mutex_destroy(&source->lock);
    pthread_cond_destroy(&source->has_room);
    arena_free(source->arena);
}

/* The functions that take a Server are called with the lock. */

static Connection *newest_current(Server *server) {
    while (server->idle.length && !connection_is_current(g_queue_peek_head(&server->idle)))
        connection_close(g_queue_pop_head(&server->idle));
    return g_queue_peek_head(&server->idle);
}

static size_t burden(const Server *server, int64_t now) {
    if (server->busy_count == MOST_CONNECTIONS_TO_A_SERVER)
        return SIZE_MAX;
    return server->busy_count + (server->shunned_until > now ? MOST_CONNECTIONS_TO_A_SERVER : 0);
}

/* Takes a place on a server that has not been tried, and the idle connection there if it has one. */
static bool take_place(Lease *lease, const bool *was_tried, int64_t deadline) {
    UdfSource *source = lease->source;
    LOCKED(&source->lock);
    do {
        int64_t now = g_get_monotonic_time();
        size_t least = SIZE_MAX;
        for (size_t i = 0; i < source->server_count; i++) {
            size_t candidate = (source->turn + i) % source->server_count;
            if (!was_tried[candidate] && burden(&source->servers[candidate], now) < least) {
                least = burden(&source->servers[candidate], now);
                lease->server = candidate;
            }
        }
        if (least == SIZE_MAX)
            continue;
        Server *server = &source->servers[lease->server];
        source->turn = lease->server + 1;
        server->busy_count++;
        lease->connection = newest_current(server) ? g_queue_pop_head(&server->idle) : NULL;
        return true;
    } while (wait_unless(lease->cancelled, &source->has_room, &source->lock, deadline));
    return false;
}

void lease_give_back(Lease *lease, ErrorCode failure) {
    UdfSource *source = lease->source;
    Connection *connection = g_steal_pointer(&lease->connection);
    bool was_answered = connection && failure != ERROR_UDF_LOST && failure != ERROR_UDF_TIMEOUT;
    if (failure != ERROR_NONE)
        g_clear_pointer(&connection, connection_close);
    LOCKED(&source->lock);
    Server *server = &source->servers[lease->server];
    server->busy_count--;
    server->shunned_until = was_answered ? 0 : g_get_monotonic_time() + SHUNNED_MICROS;
    if (connection)
        g_queue_push_head(&server->idle, connection);
    pthread_cond_broadcast(&source->has_room);
}

static Connection *connect_to_server(const Lease *lease, int64_t deadline, Error *error) {
    const UdfSource *source = lease->source;
    const UdfAddress *address = source->local ? NULL : &source->options.addresses.items[lease->server];
    int socket = address ? udf_address_connect(*address, error) : local_server_connect(source->local, error);
    Connection *connection =
        socket < 0 ? NULL : connection_open(socket, source->options.secret, deadline, lease->cancelled, error);
    if (!connection && error->code != ERROR_MODEL)
        error_prefix(error, "cannot use the server%s%s of source \"%s\": ", address ? " " : "",
                     address ? address->text : "", source->name);
    return connection;
}

static void note_functions(UdfSource *source, const UdfList *functions) {
    LOCKED(&source->lock);
    arena_retain(functions->arena);
    if (source->functions)
        arena_free(source->functions->arena);
    source->functions = functions;
}

static bool has_needed_functions(const Lease *lease) {
    LIST_EACH(signature, lease->needed)
        if (!udf_list_has(lease->connection->functions, signature))
            return false;
    return true;
}

/* In the middle of a deployment, only some of the servers have the signatures that a query was compiled with. */
static bool try_servers(Lease *lease, bool *was_tried, Error *error) {
    UdfSource *source = lease->source;
    lease->patience = source->options.timeout + GRACE_MICROS;
    int64_t deadline = g_get_monotonic_time() + lease->patience;
    bool is_any_up = false;
    for (size_t left = source->server_count; left > 0; left--) {
        if (!take_place(lease, was_tried, deadline))
            return may_go_on(lease->cancelled, error) &&
                   error_set(error, ERROR_STORE_UNREACHABLE, "every connection to source \"%s\" is busy", source->name);
        /* A server that hangs must leave the others some time. */
        int64_t now = g_get_monotonic_time(), share = (deadline - now) / (int64_t)MIN(left, 2);
        if (!lease->connection)
            lease->connection = connect_to_server(lease, now + MAX(share, GRACE_MICROS), error);
        if (lease->connection) {
            note_functions(source, lease->connection->functions);
            if (has_needed_functions(lease))
                return true;
            is_any_up = true;
        }
        was_tried[lease->server] = true;
        lease_give_back(lease, lease->connection ? ERROR_NONE : error->code);
        if (!may_go_on(lease->cancelled, error))
            return false;
    }
    if (is_any_up)
        error_set(error, ERROR_SCHEMA_CHANGED, "the signatures in source \"%s\" keep changing", source->name);
    return false;
}

bool lease_take(Lease *lease, Error *error) {
    bool *was_tried = g_new0(bool, lease->source->server_count);
    bool is_taken = try_servers(lease, was_tried, error);
    g_free(was_tried);
    return is_taken;
}

bool udf_source_ping(UdfSource *source, Error *error) {
    Lease lease = {.source = source};
    if (lease_take(&lease, error)) {
        lease_give_back(&lease, ERROR_NONE);
        return true;
    }
    if (error->code != ERROR_MODEL)
        error->code = ERROR_STORE_UNREACHABLE;
    return false;
}

/* A server retires its connections when its functions change, so one that is still open vouches for them. Servers that
 * are down are not asked again at every request. */
static bool is_worth_asking(UdfSource *source) {
    LOCKED(&source->lock);
    int64_t now = g_get_monotonic_time();
    bool is_any_up = false;
    for (Server *server = source->servers; server < source->servers + source->server_count; server++) {
        size_t idle_count = server->idle.length;
        bool is_vouched_for = newest_current(server) || server->busy_count;
        if (server->idle.length < idle_count)
            return true;
        if (is_vouched_for && source->functions)
            return false;
        is_any_up |= source->local || server->shunned_until <= now;
    }
    return is_any_up || !source->functions;
}

const UdfList *udf_source_functions(UdfSource *source, Arena *arena, Error *error) {
    if (is_worth_asking(source))
        udf_source_ping(source, error);
    LOCKED(&source->lock);
    if (source->functions)
        arena_adopt(arena, arena_retain(source->functions->arena));
    return source->functions;
}
