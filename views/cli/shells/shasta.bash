# shellcheck shell=bash
# Completion for shasta, which works out the candidates itself.

_shasta() {
    local line=${COMP_LINE:0:COMP_POINT} words lines candidate
    # Bash splits COMP_WORDS at = and : too. Without -r, read keeps an escaped space in its word.
    # shellcheck disable=SC2162
    read -a words <<<"${line}."
    words[-1]=${words[-1]%.}
    words=("${words[@]#[\"\']}")
    words=("${words[@]%[\"\']}")
    mapfile -t lines < <("${1/#\~\//$HOME/}" --complete "${words[@]:1}" 2>/dev/null)
    COMPREPLY=()
    case ${lines[0]-} in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    *)
        for candidate in "${lines[@]:1}"; do
            candidate=${candidate%%$'\t'*}
            [[ $candidate != *= ]] || compopt -o nospace
            # Bash replaces only what follows the last = of the word.
            [[ ${words[-1]} != *=* ]] || candidate=${candidate#"${words[-1]%=*}="}
            printf -v candidate %q "$candidate"
            COMPREPLY+=("$candidate")
        done
        ;;
    esac
}

complete -F _shasta shasta
