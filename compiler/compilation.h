/* The state of one compilation, which the binder, the lowering and the rewrites share. */
#pragma once

#include "compiler/compiler.h"
#include "compiler/expr.h"
#include "compiler/lineage.h"
#include "compiler/map.h"
#include "compiler/slots.h"

/* Templates multiply, so each stage is bounded. */
enum {
    MOST_RELATIONS = 10000,
    MOST_COLUMNS = 200000,
    MOST_NESTING = 500,
    MOST_EXPR_SIZE = 20000,
    MOST_PLAN_NODES = 100000,
    MOST_RESULT_COLUMNS = 2000,
    MOST_FILTERS = 1000,
    MOST_SUBQUERIES = 250, /* each widens the rows that the next is joined to */
};

/* The plan holds only for requests under which `expr` has this value. */
typedef struct {
    const Expr *expr;
    Value value;
} Guard;

/* The plan holds only for requests whose input spells this. */
typedef struct {
    size_t input;
    const char *text;
} Spelling;

typedef struct {
    Table table; /* first, so that a plan's table leads back here */
    const AstTable *declaration;
    IndexList declared_key; /* what `root via` matches */
    IndexList trusted_key;  /* what plans may rely on */
    bool gets_sql;
    const Expr *call; /* instead of a declaration: the table function that gives its rows */
} BoundTable;

/* A program, with what it takes to use it for another request. */
typedef struct {
    Program program;
    LIST(Slot) slots;
    LIST(Guard) guards;
    LIST(Spelling) spellings;
    LIST(const BoundTable *) tables;
    LIST(const Udf *) udfs;
} Recipe;

/* While a project is checked there are no values, and this picks one of `count` ways at each `site`. */
typedef struct {
    size_t (*choose)(void *context, const void *site, size_t count);
    void *context;
} Chooser;

typedef struct {
    const Expr *reference;
    const Expr *left, *right;
    const Expr *own; /* the reference that this one has replaced in a measure, or NULL */
} UsingColumn;

/* One of a request's filters: a `filter`, or a conjunct of a `where`. */
typedef struct {
    const Filter *filter;
    const AstExpr *where;
    StringList names;  /* of the columns that it tests */
    bool is_moved;     /* to a FILTERED that the `return` reads */
    bool is_in_output; /* one that an output reads has taken it */
    bool stays;        /* since it names a measure of the `return` */
} RequestFilter;

/* A date or time dimension that a filter tests, under the name that it has there. */
typedef struct {
    const char *name;
    const Column *column;
} FilteredTime;

/* How far the earlier of two periods lies behind. */
typedef struct {
    const char *column;
    Interval interval;
} Shift;

typedef struct {
    const AstQuery *query;
    const struct Scope *scope;
    Subquery *subquery;
} KnownSubquery;

typedef struct {
    Arena *arena;
    Arena *lasting; /* for the recipe's tables and UDFs; the rest of it is copied out at the end */
    Error *error;
    const Model *model;
    const Catalog *catalog;
    CompileOptions options;
    const Request *request;
    DatumList inputs;
    const Chooser *chooser;
    Faults *setbacks; /* or NULL: see bind/setbacks.h */
    size_t setback_count;
    struct Probe *probe; /* or NULL: see bind/probe.h */

    Recipe *recipe;
    LIST(ValueList) slot_values;
    Map using_columns; /* a reference's address to its UsingColumn */
    LIST(const BoundTable *) called_tables;
    LIST(const Statistic *) statistics;
    LIST(KnownSubquery) known_subqueries; /* so that two mentions of a measure have equal formulas */
    LIST(RequestFilter) filters;
    LIST(FilteredTime) filtered_times;
    const Shift *shift;        /* while the earlier period is bound */
    const struct From *around; /* the rows outside the subquery that is being bound */
    bool is_in_output;
    bool has_subqueries;
    bool reads_float_sums, has_fences; /* see lower/fences.h */
    size_t relation_count, column_count, nesting;
    size_t node_serial, lowering_steps;
    size_t mark; /* the columns whose lineage has this one are a set, which the next number empties */
} Compilation;

Column *column_new(Compilation *compilation, const char *name, Type type);
/* A new column with the same name and type, and no notes. */
Column *column_like(Compilation *compilation, const Column *column);
/* Waits for its turn if it has to, and fails once it is cancelled. */
bool compilation_may_go_on(Compilation *compilation);
/* Sets the error, and returns false, once lowering has done too much work. */
bool compilation_take_step(Compilation *compilation);
bool compilation_is_too_large(Compilation *compilation);
