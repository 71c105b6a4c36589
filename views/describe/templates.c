#include "views/describe/templates.h"

#include <glib.h>

#define EMBED(symbol, path) __asm__(".pushsection .rodata\n" #symbol ": .incbin \"" path "\"\n.byte 0\n.popsection")

extern const char api_json[] __attribute__((visibility("hidden")));
extern const char view_json[] __attribute__((visibility("hidden")));
EMBED(api_json, "views/describe/api.json");
EMBED(view_json, "views/describe/view.json");

static json_t *parse(const char *text) {
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    g_assert(json);
    return json;
}

json_t *template_of_api(void) {
    return parse(api_json);
}

json_t *template_of_view(const char *id) {
    g_auto(GStrv) pieces = g_strsplit(view_json, "@", -1);
    g_autofree char *text = g_strjoinv(id, pieces);
    return parse(text);
}
