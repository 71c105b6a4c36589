#pragma once

#include "compiler/plan.h"

/* What explain_program says of each node, by its index. */
StringList explain_nodes(const Program *program, const Arguments *arguments, Arena *arena);
