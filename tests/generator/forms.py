"""The forms that an expression of each type may take."""

from reference.values import NUMBERS, TIMES, TRUTHS

from .patterns import HAYSTACKS
from .world import ZONES

# In a form, {TYPE} stands for an expression, {TYPE=} for a constant, and {a|b} for one of the choices.
# {PATTERN} and the like stand for a text from LITERALS, and {REGEX} for a random pattern.
# {WHOLE} is a DECIMAL constant that is written with no fraction.
# No form fails, whatever its operands.
UNITS = "{day|week|month|quarter|year}"
LITERALS = {
    "PATTERN": (
        *("[a-z]", ".", "b*", r"\w+", "[^a]", "(a)", "(.)$", "^(é?)", "a|ab", "(a|a_|a_b)", "(.+?)b*", r"\m(.)"),
        *("(?i)(A)(b)?", "(.)(?=.)", "[[:alpha:]]{2}", r"(\d)|%"),
    ),
    "NUMBER_FORMAT": (
        "FM990.00",
        "9,990",
        "90.0",
        "999.99",
        "FM999.99",
        "S0999",
        "FM$9,990.09",
        "MI990.9%",
        "99S",
        "FM99MI",
        '"USD "990.0 %',
    ),
    "TIME_FORMAT": (
        *(
            "YYYY-MM",
            "IYYY-IW",
            "Dy FMDD Month",
            "YYYY-MM-DD HH24:MI",
            "Day HH12 AM",
            'Y "Q"Q CC J',
            "FMDDth MON yy BC",
        ),
        *("W WW D ID IDDD DDD IY", "RM FMrm FMday", "SSSS SS.MS US FF2", "FMHH:MI p.m. DDDTH"),
    ),
    "ZONE": ZONES,
    "HAYSTACK": HAYSTACKS,
    "TRUTH": (*TRUTHS, "YES", "False"),
    "FLOAT_TEXT": ("1e15", "1e14", "1e-4", "-2e-5", "0.1", "1e23", "9007199254740992", "-0"),
    "TIME_TEXT": (
        "2025-01-05",
        "2025-03-30 02:30",
        "2025-01-05T23:20:10.25",
        "2025-01-05 23:30Z",
        "2025-01-06T01:00:00+05:30",
    ),
    "JSON": ('{"a": [1.50, {"b c": "x\\n"}, null], "b": true, "b": "é"}', '[{"a": 2}, "a", []]', '"a"', "null", "-1e2"),
    "JSON_KEYS": ("{}", "{b}", "{a,0}", "{a, -1}", '{a,1,"b c"}', "{ a, 1, b c }", "{0,a}", "{a,NULL}"),
    "JSON_PATH": ("$", "$.b", "$.a", "$.a[0]", '$.a[1]."b c"', "$.a[last]", "$[0].a"),
}
# Each is written and then read.
ROUND_TRIPS = ("DD Mon YYYY", "YYYYMMDD HH24MISS", "YY-DDD HH12:MI a.m.", "FMMonth FMDDth, YYYY HH24:MI:SS.MS")
ANY_TYPE = (
    "coalesce({SAME}, {SAME})",
    "coalesce({SAME}, {SAME=})",
    "CASE WHEN {BOOL} THEN {SAME} ELSE {SAME} END",
    "CASE WHEN {BOOL} THEN {SAME} END",
    "nullif({SAME}, {SAME=})",
)
ORDERED = ("{greatest|least}({SAME}, {SAME})",)
ARITHMETIC = ("({SAME} {+|-|*} {SAME})", "({SAME} {+|-|*} {INT=})", "({INT} {+|-} {SAME})", "abs({SAME})", "(- {SAME})")
FORMS = {
    "BOOL": ("coalesce({BOOL}, {true|false})", "CASE WHEN {BOOL} THEN {BOOL} ELSE {BOOL} END"),
    "INT": (
        *ANY_TYPE,
        *ORDERED,
        *ARITHMETIC,
        "({INT} % {2|3})",
        "length({TEXT})",
        "({DATE} - {DATE})",
        "extract({year|month|day|dow|quarter} FROM {DATE})",
        "extract({hour|day|month} FROM {TIMESTAMPTZ})",
        "CAST({DECIMAL} AS INT)",
        "{ascii|octet_length}({TEXT})",
        "regexp_count({TEXT}, {PATTERN}{|, 2|, 1, 'i'})",
        "{div|mod}({INT}, {INT})",
        "char_length({TEXT})",
        "strpos({TEXT}, {TEXT})",
        "extract({isoyear|week|isodow|doy} FROM {TIMESTAMPTZ})",
        "{age_months|age_years}({DATE})",
        "extract({year|month} FROM age({TIMESTAMPTZ}))",
        "width_bucket({DECIMAL}, 0, {2|-1}, 4)",
        f"date_diff('{UNITS}', {{DATE}}, {{DATE}})",
        "date_diff('{minute|hour|day|week|month}', {TIMESTAMPTZ}, {TIMESTAMPTZ})",
        "extract({day|hour|minute} FROM {TIMESTAMPTZ} - {TIMESTAMPTZ})",
        "{age_months|age_years}({DATE}, {TIMESTAMP})",
        "CASE {INT} WHEN 1 THEN 10 WHEN 2 THEN 20 ELSE 0 END",
    ),
    "DECIMAL": (
        *ANY_TYPE,
        *ORDERED,
        *ARITHMETIC,
        "({INT} * {DECIMAL=})",
        # A sum of INT is held as a DECIMAL, and these must not be taken for one.
        "({INT} {+|-|*|%} {WHOLE})",
        "({INT} {+|*} CAST({INT} AS DECIMAL))",
        "{coalesce|greatest|least|div}({WHOLE}, {INT})",
        "CASE WHEN {BOOL} THEN {INT} ELSE {WHOLE} END",
        "round({DECIMAL}, 1)",
        "{floor|round|ceiling|trunc|sign}({DECIMAL})",
        "trunc({DECIMAL}, {1|-1})",
        "{div|mod}({DECIMAL}, {DECIMAL=})",
        *(f"extract({{epoch|second}} FROM {{{kind}}})" for kind in TIMES[1:]),
        "extract(epoch FROM {DATE})",
        "extract(second FROM {TIMESTAMP} - {TIMESTAMP})",
    ),
    "FLOAT": (
        *ANY_TYPE,
        *ARITHMETIC,
        "({INT} / {INT})",
        "({DECIMAL} / {INT})",
        "({INT} / {2|4|3})",
        "({FLOAT} / {INT})",
        # Kept small, so that a sum of them loses no digits that are compared.
        *(f"(least(abs({{{kind}}}), 3) ^ {{2|3|0.5|0}})" for kind in NUMBERS),
        "{power|pow}(2, {INT} % 3)",
        "{sqrt|ln|log|exp}(least(abs({DECIMAL}), 2) + 1)",
        "{sin|cos|atan|tanh}({INT})",
    ),
    "TEXT": (
        *ANY_TYPE,
        *ORDERED,
        "{lower|upper}({TEXT})",
        "({TEXT} || {TEXT})",
        "substr({TEXT}, 1, 1)",
        "CAST({INT} AS TEXT)",
        "{initcap|reverse|md5}({TEXT})",
        "translate({TEXT}, 'aéb', 'É_')",
        "concat_ws({TEXT}, {TEXT}, {INT})",
        "initcap({TEXT} || '{ |-|_|1}' || {TEXT})",
        "regexp_replace({TEXT}, {PATTERN}, '<{\\1|\\&|\\2\\1}>'{|, 'g'|, 'i'|, 'gn'})",
        "regexp_substr({TEXT}, {PATTERN}{|, 2|, 1, 2|, 1, 1, 'i'|, 1, 1, '', 1})",
        "substring({TEXT} FROM {PATTERN})",
        "substring({TEXT} FROM {0|2}{| FOR 1})",
        "{left|right}({TEXT}, {1|-1|0})",
        "{trim|btrim|ltrim|rtrim}({TEXT}, 'ab')",
        "{lpad|rpad}({TEXT}, {1|4}{|, 'é.'})",
        "split_part({TEXT}, '{_|b}', {1|2|-1})",
        "replace({TEXT}, 'a', {TEXT})",
        "CAST({DECIMAL} AS TEXT)",
        "(('[' || {INT} || ', \"a\", null]') {->|->>} {0|1|-1|3})",
        *(f"to_char({{{kind}}}, {{NUMBER_FORMAT}})" for kind in ("INT", "DECIMAL")),
        *(f"to_char({{{kind}}}, {{TIME_FORMAT}})" for kind in TIMES),
    ),
    "DATE": (
        *ANY_TYPE,
        *ORDERED,
        "({DATE} {+|-} {1|7|30})",
        "({DATE} {+|-} INTERVAL '1 {month|year|day}')",
        "date({TIMESTAMPTZ})",
        "date({TIMESTAMPTZ})",
        "date({TIMESTAMP})",
        "last_day({TIMESTAMPTZ})",
        *(f"to_date(to_char({{DATE}}, '{form}'), '{form}')" for form in ROUND_TRIPS[::2]),
        *(f"date_trunc('{UNITS}', {{{kind}}})" for kind in TIMES),
    ),
    "TIMESTAMP": (
        *ANY_TYPE,
        "date_trunc('{hour|minute}', {SAME})",
        "({SAME} + INTERVAL '1 {hour|day|month}')",
        "date_bin(INTERVAL '{20 minutes|2 days}', {SAME}, {SAME=})",
        "timezone({ZONE}, {TIMESTAMPTZ})",
    ),
    "TIMESTAMPTZ": (
        *ANY_TYPE,
        "date_trunc('{hour|minute}', {SAME})",
        "({SAME} {+|-} INTERVAL '1 {hour|day}')",
        *(
            f"to_timestamp(to_char({{{kind}}}, '{form}'), '{form}')"
            for kind, form in zip(TIMES + TIMES[1:], ROUND_TRIPS, strict=False)
        ),
        "to_timestamp(to_char({TIMESTAMP}, 'YYYY-MM-DD HH24:MI') || '{+02|-03:30|}', 'YYYY-MM-DD HH24:MITZH:TZM')",
        "to_timestamp(to_char({SAME}, 'YYYY-MM-DD HH24:MI'), 'YYYY-MM-DD HH24:MI')",
    ),
}

SOUGHT = "{TEXT} || {HAYSTACK}"
CHOSEN_PATTERN = "CASE WHEN {BOOL} THEN {REGEX} ELSE {PATTERN} END"
DOCUMENT = "CASE WHEN {BOOL} THEN {JSON} ELSE {JSON} END"
SMALL = "greatest(least({INT}, 9), -9)"
DAYS = "INTERVAL '{1 day|2 weeks|1 month|1 quarter|1.5 years|1 month -2 days}'"
HOURS = "INTERVAL '{1 hour|90 minutes|1 day 0.5 seconds|1 month 3 hours|250 milliseconds|7 microseconds}'"
EXTREME = "CASE WHEN {BOOL} THEN '{NaN|Infinity|-Infinity}'::FLOAT ELSE {FLOAT} END"
PREDICATES = (
    f"({EXTREME} {{=|<|>=}} {EXTREME})",
    f"({SOUGHT} {{~|~*|!~|!~*}} {{REGEX}})",
    f"({{TEXT}} ~ {CHOSEN_PATTERN})",
    f"regexp_like({SOUGHT}, {{REGEX}}{{|, 'i'|, 'ic'|, 'm'|, 'ns'}})",
    "{starts_with|ends_with|contains_folded|starts_with_folded}({TEXT}, {TEXT})",
    "({TEXT} {LIKE|ILIKE} '{a\\_b|%\\%|_\\_%}')",
    *(f"CAST({{{kind}}} AS {{BOOL|BOOLEAN}})" for kind in ("INT", "DECIMAL")),
    "CAST(CASE WHEN {BOOL} THEN {TRUTH} ELSE {TRUTH} END AS BOOL)",
    "({TIMESTAMPTZ} < {now()|current_timestamp|current_date})",
    "({DATE} < '2025-01-06')",
)
# Drawn less often, so that they do not crowd out the forms that rewrites look into.
RARE_FORMS = {
    "BOOL": PREDICATES,
    "INT": (
        f"regexp_count({SOUGHT}, {{REGEX}}{{||, 2|, 1, 'n'}})",
        "position({TEXT} IN {TEXT})",
        "nullif({INT}, {DECIMAL=})",
        "{coalesce|greatest}({INT}, {NULL|'2'})",
        "CAST({BOOL} AS {INT|INTEGER|SMALLINT|BIGINT|INT2|INT4|INT8|INT64})",
        "CAST({FLOAT} AS INT)",
        "({INT})::TEXT::INT",
        "{sign|floor|ceil|round|trunc}({INT})",
        "{round|trunc}({INT}, -1)",
        "date_part('{year|quarter|minute|doy|week}', {TIMESTAMP})",
        "date_diff('{second|minute|hour|quarter|year}', {TIMESTAMP}, {TIMESTAMP})",
        "width_bucket({FLOAT}, -1, 3, 8)",
        "json_array_length('[' || concat_ws(',', {INT}, {INT}) || ']')",
    ),
    "DECIMAL": (
        "ceil({DECIMAL})",
        "({DECIMAL} % {DECIMAL})",
        "CAST({DECIMAL} AS {DECIMAL|NUMERIC}(30, {0|1}))",
        "CAST({INT} AS DECIMAL)",
        "round({FLOAT}, 3)::DECIMAL",
        "({DECIMAL})::TEXT::DECIMAL",
        "extract(epoch FROM {TIMESTAMPTZ} - {TIMESTAMPTZ})",
    ),
    "FLOAT": (
        "({FLOAT} % {FLOAT})",
        "mod({FLOAT}, {0.1|-0.3|2})",
        "{floor|ceil|round|trunc|sign}({FLOAT})",
        "{round|trunc}({FLOAT}, {1|2|-1})",
        "{greatest|least}({FLOAT}, {INT}, {DECIMAL})",
        "CAST({DECIMAL} AS {FLOAT|DOUBLE|DOUBLE PRECISION|REAL|FLOAT4|FLOAT8|FLOAT64})",
        "({FLOAT})::TEXT::FLOAT",
        f"{{log10|log2|cbrt|acosh|cot}}(abs({SMALL}) + 1)",
        f"log(2, abs({SMALL}) + 1)",
        f"{{tan|asin|acos|sinh|cosh|asinh|atanh|degrees|radians}}({SMALL} / 10)",
        "(atan2({INT}, {INT}) * pi())",
    ),
    "TEXT": (
        *(f"CAST({{{kind}}} AS {{TEXT|VARCHAR|CHARACTER VARYING|STRING}})" for kind in ("BOOL", "FLOAT", *TIMES)),
        "CAST({FLOAT} * CAST({FLOAT_TEXT} AS FLOAT) AS TEXT)",
        f"({{TIMESTAMPTZ}} + {HOURS})::TEXT",
        f"CAST({EXTREME} {{+|*|%}} {EXTREME} AS TEXT)",
        "concat({TEXT}, {FLOAT}, {TIMESTAMP})",
        "({TEXT} || {TIMESTAMPTZ})",
        f"regexp_replace({SOUGHT}, {{REGEX}}, '<\\&:\\1,\\2,\\3\\\\>'{{|, 'g'|, 'g'|, 'gi'|, 'gn'}})",
        f"regexp_substr({SOUGHT}, {{REGEX}}, 1, {{1|2}}, '', {{0|1|2}})",
        f"substring({SOUGHT} FROM {{REGEX}})",
        f"regexp_substr({SOUGHT}, {CHOSEN_PATTERN})",
        "trim({LEADING|TRAILING|BOTH} {'a'|'ab'|} FROM {TEXT} || ' ')",
        "{trim|ltrim|rtrim}(' ' || {TEXT})",
        "repeat({TEXT}, {2|0|-1})",
        f"chr(233 + {SMALL})",
        f"to_char({EXTREME}, {{NUMBER_FORMAT}})",
        f"({DOCUMENT} {{->|->>}} {{'a'|'b'|0|-2}})",
        f"{{json_extract_path|json_extract_path_text}}({DOCUMENT}, {{'b'|'a', 0|'a', 1, 'b c'|0, 'a'}})",
        f"({DOCUMENT} {{#>|#>>}} {{JSON_KEYS}})",
        f"json_value({DOCUMENT}, {{JSON_PATH}})",
        f"json_typeof({DOCUMENT})",
    ),
    "DATE": (
        f"({{DATE}} {{+|-}} {SMALL} * {DAYS})",
        f"({DAYS} * {{2|-3|0}} + {{DATE}})",
        "({DATE} + - INTERVAL '2' {YEAR|MONTH|DAY})",
        f"({SMALL} + {{DATE}})",
        f"make_date(2024, 2, 20 + {SMALL})",
        "({TIMESTAMPTZ})::TEXT::DATE",
    ),
    "TIMESTAMP": (
        f"({{DATE}} {{+|-}} {SMALL} * {HOURS})",
        f"({{TIMESTAMP}} {{+|-}} {DAYS} * {SMALL})",
        f"date_trunc('second', {{TIMESTAMP}} + {HOURS})",
        "({TIMESTAMPTZ} AT TIME ZONE {ZONE})",
        "CAST({TIMESTAMPTZ} AS {TIMESTAMP|DATETIME|TIMESTAMP WITHOUT TIME ZONE})",
        "CAST(CASE WHEN {BOOL} THEN {TIME_TEXT} END AS TIMESTAMP)",
        f"make_timestamp(2025, 3, 30, 10 + {SMALL}, 30, 1.5)",
    ),
    "TIMESTAMPTZ": (
        *(f"({{TIMESTAMPTZ}} {{+|-}} {SMALL} * {span})" for span in (DAYS, HOURS)),
        "({TIMESTAMP} AT TIME ZONE {ZONE})",
        *(f"CAST({{{kind}}} AS {{TIMESTAMPTZ|TIMESTAMP WITH TIME ZONE}})" for kind in TIMES[:2]),
        "CAST(CASE WHEN {BOOL} THEN {TIME_TEXT} END AS TIMESTAMPTZ)",
        "({TIMESTAMPTZ})::TEXT::TIMESTAMPTZ",
        "to_timestamp(to_char({SAME}, 'YYY Dy DDD SS') || '{.5|.020.001230|}', 'YYY Dy DDD SS.MS.US')",
        "date_bin(INTERVAL '{15 minutes|1 day}', {SAME}, {SAME=})",
        f"make_timestamptz(2025, 3, 30, abs({SMALL}), 30, 0{{|, 'Europe/Paris'}})",
        f"to_timestamp(1735689600.5 + {SMALL} * 3600)",
    ),
}
