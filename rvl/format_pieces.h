/* What the parts of the formatter share. format_pieces.c cuts a file into pieces, format_style.c says how each is
 * spelled and where a line may break, format_lines.c chooses the breaks, and format.c checks the result. */
#pragma once

#include "rvl/grammar.h"

/* Where a line may break, from the first choice to the last. Up to BREAK_ITEM, all the breaks of one kind within a pair
 * of brackets are taken together. The later kinds fill lines. */
typedef enum {
    BREAK_STATEMENT,
    BREAK_BODY,    /* after a view's = */
    BREAK_BINDING, /* after a named query's =, only if it is there already */
    BREAK_UNION,
    BREAK_BRANCH, /* after UNION, unless the whole branch fits there */
    BREAK_CLAUSE,
    BREAK_ITEM, /* a parameter, a table's column, a WHEN */
    BREAK_HEAD, /* a clause of a declaration */
    BREAK_LIMIT,
    BREAK_COMMA,
    BREAK_CONDITION, /* ON, USING, THEN, OR */
    BREAK_AND,
    BREAK_SUFFIX, /* AGGREGATE, AS */
    BREAK_COMPARISON,
    BREAK_SUM,
    BREAK_PRODUCT,
    BREAK_WINDOW, /* OVER, FILTER */
    BREAK_NEVER,
} Break;

typedef enum { CASE_KEPT, CASE_UPPER, CASE_LOWER } LetterCase;

/* The kind of a phrase's later words. */
enum { REST_OF_PHRASE = -1 };

typedef struct {
    Text text;
    bool starts_line, follows_blank_line;
} Comment;

/* A word or a symbol, with the comments before it. An item whose text names its column is one piece. */
typedef struct {
    int kind;    /* as the grammar sees it */
    char symbol; /* if it is one of the one-character symbols */
    Text text;
    const char *doc;
    LIST(Comment) comments;
    bool starts_line, follows_blank_line; /* after those comments */

    bool names_parameter; /* which tokens cannot tell, after a default that is a query */

    LetterCase letter_case;
    bool is_glued; /* no space comes before it */
    Break before;
    size_t closer;   /* of an opening bracket or CASE; otherwise 0 */
    bool is_body;    /* the brace of a table or a view */
    bool must_break; /* on lines of its own: what follows the opening bracket */
    bool is_branch;  /* a brace of `if`: both break, or neither */
} Piece;

/* The last one is the end of the file. */
typedef LIST(Piece) PieceList;

bool format_read_pieces(Arena *arena, const char *name, Text text, PieceList *pieces, Error *error);
void format_set_style(PieceList pieces);
/* With \n for line ends. */
Text format_write_lines(Arena *arena, PieceList pieces);
