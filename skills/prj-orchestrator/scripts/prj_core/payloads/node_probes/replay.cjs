// Runs each call in a fresh process, as if it had been pasted, then again with another clock and random seed.
"use strict";
const { Side } = require("./sides.cjs");
const programs = require("./job.json");

const LIMIT = 1000; // milliseconds for one call
const PATIENCE = 10_000; // milliseconds, including loading

async function outcomeOf(program, run) {
  const side = new Side();
  const [outcome] = (await side.ask({ verb: "run", programs: [program], run, limit: LIMIT }, PATIENCE)) || [];
  side.stop();
  const { reached, awaits, ...rest } = outcome || { kind: "unusable" };
  const isAwaited = program.split("\n").at(-1).startsWith("await ");
  return awaits && !isAwaited ? { kind: "returns", text: "a promise" } : rest;
}

(async () => {
  for (const run of [0, 1]) {
    const outcomes = [];
    for (const program of programs) outcomes.push(await outcomeOf(program, run));
    console.log(JSON.stringify(outcomes));
  }
})();
