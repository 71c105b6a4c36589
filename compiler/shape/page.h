/* A page: the rows after a cursor's boundary, with their sort keys beside them for the next cursor. */
#pragma once

#include "compiler/shape/shaped.h"

/* Adds the RESULT_ROWS of a request that has a `page`. If it `is_by_position`, no key is given or taken: where the view
 * hides its key, even a test against a forged one would tell its value. */
bool add_page(Compilation *compilation, Shaped rows, bool is_by_position, const Expr *limit, const Expr *offset);
