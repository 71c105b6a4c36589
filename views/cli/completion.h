/* `shasta --complete WORD…`, which the scripts in shells/ call with the words after `shasta`, up to the cursor. It
 * prints "files", "folders" or "words", and then each candidate with a tab and its meaning. It opens no store. */
#pragma once

#include "views/cli/manuals.h"

ExitStatus completion_print(CommandTable commands, char **words, Arena *arena);
