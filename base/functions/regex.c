/* The functions that take a regular expression. */
#include "base/functions/regex.h"

#include "base/functions/letter_case.h"
#include "base/functions/regex_search.h"
#include "base/functions/regex_syntax.h"
#include "base/functions/text_result.h"
#include "base/functions/utf8.h"

#include <pthread.h>

/* Trailing arguments are optional, so each overload has a kernel that knows its arity, and these two have defaults. */

static bool read_flags(const Row *row, size_t arity, size_t argument, bool allows_global, unsigned *flags) {
    Text letters = argument < arity ? row_text(row, argument) : text_of("");
    *flags = 0;
    for (size_t i = 0; i < letters.length; i++)
        if (!regex_take_flag(letters.bytes[i], flags) || (letters.bytes[i] == 'g' && !allows_global))
            return give_error(row, arena_printf(row->call->arena, "the flags {%zu} are not supported: use i, c, n%s",
                                                argument + 1, allows_global ? ", s or g" : " or s"));
    return true;
}

static bool read_count(const Row *row, size_t arity, size_t argument, int64_t least, int64_t *count) {
    *count = argument < arity ? row_integer(row, argument) : least;
    return (*count >= least && *count <= INT32_MAX) ||
           give_error(row, arena_printf(row->call->arena, "a match's %s must be from %d to 2147483647, not {%zu}",
                                        argument == 2 ? "start"
                                        : least       ? "number"
                                                      : "group",
                                        (int)least, argument + 1));
}

/* From the position in the third argument. */
static bool search_begin_at(const Row *row, size_t arity, size_t flags_argument, Search *search) {
    unsigned flags = 0;
    int64_t start = 0;
    if (!read_count(row, arity, 2, 1, &start) || !read_flags(row, arity, flags_argument, false, &flags) ||
        !search_begin(row, flags, search))
        return false;
    search->next = utf8_offset(search->text, start - 1);
    if (search->next == search->text.length && (size_t)start - 1 > utf8_length(search->text))
        search->next++;
    return true;
}

static bool give_whether_found(Row *row, unsigned flags) {
    Search search;
    return search_begin(row, flags, &search) && give_bool(row, search_finds_any(&search)) && !search.has_failed;
}

ROW_KERNEL(matches, 2, TYPE_BOOL) {
    return give_whether_found(row, 0);
}

ROW_KERNEL(matches_any_case, 2, TYPE_BOOL) {
    return give_whether_found(row, REGEX_IGNORES_CASE);
}

ROW_KERNEL(matches_with_flags, 3, TYPE_BOOL) {
    unsigned flags = 0;
    return read_flags(row, 3, 2, false, &flags) && give_whether_found(row, flags);
}

/* (text, pattern, start, flags) */
static bool give_count(Row *row, size_t arity) {
    Search search;
    if (!search_begin_at(row, arity, 3, &search))
        return false;
    int64_t count = 0;
    while (search_next(&search))
        count++;
    return !search.has_failed && give_integer(row, count);
}

static bool give_group(Row *row, Search *search, int64_t occurrence, size_t group) {
    while (occurrence && search_next(search))
        occurrence--;
    Text matched = {0};
    if (search->has_failed)
        return false;
    /* A pattern with no groups is its own first. */
    if (group == 1 && !search_has_groups(search))
        group = 0;
    return !occurrence && search_group(search, group, &matched) ? give_text(row, matched)
                                                                : !search->has_failed && give_null(row);
}

/* (text, pattern, start, occurrence, flags, group) */
static bool give_match(Row *row, size_t arity) {
    Search search;
    int64_t occurrence = 0, group = 0;
    return read_count(row, arity, 3, 1, &occurrence) && read_count(row, arity, 5, 0, &group) &&
           search_begin_at(row, arity, 4, &search) && give_group(row, &search, occurrence, group);
}

ROW_KERNEL(first_group, 2, TYPE_TEXT) {
    Search search;
    return search_begin(row, 0, &search) && give_group(row, &search, 1, 1);
}

/* \1 to \9 are groups, \& is the match and \\ a backslash. Any other backslash stands for itself. */
static void append_replacement(GString *draft, Search *search, Text replacement) {
    for (size_t i = 0; i < replacement.length && draft->len <= MOST_TEXT_BYTES; i++) {
        int escaped = replacement.bytes[i] == '\\' && i + 1 < replacement.length ? replacement.bytes[i + 1] : 0;
        bool names_group = escaped == '&' || (escaped >= '1' && escaped <= '9');
        Text group = {0};
        if (!names_group)
            g_string_append_c(draft, replacement.bytes[i]);
        else if (search_group(search, escaped == '&' ? 0 : escaped - '0', &group))
            draft_append(draft, group);
        i += names_group || escaped == '\\';
    }
}

/* (text, pattern, replacement, flags) */
static bool give_replaced(Row *row, size_t arity) {
    Search search;
    unsigned flags = 0;
    if (!read_flags(row, arity, 3, true, &flags) || !search_begin(row, flags, &search))
        return false;
    if (!search_next(&search))
        return !search.has_failed && give_text(row, search.text);
    GString *draft = row_draft(row);
    size_t copied = 0;
    do {
        draft_append(draft, text_from(text_before(search.text, search.groups[0]), copied));
        append_replacement(draft, &search, row_text(row, 2));
        copied = search.groups[1];
    } while ((flags & REGEX_IS_GLOBAL) && draft->len <= MOST_TEXT_BYTES && search_next(&search));
    draft_append(draft, text_from(search.text, copied));
    return !search.has_failed && give_draft(row, draft);
}

#define OF_ARITY(name, arity, type, operation)                                                                         \
    ROW_KERNEL(name##_##arity, arity, type) {                                                                          \
        return operation(row, arity);                                                                                  \
    }

OF_ARITY(count, 2, TYPE_INT, give_count)
OF_ARITY(count, 3, TYPE_INT, give_count)
OF_ARITY(count, 4, TYPE_INT, give_count)
OF_ARITY(match, 2, TYPE_TEXT, give_match)
OF_ARITY(match, 3, TYPE_TEXT, give_match)
OF_ARITY(match, 4, TYPE_TEXT, give_match)
OF_ARITY(match, 5, TYPE_TEXT, give_match)
OF_ARITY(match, 6, TYPE_TEXT, give_match)

DRAFT_KERNEL(replace_first, 3) {
    return give_replaced(row, 3);
}

DRAFT_KERNEL(replace_with_flags, 4) {
    return give_replaced(row, 4);
}

/* The last arguments are the types after the text's. As with LIKE, a sound pattern fails on no ordinary text. */
#define REGEX(name, result, kernel, postgres, ...)                                                                     \
    OVERLOAD(name, result, FUNCTION_MAY_OVERFLOW | FUNCTION_HAS_PATTERN, kernel, postgres, TYPE_TEXT, __VA_ARGS__)
#define OPERANDS_SQL(between) UNICODE_SQL("{1}") between UNICODE_SQL("{2}")
#define TEXT_SQL(argument) ", " UNICODE_SQL("{" #argument "}")
#define CALL_SQL(name, further) name "(" OPERANDS_SQL(", ") further ")"
#define COUNT_SQL(further) CALL_SQL("regexp_count", further) "::bigint"
#define MATCH_SQL(further) CALL_SQL("regexp_substr", further)

static const Function functions[] = {
    REGEX("~", TYPE_BOOL, matches, OPERANDS_SQL(" ~ "), TYPE_TEXT),
    REGEX("~*", TYPE_BOOL, matches_any_case, OPERANDS_SQL(" ~* "), TYPE_TEXT),
    REGEX("regexp_like", TYPE_BOOL, matches, OPERANDS_SQL(" ~ "), TYPE_TEXT),
    REGEX("regexp_like", TYPE_BOOL, matches_with_flags, CALL_SQL("regexp_like", TEXT_SQL(3)), TYPE_TEXT, TYPE_TEXT),
    REGEX("regexp_count", TYPE_INT, count_2, COUNT_SQL(""), TYPE_TEXT),
    REGEX("regexp_count", TYPE_INT, count_3, COUNT_SQL(", {3}::int"), TYPE_TEXT, TYPE_INT),
    REGEX("regexp_count", TYPE_INT, count_4, COUNT_SQL(", {3}::int" TEXT_SQL(4)), TYPE_TEXT, TYPE_INT, TYPE_TEXT),
    REGEX("regexp_substr", TYPE_TEXT, match_2, MATCH_SQL(""), TYPE_TEXT),
    REGEX("regexp_substr", TYPE_TEXT, match_3, MATCH_SQL(", {3}::int"), TYPE_TEXT, TYPE_INT),
    REGEX("regexp_substr", TYPE_TEXT, match_4, MATCH_SQL(", {3}::int, {4}::int"), TYPE_TEXT, TYPE_INT, TYPE_INT),
    REGEX("regexp_substr", TYPE_TEXT, match_5, MATCH_SQL(", {3}::int, {4}::int" TEXT_SQL(5)), TYPE_TEXT, TYPE_INT,
          TYPE_INT, TYPE_TEXT),
    REGEX("regexp_substr", TYPE_TEXT, match_6, MATCH_SQL(", {3}::int, {4}::int" TEXT_SQL(5) ", {6}::int"), TYPE_TEXT,
          TYPE_INT, TYPE_INT, TYPE_TEXT, TYPE_INT),
    REGEX("substring", TYPE_TEXT, first_group, CALL_SQL("substring", ""), TYPE_TEXT),
    REGEX("regexp_replace", TYPE_TEXT, replace_first, CALL_SQL("regexp_replace", TEXT_SQL(3)), TYPE_TEXT, TYPE_TEXT),
    REGEX("regexp_replace", TYPE_TEXT, replace_with_flags, CALL_SQL("regexp_replace", TEXT_SQL(3) TEXT_SQL(4)),
          TYPE_TEXT, TYPE_TEXT, TYPE_TEXT),
};

const FunctionFamily regex_family = {functions, G_N_ELEMENTS(functions)};

ROW_KERNEL(is_refused, 2, TYPE_BOOL) {
    Text letters = row_text(row, 1);
    unsigned flags = 0;
    for (size_t i = 0; i < letters.length; i++)
        if (!regex_take_flag(letters.bytes[i], &flags))
            return give_bool(row, true);
    return give_bool(row, !regex_can_compile(row->call->arena, row_text(row, 0), flags));
}

const Function regex_is_refused = OVERLOAD("regex_is_refused", TYPE_BOOL, 0, is_refused, NULL, TYPE_TEXT, TYPE_TEXT);

static Function without_templates[G_N_ELEMENTS(functions)];

static void copy_without_templates(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++) {
        without_templates[i] = functions[i];
        without_templates[i].postgres = NULL;
    }
}

const Function *regex_in_engine(const Function *function) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, copy_without_templates);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (function == &functions[i])
            return &without_templates[i];
    return NULL;
}
