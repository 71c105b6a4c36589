/* Receives a request's body, within its limits. */
#pragma once

#include "views/http/exchange.h"

typedef struct Upload Upload;

/* Once the headers have been judged. It ends with the exchange. */
Upload *upload_begin(Exchange *exchange);
/* Whether a refusal should be sent now, without reading the body. */
bool upload_is_pointless(const Upload *upload);
/* Adds to the exchange's body, unless that is refused or now has to be. False if the connection should be dropped. */
bool upload_add(Upload *upload, Text piece);
