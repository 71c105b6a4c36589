/* Reads back what an OpenAPI document promised. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* The document's "x-views", each a "View" of api.json with every field that it must have. A new reference, or NULL. */
json_t *contract_read(const char *path, Error *error);
