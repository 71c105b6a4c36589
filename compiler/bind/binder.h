/* The binder gives names their meaning: it expands templates, checks types, and builds the relations of lineage.h.
 * Each mention of a table or view is bound anew, which is what gives it home rows of its own. */
#pragma once

#include "compiler/compilation.h"

/* A dimension's `expr` is one column; only inside the SELECT that makes it may it hold a window instead. A measure's is
 * its formula, which is also its value on a row. */
typedef struct {
    const char *name;
    const Expr *expr;
    bool is_measure;
    const char *doc;
} Field;

typedef LIST(Field) FieldList;

/* A table or a merged query: something whose rows can be a measure's home. */
typedef struct {
    const char *name; /* may be NULL */
    Rel *rel;
} Input;

typedef LIST(Input) InputList;

typedef struct {
    Rel *rel;
    FieldList fields;
    InputList inputs;
    SortKeyList order; /* as written */
} Relation;

typedef LIST(Relation) RelationList;

/* One name in a FROM. */
typedef struct {
    const char *name; /* may be NULL */
    Relation relation;
} Range;

typedef struct From {
    Relation all; /* a name may be among its fields twice */
    LIST(Range) ranges;
    ColumnList roots; /* the columns that hold the tenant; only while its joins are bound */
    Map name_counts;  /* of `all`, likewise; empty until a USING asks */
} From;

typedef struct Scope Scope;

/* A parameter's value. */
typedef struct Argument {
    const char *name;
    AstParamKind kind;
    const Expr *scalar;
    bool is_null;       /* of a list or a dictionary */
    const Datum *datum; /* a list or a dictionary from the request; otherwise `elements` or `members` */
    Type element_type;  /* TYPE_NULL if undeclared */
    ExprList elements;
    LIST(struct Argument) members;
    const AstExpr *column; /* an AST_NAME */
    const AstQuery *query; /* bound at each use, in `scope` */
    const Scope *scope;
} Argument;

/* Inside one call of a view. */
struct Scope {
    const AstView *view; /* NULL outside any */
    LIST(Argument) arguments;
    size_t visible_bindings;
    const Scope *caller;
};

/* What an expression may name. */
typedef struct {
    const Scope *scope;
    const From *from;    /* NULL where there are no rows */
    Rel *place;          /* for new columns; NULL where AGGREGATE and FILTER cannot stand */
    FieldList preferred; /* before the FROM's names, except under AGGREGATE */
    FieldList aliases;   /* after them */
    bool takes_windows;
    bool is_on_rows; /* evaluated on the FROM's rows, and never on merged ones */
} Names;

/* relation.c */
/* NULL if there would be too many. */
Rel *rel_new(Compilation *compilation, RelKind kind, RelList inputs, Place place);
Rel *rel_above(Compilation *compilation, RelKind kind, Rel *input, Place place);
/* The column at `position` of a REL_TABLE. */
Column *column_stored(Compilation *compilation, Rel *rel, size_t position);
Column *column_computed(Compilation *compilation, Rel *rel, const char *name, const Expr *definition);
/* Gives a dimension a column of its own at `rel`, if it is more than one already. */
Field field_new(Compilation *compilation, Rel *rel, const char *name, const Expr *expr);
/* A NULL that goes with any type, if the field never has a value; else its expression. */
const Expr *field_value(Compilation *compilation, const Field *field);
/* Counts the matches, and gives the first. */
size_t fields_find(FieldList fields, const char *name, const Field **found);
/* Always false. */
bool fields_suggest(Error *error, FieldList fields, const char *name);
FieldList fields_without(Arena *arena, FieldList fields, const char *name);
ColumnList fields_dimensions(Arena *arena, FieldList fields);
bool is_measure(const Expr *expr);
/* Makes the error over a value that a view spells an error in the model, at `place`. Always false. */
bool blame_model(Compilation *compilation, Place place);
/* Bounds recursion; pair it with `compilation->nesting--`. */
bool binder_descend(Compilation *compilation, Place place);

/* whole.c */

/* Whether it is a DECIMAL that callers see as an INT: a sum of INTs, or integer arithmetic on one. */
bool is_whole(const Expr *expr);
/* Whether each is an INT to callers, or a literal that can be one. It passes over those that are missing. */
bool are_integers(const Compilation *compilation, ExprList exprs);
/* Whether its result has the type of its arguments. */
bool keeps_whole(const Function *function);
/* Notes that a DECIMAL which was just built is whole. NULL in, NULL out. */
const Expr *whole_if(Arena *arena, bool is_integer, const Expr *expr);
/* If it is whole, puts it under a cast that only keeps it from being seen so. NULL in, NULL out. */
const Expr *shown_as_decimal(Arena *arena, const Expr *expr);
/* What is under such a cast; else the expression. */
const Expr *however_shown(const Expr *expr);

/* table.c */
bool bind_table(Compilation *compilation, const AstTable *table, Relation *relation);

/* query.c */
bool bind_query(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation);
/* One of the view's named queries, or with NULL its `return`. */
bool bind_view_part(Compilation *compilation, const Scope *scope, const AstBinding *binding, Relation *relation);

/* from.c */
/* The FROM and the WHERE. The result's `rel` is a place for the SELECT's columns. */
bool bind_from(Compilation *compilation, const Scope *scope, const AstQuery *select, From *from);
/* A FROM of just this relation, likewise. */
bool from_relation(Compilation *compilation, Relation relation, const char *name, Place place, From *from);
/* Keeps the rows that meet the conditions, and makes a new place above them. */
bool from_filter(Compilation *compilation, From *from, ExprList conditions, Place place);

/* select.c */
bool bind_select(Compilation *compilation, const Scope *scope, const AstQuery *select, Relation *relation);
/* Binds an item that is no star, and lets later items name it. Sets `replaces` for `x AGGREGATE f` under x's name. */
bool bind_item(Compilation *compilation, Names *names, const AstItem *item, Field *field, bool *replaces);

/* clauses.c: HAVING, QUALIFY, ORDER BY and LIMIT */
/* Merges to `fields`. */
bool bind_merging_clauses(Compilation *compilation, Names names, const AstQuery *query, FieldList fields,
                          Relation *relation);
/* Passes the FROM's rows on. */
bool bind_passing_clauses(Compilation *compilation, Names names, const AstQuery *select, FieldList fields,
                          Relation *relation);

/* union.c */
bool bind_union(Compilation *compilation, const Scope *scope, const AstQuery *query, Relation *relation);
/* The sides' rows, not yet merged; a measure has no value on them. */
bool unite_relations(Compilation *compilation, const AstQuery *query, RelationList sides, Relation *united);

/* series.c */
bool bind_dates(Compilation *compilation, const Scope *scope, const AstExpr *call, Relation *relation);
/* Refuses too many rows, where that can be told already. `what` is the error's subject. */
bool series_may_have(Compilation *compilation, const Expr *count, Place place, const char *what);
