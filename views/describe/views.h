#pragma once

#include "views/describe/facts.h"

/* A new array, with a "View" of api.json for each outline. */
json_t *views_list(OutlineList outlines, const Grant *grant);
