/* What the claims of a well-signed token grant. A claim of the wrong form refuses the token; it is never passed over.
 */
#pragma once

#include "views/auth/grant.h"

/* The end of the year 9999. A later "exp" is a time in milliseconds. */
#define CLAIMS_LAST_SECOND INT64_C(253402300799)

/* Checks all but whether "exp" has passed. `issuer` and `audience` may be NULL. The grant borrows from the dictionary
 * `claims`, whose roots it sorts. */
bool claims_read(Datum *claims, const char *issuer, const char *audience, int64_t now, Grant *grant, Error *error);
