# Completion for shasta, which works out the candidates itself.

function __shasta_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~/' "$HOME/" -- $words[1])
    set -l lines ($program --complete $words[2..] "$typed" 2>/dev/null)
    set -l lead (string match --regex -- '^--[^=]*=' "$typed")
    set -l path (string replace --regex -- '^--[^=]*=' '' "$typed")
    switch "$lines[1]"
        case files
            printf '%s\n' "$lead"(__fish_complete_path "$path")
        case folders
            printf '%s\n' "$lead"(__fish_complete_directories "$path")
        case '*'
            string join \n -- $lines[2..]
    end
end

complete --command shasta --no-files --arguments '(__shasta_complete)'
