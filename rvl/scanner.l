/* Splits valid UTF-8, whose lines end in \n, into tokens. Every unquoted word is a TOKEN_WORD here. */

%option reentrant prefix="rvl_yy" extra-type="Scan *"
%option 8bit never-interactive nodefault noinput nounput nounistd noyywrap warn
%option noyyalloc noyyrealloc noyyfree

%top{
typedef struct Scan Scan;
}

%{
#include "rvl/grammar.h"

#include <glib.h>

struct Scan {
    Arena *arena;
    const SourceFile *file;
    Token token;
    GString *doc;
    bool doc_may_start; /* a `---` after other code on its line is a plain comment */
    size_t comment_begin, comment_depth;
};

#define YY_DECL static int scan_token(yyscan_t yyscanner)
#define YY_USER_ACTION yyextra->token.span.begin = yyextra->token.span.end, yyextra->token.span.end += yyleng;

static int invalid(Scan *scan, const char *problem, const char *hint);
static int stray(Scan *scan, const char *character);
static int plain(Scan *scan, int kind, const char *text);
static int word(Scan *scan, int kind, const char *text);
static int quoted(Scan *scan, int kind, const char *text);
static void add_doc(Scan *scan, const char *line);
%}

%x COMMENT

/* No-break, typographic and ideographic spaces, and the byte-order mark. */
WIDE_SPACE  \xC2\xA0|\xE2\x80[\x80-\x8A\xAF]|\xE3\x80\x80|\xEF\xBB\xBF
/* Every other character outside ASCII. */
WIDE_2      \xC2[^\xA0]|[\xC3-\xDF].
WIDE_E2     \xE2\x80[^\x80-\x8A\xAF]|\xE2[^\x80].
WIDE_3      [\xE0\xE1\xE4-\xEE]..|\xE3\x80[^\x80]|\xE3[^\x80].|\xEF\xBB[^\xBF]|\xEF[^\xBB].
LETTER      [A-Za-z_]|{WIDE_2}|{WIDE_E2}|{WIDE_3}|[\xF0-\xF4]...
WORD        {LETTER}({LETTER}|[0-9])*
NUMBER      ([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?
OPEN_STRING '([^']|'')*
OPEN_NAME   \"([^"]|\"\")*

%%

([ \t\f\v]|{WIDE_SPACE})+ ;
\n                  yyextra->doc_may_start = true;
"---"([^-\n].*)?    add_doc(yyextra, yytext + 3);
"--".*              ;

"/*"                {
                        yyextra->comment_begin = yyextra->token.span.begin;
                        yyextra->comment_depth = 1;
                        BEGIN(COMMENT);
                    }
<COMMENT>"/*"       yyextra->comment_depth++;
<COMMENT>"*/"       { if (--yyextra->comment_depth == 0) BEGIN(INITIAL); }
<COMMENT>[^*/]+|.   ;
<COMMENT><<EOF>>    {
                        BEGIN(INITIAL);
                        yyextra->token.span.begin = yyextra->comment_begin;
                        return invalid(yyextra, "this comment never ends",
                                       "close it with */; comments nest, so each /* inside needs one too");
                    }

{NUMBER}            return plain(yyextra, TOKEN_NUMBER, yytext);
{NUMBER}[A-Za-z_]   {
                        return invalid(yyextra, "a number runs into a name",
                                       "put a space between them; a name that starts with a digit needs double quotes");
                    }
{WORD}              return word(yyextra, TOKEN_WORD, yytext);
"$"{WORD}           return word(yyextra, TOKEN_PARAMETER, yytext + 1);
{OPEN_STRING}'      return quoted(yyextra, TOKEN_STRING, yytext);
{OPEN_NAME}\"       return quoted(yyextra, TOKEN_NAME, yytext);
"$"{OPEN_NAME}\"    return quoted(yyextra, TOKEN_PARAMETER, yytext + 1);
{OPEN_STRING}       return invalid(yyextra, "this string never ends", "close it with ', and write '' for a quote inside it");
"$"?{OPEN_NAME}     return invalid(yyextra, "this quoted name never ends", "close it with \"");

"<>"|"!="           return plain(yyextra, TOKEN_COMPARISON, "<>");
"<"|"<="|">"|">="   return plain(yyextra, TOKEN_COMPARISON, yytext);
"||"|[-#]">"">"?    return plain(yyextra, TOKEN_TEXT_OPERATOR, yytext);
"!"?"~""*"?         return plain(yyextra, TOKEN_TEXT_OPERATOR, yytext);
"::"                return TOKEN_DOUBLE_COLON;
"=>"                return TOKEN_ARROW;
"=="                return invalid(yyextra, "there is no operator \"==\"", "compare with =");
"//"                return invalid(yyextra, "there is no operator \"//\"", "a comment starts with --");
[-+*/%^=(){}\[\],;.:] return yytext[0];
.                   return stray(yyextra, yytext);
<<EOF>>             {
                        yyextra->token.span.begin = yyextra->token.span.end;
                        return TOKEN_YYEOF;
                    }

%%

static int invalid(Scan *scan, const char *problem, const char *hint) {
    scan->token.text = problem;
    scan->token.hint = hint;
    return TOKEN_INVALID;
}

static int stray(Scan *scan, const char *character) {
    static const struct {
        const char *characters, *hint;
    } hints[] = {
        {"‘’‚“”„«»´", "use straight quotes: 'text' for a string, \"name\" for a name"},
        {"–—−", "use the plain hyphen: - subtracts, and -- starts a comment"},
        {"`", "write a name in double quotes"},
        {"#", "a comment starts with --"},
        {"&|!", "write AND, OR and NOT as words; || joins texts"},
        {"$?@", "a parameter is written $name"},
    };
    gunichar code = g_utf8_get_char(character);
    bool visible = g_unichar_isgraph(code);
    const char *hint = visible ? "a name that holds it needs double quotes" : "delete it; your editor may not show it";
    for (size_t i = 0; i < G_N_ELEMENTS(hints); i++)
        if (g_utf8_strchr(hints[i].characters, -1, code))
            hint = hints[i].hint;
    int shown = visible ? (int)(g_utf8_next_char(character) - character) : 0;
    return invalid(scan, arena_printf(scan->arena, "unexpected character %.*s%s(U+%04X)", shown, character,
                                      visible ? " " : "", code), hint);
}

static int plain(Scan *scan, int kind, const char *text) {
    scan->token.text = arena_strdup(scan->arena, text);
    return kind;
}

static int word(Scan *scan, int kind, const char *text) {
    for (const char *at = text; *at; at = g_utf8_next_char(at)) {
        gunichar code = g_utf8_get_char(at);
        if (code != '_' && !g_unichar_isalnum(code) && !g_unichar_ismark(code)) {
            scan->token.span.begin = scan->token.span.end - strlen(at);
            return stray(scan, at);
        }
    }
    return plain(scan, kind, text);
}

static int quoted(Scan *scan, int kind, const char *text) {
    size_t length = strlen(text);
    if (length == 2 && kind != TOKEN_STRING)
        return invalid(scan, "a name cannot be empty", "the empty string is written ''");
    char *content = arena_alloc(scan->arena, length), *end = content;
    for (size_t i = 1; i + 1 < length; i += text[i] == text[0] ? 2 : 1)
        *end++ = text[i];
    *end = '\0';
    scan->token.text = content;
    return kind;
}

static void add_doc(Scan *scan, const char *line) {
    if (!scan->doc_may_start)
        return;
    if (scan->doc->len)
        g_string_append_c(scan->doc, '\n');
    g_string_append(scan->doc, line + (line[0] == ' '));
}

void *scanner_new(Arena *arena, const SourceFile *file) {
    return scanner_over(arena, file, 0, file->length);
}

void *scanner_over(Arena *arena, const SourceFile *file, size_t begin, size_t end) {
    Scan *scan = g_new(Scan, 1);
    *scan = (Scan){.arena = arena, .file = file, .token.span.end = begin, .doc = g_string_new(NULL),
                   .doc_may_start = !begin || file->text[begin - 1] == '\n'};
    yyscan_t scanner = NULL;
    yylex_init_extra(scan, &scanner);
    yy_scan_bytes(file->text + begin, (int)(end - begin), scanner);
    return scanner;
}

Token scanner_next(void *scanner) {
    Scan *scan = yyget_extra(scanner);
    scan->token = (Token){.span.end = scan->token.span.end};
    scan->token.kind = scan_token(scanner);
    if (scan->doc->len)
        scan->token.span.doc = g_strchomp(arena_strdup(scan->arena, scan->doc->str));
    g_string_truncate(scan->doc, 0);
    scan->doc_may_start = scan->token.kind == '(' || scan->token.kind == '{';
    return scan->token;
}

void scanner_free(void *scanner) {
    Scan *scan = yyget_extra(scanner);
    yylex_destroy(scanner);
    g_string_free(scan->doc, true);
    g_free(scan);
}

void *yyalloc(yy_size_t size, G_GNUC_UNUSED yyscan_t scanner) {
    return g_malloc(size);
}

void *yyrealloc(void *memory, yy_size_t size, G_GNUC_UNUSED yyscan_t scanner) {
    return g_realloc(memory, size);
}

void yyfree(void *memory, G_GNUC_UNUSED yyscan_t scanner) {
    g_free(memory);
}
