// Runs pasteable programs and describes their outcomes. See `Outcome` in probe_search/trials.py.
"use strict";
const path = require("path");
const { format } = require("util");
const vm = require("vm");
const { isOwn, load, root } = require("./modules.cjs");
const { shown } = require("./display.cjs");
const { LARGE, secondsFor } = require("./scaling.cjs");
const { quoted } = require("./values.cjs");

const IMPORT = /^(?:import (\{ )?([\w$]+)(?: \})? from (".*");|const ([\w$]+) = require\((".*")\);)$/;
const CALL = "the-call";
const LOST = { kind: "lost" }; // a bad call, or one stuck waiting: it says nothing about the project
const SHARED_MILLISECONDS = 20;
const MOST_STUCK = 3; // in one batch, after which the rest is skipped
const secondsSince = (usage) => process.cpuUsage(usage).user / 1e6;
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
  if (isNative && (places[0] === CALL || places[0]?.startsWith(__dirname))) return LOST;
  const site = /[^(\s]+(?=\)?$)/.exec(frames.find((line) => line.includes(root) && !line.includes("node_modules")) || "")?.[0] || "";
  const isAccident = isNative && places.some(isOwn);
  return { kind: "raises", text: String(error.name), message: String(error.message).slice(0, 300), is_accident: isAccident, aside, site };
}

// Returns a function that builds any enlarged arguments, and returns a function that makes the call.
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
  const given = lines.splice(0, lines.findLastIndex((line) => line.startsWith(LARGE)) + 1);
  const body = `"use strict";\n${given.join("\n")}\nreturn () => {\n${lines.join("\n")}\nreturn ${last};\n};`;
  return vm.compileFunction(body, [...bound.keys()], { filename: CALL }).bind(null, ...bound.values());
}

const cell = vm.createContext({});
const runCell = new vm.Script("run()");

// Throws ERR_SCRIPT_EXECUTION_TIMEOUT, even from an infinite loop.
function within(milliseconds, run) {
  cell.run = run;
  return runCell.runInContext(cell, { timeout: milliseconds, displayErrors: false });
}

// Resolves to undefined if the promise takes too long.
async function settled(promise, milliseconds) {
  let timer;
  const late = new Promise((resolve) => (timer = setTimeout(resolve, milliseconds)));
  return Promise.race([promise, late]).finally(() => clearTimeout(timer));
}

// Returns the outcome or, if the call gives a promise, a promise of it.
function outcomeOf(prepare, { salt, seconds, is_timed: isTimed }) {
  if (!prepare) return LOST;
  leaveToChance(salt);
  const [usage, started] = [process.cpuUsage(), performance.now()];
  // CPU time includes the engine's other threads, and wall time includes waiting, so the lesser is nearer the truth.
  const timed = (outcome) => ({ seconds: Math.min(secondsSince(usage), (performance.now() - started) / 1000), ...outcome });
  const returned = (value) => ({ kind: "returns", text: shown(value), aside });
  try {
    const value = prepare()();
    if (isTimed && typeof value?.then === "function") return LOST; // most of its work may be yet to come
    if (isTimed) return { ...returned(value), seconds: secondsSince(usage) > seconds / 4 ? timed().seconds : secondsFor(prepare) };
    if (typeof value?.then !== "function") return timed(returned(value));
    const result = settled(Promise.resolve(value).then(returned).catch(raised), 1000 * seconds);
    return result.then((outcome = { ...LOST, seconds }) => timed({ ...outcome, details: { awaits: true } }));
  } catch (error) {
    return timed(raised(error));
  }
}

// Yields the programs' outcomes, several at a time: each time limit costs a thread, so quick calls share one.
// `reached` returns the lines that have run since it was last called.
async function* outcomesOf(programs, options, reached = () => []) {
  const calls = [];
  leaveToChance(options.salt);
  for (const program of programs) calls.push(await compiled(program).catch(() => null));
  reached(); // lines run by loading do not count
  let stuck = 0;
  while (calls.length && stuck < MOST_STUCK) {
    const [outcomes, started, end] = [[], process.cpuUsage(), performance.now() + SHARED_MILLISECONDS];
    let last;
    try {
      within(1000 * options.seconds + SHARED_MILLISECONDS, () => {
        last = outcomeOf(calls[0], options);
        while (outcomes.length + 1 < calls.length && !(last instanceof Promise) && performance.now() < end) {
          outcomes.push({ ...last, hits: reached() });
          last = outcomeOf(calls[outcomes.length], options);
        }
      });
    } catch {
      const wasBusy = secondsSince(started) > options.seconds / 5; // rather than blocked, or starved of CPU
      last = { kind: wasBusy ? "hangs" : LOST.kind, seconds: options.seconds };
    }
    outcomes.push({ ...(await last), hits: reached() });
    stuck += outcomes.at(-1).seconds >= options.seconds;
    calls.splice(0, outcomes.length);
    yield outcomes;
  }
  yield calls.map(() => LOST);
}

module.exports = { leaveToChance, outcomesOf, settled, within };
