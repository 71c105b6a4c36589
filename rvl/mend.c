/* Tries small changes where the parser stops, and keeps the one that lets it read furthest. */
#include "rvl/editing.h"
#include "rvl/grammar.h"

#include <glib.h>

enum { MOST_CHANGES = 24, MOST_MENDED_BYTES = 64 << 10 };

#define PARSES SIZE_MAX

/* When a filler is worth adding though the parser then stops at the same token. */
typedef enum { NEVER, ANYWHERE, AT_THE_END } Need;

static const struct {
    const char *text;
    Need need;
} fillers[] = {
    {")", ANYWHERE},
    {"]", ANYWHERE},
    {"END", ANYWHERE},
    {";", AT_THE_END},
    {"}", AT_THE_END},
    {"THEN NULL END", ANYWHERE},
    {"ON NULL", ANYWHERE},
    {"AS TEXT)", ANYWHERE},
    {"NULL", ANYWHERE},
    {"return SELECT NULL", AT_THE_END},
    {"else { SELECT NULL }", AT_THE_END},
    {"{ SELECT NULL }", AT_THE_END},
    {"= SELECT NULL", AT_THE_END},
    {"AND NULL", NEVER},
    {",", NEVER},
    {"))", NEVER},
};

typedef struct {
    const char *text;
    size_t kept;
    size_t reach; /* where the parser stops */
} Draft;

static size_t reach_of(const char *text) {
    Error error;
    Parser parser = {.arena = arena_new(), .file = &(SourceFile){"", text, strlen(text)}, .error = &error};
    bool parses = parser_run(&parser, TOKEN_START_FILE, 0);
    arena_free(parser.arena);
    return parses ? PARSES : parser.failed_at;
}

typedef struct {
    Draft draft;
    size_t gain; /* bytes of the old text that are now read too */
} Change;

static void try_fillers(Arena *arena, Draft old, size_t at, Change *best) {
    /* The end of the text is blamed on the end of the last token, where no token starts. */
    bool is_at_end = at == old.reach && rvl_token_end(arena, &(SourceFile){"", old.text, strlen(old.text)}, at) == at;
    for (size_t i = 0; i < G_N_ELEMENTS(fillers); i++) {
        size_t added = strlen(fillers[i].text) + 1;
        g_autofree char *text = g_strdup_printf("%.*s %s %s", (int)at, old.text, fillers[i].text, old.text + at);
        size_t reach = reach_of(text);
        if (reach < old.reach + added)
            continue;
        size_t gain = reach - MIN(reach, old.reach + added + 1);
        bool is_needed = fillers[i].need == ANYWHERE || (fillers[i].need == AT_THE_END && is_at_end);
        if (gain > best->gain || (is_needed && !best->draft.text))
            *best = (Change){{arena_strdup(arena, text), old.kept + (at <= old.kept ? added + 1 : 0), reach}, gain};
    }
}

/* It has no text if nothing helps. */
static Draft improve(Arena *arena, Draft old) {
    SourceFile file = {"", old.text, strlen(old.text)};
    Change best = {0};
    /* What is missing is most often missing where the user types: `lower(x FROM t` reads on, like `substring`. */
    size_t typed = rvl_token_end(arena, &file, old.kept);
    if (typed < old.reach)
        try_fillers(arena, old, typed, &best);
    try_fillers(arena, old, old.reach, &best);
    size_t end = rvl_token_end(arena, &file, old.reach);
    if (best.draft.text || end == old.reach || old.reach == old.kept)
        return best.draft;
    char *text = arena_strdup(arena, old.text);
    memset(text + old.reach, ' ', end - old.reach);
    return (Draft){text, old.kept, reach_of(text)};
}

bool rvl_mend(Arena *arena, const char *text, size_t *kept, AstProject *project) {
    if (strlen(text) > MOST_MENDED_BYTES)
        return false;
    Draft draft = {text, *kept, reach_of(text)};
    for (int changes = 0; draft.text && draft.reach != PARSES && changes < MOST_CHANGES; changes++)
        draft = improve(arena, draft);
    Error error;
    *kept = draft.kept;
    return draft.text && rvl_parse_file(arena, "", text_of(draft.text), project, &error);
}
