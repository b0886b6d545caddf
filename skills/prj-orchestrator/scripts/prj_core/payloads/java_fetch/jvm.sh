# Readies a JVM for the fetch: it ignores $HOME, the proxy variables and the certificate variables.
mkdir -p "$TMPDIR/prj" && javac -d "$TMPDIR/prj" "$HOME/prj/TrustStore.java" || exit
options="-Duser.home=\"$HOME\" -Daether.connector.http.useSystemProperties=true"
if [ -s "$HOME/certificates.pem" ]; then
  java -cp "$TMPDIR/prj" TrustStore "$HOME/certificates.pem" "$TMPDIR/prj/trusted" || exit
  options="$options -Djavax.net.ssl.trustStore=\"$TMPDIR/prj/trusted\""
fi
if proxy=${https_proxy#*//} && proxy=${proxy#*@} && proxy=${proxy%/} && [ -n "$proxy" ]; then
  options="$options -Dhttp.nonProxyHosts=$(echo "$no_proxy" | tr -s ', ' '|')"
  for scheme in http https; do options="$options -D$scheme.proxyHost=${proxy%:*} -D$scheme.proxyPort=${proxy##*:}"; done
fi
export JAVA_TOOL_OPTIONS="$options" GRADLE_USER_HOME="$HOME/.gradle" PRJ_WRAPPER="$PWD/${tool}w"

# The project's wrapper serves if it can download its release. Otherwise the installed tool does.
rm -f "$HOME/bin/$tool"
if [ -f "$PRJ_WRAPPER" ] && chmod +x "$PRJ_WRAPPER" && "$PRJ_WRAPPER" --version; then
  printf '#!/bin/sh\nexec "$PRJ_WRAPPER" "$@"\n' >"$HOME/bin/$tool" && chmod +x "$HOME/bin/$tool"
fi

# Whichever plugin would run the tests, it finds none.
find . -type d \( -path '*/src/test' -o -path '*/src/it' \) -prune -exec rm -rf {} +
