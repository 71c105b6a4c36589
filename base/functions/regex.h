/* Which regular expressions must stay in the engine. */
#pragma once

#include "base/functions/function.h"

/* (pattern, flags): whether the engine refuses them. PostgreSQL might take them, and mean something else. */
extern const Function regex_is_refused;

/* Of a function of a regular expression, the same with no template. NULL for any other function. */
const Function *regex_in_engine(const Function *function);
