#!/bin/sh
# Sends one ride over HTTP, and prints its result.
#
#   LEFTBEHIND_API_KEY=... examples/curl.sh http://127.0.0.1:8080 ride-1 before.jpg after.jpg
set -eu
ride="$1/v1/rides/$2"
call() { curl -sS --fail-with-body --retry 5 -H "Authorization: Bearer $LEFTBEHIND_API_KEY" "$@"; }

call -X PUT "$ride" -d '{"vehicle_id": "cab-7", "cameras": ["rear"], "ride_number": 1}' >&2
call -T "$3" "$ride/photos/rear/before" >&2
call -T "$4" "$ride/photos/rear/after" >&2

# A back end would wait for the webhook instead.
while result=$(call "$ride"); do
    case $result in
    *'"verdict":"pending"'*) sleep 0.2 ;;
    *) printf '%s\n' "$result" && exit ;;
    esac
done
exit 1
