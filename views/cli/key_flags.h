/* The options that say which tokens a gateway trusts. */
#pragma once

#include "views/auth/keys.h"

#include <glib.h>

/* A list for Syntax.options, which fills `options` when the command is parsed. */
const GOptionEntry *key_flags_entries(KeyOptions *options, Arena *arena);
/* Fills in the SHASTA_* variables. The secret comes only from there, since any user can read a command line. */
void key_flags_settle(KeyOptions *options);
