#include "tests/unit/support/samples.h"

#include <glib.h>

/* Each list is split at its semicolons. */
static const char *const samples[] = {
    [TYPE_BOOL] = "false;true",
    [TYPE_INT] = "0;1;-1;2;-2;3;7;-15;25;31;2024;3000000000;-9007199254740993;9223372036854775807;-9223372036854775808",
    [TYPE_DECIMAL] =
        "0;0.00;1;-1;0.5;-0.5;2.50;-2.5;1.005;12.345;-99.995;0.1;1250;9007199254740993;9223372036854775807.5;"
        "-9223372036854775808;0.00000000000000000007;1234567890123456789.0123456789;"
        "99999999999999999999999999999999999999;-0.99999999999999999999999999999999999999",
    [TYPE_FLOAT] =
        "0;1;-1;2;10;0.5;-0.5;2.5;-3.5;0.1;0.49999999999999994;2.675;-1.005;0.30000000000000004;1234.5678;0.0001;"
        "0.00001234;123456789012345.6;1e15;4503599627370497;1152921504606846976;9223372036854775808;1e22;1e23;-"
        "18014398509481992;"
        "1.7976931348623157e308;5e-324;Infinity;-Infinity;NaN",
    [TYPE_TEXT] =
        ";a;B; ;aa;aaa;  a b ;a,b,,c;,;abcabc;bc;é;École à Zürich;Straße;STRASSE;İı;ΟΔΟΣ;ΟΔΟΣΑ Σ;日本語;😀a;%;_;a%;%c;"
        "%b_a%;_%_;%_;%É%;\\%;50%;a\\\\;a\\;it's;The Quick Brown Fox @[`{",
    [TYPE_DATE] = "1970-01-01;1969-12-31;2000-02-29;2021-01-03;2024-01-31;2024-02-29;2024-12-30;2026-03-29;2026-11-01;"
                  "2018-11-04;2011-12-30;2011-12-31;1900-03-01;0001-01-01;0001-12-31 BC;0044-03-15 "
                  "BC;9999-12-31;infinity;-infinity",
    [TYPE_TIMESTAMP] =
        "1970-01-01 00:00;1969-12-31 23:59:59.999999;2024-01-31 12:34:56.78;2026-03-28 02:30;2026-03-29 02:30;"
        "2026-03-29 03:00;2026-10-25 02:30;2026-11-01 01:30;2026-04-05 01:45;2011-12-30 12:00;1883-11-18 12:01;"
        "2100-03-28 02:30;3456-07-08 09:10:11;0044-03-15 12:00 BC;9999-12-31 23:59:59;infinity;-infinity",
    [TYPE_TIMESTAMPTZ] = "1970-01-01 00:00Z;1969-12-31 23:59:59.999999Z;2024-01-31 23:34:56.78Z;2026-03-28 01:30Z;"
                         "2026-03-29 00:59:59Z;2026-03-29 01:00Z;2026-10-25 00:30Z;2026-10-25 01:30Z;2026-11-01 05:30Z;"
                         "2026-11-01 06:30Z;2026-04-04 14:45Z;2026-04-04 15:15Z;2010-11-07 02:30:30Z;2010-11-07 02:45Z;"
                         "2011-12-30 10:00Z;1890-06-01 12:00Z;1700-01-01 00:00Z;2040-07-01 22:30Z;3456-07-08 22:10:11Z;"
                         "0044-03-15 12:00Z BC;9999-12-31 23:59:59Z;infinity;-infinity",
};

/* For functions of three arguments or more, whose grids would be too large. */
static const char few_ints[] = "0;1;-1;2;-3;12;31;2024;3000000000";
static const char few_texts[] = ";a;,;aa;aaa;a,b,,c;é日;École à Zürich";
static const char months_and_days[] = "0;1;-13;3000000000";
static const char micros[] = "0;-1;5400000000";

static const char zone_names[] = "UTC;Europe/Paris;Asia/Kathmandu;CET;EST5EDT;Etc/GMT+5;UTC+3;PST;Mars/Olympus;";

static const char texts_to_cast[] =
    ";x;t;FALSE; yes ;off;0;1;-7;+7; 42 ;1.5;.5;5.;-0;1e3;1E-2;1e;1 000;9223372036854775807;9223372036854775808;"
    "-9223372036854775808;0.1234567890123456789012345;1e300;1e999;1e-999;NaN;-Infinity;infinity;inf;2026-03-29;2026-3-"
    "9;"
    "2026-02-30;0000-01-01;03/04/2026;today;2026-03-29T02:30;2026-10-25 02:30:00; 2026-03-29 14:00:00.1234565 ;"
    "2026-03-29 14:00:00.9999999;2026-03-29 24:00:00;2026-03-29 24:00:01;2026-03-29 23:59:60;2026-03-29 25:00;"
    "2026-03-29 23:30Z;2026-03-29T23:30:00-0330;2026-03-29 23:30:00 +05:45;2026-03-29 23:30 UTC;2026-03-29 23:30+16;"
    "1890-01-01 00:00:00+00:09:21;0044-03-15 BC;0044-03-15 12:00:00+01 BC;12026-01-01";

static const char regex_subjects[] = ";a;abcabc;École à Zürich;ΟΔΟΣ οδος;a\nb\n;x_1 -22.5 ٣;aa bb;a]b-c\\d{;$+ \t";
static const char regexes[] =
    ";a;B;^a;b$;^b$;a.b;^.*$;b*;x*;(b)(c);(x)?a;a|c;a|ab;(a|ab)(c|bc)?;(.*?)(b+);(a|b)+;a+?;é;σ;[à-ü];[^a];[^a-z]+;[]a]"
    ";[a-];[\\]\\\\];\\d+;\\D;\\w+"
    ";"
    "\\W;\\s;\\S+;[\\W_];[^\\W\\d]+;[\\s\\S];[^\\S\\n];[[:upper:]];[[:lower:]]+;[[:punct:]];[[:alnum:]]+;[[:graph:]]+;"
    "[[:print:]]+;[[:cntrl:][:blank:]];\\mb;b\\M;\\y.;\\Y.;\\Aa;c\\Z;(\\w)\\1;a{2};a{1,}b;a{,2};d{;\\u00e0;\\x61;\\n;"
    "\\.;"
    "(?i)ÉC;(?n)^b;(?:ab)+;a(?=b);a(?!(b))(.);(?<=a).;(?<!a)b;(;);[a;*a;a**;^*;a{2,1};a{256};[b-a];[a-c-e];\\;\\q;\\2;"
    "\\b";
static const char few_regexes[] = ";b*;(b)(x)?(c);^.;É|a;\\w+$;[^a]b;(";

static const char json_texts[] =
    ";1;-0.10e+2;01;1.;null;true;tru; \"a\" "
    ";\"a\\n\\u00e9\\ud83d\\ude00\\/\";\"\\ud83d\";[\"\\u0000\"];\"\\x\";\"a\tb\";[];{};"
    "[1, [2, 3] , \"x\\\"\", null];[1,];[1] 2;{\"a\": 12345678901234567890.1234567890123456789012, \"b\": null};"
    "{\"a\":1,\"a\": {\"b\" : [ true ]} "
    "};{\"b\":{\"a\":1},\"\":\"e\",\"0\":false,\"-1\":2};{\"\\u00e9\":\"\\t\"};{\"a\"};{a:1};{\"a\":1";

static const char number_formats[] =
    "9;999;0999;9909;999.99;990.00;000.9;FM999.99;FM990.90;fm999.09;FM0999;9,999,999.9;FM$9,999.00;0,000;S999.9;"
    "FMS990.9;999.9S;FM999.9S;999S;MI999.9;FM999MI;990.0%;\"Total \\\"\"99 €;9 9 9;9.9999999999999999999999;"
    "99999999999999999999999999999999999999999.9;9G999D9;9.9.9;S9MI";

static const char time_formats[] =
    ";YYYY-MM-DD HH24:MI:SS.US;YYY YY Y IYYY IYY IY I CC;FMYYYY FMYY FMCC FMMM FMDD FMHH FMMI FMSS FMMS FMDDD FMIW;"
    "Month MONTH month Mon MON mon FMMonth|;Day DAY day Dy DY dy FMDay|;DDD IDDD D ID W WW IW Q J SSSS SSSSS;"
    "HH HH12 AM pm A.M. p.m. BC ad B.C. a.d.;MS FF1 FF2 FF3 FF4 FF5 FF6;RM rm FMRM;DDth FMDDTH YYYYth Monthth DDSP;"
    "yyyy-mm-dd\"T\"hh24;\"Q\"Q \"a\\\"b\" \\\"é\\ FM;Year of the day;YYYY年MM月;TZ;TMMonth;\"open";

static const char written_times[] =
    ";x;2026-03-29;2026-3-9;2026-02-30;20260329;260329;29/03/2026; 29 . 3 . 26 ;3/4/99;29 Mar 2026;march 5th, 2026;"
    "Sun, 29 MAR 2026;2026-03-29 02:30:15.25;2026-10-25T02:30:00-03:30;2026-03-29 12:05 am;2026-03-29 1:05 PM;"
    "2026-03-29 13:05 PM;2026-03-29 24:00;2026-03-29 10:00 -05;2024-366;2026-366;44-03-15 BC;-44-03-15;0000-00-00;2026;"
    "99999999999-1-1";
static const char reading_formats[] =
    ";YYYY-MM-DD;YYYYMMDD;YYMMDD;DD/MM/YYYY;MM/DD/YY;DD.MM.YYY;DD Mon YYYY;Month DDth, YYYY;Dy, DD Mon YYYY;"
    "YYYY-MM-DD HH24:MI:SS.MS;YYYY-MM-DD HH24:MI:SS.US;YYYY-MM-DD\"T\"HH24:MI:SSTZH:TZM;YYYY-MM-DD HH12:MI AM;"
    "YYYY-MM-DD HH24:MI TZH;YYYY-DDD;YYYY-MM-DD BC;FMYYYYMM;YYYY-MM-MM;IYYY-IW;"
    "\"TZH\"YYYY;\"x\"DD MM YY;YYYY-MM-DD HH24:MI tzm;-YY-MM-DD";

/* For functions whose arguments are of a special kind. A row is for any number of arguments unless it gives one. */
static const struct {
    const char *names; /* each between spaces */
    size_t argument_count;
    const char *arguments[FUNCTION_MOST_ARGUMENTS];
} special_samples[] = {
    {" regexp_like ", 3, {regex_subjects, regexes, ";i;n;ic;g;z"}},
    {" ~ ~* regexp_like regexp_count regexp_substr substring ", 2, {regex_subjects, regexes}},
    {" regexp_count ", 0, {regex_subjects, few_regexes, "0;1;2;7;8;3000000000", ";i;n;g"}},
    {" regexp_substr ", 0, {";abcabc;École\nb", few_regexes, "0;1;3", "0;1;2", ";in", "-1;0;1;2;3;4"}},
    {" regexp_replace ", 3, {regex_subjects, regexes, "<\\&\\1>"}},
    {" regexp_replace ", 4, {regex_subjects, few_regexes, ";é;\\3\\2\\1;\\\\1\\0\\x\\", ";g;gi;gn;z"}},
    {" -> ->> json_extract_path json_extract_path_text json_value json_array_length json_typeof ", 0, {json_texts}},
    {" initcap ", 0, {";a;o'neil-SMITH a_b 1st x2Y;ΟΔΟΣ ΑΣ Σ;ßß ǆa İİ ﬁn;e\u0301COLE \u0301a;ⅷa ⓐb ²c 日a;\na\n"}},
    {" to_date to_timestamp ", 2, {written_times, reading_formats}},
    {" make_timestamp ", 0, {"2024;-44;0", "2;13", "29;1", "0;23;24", "0;59;60", "0;1.2345675;60;-1;NaN"}},
    {" date_bin ", 0, {"0;-1;1;900000000;604800000000"}},
    {" chr ", 0, {"-1;0;65;233;55296;65535;128512;1114111;1114112;3000000000"}},
};

static const char *special_samples_for(const Function *function, size_t argument) {
    char name[64];
    g_snprintf(name, sizeof name, " %s ", function->name);
    Type type = function->arguments[argument];
    if (argument && g_str_equal(name, " to_char "))
        return type_is_time(function->arguments[0]) ? time_formats : number_formats;
    if (argument && type == TYPE_TEXT && (g_str_has_prefix(name, " ->") || g_str_has_prefix(name, " json_")))
        return ";a;b;é;0;1;-1;-9; +1;1x";
    if (argument < 3 && g_str_equal(name, " width_bucket "))
        return type == TYPE_FLOAT ? "0;1;-2.5;0.1;0.3;10;Infinity;NaN" : "0;1;-2.5;0.1;0.30;10";
    for (size_t i = 0; i < G_N_ELEMENTS(special_samples); i++) {
        size_t count = special_samples[i].argument_count;
        if (strstr(special_samples[i].names, name) && (!count || count == function->argument_count) &&
            !(g_str_equal(name, " substring ") && function->arguments[1] != TYPE_TEXT))
            return special_samples[i].arguments[argument];
    }
    return NULL;
}

const TimeZone *sample_zone(const char *name) {
    Error error;
    const TimeZone *zone = time_zone_find(name, &error);
    if (!zone)
        fail_msg("%s", error.message);
    return zone;
}

Value sample_value(Type type, const char *text) {
    Value value = {.type = type, .is_null = true};
    Error error;
    if (text && !value_parse(type, text_of(text), time_zone_utc(), &value, &error))
        fail_msg("%s", error.message);
    return value;
}

const char *sample_text(Arena *arena, const Value *value, const TimeZone *zone) {
    char buffer[VALUE_TEXT_SIZE];
    Text text = value->is_null ? text_of("NULL") : value_format(value, zone, buffer);
    return arena_strndup(arena, text.bytes, text.length);
}

bool samples_equal(const Value *a, const Value *b) {
    return a->type == b->type && a->is_null == b->is_null && (a->is_null || value_compare(a, b) == 0);
}

static const char *samples_for(const Function *function, size_t argument) {
    Type type = function->arguments[argument];
    const char *special = special_samples_for(function, argument);
    if (special)
        return special;
    if (type == TYPE_TEXT && g_str_equal(function->name, "cast"))
        return texts_to_cast;
    if (type == TYPE_TEXT && g_str_equal(function->name, "timezone"))
        return zone_names;
    if (type == TYPE_INT && g_str_equal(function->name, "add_interval"))
        return argument == 3 ? micros : months_and_days;
    if (function->argument_count >= 3 && !type_is_time(type))
        return type == TYPE_INT ? few_ints : few_texts;
    return samples[type];
}

StringList sample_arguments(Arena *arena, const Function *function, size_t argument) {
    StringList texts = {0};
    LIST_PUSH(arena, texts, NULL);
    for (char *rest = arena_strdup(arena, samples_for(function, argument)); rest;)
        LIST_PUSH(arena, texts, strsep(&rest, ";"));
    return texts;
}

SampleGrid sample_grid(Arena *arena, const Function *function) {
    SampleGrid grid = {.function = function, .row_count = 1};
    for (size_t i = 0; i < function->argument_count; i++) {
        StringList texts = sample_arguments(arena, function, i);
        LIST_EACH(text, texts)
            LIST_PUSH(arena, grid.arguments[i], sample_value(function->arguments[i], text));
        grid.row_count *= texts.count;
    }
    return grid;
}

void sample_grid_row(const SampleGrid *grid, size_t row, Value arguments[FUNCTION_MOST_ARGUMENTS]) {
    for (size_t i = grid->function->argument_count; i-- > 0; row /= grid->arguments[i].count)
        arguments[i] = grid->arguments[i].items[row % grid->arguments[i].count];
}

const char *sample_call_text(Arena *arena, const Function *function, const Value *arguments, const Clock *clock) {
    const char *list = "";
    for (size_t i = 0; i < function->argument_count; i++)
        list = arena_printf(arena, "%s%s%s %s", list, i ? ", " : "", type_name(function->arguments[i]),
                            sample_text(arena, &arguments[i], time_zone_utc()));
    return arena_printf(arena, "%s(%s) in %s", function->name, list, time_zone_name(clock->zone));
}

ClockList sample_clocks(Arena *arena, const Function *function) {
    /* Half-hour changes, changes at midnight, a skipped day, and a name that is also an abbreviation. */
    static const char *const zones[] = {"UTC",
                                        "Europe/Paris",
                                        "America/New_York",
                                        "Asia/Kathmandu",
                                        "Australia/Lord_Howe",
                                        "America/St_Johns",
                                        "America/Sao_Paulo",
                                        "Pacific/Apia",
                                        "CET"};
    bool uses_time = type_is_time(function->result);
    for (size_t i = 0; i < function->argument_count; i++)
        uses_time |= type_is_time(function->arguments[i]);
    int64_t now = sample_value(TYPE_TIMESTAMPTZ, "2026-03-29 22:30Z").integer;
    ClockList clocks = {0};
    for (size_t i = 0; i < (uses_time ? G_N_ELEMENTS(zones) : 1); i++)
        LIST_PUSH(arena, clocks, (Clock){sample_zone(zones[i]), .week_starts_on_sunday = i % 2, .now = now});
    return clocks;
}

int arena_setup(void **state) {
    *state = arena_new();
    return 0;
}

int arena_teardown(void **state) {
    arena_free(*state);
    return 0;
}
