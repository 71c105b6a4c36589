/* Hover and go to definition: what the word under the cursor means. */
#include "base/names.h"
#include "views/lsp/features.h"
#include "views/lsp/symbols.h"

static bool may_mean(const Site *site, const Symbol *symbol) {
    /* Without its $, a parameter's name is only where it is declared. */
    if (symbol->kind == SYMBOL_PARAMETER)
        return site->word.is_parameter || symbol->origin.offset == site->place.offset;
    if (symbol->kind == SYMBOL_FUNCTION && !site->word.qualifier)
        return strcmp(site->word.after, "(") == 0;
    return symbol->kind != SYMBOL_KEYWORD && symbol->kind != SYMBOL_INPUT;
}

static const Symbol *find_meaning(const OpenDocument *document, Position position, Arena *arena, Site *site) {
    const SourceFile *file = rvl_source_file(arena, document->path, (Text){document->text->str, document->text->len});
    Analysis *analysis = analysis_read(document->workspace, NULL, (Text){0}, arena);
    if (!site_find(analysis, document, position_offset(document, file, position), site))
        return NULL;
    SymbolList symbols = site_symbols(site);
    const Symbol *best = NULL;
    int best_fit = 0;
    LIST_EACH(symbol, symbols) {
        bool is_declared_here = symbol.origin.file == site->place.file && symbol.origin.offset == site->place.offset;
        int fit = !names_match(symbol.name, site->word.text) || !may_mean(site, &symbol)
                      ? 0
                      : 1 + names_equal(symbol.name, site->word.text) + is_declared_here;
        if (fit > best_fit) {
            best = &symbols.items[symbol_index];
            best_fit = fit;
        }
    }
    return best;
}

json_t *lsp_hover(const OpenDocument *document, Position position, Arena *arena) {
    Site site;
    const Symbol *symbol = find_meaning(document, position, arena, &site);
    if (!symbol)
        return NULL;
    /* Indented lines are code, whatever a name from a store holds. */
    char *heading = arena_printf(arena, "    %s: %s", symbol->name, symbol->detail);
    const char *text = arena_printf(arena, "%s%s%s", g_strdelimit(heading, "\r\n", ' '), symbol->doc ? "\n\n" : "",
                                    symbol->doc ? symbol->doc : "");
    return json_pack("{s{ss so} so}", "contents", "kind", "markdown", "value", rpc_string(text), "range",
                     position_of_token(site.analysis, site.place));
}

json_t *lsp_define(const OpenDocument *document, Position position, Arena *arena) {
    Site site;
    const Symbol *symbol = find_meaning(document, position, arena, &site);
    if (!symbol || !symbol->origin.file)
        return NULL;
    return json_pack("{ss so}", "uri", workspace_uri(document->workspace, symbol->origin.file, arena), "range",
                     position_of_token(site.analysis, symbol->origin));
}
