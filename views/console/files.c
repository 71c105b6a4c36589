#include "views/console/files.h"

#include "views/embed.h"

#include <glib.h>
#include <string.h>

#define HTML "text/html; charset=utf-8"
#define CSS "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

#define EACH_FILE(DO)                                                                                                  \
    DO(page, "index.html", HTML)                                                                                       \
    DO(icon, "icon.svg", "image/svg+xml")                                                                              \
    DO(style, "console.css", CSS)                                                                                      \
    DO(answer, "answer.js", SCRIPT)                                                                                    \
    DO(api, "api.js", SCRIPT)                                                                                          \
    DO(bars, "bars.js", SCRIPT)                                                                                        \
    DO(cache, "cache.js", SCRIPT)                                                                                      \
    DO(chart, "chart.js", SCRIPT)                                                                                      \
    DO(code, "code.js", SCRIPT)                                                                                        \
    DO(columns, "columns.js", SCRIPT)                                                                                  \
    DO(dom, "dom.js", SCRIPT)                                                                                          \
    DO(fields, "fields.js", SCRIPT)                                                                                    \
    DO(filters, "filters.js", SCRIPT)                                                                                  \
    DO(json, "json.js", SCRIPT)                                                                                        \
    DO(line, "line.js", SCRIPT)                                                                                        \
    DO(main, "main.js", SCRIPT)                                                                                        \
    DO(numbers, "numbers.js", SCRIPT)                                                                                  \
    DO(plan, "plan.js", SCRIPT)                                                                                        \
    DO(request, "request.js", SCRIPT)                                                                                  \
    DO(snippets, "snippets.js", SCRIPT)                                                                                \
    DO(sql, "sql.js", SCRIPT)                                                                                          \
    DO(state, "state.js", SCRIPT)                                                                                      \
    DO(table, "table.js", SCRIPT)                                                                                      \
    DO(tabs, "tabs.js", SCRIPT)                                                                                        \
    DO(tiles, "tiles.js", SCRIPT)                                                                                      \
    DO(timings, "timings.js", SCRIPT)                                                                                  \
    DO(token, "token.js", SCRIPT)                                                                                      \
    DO(uplot, "vendor/uPlot.iife.min.js", SCRIPT)                                                                      \
    DO(uplot_style, "vendor/uPlot.min.css", CSS)                                                                       \
    DO(uplot_licence, "vendor/uPlot.LICENSE", "text/plain")

#define EMBED_FILE(symbol, name, type) EMBED(console_##symbol, "views/console/" name);
#define LIST_FILE(symbol, name, type) {name, type, console_##symbol},

EACH_FILE(EMBED_FILE)

const ConsoleFile *console_find_file(const char *name) {
    static const ConsoleFile files[] = {EACH_FILE(LIST_FILE)};
    for (const ConsoleFile *file = files; file < files + G_N_ELEMENTS(files); file++)
        if (strcmp(file->name, name) == 0)
            return file;
    return NULL;
}
