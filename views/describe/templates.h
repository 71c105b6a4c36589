/* The parts of the OpenAPI document that no model changes. Each is a new reference. */
#pragma once

#include <jansson.h>

/* api.json: the document of a project with no views. */
json_t *template_of_api(void);
/* view.json: a view's "path" and some of its "schemas", with `id` in place of each @. */
json_t *template_of_view(const char *id);
