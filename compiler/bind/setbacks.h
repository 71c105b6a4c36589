/* While a project is checked, the binder goes on past a faulty item or clause, to find the faults that have nothing to
 * do with it. The query that holds them fails at its end. For a request, the first fault is the last. */
#pragma once

#include "compiler/compilation.h"

/* After a failure: whether to go on. If so, the error has been kept. */
bool setback_is_kept(Compilation *compilation);
/* Likewise for an item, whose name joins those that are `lost`. */
bool setback_loses_item(Compilation *compilation, const AstItem *item, StringList *lost);
/* Whether to pass over the item, since it names one that is lost. It is then lost too. */
bool setback_spreads_to(Compilation *compilation, const AstItem *item, StringList *lost);
/* Fails with the last one kept. */
bool setback_recurs(Compilation *compilation);
/* Likewise, if `setback_count` has grown from `count`. */
bool setbacks_are_none_since(Compilation *compilation, size_t count);
