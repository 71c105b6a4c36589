/* An aggregate of percentiles. Each group's values are laid side by side, and the two around the wanted place are found
 * without sorting the rest. */
#include "engine/aggregate/groups.h"
#include "engine/aggregate/ranked_words.h"
#include "engine/operators.h"
#include "engine/pipeline.h"

#include <math.h>

/* A worker takes whole groups, of about so many values at a time. */
enum { BATCH_VALUES = 8 * ZONE_ROWS, SELECTING_COST = 4 };

/* Groups are numbered as they first come. */
typedef struct {
    size_t count;
    uint32_t *of_rows;
    uint32_t *first_rows;
    uint32_t *starts; /* by group, and then the end: room for each of its rows */
} Numbering;

static void number_slots(const uint32_t *slots, size_t count, uint32_t *by_slot, uint32_t *numbers, size_t *known) {
    for (size_t i = 0; i < count; i++) {
        if (!by_slot[slots[i]])
            by_slot[slots[i]] = ++*known;
        numbers[i] = by_slot[slots[i]] - 1;
    }
}

static bool number_rows(Worker *worker, const Vector *keys, size_t key_count, size_t row_count, Numbering *groups) {
    Shape *shapes = BUFFER(worker->interim, Shape, key_count);
    Vector *chunk = BUFFER(worker->interim, Vector, key_count);
    for (size_t key = 0; key < key_count; key++)
        shapes[key] = shape_of(&keys[key]);
    KeyLayout layout = keys_lay_out(worker->interim, shapes, key_count);
    bool has_slots = groups_suit_array(layout.slot_count, row_count);
    if (!worker_may_use(worker, (row_count + (has_slots ? layout.slot_count : 0)) * sizeof(uint32_t)))
        return false;
    uint32_t *by_slot = has_slots ? ARENA_ARRAY(worker->interim, uint32_t, layout.slot_count) : NULL;
    WordTable *table = has_slots ? NULL : word_table_new(worker->interim, layout.word_count, MIN(row_count, ZONE_ROWS));
    groups->of_rows = BUFFER(worker->arena, uint32_t, row_count);
    for (size_t first = 0; first < row_count; first += ZONE_ROWS) {
        size_t count = MIN(ZONE_ROWS, row_count - first);
        uint32_t *numbers = groups->of_rows + first;
        if (!worker_next_chunk(worker) || (!has_slots && !worker_may_use(worker, word_table_growth(table, count))))
            return false;
        for (size_t key = 0; key < key_count; key++)
            chunk[key] = vectors_slice(&keys[key], first, count);
        if (!has_slots) {
            word_table_add(table, keys_to_words(worker->scratch, &layout, chunk, count, NULL), count, numbers);
            groups->count = table->count;
        } else {
            number_slots(keys_to_slots(worker->scratch, &layout, chunk, count, NULL), count, by_slot, numbers,
                         &groups->count);
        }
    }
    worker_clear_interim(worker);
    return true;
}

static void measure_groups(Arena *arena, size_t row_count, Numbering *groups) {
    groups->starts = ARENA_ARRAY(arena, uint32_t, groups->count + 1);
    groups->first_rows = BUFFER(arena, uint32_t, groups->count);
    for (size_t row = 0; row < row_count; row++)
        if (!groups->starts[groups->of_rows[row] + 1]++)
            groups->first_rows[groups->of_rows[row]] = row;
    for (size_t group = 0; group < groups->count; group++)
        groups->starts[group + 1] += groups->starts[group];
}

/* The values that count, group after group. */
typedef struct {
    const Numbering *groups;
    uint32_t *ends; /* by group */
    int64_t *words, *weights;
} Values;

static const Vector *read_flat(Frame *frame, const Term *term, Vector *flat) {
    const Vector *vector = term_evaluate(frame, term);
    if (!vector)
        return NULL;
    *flat = vectors_flatten(frame->arena, vector);
    *flat = vectors_expand(frame->arena, flat);
    return flat;
}

static bool gather_values(Pass *pass, const Expr *call, Values *values) {
    Worker *worker = pass->binder.worker;
    const Numbering *groups = values->groups;
    const Term *terms[2];
    for (size_t i = 0; i < 2; i++)
        terms[i] = term_finish(&pass->binder, term_bind(&pass->binder, pass->scope, call->operands.items[i]));
    memcpy(values->ends, groups->starts, groups->count * sizeof *values->ends);
    for (size_t first = 0; first < pass->end; first += ZONE_ROWS) {
        if (!worker_next_chunk(worker))
            return false;
        Frame frame = frame_new(&pass->binder, worker, worker->scratch, first, NULL, MIN(ZONE_ROWS, pass->end - first));
        Vector reals, times;
        if (!read_flat(&frame, terms[PERCENTILE_VALUE], &reals) || !read_flat(&frame, terms[PERCENTILE_TIMES], &times))
            return false;
        const uint8_t *counts = mask_without(frame.arena, NULL, reals.nulls, frame.count);
        counts = mask_without(frame.arena, counts, times.nulls, frame.count);
        const int64_t *words = vectors_words(frame.arena, &reals), *weights = times.data;
        for (size_t i = 0; i < frame.count; i++) {
            uint32_t *end = &values->ends[groups->of_rows[first + i]];
            values->words[*end] = words[i];
            values->weights[*end] = weights[i];
            *end += weights[i] > 0 && (!counts || counts[i]);
        }
    }
    return true;
}

typedef struct {
    const Values *values;
    IndexList batches; /* the first group of each, and then the end */
    const Column *column;
    double fraction;
    Vector *result;
} Selecting;

static bool refuse(Worker *worker, const Selecting *task, const char *what) {
    return error_set(worker->error, ERROR_VALUE, "the percentile for column \"%s\" %s", task->column->name, what);
}

/* As compiler/lower/statistics.c has a store do it. */
static bool select_in_group(Worker *worker, const Selecting *task, size_t group) {
    const Values *values = task->values;
    size_t start = values->groups->starts[group];
    RankedWords ranked = {values->words + start, values->weights + start, values->ends[group] - start};
    double *result = (double *)task->result->data + group;
    *result = 0;
    task->result->nulls[group] = !ranked.count;
    if (!ranked.count)
        return true;
    int64_t total = 0, around[2];
    for (size_t i = 0; i < ranked.count; i++)
        if (__builtin_add_overflow(total, ranked.weights[i], &total))
            return refuse(worker, task, "has more values than an INT can count");
    double place = task->fraction * ((double)total - 1), share = place - floor(place);
    ranked_words_around(worker->scratch, ranked, (int64_t)MIN((uint64_t)place, (uint64_t)total - 1), around);
    double low = vectors_real_of_word(around[0]), high = vectors_real_of_word(around[share > 0]);
    *result = low == high ? low : low + share * (high - low);
    return !isinf(*result) || isinf(low) || isinf(high) || refuse(worker, task, "does not fit in a FLOAT");
}

static bool select_in_batch(Worker *worker, size_t batch, void *context) {
    const Selecting *task = context;
    size_t first = task->batches.items[batch], end = task->batches.items[batch + 1];
    const uint32_t *starts = task->values->groups->starts;
    if (!worker_next_chunk(worker) || !worker_may_use(worker, (starts[end] - starts[first]) * 2 * sizeof(int64_t)))
        return false;
    for (size_t group = first; group < end; group++)
        if (!select_in_group(worker, task, group))
            return false;
    return true;
}

static IndexList batches_of(Arena *arena, const Numbering *groups) {
    IndexList batches = {0};
    for (size_t group = 0; group < groups->count; group++)
        if (!group || groups->starts[group] - groups->starts[batches.items[batches.count - 1]] >= BATCH_VALUES)
            LIST_PUSH(arena, batches, group);
    LIST_PUSH(arena, batches, groups->count);
    return batches;
}

static bool have_same_values(const Expr *call, const Expr *other) {
    return other && expr_equal(call->operands.items[PERCENTILE_VALUE], other->operands.items[PERCENTILE_VALUE]) &&
           expr_equal(call->operands.items[PERCENTILE_TIMES], other->operands.items[PERCENTILE_TIMES]);
}

static bool select_all(Pass *pass, const Plan *plan, const Numbering *groups, PartColumn *results) {
    Worker *worker = pass->binder.worker;
    if (!worker_may_use(worker, (pass->end * 2 + groups->count * (plan->aggregates.count + 1)) * sizeof(int64_t)))
        return false;
    Values values = {groups, BUFFER(worker->interim, uint32_t, groups->count),
                     BUFFER(worker->interim, int64_t, pass->end), BUFFER(worker->interim, int64_t, pass->end)};
    Selecting task = {&values, .batches = batches_of(worker->arena, groups)};
    size_t batch_count = task.batches.count - 1;
    const Expr *gathered = NULL;
    LIST_EACH(aggregate, plan->aggregates) {
        if (!have_same_values(aggregate.argument, gathered) && !gather_values(pass, aggregate.argument, &values))
            return false;
        gathered = aggregate.argument;
        task.column = plan->columns.items[plan->exprs.count + aggregate_index];
        task.fraction = gathered->operands.items[PERCENTILE_FRACTION]->constant.real;
        task.result = &results[aggregate_index].vector;
        *task.result = vector_new(worker->arena, TYPE_FLOAT, groups->count);
        task.result->nulls = BUFFER(worker->arena, uint8_t, groups->count);
        if (!workers_share(worker, workers_for(worker, batch_count, pass->end * SELECTING_COST), batch_count,
                           select_in_batch, &task))
            return false;
        if (!mask_count(task.result->nulls, groups->count))
            task.result->nulls = NULL;
    }
    worker_clear_interim(worker);
    return true;
}

bool run_percentiles(Worker *worker, const Plan *plan, PartList *parts) {
    Arena *arena = worker->arena;
    const Relation *input = relation_of(worker, plan->inputs.items[0]);
    Part all;
    if (!input || !relation_unite(worker, input, &all))
        return false;
    size_t key_count = plan->exprs.count;
    if (!all.row_count && key_count)
        return true;
    Pass pass = pass_new(worker, &all, input->columns);
    Vector *keys = BUFFER(arena, Vector, key_count);
    LIST_EACH(key, plan->exprs) {
        if (!pass_read(&pass, key, &keys[key_index]))
            return false;
        keys[key_index] = vectors_expand(arena, &keys[key_index]);
    }
    Numbering groups = {0};
    if (!number_rows(worker, keys, key_count, all.row_count, &groups))
        return false;
    groups.count = MAX(groups.count, 1); /* with no keys there is a row, even over nothing */
    measure_groups(arena, all.row_count, &groups);
    Part part = {.row_count = groups.count, .columns = ARENA_ARRAY(arena, PartColumn, plan->columns.count)};
    for (size_t i = 0; i < key_count; i++)
        part.columns[i].vector = vectors_gather(arena, &keys[i], groups.first_rows, groups.count, false);
    LIST_PUSH(arena, *parts, part);
    return select_all(&pass, plan, &groups, part.columns + key_count);
}
