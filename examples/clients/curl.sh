#!/usr/bin/env bash
# Calls examples/ads three ways. Needs SHASTA_URL, and a SHASTA_TOKEN for root 1.
set -euo pipefail
url=${SHASTA_URL:-http://127.0.0.1:8080}
token=${SHASTA_TOKEN:?make one with: shasta token --root 1 --expires 1h}

# The header comes from a pipe, since other users can read a command's arguments.
call() {
    curl --silent --show-error --fail-with-body --compressed \
        --header @<(printf 'Authorization: Bearer %s' "$token") "$@"
}

echo "The three campaigns that cost most, as JSON:" >&2
call "$url/v1/views/campaigns" --header 'Content-Type: application/json' --data '{
  "root": 1,
  "params": {"first": "2026-06-01", "last": "2026-06-28"},
  "columns": ["campaign_name", "cost"],
  "order": ["-cost"],
  "limit": 3
}'

echo "Two reports at one timestamp:" >&2
call "$url/v1/batch" --header 'Content-Type: application/json' --data '{"requests": [
  {"view": "traffic", "root": 1, "params": {"first": "2026-06-01", "last": "2026-06-28"}, "columns": ["cost"]},
  {"view": "sales", "root": 1, "params": {"first": "2026-06-01", "last": "2026-06-28"}, "columns": ["revenue"]}
]}'

echo "Clicks by device, as CSV:" >&2
call --get "$url/v1/views/traffic" --data root=1 --data params.first=2026-06-01 --data params.last=2026-06-28 \
    --data columns=device,clicks --data format=csv \
    --data-urlencode 'filters=[{"column": "device", "op": "!=", "value": "tablet"}]'
