#include "base/names.h"
#include "views/cli/progress_line.h"
#include "views/cli/repl.h"
#include "views/repl/grid.h"
#include "views/repl/relations.h"
#include "views/repl/words.h"

#include <stdio.h>

/* One line that starts with a backslash. A command that fails sets `error`, unless it has reported the cause. */
typedef struct {
    Repl *repl;
    Arena *arena;
    char **words; /* after the command's name */
    Goal goal;
    Buffer reply;
    Error error;
} Order;

static bool call_view(Order *order) {
    repl_set_request(order->repl, (ReplRequest){.call = g_strdupv(order->words)});
    return repl_run_last(order->repl, GOAL_ROWS);
}

static bool run_again(Order *order) {
    if (!order->repl->last.query && !order->repl->last.call)
        return error_set(&order->error, ERROR_REQUEST, "there has been no query yet");
    return repl_run_last(order->repl, order->goal);
}

static bool set_root(Order *order) {
    Repl *repl = order->repl;
    char **words = order->words;
    if (!*words) {
        g_autofree char *roots = repl->roots ? g_strjoinv(" ", repl->roots) : NULL;
        escape_string(escape_terminal, &order->reply, roots ? roots : repl->all_roots ? "--all" : "--none");
        buffer_add_byte(&order->reply, '\n');
        return true;
    }
    bool is_all = strcmp(*words, "--all") == 0, is_none = strcmp(*words, "--none") == 0;
    for (char **word = words + (is_all || is_none); *word; word++)
        if (is_all || is_none || g_str_has_prefix(*word, "--"))
            return error_set(&order->error, ERROR_REQUEST, "\\root takes ids, or --all, or --none");
    g_strfreev(repl->roots);
    repl->roots = is_all || is_none ? NULL : g_strdupv(words);
    repl->all_roots = is_all;
    return true;
}

static bool set_zone(Order *order) {
    if (!time_zone_find(*order->words, &order->error))
        return false;
    g_free(order->repl->time_zone);
    order->repl->time_zone = g_strdup(*order->words);
    return true;
}

static bool set_format(Order *order) {
    const Format *format = output_find_format(*order->words);
    if (!format)
        return error_set(&order->error, ERROR_REQUEST, "\\format takes table, csv, json or jsonl");
    order->repl->format = format;
    return true;
}

static bool set_timing(Order *order) {
    if (strcmp(*order->words, "on") != 0 && strcmp(*order->words, "off") != 0)
        return error_set(&order->error, ERROR_REQUEST, "\\timing takes on or off");
    order->repl->shows_time = strcmp(*order->words, "on") == 0;
    return true;
}

static bool list_tables(Order *order) {
    repl_refresh(order->repl);
    relations_list_tables(coordinator_project(order->repl->coordinator), order->arena, &order->reply);
    return true;
}

static bool list_views(Order *order) {
    repl_refresh(order->repl);
    relations_list_views(coordinator_project(order->repl->coordinator), order->arena, &order->reply);
    return true;
}

static bool describe(Order *order) {
    repl_refresh(order->repl);
    Errand *errand = arena_copy(order->arena, &(Errand){.cancelled = &repl_interrupted}, sizeof *errand);
    progress_line_begin(&repl_interrupted);
    bool is_described =
        relations_describe(order->repl->coordinator, *order->words, errand, order->arena, &order->reply, &order->error);
    progress_line_end();
    return is_described;
}

static bool quit(Order *order) {
    order->repl->has_quit = true;
    return true;
}

static bool help(Order *order);

#define QUERY "[QUERY;]"
enum { MANY = INT_MAX };

typedef struct {
    const char *name, *operands, *summary;
    bool (*obey)(Order *order);
    size_t least, most;
    Goal goal;
} ReplCommand;

/* Any start of a name will do, and the first that fits wins. */
static const ReplCommand COMMANDS[] = {
    {"\\call", "VIEW [NAME=VALUE...] [FLAG...]", "Run a main, with the flags of `shasta query`", call_view, 1, MANY, 0},
    {"\\root", "[ID...|--all|--none]", "Show or choose the tenants to read", set_root, 0, MANY, 0},
    {"\\tables", "", "List the tables", list_tables, 0, 0, 0},
    {"\\views", "", "List the views", list_views, 0, 0, 0},
    {"\\describe", "NAME", "Show a table's or a view's parameters and columns", describe, 1, 1, 0},
    {"\\explain", QUERY, "Show the plan of this query, or of the last request", run_again, 0, 0, GOAL_PLAN},
    {"\\analyze", QUERY, "Run it, and show each step's rows and time", run_again, 0, 0, GOAL_PROFILE},
    {"\\sql", QUERY, "Show its SQL, for PostgreSQL", run_again, 0, 0, GOAL_SQL},
    {"\\go", "", "Run the last request again", run_again, 0, 0, GOAL_ROWS},
    {"\\format", "table|csv|json|jsonl", "Choose how rows are written", set_format, 1, 1, 0},
    {"\\zone", "ZONE", "Choose the time zone", set_zone, 1, 1, 0},
    {"\\timing", "on|off", "Show how long each request takes", set_timing, 1, 1, 0},
    {"\\help", "", "Show this", help, 0, 0, 0},
    {"\\quit", "", "Leave, as Ctrl-D does", quit, 0, 0, 0},
};

static bool help(Order *order) {
    Grid grid = {0};
    LIST_PUSH(order->arena, grid, (GridRow){{"type", "to", "", ""}});
    LIST_PUSH(order->arena, grid, (GridRow){{"QUERY;", "Run RVL, which may take several lines", "", ""}});
    for (const ReplCommand *command = COMMANDS; command < COMMANDS + G_N_ELEMENTS(COMMANDS); command++)
        LIST_PUSH(order->arena, grid,
                  (GridRow){{arena_printf(order->arena, "%s %s", command->name, command->operands), command->summary,
                             "", ""}});
    grid_write(grid, &order->reply);
    return true;
}

static const ReplCommand *find_command(const char *line, Arena *arena, Error *error) {
    const char *name = arena_strndup(arena, line, strcspn(line, " \t;"));
    NearestName nearest = {.wanted = name = strcmp(name, "\\?") == 0 ? "\\help" : name};
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        if (name[1] && g_str_has_prefix(COMMANDS[i].name, name))
            return &COMMANDS[i];
        nearest_name_offer(&nearest, COMMANDS[i].name);
    }
    error_set(error, ERROR_REQUEST, "there is no command %s", name);
    if (nearest.best)
        error_hint(error, "did you mean %s?", nearest.best);
    else
        error_hint(error, "\\help lists the commands");
    return NULL;
}

static bool carry_out(Order *order, const char *line, const char **query) {
    const ReplCommand *command = find_command(line, order->arena, &order->error);
    if (!command)
        return false;
    char *rest = g_strstrip(arena_strdup(order->arena, line + strcspn(line, " \t;")));
    if (strcmp(command->operands, QUERY) == 0 && rest[strspn(rest, ";")]) {
        order->repl->pending_goal = command->goal;
        *query = arena_printf(order->arena, "%*s%s", (int)strcspn(line, " \t"), "", line + strcspn(line, " \t"));
        return true;
    }
    /* A habit from ending queries. */
    if (g_str_has_suffix(rest, ";"))
        rest[strlen(rest) - 1] = '\0';
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_shell_parse_argv(rest, NULL, &words, &failure) && failure->code != G_SHELL_ERROR_EMPTY_STRING)
        return error_set(&order->error, ERROR_REQUEST, "a quote is not closed, or the line ends with a backslash");
    order->words = words ? words : ARENA_NEW(order->arena, char *);
    order->goal = command->goal;
    size_t count = g_strv_length(order->words);
    if (count < command->least || count > command->most)
        return error_set(&order->error, ERROR_REQUEST, "%s takes %s", command->name,
                         *command->operands ? command->operands : "nothing");
    return command->obey(order);
}

bool repl_obey(Repl *repl, const char *line, const char **query, Arena *arena) {
    Order order = {.repl = repl, .arena = arena};
    bool is_done =
        carry_out(&order, line, query) && command_print((Text){order.reply.bytes, order.reply.length}) == EXIT_DONE;
    g_free(order.reply.bytes);
    if (!is_done && order.error.code) {
        if (!repl->editor)
            error_prefix(&order.error, "stdin:%zu: ", repl->line_number);
        command_failed(&order.error);
    }
    return is_done;
}

static void add_call_words(Words *words, Repl *repl, const char *line, size_t start) {
    const char *operands = line + strcspn(line, " \t");
    operands += strspn(operands, " \t");
    const AstProject *project = coordinator_project(repl->coordinator);
    if (operands >= line + start) {
        words_add_relations(words, project, true);
        return;
    }
    const char *name = arena_strndup(words->arena, operands, strcspn(operands, " \t"));
    const AstView *view = compiler_find_main(project, name);
    if (g_strstr_len(line, (gssize)start, " -"))
        words_add_columns(words, repl->coordinator, name);
    else if (view)
        LIST_EACH(param, view->params)
            words_add(words, arena_printf(words->arena, "%s=", param.name.text));
}

static void add_query_words(Words *words, Repl *repl, const char *line, size_t start) {
    words_add_relations(words, coordinator_project(repl->coordinator), false);
    const char *before = arena_printf(words->arena, "%s%.*s", repl->pending->str, (int)start, line);
    if (g_regex_match_simple("\\b(from|join)\\s+$", before, G_REGEX_CASELESS, 0))
        return;
    words_add_columns(words, repl->coordinator, arena_printf(words->arena, "%s%s", repl->pending->str, line));
    if (*words->typed)
        words_add_language(words);
}

StringList repl_complete(void *context, const char *line, size_t cursor, size_t *start, Arena *arena) {
    Repl *repl = context;
    *start = words_start(line, cursor);
    Words words = {.arena = arena, .typed = arena_strndup(arena, line + *start, cursor - *start)};
    size_t indent = strspn(line, " \t");
    const ReplCommand *command = line[indent] == '\\' ? find_command(line + indent, arena, &(Error){0}) : NULL;
    if (*words.typed == '\\') {
        for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++)
            words_add(&words, COMMANDS[i].name);
    } else if (!command || strcmp(command->operands, QUERY) == 0) {
        add_query_words(&words, repl, line, *start);
    } else if (command->obey == call_view) {
        add_call_words(&words, repl, line + indent, *start - indent);
    } else if (command->obey == describe) {
        words_add_relations(&words, coordinator_project(repl->coordinator), false);
    } else if (g_ascii_islower(*command->operands)) {
        g_auto(GStrv) choices = g_strsplit(command->operands, "|", -1);
        for (char **choice = choices; *choice; choice++)
            words_add(&words, arena_strdup(arena, *choice));
    }
    return words_finish(&words);
}
