/* Parameters whose values a token fixes. `pins` is the dictionary of its "params". */
#pragma once

#include "compiler/request.h"

/* Whether the view has every one of them. */
bool pins_fit(const Datum *pins, const AstView *view);
/* Puts them among the request's parameters, and refuses a request that would change or move one. */
bool pins_apply(const Datum *pins, const AstView *view, Request *request, Arena *arena, Error *error);
