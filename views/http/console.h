/* The routes that serve the console's files. They hold no data, and so need no token. */
#pragma once

#include "views/http/exchange.h"

#define CONSOLE_PATH "/console/"

void console_give_page(Exchange *exchange);
void console_give_file(Exchange *exchange);
/* Whether a browser is loading the page into a tab of its own, as when someone follows a shared link. */
bool console_is_being_opened(const Exchange *exchange);
