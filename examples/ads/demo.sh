#!/usr/bin/env bash
# Makes the example's database if it is missing or out of date, then prints a few reports.
# Usage: examples/ads/demo.sh build/shasta
set -euo pipefail

shasta=${1:?usage: demo.sh PATH_TO_SHASTA}
project=$(dirname "$0")
database=$project/ads.db

if [[ $project/schema.sql -nt $database || $project/generate.sql -nt $database ]]; then
    echo "Making $database" >&2
    # Under another name first, so that an interrupted run leaves no half-made database.
    draft=$database.$$
    trap 'rm -f "$draft" "$draft-journal"' EXIT
    cat "$project/schema.sql" "$project/generate.sql" | sqlite3 -batch -bail -init /dev/null "$draft"
    mv "$draft" "$database"
fi

# report TITLE VIEW FIELDS: customer 1 in June 2026.
report() {
    local request='{"root": 1, "params": {"first": "2026-06-01", "last": "2026-06-28"}, '$3'}'
    printf '\n== %s\n\n' "$1"
    "$shasta" query "$2" -p "$project" --request - --format table <<<"$request"
    printf "\ncurl http://127.0.0.1:8080/v1/views/%s -d '%s'\n" "$2" "$request"
}

report "Traffic by week" traffic \
    '"columns": ["day:week", "impressions", "clicks", "cost"], "totals": true'
report "The five campaigns that cost most: two fact tables in one report" campaigns \
    '"columns": ["campaign_name", "clicks", "cost", "conversions", "revenue"], "order": ["-cost"], "limit": 5'
report "By label: campaigns have several labels and share budgets, yet the total counts each once" campaigns \
    '"columns": ["label", "campaigns", "budget_amount", "cost"], "totals": true'
report "Keywords that mention cafés" keywords \
    '"columns": ["keyword_text", "clicks", "ctr"], "filters": [{"column": "keyword_text", "op": "contains", "value": "CAFÉ"}], "order": ["-clicks"], "limit": 3'
report "Distinct buyers by week, in New York" sales \
    '"columns": ["occurred_at:week", "buyers", "revenue"], "time_zone": "America/New_York", "totals": true'

printf '\nThe model is %s. For the curl lines to work, start the server:\n\n' "$project/ads.rvl"
printf '%q serve --dev -p %q\n' "$shasta" "$project"
printf '\nIt also serves the console. Open:\n\n%s%s\n' \
    'http://127.0.0.1:8080/#view=campaigns&root=1&params.first=2026-04-01&params.last=2026-06-28' \
    "$(printf '&column=%s' day:week device clicks impressions cost ctr)"
