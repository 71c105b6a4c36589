#include "views/global_tables.h"

#include "base/names.h"
#include "base/sql_text.h"
#include "compiler/check.h"
#include "compiler/model.h"
#include "tablecache/listing.h"

typedef struct {
    const AstTable *declaration;
    const TableSchema *schema;
} Declared;

typedef struct {
    Session *session;
    ErrorReporter *report;
    void *context;
    LIST(Declared) globals, rooted; /* of one database */
} Audit;

static bool is_excused(const AstTable *table, StringList columns) {
    LIST_EACH(column, columns) {
        bool is_listed = false;
        LIST_EACH(name, table->despite)
            is_listed |= names_match(name.text, column);
        if (!is_listed)
            return false;
    }
    return true;
}

static bool fail(const Audit *audit, const Error *error) {
    audit->report(audit->context, error);
    return false;
}

static bool refuse_key(const Audit *audit, const AstTable *table, const ForeignKey *key, const AstTable *parent) {
    const char *columns = sql_joined(audit->session->arena, key->from.columns, ", ");
    Error error;
    error_at(&error, table->name.place, ERROR_MODEL,
             "\"%s\" is global, but its foreign key (%s) refers to \"%s\", which has a root", table->name.text, columns,
             parent->name.text);
    error_hint(&error, "write root via %s (%s); or, if every tenant may see all its rows, global despite (%s)",
               parent->name.text, columns, columns);
    return fail(audit, &error);
}

static bool check_keys(const Audit *audit, Store *store) {
    ForeignKeyList keys = {0};
    Error error;
    if (!store_list_foreign_keys(store, audit->session->arena, &keys, &error))
        return fail(audit, &error);
    bool is_sound = true;
    LIST_EACH(global, audit->globals) {
        LIST_EACH(key, keys) {
            if (!key_end_is_in(&key.from, global.schema) || is_excused(global.declaration, key.from.columns))
                continue;
            LIST_EACH(parent, audit->rooted)
                if (key_end_is_in(&key.to, parent.schema))
                    is_sound = refuse_key(audit, global.declaration, &key, parent.declaration);
        }
    }
    return is_sound;
}

/* Sources with one URL are one database, which the first of them stands for. SIZE_MAX for a broken table. */
static size_t database_of(const Coordinator *coordinator, const AstTable *table) {
    const char *url = table->fault ? NULL : coordinator->sources.items[model_source_of(coordinator->model, table)]->url;
    if (!url)
        return SIZE_MAX;
    size_t first = 0;
    while (g_strcmp0(coordinator->sources.items[first]->url, url) != 0)
        first++;
    return first;
}

static bool has_both_kinds(const Coordinator *coordinator, size_t database) {
    bool has_global = false, has_rooted = false;
    LIST_EACH(table, coordinator->project.tables) {
        if (database_of(coordinator, table) != database)
            continue;
        has_global |= table->root_kind == AST_ROOT_GLOBAL;
        has_rooted |= table->root_kind == AST_ROOT_COLUMN || table->root_kind == AST_ROOT_VIA;
    }
    return has_global && has_rooted;
}

static bool check_database(Audit audit, size_t database) {
    Session *session = audit.session;
    Coordinator *coordinator = session->coordinator;
    Error error;
    LIST_EACH(table, coordinator->project.tables) {
        if (database_of(coordinator, table) != database)
            continue;
        Store *store = coordinator->stores[model_source_of(coordinator->model, table)];
        Declared declared = {
            table, reading_describe(session->reading, store, table->namespace.text, table->stored_name.text, &error)};
        if (!declared.schema && check_is_outage(&error))
            return fail(&audit, &error);
        if (declared.schema && table->root_kind == AST_ROOT_GLOBAL)
            LIST_PUSH(session->arena, audit.globals, declared);
        else if (declared.schema)
            LIST_PUSH(session->arena, audit.rooted, declared);
    }
    return check_keys(&audit, coordinator->stores[database]);
}

bool global_tables_check(Session *session, ErrorReporter *report, void *context) {
    bool is_sound = true;
    for (size_t source = 0; source < session->coordinator->sources.count; source++)
        if (has_both_kinds(session->coordinator, source))
            is_sound &= check_database((Audit){.session = session, .report = report, .context = context}, source);
    session->coordinator->may_leak = !is_sound;
    return is_sound;
}

static void keep_last(void *kept, const Error *error) {
    *(Error *)kept = *error;
}

bool global_tables_confirm(Session *session, Error *error) {
    return !session->coordinator->may_leak || global_tables_check(session, keep_last, error);
}
