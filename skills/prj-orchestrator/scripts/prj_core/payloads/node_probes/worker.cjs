// Runs the base's or the head's code. The search may kill this process at any time.
"use strict";
const { programOf } = require("./calls.cjs");
const { install, root } = require("./modules.cjs");
const { leaveToChance, outcomesOf } = require("./outcomes.cjs");
const { serve } = require("./serve.cjs");

const MOST_CALLS = 4000;

// Returns a function that lists the lines reached since its last call. A line that is only near a change gets one breakpoint.
function watch(changes) {
  const spent = []; // the breakpoints that have fired
  const watched = Object.fromEntries(changes.map(({ file, lines, near }) => [file, [...lines, ...near]]));
  function found(name, points) {
    const { lines } = changes.find(({ file }) => file === name);
    const stops = points.filter((point) => point.location.type !== "return");
    stops.filter(({ line }, index) => lines.includes(line) || line !== stops[index - 1]?.line).forEach(breakpoints.arm);
  }
  const breakpoints = require("./breakpoints.cjs").watchLines(root, watched, { found, reached: (point) => spent.push(point), other() {}, lost() {} });
  breakpoints.start();
  return () => {
    spent.forEach(breakpoints.arm);
    return [...new Set(spent.splice(0).map(({ name, line }) => `${name}:${line}`))];
  };
}

serve(({ earlier, changes, isReplay }) => {
  install(earlier);
  const reached = changes && watch(changes);

  return {
    async record({ file, seconds }, answer) {
      const [calls, end] = [new Map(), performance.now() + 1000 * seconds];
      const recorded = require("./recorder.cjs").recorder((call) => calls.set(programOf(call), call));
      const isLate = () => performance.now() > end || calls.size > MOST_CALLS;
      leaveToChance(0);
      await require("./harness.cjs").runTests(`${root}/${file}`, recorded, isLate).catch(() => {});
      answer([...calls].slice(0, MOST_CALLS));
    },

    // Only calls to public names are recorded.
    async hinted({ wanted }, answer) {
      const calls = [];
      const recorded = require("./recorder.cjs").recorder((call) => calls.push(call));
      for (const { file, name, args } of wanted) await recorded(`${root}/${file}`).then(({ names }) => names[name](...args)).catch(() => {});
      answer(calls);
    },

    async run({ scripts, options }, answer) {
      // A replay, which has one script, shows what a person who pastes it would see.
      const isLeftPending = (outcome) => isReplay && outcome.details?.awaits && !/\nawait .*$/.test(scripts[0]);
      for await (const outcomes of outcomesOf(scripts, options, reached)) {
        answer(...outcomes.map((outcome) => (isLeftPending(outcome) ? { kind: "returns", text: "a promise" } : outcome)));
      }
    },
  };
});
