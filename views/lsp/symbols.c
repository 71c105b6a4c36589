#include "views/lsp/symbols.h"

#include "base/names.h"
#include "base/sql_text.h"
#include "compiler/probe.h"
#include "compiler/vocabulary.h"
#include "rvl/keywords.h"

/* Whether the declaration of this name is the nearest before the site so far. */
static bool is_nearer(Site *site, AstName name, size_t *nearest) {
    if (name.place.file != site->place.file)
        return false;
    if (name.place.offset > site->place.offset)
        site->next_name = MIN(site->next_name, name.place.offset);
    if (name.place.offset > site->place.offset || name.place.offset < *nearest)
        return false;
    *nearest = name.place.offset;
    site->table = NULL;
    site->view = NULL;
    return true;
}

bool site_find(Analysis *analysis, const OpenDocument *document, size_t offset, Site *site) {
    *site = (Site){.analysis = analysis};
    LIST_EACH(file, analysis->project.files)
        if (strcmp(file->name, document->path) == 0)
            site->place.file = file;
    if (!site->place.file)
        return false;
    site->word = rvl_word_at(analysis->arena, site->place.file, offset);
    site->place.offset = site->word.begin;
    site->next_name = site->place.file->length;
    size_t nearest = 0;
    LIST_EACH(source, analysis->project.sources)
        is_nearer(site, source->name, &nearest);
    LIST_EACH(table, analysis->project.tables)
        if (is_nearer(site, table->name, &nearest))
            site->table = table;
    LIST_EACH(view, analysis->project.views)
        if (is_nearer(site, view->name, &nearest))
            site->view = view;
    return site->word.text != NULL;
}

typedef struct {
    const Site *site;
    const AstProject *project;
    Arena *arena;
    SymbolList symbols;
} Gathering;

static void add(Gathering *all, Symbol symbol) {
    LIST_PUSH(all->arena, all->symbols, symbol);
}

static const char *type_of_param(Arena *arena, const AstParam *param) {
    static const char *const kinds[] = {
        [AST_PARAM_DICT] = "DICT", [AST_PARAM_COLUMN] = "COLUMN", [AST_PARAM_TABLE] = "TABLE"};
    return kinds[param->kind]
               ? kinds[param->kind]
               : arena_printf(arena, "%s%s", type_name(param->type.type), param->kind == AST_PARAM_LIST ? "[]" : "");
}

static void add_parameters(Gathering *all) {
    if (!all->site->view)
        return;
    LIST_EACH(param, all->site->view->params)
        add(all, (Symbol){SYMBOL_PARAMETER, param.name.text,
                          arena_printf(all->arena, "%s parameter", type_of_param(all->arena, &param)), param.doc,
                          param.name.place});
}

static const char *describe_view(Arena *arena, const AstView *view) {
    StringList params = {0};
    LIST_EACH(param, view->params)
        LIST_PUSH(arena, params, arena_printf(arena, "%s %s", param.name.text, type_of_param(arena, &param)));
    const char *kind = view->is_main ? "main" : "view";
    return params.count ? arena_printf(arena, "%s (%s)", kind, sql_joined(arena, params, ", ")) : kind;
}

static const char *describe_table(Arena *arena, const AstTable *table) {
    static const char *const roots[] = {[AST_ROOT_UNSAID] = "",
                                        [AST_ROOT_GLOBAL] = " global",
                                        [AST_ROOT_COLUMN] = " root ",
                                        [AST_ROOT_VIA] = " root via "};
    return table->source.text ? arena_printf(arena, "table from %s.%s%s%s", table->source.text, table->stored_name.text,
                                             roots[table->root_kind], table->root.text ? table->root.text : "")
                              : "table";
}

/* A named query is in scope from the one after it, and its own name leads to itself. */
static void add_named_queries(Gathering *all, const AstView *view) {
    size_t offset = all->site->place.offset;
    LIST_EACH(binding, view->bindings) {
        size_t begin = binding.name.place.offset;
        size_t next = view->result->place.offset > begin ? view->result->place.offset : SIZE_MAX;
        if (binding_index + 1 < view->bindings.count)
            next = MIN(next, view->bindings.items[binding_index + 1].name.place.offset);
        if (offset == begin || offset >= next)
            add(all, (Symbol){SYMBOL_VIEW, binding.name.text, binding.is_output ? "output" : "named query", binding.doc,
                              binding.name.place});
    }
}

static void add_relations(Gathering *all) {
    if (all->site->view && all->site->view->result)
        add_named_queries(all, all->site->view);
    LIST_EACH(table, all->project->tables)
        add(all,
            (Symbol){SYMBOL_TABLE, table->name.text, describe_table(all->arena, table), table->doc, table->name.place});
    LIST_EACH(view, all->project->views)
        add(all, (Symbol){SYMBOL_VIEW, view->name.text, describe_view(all->arena, view), view->doc, view->name.place});
}

/* Never with its URL, which may hold a password. */
static void add_sources(Gathering *all) {
    LIST_EACH(source, all->project->sources)
        add(all, (Symbol){SYMBOL_SOURCE, source->name.text, "source", NULL, source->name.place});
}

static void add_udfs(Gathering *all, const char *qualifier) {
    const Catalog *catalog = &all->site->analysis->schemas->catalog;
    LIST_EACH(source, all->project->sources) {
        Error ignored;
        const UdfList *list = names_match(source->name.text, qualifier)
                                  ? catalog->functions(catalog->context, source_index, &ignored)
                                  : NULL;
        for (size_t i = 0; list && i < list->functions.count; i++)
            add(all, (Symbol){SYMBOL_FUNCTION, list->functions.items[i].name, .detail = list->functions.items[i].text});
    }
}

static void add_functions(Gathering *all) {
    StringList names = vocabulary_functions(all->arena);
    LIST_EACH(name, names) {
        StringList signatures = vocabulary_signatures(all->arena, name);
        add(all, (Symbol){SYMBOL_FUNCTION, name, "function",
                          .doc = signatures.count ? sql_joined(all->arena, signatures, "  \n") : NULL});
    }
}

static void add_keywords(Gathering *all, StringList words, const char *detail) {
    LIST_EACH(word, words)
        add(all, (Symbol){SYMBOL_KEYWORD, word, .detail = detail});
}

static void add_columns(Gathering *all, const ColumnScope *scope) {
    LIST_EACH(column, scope->columns)
        add(all, (Symbol){column.is_measure ? SYMBOL_MEASURE : SYMBOL_DIMENSION, column.name,
                          arena_printf(all->arena, "%s %s", type_name(column.type),
                                       column.is_measure ? "measure" : "dimension"),
                          column.doc, column.origin});
    LIST_EACH(input, scope->inputs)
        add(all, (Symbol){SYMBOL_INPUT, input, .detail = "input"});
}

static bool follows(const Site *site, const char *word) {
    return g_ascii_strcasecmp(site->word.before, word) == 0;
}

static void add_unqualified(Gathering *all, const ColumnScope *scope) {
    const Site *site = all->site;
    if (follows(site, "aggregate")) {
        add_keywords(all, vocabulary_aggregates(all->arena), "aggregate");
        add_sources(all);
    } else if (!scope->is_reached && site->table && follows(site, "from")) {
        add_sources(all);
    } else if (!scope->is_reached &&
               (follows(site, "from") || follows(site, "join") || follows(site, "filtered") || follows(site, "via"))) {
        add_relations(all);
    } else if (!follows(site, "as")) {
        if (!scope->is_reached)
            add_relations(all);
        add_parameters(all);
        add_functions(all);
        add_sources(all);
        add_keywords(all, rvl_keywords(all->arena), "keyword");
    }
}

SymbolList site_symbols(const Site *site) {
    Analysis *analysis = site->analysis;
    Gathering all = {site, &analysis->project, .arena = analysis->arena};
    if (site->word.is_parameter) {
        add_parameters(&all);
        return all.symbols;
    }
    analysis_prepare(analysis);
    ColumnScope scope = {0};
    if (site->table || site->view)
        scope = compiler_probe(analysis->model, &analysis->schemas->catalog, site->table, site->view, site->place,
                               all.arena);
    add_columns(&all, &scope);
    if (site->word.qualifier)
        add_udfs(&all, site->word.qualifier);
    else
        add_unqualified(&all, &scope);
    return all.symbols;
}
