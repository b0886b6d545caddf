#!/bin/sh
# Goes first on PATH as `pnpm`, so that one failing package of a workspace does not stop the others' tests. pnpm still
# fails at the end of such a run. A single script must never get --no-bail, since pnpm then exits with 0.
read -r pnpm <"${0%/bin/pnpm}/pnpm-path"
case "$1 $2" in
  "run -r" | "run --recursive") shift; exec "$pnpm" run --no-bail "$@" ;;
  "-r "* | "--recursive "* | "-F "* | --filter*)
    case " $* " in *" run "* | *" test "* | *" test:"*) exec "$pnpm" --no-bail "$@" ;; esac
esac
exec "$pnpm" "$@"
