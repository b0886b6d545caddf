# Cargo starts each test binary through this. One with the standard harness is asked for JSON, which stable Rust allows
# only under RUSTC_BOOTSTRAP. Setting that for cargo itself would change what gets compiled.
case $1 in */deps/*) grep -q RUST_TEST_THREADS "$1" || exec "$@" ;; *) exec "$@" ;; esac
reports=${0%/*}/reports
count=$(ls "$reports" | wc -l)
name=${1##*/}
RUSTC_BOOTSTRAP=1 exec "$@" -Z unstable-options --format json >"$reports/$((count + 1000)) $CARGO_PKG_NAME ${name%-*}.rust"
