/* A language server for RVL. */
#pragma once

#include "views/coordinator.h"

#include <stdio.h>

/* Serves until `exit` or the end of the input, and returns whether `shutdown` came first. If the options' folder is not
 * NULL, it is the project of every file under it. */
bool lsp_serve(int input, FILE *output, const ProjectOptions *options);
