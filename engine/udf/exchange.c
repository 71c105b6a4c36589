#include "engine/udf/exchange.h"

#include "engine/concatenate.h"
#include "engine/udf/columns.h"
#include "engine/udf/lease.h"

enum {
    /* The time limit is for each batch, so the first is short and a slow function's stay so. */
    FIRST_BATCH_ROWS = 256,
    MOST_BATCH_ROWS = 8192,
    SLOW_BATCH_MICROS = 50000,
    MOST_BATCH_TEXT = 1 << 20,
    MOST_CALLS_AHEAD = 3,
};

typedef LIST(Vector) VectorList;

typedef struct {
    Worker *worker;
    const UdfSignature *signature;
    Lease *lease;
    const Vector *arguments;
    size_t argument_count, row_count;
    size_t sent_rows, batch_rows, calls_ahead;
    size_t due_rows[MOST_CALLS_AHEAD]; /* of the answers to those calls, oldest first */
    VectorList *pieces;                /* by result column */
    size_t result_rows;
} Exchange;

/* How many of the vector's first rows fit in a batch; at least one. */
static size_t rows_that_fit(const Vector *flat) {
    size_t rows = 0;
    for (size_t bytes = 0; flat->type == TYPE_TEXT && rows < flat->length; rows++)
        if ((bytes += ((const Text *)flat->data)[rows].length) > MOST_BATCH_TEXT)
            return MAX(rows, 1);
    return flat->length;
}

/* An aggregate answers for the groups that end, which its last column marks. */
static size_t rows_due(const UdfSignature *signature, const Vector *flat, size_t row_count) {
    return signature->kind == UDF_AGGREGATE ? mask_count(flat[2].data, row_count) : row_count;
}

static bool send_batch(Exchange *exchange) {
    Arena *scratch = exchange->worker->scratch;
    GString *out = exchange->lease->connection->out;
    size_t count = MIN(exchange->batch_rows, exchange->row_count - exchange->sent_rows);
    Vector *flat = BUFFER(scratch, Vector, exchange->argument_count);
    for (size_t i = 0; i < exchange->argument_count; i++) {
        flat[i] = vectors_slice(&exchange->arguments[i], exchange->sent_rows, count);
        flat[i] = vectors_flatten(scratch, &flat[i]);
        flat[i] = vectors_expand(scratch, &flat[i]);
        count = rows_that_fit(&flat[i]);
    }
    size_t start = wire_begin_frame(out, FRAME_CALL);
    wire_put_name(out, exchange->signature->name);
    wire_begin_batch(out, count, exchange->argument_count);
    for (size_t i = 0; i < exchange->argument_count; i++) {
        flat[i].length = count;
        WireColumn column = column_for_wire(scratch, &flat[i]);
        wire_put_column(out, &column, count);
    }
    exchange->sent_rows += count;
    exchange->due_rows[exchange->calls_ahead++] = rows_due(exchange->signature, flat, count);
    return wire_end_frame(out, start) ||
           error_set(exchange->worker->error, ERROR_TOO_LARGE, "its arguments pass %d MiB", UDF_MOST_PAYLOAD >> 20);
}

static bool keep_batch(Exchange *exchange, Received frame) {
    Worker *worker = exchange->worker;
    const UdfSignature *signature = exchange->signature;
    WireBatch batch;
    if (frame.kind != FRAME_RESULT && (frame.kind != FRAME_PART || signature->kind != UDF_TABLE))
        return error_set(worker->error, ERROR_UDF_FAILED, "its server sent a frame that is no answer");
    if (!wire_read_batch(frame.payload, &batch, worker->error))
        return false;
    if (batch.column_count != signature->results.count)
        return error_set(worker->error, ERROR_UDF_FAILED, "it returned %zu columns, and is declared with %zu",
                         batch.column_count, signature->results.count);
    if (signature->kind != UDF_TABLE && batch.row_count != exchange->due_rows[0])
        return error_set(worker->error, ERROR_UDF_FAILED, "it returned %zu rows, and not %zu", batch.row_count,
                         exchange->due_rows[0]);
    LIST_EACH(declared, signature->results) {
        const WireColumn *column = &batch.columns[declared_index];
        Vector piece;
        if (column->type != declared.type)
            return error_set(worker->error, ERROR_UDF_FAILED, "it returned %s, and is declared to return %s",
                             type_name(column->type), type_name(declared.type));
        if (!batch.row_count)
            continue;
        if (!column_from_wire(worker->arena, column, batch.row_count, &piece, worker->error))
            return false;
        LIST_PUSH(worker->arena, exchange->pieces[declared_index], piece);
    }
    exchange->result_rows += batch.row_count;
    if (frame.kind == FRAME_RESULT)
        memmove(exchange->due_rows, exchange->due_rows + 1, --exchange->calls_ahead * sizeof *exchange->due_rows);
    return true;
}

static bool receive_answer(Exchange *exchange) {
    Worker *worker = exchange->worker;
    int64_t started = g_get_monotonic_time(), deadline = started + exchange->lease->patience;
    for (size_t waiting = exchange->calls_ahead; exchange->calls_ahead == waiting;) {
        Received frame;
        if (!worker_next_chunk(worker))
            return false;
        if (!connection_receive(exchange->lease->connection, deadline, worker->run->job->cancelled, &frame,
                                worker->error)) {
            /* After a long wait the function is the likely cause, and another try would take as long. */
            if (worker->error->code == ERROR_UDF_LOST &&
                g_get_monotonic_time() - started > exchange->lease->patience / 4)
                worker->error->code = ERROR_UDF_FAILED;
            return false;
        }
        if (!keep_batch(exchange, frame))
            return false;
    }
    if (g_get_monotonic_time() - started < SLOW_BATCH_MICROS)
        exchange->batch_rows = MIN(exchange->batch_rows * 2, MOST_BATCH_ROWS);
    return true;
}

static bool converse(Exchange *exchange) {
    while (exchange->sent_rows < exchange->row_count || exchange->calls_ahead) {
        bool may_send = exchange->sent_rows < exchange->row_count && exchange->calls_ahead < MOST_CALLS_AHEAD;
        if (!(may_send ? send_batch(exchange) : receive_answer(exchange)))
            return false;
    }
    return true;
}

static Lease *lease_for(Worker *worker, const Udf *udf) {
    Run *run = worker->run;
    UdfSource *source = run->job->udf_sources[udf->source];
    LIST_EACH(lease, run->leases)
        if (lease->source == source)
            return lease;
    Lease *lease = ARENA_NEW(worker->arena, Lease);
    lease->source = source;
    LIST_EACH(node, run->job->program->nodes) {
        const Udf *called = node->kind == PLAN_CALL ? expr_as_udf(node->exprs.items[0]) : NULL;
        if (called && called->source == udf->source)
            LIST_PUSH(worker->arena, lease->needed, called->signature);
    }
    lease->cancelled = run->job->cancelled;
    if (!lease_take(lease, worker->error))
        return NULL;
    LIST_PUSH(worker->arena, run->leases, lease);
    return lease;
}

static bool gather(Exchange *exchange, Vector *results) {
    Worker *worker = exchange->worker;
    LIST_EACH(declared, exchange->signature->results) {
        VectorList pieces = exchange->pieces[declared_index];
        if (!worker_may_use(worker, exchange->result_rows * sizeof(Int128)) ||
            !vectors_concatenate(worker->arena, declared.type, pieces.items, pieces.count, &results[declared_index],
                                 worker->error))
            return false;
    }
    return true;
}

bool udf_exchange(Worker *worker, const Udf *udf, const Vector *arguments, size_t argument_count, size_t row_count,
                  Vector *results) {
    Error *error = worker->error;
    Exchange exchange = {.worker = worker,
                         .signature = udf->signature,
                         .lease = lease_for(worker, udf),
                         .arguments = arguments,
                         .argument_count = argument_count,
                         .row_count = row_count,
                         .batch_rows = FIRST_BATCH_ROWS,
                         .pieces = ARENA_ARRAY(worker->arena, VectorList, udf->signature->results.count)};
    if (exchange.lease && !converse(&exchange))
        lease_give_back(exchange.lease, error->code);
    else if (exchange.lease && gather(&exchange, results))
        return true;
    return error_prefix(error, "function %s: ", udf->function.name);
}

void udf_end_job(Run *run) {
    LIST_EACH(lease, run->leases)
        if (lease->connection)
            lease_give_back(lease, ERROR_NONE);
}
