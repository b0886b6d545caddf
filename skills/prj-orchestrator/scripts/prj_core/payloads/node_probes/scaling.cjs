// Enlarges a call's arguments, and times the call without the lines that build them.
"use strict";
const { argumentsOf, programOf } = require("./calls.cjs");
const { quoted, written } = require("./values.cjs");

const LARGE = "const large";
const MOST_ARGUMENTS = 3;
const MOST_REPEATS = 1024;
const ENOUGH_SECONDS = 0.002;
const LEAST_BATCHES = 3; // garbage collection or a busy machine may slow any one of them
const WARM_UP_SECONDS = 0.01; // the engine compiles a function only once it has been busy

// Returns source for a larger value, or nothing. Its items differ where they can, as repeats hide a slow lookup.
function enlarged(tree, scale) {
  const [source, each] = [written(tree), (items) => `Array.from({ length: ${scale} }, (_, n) => ${items}).flat()`];
  if (tree.type === "number") return Number.isInteger(tree.value) && tree.value > 0 && `${source} * ${scale}`;
  if (tree.type === "string" && tree.value.includes(" ")) return `${each(`${source}.split(" ").map((word) => word + n)`)}.join(" ")`;
  if (tree.type === "string") return tree.value && `${quoted(tree.value)}.repeat(${scale})`;
  if (tree.entries?.length) return `Object.fromEntries(${each(`Object.entries(${source}).map(([key, each]) => [key + (n || ""), each])`)})`;
  if (tree.type !== "array" || !tree.items.length) return "";
  const values = tree.items.map(({ value }) => value);
  const areAll = (type) => tree.items.every((item) => item.type === type);
  const step = areAll("number") ? `n * ${Math.ceil(Math.max(...values) - Math.min(...values)) + 1}` : areAll("string") && "n";
  return each(step ? `${source}.map((each) => each + ${step})` : source);
}

// Returns the call's program with each argument enlarged in turn, and then with all of its arrays enlarged.
function scaled(call, scale) {
  const whole = (each) => [...argumentsOf(each)].filter(({ place }) => !place.includes("/"));
  const trees = whole(call).map(({ tree }) => tree);
  const indexes = [...trees.keys()].filter((at) => enlarged(trees[at], scale)).slice(0, MOST_ARGUMENTS);
  const arrays = indexes.filter((at) => trees[at].items);
  return [...indexes.map((at) => [at]), ...(arrays.length > 1 ? [arrays] : [])].map((chosen) => {
    const named = chosen.reduce((each, at, number) => whole(each)[at].put({ code: `large${number || ""}` }), call);
    const made = chosen.map((at, number) => `${LARGE}${number || ""} = ${enlarged(trees[at], scale)};`);
    return programOf(named, made);
  });
}

// `prepare` builds the arguments, and returns a function that makes the call. Returns the CPU time of one call.
function secondsFor(prepare) {
  const warm = performance.now() + 1000 * WARM_UP_SECONDS;
  const measured = [];
  for (let repeats = 1; ; ) {
    const began = performance.now();
    const calls = Array.from({ length: repeats }, prepare);
    const [usage, started] = [process.cpuUsage(), performance.now()];
    calls.map((call) => call());
    const { user, system } = process.cpuUsage(usage);
    // CPU time includes the engine's other threads, and wall time includes waiting, so the lesser is nearer the truth.
    const seconds = Math.min((user + system) / 1e6, (performance.now() - started) / 1000);
    const isEnough = seconds > ENOUGH_SECONDS || repeats >= MOST_REPEATS || started - began > 1000 * ENOUGH_SECONDS;
    if (isEnough) measured.push(seconds / repeats);
    else repeats *= 4;
    const isSure = measured.length >= LEAST_BATCHES || seconds > 10 * ENOUGH_SECONDS;
    if (isSure && performance.now() > warm) return Math.min(...measured);
  }
}

module.exports = { LARGE, scaled, secondsFor };
