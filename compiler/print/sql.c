/* Walks a plan, folding each node into a Select (sql_select.h), and finishes the statement. */
#include "compiler/print/sql.h"

#include "compiler/print/sql_select.h"

#include <stdlib.h>

enum { MOST_PARAMETERS = 65535, LONGEST_TRINO_QUERY = 1000000 };

typedef struct {
    size_t reader_count;
    Cte *cte; /* of a shared node, once it is written */
} NodeState;

static Select select_of(SqlWriter *writer, const Plan *plan);

static TermList terms_of(SqlWriter *writer, Scope scope, ExprList exprs) {
    TermList terms = {0};
    LIST_EACH(expr, exprs)
        LIST_PUSH(writer->arena, terms, term_of(&writer->terms, scope, expr));
    return terms;
}

/* Inside a subquery, a grouped SELECT's aggregates and group expressions would mean something else. */
static TermList terms_over(SqlWriter *writer, Select *select, ExprList exprs) {
    TermList terms = terms_of(writer, select->scope, exprs);
    LIST_EACH(term, terms) {
        if (term.has_subquery && select->is_grouped) {
            *select = select_wrapped(writer, *select, CTE_INLINED);
            return terms_of(writer, select->scope, exprs);
        }
    }
    return terms;
}

/* For a node that works on the rows that a limit leaves, in any order. */
static Select unordered(SqlWriter *writer, Select select) {
    if (select.limit)
        select = select_wrapped(writer, select, CTE_FENCED);
    select.order.count = 0;
    return select;
}

static Select with_conditions(SqlWriter *writer, Select select, ExprList conditions) {
    if (!conditions.count)
        return select;
    select = select_before_conditions(writer, select, conditions);
    TermList terms = terms_over(writer, &select, conditions);
    TermList *clause = select.is_grouped ? &select.having : &select.where;
    LIST_EACH(term, terms)
        LIST_PUSH(writer->arena, *clause, term);
    select.hazards.in_conditions |= FUNCTION_MAY_REJECT;
    return select;
}

/* Conditions that would need a fence go second, so that the others can use indexes beneath it. */
static Select filtered(SqlWriter *writer, const Plan *plan, Select select) {
    select = unordered(writer, select);
    ExprList safe = {0}, risky = {0};
    LIST_EACH(condition, plan->conditions) {
        Demand demand = select_demand(writer, &select, (ExprList){.items = &condition, .count = 1});
        unsigned hazards = select.hazards.in_conditions | FUNCTION_MAY_REJECT;
        ExprList *list = (demand.failures | demand.old_failures) & hazards ? &risky : &safe;
        LIST_PUSH(writer->arena, *list, condition);
    }
    return with_conditions(writer, with_conditions(writer, select, safe), risky);
}

static Select before_values(SqlWriter *writer, Select select, ExprList exprs) {
    Demand demand = select_demand(writer, &select, exprs);
    /* PostgreSQL works out the columns before it applies the limit. */
    return select_meeting(writer, select, demand, select.hazards.in_values | (select.limit ? FUNCTION_MAY_REJECT : 0));
}

static Select projected(SqlWriter *writer, const Plan *plan, Select select) {
    select = before_values(writer, select, plan->exprs);
    TermList terms = terms_over(writer, &select, plan->exprs);
    select.scope = (Scope){0};
    LIST_EACH(term, terms)
        LIST_PUSH(writer->arena, select.scope, (Binding){plan->columns.items[term_index], term});
    return select;
}

static Select before_aggregates(SqlWriter *writer, const Plan *plan, Select select) {
    select = unordered(writer, select);
    if (select.is_grouped)
        select = select_wrapped(writer, select, CTE_INLINED);
    select = before_values(writer, select, plan->exprs);
    ExprList arguments = {0};
    LIST_EACH(aggregate, plan->aggregates) {
        if (aggregate.argument)
            LIST_PUSH(writer->arena, arguments, aggregate.argument);
        if (aggregate.filter)
            LIST_PUSH(writer->arena, arguments, aggregate.filter);
    }
    /* An aggregate's arguments are run only on rows that reach it. */
    return select_meeting(writer, select, select_demand(writer, &select, arguments), 0);
}

/* Trino cannot find a group that has a lambda among the SELECT's columns, so it becomes a column first. */
static TermList without_lambdas(SqlWriter *writer, Select *select, TermList groups) {
    if (!term_over(TYPE_NULL, BINDS_AS_ATOM, groups.items, groups.count).has_subquery)
        return groups;
    Column *columns = ARENA_ARRAY(writer->arena, Column, groups.count);
    LIST_DETACH(writer->arena, select->scope);
    LIST_EACH(group, groups)
        LIST_PUSH(writer->arena, select->scope, (Binding){&columns[group_index], group});
    *select = select_wrapped(writer, *select, CTE_INLINED);
    for (size_t i = 0; i < groups.count; i++)
        groups.items[i] = scope_find(select->scope, &columns[i]);
    return groups;
}

static Select aggregated(SqlWriter *writer, const Plan *plan, Select select) {
    Arena *arena = writer->arena;
    select = before_aggregates(writer, plan, select);
    Scope scope = {0};
    TermList groups = terms_of(writer, select.scope, plan->exprs);
    if (is_for_trino(&writer->terms))
        groups = without_lambdas(writer, &select, groups);
    LIST_EACH(group, groups) {
        LIST_PUSH(arena, scope, (Binding){plan->columns.items[group_index], group});
        /* GROUP BY reads a constant as a position. */
        if (!group.is_constant)
            LIST_PUSH(arena, select.groups, group);
        /* The parser flattens nested ANDs and ORs, after which it cannot find the group in a larger expression. */
        select.is_closed |= !group.is_constant && group.precedence <= BINDS_AS_AND;
    }
    LIST_EACH(aggregate, plan->aggregates) {
        const Column *column = plan->columns.items[groups.count + aggregate_index];
        LIST_PUSH(arena, scope,
                  (Binding){column, term_of_aggregate(&writer->terms, select.scope, aggregate, column->type)});
    }
    if (groups.count && !select.groups.count)
        LIST_PUSH(arena, select.having, (Term){.text = "count(*) > 0", .precedence = BINDS_AS_COMPARISON});
    select.scope = scope;
    select.is_grouped = true;
    select.hazards.in_values = 0;
    return select;
}

/* NULL for none. Trino takes only a number. */
static const char *count_clause(SqlWriter *writer, const char *keyword, const Expr *count, int64_t as_good_as_none) {
    if (!count)
        return NULL;
    Term term = term_of(&writer->terms, (Scope){0}, count);
    if (is_for_trino(&writer->terms) && !term.value)
        writer->terms.obstacle = arena_printf(writer->arena, "the %s %s", keyword, term.text);
    else if (is_for_trino(&writer->terms) && (term.value->is_null || term.value->integer >= as_good_as_none))
        return NULL;
    return arena_printf(writer->arena, "%s %s", keyword, term.text);
}

static const char *limit_clauses(SqlWriter *writer, const Plan *sort) {
    /* Trino sorts no more rows than an int counts. */
    const char *limit = count_clause(writer, "LIMIT", sort->limit, sort->order.count ? INT32_MAX : INT64_MAX);
    const char *offset = count_clause(writer, "OFFSET", sort->offset, INT64_MAX);
    if (!limit || !offset)
        return limit ? limit : offset;
    bool is_trino = is_for_trino(&writer->terms);
    return arena_printf(writer->arena, "%s %s", is_trino ? offset : limit, is_trino ? limit : offset);
}

static Select sorted(SqlWriter *writer, const Plan *plan, Select select) {
    Arena *arena = writer->arena;
    if (plan->order.count)
        select = unordered(writer, select);
    else if (select.limit)
        select = select_wrapped(writer, select, CTE_FENCED);
    ExprList exprs = {0};
    LIST_EACH(key, plan->order)
        LIST_PUSH(arena, exprs, key.expr);
    select = before_values(writer, select, exprs);
    TermList keys = terms_over(writer, &select, exprs);
    if (keys.count)
        select.order.count = 0;
    LIST_EACH(key, keys)
        if (!key.is_constant)
            LIST_PUSH(arena, select.order,
                      (OrderTerm){key, sort_direction(&writer->terms, plan->order.items[key_index])});
    select.limit = limit_clauses(writer, plan);
    return select;
}

/* Nothing more can be said in a SELECT that has windows. */
static Select windowed(SqlWriter *writer, const Plan *plan, Select select) {
    select = unordered(writer, select);
    if (select.is_grouped)
        select = select_wrapped(writer, select, CTE_INLINED);
    select = before_values(writer, select, plan->exprs);
    TermList terms = terms_of(writer, select.scope, plan->exprs);
    LIST_DETACH(writer->arena, select.scope);
    LIST_EACH(term, terms)
        LIST_PUSH(writer->arena, select.scope, (Binding){plan->columns.items[term_index], term});
    return select_wrapped(writer, select_keeping(writer, select, plan->columns), CTE_INLINED);
}

static Select series(SqlWriter *writer, const Plan *plan, const Select *input) {
    Arena *arena = writer->arena;
    Select bounds = input ? select_wrapped(writer, *input, CTE_FENCED) : (Select){0}, select = {.subject = "series"};
    const char *alias = unique_name(arena, writer->relation_names, "series");
    const char *count = term_text(
        &writer->terms, term_exact(&writer->terms, term_of(&writer->terms, bounds.scope, plan->limit)), BINDS_AS_SUM);
    bool is_trino = is_for_trino(&writer->terms);
    /* A sequence of Trino's has at most 10,000 numbers. */
    select.from = is_trino ? arena_printf(arena,
                                          "UNNEST(filter(flatten(transform(sequence(0, greatest(%s, 0) / 1000), "
                                          "i -> sequence(i * 1000, i * 1000 + 999))), i -> i < %s)) AS %s (number)",
                                          count, count, alias)
                           : arena_printf(arena, "generate_series(0, %s - 1) AS %s (number)", count, alias);
    if (input)
        select.from = arena_printf(arena, "%s\nCROSS JOIN %s", bounds.from, select.from);
    select.has_join = input != NULL;
    Term number = term_column(arena_printf(arena, "%s.number", alias), TYPE_INT);
    number.form = FORM_NARROW;
    LIST_EACH(column, plan->columns)
        LIST_PUSH(arena, select.scope, (Binding){column, number});
    /* An UNNEST takes no part in an outer join. */
    return is_trino ? select_wrapped(writer, select, CTE_INLINED) : select;
}

static Select united(SqlWriter *writer, const Plan *plan, const Select *inputs) {
    Arena *arena = writer->arena;
    Select shape = {.subject = inputs[0].subject};
    LIST_EACH(column, plan->columns)
        LIST_PUSH(arena, shape.scope, (Binding){column, term_column(NULL, column->type)});
    StringList names = select_column_names(writer, shape.scope);
    StringList branches = {0};
    for (size_t i = 0; i < plan->inputs.count; i++) {
        Select branch = unordered(writer, inputs[i]);
        for (size_t c = 0; c < plan->columns.count; c++) {
            Term *term = &branch.scope.items[c].term, *merged = &shape.scope.items[c].term;
            *term = term_matched(&writer->terms, *term);
            merged->form = MAX(merged->form, term->form);
            merged->collation = MAX(merged->collation, term->collation);
            merged->weight = MAX(merged->weight, term->weight);
            merged->failures |= term->failures;
            /* A condition on the union is copied into each branch. */
            merged->is_foldable |= term->is_foldable && !(term->value && term->value->is_null);
        }
        shape.hazards.in_conditions |= branch.hazards.in_conditions;
        shape.hazards.in_values |= branch.hazards.in_values;
        LIST_PUSH(arena, branches, select_text(writer, &branch, names));
    }
    Cte cte = cte_from_text(writer, shape, names, sql_joined(arena, branches, "\nUNION ALL\n"), "union", CTE_INLINED);
    return cte_read(writer, &cte);
}

static Select node_select(SqlWriter *writer, const Plan *plan) {
    Select *inputs = ARENA_ARRAY(writer->arena, Select, plan->inputs.count);
    LIST_EACH(input, plan->inputs)
        inputs[input_index] = select_of(writer, input);
    switch (plan->kind) {
    case PLAN_SCAN:
        return select_scan(writer, plan);
    case PLAN_ONE_ROW:
        return (Select){.subject = "constant"};
    case PLAN_FILTER:
        return select_keeping(writer, filtered(writer, plan, inputs[0]), plan->columns);
    case PLAN_PROJECT:
        return projected(writer, plan, inputs[0]);
    case PLAN_JOIN:
        return select_keeping(writer, select_join(writer, plan, inputs), plan->columns);
    case PLAN_AGGREGATE:
        return aggregated(writer, plan, inputs[0]);
    case PLAN_SORT:
        return select_keeping(writer, sorted(writer, plan, inputs[0]), plan->columns);
    case PLAN_WINDOW:
        return windowed(writer, plan, inputs[0]);
    case PLAN_SERIES:
        return series(writer, plan, plan->inputs.count ? inputs : NULL);
    case PLAN_UNION:
        return united(writer, plan, inputs);
    case PLAN_REMOTE:
        return select_of(writer, plan->remote);
    default:
        g_error("an unfinished plan cannot be printed");
    }
}

static Select select_of(SqlWriter *writer, const Plan *plan) {
    NodeState *state = g_hash_table_lookup(writer->nodes, plan);
    /* A leaf is as short as a CTE's name, and keeps its indexes. */
    if (state->reader_count == 1 || plan->kind == PLAN_SCAN || plan->kind == PLAN_ONE_ROW)
        return node_select(writer, plan);
    if (!state->cte) {
        Cte cte = cte_from_select(writer, node_select(writer, plan), CTE_SHARED);
        state->cte = arena_copy(writer->arena, &cte, sizeof cte);
    }
    return cte_read(writer, state->cte);
}

/* In Trino, a column would hide a table of its name from ORDER BY and from a subquery. */
static void reserve_name(SqlWriter *writer, const char *name) {
    if (is_for_trino(&writer->terms) && !g_hash_table_contains(writer->relation_names, name ? name : ""))
        unique_name(writer->arena, writer->relation_names, name);
}

static void note_for_trino(SqlWriter *writer, const Plan *plan) {
    if (!writer->terms.obstacle)
        writer->terms.obstacle = dialect_obstacle_in_node(SQL_TRINO, plan, writer->arena);
    LIST_EACH(column, plan->columns)
        reserve_name(writer, column->name);
    if (plan->kind == PLAN_SCAN)
        LIST_EACH(column, plan->table->schema->columns)
            reserve_name(writer, column.name);
}

static void count_readers(SqlWriter *writer, const Plan *plan) {
    NodeState *state = g_hash_table_lookup(writer->nodes, plan);
    if (!state) {
        state = ARENA_NEW(writer->arena, NodeState);
        g_hash_table_insert(writer->nodes, (Plan *)plan, state);
        LIST_EACH(input, plan->inputs)
            count_readers(writer, input);
        if (plan->kind == PLAN_REMOTE)
            count_readers(writer, plan->remote);
        if (is_for_trino(&writer->terms))
            note_for_trino(writer, plan);
        /* A CTE would hide a table that is named with no schema. */
        const Table *table = plan->kind == PLAN_SCAN ? plan->table : NULL;
        if (table && !table->schema->namespace && strcmp(table->name, table->schema->name) != 0)
            unique_name(writer->arena, writer->relation_names, table->schema->name);
    }
    state->reader_count++;
}

/* Trino writes a time in the zone that it was stored with, where one text may stand for two instants. Only the result
 * is moved, so that a connector still sees conditions on the bare column. */
static void give_times_in_utc(SqlWriter *writer, Scope *scope) {
    LIST_DETACH(writer->arena, *scope);
    for (size_t i = 0; i < scope->count; i++) {
        Term *term = &scope->items[i].term;
        if (term->type != TYPE_TIMESTAMPTZ || term->is_constant)
            continue;
        term->text = template_filled(&writer->terms, "at_timezone({1}, 'UTC')", term);
        term->is_column = false;
    }
}

/* With no result, the columns keep the plan's names. */
static const char *statement(SqlWriter *writer, const Plan *plan, const Result *result, Error *error) {
    Arena *arena = writer->arena;
    writer->relation_names = name_set_new(arena, writer->terms.dialect);
    unique_name(arena, writer->relation_names, "arguments"); /* sql_call.c uses it */
    writer->nodes = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; result && i < result->columns.count; i++)
        reserve_name(writer, result->columns.items[i].name);
    count_readers(writer, plan);
    Select select = select_of(writer, plan);
    g_hash_table_destroy(writer->nodes);
    if (writer->terms.obstacle) {
        error_set(error, ERROR_REQUEST, "this query has no SQL for %s, which has no exact match for %s",
                  dialect_for(writer->terms.dialect)->name, writer->terms.obstacle);
        error_hint(error, "\"shasta explain\" shows what Trino is sent, and what is left to the engine.");
        return NULL;
    }
    if (writer->terms.unspelt) {
        error_set(error, ERROR_REQUEST,
                  "this query has no SQL, since the pattern or the flags given to \"%s\" cannot be read",
                  writer->terms.unspelt->name);
        error_hint(error, "\"shasta query\" says what is wrong with them, if a row needs the call.");
        return NULL;
    }
    for (size_t i = 0; result && i < select.scope.count; i++) {
        Column *column = ARENA_NEW(arena, Column);
        column->name = result->columns.items[i].name;
        select.scope.items[i].column = column;
    }
    if (is_for_trino(&writer->terms))
        give_times_in_utc(writer, &select.scope);
    const char *text = select_text(writer, &select, select_column_names(writer, select.scope));
    return writer->ctes.count ? arena_printf(arena, "WITH %s\n%s", sql_joined(arena, writer->ctes, ",\n"), text) : text;
}

/* Terms are dropped as the plan folds, and PostgreSQL refuses a parameter that is never used. */
static SqlQuery with_used_parameters(Arena *arena, const char *text, StringList parameters) {
    SqlQuery query = {0};
    size_t *numbers = ARENA_ARRAY(arena, size_t, parameters.count);
    StringList parts = {0};
    const char *rest = text;
    char quote = 0;
    for (const char *at = text; *at; at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"')
            quote = quote ? 0 : *at;
        if (quote || *at != '$')
            continue;
        char *end;
        size_t old = strtoul(at + 1, &end, 10) - 1;
        if (!numbers[old]) {
            LIST_PUSH(arena, query.parameters, parameters.items[old]);
            numbers[old] = query.parameters.count;
        }
        LIST_PUSH(arena, parts, arena_printf(arena, "%.*s$%zu", (int)(at - rest), rest, numbers[old]));
        rest = end;
    }
    LIST_PUSH(arena, parts, rest);
    query.text = sql_joined(arena, parts, "");
    return query;
}

static SqlWriter writer_new(Style style, SqlDialect dialect, const Arguments *arguments, Arena *arena) {
    return (SqlWriter){.arena = arena,
                       .terms = {.arena = arena, .style = style, .dialect = dialect, .arguments = arguments}};
}

static bool fits_trino(const char *text, Error *error) {
    long length = g_utf8_strlen(text, -1);
    if (length <= LONGEST_TRINO_QUERY)
        return true;
    error_set(error, ERROR_TOO_LARGE, "the request's SQL has %ld characters, and Trino takes at most %d", length,
              LONGEST_TRINO_QUERY);
    return error_hint(error, "Send fewer roots, or shorter lists.");
}

bool sql_for_store(const Plan *plan, const Arguments *arguments, Arena *arena, SqlQuery *query, Error *error) {
    if (plan->dialect == SQL_TRINO) {
        *query = (SqlQuery){.text = sql_for_plan(plan, arguments, arena, error)};
        return query->text && fits_trino(query->text, error);
    }
    SqlWriter writer = writer_new(STYLE_STORE, plan->dialect, arguments, arena);
    const char *text = statement(&writer, plan, NULL, error);
    if (!text)
        return false;
    *query = with_used_parameters(arena, text, writer.terms.parameters);
    /* PostgreSQL takes each to keep one pair in 200. With several it expects a single row, and then tries every pair.
     */
    query->shuns_nested_loops = writer.terms.array_matches > 1;
    if (query->parameters.count <= MOST_PARAMETERS)
        return true;
    error_set(error, ERROR_TOO_LARGE, "the request has %zu separate values, and PostgreSQL takes at most %d",
              query->parameters.count, MOST_PARAMETERS);
    return error_hint(error, "Send a list with \"in\", which counts as one value.");
}

const char *sql_for_plan(const Plan *plan, const Arguments *arguments, Arena *arena, Error *error) {
    SqlWriter writer = writer_new(STYLE_PEOPLE, plan->dialect, arguments, arena);
    return statement(&writer, plan, NULL, error);
}

const char *result_title(const Result *result, Arena *arena) {
    static const char *const titles[] = {
        [RESULT_ROWS] = "rows", [RESULT_TOTALS] = "totals", [RESULT_TOTAL_ROWS] = "total_rows"};
    if (result->kind == RESULT_OUTPUT)
        return arena_printf(arena, "output %s", sql_identifier(arena, result->name));
    return titles[result->kind];
}

const char *sql_for_people(const Program *program, const Arguments *arguments, SqlDialect dialect, Arena *arena,
                           Error *error) {
    StringList statements = {0};
    LIST_EACH(result, program->results) {
        SqlWriter writer = writer_new(STYLE_PEOPLE, dialect, arguments, arena);
        const char *text = statement(&writer, result.plan, &result, error);
        if (!text)
            return NULL;
        const char *title = result_index ? arena_printf(arena, "-- %s\n", result_title(&result, arena)) : "";
        LIST_PUSH(arena, statements, arena_printf(arena, "%s%s;\n", title, text));
    }
    return sql_joined(arena, statements, "\n");
}
