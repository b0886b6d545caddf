// Renders a value as text, leaving out what a harmless change may alter: private fields, key and set order, stack
// traces.
"use strict";
const { inspect, types } = require("util");
const { isName, leaf, quoted } = require("./values.cjs");

const MOST_ITEMS = 200;

function shown(value, above = [], budget = { nodes: 2000 }) {
  if (typeof value === "string") return quoted(value.slice(0, 5000));
  if (Object(value) !== value) return leaf(value).code;
  if (typeof value === "function") return "[Function]";
  if (above.includes(value)) return "[Circular]";
  if (above.length > 12 || budget.nodes-- < 0) return "…";
  const inner = (each) => shown(each, [...above, value], budget);
  const list = (items, order = (each) => each) => {
    const taken = [];
    for (const each of items) if (taken.push(inner(each)) >= MOST_ITEMS) return `[${taken.join(", ")}, …]`;
    return `[${order(taken).join(", ")}]`;
  };
  const kind = Object.getPrototypeOf(value)?.constructor?.name;
  if (Array.isArray(value)) return list(value);
  if (types.isSet(value) || types.isMap(value)) return `${kind} ${list(value, (each) => each.sort())}`;
  if (value instanceof Error) return `${value.name}(${quoted(String(value.message))})`;
  if (value instanceof URL || value instanceof URLSearchParams) return `${kind}(${quoted(String(value))})`;
  if (types.isRegExp(value)) return `/…/${value.flags}`; // two spellings may match the same
  if (types.isDate(value) || types.isBoxedPrimitive(value)) return inspect(value);
  if (types.isTypedArray(value)) return `${kind} ${list(value)}`;
  if (typeof value.next === "function" && value[Symbol.iterator]) return `Iterator ${list(value)}`;
  const isInstance = kind && kind !== "Object";
  const keys = Object.keys(value).filter((key) => !(isInstance && /^[_$]/.test(key)));
  const entries = keys.sort().slice(0, MOST_ITEMS).map((key) => `${isName(key) ? key : quoted(key)}: ${inner(value[key])}`);
  const label = isInstance ? `${kind} ` : Object.getPrototypeOf(value) ? "" : "[null prototype] ";
  return label + (entries.length ? `{ ${entries.join(", ")} }` : "{}");
}

exports.shown = shown;
