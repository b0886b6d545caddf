# Surefire downloads its provider only once it has a class to run, so each module is given one that holds no test.
# Only a failed download counts: the rest of this build is thrown away.
fetch_with_maven() {
  find . -name pom.xml | while IFS= read -r pom; do
    mkdir -p "${pom%/*}/target/test-classes" && cp "$TMPDIR/prj/PrjNoTests.class" "${pom%/*}/target/test-classes"
  done
  mvn "$@" --batch-mode --fail-never -Dmaven.repo.local="$HOME/.m2/repository" -Dmaven.compiler.failOnError=false \
    -Dtest=PrjNoTests -Dit.test=PrjNoTests -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false \
    -Dfailsafe.failIfNoSpecifiedTests=false -Dit.failIfNoSpecifiedTests=false -Dinvoker.skip -Dspring-boot.run.skip \
    -Dspring-boot.stop.skip -Ddocker.skip -Dflyway.skip -Dliquibase.should.run=false >"$TMPDIR/prj/log" 2>&1 ||
    { tail -n 40 "$TMPDIR/prj/log"; return 1; }
  ! grep -Ei '^\[ERROR.*(could not (be )?resolve|could not (transfer|find) artifact|no plugin found)' "$TMPDIR/prj/log"
}

keep_only_downloads() {
  # What `mvn install` built from the base must not stand in for a PR's code.
  find "$HOME/.m2" -name _remote.repositories -exec grep -l '>=$' {} + | while IFS= read -r file; do rm -rf "${file%/*}"; done
  # Maven uses a download only with the mirror that it came from, and the tests get no settings.
  find "$HOME/.m2" \( -name _remote.repositories -o -name '*.lastUpdated' -o -name maven-metadata-local.xml \) -exec rm {} +
  find "$HOME/.m2" -name 'maven-metadata-*.xml' ! -name '*-central.xml' | while IFS= read -r file; do
    cp "$file" "${file%/*}/maven-metadata-central.xml"
  done
}
