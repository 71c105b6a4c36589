/* A page: the rows after a cursor's boundary, with their sort keys beside them for the next cursor. */
#pragma once

#include "compiler/shape/shaped.h"

/* Adds the RESULT_ROWS of a request that has a `page`. If the view `hides_key`, no key is given or taken: even a test
 * against a forged one would tell its value. */
bool add_page(Compilation *compilation, Shaped rows, bool hides_key, const Expr *limit, const Expr *offset);
