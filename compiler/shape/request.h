/* The binder's entry points. */
#pragma once

#include "compiler/model.h"

/* Fills the recipe's results with plans that are yet to be lowered. */
bool bind_request(Compilation *compilation);
/* For a main, the same with all of its columns. For a table or another view, only finds errors. */
bool bind_for_check(Compilation *compilation, Declaration declaration);
/* Whether the view is over a table or a column of its caller's choosing. */
bool is_checked_where_called(const AstView *view);
