/* Regular expressions, run by PCRE2. See regex_syntax.h for what they match, and regex_choice.h for which match counts.
 */
#define PCRE2_CODE_UNIT_WIDTH 8

#include "base/functions/regex.h"

#include "base/functions/letter_case.h"
#include "base/functions/regex_choice.h"
#include "base/functions/text_result.h"
#include "base/functions/utf8.h"

#include <pcre2.h>
#include <pthread.h>

enum {
    KEPT_PATTERNS = 32,
    /* A search may take this many steps from one place, and more in a long text. */
    LEAST_STEPS = 1000000,
    STEPS_PER_BYTE = 16,
    /* A stretch is the starting places that are tried between two checks for cancellation. */
    BYTES_SCANNED_IN_A_STRETCH = 1 << 22,
    LONGEST_STRETCH = 4096,
    STRETCH_MICROS = 5000,
    FIRST_STACK_BYTES = 32 << 10,
    MOST_STACK_BYTES = 32 << 20,
};

typedef struct {
    Arena *arena;
    Text pattern;
    unsigned flags;
    pcre2_code *code;
    pcre2_match_data *match;
    bool is_machine_code;
    const RegexPiece *choices; /* NULL if PCRE2's match is the right one */
    RegexChooser *chooser;     /* once it has been needed */
    bool may_differ;           /* it has a back-reference, and where PCRE2 finds a match there may be none */
    bool ignores_case;
} Regex;

/* Each thread keeps the patterns that it compiled last, so that kernels share nothing and take no lock. */
typedef struct {
    Regex kept[KEPT_PATTERNS];
    size_t last_used, next_replaced;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
} Matcher;

static void regex_clear(Regex *regex) {
    if (regex->arena)
        arena_free(regex->arena);
    pcre2_code_free(regex->code);
    pcre2_match_data_free(regex->match);
}

static void matcher_free(void *handle) {
    Matcher *matcher = handle;
    for (size_t i = 0; i < KEPT_PATTERNS; i++)
        regex_clear(&matcher->kept[i]);
    pcre2_match_context_free(matcher->context);
    pcre2_jit_stack_free(matcher->stack);
    g_free(matcher);
}

static Matcher *thread_matcher(void) {
    static GPrivate key = G_PRIVATE_INIT(matcher_free);
    Matcher *matcher = g_private_get(&key);
    if (matcher)
        return matcher;
    matcher = g_new0(Matcher, 1);
    matcher->context = pcre2_match_context_create(NULL);
    matcher->stack = pcre2_jit_stack_create(FIRST_STACK_BYTES, MOST_STACK_BYTES, NULL);
    g_assert(matcher->context);
    pcre2_jit_stack_assign(matcher->context, NULL, matcher->stack);
    pcre2_set_heap_limit(matcher->context, MOST_STACK_BYTES >> 10);
    g_private_set(&key, matcher);
    return matcher;
}

static bool has_any(Text text, const char *bytes) {
    for (; *bytes; bytes++)
        if (text_find(text, (Text){bytes, 1}) != TEXT_NOT_FOUND)
            return true;
    return false;
}

/* PCRE2 10.42's machine code remembers where a repeat has failed, and so misses a match that enters the repeat earlier
 * by a shorter alternative: (a|)a*\S finds nothing in "a". That shortcut goes with the others for a match's start.
 * Another counts a lookahead's character twice, so that a{0}(?=a)a needs two. */
static uint32_t compile_options(Text pattern) {
    bool is_at_risk = has_any(pattern, "(") && has_any(pattern, "|") && has_any(pattern, "*+{");
    is_at_risk |= text_find(pattern, text_of("(?=")) != TEXT_NOT_FOUND;
    return PCRE2_UTF | PCRE2_USE_OFFSET_LIMIT | (is_at_risk ? PCRE2_NO_START_OPTIMIZE : 0);
}

#define TOO_LARGE "a pattern so large or intricate is not supported"

static bool refuse_pattern(const Row *row, const char *problem) {
    return give_error(row, arena_printf(row->call->arena, "cannot read the regular expression {2}: %s", problem));
}

static bool regex_compile(const Row *row, Text pattern, unsigned flags, Regex *regex) {
    Arena *arena = arena_new();
    RegexTranslation *translation = ARENA_NEW(arena, RegexTranslation);
    const char *problem = regex_translate(arena, pattern, flags, translation);
    int status = 0;
    size_t offset = 0;
    pcre2_code *code = problem ? NULL
                               : pcre2_compile((PCRE2_SPTR)translation->text, PCRE2_ZERO_TERMINATED,
                                               compile_options(pattern), &status, &offset, NULL);
    if (!code) {
        if (!problem)
            problem = status == PCRE2_ERROR_LOOKBEHIND_NOT_FIXED_LENGTH
                          ? "a lookbehind whose length varies is not supported"
                          : TOO_LARGE;
        arena_free(arena);
        return refuse_pattern(row, problem);
    }
    uint32_t may_be_empty = 0;
    pcre2_pattern_info(code, PCRE2_INFO_MATCHEMPTY, &may_be_empty);
    bool has_choices = regex_has_choices(&translation->whole);
    bool may_differ = translation->has_back_reference && (has_choices || translation->ignores_case || may_be_empty);
    *regex =
        (Regex){.arena = arena,
                .pattern = {arena_strndup(arena, pattern.length ? pattern.bytes : "", pattern.length), pattern.length},
                .choices = has_choices || may_differ ? &translation->whole : NULL,
                .may_differ = may_differ,
                .ignores_case = translation->ignores_case,
                .flags = flags,
                .code = code,
                .match = pcre2_match_data_create_from_pattern(code, NULL),
                .is_machine_code = pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0};
    g_assert(regex->match);
    return true;
}

/* The second argument, compiled. It lasts until the next call. */
static Regex *row_regex(const Row *row, Matcher *matcher, unsigned flags) {
    Text pattern = row_text(row, 1);
    for (size_t i = 0; i < KEPT_PATTERNS; i++) {
        size_t place = (matcher->last_used + i) % KEPT_PATTERNS;
        Regex *regex = &matcher->kept[place];
        if (regex->code && regex->flags == flags && text_compare(regex->pattern, pattern) == 0) {
            matcher->last_used = place;
            return regex;
        }
    }
    Regex compiled;
    if (!regex_compile(row, pattern, flags, &compiled))
        return NULL;
    matcher->last_used = matcher->next_replaced++ % KEPT_PATTERNS;
    regex_clear(&matcher->kept[matcher->last_used]);
    matcher->kept[matcher->last_used] = compiled;
    return &matcher->kept[matcher->last_used];
}

/* The matches of a row's pattern in its text, one after another. */
typedef struct {
    const Row *row;
    Regex *regex;
    pcre2_match_context *context;
    Text text;
    size_t next;        /* where the next may start */
    size_t *groups;     /* the start and end of the last, and then of each of its groups */
    size_t group_count; /* how many such pairs there are */
    bool lacks_groups;  /* they are chosen when one is asked for */
    bool tries_every_place;
    bool has_failed;
} Search;

static size_t most_steps(Text text) {
    return MIN(LEAST_STEPS + text.length * STEPS_PER_BYTE, INT32_MAX);
}

static bool search_begin(const Row *row, unsigned flags, Search *search) {
    Matcher *matcher = thread_matcher();
    Text text = row_text(row, 0);
    *search = (Search){.row = row,
                       .regex = row_regex(row, matcher, flags),
                       .context = matcher->context,
                       .text = text.length ? text : text_of("")};
    pcre2_set_match_limit(matcher->context, (uint32_t)most_steps(text));
    const Regex *regex = search->regex;
    /* The one letter that PCRE2 does not take for its own lower case. */
    search->tries_every_place =
        regex && regex->may_differ && regex->ignores_case && text_find(text, text_of("İ")) != TEXT_NOT_FOUND;
    return regex;
}

static bool search_give_up(Search *search) {
    search->has_failed = true;
    if (!may_go_on(search->row->call->cancelled, search->row->call->error))
        return false;
    give_error(search->row, "the regular expression {2} backtracks too much on {1}");
    error_hint(search->row->call->error, "avoid a repeat of something that itself repeats, as in (a+)+");
    return false;
}

/* For a match that starts from `first` to `last`. */
static int match_starting(const Search *search, size_t first, size_t last) {
    const Regex *regex = search->regex;
    pcre2_set_offset_limit(search->context, last);
    return (regex->is_machine_code ? pcre2_jit_match : pcre2_match)(regex->code, (PCRE2_SPTR)search->text.bytes,
                                                                    search->text.length, first, PCRE2_NO_UTF_CHECK,
                                                                    regex->match, search->context);
}

/* PCRE2 cannot be interrupted, and may scan all the rest of the text from each place. A stretch allows for that at
 * first, and grows while they prove quick. */
static int match_in_stretches(const Search *search) {
    Text text = search->text;
    size_t stretch = BYTES_SCANNED_IN_A_STRETCH / (text.length + 1) + 1;
    for (size_t first = search->next; !is_cancelled(search->row->call->cancelled);) {
        if (stretch >= text.length - first)
            return match_starting(search, first, PCRE2_UNSET);
        size_t end = first + stretch;
        while (end < text.length && utf8_continues(text.bytes[end]))
            end++;
        int64_t started = g_get_monotonic_time();
        int count = match_starting(search, first, end);
        if (count != PCRE2_ERROR_NOMATCH)
            return count;
        stretch =
            g_get_monotonic_time() - started < STRETCH_MICROS ? MIN(2 * stretch, LONGEST_STRETCH) : stretch / 2 + 1;
        first = end;
    }
    return PCRE2_ERROR_CALLOUT;
}

/* Any of PCRE2's matches that starts first. False at the end, and if the search has failed. */
static bool search_find(Search *search) {
    const Regex *regex = search->regex;
    Text text = search->text;
    if (search->next > text.length)
        return false;
    bool is_short = text.length <= BYTES_SCANNED_IN_A_STRETCH / LONGEST_STRETCH;
    int count = is_short ? match_starting(search, search->next, PCRE2_UNSET) : match_in_stretches(search);
    if (count < 0)
        return count != PCRE2_ERROR_NOMATCH && search_give_up(search);
    search->groups = pcre2_get_ovector_pointer(regex->match);
    search->group_count = count;
    return true;
}

static bool search_has_chooser(Search *search) {
    Regex *regex = search->regex;
    if (!regex->chooser)
        regex->chooser = regex_chooser_new(regex->arena, regex->choices);
    if (!regex->chooser) {
        regex->flags = UINT_MAX; /* so that it is not used again */
        search->has_failed = true;
        return refuse_pattern(search->row, TOO_LARGE);
    }
    return true;
}

static bool search_choose(Search *search) {
    search->lacks_groups = true;
    return search_has_chooser(search) &&
           (regex_choose_end(search->regex->chooser, search->text, most_steps(search->text),
                             search->row->call->cancelled, search->groups) ||
            search_give_up(search));
}

/* Past the end, if it is the end. */
static size_t place_after(Text text, size_t place) {
    return place + MAX(utf8_offset(text_from(text, place), 1), 1);
}

/* With a back-reference, PCRE2 finds the places that are worth a trial. */
static bool search_by_trials(Search *search) {
    const Regex *regex = search->regex;
    Text text = search->text;
    RegexTrial trial = {text,
                        most_steps(text),
                        search->row->call->cancelled,
                        regex->ignores_case,
                        search->next,
                        pcre2_get_ovector_pointer(regex->match),
                        pcre2_get_ovector_count(regex->match)};
    for (; search->next <= text.length; search->next = place_after(text, trial.groups[0])) {
        if (search->tries_every_place)
            trial.groups[0] = trial.groups[1] = search->next;
        else if (!search_find(search))
            return false;
        if (!search_has_chooser(search))
            return false;
        search->groups = trial.groups;
        search->group_count = trial.group_count;
        RegexVerdict verdict = regex_choose_referring(regex->chooser, &trial);
        if (verdict != REGEX_DIFFERS)
            return verdict == REGEX_MATCHES || search_give_up(search);
    }
    return false;
}

/* As search_find, but the match that PostgreSQL would choose. */
static bool search_next(Search *search) {
    const Regex *regex = search->regex;
    if (search->has_failed || !(regex->may_differ ? search_by_trials(search)
                                                  : search_find(search) && (!regex->choices || search_choose(search))))
        return false;
    const size_t *match = search->groups;
    search->next = match[0] == match[1] ? place_after(search->text, match[1]) : match[1];
    return true;
}

/* Group 0 is the whole match. False for a group that took no part. */
static bool search_group(Search *search, size_t group, Text *matched) {
    if (group && search->lacks_groups) {
        search->lacks_groups = false;
        search->group_count = pcre2_get_ovector_count(search->regex->match);
        for (size_t i = 2; i < 2 * search->group_count; i++)
            search->groups[i] = PCRE2_UNSET;
        if (!regex_choose_groups(search->regex->chooser, search->text, most_steps(search->text) * search->group_count,
                                 search->row->call->cancelled, search->groups))
            return search_give_up(search);
    }
    if (group >= search->group_count || search->groups[2 * group] == PCRE2_UNSET)
        return false;
    *matched = text_from(text_before(search->text, search->groups[2 * group + 1]), search->groups[2 * group]);
    return true;
}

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
    return search_begin(row, flags, &search) &&
           give_bool(row, search.regex->may_differ ? search_by_trials(&search) : search_find(&search)) &&
           !search.has_failed;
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
    if (group == 1 && pcre2_get_ovector_count(search->regex->match) == 1)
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
    RegexTranslation translation;
    if (regex_translate(row->call->arena, row_text(row, 0), flags, &translation))
        return give_bool(row, true);
    int status = 0;
    size_t offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)translation.text, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &status, &offset, NULL);
    give_bool(row, !code);
    pcre2_code_free(code);
    return true;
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
