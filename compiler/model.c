#include "compiler/model.h"

#include "base/names.h"

enum { LONGEST_ROOT_CHAIN = 100 };

static Declaration search(const AstProject *project, const char *name) {
    Declaration found = {0};
    size_t matches = 0;
    LIST_EACH(view, project->views) {
        if (names_equal(view->name.text, name))
            return (Declaration){.view = view};
        if (names_match(view->name.text, name) && !matches++)
            found.view = view;
    }
    LIST_EACH(table, project->tables)
        if (names_match(table->name.text, name) && !matches++)
            found.table = table;
    return matches == 1 ? found : (Declaration){0};
}

Declaration model_find(const Model *model, const char *name) {
    const Declaration *exact = g_hash_table_lookup(model->declarations, name);
    return exact ? *exact : search(model->project, name);
}

const AstView *compiler_find_main(const AstProject *project, const char *name) {
    const AstView *view = search(project, name).view;
    return view && view->is_main ? view : NULL;
}

const char *model_nearest(const Model *model, const char *name, bool only_mains) {
    NearestName nearest = {.wanted = name};
    LIST_EACH(view, model->project->views)
        if (view->is_main || !only_mains)
            nearest_name_offer(&nearest, view->name.text);
    LIST_EACH(table, model->project->tables)
        if (!only_mains)
            nearest_name_offer(&nearest, table->name.text);
    return nearest.best;
}

size_t model_source_of(const Model *model, const AstTable *table) {
    LIST_EACH(source, model->project->sources)
        if (names_match(source->name.text, table->source.text))
            return source_index;
    return SIZE_MAX;
}

static bool refuse_repeat(AstName name, const char *what, Error *error) {
    error_at(error, name.place, ERROR_MODEL, "there is already %s named \"%s\"", what, name.text);
    return error_hint(error, "rename one of the two");
}

static bool declare(Model *model, AstName name, Declaration declaration, Error *error) {
    if (g_hash_table_contains(model->declarations, name.text))
        return refuse_repeat(name, "a table or view", error);
    g_hash_table_insert(model->declarations, (char *)name.text, g_memdup2(&declaration, sizeof declaration));
    return true;
}

static bool check_view_names(const AstView *view, Error *error) {
    LIST_EACH(param, view->params) {
        for (size_t i = 0; i < param_index; i++)
            if (names_match(view->params.items[i].name.text, param.name.text))
                return refuse_repeat(param.name, "a parameter", error);
        if (view->is_main && param.kind == AST_PARAM_TABLE) {
            error_at(error, param.name.place, ERROR_MODEL, "a main cannot take the TABLE \"%s\"", param.name.text);
            return error_hint(error, "make it a view, and call that from a main");
        }
        if (view->is_main && param.kind == AST_PARAM_COLUMN && !param.choices.count) {
            error_at(error, param.name.place, ERROR_MODEL, "a main must list what the COLUMN \"%s\" may be",
                     param.name.text);
            return error_hint(error, "write %s COLUMN IN (a, b)", param.name.text);
        }
    }
    LIST_EACH(binding, view->bindings) {
        for (size_t i = 0; i < binding_index; i++)
            if (strcmp(view->bindings.items[i].name.text, binding.name.text) == 0)
                return refuse_repeat(binding.name, "a query", error);
        if (binding.is_output && !view->is_main) {
            error_at(error, binding.name.place, ERROR_MODEL, "only a main has outputs");
            return error_hint(error, "drop the word output, or make \"%s\" a main", view->name.text);
        }
    }
    return true;
}

static bool check_root_chain(const Model *model, const AstTable *table, Error *error) {
    const AstTable *link = table;
    for (size_t length = 0; link->root_kind == AST_ROOT_VIA; length++) {
        AstName name = link->root;
        const AstTable *parent = model_find(model, name.text).table;
        if (!parent) {
            const char *nearest = model_nearest(model, name.text, false);
            error_at(error, name.place, ERROR_MODEL, "there is no table \"%s\"", name.text);
            return nearest && error_hint(error, "did you mean \"%s\"?", nearest);
        }
        if (parent->root_kind == AST_ROOT_GLOBAL) {
            error_at(error, name.place, ERROR_MODEL, "\"%s\" is global, so it gives \"%s\" no root", name.text,
                     link->name.text);
            return error_hint(error, "go via a table that has a root, or say global");
        }
        if (length == LONGEST_ROOT_CHAIN)
            return error_at(error, table->root.place, ERROR_MODEL,
                            "the root via chain of \"%s\" is a cycle, or is longer than %d tables", table->name.text,
                            LONGEST_ROOT_CHAIN);
        link = parent;
    }
    return true;
}

static bool check_tables(const Model *model, Error *error) {
    const AstTable *rooted = NULL;
    LIST_EACH(table, model->project->tables)
        if (!rooted && (table->root_kind == AST_ROOT_COLUMN || table->root_kind == AST_ROOT_VIA))
            rooted = table;
    LIST_EACH(table, model->project->tables) {
        if (model_source_of(model, table) == SIZE_MAX) {
            NearestName nearest = {.wanted = table->source.text};
            LIST_EACH(source, model->project->sources)
                nearest_name_offer(&nearest, source->name.text);
            error_at(error, table->source.place, ERROR_MODEL, "there is no source \"%s\"", table->source.text);
            return nearest.best ? error_hint(error, "did you mean \"%s\"?", nearest.best)
                                : error_hint(error, "declare it: source %s = 'sqlite:FILE';", table->source.text);
        }
        if (rooted && table->root_kind == AST_ROOT_UNSAID) {
            error_at(error, table->name.place, ERROR_MODEL, "the table \"%s\" says neither root nor global",
                     table->name.text);
            return error_hint(error,
                              "\"%s\" has a root, so every table must say whose rows it holds: add root COLUMN, "
                              "root via PARENT (COLUMN), or global if every tenant may see all of it",
                              rooted->name.text);
        }
        if (!check_root_chain(model, table, error))
            return false;
    }
    return true;
}

static bool declare_all(Model *model, Error *error) {
    const AstProject *project = model->project;
    LIST_EACH(source, project->sources)
        for (size_t i = 0; i < source_index; i++)
            if (names_match(project->sources.items[i]->name.text, source->name.text))
                return refuse_repeat(source->name, "a source", error);
    LIST_EACH(table, project->tables)
        if (!declare(model, table->name, (Declaration){.table = table}, error))
            return false;
    LIST_EACH(view, project->views)
        if (!declare(model, view->name, (Declaration){.view = view}, error) || !check_view_names(view, error))
            return false;
    return true;
}

Model *model_new(const AstProject *project, Error *error) {
    Model *model = g_new(Model, 1);
    *model = (Model){project, g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free), plan_cache_new(), NULL};
    if (declare_all(model, error) && check_tables(model, error))
        return model;
    model_free(model);
    return NULL;
}

void model_free(Model *model) {
    if (!model)
        return;
    plan_cache_free(model->plans);
    arena_free(model->scratch);
    g_hash_table_unref(model->declarations);
    g_free(model);
}
