// Sets breakpoints on the watched lines of the scripts that this thread compiles, following source maps.
/* node:coverage disable */
"use strict";
const { existsSync, readFileSync, realpathSync } = require("fs");
const { Session } = require("inspector");
const { SourceMap } = require("module");
const path = require("path");
const { fileURLToPath } = require("url");

const plain = (text) => text.replace(/^\uFEFF/, "").replace(/^(#!|\/\/).*/, "").replace(/\r/g, "").trimEnd();
const asPath = (url) => (url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, ""));

function readMap(file, url) {
  const inline = /^data:[^,]*base64,/.exec(url);
  const place = inline ? file : path.resolve(path.dirname(file), asPath(url));
  if (!url || !(inline || existsSync(place))) return null;
  const map = JSON.parse(inline ? Buffer.from(url.slice(inline[0].length), "base64") : readFileSync(place, "utf8"));
  return map.sources ? { map, folder: path.resolve(path.dirname(place), asPath(map.sourceRoot || "")) } : null;
}

// `watched` maps paths to line numbers. The listener gets `found` for a script with a watched file in it, `other` for
// any other, `lost` when that cannot be told, and `reached` when a breakpoint fires.
exports.watchLines = (root, watched, listener) => {
  const session = new Session();
  const armed = new Map();
  const files = Object.keys(watched).map((name) => {
    const file = path.join(root, name);
    return { name, file, text: plain(readFileSync(file, "utf8")), lines: new Set(watched[name]) };
  });

  function ask(method, parameters) {
    let answer;
    session.post(`Debugger.${method}`, parameters, (error, result) => (answer = result));
    return answer;
  }

  // V8 returns at most 1,000 locations for each request.
  function stopsIn({ scriptId, startLine }) {
    const stops = [];
    for (let start = { scriptId, lineNumber: startLine }; ; ) {
      const { locations } = ask("getPossibleBreakpoints", { start });
      stops.push(...locations);
      if (locations.length < 1000) return stops;
      start = { scriptId, lineNumber: locations[999].lineNumber, columnNumber: locations[999].columnNumber + 1 };
    }
  }

  function found(script, { name, lines }, lineOf) {
    const points = stopsIn(script)
      .map((location) => ({ name, location, line: lineOf(location.lineNumber - script.startLine, location.columnNumber) }))
      .filter((point) => lines.has(point.line));
    listener.found(name, points);
  }

  function look(script) {
    const file = asPath(script.url);
    const isOwn = file.startsWith(root + path.sep) && !file.slice(root.length).includes("/node_modules/");
    let text;
    const source = () => text || (text = ask("getScriptSource", { scriptId: script.scriptId }).scriptSource);
    for (const each of files.filter((each) => path.basename(each.file) === path.basename(file))) {
      const whole = plain(source());
      const start = whole.indexOf(each.text);
      const isTwin = file !== each.file && isOwn;
      if (start >= 0 && !isTwin && !whole.slice(0, start).includes("\n")) return found(script, each, (line) => line + 1);
    }
    const isCompiled = isOwn || !path.isAbsolute(file) || !file.includes("/node_modules/") || file.includes("/.cache/");
    if (!isCompiled) return;
    const mapped = readMap(path.resolve(root, file), script.sourceMapURL || "");
    if (!mapped) return listener.other({ file, isOwn, source, isMapped: false });
    let isWatched = false;
    mapped.map.sources.forEach((given, index) => {
      const named = asPath(String(given)).replace(/^webpack:\/\/[^/]*\//, "");
      const places = [path.resolve(mapped.folder, named), path.resolve(root, named)];
      const place = places.find(existsSync);
      const each = place && files.find((each) => each.file === realpathSync(place));
      const content = (mapped.map.sourcesContent || [])[index];
      if (!place && files.some((each) => path.basename(each.file) === path.basename(named))) listener.lost();
      if (!each) return;
      if (content && plain(content) !== each.text) return listener.lost();
      const map = new SourceMap(mapped.map);
      isWatched = true;
      found(script, each, (line, column) => {
        const entry = map.findEntry(line, column);
        return entry.generatedLine === line && entry.originalSource === given ? entry.originalLine + 1 : 0;
      });
    });
    if (!isWatched) listener.other({ file, isOwn, source, isMapped: true });
  }

  session.connect();
  session.on("Debugger.scriptParsed", ({ params }) => {
    try {
      if (!params.url.startsWith("node:") && !asPath(params.url).startsWith(__dirname)) look(params);
    } catch (error) {
      listener.lost();
    }
  });
  session.on("Debugger.paused", ({ params }) => {
    for (const breakpointId of params.hitBreakpoints || []) {
      if (!armed.has(breakpointId)) continue;
      ask("removeBreakpoint", { breakpointId });
      listener.reached(armed.get(breakpointId));
      armed.delete(breakpointId);
    }
    ask("resume");
  });
  return {
    start: () => ask("enable", { maxScriptsCacheSize: 0 }),
    // The breakpoint is removed once it fires.
    arm(point) {
      const set = ask("setBreakpoint", { location: point.location });
      if (set) armed.set(set.breakpointId, point);
      else listener.lost();
    },
  };
};
