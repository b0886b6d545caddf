rm -f "$GRADLE_USER_HOME/init.d/prj-offline.gradle"

# Only a failed download counts: the build, which some plugins need before they download, is thrown away.
fetch_with_gradle() {
  set -- --no-daemon --init-script "$HOME/prj/fetch.gradle" "$@"
  gradle "$1" "$2" "$3" prjFetch || return
  gradle "$@" --continue testClasses >/dev/null 2>&1 || :
}

keep_only_downloads() {
  cd "$GRADLE_USER_HOME" || return
  # Gradle uses a download only with the address that it came from, which the operator's scripts may have set.
  # The tests do not get those, so the downloads are laid out as a repository of their own.
  if ls init.gradle* init.d/* 2>/dev/null | grep -q . && [ -d caches/modules-2/files-2.1 ]; then
    (cd caches/modules-2/files-2.1 && find . -type f) | while IFS=/ read -r _ group name version hash file; do
      folder="repository/$(echo "$group" | tr . /)/$name/$version"
      mkdir -p "$folder" && mv "caches/modules-2/files-2.1/$group/$name/$version/$hash/$file" "$folder"
    done
    rm -rf caches/modules-2
  fi
  # Logs and compiled scripts may hold the operator's passwords.
  rm -rf daemon && find caches -mindepth 1 -maxdepth 1 ! -name modules-2 -exec rm -rf {} +
  mkdir -p init.d && cp "$HOME/prj/offline.gradle" init.d/prj-offline.gradle
}
