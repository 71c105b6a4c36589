/* What the binder makes of a query: a tree of relations, and columns that say where they come from.
 *
 * A column is computed only if something needs it, so a view of 500 columns costs a request only those it names.
 *
 * A measure is an expression over *value* columns. Each value column has a *state*: the home row's share of the
 * aggregate, NULL on rows that reach no home row. States travel up from the home through every relation above it. A
 * merge makes new value columns from the same states, which is how a measure is worked out afresh at each grain.
 */
#pragma once

#include "compiler/plan.h"

typedef struct Rel Rel;
typedef LIST(Rel *) RelList;

typedef enum {
    REL_TABLE,
    REL_ONE_ROW,
    REL_SERIES, /* as PLAN_SERIES */
    REL_JOIN,
    REL_FILTER, /* also, with no conditions, a place for a SELECT's computed columns */
    REL_LIMIT,  /* windows, `qualify` and the limit, over one table's rows, duplicates counted */
    REL_MERGE,  /* one row for each combination of `dimensions`; then `conditions`, and on as REL_LIMIT */
    REL_UNION,
} RelKind;

struct Rel {
    RelKind kind;
    RelList inputs;
    size_t first, serial; /* the relations at or under this one have the serials first to serial */
    size_t height;

    const Table *table;
    size_t root_slot;
    bool has_one_root;

    JoinKind join;
    bool guards_roots;
    ExprList conditions, qualify;
    ColumnList dimensions;
    bool has_window_items; /* which are further dimensions to its readers */
    SortKeyList order;
    const Expr *limit, *offset;
};

typedef enum {
    MADE_BY_REWRITE,
    MADE_STORED,   /* the column `stored` of the table `rel` */
    MADE_NUMBERED, /* by the series `rel` */
    MADE_WINDOWED, /* the window `definition`, over the rows of `rel` */
    MADE_COMPUTED, /* `definition`, on the rows of `rel` */
    MADE_UNITED,   /* `sides`, one for each input of the union `rel` */
    MADE_MERGED,   /* `aggregate`, over the rows that `rel` merges */
} Making;

/* How a column combines when rows are merged on the way up. */
typedef enum {
    CARRY_NONE, /* it tells rows apart */
    CARRY_SUM,  /* once for each home row */
    CARRY_MIN,
    CARRY_MAX,
    CARRY_WEIGHT, /* how many of an input's rows this row stands for */
} Carry;

typedef struct Lineage {
    size_t serial; /* greater than those of the columns it is made from */
    size_t mark;   /* see Compilation */
    Making making;
    Rel *rel;
    size_t stored;
    const Expr *definition;
    ExprList sides;
    Aggregate aggregate;

    /* Of a value column. */
    const Column *state;
    AggregateFunction function;
    RelList home_inputs; /* set where the definition does not show them */

    /* Of a state. */
    Carry carry;
    const void *home; /* equal for states with the same home */
    /* A fold needs the values themselves, so `counted` travels beside the state as a further dimension. For each of its
     * values, the state counts the home rows; or for LAST BY, holds their greatest value. */
    const Function *fold;
    const Column *counted;

    bool is_whole;        /* a DECIMAL that holds a sum of INT */
    bool is_untyped;      /* always NULL, so it goes with any type */
    bool is_root;         /* holds the tenant */
    bool root_is_in_key;  /* and its table's ids are unique only within a root */
    const char *why_text; /* see StoredColumn */
} Lineage;

typedef enum { STATISTIC_STDDEV, STATISTIC_PERCENTILE, STATISTIC_LAST } StatisticKind;

/* A fold that is built in. */
typedef struct {
    Function function; /* first, so that a call leads back here */
    StatisticKind kind;
    const Expr *fraction; /* of a percentile: a FLOAT that names no column */
} Statistic;

/* A query inside an expression. Until it is lifted into a join, the expression is a constant like any other. */
typedef struct Subquery {
    Plan *plan;        /* of one column */
    bool null_matches; /* IN then holds NULL equal to NULL, and is never NULL itself */
    bool is_whole;
    bool is_lowered;
} Subquery;

typedef LIST(Subquery *) SubqueryList;

static inline bool rel_contains(const Rel *rel, const Rel *part) {
    return rel->first <= part->serial && part->serial <= rel->serial;
}

/* The column that an aggregate of a PLAN_COLLECT adds up. */
static inline const Column *aggregate_state(Aggregate aggregate) {
    return (aggregate.function == AGGREGATE_FOLD ? aggregate.argument->operands.items[1] : aggregate.argument)->column;
}
