#pragma once

#include "base/list.h"

/* Each word of a keyword or a phrase, in lower case, for completion. Some come twice. */
StringList rvl_keywords(Arena *arena);
