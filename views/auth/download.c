#include "views/auth/download.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdatomic.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURL, curl_easy_cleanup)

struct Download {
    CURLU *url;
    bool is_on_loopback;
    atomic_bool is_cancelled;
};

typedef struct {
    GString *body;
    size_t most_bytes;
} Sink;

/* libcurl has put addresses in their usual form, and resolves "localhost" itself. */
static bool is_loopback(const char *host) {
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_ascii_strcasecmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0;
}

Download *download_new(const char *url, Error *error) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    Download *download = g_new0(Download, 1);
    download->url = curl_url();
    char *scheme = NULL, *host = NULL;
    bool is_parsed = !curl_url_set(download->url, CURLUPART_URL, url, 0) &&
                     !curl_url_get(download->url, CURLUPART_SCHEME, &scheme, 0) &&
                     !curl_url_get(download->url, CURLUPART_HOST, &host, 0);
    download->is_on_loopback = is_parsed && is_loopback(host);
    bool is_safe =
        is_parsed && (strcmp(scheme, "https") == 0 || (strcmp(scheme, "http") == 0 && download->is_on_loopback));
    curl_free(scheme);
    curl_free(host);
    if (is_safe)
        return download;
    error_set(error, ERROR_REQUEST, "it must be an https:// URL, or http:// on loopback");
    download_free(download);
    return NULL;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    Sink *sink = context;
    if (sink->body->len + size * count > sink->most_bytes)
        return 0;
    g_string_append_len(sink->body, bytes, (gssize)(size * count));
    return size * count;
}

static int should_stop(void *context, G_GNUC_UNUSED curl_off_t to_receive, G_GNUC_UNUSED curl_off_t received,
                       G_GNUC_UNUSED curl_off_t to_send, G_GNUC_UNUSED curl_off_t sent) {
    Download *download = context;
    return download->is_cancelled;
}

bool download_run(Download *download, size_t most_bytes, GString *body, Error *error) {
    g_autoptr(CURL) curl = curl_easy_init();
    Sink sink = {body, most_bytes};
    char detail[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_CURLU, download->url);
    if (download->is_on_loopback)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "shasta");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)DOWNLOAD_MOST_SECONDS);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &sink);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, should_stop);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, download);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode result = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    if (result == CURLE_WRITE_ERROR)
        return error_set(error, ERROR_TOO_LARGE, "its answer is larger than %zu KiB", most_bytes >> 10);
    if (result != CURLE_OK)
        return error_set(error, result == CURLE_ABORTED_BY_CALLBACK ? ERROR_CANCELLED : ERROR_STORE_UNREACHABLE, "%s",
                         *detail ? detail : curl_easy_strerror(result));
    return status == 200 || error_set(error, ERROR_STORE_UNREACHABLE, "it answered with status %ld%s", status,
                                      status / 100 == 3 ? ", and redirects are not followed" : "");
}

void download_cancel(Download *download) {
    download->is_cancelled = true;
}

void download_free(Download *download) {
    if (!download)
        return;
    curl_url_cleanup(download->url);
    g_free(download);
    curl_global_cleanup();
}
