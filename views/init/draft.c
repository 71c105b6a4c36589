#include "views/init/draft.h"

#include "base/names.h"
#include "base/sql_text.h"

size_t draft_find_column(const DraftTable *table, const char *name) {
    size_t found = NO_COLUMN;
    LIST_EACH(column, table->columns)
        if (found == NO_COLUMN ? names_match(column.name, name) : strcmp(column.name, name) == 0)
            found = column_index;
    return found;
}

const char *draft_column_names(Arena *arena, const DraftTable *table, IndexList columns,
                               const char *spell(Arena *, const char *)) {
    StringList names = {0};
    LIST_EACH(column, columns) {
        const char *name = table->columns.items[column].name;
        LIST_PUSH(arena, names, spell ? spell(arena, name) : name);
    }
    return sql_joined(arena, names, ", ");
}

bool draft_column_identifies(const DraftTable *table, size_t column) {
    LIST_EACH(link, table->links)
        if (has_index(link->columns, column))
            return true;
    return column == table->root_column || has_index(table->key, column);
}
