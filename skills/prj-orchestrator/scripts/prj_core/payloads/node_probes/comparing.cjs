// Runs calls on the base and the head, and decides which differences are worth reporting.
"use strict";
const { argumentsOf, programOf } = require("./calls.cjs");
const { Side } = require("./sides.cjs");

const LIMIT = 200; // milliseconds for one call
const PATIENCE = 5000; // extra milliseconds for a side that has yet to load
const GRAVITY = { crash: 0, hang: 1, refusal: 2, value: 3, acceptance: 4, mended: 5 };
const essence = ({ kind, text, aside }) => JSON.stringify([kind, text, aside || ""]);

function sortOf(base, head) {
  if (!base || !head || [base.kind, head.kind].includes("unusable") || essence(base) === essence(head)) return null;
  if (base.kind === "hangs" || base.is_accident) return head.kind === "returns" ? "mended" : null;
  if (head.kind === "hangs") return "hang";
  if (base.kind === "raises") return "acceptance";
  return head.is_accident ? "crash" : head.kind === "raises" ? "refusal" : "value";
}

class Comparer {
  constructor({ earlier, changes }, usage, timeLeft) {
    const watched = Object.fromEntries(changes.map(({ file, lines, near }) => [file, [...lines, ...near]]));
    Object.assign(this, { usage, timeLeft, base: new Side({ earlier }), head: new Side(), watched: new Side({ watched }) });
  }

  // Returns fewer outcomes than there are calls when time runs out or the side dies.
  async run(side, calls, { run = 0, milliseconds = 1000 } = {}) {
    if (!calls.length || this.timeLeft() <= 0) return [];
    const message = { verb: "run", programs: calls.map((call) => programOf(call)), run, limit: LIMIT, milliseconds };
    const patience = milliseconds + (side.isRunning ? 2 * LIMIT : PATIENCE);
    const outcomes = await side.ask({ ...message, mayHang: Boolean(side.mayHang) }, Math.min(patience, this.timeLeft()));
    if (outcomes || side.mayHang) return outcomes || [];
    side.mayHang = true;
    return this.run(side, calls, { run, milliseconds });
  }

  async differences(calls, options) {
    const base = await this.run(this.base, calls, options);
    const head = await this.run(this.head, calls.slice(0, base.length), options);
    const compared = calls.map((call, index) => ({ call, base: base[index], head: head[index], sort: sortOf(base[index], head[index]) }));
    return compared.filter((each) => each.sort).map((each) => ({ ...each, isUsual: this.usage.isUsual(each.call) }));
  }

  // Keeps the differences that recur with another clock and random seed, and whose arguments the base supports.
  async sound(found) {
    const again = await this.differences(found.map((each) => each.call), { run: 1 });
    const isSteady = (each) => again.some(({ call, base, head }) => call === each.call && essence(base) === essence(each.base) && essence(head) === essence(each.head));
    const kept = [];
    for (const each of found.filter(isSteady)) if (each.isUsual || (await this.#isFair(each))) kept.push(each);
    return kept;
  }

  // A result for a type that the function was never meant to take does not count, unless it is a new crash.
  async #isFair({ call, base, sort }) {
    const nodes = [...argumentsOf(call)];
    const iterator = nodes.find(({ tree }) => tree.type === "iterator");
    if (iterator) {
      const { tree, put } = iterator;
      const [ofList, ofNothing] = await this.run(this.base, [tree.items, []].map((items) => put({ type: "array", items })));
      return Boolean(ofNothing) && essence(ofList) === essence(base) && essence(ofNothing) !== essence(base);
    }
    const isStray = ({ tree, place }) => ["null", "undefined"].includes(tree.type) && !this.usage.samples(place).some((each) => each.type === tree.type);
    return sort === "crash" || (base.kind === "returns" && !nodes.some(isStray));
  }

  stop() {
    for (const side of [this.base, this.head, this.watched]) side.stop();
  }
}

module.exports = { Comparer, GRAVITY };
