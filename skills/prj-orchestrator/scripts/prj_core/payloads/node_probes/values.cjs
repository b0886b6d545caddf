// Arguments as trees that can be varied and written out again. A leaf has `code`; the others have `items` or `entries`.
"use strict";
const { types } = require("util");

const MOST_NODES = 120;
const LONGEST_TEXT = 400;
const isName = (key) => /^[A-Za-z_$][\w$]*$/.test(key) && key !== "__proto__";
const quoted = (text) => JSON.stringify(text).replace(/[^ -~\xa1-\u2027\u2030-\ufdff]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, "0")}`);

function leaf(value) {
  if (typeof value === "string") return { type: "string", code: quoted(value), value };
  if (typeof value === "bigint") return { type: "bigint", code: `${value}n` };
  if (typeof value !== "number") return { type: value === null ? "null" : typeof value, code: String(value) };
  const code = Object.is(value, -0) ? "-0" : String(value);
  return Number.isFinite(value) ? { type: "number", code, value } : { type: code, code };
}

// Throws if the value cannot be written as source. `madeBy` returns the code for an object that the project built.
function treeOf(value, madeBy, budget = { nodes: MOST_NODES }) {
  const inner = (each) => treeOf(each, madeBy, budget);
  if (budget.nodes-- < 0 || typeof value === "symbol" || value?.length > LONGEST_TEXT) throw new RangeError("too much");
  if (Object(value) !== value) return leaf(value);
  const made = madeBy(value);
  if (made) return made;
  if (Array.isArray(value)) return { type: "array", items: Array.from(value, inner) };
  if (types.isSet(value)) return { type: "set", items: [...value].map(inner) };
  if (types.isMap(value)) return { type: "map", code: `new Map(${written(inner([...value]))})` };
  if (types.isDate(value)) return { type: "date", code: `new Date(${value.getTime()})` };
  if (types.isRegExp(value)) return { type: "regexp", code: String(value) };
  if (value instanceof URL) return { type: "url", code: `new URL(${quoted(value.href)})` };
  if (Buffer.isBuffer(value)) return { type: "buffer", code: `Buffer.from([${value.join(", ")}])` };
  if (types.isTypedArray(value)) return { type: "bytes", code: `new ${value.constructor.name}([${value.join(", ")}])` };
  if (typeof value === "function") {
    const code = globalThis[value.name] === value ? value.name : String(value).replace(/^\s*\/\/.*/gm, "").replace(/\s*\n\s*/g, " ");
    new Function(`(${code})`); // throws for a method, whose source is not an expression
    return { type: "function", code };
  }
  if (![null, Object.prototype].includes(Object.getPrototypeOf(value))) throw new TypeError("of an unknown class");
  return { type: "object", entries: Object.entries(value).map(([key, each]) => [key, inner(each)]) };
}

function written(tree) {
  if (tree.entries) {
    const key = (name) => (isName(name) ? name : name === "__proto__" ? `[${quoted(name)}]` : quoted(name));
    const entries = tree.entries.map(([name, each]) => `${key(name)}: ${written(each)}`);
    return entries.length ? `{ ${entries.join(", ")} }` : "{}";
  }
  if (!tree.items) return tree.code;
  const list = `[${tree.items.map(written).join(", ")}]`;
  return { set: `new Set(${list})`, iterator: `${list}.values()` }[tree.type] || list;
}

const childrenOf = (tree) => tree.entries || tree.items?.map((each) => ["[]", each]) || [];

function withChild(tree, index, child) {
  const put = (list, made) => list.flatMap((each, at) => (at !== index ? [each] : child ? [made(each)] : []));
  return tree.entries ? { ...tree, entries: put(tree.entries, ([key]) => [key, child]) } : { ...tree, items: put(tree.items, () => child) };
}

// Yields every node with its place, and a `put` function that returns the whole tree with that node replaced.
function* nodesOf(tree, place, put = (other) => other) {
  yield { tree, place, put };
  for (const [index, [key, child]] of childrenOf(tree).entries()) {
    yield* nodesOf(child, `${place}/${key}`, (other) => put(withChild(tree, index, other)));
  }
}

module.exports = { childrenOf, isName, leaf, nodesOf, quoted, treeOf, withChild, written };
