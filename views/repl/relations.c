#include "views/repl/relations.h"

#include "base/names.h"
#include "rvl/editing.h"
#include "rvl/parse.h"
#include "views/describe/facts.h"
#include "views/repl/grid.h"

NamedRelationList relations_of(const AstProject *project, Arena *arena) {
    NamedRelationList all = {0};
    LIST_EACH(table, project->tables)
        LIST_PUSH(arena, all, (NamedRelation){table->name.text, .table = table});
    LIST_EACH(view, project->views)
        LIST_PUSH(arena, all, (NamedRelation){view->name.text, .view = view});
    return all;
}

static const Outline *outline_table(Coordinator *coordinator, const char *name, Errand *errand, Arena *arena,
                                    Error *error) {
    const char *text = arena_printf(arena, "SELECT * FROM %s", rvl_written_name(arena, name));
    Call call;
    if (!call_read(&(Datum){.kind = DATUM_DICT}, arena, &call, error))
        return NULL;
    call.request.all_roots = true;
    call.request.query = rvl_parse_query(arena, name, text_of(text), error);
    Inquiry inquiry = {&call, 1, GOAL_PLAN, .errand = errand};
    if (!call.request.query || !coordinator_answer(coordinator, &inquiry, arena, error))
        return NULL;
    OutlineResult result = {0};
    LIST_EACH(column, inquiry.answers->statement.program->results.items[0].columns)
        LIST_PUSH(arena, result.columns, (OutlineColumn){.column = column});
    Outline *outline = ARENA_NEW(arena, Outline);
    LIST_PUSH(arena, outline->results, result);
    return outline;
}

const Outline *relations_outline(Coordinator *coordinator, NamedRelation relation, Errand *errand, Arena *arena,
                                 Error *error) {
    return relation.table ? outline_table(coordinator, relation.name, errand, arena, error)
                          : facts_of_view(coordinator, relation.view, errand, arena, error);
}

static const char *first_line(const char *doc, Arena *arena) {
    return doc ? arena_strndup(arena, doc, strcspn(doc, "\n")) : "";
}

static const char *root_of(const AstTable *table, Arena *arena) {
    return table->root_kind == AST_ROOT_VIA      ? arena_printf(arena, "via %s", table->root.text)
           : table->root_kind == AST_ROOT_COLUMN ? table->root.text
                                                 : "(global)";
}

void relations_list_tables(const AstProject *project, Arena *arena, Buffer *buffer) {
    Grid grid = {0};
    LIST_PUSH(arena, grid, (GridRow){{"table", "source", "root", "about"}});
    LIST_EACH(table, project->tables)
        LIST_PUSH(
            arena, grid,
            (GridRow){{table->name.text, table->source.text, root_of(table, arena), first_line(table->doc, arena)}});
    grid_write(grid, buffer);
}

void relations_list_views(const AstProject *project, Arena *arena, Buffer *buffer) {
    Grid grid = {0};
    LIST_PUSH(arena, grid, (GridRow){{"view", "kind", "parameters", "about"}});
    LIST_EACH(view, project->views) {
        const char *params = "";
        LIST_EACH(param, view->params)
            params = arena_printf(arena, "%s%s%s", params, param_index ? ", " : "", param.name.text);
        LIST_PUSH(arena, grid,
                  (GridRow){{view->name.text, view->is_main ? "main" : "view", params, first_line(view->doc, arena)}});
    }
    grid_write(grid, buffer);
}

static const char *type_of_param(const AstParam *param, Arena *arena) {
    if (param->kind == AST_PARAM_SCALAR || param->kind == AST_PARAM_LIST)
        return arena_printf(arena, "%s%s", type_name(param->type.type), param->kind == AST_PARAM_LIST ? "[]" : "");
    if (param->kind != AST_PARAM_COLUMN)
        return param->kind == AST_PARAM_DICT ? "DICT" : "TABLE";
    const char *text = "COLUMN";
    LIST_EACH(choice, param->choices)
        text = arena_printf(arena, "%s%s%s", text, choice_index ? ", " : " IN (", choice.text);
    return param->choices.count ? arena_printf(arena, "%s)", text) : text;
}

static const char *default_of(const AstParam *param, Arena *arena) {
    json_auto_t *value = facts_default(param);
    return value                      ? facts_spell(value, arena)
           : param->fallback          ? "(computed)"
           : facts_is_required(param) ? "(required)"
                                      : "";
}

static void write_params(const AstView *view, Arena *arena, Buffer *buffer) {
    Grid grid = {0};
    LIST_PUSH(arena, grid, (GridRow){{"parameter", "type", "default", "about"}});
    LIST_EACH(param, view->params)
        LIST_PUSH(arena, grid,
                  (GridRow){{param.name.text, type_of_param(&param, arena), default_of(&param, arena),
                             first_line(param.doc, arena)}});
    grid_write(grid, buffer);
    buffer_add_byte(buffer, '\n');
}

static void write_columns(const OutlineResult *result, Arena *arena, Buffer *buffer) {
    Grid grid = {0};
    const char *heading = result->name ? arena_printf(arena, "column of %s", result->name) : "column";
    LIST_PUSH(arena, grid, (GridRow){{heading, "type", "kind", "about"}});
    LIST_EACH(known, result->columns) {
        const char *kind = arena_printf(arena, "%s%s", known.column.is_measure ? "measure" : "dimension",
                                        known.is_conditional ? ", with some parameters" : "");
        LIST_PUSH(
            arena, grid,
            (GridRow){{known.column.name, type_name(known.column.type), kind, first_line(known.column.doc, arena)}});
    }
    grid_write(grid, buffer);
}

static bool find_relation(NamedRelationList all, const char *name, NamedRelation *found, Error *error) {
    NearestName nearest = {.wanted = name};
    LIST_EACH(relation, all) {
        if (names_equal(relation.name, name) || (!found->name && names_match(relation.name, name)))
            *found = relation;
        nearest_name_offer(&nearest, relation.name);
    }
    if (found->table || found->view)
        return true;
    error_set(error, ERROR_UNKNOWN_VIEW, "there is no table or view \"%s\"", name);
    if (nearest.best)
        error_hint(error, "did you mean \"%s\"?", nearest.best);
    else
        error_hint(error, "\\tables and \\views list them");
    return false;
}

bool relations_describe(Coordinator *coordinator, const char *name, Errand *errand, Arena *arena, Buffer *buffer,
                        Error *error) {
    NamedRelation relation = {0};
    if (!find_relation(relations_of(coordinator_project(coordinator), arena), name, &relation, error))
        return false;
    const Outline *outline = relations_outline(coordinator, relation, errand, arena, error);
    if (!outline)
        return false;
    const char *doc = relation.table ? relation.table->doc : relation.view->doc;
    if (doc)
        escape_string(escape_terminal_lines, buffer, arena_printf(arena, "%s\n\n", doc));
    if (relation.view && relation.view->params.count)
        write_params(relation.view, arena, buffer);
    if (outline->is_broken || !outline->results.count)
        buffer_add(buffer,
                   "Its columns depend on its arguments, or it does not compile; `shasta check` tells which.\n");
    LIST_EACH(result, outline->results) {
        buffer_repeat(buffer, '\n', result_index > 0);
        write_columns(&result, arena, buffer);
    }
    return true;
}
