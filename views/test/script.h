/* A .rvltest file, as docs/view-tests.md describes it. script.c and grid.c read it, world.c makes a test's tables,
 * which stand_in.c serves in place of the stores, run.c asks the request, and difference.c judges the rows. */
#pragma once

#include "base/error.h"
#include "base/list.h"
#include "base/types.h"

#define SCRIPT_EXTENSION ".rvltest"

/* Any expected row may be compared with any row of the answer. */
enum { MOST_GRID_ROWS = 1000, MOST_GRID_COLUMNS = 500 };

typedef struct {
    const char *text; /* without quotes; NULL for NULL */
    bool is_quoted;
    Place place;
} Cell;

typedef struct {
    LIST(Cell) cells;
    size_t line;
} GridRow;

/* Rows between bars. */
typedef struct {
    GridRow heading;
    LIST(GridRow) rows;
} Grid;

typedef struct {
    const char *name;
    Type type; /* TYPE_NULL if the heading leaves it to the values */
    bool is_key;
} GivenColumn;

typedef struct {
    Cell table;
    Grid grid;
    LIST(GivenColumn) columns;
} Given;

typedef LIST(Given *) GivenList;

typedef enum { EXPECT_ROWS, EXPECT_TOTALS, EXPECT_OUTPUT, EXPECT_ERROR } ExpectationKind;

typedef struct {
    ExpectationKind kind;
    Place place;
    const char *text; /* the output's name, or the error's words */
    bool is_in_order;
    Grid grid;
} Expectation;

/* A line of the request, such as `root 1`. */
typedef struct {
    const char *word; /* in lower case */
    const char *text; /* the rest, with the lines that go on from it */
    Place place;      /* of the text */
    size_t line;
} Clause;

typedef struct {
    const char *name;
    Place place;
    size_t line;
    GivenList givens;
    LIST(Clause) clauses;
    LIST(Expectation *) expectations;
} ViewTest;

typedef struct {
    const SourceFile *file;
    GivenList givens; /* before the first test */
    LIST(ViewTest *) tests;
} Script;

bool script_read(Arena *arena, const char *path, Script *script, Error *error);

/* Without white space of any kind at either end. */
Text grid_trimmed(Text text);
/* `text` lies in the file. */
Cell grid_read_cell(Arena *arena, const SourceFile *file, Text text);
/* `text` is a trimmed line of the file, and starts with a bar. The first one is the heading. */
bool grid_add_line(Arena *arena, const SourceFile *file, Text text, size_t line, Grid *grid, Error *error);
/* Whether the text would be read back as it is, were it written without quotes. */
bool grid_needs_no_quotes(Text text);
/* Fills `columns` from the heading. */
bool grid_read_columns(Arena *arena, Given *given, Error *error);
