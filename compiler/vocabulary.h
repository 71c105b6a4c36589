/* The built-in names that a view may write. */
#pragma once

#include "base/list.h"

/* Scalar and window functions, in lower case, each once. */
StringList vocabulary_functions(Arena *arena);
/* What may follow AGGREGATE. */
StringList vocabulary_aggregates(Arena *arena);
/* "lower(TEXT) TEXT", for each overload. None for a function that the binder works out itself. */
StringList vocabulary_signatures(Arena *arena, const char *function);
