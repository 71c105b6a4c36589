/* The compiler's output: a plain relational plan over bags of rows, which the engine runs and the SQL printer writes.
 * A finished Program never changes, and many threads read it at once. */
#pragma once

#include "base/functions/function.h"
#include "base/functions/udf.h"
#include "base/schema.h"

/* Names a value in a node's output; compare by address. A node's expressions name columns of its inputs' outputs, and
 * no column is in two inputs of one join. One Column may appear in many nodes, even as both the argument and the result
 * of an aggregate, so always look it up in the input at hand. */
typedef struct Column {
    const char *name; /* for people; not unique */
    Type type;
    struct Lineage *lineage; /* the compiler's own notes */
} Column;

typedef LIST(const Column *) ColumnList;

typedef enum {
    EXPR_COLUMN,
    EXPR_CONSTANT,
    EXPR_SLOT, /* a value bound at run time */
    EXPR_CALL,
    EXPR_COMPARE, /* two operands of one type */
    EXPR_AND,     /* two or more operands; three-valued, as in SQL */
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL,
    EXPR_IN,       /* operands[0] among the other operands, which name no column; SQL's rule for NULLs */
    EXPR_IN_SLOT,  /* operands[0] among the values of `slot`; false, even for NULL, if there are none */
    EXPR_CASE,     /* condition, result, …, else; a branch that a row does not take raises no error */
    EXPR_COALESCE, /* as lazy as CASE */
    EXPR_WINDOW,   /* see window.h; in a plan, only at the top of a PLAN_WINDOW's expressions */
    EXPR_SUBQUERY, /* its one value, or whether operands[0] is among its values; gone from a finished plan */
} ExprKind;

typedef enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_OR_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_OR_EQUAL,
    COMPARE_SAME, /* IS NOT DISTINCT FROM */
} Comparison;

typedef struct Expr Expr;
typedef LIST(const Expr *) ExprList;

/* Every conversion is an explicit cast, and no type is TYPE_NULL. */
struct Expr {
    ExprKind kind;
    Type type;
    ExprList operands;
    union {
        const Column *column;
        Value constant;
        size_t slot;
        const Function *function;
        Comparison comparison;
        Text layout; /* of a window: all that its operands do not say */
        struct Subquery *subquery;
        const struct Rel *written_over; /* the binder's note on a CASE: the rows that it was written for, or NULL */
    };
    uint32_t size, depth; /* as a tree */
    unsigned kinds;       /* a bit for each ExprKind in it */
    bool is_whole;        /* the binder's note on a DECIMAL that stands for an INT; see bind/whole.c */
};

/* In a finished plan, only a PLAN_CALL calls one. An aggregate's operands are a value and how many times it counts;
 * where either is NULL there is nothing to add. */
typedef struct {
    Function function; /* first, so that a call leads back here; its name has the source's before it */
    size_t source;
    const UdfSignature *signature;
} Udf;

/* NULL unless the expression is a call of one. */
static inline const Udf *expr_as_udf(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->function->traits & FUNCTION_IS_UDF ? (const Udf *)expr->function : NULL;
}

/* All skip NULLs. Over nothing the counts give 0 and the others NULL. */
typedef enum {
    /* Exact, except of FLOAT. The result's type is its column's: an INT argument may sum to an INT or a DECIMAL. */
    AGGREGATE_SUM,
    AGGREGATE_COUNT, /* of rows, if there is no argument */
    AGGREGATE_COUNT_DISTINCT,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_ANY_VALUE, /* the values that are not NULL are all equal */
    /* For the engine alone. Its node has no other kind, and no filter. */
    AGGREGATE_PERCENTILE,
    AGGREGATE_FOLD, /* the argument calls a UDF or a statistic; gone from a finished plan */
} AggregateFunction;

/* The operands of a percentile's argument: a FLOAT, how many times it counts, and a constant from 0 to 1. */
enum { PERCENTILE_VALUE, PERCENTILE_TIMES, PERCENTILE_FRACTION };

typedef struct {
    AggregateFunction function;
    const Expr *argument;
    const Expr *filter; /* or NULL; the argument raises no error on a row that this drops */
} Aggregate;

typedef struct {
    const Expr *expr;
    bool descending, nulls_first;
} SortKey;

typedef enum {
    /* columns[i] is the table's column stored[i]. Of the roots in `root_slot`, or with NO_SLOT of the whole table. A
     * `root via` table may give other roots' rows too, for the semi join above it to drop. */
    PLAN_SCAN,
    PLAN_ONE_ROW, /* with no columns */
    /* The numbers from 0 to below `limit`, in its one column if it has one. `limit` may name columns of an input, which
     * then has one row. */
    PLAN_SERIES,
    PLAN_FILTER,  /* the rows for which all `conditions` are true; `columns` are some of the input's */
    PLAN_PROJECT, /* columns[i] is exprs[i] */
    PLAN_JOIN,    /* on all `conditions`, which may be of any shape or none; `columns` are some of the inputs' */
    /* `columns` are the groups, `exprs`, and then the `aggregates`. NULL groups with NULL. With no groups there is
     * exactly one row. */
    PLAN_AGGREGATE,
    PLAN_SORT,   /* by `order`, then `offset` and `limit`; `columns` are some of the input's */
    PLAN_WINDOW, /* columns[i] is the window exprs[i]; the columns after those are some of the input's */
    PLAN_UNION,  /* UNION ALL: columns[i] is each input's columns[i] */
    /* A part that a store runs as SQL: `remote`, whose scans are all in `source`, with the same columns. It has no
     * inputs, and the nodes under `remote` are not among the program's. */
    PLAN_REMOTE,
    /* exprs[0] calls a UDF, and each operand is a column or names none. `columns` are the input's and then the result,
     * which is NULL where conditions[0], if there is one, is not true. If the call `folds`, they are those that the
     * input is sorted and grouped by, and the result. For a table function, columns[i] is its column stored[i]. */
    PLAN_CALL,
    PLAN_COLLECT, /* an aggregate that counts each home row once; gone from a finished plan */
} PlanKind;

typedef enum {
    JOIN_INNER, /* two or more inputs, in no particular order; the other kinds have two */
    JOIN_LEFT,
    JOIN_FULL,
    JOIN_SEMI, /* the left rows that have a match */
    JOIN_ANTI, /* those that have none */
} JoinKind;

static inline bool join_only_filters(JoinKind kind) {
    return kind == JOIN_SEMI || kind == JOIN_ANTI;
}

enum { MOST_SERIES_ROWS = 1000000 };

#define NO_SLOT SIZE_MAX

typedef struct Plan Plan;
typedef LIST(Plan *) PlanList;
typedef LIST(Aggregate) AggregateList;
typedef LIST(SortKey) SortKeyList;

struct Plan {
    PlanKind kind;
    PlanList inputs;
    ColumnList columns; /* the output, with no column twice; may be empty */

    const Table *table;
    IndexList stored;
    const Rollup *rollup; /* or NULL; with one, `stored` may name summaries: see rewrite/rollups.c */
    size_t root_slot;
    bool has_one_root;

    ExprList conditions;
    ExprList exprs;
    JoinKind join;
    bool guards_roots; /* a semi join for `root via`: nothing above it may raise an error over a row that it drops */
    AggregateList aggregates;
    bool is_optional; /* an aggregate may instead give each input row, with `ungrouped` for its aggregates */
    ExprList ungrouped;
    SortKeyList order;          /* may be empty */
    const Expr *limit, *offset; /* of a sort: INT, naming no column; unset or NULL means none; never negative */
    bool is_fence;              /* see lower/fences.h; gone from a finished plan */
    const struct Rel *sums_of;  /* the expansion's note on the rows of a relation, if it sums FLOATs for them */
    bool folds;
    Plan *remote;
    size_t source;
    SqlDialect dialect;

    size_t index;        /* its position in the program's nodes */
    size_t reader_count; /* the nodes and results that read it; above 1, it should run once */
};

typedef enum {
    RESULT_ROWS,       /* the view's `return`, shaped by the request; always the first */
    RESULT_TOTALS,     /* one row, with the same columns */
    RESULT_TOTAL_ROWS, /* one row of one INT */
    RESULT_OUTPUT,
} ResultKind;

typedef struct {
    const char *name;
    Type type; /* as callers see it: a sum of INT says INT, and travels as a DECIMAL */
    bool is_measure;
    const char *doc; /* or NULL */
} ResultColumn;

typedef struct {
    size_t column; /* its position among the plan's */
    bool descending;
} ResultKey;

/* columns[i] describes plan->columns[i]; any further ones are `keys`. Rows keep the order of a sort at the top of the
 * plan, or under nothing but projections. */
typedef struct {
    ResultKind kind;
    const char *name; /* of an output */
    LIST(ResultColumn) columns;
    Plan *plan;
    LIST(ResultKey) keys; /* of a page: the whole sort key, or none if the view hides a part of it */
    uint32_t order;       /* a hash of what the keys are */
} Result;

typedef struct {
    LIST(Result) results;
    PlanList nodes;           /* each once, inputs first */
    StringList pruned_tables; /* mentioned by the view and not read */
    bool reads_now;
} Program;

/* What one request binds. A scalar's slot holds exactly one value; a list of roots has no NULL and no repeat. */
typedef struct {
    const ValueList *slots;
    Clock clock;
} Arguments;

static inline bool plan_is_percentiles(const Plan *plan) {
    return plan->aggregates.count && plan->aggregates.items[0].function == AGGREGATE_PERCENTILE;
}

/* The position of `column` in the node's output, or NO_COLUMN. */
static inline size_t plan_find_column(const Plan *plan, const Column *column) {
    for (size_t i = 0; i < plan->columns.count; i++)
        if (plan->columns.items[i] == column)
            return i;
    return NO_COLUMN;
}
