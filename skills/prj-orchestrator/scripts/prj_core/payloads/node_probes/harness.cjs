// Runs a test file to record its calls. Test runners and assertions are replaced by stubs that only run their
// callbacks.
"use strict";
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const vm = require("vm");
const { MODULE_SYNTAX, TYPED, entriesOf, fileAt, isNativeModule, isOwn, load, packageOf, root, sourceAt } = require("./modules.cjs");
const { settled, within } = require("./outcomes.cjs");
const { toCommonJs } = require("./transpile.cjs");
const { isTest } = require("./unseen.cjs");

const RUNNERS = /^((node:)?assert(\/strict)?|node:test|bun:test|vitest|@jest\/globals|tape|tap|ava|uvu(\/assert)?|mocha|chai|expect|should|@hapi\/(lab|code))$/;
const GLOBALS = "describe context suite it test specify expect assert jest vi before after beforeAll afterAll beforeEach afterEach";
const IMPORT = /^import\s+(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)\s*|(\{[^}]*\})\s*)?(?:from\s*)?(["'][^"'\n]+["']);?/gm;
const FOR_A_TEST = 300; // milliseconds
let waiting = [];
let setups = [];

// One stub that serves as `this`, `t` and `done`. `rows` is the table that was passed to `each`.
function standIn(name = "", rows = null) {
  const called = (given) => {
    if (/^(each|for)$/.test(name)) return standIn("test", Array.isArray(given[0]) ? given[0] : []);
    if (/^(skip|todo|fn|mock|spyOn)$/.test(name)) return standIn(name);
    for (const callback of given.filter((each) => typeof each === "function" && !each.isStandIn)) {
      if (/^(before|after)Each$/.test(name)) setups.push(callback);
      else if (rows) for (const row of rows) waiting.push({ setups, run: () => callback(...(Array.isArray(row) ? row : [row])) });
      else if (!/^after/.test(name)) waiting.push({ setups, run: () => callback.call(standIn(), standIn()) });
    }
    return standIn();
  };
  const fixed = { then: undefined, isStandIn: true, __esModule: true, [Symbol.toPrimitive]: () => "" };
  return new Proxy(function () {}, {
    get: (_, key) => (Object.hasOwn(fixed, key) ? fixed[key] : typeof key === "symbol" ? undefined : standIn(key)),
    apply: (_, self, given) => called(given),
    construct: () => standIn(),
  });
}

// Transpiled imports copy only a module's own keys, so the stub needs one for every word in the file.
function runnerFor(text) {
  const words = new Set([...text.match(/[A-Za-z]\w*/g), "default"].filter((word) => !(word in function () {}) && word !== "then"));
  const runner = (...given) => standIn()(...given);
  return Object.assign(runner, Object.fromEntries([...words].map((word) => [word, standIn(word)])), { __esModule: true });
}

function withoutImports(text) {
  const bound = (_, first, all, some, from) => {
    const names = [first && `{ default: ${first} }`, all, some?.replace(/\s+as\s+/g, ": ")].filter(Boolean);
    return names.map((each) => `const ${each} = await prjImport(${from});`).join(" ");
  };
  return text.replace(IMPORT, bound).replace(/^export (default )?/gm, "").replace(/\bimport\.meta\b/g, "prjMeta");
}

// `recorded(file)` returns the proxies that the tests get in place of a module's exports.
async function runFile(file, recorded) {
  const text = fs.readFileSync(file, "utf8");
  const isNative = isNativeModule(file);
  const needsTranspiling = !isNative && (TYPED.includes(path.extname(file)) || MODULE_SYNTAX.test(text));
  const required = createRequire(file);
  const ownFile = (specifier) => {
    if (specifier === packageOf(file).manifest.name) return entriesOf(file)[0];
    if (!specifier.startsWith(".")) return null;
    const place = path.resolve(file, "..", specifier);
    const isPackage = fs.existsSync(path.join(place, "package.json"));
    const found = (isPackage && entriesOf(path.join(place, "package.json"))[0]) || sourceAt(place) || fileAt(place);
    return found && isOwn(found) && !found.endsWith(".json") && !isTest(path.relative(root, found)) ? found : null;
  };
  const code = isNative ? withoutImports(text) : needsTranspiling ? toCommonJs(text, file) : text;
  const loaded = new Map();
  for (const [, specifier] of code.matchAll(/\b(?:require|prjImport)\(["']([^"'\n]+)["']\)/g)) {
    const own = ownFile(specifier);
    if (own) loaded.set(specifier, await recorded(own).catch(() => undefined));
  }
  const given = {
    ...(isNative ? {} : { module: { exports: {} }, exports: {}, __dirname: path.dirname(file), __filename: file }),
    require: Object.assign((name) => (RUNNERS.test(name) ? runnerFor(text) : (loaded.get(name)?.whole ?? required(name))), required),
    prjMeta: { url: pathToFileURL(file).href, dirname: path.dirname(file) },
    async prjImport(name) {
      if (RUNNERS.test(name)) return standIn();
      return loaded.get(name)?.names ?? (name.startsWith("node:") ? import(name) : importFrom(file, name));
    },
  };
  const main = vm.compileFunction(`return async function () {${code.replace(/^#!.*/, "")}\n}`, Object.keys(given));
  waiting = [{ setups: [], run: main(...Object.values(given)) }];
}

const importFrom = (file, name) => load(createRequire(file).resolve(name)).then((each) => each.names, () => import(name));

exports.runTests = async (file, recorded, isLate) => {
  for (const name of GLOBALS.split(" ")) globalThis[name] = standIn(name);
  await runFile(file, recorded);
  while (waiting.length && !isLate()) {
    const [next, ...rest] = waiting;
    [waiting, setups] = [[], [...next.setups]];
    for (const run of [...next.setups, next.run]) {
      try {
        await settled(within(FOR_A_TEST, () => run.call(standIn(), standIn())), rest.length ? FOR_A_TEST : 10 * FOR_A_TEST);
      } catch {} // the calls made before the error still count
    }
    waiting.push(...rest);
  }
};
