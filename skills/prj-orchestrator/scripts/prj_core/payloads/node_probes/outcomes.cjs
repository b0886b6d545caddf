// Runs one pasteable program and describes its outcome. Both the search and the replay use this.
"use strict";
const path = require("path");
const { format } = require("util");
const vm = require("vm");
const { isOwn, load, root } = require("./loading.cjs");
const { shown } = require("./showing.cjs");
const { quoted } = require("./values.cjs");

const IMPORT = /^(?:import (\{ )?([\w$]+)(?: \})? from (".*");|const ([\w$]+) = require\((".*")\);)$/;
const CALL = "the-call";
const UNUSABLE = { kind: "unusable" }; // a bad call, or one stuck waiting: it says nothing about the project
const { setTimeout, clearTimeout } = globalThis;
const constructed = new WeakSet();
const modules = new Map();
const chance = { state: 1, now: 0 };
let aside = "";

// The engine's own errors bypass these constructors, so wrapping them tells a crash from a deliberate `throw`.
const NATIVE = ["TypeError", "RangeError", "ReferenceError", "SyntaxError", "URIError"].map((name) => {
  const noted = (error) => (constructed.add(error), error);
  const { prototype } = globalThis[name];
  prototype.constructor = globalThis[name] = new Proxy(globalThis[name], {
    construct: (...given) => noted(Reflect.construct(...given)),
    apply: (...given) => noted(Reflect.apply(...given)),
  });
  return prototype;
});
Error.stackTraceLimit = 40;

Math.random = () => (chance.state = (chance.state * 48271) % 0x7fffffff) / 0x7fffffff;
Date.now = () => chance.now++;
Date.prototype.constructor = globalThis.Date = new Proxy(Date, {
  construct: (Real, given, target) => Reflect.construct(Real, given.length ? given : [Date.now()], target),
});
for (const [method, verb] of Object.entries({ log: "prints", info: "prints", warn: "warns", error: "warns" })) {
  console[method] = (...given) => (aside ||= `${verb} ${quoted(format(...given).split("\n")[0].slice(0, 200))}`);
}
process.exit = () => {
  throw Object.assign(new Error(), { name: "an exit of the process" });
};
process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});

// Seeds the fake clock and Math.random, so that runs with the same number see the same values.
function leaveToChance(run) {
  Object.assign(chance, { state: 123456789 + run * 987654321, now: 1.75e12 + run * 34_567_891_234 });
  aside = "";
}

function raised(error) {
  if (!(error instanceof Error)) return { kind: "raises", text: shown(error), aside };
  const isNative = NATIVE.includes(Object.getPrototypeOf(error)) && !constructed.has(error);
  const frames = String(error.stack).split("\n").filter((line) => /^\s+at /.test(line));
  const files = frames.map((line) => /(the-call|\/[^():]+):\d+:\d+\)?$/.exec(line)?.[1].replace(/^\/+/, "/")).filter(Boolean);
  const places = files.filter((file) => file === CALL || decodeURIComponent(file).startsWith(root)).map(decodeURIComponent);
  if (isNative && (places[0] === CALL || places[0]?.startsWith(__dirname))) return UNUSABLE;
  const isAccident = isNative && places.some(isOwn);
  return { kind: "raises", text: String(error.name), message: String(error.message).slice(0, 300), is_accident: isAccident, aside };
}

async function compiled(program) {
  const lines = program.split("\n");
  const bound = new Map();
  for (let match; (match = IMPORT.exec(lines[0])); lines.shift()) {
    const file = path.join(root, JSON.parse(match[3] || match[5]));
    if (!modules.has(file)) modules.set(file, load(file));
    const { names, whole } = await modules.get(file);
    bound.set(match[2] || match[4], match[4] ? whole : names[match[1] ? match[2] : "default"]);
  }
  const last = lines.pop().replace(/^await /, "");
  const body = `"use strict";\n${lines.join("\n")}\nreturn ${last};`;
  return vm.compileFunction(body, [...bound.keys()], { filename: CALL }).bind(null, ...bound.values());
}

const cell = vm.createContext({});
const runCell = new vm.Script("run()");

// Throws ERR_SCRIPT_EXECUTION_TIMEOUT, even from an infinite loop. The timeout costs a thread; 0 turns it off.
function within(milliseconds, run) {
  if (!milliseconds) return run();
  cell.run = run;
  return runCell.runInContext(cell, { timeout: milliseconds, displayErrors: false });
}

async function settled(promise, milliseconds) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds, UNUSABLE)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

async function outcomeOf(program, { run, limit: milliseconds, mayHang = true }) {
  leaveToChance(run);
  const call = await compiled(program).catch(() => null);
  if (!call) return UNUSABLE;
  leaveToChance(run);
  const returned = (value) => ({ kind: "returns", text: shown(value), aside });
  const started = process.cpuUsage();
  try {
    const outcome = within(mayHang ? milliseconds : 0, () => {
      const value = call();
      return typeof value?.then === "function" ? Promise.resolve(value) : returned(value);
    });
    if (!(outcome instanceof Promise)) return outcome;
    return { ...(await settled(outcome.then(returned).catch(raised), milliseconds)), awaits: true };
  } catch (error) {
    if (error?.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") return raised(error);
    const wasBusy = process.cpuUsage(started).user / 1000 > milliseconds / 5; // rather than blocked or starved of CPU
    return wasBusy ? { kind: "hangs" } : UNUSABLE;
  }
}

module.exports = { UNUSABLE, leaveToChance, outcomeOf, settled, within };
