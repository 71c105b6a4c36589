/* to_date and to_timestamp with a format. They are as lenient as PostgreSQL's: any separator stands for any other,
 * spaces around fields are passed over, and the text may be shorter or longer than the format. */
#include "base/functions/time_pattern.h"
#include "base/functions/utf8.h"

#define KIND(name) (UINT64_C(1) << PATTERN_##name)

static const uint64_t unreadable = KIND(ROMAN_MONTH) | KIND(CENTURY) | KIND(ISO_YEAR) | KIND(QUARTER) | KIND(WEEK) |
                                   KIND(ISO_WEEK) | KIND(WEEK_OF_MONTH) | KIND(DAY_OF_ISO_YEAR) | KIND(WEEKDAY) |
                                   KIND(ISO_WEEKDAY) | KIND(JULIAN_DAY) | KIND(SECOND_OF_DAY) | KIND(FIXED_FRACTION);

typedef struct {
    const char *at, *end;
    int spare; /* characters passed over since the last field, beyond those that the format has there */
    int64_t fields[PATTERN_COUNT]; /* 0 if not given */
    int64_t from_milliseconds;     /* what MS adds to the fraction, in microseconds */
    bool has_12_hours;
    int offset_sign; /* 0 if the format has no offset */
} Reading;

static char peek(const Reading *reading) {
    return (char)(reading->at < reading->end ? *reading->at : 0);
}

static int skip_spaces(Reading *reading) {
    int count = 0;
    for (; g_ascii_isspace(peek(reading)); reading->at++)
        count++;
    return count;
}

static void skip_character(Reading *reading) {
    reading->at += utf8_offset((Text){reading->at, reading->end - reading->at}, 1);
}

/* A field that is given twice must agree with itself. */
static bool set_field(int64_t *field, int64_t value) {
    bool agrees = !*field || *field == value;
    *field = value;
    return agrees;
}

static bool read_word(Reading *reading, const Pattern *pattern) {
    static const char *const eras[] = {"AD", "BC", "A.D.", "B.C."}, *const halves[] = {"AM", "PM", "A.M.", "P.M."};
    PatternKind kind = pattern->kind;
    bool is_month = kind == PATTERN_MONTH_NAME, is_name = is_month || kind == PATTERN_DAY_NAME;
    const char *const *words =
        is_name ? (is_month ? month_names : day_names) : (kind == PATTERN_ERA ? eras : halves) + (pattern->width - 2);
    reading->has_12_hours |= kind == PATTERN_MERIDIEM;
    for (int i = 0; i < (is_month ? 12 : is_name ? 7 : 2); i++) {
        size_t length = MIN(strlen(words[i]), (size_t)pattern->width);
        if (length <= (size_t)(reading->end - reading->at) && g_ascii_strncasecmp(reading->at, words[i], length) == 0) {
            reading->at += length;
            return set_field(&reading->fields[is_month ? PATTERN_MONTH : kind], i + is_month);
        }
    }
    return false;
}

/* A number takes every digit there is, unless another follows it directly, as in YYYYMMDD. */
static bool has_fixed_width(const Pattern *pattern, const Pattern *next) {
    if (!next || pattern->is_trimmed || pattern->ordinal)
        return false;
    return next->kind > PATTERN_OFFSET_HOUR || (next->kind == PATTERN_LITERAL && g_ascii_isdigit(next->text.bytes[0]));
}

/* The year nearest 2020 that ends in these digits. */
static int64_t full_year(int64_t digits) {
    return digits + (digits < 70 ? 2000 : digits < 100 ? 1900 : digits < 520 ? 2000 : digits < 1000 ? 1000 : 0);
}

static bool read_number(Reading *reading, const Pattern *pattern, const Pattern *next) {
    skip_spaces(reading);
    const char *start = reading->at;
    bool is_fixed = has_fixed_width(pattern, next), is_negative = peek(reading) == '-';
    reading->at += is_negative || peek(reading) == '+';
    const char *digits = reading->at;
    int64_t value = 0;
    while (g_ascii_isdigit(peek(reading)) && value <= INT32_MAX && !(is_fixed && reading->at - start == pattern->width))
        value = value * 10 + (*reading->at++ - '0');
    int64_t length = reading->at - start;
    if (reading->at == digits || value > INT32_MAX || (is_fixed && length < pattern->width))
        return false;
    value = is_negative ? -value : value;
    if (pattern->kind == PATTERN_YEAR && pattern->width < 4 && length < 4)
        value = full_year(value);
    if (pattern->kind == PATTERN_FRACTION)
        value *= (int64_t)decimal_power(6 - MIN(length, pattern->width));
    for (int i = 0; pattern->ordinal && i < 2; i++)
        skip_character(reading);
    reading->has_12_hours |= pattern->kind == PATTERN_HOUR_OF_12;
    if (pattern->kind == PATTERN_FRACTION && pattern->width == 3)
        return set_field(&reading->from_milliseconds, value);
    return set_field(&reading->fields[pattern->kind == PATTERN_HOUR_OF_12 ? PATTERN_HOUR : pattern->kind], value);
}

static bool read_field(Reading *reading, const Pattern *pattern, const Pattern *next) {
    if (pattern->kind < PATTERN_OFFSET_HOUR)
        return read_word(reading, pattern);
    if (pattern->kind == PATTERN_OFFSET_HOUR) {
        /* The separator before it may have taken the sign. */
        bool has_sign = peek(reading) == '+' || peek(reading) == '-';
        bool is_west = has_sign ? *reading->at++ == '-' : reading->spare > 0 && reading->at[-1] == '-';
        reading->offset_sign = is_west ? -1 : 1;
    }
    return read_number(reading, pattern, next);
}

static bool read_fields(Reading *reading, PatternList patterns) {
    for (size_t i = 0; i < patterns.count && reading->at < reading->end; i++) {
        const Pattern *pattern = &patterns.items[i];
        if (!i || pattern->kind > PATTERN_SEPARATOR)
            reading->spare += skip_spaces(reading);
        if (pattern->kind == PATTERN_SEPARATOR) {
            if (g_ascii_isspace(peek(reading)) || g_ascii_ispunct(peek(reading)))
                reading->at++;
            else
                reading->spare--;
        } else if (pattern->kind == PATTERN_LITERAL) {
            if (reading->spare > 0)
                reading->spare--;
            else
                skip_character(reading);
        } else {
            if (!read_field(reading, pattern, i + 1 < patterns.count ? pattern + 1 : NULL))
                return false;
            reading->spare = skip_spaces(reading);
        }
    }
    return true;
}

static bool is_below(int64_t value, int64_t limit) {
    return value >= 0 && value < limit;
}

/* With no year, it is 1 BC. */
static bool settle_day(const Reading *reading, int64_t *day) {
    const int64_t *fields = reading->fields;
    int64_t year = fields[PATTERN_ERA] ? -fields[PATTERN_YEAR] : fields[PATTERN_YEAR];
    CivilDate date = {(int)(year + (year < 0)), (int)fields[PATTERN_MONTH], (int)fields[PATTERN_DAY]};
    date.month += !date.month;
    date.day += !date.day;
    if (!civil_is_valid(date))
        return false;
    if (fields[PATTERN_DAY_OF_YEAR] && (date.month == 1 || date.day == 1)) {
        int64_t first = civil_to_days((CivilDate){date.year, 1, 1}), later = fields[PATTERN_DAY_OF_YEAR] - 1;
        if (!year || !is_below(later, civil_to_days((CivilDate){date.year, 12, 31}) - first + 1))
            return false;
        CivilDate counted = civil_from_days(first + later);
        date =
            (CivilDate){date.year, date.month > 1 ? date.month : counted.month, date.day > 1 ? date.day : counted.day};
    }
    *day = civil_to_days(date);
    return civil_is_valid(date);
}

static bool settle_time(const Reading *reading, int64_t *micros) {
    const int64_t *fields = reading->fields;
    int64_t hour = fields[PATTERN_HOUR], fraction = reading->from_milliseconds + fields[PATTERN_FRACTION];
    if (reading->has_12_hours) {
        if (!is_below(hour - 1, 12))
            return false;
        hour = hour % 12 + 12 * fields[PATTERN_MERIDIEM];
    }
    if (!is_below(hour, 24) || !is_below(fields[PATTERN_MINUTE], 60) || !is_below(fields[PATTERN_SECOND], 60) ||
        !is_below(fraction, MICROS_PER_SECOND))
        return false;
    *micros = ((hour * 60 + fields[PATTERN_MINUTE]) * 60 + fields[PATTERN_SECOND]) * MICROS_PER_SECOND + fraction;
    return is_below(fields[PATTERN_OFFSET_HOUR], 16) && is_below(fields[PATTERN_OFFSET_MINUTE], 60);
}

ALWAYS_INLINE bool give_read(Row *row) {
    TimeFormat *format = row->state;
    if (!time_format_read(row, unreadable, format))
        return false;
    Text text = row_text(row, 0);
    Reading reading = {.at = text.bytes, .end = text.bytes + text.length};
    LIST_EACH(pattern, format->patterns)
        reading.offset_sign |= pattern.kind == PATTERN_OFFSET_HOUR || pattern.kind == PATTERN_OFFSET_MINUTE;
    int64_t day = 0, micros = 0;
    if (!read_fields(&reading, format->patterns))
        return give_error(row, "{1} does not fit the format {2}");
    if (!settle_day(&reading, &day) || !settle_time(&reading, &micros))
        return give_error(row, "{1}, read as {2}, has a field that is out of range");
    if (row->result->type == TYPE_DATE)
        return give_integer(row, day);
    int64_t local = day * MICROS_PER_DAY + micros;
    int64_t offset = reading.fields[PATTERN_OFFSET_HOUR] * 60 + reading.fields[PATTERN_OFFSET_MINUTE];
    return give_integer(row, reading.offset_sign ? local - reading.offset_sign * offset * MICROS_PER_MINUTE
                                                 : time_zone_to_instant(row->call->clock->zone, local));
}

static bool to_date(const FunctionCall *call, Vector *result) {
    return each_row(call, 2, TYPE_DATE, give_read, &(TimeFormat){0}, result);
}

static bool to_timestamp(const FunctionCall *call, Vector *result) {
    return each_row(call, 2, TYPE_TIMESTAMPTZ, give_read, &(TimeFormat){0}, result);
}

enum { TRAITS = FUNCTION_MAY_REJECT | FUNCTION_HAS_PATTERN };

/* An offset of zero goes first, or PostgreSQL would read the time in the session's zone, which may have skipped it. The
 * quarter after it is ignored, and leaves the reader as it is at the start of a text. The result then moves to the
 * request's zone, unless the format has an offset outside its quotes. */
#define TO_TIMESTAMP_SQL                                                                                               \
    "timezone(CASE WHEN regexp_replace({2} COLLATE \"C\", E'\\\\\\\\\"|\"(\\\\\\\\.|[^\"\\\\\\\\])*\"?', ' ', 'g') ~ " \
    "'TZ|tz' "                                                                                                         \
    "THEN 'UTC' ELSE {zone} END, timezone('UTC', to_timestamp('+00:1st' || {1} COLLATE \"C\", 'TZH:Qth' || {2})))"

static const Function functions[] = {
    OVERLOAD("to_date", TYPE_DATE, TRAITS, to_date, "to_date({1} COLLATE \"C\", {2})", TYPE_TEXT, TYPE_TEXT),
    OVERLOAD("to_timestamp", TYPE_TIMESTAMPTZ, TRAITS, to_timestamp, TO_TIMESTAMP_SQL, TYPE_TEXT, TYPE_TEXT),
};

const FunctionFamily time_reading_family = {functions, G_N_ELEMENTS(functions)};
