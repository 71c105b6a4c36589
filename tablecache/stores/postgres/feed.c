#include "tablecache/stores/postgres/feed.h"

#include "tablecache/stores/postgres/facts.h"
#include "tablecache/stores/postgres/transactions.h"
#include "tablecache/stores/postgres/verdicts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { REPORT_MICROS = 500000, COUNTING_MICROS = 2000, MICROS_PER_MESSAGE_OF_A_FLOOD = 20 };
enum { AT_BLOCK_SIZE, AT_SEGMENT_SIZE, AT_TRIGGER, AT_TIME };
enum { AT_CONSISTENT_POINT = 1 };

/* The last setting ends the session of a killed gateway even while the slot waits for other transactions. */
static const char describe_server_sql[] =
    "SELECT current_setting('wal_block_size'), pg_size_bytes(current_setting('wal_segment_size')), " TRIGGER_STATE_SQL
    ", (extract(epoch FROM clock_timestamp()) * 1000000)::bigint, " TEXT_FORM_SETTINGS(
        "false") ","
                 " set_config('statement_timeout', '0', false), set_config('lock_timeout', '0', false),"
                 " set_config('client_connection_check_interval', '1000', false)";

static PGresult *command(const Feed *feed, const char *sql, ExecStatusType wanted, const atomic_bool *is_stopping,
                         Error *error) {
    PGresult *result = PQsendQuery(feed->stream, sql)
                           ? postgres_last_result(feed->stream, (Patience){INT64_MAX, is_stopping, NULL})
                           : NULL;
    if (PQresultStatus(result) == wanted)
        return result;
    if (PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY))
        postgres_succeeded(feed->pool, result, error);
    else
        postgres_report_lost(feed->pool, feed->stream, error);
    PQclear(result);
    return NULL;
}

static bool open_stream(Feed *feed, FollowOptions options, const atomic_bool *is_stopping, Error *error) {
    if (PQstatus(feed->stream) != CONNECTION_OK)
        return postgres_report_lost(feed->pool, feed->stream, error);
    g_autofree char *slot = g_strdup_printf("shasta_%016" PRIx64, feed->tag);
    g_autofree char *create =
        g_strdup_printf("CREATE_REPLICATION_SLOT %s TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT", slot);
    g_autofree char *start =
        g_strdup_printf("START_REPLICATION SLOT %s LOGICAL 0/0 (proto_version '2', streaming 'on', "
                        "messages 'true', publication_names '" PUBLICATION_NAME "')",
                        slot);
    /* The server is described before the slot, so that the trigger is known to cover it, and again for the time. */
    g_autoptr(PGresult) before = command(feed, describe_server_sql, PGRES_TUPLES_OK, is_stopping, error);
    g_autoptr(PGresult) created = before ? command(feed, create, PGRES_TUPLES_OK, is_stopping, error) : NULL;
    g_autoptr(PGresult) after =
        created ? command(feed, describe_server_sql, PGRES_TUPLES_OK, is_stopping, error) : NULL;
    g_autoptr(PGresult) started = after ? command(feed, start, PGRES_COPY_BOTH, is_stopping, error) : NULL;
    if (!started)
        return false;
    if (PQgetisnull(before, 0, AT_TRIGGER))
        return error_set(error, ERROR_STORE, "an event trigger of `shasta setup` is gone");
    ServerIdentity *server = &feed->server;
    server->layout = (WalLayout){strtoull(PQgetvalue(before, 0, AT_BLOCK_SIZE), NULL, 10),
                                 strtoull(PQgetvalue(before, 0, AT_SEGMENT_SIZE), NULL, 10)};
    g_strlcpy(server->trigger_state, PQgetvalue(before, 0, AT_TRIGGER), sizeof server->trigger_state);
    snprintf(server->is_ours_sql, sizeof server->is_ours_sql,
             "EXISTS (SELECT FROM pg_catalog.pg_get_replication_slots() WHERE slot_name = '%s')", slot);
    feed->progress = progress_new(lsn_parse(PQgetvalue(created, 0, AT_CONSISTENT_POINT)),
                                  strtoll(PQgetvalue(after, 0, AT_TIME), NULL, 10), options.history);
    feed->fence = fence_new(feed->pool, feed->progress, server, options.fence_timeout);
    feed->verdicts = verdicts_new(feed, error);
    return feed->verdicts != NULL;
}

static void feed_free(Feed *feed) {
    g_clear_pointer(&feed->verdicts, verdicts_free);
    g_clear_pointer(&feed->fence, fence_free);
    g_clear_pointer(&feed->progress, progress_free);
    PQfinish(feed->stream);
    g_free(feed);
}

Feed *feed_start(PostgresPool *pool, Replica *replica, FollowOptions options, const atomic_bool *is_stopping,
                 Error *error) {
    Feed *feed = g_new0(Feed, 1);
    feed->references = 1;
    feed->tag = (uint64_t)g_random_int() << 32 | g_random_int() | 1;
    feed->pool = pool;
    feed->replica = replica;
    feed->timeout = options.fence_timeout;
    feed->stream = postgres_connect(pool, true, NULL);
    if (!open_stream(feed, options, is_stopping, error)) {
        feed_free(feed);
        return NULL;
    }
    replica_restart(replica, feed->tag, progress_position(feed->progress));
    return feed;
}

Feed *feed_retain(Feed *feed) {
    feed->references++;
    return feed;
}

void feed_release(void *handle) {
    Feed *feed = handle;
    if (!--feed->references)
        feed_free(feed);
}

static bool send_status(const Feed *feed, Lsn flushed) {
    uint64_t fields[] = {htobe64(progress_position(feed->progress)), htobe64(flushed), 0,
                         htobe64(g_get_real_time() - POSTGRES_EPOCH_DAY * MICROS_PER_DAY)};
    char message[1 + sizeof fields + 1] = {'r'};
    memcpy(message + 1, fields, sizeof fields);
    return PQputCopyData(feed->stream, message, sizeof message) == 1;
}

/* Keeps the connection from timing out. Reporting more than our position would stop the keepalives that tell of commits
 * to other tables. A flushed position moves the slot on, but would also acknowledge commits, should a reloaded setting
 * make us a synchronous standby. So it is sent only once that has been ruled out, and is withdrawn at once. */
static bool report_position(Feed *feed) {
    Lsn releasable = feed->releasable;
    bool is_sent = (releasable == feed->released || send_status(feed, releasable)) && send_status(feed, 0);
    feed->released = releasable;
    return is_sent && PQflush(feed->stream) == 0;
}

static bool receive(Feed *feed, Transactions *transactions, Wire message) {
    if (wire_number(&message, 1) == 'w') {
        wire_bytes(&message, 8 + 8 + 8); /* positions that do not follow commit order, and a time */
        if (!transactions_receive(transactions, message))
            progress_end(feed->progress, "the stream holds a message that cannot be read");
        return true;
    }
    progress_reach(feed->progress, wire_number(&message, 8));
    wire_bytes(&message, 8);
    return !wire_number(&message, 1) || report_position(feed);
}

static void end_with_servers_reason(const Feed *feed, bool has_result) {
    g_autoptr(PGresult) result = has_result ? PQgetResult(feed->stream) : NULL;
    const char *reason = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    reason = reason ? reason : PQerrorMessage(feed->stream);
    progress_end(feed->progress, *reason ? reason : "the server ended the stream");
}

typedef struct {
    int64_t next_report;
    int64_t counting_since;
    size_t message_count;
    bool is_flood;
} Pace;

/* False if the connection fails. */
static bool await_messages(Feed *feed, Pace *pace) {
    int64_t now = g_get_monotonic_time();
    if (now >= pace->next_report) {
        pace->next_report = now + REPORT_MICROS;
        if (!report_position(feed))
            return false;
    }
    if (now - pace->counting_since >= COUNTING_MICROS) {
        pace->is_flood = now - pace->counting_since < (int64_t)pace->message_count * MICROS_PER_MESSAGE_OF_A_FLOOD;
        pace->counting_since = now;
        pace->message_count = 0;
    }
    Patience patience = {pace->next_report, progress_has_ended(feed->progress), NULL};
    return (pace->is_flood ? postgres_await_many : postgres_await)(feed->stream, patience) ||
           PQstatus(feed->stream) == CONNECTION_OK;
}

void feed_run(Feed *feed) {
    Transactions *transactions = transactions_new(feed->replica, feed->progress);
    Pace pace = {0};
    int length = 0;
    for (bool is_well = true; is_well && !*progress_has_ended(feed->progress);) {
        char *message = NULL;
        length = PQgetCopyData(feed->stream, &message, true);
        pace.message_count += length > 0;
        is_well = length > 0 ? receive(feed, transactions, (Wire){.at = message, .end = message + length})
                             : length == 0 && await_messages(feed, &pace);
        PQfreemem(message);
    }
    end_with_servers_reason(feed, length == -1);
    g_clear_pointer(&feed->stream, PQfinish);
    transactions_free(transactions);
    replica_restart(feed->replica, 0, 0);
}
