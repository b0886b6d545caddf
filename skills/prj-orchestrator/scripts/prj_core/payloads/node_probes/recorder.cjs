// Records the calls that tests make to a package's public API, and to the objects that it returns.
"use strict";
const path = require("path");
const { types } = require("util");
const { importOf, linesOf } = require("./calls.cjs");
const { entriesOf, load, packageOf, root } = require("./modules.cjs");
const { isName, treeOf } = require("./values.cjs");

const MOST_STEPS = 8;
const BUILT_IN = new Set([Object, Function, Array, Map, Set, Date, RegExp, Promise, Error, Buffer].map((each) => each.prototype));
const behind = new WeakMap(); // our proxy -> the real value, and the call that made it
const publicNames = new Map(); // a function or an object -> how a user imports it
const indexed = new Set();
const real = (value) => (behind.has(value) ? behind.get(value).value : value);

function nameFor(file, isMain, value) {
  const words = isMain ? String(packageOf(file).manifest.name).replace(/^@.*\//, "") : path.basename(file).split(".")[0];
  const name = [value?.name, words.replace(/[-.](\w)/g, (_, letter) => letter.toUpperCase())].find((each) => {
    try {
      return typeof each === "string" && isName(each) && !each.endsWith("_default") && !(each in globalThis) && new Function(`"use strict"; let ${each};`);
    } catch {} // a keyword
  });
  return name || "library";
}

// Indexes the package's public names. If it has no entry point, whatever its tests import counts as public.
async function index(tested) {
  const entries = entriesOf(tested);
  for (const file of (entries.length ? entries : [tested]).filter((each) => !indexed.has(each)).slice(0, 20)) {
    indexed.add(file);
    const { whole, isModule } = await load(file).catch(() => ({}));
    const offer = (value, start, keys) => {
      if (Object(value) !== value || publicNames.has(value) || keys.length > 2) return;
      publicNames.set(value, { ...start, keys });
      for (const key of Object.keys(value)) offer(value[key], start, [...keys, key]);
    };
    const start = (value) => ({ file: path.relative(root, file), name: nameFor(file, file === entries[0], value) });
    if (!isModule) offer(whole, start(whole), []);
    for (const exported of isModule ? Object.keys(whole).filter(isName) : []) {
      const own = start(whole[exported]);
      offer(whole[exported], { ...own, exported, name: exported === "default" ? own.name : exported }, []);
    }
  }
}

function madeBy(value) {
  const call = behind.get(value)?.made?.call;
  if (!behind.has(value)) return null;
  if (!call || linesOf(call).length > 1) throw new TypeError("it takes more than an expression");
  return { type: `made by ${call.name}`, code: linesOf(call)[0], imports: [importOf(call)] };
}

const hasMethods = (value) =>
  typeof value === "function" ||
  (Object(value) === value &&
    !types.isGeneratorObject(value) &&
    !types.isTypedArray(value) &&
    (!BUILT_IN.has(Object.getPrototypeOf(value) ?? Object.prototype) || Object.values(value).some((each) => typeof each === "function")));

// Wraps a value in a recording proxy. `made.call` built the object that `keys` start from, and gains a step per use.
function watched(value, made, keys, onCall) {
  function called(run, given, isNew) {
    const named = !made && publicNames.get(value);
    const before = made ? made.call : named && { ...named, steps: [] };
    let call = null;
    try {
      const step = { path: named ? named.keys : keys, args: given.map((each) => treeOf(each, madeBy)), isNew };
      if (before && before.steps.length < MOST_STEPS && !/^[_#]/.test(step.path.at(-1) || "")) {
        onCall((call = { ...before, steps: [...before.steps, step] }));
      }
    } catch {} // an argument cannot be written as source
    if (made) made.call = call && { ...call, steps: [...before.steps, { ...call.steps.at(-1), isAside: true }] };
    const result = run(given.map(real));
    return hasMethods(result) ? watched(result, { call }, [], onCall) : result;
  }
  // The target is empty, since a proxy must return a frozen target's properties unchanged.
  const proxy = new Proxy(typeof value === "function" ? function () {}.bind() : {}, {
    get(_, key) {
      const inner = value[key];
      const isInherited = typeof key === "symbol" || key === "prototype" || key in Function.prototype;
      if (isInherited && !(made && key === "toString")) return typeof inner === "function" && key !== "constructor" ? inner.bind(value) : inner;
      return hasMethods(inner) ? watched(inner, made, [...keys, key], onCall) : inner;
    },
    set: (_, key, inner) => (made && (made.call = null), Reflect.set(value, key, inner)),
    has: (_, key) => key in value,
    ownKeys: () => Reflect.ownKeys(value),
    getPrototypeOf: () => Object.getPrototypeOf(value),
    getOwnPropertyDescriptor(_, key) {
      const own = Object.getOwnPropertyDescriptor(value, key);
      return own && { enumerable: own.enumerable, configurable: true, get: () => proxy[key] };
    },
    apply: (_, self, given) => called((args) => Reflect.apply(value, real(self), args), given, false),
    construct: (_, given, target) => called((args) => Reflect.construct(value, args, real(target)), given, true),
  });
  behind.set(proxy, { value, made: keys.length ? null : made });
  return proxy;
}

exports.recorder = (onCall) => async (file) => {
  await index(file);
  const { names, whole } = await load(file);
  return { names: watched(names, null, [], onCall), whole: Object(whole) === whole ? watched(whole, null, [], onCall) : whole };
};
