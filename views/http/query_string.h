/* The GET form of a request. */
#pragma once

#include "compiler/request.h"

/* These two say how to answer, not what, so a POST's URL may have them too. */
#define FORMAT_ARGUMENT "format"
#define TOKEN_ARGUMENT "access_token"

/* Decoded, so any bytes but NUL. */
typedef struct {
    const char *name, *value;
} UrlArgument;

typedef LIST(UrlArgument) UrlArgumentList;

bool query_string_is_field(UrlArgument argument);
/* The JSON object that says the same. The view gives the kinds of its parameters, and may be NULL. */
Datum *query_string_fields(UrlArgumentList arguments, const AstView *view, Arena *arena, Error *error);
