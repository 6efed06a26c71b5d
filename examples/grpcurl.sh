#!/bin/sh
# Sends one ride over gRPC, and prints its result. Reflection tells grpcurl what the calls are.
#
#   LEFTBEHIND_API_KEY=... examples/grpcurl.sh 127.0.0.1:50051 ride-2 before.jpg after.jpg
set -eu
server=$1 ride=$2
call() {
    grpcurl -plaintext -H "authorization: Bearer $LEFTBEHIND_API_KEY" -d @ \
        "$server" "leftbehind.v1.CaptureService/$1"
}
add_photo() {
    call AddPhoto >&2 <<EOF
{"ride_id": "$ride", "camera": "rear", "phase": "$1", "photo": "$(base64 <"$2" | tr -d '\n')"}
EOF
}

call OpenRide >&2 <<EOF
{"ride_id": "$ride", "opening": {"vehicle_id": "cab-7", "cameras": ["rear"], "ride_number": 2}}
EOF
add_photo PHASE_BEFORE "$3"
add_photo PHASE_AFTER "$4"

# A back end would call WatchRides instead.
while result=$(printf '{"ride_id": "%s"}' "$ride" | call GetRide); do
    case $result in
    *VERDICT_PENDING*) sleep 0.2 ;;
    *) printf '%s\n' "$result" && exit ;;
    esac
done
exit 1
