// Makes variations of a call: random ones from a fixed seed, and smaller ones for shrinking.
"use strict";
const { argumentsOf, nameOf, withArgs } = require("./calls.cjs");
const { childrenOf, leaf, withChild } = require("./values.cjs");

const TEXTS = ["", " ", "a", "A", "0", "-1", "1.5", "é", "😀", "\n", ".", "/", "%", "a b"];
const NUMBERS = [0, 1, -1, 2, 0.5, -0.5, 10, 100, 1000];
const piecesOf = (text) => text.match(/[\p{L}]+|\d+|[^]/gu) || [];

exports.Varier = class {
  #state = 20240229;

  constructor(usage, hints) {
    Object.assign(this, { usage, hints });
  }

  below(count) {
    this.#state = (this.#state * 48271) % 0x7fffffff;
    return Math.floor((this.#state / 0x7fffffff) * count);
  }

  pick(...lists) {
    const filled = lists.filter((list) => list.length);
    const list = filled[this.below(filled.length)] || [];
    return list[this.below(list.length)];
  }

  varied(call, mostChanges) {
    for (let count = 1 + this.below(mostChanges); count--; ) {
      const nodes = [...argumentsOf(call)];
      const node = this.below(8) ? this.pick(nodes) : null;
      const other = node && this.#other(node);
      call = other ? node.put(other) : this.#withOtherCount(call);
    }
    return call;
  }

  #withOtherCount(call) {
    const index = this.below(call.steps.length);
    const { args } = call.steps[index];
    const takesOptions = this.hints.options.length && !args.at(-1)?.entries;
    const options = takesOptions ? [this.#withKey({ type: "object", entries: [] }, "")] : [];
    const next = this.pick(this.usage.samples(`${nameOf(call, index)}#${args.length}`), options);
    return withArgs(call, index, next && this.below(4) ? [...args, next] : args.slice(0, Math.max(1, args.length - 1)));
  }

  #other({ tree, place }) {
    if (!this.below(6)) return this.pick(this.usage.samples(place));
    if (place.includes("/") && !this.below(12)) return leaf(this.pick([null, undefined]));
    if (tree.type === "string") return leaf(this.#text(tree.value, place));
    if (tree.type === "number") return leaf(this.#number(tree.value));
    if (tree.type === "boolean") return leaf(tree.code !== "true");
    const children = childrenOf(tree);
    if (children.length && !this.below(4)) return withChild(tree, this.below(children.length), null);
    if (children.length && place.includes("/") && !this.below(5)) return this.pick(children)[1];
    if (tree.entries) return this.below(6) ? this.#withKey(tree, place) : this.#withOtherKey(tree);
    if (!tree.items) return this.pick(this.usage.samples(place));
    if (tree.type === "array" && !this.below(8)) return { ...tree, type: "iterator" };
    const { items } = tree;
    const more = this.pick(items, this.usage.samples(`${place}/[]`)) || leaf(1);
    return { ...tree, items: this.pick([[], items.slice(0, 1), [...items, more], [more, ...items], [...items].reverse()]) };
  }

  #withKey(tree, place) {
    const known = this.usage.keys(place);
    const key = this.pick(known, known.filter((each) => this.hints.words.includes(each)), this.hints.options);
    if (key === undefined) return tree;
    const samples = this.usage.samples(`${place}/${key}`);
    const value = this.pick(samples) || leaf(this.pick([true, false], [true, 0, 1], this.hints.strings));
    return { ...tree, entries: [...tree.entries.filter(([own]) => own !== key), [key, value]] };
  }

  #withOtherKey(tree) {
    const at = this.below(tree.entries.length);
    const entries = tree.entries.map(([key, value], index) => [index === at ? this.#text(key, "") : key, value]);
    return { ...tree, entries: [...new Map(entries)] };
  }

  #number(value) {
    const near = [value + 1, value - 1, -value, value * 2, value / 2, value * 10];
    return this.pick(NUMBERS, near, this.hints.numbers);
  }

  #text(text, place) {
    const pieces = piecesOf(text);
    const sample = this.pick(this.usage.samples(place).filter((each) => each.type === "string"))?.value || "";
    const piece = this.pick(TEXTS, this.hints.strings, this.hints.strings, pieces, piecesOf(sample));
    const at = this.below(pieces.length + 1);
    const put = (count, ...others) => [...pieces.slice(0, at), ...others, ...pieces.slice(at + count)].join("");
    const changed = /^\d+$/.test(pieces[at]) ? String(this.#number(Number(pieces[at]))) : pieces[at]?.toUpperCase();
    const cuts = [pieces.slice(0, at).join(""), pieces.slice(at).join(""), put(1)];
    return this.pick([piece, piece + text, text + piece], [put(0, piece), put(1, piece), put(1, changed)], cuts).slice(0, 400);
  }
};

function* smallerTrees(tree) {
  const children = childrenOf(tree);
  if (children.length > 3 && tree.items) yield { ...tree, items: tree.items.slice(0, children.length >> 1) };
  for (const index of children.keys()) yield withChild(tree, index, null);
  if (tree.type === "number") yield* [0, 1, Math.trunc(tree.value), Math.trunc(tree.value / 10)].map(leaf);
  if (tree.type !== "string") return;
  const characters = [...tree.value];
  for (let size = characters.length; size; size >>= 1) {
    for (let at = 0; at < characters.length; at += size) yield leaf([...characters.slice(0, at), ...characters.slice(at + size)].join(""));
  }
}

exports.smaller = function* (call) {
  for (const [index, step] of call.steps.entries()) {
    if (step.isAside && index < call.steps.length - 1) yield { ...call, steps: call.steps.filter((each) => each !== step) };
    if (step.args.length > 1) yield withArgs(call, index, step.args.slice(0, -1));
  }
  for (const { tree, put } of argumentsOf(call)) for (const other of smallerTrees(tree)) yield put(other);
};
