#include "views/http/console.h"

#include "views/console/files.h"

/* Trusted Types make the browser refuse to read any text as markup. */
#define POLICY                                                                                                         \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "   \
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

static void give(Exchange *exchange, const char *name) {
    const ConsoleFile *file = console_find_file(name);
    if (!file) {
        Error error;
        error_set(&error, ERROR_REQUEST, "there is nothing at %s", exchange->path);
        exchange_refuse(exchange, MHD_HTTP_NOT_FOUND, "not_found", &error);
        return;
    }
    buffer_add(exchange_reply(exchange, MHD_HTTP_OK, file->content_type), file->text);
    exchange_add_header(exchange, "Content-Security-Policy", POLICY);
    exchange_add_header(exchange, "Cross-Origin-Opener-Policy", "same-origin");
    exchange_add_header(exchange, "Referrer-Policy", "no-referrer");
    exchange_add_header(exchange, "X-Frame-Options", "DENY");
}

void console_give_page(Exchange *exchange) {
    give(exchange, "index.html");
}

void console_give_file(Exchange *exchange) {
    give(exchange, exchange->path + strlen(CONSOLE_PATH));
}

bool console_is_being_opened(const Exchange *exchange) {
    return strcmp(exchange->path, "/") == 0 && g_strcmp0(exchange_header(exchange, "Sec-Fetch-Dest"), "document") == 0;
}
