/* The parts of the OpenAPI document that no model changes. Each is a new reference. */
#pragma once

#include <jansson.h>

/* api.json: the document of a project with no views. */
json_t *template_of_api(void);
/* view.json: a view's "path" and some of its "schemas", with `id` in place of each @. A POST's answer is said
 * to be JSON only, since a generator would otherwise type it as any of the three formats. */
json_t *template_of_view(const char *id);
