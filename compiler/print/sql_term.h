/* Expressions as text. A Term is a piece of SQL with what must be known to put it inside a larger one. */
#pragma once

#include "base/sql_text.h"
#include "compiler/print/dialect.h"

typedef enum {
    STYLE_STORE,   /* the request's values are parameters */
    STYLE_PEOPLE,  /* they are literals */
    STYLE_EXPLAIN, /* and functions go by their own names, with nothing that only PostgreSQL needs */
} Style;

typedef struct {
    Arena *arena;
    Style style;
    SqlDialect dialect;
    const Arguments *arguments;
    StringList parameters;        /* some may end up unused */
    StringList slot_placeholders; /* by slot, so that a value is sent once; NULL until then */
    const char *zone_placeholder, *now_placeholder;
    const Function *unspelt; /* a function with no template, if one was met */
    const char *obstacle;    /* anything else that the dialect cannot say */
    size_t array_matches;    /* join conditions written as ARRAY[a] = ARRAY[b] */
} TermWriter;

static inline bool is_for_trino(const TermWriter *writer) {
    return writer->dialect == SQL_TRINO;
}

/* PostgreSQL's, loosest first. Trino's agree wherever they are relied on. */
typedef enum {
    BINDS_AS_OR,
    BINDS_AS_AND,
    BINDS_AS_NOT,
    BINDS_AS_IS,
    BINDS_AS_COMPARISON,
    BINDS_AS_OPERATOR,
    BINDS_AS_SUM,
    BINDS_AS_PRODUCT,
    BINDS_AS_COLLATE,
    BINDS_AS_ATOM,
} Precedence;

typedef enum {
    COLLATION_DEFAULT, /* the database's, or none: its equality is exact, and it yields to any other */
    COLLATION_C,
    COLLATION_UNKNOWN, /* whatever a template left; it may clash with another operand's */
} Collation;

typedef enum {
    FORM_EXACT,
    FORM_NARROW, /* a number of a smaller SQL type: it compares rightly, and is widened for arithmetic */
    FORM_UUID,   /* it groups, sorts and equals another uuid rightly, and is cast for all else */
} Form;

enum {
    MAY_FAIL = FUNCTION_MAY_OVERFLOW | FUNCTION_MAY_REJECT,
    LONGEST_REPEATED_TERM = 160, /* bytes; longer text is named rather than copied, so output stays linear */
};

typedef struct {
    const char *text;
    Type type;
    Precedence precedence;
    Form form;
    Collation collation;
    unsigned failures;  /* the FUNCTION_MAY_* traits of all that PostgreSQL would inline into it */
    size_t weight;      /* the number of operations that it would inline */
    const Value *value; /* if known */
    bool is_column;     /* a stored or CTE column, or a cast of one that cannot fail: NULL on a padded row */
    bool is_constant;   /* names no column */
    bool is_foldable;   /* PostgreSQL may work it out while planning, needed or not */
    bool is_count;      /* of this very SELECT, so never NULL */
    bool has_aggregate;
    bool has_subquery; /* or, in Trino, a lambda */
} Term;

typedef LIST(Term) TermList;

typedef struct {
    const Column *column;
    Term term;
} Binding;

typedef LIST(Binding) Scope;

/* sql_term.c */

const char *term_type_name(const TermWriter *writer, Type type);
const char *term_identifier(const TermWriter *writer, const char *name);
Term term_column(const char *text, Type type);
/* A term of `type` that inherits what is known of its operands. The caller gives it text. */
Term term_over(Type type, Precedence precedence, const Term *operands, size_t count);
/* The text, in parentheses if it binds more loosely than `least`. */
const char *term_text(TermWriter *writer, Term term, Precedence least);
Term term_cast(TermWriter *writer, Term term, Type type);
/* Of exactly its type's SQL type. */
Term term_exact(TermWriter *writer, Term term);
/* Fit to be ordered: text goes by code point, and -0 ties with 0. */
Term term_ordered(TermWriter *writer, Term term);
/* Fit to meet another term of its type, in a comparison, a CASE or a union. */
Term term_matched(TermWriter *writer, Term term);

/* sql_value.c */

Term term_literal(TermWriter *writer, const Value *value);
/* Of an expression that names no column. If it has no value, the term fails where it is needed. */
Term term_evaluated(TermWriter *writer, const Expr *expr);
Term term_slot(TermWriter *writer, size_t slot);
Term term_zone(TermWriter *writer);
Term term_now(TermWriter *writer);
/* Exact, and served by an index on `subject` if it is a column. */
Term term_among(TermWriter *writer, Term subject, ValueList values);
/* For a stored column of any SQL type, by that type's own equality. Each value's text must be valid for the type. */
Term term_loosely_among(TermWriter *writer, Term column, ValueList values);
/* A uuid as PostgreSQL prints one. */
bool value_is_uuid(const Value *value);

/* sql_call.c */

Term term_call(TermWriter *writer, const Function *function, const Term *arguments);
/* `template` is as a function's. */
Term term_from_template(TermWriter *writer, Type type, const char *template, const Term *arguments, size_t count);
/* As that, with the arguments only put in their places. */
const char *template_filled(TermWriter *writer, const char *template, const Term *arguments);

/* sql_expr.c */

Term scope_find(Scope scope, const Column *column);
Term term_of(TermWriter *writer, Scope scope, const Expr *expr);
/* As term_of, but spelt so that the store can hash it. */
Term term_of_join_condition(TermWriter *writer, Scope scope, const Expr *expr);
Term term_of_aggregate(TermWriter *writer, Scope scope, Aggregate aggregate, Type result);
/* What follows a sort key: " DESC NULLS LAST". */
const char *sort_direction(const TermWriter *writer, SortKey key);

/* sql_window.c */

Term term_of_window(TermWriter *writer, Scope scope, const Expr *expr);
