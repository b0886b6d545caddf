#!/bin/sh
# Goes first on PATH as `node`, so that the hook is loaded even when a script sets its own NODE_OPTIONS.
hooks=${0%/bin/node}
read -r node <"$hooks/node-path"
[ ! -f "$hooks/prj-trace.cjs" ] || case $NODE_OPTIONS in *prj-trace*) ;; *)
  export NODE_OPTIONS="--require \"$hooks/prj-trace.cjs\" $NODE_OPTIONS"
esac
[ -z "$PRJ_REPORTING" ] || exec "$node" "$@"
case $NODE_OPTIONS in *prj-preload*) ;; *) export NODE_OPTIONS="--require \"$hooks/prj-preload.cjs\" $NODE_OPTIONS" ;; esac
# After a script's name, as in `c8 node --test`, the option is meant for another node.
case "$* " in "--test "* | -*" --test "*)
  export PRJ_REPORTING=1 PRJ_NODE_TEST_PID=$$
  "$node" --test-reporter=tap -e '' 2>/dev/null || exec "$node" "$@"
  ours="--test-reporter=$hooks/prj-node-test.cjs"
  case "$* $NODE_OPTIONS" in
    *--test-reporter-destination*) ;;
    *--test-reporter*) set -- --test-reporter-destination=stdout "$@" ;;
    *) set -- --test-reporter=tap --test-reporter-destination=stdout "$@" ;;
  esac
  exec "$node" "$ours" --test-reporter-destination="$hooks/reports/$(date +%s)$$.node.jsonl" "$@"
esac
exec "$node" "$@"
