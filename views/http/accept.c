#include "views/http/accept.h"

#include <glib.h>
#include <string.h>

double accept_quality(const char *header, Text name) {
    for (const char *item = header, *end; item && *item; item = end + (*end == ',')) {
        end = strchrnul(item, ',');
        Text named = text_trimmed((Text){item, strcspn(item, ",;")});
        if (named.length != name.length || g_ascii_strncasecmp(named.bytes, name.bytes, name.length) != 0)
            continue;
        const char *quality = g_strstr_len(item, end - item, "q=");
        return quality ? g_ascii_strtod(quality + strlen("q="), NULL) : 1;
    }
    return -1;
}
