/* What a caller asks of a view, before it is checked against the model. All text is valid UTF-8 with no NUL. */
#pragma once

#include "base/calendar.h"
#include "base/list.h"
#include "rvl/ast.h"

typedef enum { DATUM_NULL, DATUM_BOOL, DATUM_NUMBER, DATUM_TEXT, DATUM_LIST, DATUM_DICT } DatumKind;

/* A JSON value that has lost no digit. The compiler converts it once it knows the type; text converts to any. */
typedef struct Datum {
    DatumKind kind;
    const char *text; /* a scalar as written: "true", "0.10", the string itself */
    const char *key;  /* of a dictionary's member */
    LIST(struct Datum *) members;
} Datum;

typedef LIST(const Datum *) DatumList;

typedef enum { FILTER_TEST, FILTER_AND, FILTER_OR, FILTER_NOT } FilterKind;

typedef struct Filter {
    FilterKind kind;
    const char *column; /* NAME or NAME:GRAIN */
    const char *op;     /* "=", "between", …; the compiler checks it */
    const Datum *value; /* or NULL */
    LIST(struct Filter *) operands;
} Filter;

/* Each of these three is absent if it has no `column`. */
typedef struct {
    const char *column;
    const Datum *ends[2]; /* from and to; either may be NULL */
} Fill;

typedef struct {
    const char *column, *shift;
} Compare;

typedef struct {
    const char *column, *by;
    const Datum *count, *other; /* `other` may be NULL */
} Top;

/* A point in the order of an answer's rows. With no values, the start. */
typedef struct {
    DatumList values;  /* of the first sort keys, as text or NULL */
    bool is_inclusive; /* the rows that have these values lie after the point, not before */
    uint32_t order;    /* the `order` of the Result that they came from */
} Boundary;

typedef struct {
    Boundary start; /* `offset` counts from here */
    size_t size;    /* the rows to show, or SIZE_MAX; `limit` is one more, to see whether a page follows */
    uint64_t request_hash;
    int64_t skipped; /* the value of `offset` */
} Page;

typedef struct {
    const char *view;      /* a main */
    const AstQuery *query; /* or else any query; its plan is not cached */
    const Datum *root;     /* a scalar or a list; or NULL */
    bool all_roots;
    const Datum *params; /* a dictionary, or NULL */
    bool has_columns;
    StringList columns;
    LIST(Filter *) filters;
    LIST(const AstExpr *) wheres; /* filters written in RVL; a plan with any is not cached */
    StringList order;             /* "-" first for descending */
    const Datum *limit, *offset;  /* or NULL */
    const Page *page;             /* or NULL, if no cursor is read or made */
    bool totals, subtotals;
    Fill fill;
    Compare compare;
    Top top;
    Clock clock;
} Request;
