#include "base/functions/regex_syntax.h"

#include <string.h>

enum { MOST_REPEATS = 255, MOST_DEPTH = 100, MOST_PATTERN_BYTES = 32 << 10, LAST_CASED_CHARACTER = 0x1E943 };

#define WORD_MEMBERS "\\p{L}\\p{Nd}_"
#define SPACE_MEMBERS "\\p{Z}\\t-\\r\\x1c-\\x1f\\x85"
#define WORD "[" WORD_MEMBERS "]"
#define WORD_START "(?<!" WORD ")(?=" WORD ")"
#define WORD_END "(?<=" WORD ")(?!" WORD ")"

typedef struct {
    const char *at, *end;
    unsigned flags;
    GString *out;
    Arena *arena;
    RegexPiece *piece; /* the innermost that is being read */
    bool has_back_reference;
    unsigned depth, look_depth; /* of all groups, and of lookaheads and lookbehinds */
    unsigned group_count;
    const RegexPiece *closed[10]; /* the groups that a back-reference may name */
    const char *problem;
} Translator;

bool regex_take_flag(char letter, unsigned *flags) {
    if (letter == 'i' || letter == 'g')
        *flags |= letter == 'i' ? REGEX_IGNORES_CASE : REGEX_IS_GLOBAL;
    else if (letter == 'n' || letter == 'm')
        *flags |= REGEX_HAS_LINES;
    else if (letter == 'c' || letter == 's')
        *flags &= ~(unsigned)(letter == 'c' ? REGEX_IGNORES_CASE : REGEX_HAS_LINES);
    else
        return false;
    return true;
}

static bool refuse(Translator *t, const char *problem) {
    t->problem = problem;
    return false;
}

static bool emit(Translator *t, const char *text) {
    g_string_append(t->out, text);
    return true;
}

/* 0 past the end. */
static char peek(const Translator *t, size_t ahead) {
    return (char)(ahead < (size_t)(t->end - t->at) ? t->at[ahead] : 0);
}

static bool take(Translator *t, const char *text) {
    size_t length = strlen(text);
    bool is_next = length <= (size_t)(t->end - t->at) && memcmp(t->at, text, length) == 0;
    t->at += is_next ? length : 0;
    return is_next;
}

/* The number of digits taken. */
static size_t take_number(Translator *t, unsigned base, size_t most_digits, uint32_t *number) {
    size_t count = 0;
    for (*number = 0; count < most_digits && (unsigned)g_ascii_xdigit_value(peek(t, 0)) < base; count++)
        *number = MIN(*number, 1U << 24) * base + g_ascii_xdigit_value(*t->at++);
    return count;
}

static bool take_code(Translator *t, size_t least_digits, size_t most_digits, gunichar *character) {
    return (take_number(t, 16, most_digits, character) >= least_digits && g_unichar_validate(*character)) ||
           refuse(t, "\\x, \\u and \\U need a character's code, as in \\u00e9");
}

/* character: any but \ | \ punctuation | \n and the like | \x, \u or \U and a code */
static bool take_character(Translator *t, gunichar *character) {
    static const char letters[] = "aefnrtv", controls[] = "\a\033\f\n\r\t\v";
    bool is_escaped = take(t, "\\");
    if (t->at == t->end)
        return refuse(t, is_escaped ? "it ends with a backslash that escapes nothing" : "a [ is never closed");
    *character = g_utf8_get_char(t->at);
    t->at = g_utf8_next_char(t->at);
    if (!is_escaped || !g_unichar_isalnum(*character))
        return true;
    switch (*character) {
    case 'x':
        return take_code(t, 1, SIZE_MAX, character);
    case 'u':
        return take_code(t, 4, 4, character);
    case 'U':
        return take_code(t, 8, 8, character);
    case 'b':
    case 'B':
        return refuse(t, "\\b and \\B are not supported; the edge of a word is \\y, and any other place \\Y");
    default:
        break;
    }
    const char *letter = *character < 0x80 ? strchr(letters, (int)*character) : NULL;
    if (letter)
        *character = (gunichar)controls[letter - letters];
    return letter || refuse(t, "a backslash before that letter or digit is not supported there");
}

/* PCRE2's own caseless matching joins more letters than PostgreSQL's does: σ with ς, and k with the kelvin sign. */
static void emit_range(Translator *t, gunichar first, gunichar last) {
    g_string_append_printf(t->out, first == last ? "\\x{%x}" : "\\x{%x}-\\x{%x}", first, last);
    for (gunichar c = first; (t->flags & REGEX_IGNORES_CASE) && c <= MIN(last, LAST_CASED_CHARACTER); c++) {
        const gunichar cases[] = {g_unichar_tolower(c), g_unichar_toupper(c)};
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
            if (cases[i] < first || cases[i] > last)
                g_string_append_printf(t->out, "\\x{%x}", cases[i]);
    }
}

/* What the class that comes next puts between brackets, or NULL. */
static const char *take_class(Translator *t, bool is_in_brackets) {
    static const struct {
        const char *name, *members;
    } classes[] = {
        {"\\d", "\\p{Nd}"},
        {"\\D", "\\P{Nd}"},
        {"\\w", WORD_MEMBERS},
        {"\\s", SPACE_MEMBERS},
        {"[:alpha:]", "\\p{L}"},
        {"[:digit:]", "\\p{Nd}"},
        {"[:alnum:]", "\\p{L}\\p{Nd}"},
        {"[:word:]", WORD_MEMBERS},
        {"[:upper:]", "\\p{Lu}"},
        {"[:lower:]", "\\p{Ll}"},
        {"[:space:]", SPACE_MEMBERS},
        {"[:blank:]", " \\t"},
        {"[:punct:]", "\\p{P}"},
        {"[:xdigit:]", "0-9A-Fa-f"},
        {"[:ascii:]", "\\x00-\\x7f"},
        {"[:cntrl:]", "\\p{Cc}"},
        {"[:print:]", "\\P{C}"},
        {"[:graph:]", "\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Co}"},
    };
    if (is_in_brackets && (t->flags & REGEX_IGNORES_CASE) && (take(t, "[:upper:]") || take(t, "[:lower:]")))
        return "\\p{L}";
    for (size_t i = 0; i < G_N_ELEMENTS(classes); i++)
        if ((is_in_brackets || classes[i].name[0] == '\\') && take(t, classes[i].name))
            return classes[i].members;
    return NULL;
}

static bool starts_range(const Translator *t) {
    return peek(t, 0) == '-' && peek(t, 1) != ']';
}

static bool take_range_end(Translator *t, gunichar *character) {
    if (peek(t, 0) == '[' && peek(t, 1) && strchr(":.=", peek(t, 1)))
        return refuse(t, "that [: :], [. .] or [= =] is not supported there");
    return take_character(t, character);
}

/* member: class | character | character - character */
static bool translate_member(Translator *t) {
    const char *members = take_class(t, true);
    if (members)
        return emit(t, members);
    gunichar first = 0;
    if (!take_range_end(t, &first))
        return false;
    gunichar last = first;
    if (starts_range(t) && !(take(t, "-") && take_range_end(t, &last)))
        return false;
    if (last < first)
        return refuse(t, "a range runs backwards");
    emit_range(t, first, last);
    return true;
}

/* brackets: [ ^? member+ ]
 * PCRE2 cannot list the complement of several properties, so \W and \S become alternatives in a lookahead. */
static bool translate_brackets(Translator *t) {
    gssize start = (gssize)t->out->len;
    bool is_negated = take(t, "^"), has_non_word = false, has_non_space = false;
    emit(t, is_negated && (t->flags & REGEX_HAS_LINES) ? "\\n" : "");
    do {
        if (take(t, "\\W"))
            has_non_word = true;
        else if (take(t, "\\S"))
            has_non_space = true;
        else if (!translate_member(t))
            return false;
        if (starts_range(t))
            return refuse(t, "a - between brackets must come first or last, or join two characters");
    } while (!take(t, "]"));
    if (!has_non_word && !has_non_space) {
        g_string_insert(t->out, start, is_negated ? "[^" : "[");
        return emit(t, "]");
    }
    g_string_insert(t->out, start, is_negated ? "(?:(?![" : "(?:(?=[");
    emit(t, has_non_word ? " ]|[^" WORD_MEMBERS : "!");
    emit(t, has_non_space ? "]|[^" SPACE_MEMBERS : "");
    return emit(t, "])(?s:.))");
}

static bool translate_alternatives(Translator *t);

/* After the opening, which is already written. */
static bool translate_group(Translator *t) {
    if (++t->depth > MOST_DEPTH)
        return refuse(t, "its groups nest too deeply: the most is 100");
    if (!translate_alternatives(t))
        return false;
    t->depth--;
    return take(t, ")") ? emit(t, ")") : refuse(t, "a ( is never closed");
}

static bool translate_parentheses(Translator *t) {
    bool captures = !take(t, "?:");
    if (captures && peek(t, 0) == '?')
        return refuse(t, "that kind of (? group is not supported");
    /* Within a lookahead or a lookbehind, parentheses only group. */
    unsigned number = captures && !t->look_depth ? ++t->group_count : 0;
    t->piece->group = number;
    if (!emit(t, number ? "(" : "(?:") || !translate_group(t))
        return false;
    if (number && number < G_N_ELEMENTS(t->closed))
        t->closed[number] = t->piece;
    return true;
}

static bool translate_back_reference(Translator *t) {
    uint32_t number = 0;
    if (take_number(t, 10, SIZE_MAX, &number) > 1 || !t->closed[number] || t->look_depth)
        return refuse(t, "a back-reference to anything but an earlier group, from \\1 to \\9, is not supported");
    t->has_back_reference = true;
    t->piece->referent = t->closed[number];
    g_string_append_printf(t->out, t->flags & REGEX_IGNORES_CASE ? "(?i:\\g{%u})" : "\\g{%u}", number);
    return true;
}

static bool starts_quantifier(const Translator *t) {
    char next = peek(t, 0);
    return next == '*' || next == '+' || next == '?' || (next == '{' && g_ascii_isdigit(peek(t, 1)));
}

/* atom: ( alternatives ) | brackets | . | class | \1 | character */
static bool translate_atom(Translator *t) {
    if (starts_quantifier(t))
        return refuse(t, "a *, +, ? or {n} has nothing to repeat");
    if (take(t, "("))
        return translate_parentheses(t);
    if (take(t, "["))
        return translate_brackets(t);
    if (take(t, "."))
        return emit(t, t->flags & REGEX_HAS_LINES ? "[^\\n]" : "(?s:.)");
    if (take(t, "\\W"))
        return emit(t, "[^" WORD_MEMBERS "]");
    if (take(t, "\\S"))
        return emit(t, "[^" SPACE_MEMBERS "]");
    if (g_ascii_isdigit(peek(t, 1)) && take(t, "\\"))
        return translate_back_reference(t);
    const char *members = take_class(t, false);
    gunichar character = 0;
    if (!members && !take_character(t, &character))
        return false;
    emit(t, "[");
    if (members)
        emit(t, members);
    else
        emit_range(t, character, character);
    return emit(t, "]");
}

/* quantifier: (* | + | ? | {m} | {m,} | {m,n}) ?? */
static bool translate_quantifier(Translator *t) {
    const char *start = t->at;
    RegexPiece *piece = t->piece;
    bool is_exact = false;
    piece->least = *start == '+';
    piece->most = *start == '?' ? 1 : REGEX_NO_LIMIT;
    if (*t->at++ == '{') {
        take_number(t, 10, SIZE_MAX, &piece->least);
        uint32_t most = piece->least;
        is_exact = !take(t, ",");
        if (is_exact || take_number(t, 10, SIZE_MAX, &most))
            piece->most = most;
        else
            most = piece->least;
        if (!take(t, "}") || piece->least > most || most > MOST_REPEATS)
            return refuse(t, "a count is written {m}, {m,} or {m,n}, with m <= n <= 255");
    }
    RegexPreference preference = take(t, "?") ? REGEX_SHORTER : REGEX_LONGER;
    piece->preference = is_exact ? 0 : preference;
    g_string_append_len(t->out, start, t->at - start);
    return true;
}

/* The anchor that comes next, or NULL. */
static const char *take_anchor(Translator *t) {
    static const struct {
        const char *written, *meant, *meant_in_lines;
    } anchors[] = {
        {"^", "\\A", "(?<![^\\n])"},
        {"$", "\\z", "(?![^\\n])"},
        {"\\A", "\\A", NULL},
        {"\\Z", "\\z", NULL},
        {"\\m", WORD_START, NULL},
        {"\\M", WORD_END, NULL},
        {"\\y", "(?:" WORD_START "|" WORD_END ")", NULL},
        {"\\Y", "(?!" WORD_START "|" WORD_END ")", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(anchors); i++)
        if (take(t, anchors[i].written))
            return anchors[i].meant_in_lines && (t->flags & REGEX_HAS_LINES) ? anchors[i].meant_in_lines
                                                                             : anchors[i].meant;
    return NULL;
}

/* unrepeated: anchor | lookahead | lookbehind | atom */
static bool translate_unrepeated(Translator *t) {
    static const char *const looks[] = {"(?=", "(?!", "(?<=", "(?<!"};
    t->piece->is_place = true;
    const char *anchor = take_anchor(t);
    if (anchor)
        return emit(t, anchor);
    for (size_t i = 0; i < G_N_ELEMENTS(looks); i++) {
        if (!take(t, looks[i]))
            continue;
        t->look_depth++;
        bool is_translated = emit(t, looks[i]) && translate_group(t);
        t->look_depth--;
        t->piece->branches.count = 0;
        return is_translated;
    }
    t->piece->is_place = false;
    return translate_atom(t);
}

/* piece: unrepeated | atom quantifier */
static bool translate_piece(Translator *t, RegexPiece *piece) {
    size_t start = t->out->len;
    *piece = (RegexPiece){.groups_before = t->group_count, .least = 1, .most = 1};
    t->piece = piece;
    if (!translate_unrepeated(t))
        return false;
    if (!piece->branches.count)
        piece->leaf = arena_strdup(t->arena, t->out->str + start);
    if (!piece->is_place && starts_quantifier(t) && !translate_quantifier(t))
        return false;
    if (piece->most)
        return true;
    /* PCRE2 10.42 takes (|^){0}a to be anchored, so what is never tried goes where it does not look. */
    g_string_insert(t->out, (gssize)start, "(?:|(?!)");
    return emit(t, ")");
}

static bool translate_alternatives(Translator *t) {
    RegexPiece *group = t->piece;
    do {
        RegexBranch branch = {0};
        while (t->at < t->end && *t->at != ')' && *t->at != '|') {
            LIST_PUSH(t->arena, branch, ARENA_NEW(t->arena, RegexPiece));
            if (!translate_piece(t, branch.items[branch.count - 1]))
                return false;
        }
        LIST_PUSH(t->arena, group->branches, branch);
    } while (take(t, "|") && emit(t, "|"));
    t->piece = group;
    return true;
}

/* (?i) and the like, at the very start. */
static bool take_options(Translator *t) {
    if (!g_ascii_isalpha(peek(t, 2)) || !take(t, "(?"))
        return true;
    for (; !take(t, ")"); t->at++)
        if (peek(t, 0) == 'g' || !regex_take_flag(peek(t, 0), &t->flags))
            return refuse(t, "options other than (?i), (?c), (?n), (?m) and (?s) are not supported");
    return true;
}

const char *regex_translate(Arena *arena, Text pattern, unsigned flags, RegexTranslation *translation) {
    if (pattern.length > MOST_PATTERN_BYTES)
        return "it is too long: the most is 32 KiB";
    *translation = (RegexTranslation){.whole = {.least = 1, .most = 1}};
    Translator t = {.at = pattern.bytes,
                    .end = pattern.bytes + pattern.length,
                    .flags = flags,
                    .out = g_string_new(NULL),
                    .arena = arena,
                    .piece = &translation->whole};
    if (take_options(&t) && translate_alternatives(&t) && t.at < t.end)
        refuse(&t, "a ) closes nothing");
    translation->text = arena_strdup(arena, t.out->str);
    translation->has_back_reference = t.has_back_reference;
    translation->ignores_case = t.flags & REGEX_IGNORES_CASE;
    g_string_free(t.out, true);
    return t.problem;
}
