#!/bin/sh
# Certificates for a study's broker, made in the current folder. No private key leaves its owner.
set -eu

usage='usage: tls.sh hub HOST               the operator, once
       tls.sh request                each role
       tls.sh issue REQUEST.pem TAG  the operator, for each request'
new_key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
days=400

fail() { printf '%s\n' "$1" >&2; exit 2; }
matches() { [ "$(printf '%s\n' "$1" | LC_ALL=C grep -Ex "$2")" = "${1:-?}" ]; }
# Refuses to overwrite these files, and removes them if a step fails.
making() {
    for file; do [ ! -e "$file" ] || fail "$file exists. Move it away, or use another folder."; done
    made=$*
    trap '[ $? = 0 ] || rm -f $made' EXIT
}

case "${1-} $#" in
"hub 2")
    if matches "$2" '[0-9.]+|[0-9A-Fa-f.]*:[0-9A-Fa-f:.]+'; then kind=IP
    elif matches "$2" '[A-Za-z0-9.-]+'; then kind=DNS
    else fail "$2: give the broker's name or address alone, such as hub.example."
    fi
    making ca.key ca.pem hub-tls.key hub.pem
    openssl req -x509 $new_key -keyout ca.key -out ca.pem -days $days -subj "/CN=Study authority" \
        -addext keyUsage=critical,keyCertSign
    openssl req -x509 $new_key -keyout hub-tls.key -out hub.pem -days $days -subj "/CN=Study broker" \
        -CA ca.pem -CAkey ca.key -addext "subjectAltName=$kind:$2" -addext basicConstraints=CA:FALSE
    echo "Give Mosquitto ca.pem, hub.pem and hub-tls.key. Keep ca.key to yourself." ;;
"request 1")
    making tls.key request.pem
    openssl req $new_key -keyout tls.key -out request.pem -subj /CN=request
    echo "Send request.pem and your key's tag to the operator. Keep tls.key to yourself." ;;
"issue 3")
    matches "$3" '[0-9a-f]{16}' || fail "$3: give the role's 16-digit tag, from blindsum keygen --show."
    [ -e ca.key ] || fail "There is no ca.key here. Run this where you ran tls.sh hub."
    making "$3.pem"
    openssl x509 -req -in "$2" -out "$3.pem" -days $days -subj "/CN=$3" -CA ca.pem -CAkey ca.key
    echo "Send $3.pem and ca.pem to that role, for its --cert and --ca." ;;
*)
    fail "$usage" ;;
esac
