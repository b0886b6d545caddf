// Loaded into every node process of a mapping run. It notes at once each file of the project that is compiled or read.
/* node:coverage disable */
"use strict";
const children = require("child_process");
const fs = require("fs");
const { syncBuiltinESMExports } = require("module");
const path = require("path");
const { fileURLToPath } = require("url");

const [root, trace] = fs.readFileSync(path.join(__dirname, "map-paths"), "utf8").split("\n");
const descriptor = fs.openSync(trace, "a");
const { writeSync } = fs;
const known = new Set();
let runsTests = false; // until then this is a runner or a package manager, which looks at every file and starts helpers

function note(fact) {
  if (!known.has(fact)) writeSync(descriptor, `${fact}\n`);
  known.add(fact);
}

function use(verb, file) {
  if (typeof file === "number" || !file) return;
  const name = path.relative(root, String(file).startsWith("file:") ? fileURLToPath(String(file)) : String(file));
  if (/^\.\.|(^|\/)node_modules(\/|$)/.test(name)) return;
  if (verb === "loads" && /(^|\/)_*(tests?|spec)_*[/.]|[._-](test|spec)\./.test(name)) runsTests = true;
  if (runsTests || verb === "loads") note(`${verb} ${name || "."}`);
}

function before(owner, names, look) {
  for (const name of names.filter((each) => owner[each])) {
    owner[name] = new Proxy(owner[name], { apply: (call, self, given) => (look(...given), Reflect.apply(call, self, given)) });
  }
}

function started(program, variables) {
  const isTraced = (program === process.execPath || program === "node") && String(variables).includes("prj-map");
  if (runsTests && !isTraced) note("blind");
}

try {
  const session = new (require("inspector").Session)();
  session.connect();
  session.on("Debugger.scriptParsed", ({ params: { url } }) => /^(file:)?\//.test(url) && use("loads", url.split("?")[0]));
  session.post("Debugger.enable");
  session.post("Debugger.setSkipAllPauses", { skip: true });
} catch (error) {
  if (!process.execArgv.includes("--test")) note("blind"); // that process has no inspector, and only starts others
}
const USES = { reads: ["open", "readFile", "createReadStream", "copyFile"], lists: ["readdir", "opendir", "glob"], asks: ["stat", "lstat", "access", "exists"] };
for (const [verb, names] of Object.entries(USES)) {
  for (const owner of [fs, fs.promises]) before(owner, names.flatMap((name) => [name, `${name}Sync`]), (file) => use(verb, file));
}
before(children.ChildProcess.prototype, ["spawn"], ({ file, envPairs }) => started(file, envPairs));
before(children, ["spawnSync", "execSync", "execFileSync"], (program, ...rest) =>
  started(program, (rest.find((each) => each && each.env) || process).env.NODE_OPTIONS));
syncBuiltinESMExports();
