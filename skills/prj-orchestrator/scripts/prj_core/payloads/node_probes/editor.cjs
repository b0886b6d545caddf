// Finds the places where a recorded call can be varied, and writes edited calls as code. It runs none of the project.
"use strict";
const { argumentsOf, nameOf, programOf, withArgs } = require("./calls.cjs");
const { hintsOf } = require("./hints.cjs");
const { scaled } = require("./scaling.cjs");
const { serve } = require("./serve.cjs");
const { Usage } = require("./usage.cjs");
const { childrenOf, leaf, withChild } = require("./values.cjs");

const MOST_SLOTS = 40;
const usage = new Usage();
let hints;
let state = 20240229;

// Picks from a fixed seed, so that the same job gives the same calls.
function some(items, count) {
  const rest = [...items];
  const take = () => rest.splice((state = (state * 48271) % 0x7fffffff) % rest.length, 1)[0];
  return rest.length > count ? Array.from({ length: count }, take) : rest;
}

// `controls` are the call with its iterator as a list, and as an empty list. They show whether the base reads iterators.
function described(call) {
  const nodes = [...argumentsOf(call)];
  const iterator = nodes.find(({ tree }) => tree.type === "iterator");
  const isStray = ({ tree, place }) => ["null", "undefined"].includes(tree.type) && !usage.samples(place).some((each) => each.type === tree.type);
  return {
    call,
    name: nameOf(call),
    script: programOf(call),
    isUsual: usage.isUsual(call),
    hasStrayNull: nodes.some(isStray),
    controls: iterator ? [iterator.tree.items, []].map((items) => programOf(iterator.put({ type: "array", items }))) : [],
  };
}

// The object with one more key: one that the tests pass in this place, or that the changed code reads from its options.
function withKeys(tree, place) {
  const known = usage.keys(place);
  const keys = new Set([...known.filter((key) => hints.words.includes(key)), ...hints.options, ...some(known, 8)]);
  return [...keys].flatMap((key) => {
    const samples = some(usage.samples(`${place}/${key}`), 3);
    const values = samples.length ? samples : [true, false, 0, 1, ...some(hints.strings, 2)].map(leaf);
    return values.map((value) => ({ ...tree, entries: [...tree.entries.filter(([own]) => own !== key), [key, value]] }));
  });
}

function otherTrees(tree, place) {
  const [children, isNested] = [childrenOf(tree), place.includes("/")];
  const moreItems = tree.items ? some(usage.samples(`${place}/[]`), 3) : [];
  if (tree.items && !moreItems.length) moreItems.push(leaf(1));
  return [
    ...some(usage.samples(place), 8),
    ...some([...children.keys()], 4).map((index) => withChild(tree, index, null)),
    ...(isNested ? [leaf(null), leaf(undefined), ...some(children, 2).map(([, child]) => child)] : []),
    ...(tree.entries ? withKeys(tree, place) : []),
    ...moreItems.flatMap((more) => [[...tree.items, more], [more, ...tree.items]].map((items) => ({ ...tree, items }))),
    ...(tree.type === "array" ? [{ ...tree, type: "iterator" }] : []),
  ];
}

function otherArguments(call, step) {
  const { args } = call.steps[step];
  const place = `${nameOf(call, step)}#${args.length}`;
  const options = args.at(-1)?.entries ? [] : withKeys({ type: "object", entries: [] }, place);
  const longer = [...some(usage.samples(place), 8), ...options].map((next) => [...args, next]);
  return args.length > 1 ? [...longer, args.slice(0, -1)] : longer;
}

// A slot's place is the index of a `node`, with an `entry` if it is that object's key, or the index of a `step`.
function slotsOf(call) {
  const nodes = some([...argumentsOf(call)].entries(), MOST_SLOTS);
  const values = nodes.map(([node, { tree, place }]) => ({
    place: { node },
    value: tree.type === "boolean" ? tree.code === "true" : tree.value,
    length: tree.items?.length ?? tree.entries?.length,
    isMapping: Boolean(tree.entries),
    isWhole: !place.includes("/"),
    samples: usage.samples(place).filter((each) => each.type === "string").map((each) => each.value),
    offers: otherTrees(tree, place),
  }));
  const keys = nodes.flatMap(([node, { tree }]) => (tree.entries || []).map(([value], entry) => ({ place: { node, entry }, value, isKey: true })));
  return [...values, ...some(keys, 1), ...call.steps.map((_, step) => ({ place: { step }, offers: otherArguments(call, step) }))];
}

// A change has an `offer`, the indexes of the `items` to keep, or a plain `value`.
function changed(call, { place: { node, entry }, offer, items, value }) {
  const { tree, put } = [...argumentsOf(call)][node];
  const withEntries = (entries) => put({ ...tree, entries: [...new Map(entries)] });
  if (entry !== undefined) return withEntries(tree.entries.map(([key, each], at) => [at === entry ? value : key, each]));
  if (!items) return put(offer || leaf(value));
  return tree.entries ? withEntries(items.map((at) => tree.entries[at])) : put({ ...tree, items: items.map((at) => tree.items[at]) });
}

// Later nodes go first, so that the indexes of the others still hold. A step's offer was made from the unchanged call.
function edited(call, changes) {
  const byNode = new Map(changes.filter(({ place }) => "node" in place).map((change) => [change.place.node, change]));
  const varied = [...byNode].sort(([a], [b]) => b - a).reduce((each, [, change]) => changed(each, change), call);
  const resized = changes.find(({ place }) => "step" in place);
  if (!resized) return varied;
  const { args } = varied.steps[resized.place.step];
  return withArgs(varied, resized.place.step, resized.offer.map((each, at) => args[at] || each));
}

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

function* shorter(call) {
  for (const [index, step] of call.steps.entries()) {
    if (step.isAside && index < call.steps.length - 1) yield { ...call, steps: call.steps.filter((each) => each !== step) };
    if (step.args.length > 1) yield withArgs(call, index, step.args.slice(0, -1));
  }
  for (const { tree, put } of argumentsOf(call)) for (const other of smallerTrees(tree)) yield put(other);
}

serve(({ changes }) => {
  hints = hintsOf(changes);
  return {
    learn({ calls, returned }, answer) {
      calls.filter((_, index) => returned[index]).forEach((call) => usage.learn(call));
      answer({ calls: calls.map(described), hints });
    },
    slots: ({ call }, answer) => answer(slotsOf(call)),
    edited: ({ call, edits }, answer) => answer(edits.map((each) => described(edited(call, each)))),
    scaled: ({ call, scale }, answer) => answer(scaled(call, scale)),
    shorter: ({ call }, answer) => answer([...shorter(call)].map(described)),
  };
});
