#include "views/describe/templates.h"

#include "views/embed.h"

#include <glib.h>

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
