/* Sends each store that runs SQL the largest parts of the plan that it can run.
 *
 *   Join(Filter(pg.a), pg.b, csv.c)   =>   Join(Remote(Join(Filter(pg.a), pg.b)), csv.c)
 *
 * A node can go to a store if (1) every scan beneath it is of that store, and there is one, and (2) its dialect can say
 * all that is in it and beneath it. A node that stays may still send (3) those of a filter's conditions that it can
 * say, or (4) those of an inner join's inputs that share a store and are connected by conditions. */
#include "compiler/split_by_store.h"

#include "compiler/decimal_rounding.h"
#include "compiler/float_sums.h"
#include "compiler/nodes.h"
#include "compiler/print/dialect.h"

/* Where a node can run: a source's position, or one of these. */
#define ANYWHERE SIZE_MAX
#define ENGINE (SIZE_MAX - 1)

/* Trino refuses a query of more than 150 stages. */
enum { MOST_TRINO_STAGES = 100, MOST_REPEATED_STAGES = 6 };

typedef struct {
    bool is_placed;
    size_t site;
    unsigned dialects; /* a bit for each that can say it */
    bool is_listed;
    bool is_shared;       /* within one result */
    size_t stage_count;   /* about, if Trino ran it */
    bool sums_floats;     /* it or a node beneath, so two runs may differ in the last digit */
    bool is_sent_alone;   /* its sums would otherwise be in two statements, so the engine runs its readers */
    size_t statement;     /* the last that it was found in */
    bool rounds_decimals; /* the store of a scan beneath it does */
    Plan *replacement;    /* what the engine reads in its place, once that is decided */
} NodeSite;

typedef struct {
    const Catalog *catalog;
    Arena *arena;
    Map nodes; /* Plan to NodeSite */
    RoundingCheck rounding;
    size_t statement_count, first_statement; /* numbered from 1; the first is of the result in hand */
} Splitter;

static SqlDialect dialect_of(const Splitter *splitter, size_t source) {
    const Catalog *catalog = splitter->catalog;
    return catalog->dialect ? catalog->dialect(catalog->context, source) : SQL_POSTGRESQL;
}

static bool gets_sql(const Splitter *splitter, const Plan *scan) {
    return splitter->catalog->gets_sql(splitter->catalog->context, scan->table->source);
}

static NodeSite *node_of(Splitter *splitter, const Plan *plan) {
    MapEntry *known = map_by_address(splitter->arena, &splitter->nodes, plan);
    if (!known->value)
        known->value = ARENA_NEW(splitter->arena, NodeSite);
    return known->value;
}

/* Trino plans and runs a CTE again for each reader. Nested, that doubles each time; and a sum must equal itself. */
static bool must_run_once(const NodeSite *node) {
    return node->is_shared && (node->sums_floats || node->stage_count > MOST_REPEATED_STAGES);
}

static bool any_may_be_rounded(Splitter *splitter, const Plan *plan) {
    ExprList exprs = plan_exprs(splitter->arena, plan);
    LIST_EACH(expr, exprs)
        if (may_be_rounded(&splitter->rounding, plan, expr))
            return true;
    return false;
}

static NodeSite *node_site(Splitter *splitter, const Plan *plan) {
    NodeSite *node = node_of(splitter, plan);
    if (node->is_placed)
        return node;
    node->is_placed = true;
    node->site = plan->kind != PLAN_SCAN ? ANYWHERE : gets_sql(splitter, plan) ? plan->table->source : ENGINE;
    node->sums_floats = plan_sums_floats(splitter->arena, plan);
    node->rounds_decimals = plan->kind == PLAN_SCAN && plan->table->schema->rounds_decimals;
    node->stage_count = plan->kind != PLAN_FILTER && plan->kind != PLAN_PROJECT;
    node->dialects = ~0U;
    LIST_EACH(input, plan->inputs) {
        const NodeSite *below = node_site(splitter, input);
        if (below->site != ANYWHERE && below->site != node->site)
            node->site = node->site == ANYWHERE ? below->site : ENGINE;
        node->dialects &= below->is_sent_alone ? 0 : below->dialects;
        node->sums_floats |= below->sums_floats;
        node->rounds_decimals |= below->rounds_decimals;
        node->stage_count += below->stage_count;
        if (must_run_once(below) || node->stage_count > MOST_TRINO_STAGES)
            node->dialects &= ~(1U << SQL_TRINO);
    }
    if (node->rounds_decimals && any_may_be_rounded(splitter, plan))
        node->dialects &= ~(1U << SQL_TRINO);
    for (SqlDialect dialect = SQL_POSTGRESQL; node->site != ENGINE && dialect <= SQL_TRINO; dialect++)
        if (dialect_obstacle_in_node(dialect, plan, splitter->arena))
            node->dialects &= ~(1U << dialect);
    if (node->site < ENGINE && !(node->dialects & 1U << dialect_of(splitter, node->site)))
        node->site = ENGINE;
    return node;
}

static bool is_in_store(Splitter *splitter, const Plan *plan) {
    return node_site(splitter, plan)->site < ENGINE;
}

static bool names_column(const Expr *expr, const Column *column) {
    LIST_EACH(operand, expr->operands)
        if (names_column(operand, column))
            return true;
    return expr->kind == EXPR_COLUMN && expr->column == column;
}

static bool is_read_by(const Plan *plan, const Column *column) {
    LIST_EACH(condition, plan->conditions)
        if (names_column(condition, column))
            return true;
    return plan_find_column(plan, column) != NO_COLUMN;
}

/* A new node beneath `parent`, which has given up these inputs and conditions. It passes on what the parent reads. */
static Plan *part_of(Splitter *splitter, const Plan *parent, PlanList inputs, ExprList conditions) {
    Plan *part = ARENA_NEW(splitter->arena, Plan);
    *part = (Plan){.kind = inputs.count > 1 ? PLAN_JOIN : PLAN_FILTER,
                   .join = JOIN_INNER,
                   .inputs = inputs,
                   .conditions = conditions,
                   .root_slot = NO_SLOT};
    LIST_EACH(input, inputs)
        LIST_EACH(column, input->columns)
            if (is_read_by(parent, column))
                LIST_PUSH(splitter->arena, part->columns, column);
    return part;
}

/* Whether the inputs that the condition names, which are added to `named`, are in one store. */
static bool names_one_store(Splitter *splitter, const Plan *plan, const Expr *condition, IndexList *named) {
    LIST_EACH(operand, condition->operands)
        if (!names_one_store(splitter, plan, operand, named))
            return false;
    LIST_EACH(input, plan->inputs) {
        if (condition->kind != EXPR_COLUMN || plan_find_column(input, condition->column) == NO_COLUMN)
            continue;
        LIST_PUSH(splitter->arena, *named, input_index);
        return is_in_store(splitter, input) && !node_site(splitter, input)->is_sent_alone &&
               node_site(splitter, input)->site == node_site(splitter, plan->inputs.items[named->items[0]])->site;
    }
    return true;
}

static bool can_send(Splitter *splitter, const Plan *plan, const Expr *condition, IndexList *named) {
    if (!names_one_store(splitter, plan, condition, named) || !named->count)
        return false;
    const NodeSite *first = node_site(splitter, plan->inputs.items[named->items[0]]);
    if (first->rounds_decimals && may_be_rounded(&splitter->rounding, plan, condition))
        return false;
    size_t source = first->site;
    SqlDialect dialect = dialect_of(splitter, source);
    /* Whichever inputs end up together, their part must be one that the store can run. */
    size_t stage_count = 1;
    LIST_EACH(input, plan->inputs) {
        const NodeSite *node = node_site(splitter, input);
        stage_count += node->site == source ? node->stage_count : 0;
        if (dialect == SQL_TRINO && node->site == source && (must_run_once(node) || stage_count > MOST_TRINO_STAGES))
            return false;
    }
    return !dialect_obstacle_in_expr(dialect, condition, splitter->arena);
}

static size_t group_of(const size_t *leaders, size_t input) {
    while (leaders[input] != input)
        input = leaders[input];
    return input;
}

/* (3) and (4); a filter is an inner join of one input. */
static void send_conditions(Splitter *splitter, Plan *plan) {
    Arena *arena = splitter->arena;
    size_t input_count = plan->inputs.count;
    size_t *leaders = ARENA_ARRAY(arena, size_t, input_count);
    for (size_t i = 0; i < input_count; i++)
        leaders[i] = i;
    ExprList sent = {0}, kept = {0};
    IndexList an_input = {0}; /* of each sent condition */
    LIST_EACH(condition, plan->conditions) {
        IndexList named = {0};
        if (!can_send(splitter, plan, condition, &named)) {
            LIST_PUSH(arena, kept, condition);
            continue;
        }
        LIST_PUSH(arena, sent, condition);
        LIST_PUSH(arena, an_input, named.items[0]);
        LIST_EACH(input, named)
            leaders[group_of(leaders, input)] = group_of(leaders, named.items[0]);
    }
    PlanList *members = ARENA_ARRAY(arena, PlanList, input_count);
    ExprList *conditions = ARENA_ARRAY(arena, ExprList, input_count);
    LIST_EACH(input, plan->inputs)
        LIST_PUSH(arena, members[group_of(leaders, input_index)], input);
    LIST_EACH(condition, sent)
        LIST_PUSH(arena, conditions[group_of(leaders, an_input.items[condition_index])], condition);

    plan->conditions = kept;
    plan->inputs = (PlanList){0};
    for (size_t i = 0; i < input_count; i++)
        if (members[i].count)
            LIST_PUSH(arena, plan->inputs,
                      conditions[i].count ? part_of(splitter, plan, members[i], conditions[i]) : members[i].items[0]);
    if (plan->inputs.count == 1)
        plan->kind = PLAN_FILTER;
}

static Plan *split(Splitter *splitter, Plan *plan) {
    NodeSite *node = node_site(splitter, plan);
    if (node->replacement)
        return node->replacement;
    if (is_in_store(splitter, plan)) {
        node->replacement = ARENA_NEW(splitter->arena, Plan);
        *node->replacement = (Plan){
            .kind = PLAN_REMOTE, .columns = plan->columns, .remote = plan, .source = node->site, .root_slot = NO_SLOT};
        node->replacement->dialect = dialect_of(splitter, node->site);
        return node->replacement;
    }
    node->replacement = plan;
    if (node->site == ANYWHERE)
        return plan;
    if (plan->kind == PLAN_FILTER || (plan->kind == PLAN_JOIN && plan->join == JOIN_INNER))
        send_conditions(splitter, plan);
    PlanList inputs = {0};
    LIST_EACH(input, plan->inputs)
        LIST_PUSH(splitter->arena, inputs, split(splitter, input));
    plan->inputs = inputs;
    return plan;
}

static Plan *copy_of(Splitter *splitter, const Plan *plan) {
    return arena_copy(splitter->arena, plan, sizeof *plan);
}

static PlanList list_of(Splitter *splitter, Plan *first, Plan *second) {
    Plan *plans[] = {first, second};
    size_t count = second ? 2 : 1;
    return (PlanList){.items = arena_copy(splitter->arena, plans, sizeof plans), .count = count};
}

/* NULL unless the engine can convert as the cache would. What decides a row's root is left for the printer to refuse.
 */
static const Expr *converted_in_engine(Arena *arena, const Table *table, size_t position, const Column *stored) {
    Type type = table->types[position];
    if (position == table->root_column || columns_include(table->via, position) || type == TYPE_TIMESTAMPTZ ||
        stored->type == TYPE_TIMESTAMPTZ)
        return NULL;
    const Expr *expr = expr_column(arena, stored);
    /* By way of its text, so that a fraction is an error. */
    if (!function_cast(stored->type, type) || (type == TYPE_INT && type_is_number(stored->type)))
        expr = expr_cast(arena, expr, TYPE_TEXT);
    return expr_cast(arena, expr, type);
}

/* Where the store cannot read a column as the model's type, the scan becomes a projection over one that reads it as it
 * is stored. */
static void lift_conversions(Splitter *splitter, Plan *plan) {
    Arena *arena = splitter->arena;
    const Table *table = plan->table;
    SqlDialect dialect = dialect_of(splitter, table->source);
    Plan scan = *plan;
    scan.columns = (ColumnList){0};
    ExprList exprs = {0};
    LIST_EACH(column, plan->columns) {
        size_t position = plan->stored.items[column_index];
        Column *stored = ARENA_NEW(arena, Column);
        *stored = (Column){.name = column->name, .type = table->schema->columns.items[position].type};
        const Expr *cast = dialect_converts(dialect, stored->type, column->type)
                               ? NULL
                               : converted_in_engine(arena, table, position, stored);
        LIST_PUSH(arena, scan.columns, cast ? stored : column);
        LIST_PUSH(arena, exprs, cast ? cast : expr_column(arena, column));
    }
    if (!columns_equal(scan.columns, plan->columns))
        *plan = (Plan){.kind = PLAN_PROJECT,
                       .inputs = list_of(splitter, copy_of(splitter, &scan), NULL),
                       .columns = plan->columns,
                       .exprs = exprs,
                       .root_slot = NO_SLOT};
}

/* The guard of a `root via` changes places with each step beneath it that stays in the engine, so that the store sends
 * no other root's rows. */
static void sink_guard(Splitter *splitter, Plan *guard) {
    Arena *arena = splitter->arena;
    Plan *step = guard->inputs.items[0], *parents = guard->inputs.items[1];
    const Plan *scan = step;
    while (scan->kind == PLAN_FILTER || scan->kind == PLAN_PROJECT)
        scan = scan->inputs.items[0];
    if (scan->kind != PLAN_SCAN || !gets_sql(splitter, scan) || is_in_store(splitter, step))
        return;
    bool is_projection = step->kind == PLAN_PROJECT;
    Plan *sunk = copy_of(splitter, guard), risen = *step;
    sunk->inputs = list_of(splitter, step->inputs.items[0], parents);
    sunk->columns = step->inputs.items[0]->columns;
    sunk->conditions = (ExprList){0};
    LIST_EACH(condition, guard->conditions)
        LIST_PUSH(arena, sunk->conditions,
                  is_projection ? expr_substitute(arena, condition, step->columns, step->exprs) : condition);
    sink_guard(splitter, sunk);
    risen.inputs = list_of(splitter, sunk, NULL);
    risen.columns = guard->columns;
    risen.exprs = (ExprList){0};
    for (size_t i = 0; is_projection && i < guard->columns.count; i++)
        LIST_PUSH(arena, risen.exprs, step->exprs.items[plan_find_column(step, guard->columns.items[i])]);
    *guard = risen;
}

/* `seen` is for one result. */
static void list_nodes(Splitter *splitter, Plan *plan, Map *seen, PlanList *nodes) {
    NodeSite *node = node_of(splitter, plan);
    if (map_by_address(splitter->arena, seen, plan)->number++) {
        node->is_shared = true;
        return;
    }
    LIST_EACH(input, plan->inputs)
        list_nodes(splitter, input, seen, nodes);
    if (!node->is_listed)
        LIST_PUSH(splitter->arena, *nodes, plan);
    node->is_listed = true;
}

/* Whether it has marked a node that sums FLOATs and is in an earlier statement too. */
static bool mark_in_statement(Splitter *splitter, const Plan *plan) {
    NodeSite *node = node_site(splitter, plan);
    if (!node->sums_floats || node->statement == splitter->statement_count)
        return false;
    if (node->statement >= splitter->first_statement) {
        bool is_news = !node->is_sent_alone;
        node->is_sent_alone = true;
        return is_news;
    }
    node->statement = splitter->statement_count;
    bool has_marked = false;
    LIST_EACH(input, plan->inputs)
        has_marked |= mark_in_statement(splitter, input);
    return has_marked;
}

/* Each input that the engine takes from a store counts as a statement, since its reader may send conditions with it. */
static bool mark_repeated_sums(Splitter *splitter, const Plan *plan, Map *seen) {
    if (is_in_store(splitter, plan)) {
        splitter->statement_count++;
        return mark_in_statement(splitter, plan);
    }
    if (!node_site(splitter, plan)->sums_floats || map_by_address(splitter->arena, seen, plan)->number++)
        return false;
    bool has_marked = false;
    LIST_EACH(input, plan->inputs)
        has_marked |= mark_repeated_sums(splitter, input, seen);
    return has_marked;
}

/* See lower/fences.h. A mark moves readers to the engine, which may part the readers of another sum. */
static void send_sums_once(Splitter *splitter, const Program *program, PlanList nodes) {
    for (bool has_marked = true; has_marked;) {
        has_marked = false;
        LIST_EACH(result, program->results) {
            splitter->first_statement = splitter->statement_count + 1;
            has_marked |= mark_repeated_sums(splitter, result.plan, &(Map){0});
        }
        for (size_t i = 0; has_marked && i < nodes.count; i++)
            node_of(splitter, nodes.items[i])->is_placed = false;
    }
}

void split_by_store(Program *program, const Catalog *catalog, Arena *arena) {
    Splitter splitter = {.catalog = catalog, .arena = arena, .rounding = {.arena = arena}};
    PlanList nodes = {0}; /* inputs first */
    LIST_EACH(result, program->results)
        list_nodes(&splitter, result.plan, &(Map){0}, &nodes);
    LIST_EACH(node, nodes) {
        if (node->kind == PLAN_SCAN && gets_sql(&splitter, node) &&
            dialect_of(&splitter, node->table->source) == SQL_TRINO)
            lift_conversions(&splitter, node);
        else if (node->guards_roots)
            sink_guard(&splitter, node);
    }
    send_sums_once(&splitter, program, nodes);
    for (size_t i = 0; i < program->results.count; i++)
        program->results.items[i].plan = split(&splitter, program->results.items[i].plan);
}
