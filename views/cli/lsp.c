#include "views/cli/command.h"
#include "views/lsp/server.h"

#include <signal.h>
#include <unistd.h>

ExitStatus command_lsp(Command *command) {
    gboolean is_on_stdio = true;
    const GOptionEntry options[] = {
        {"stdio", 0, 0, G_OPTION_ARG_NONE, &is_on_stdio, "Changes nothing; some editors pass it", NULL},
        {0},
    };
    Syntax syntax = {.examples = "Example:\n  shasta lsp    # as the command that an editor starts\n",
                     .options = {options}};
    if (!command_parse(command, &syntax))
        return EXIT_USAGE;
    if (!command->names_project)
        command->project.folder = NULL;
    signal(SIGPIPE, SIG_IGN);
    return lsp_serve(STDIN_FILENO, stdout, &command->project) ? EXIT_DONE : EXIT_FAULT;
}
