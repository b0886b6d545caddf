// Detects the ways in which changed code may run without hitting a breakpoint.
/* node:coverage disable */
"use strict";
const children = require("child_process");
const { syncBuiltinESMExports } = require("module");
const path = require("path");
const threads = require("worker_threads");

const OTHER_ENGINES = /chrom|firefox|webkit|safari|msedge|electron|phantomjs|workerd|hermes|\b(bun|deno|qjs)\b/i;
const DROPS_OPTIONS = /\benv +-[iu]/;
const BUILT = /(^|\/)[._]?(dist|build|out|bundles?|cjs|esm|umd|tmp)[/.-]|\.(min|bundle|umd)\./;
const TESTS = /(^|\/)_*(tests?|spec)_*[/.]|[._-](test|spec)\./;
const stem = (file) => path.basename(file).split(".")[0];

exports.isTest = (name) => TESTS.test(name);

// Whether a script with no source map may have been made from a watched file.
exports.mayHold = (watched, name, source) => {
  if (TESTS.test(name) && !BUILT.test(name)) return false;
  if (BUILT.test(name) || Object.keys(watched).some((each) => stem(each) === stem(name))) return true;
  const names = Object.values(watched).flatMap((each) => each.names.map((word) => word.replace(/\$/g, "\\$")));
  const defines = new RegExp(`\\bfunction[ *]+(${names.join("|")}) ?\\(|\\b(${names.join("|")}) ?= ?(function|\\()`);
  return (names.length > 0 && defines.test(source())) || (name !== "" && /^.{2000}/m.test(source()));
};

exports.watchChildren = (onUnseen) => {
  function look(words, options) {
    const line = words.filter((word) => typeof word === "string").join(" ");
    const env = options && typeof options.env === "object" && options.env ? options.env : process.env;
    const findsOurNode = line && !line.includes(process.execPath) && String(env.PATH).includes(__dirname);
    const isTraced = findsOurNode || String(env.NODE_OPTIONS).includes("prj-trace");
    if (!isTraced || OTHER_ENGINES.test(line) || DROPS_OPTIONS.test(line)) onUnseen();
  }
  const lookAtCall = (given) => look(given.flat(), given.find((each) => each && each.env));

  const { prototype } = children.ChildProcess;
  prototype.spawn = new Proxy(prototype.spawn, {
    apply(spawn, child, given) {
      const { args = [], envPairs = [] } = given[0] || {};
      look(args, { env: Object.fromEntries(envPairs.map((pair) => pair.split(/=(.*)/s))) });
      return Reflect.apply(spawn, child, given);
    },
  });
  for (const name of ["spawnSync", "execSync", "execFileSync"]) {
    children[name] = new Proxy(children[name], {
      apply: (start, self, given) => (lookAtCall(given), Reflect.apply(start, self, given)),
    });
  }
  threads.Worker = new Proxy(threads.Worker, {
    construct: (Worker, given, target) => (look([], given[1]), Reflect.construct(Worker, given, target)),
  });
  syncBuiltinESMExports();
};
