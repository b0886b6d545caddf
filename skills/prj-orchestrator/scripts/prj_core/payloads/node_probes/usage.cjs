// Learns what the tests pass for each argument of each function, to tell which calls use the project's usual types.
"use strict";
const { argumentsOf, nameOf } = require("./calls.cjs");
const { written } = require("./values.cjs");

const MOST_SAMPLES = 60;

exports.Usage = class {
  #places = new Map();
  #fewest = new Map(); // function -> the fewest arguments that it was called with

  // Pass only calls that returned: a test of bad input says nothing about the accepted types.
  learn(call) {
    call.steps.forEach(({ args }, index) => {
      const name = nameOf(call, index);
      this.#fewest.set(name, Math.min(args.length, this.#fewest.get(name) ?? Infinity));
    });
    for (const { tree, place } of argumentsOf(call)) {
      if (!this.#places.has(place)) this.#places.set(place, { types: new Set(), samples: new Map(), keys: new Set() });
      const seen = this.#places.get(place);
      seen.types.add(tree.type);
      if (seen.samples.size < MOST_SAMPLES) seen.samples.set(written(tree), tree);
      if (!tree.entries) continue;
      const keys = tree.entries.map(([key]) => key);
      keys.forEach((key) => seen.keys.add(key));
      seen.always = (seen.always || keys).filter((key) => keys.includes(key));
    }
  }

  samples(place) {
    return [...(this.#places.get(place)?.samples.values() || [])];
  }

  keys(place) {
    return [...(this.#places.get(place)?.keys || [])];
  }

  isUsual(call) {
    const hasEnough = call.steps.every(({ args }, index) => args.length >= this.#fewest.get(nameOf(call, index)));
    const fits = ({ tree, place }) => {
      const seen = this.#places.get(place);
      return seen?.types.has(tree.type) && (!tree.entries || seen.always.every((key) => tree.entries.some(([own]) => own === key)));
    };
    return hasEnough && [...argumentsOf(call)].every(fits);
  }
};
