/* A global table with a foreign key to a rooted one shows each tenant rows that are about the others. */
#pragma once

#include "views/session.h"

/* Reports each such key that the table's `despite` does not list. Tables that do not resolve are passed over. */
bool global_tables_check(Session *session, ErrorReporter *report, void *context);
/* A server may start while its database is down. It answers nothing until the check has passed. */
bool global_tables_confirm(Session *session, Error *error);
