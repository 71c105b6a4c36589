/* A project as `shasta init` guesses it. Each step adds to the draft, in the order of the functions below. */
#pragma once

#include "tablecache/listing.h"

#include <glib.h>

typedef struct DraftTable DraftTable;

typedef enum { USE_DIMENSION, USE_SUM, USE_HIDDEN } ColumnUse;

typedef struct {
    const char *name;
    const char *words; /* the name in snake case */
    Type type;
    ColumnUse use;
    bool is_required, is_unreadable;
    const char *why_hidden, *why_not_summed;
} DraftColumn;

/* A foreign key, declared or guessed. */
typedef struct {
    DraftTable *parent;
    IndexList columns, parent_columns;
    bool is_guess;
    const char *flaw; /* why it cannot be joined, or NULL; it still shows whose the rows may be */
    size_t strays;    /* of a guess: the values that the parent lacks */
} Link;

typedef struct {
    const char *name, *definition, *comment;
    bool is_sum;
} Measure;

typedef enum { PLACE_UNSAID, PLACE_ROOT, PLACE_VIA, PLACE_GLOBAL, PLACE_LOOKUP } Placement;

struct DraftTable {
    const char *name;  /* in the model */
    const char *label; /* as the user knows it: [SCHEMA.]TABLE */
    ListedTable listed;
    const TableSchema *schema; /* NULL if it cannot be read */
    LIST(DraftColumn) columns; /* in the schema's order */
    IndexList key;
    bool key_is_guess;
    LIST(Link *) links;
    const char *why_left_out; /* or NULL */

    Placement placement; /* PLACE_LOOKUP is global by our guess, and PLACE_GLOBAL on the user's word */
    size_t root_column;  /* or NO_COLUMN */
    const Link *via;
    bool leads_to_root;
    const char *why_placed;

    LIST(Measure) measures;
};

/* One input of a main. The first is its fact table. */
typedef struct Input {
    const DraftTable *table;
    const char *alias;
    const struct Input *child; /* whose `link` leads here */
    const Link *link;
    size_t depth;
    const char *hidden_root; /* a column that the join must not see, or NULL */
} Input;

typedef struct {
    const Input *input;
    const char *column, *name;
    const DraftColumn *stored; /* NULL for a measure */
} Selected;

typedef struct {
    const char *name;
    LIST(Input *) inputs;
    LIST(Selected) items;
} Main;

typedef struct {
    const char *root;         /* a column's name, or NULL */
    StringList vias, globals; /* each TABLE.COLUMN, and each TABLE */
} Wishes;

typedef struct {
    Arena *arena;
    Wishes wishes;
    const char *source; /* its name */
    Store *store;
    TableCache *cache;
    LIST(DraftTable *) tables;
    LIST(Main *) mains;
    StringList names;  /* taken by tables and mains */
    StringList faults; /* of the data: for the terminal only, since they may quote it */
} Draft;

bool draft_read_tables(Draft *draft, Error *error);
bool draft_find_links(Draft *draft, Error *error);
bool draft_place_tables(Draft *draft, Error *error);
void draft_guess_measures(Draft *draft);
void draft_plan_mains(Draft *draft);
/* The project's one file. `advice` is a comment on the URL, or NULL. */
const char *draft_write(const Draft *draft, const char *url, const char *advice);
/* What was left out, and what to look at, for the terminal. */
const char *draft_summarise(const Draft *draft);
/* The arguments of a first `shasta query`, but for the project. */
StringList draft_first_query(const Draft *draft);

/* NO_COLUMN if there is none. An exact match wins. */
size_t draft_find_column(const DraftTable *table, const char *name);
/* "a, b", each as `spell` gives it if that is not NULL. */
const char *draft_column_names(Arena *arena, const DraftTable *table, IndexList columns,
                               const char *spell(Arena *, const char *));
/* Whether it is in the key or a link, or is the root. */
bool draft_column_identifies(const DraftTable *table, size_t column);

static inline bool has_index(IndexList list, size_t wanted) {
    LIST_EACH(index, list)
        if (index == wanted)
            return true;
    return false;
}

static inline bool draft_is_rooted(const DraftTable *table) {
    return table->placement == PLACE_ROOT || table->placement == PLACE_VIA;
}
