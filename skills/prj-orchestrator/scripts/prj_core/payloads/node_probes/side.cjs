// A child process that runs the base's or the head's code. It answers its parent, which may kill it at any time.
"use strict";
const { programOf } = require("./calls.cjs");
const { install, root } = require("./loading.cjs");
const { leaveToChance, outcomeOf } = require("./outcomes.cjs");

const MOST_CALLS = 4000;
const send = process.send.bind(process);
let breakpoints;
let spent = []; // the breakpoints that have fired

const ANSWERS = {
  start({ earlier, watched }) {
    install(earlier);
    if (!watched) return;
    const found = (_, points) => points.filter((point) => point.location.type !== "return").forEach(breakpoints.arm);
    const listener = { found, reached: (point) => spent.push(point), other() {}, lost() {} };
    breakpoints = require("./breakpoints.cjs").watchLines(root, watched, listener);
    breakpoints.start();
  },

  async record({ file, milliseconds }) {
    const [calls, end] = [new Map(), performance.now() + milliseconds];
    const recorded = require("./recording.cjs").recorder((call) => calls.set(programOf(call), call));
    const isLate = () => performance.now() > end || calls.size > MOST_CALLS;
    leaveToChance(0);
    await require("./harness.cjs").runTests(`${root}/${file}`, recorded, isLate).catch(() => {});
    return [...calls.values()].slice(0, MOST_CALLS);
  },

  // Stops early when the time is up.
  async run({ programs, milliseconds, ...settings }) {
    const [outcomes, end] = [[], performance.now() + milliseconds];
    for (const program of programs) {
      if (outcomes.length && performance.now() > end) break;
      if (breakpoints) await outcomeOf(program.replace(/.*$/, "0"), settings); // lines run by loading do not count
      spent.splice(0).forEach((point) => breakpoints.arm(point));
      const outcome = await outcomeOf(program, settings);
      outcomes.push({ ...outcome, reached: [...new Set(spent.map(({ name, line }) => `${name}:${line}`))] });
    }
    return outcomes;
  },
};

process.on("message", async (message) => send({ answer: await ANSWERS[message.verb](message) }));
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
