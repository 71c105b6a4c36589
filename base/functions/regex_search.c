#include "base/functions/regex_search.h"

#include "base/functions/regex_choice.h"
#include "base/functions/utf8.h"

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

struct Regex {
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
};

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

static size_t most_steps(Text text) {
    return MIN(LEAST_STEPS + text.length * STEPS_PER_BYTE, INT32_MAX);
}

bool search_begin(const Row *row, unsigned flags, Search *search) {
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

bool search_next(Search *search) {
    const Regex *regex = search->regex;
    if (search->has_failed || !(regex->may_differ ? search_by_trials(search)
                                                  : search_find(search) && (!regex->choices || search_choose(search))))
        return false;
    const size_t *match = search->groups;
    search->next = match[0] == match[1] ? place_after(search->text, match[1]) : match[1];
    return true;
}

bool search_group(Search *search, size_t group, Text *matched) {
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

bool search_finds_any(Search *search) {
    return search->regex->may_differ ? search_by_trials(search) : search_find(search);
}

bool search_has_groups(const Search *search) {
    return pcre2_get_ovector_count(search->regex->match) > 1;
}

bool regex_can_compile(Arena *arena, Text pattern, unsigned flags) {
    RegexTranslation translation;
    if (regex_translate(arena, pattern, flags, &translation))
        return false;
    int status = 0;
    size_t offset = 0;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)translation.text, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &status, &offset, NULL);
    bool compiles = code;
    pcre2_code_free(code);
    return compiles;
}
