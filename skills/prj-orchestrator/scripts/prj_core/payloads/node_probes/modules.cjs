// Loads the project's modules (CommonJS, ESM, TypeScript or JSX), optionally in the base's version.
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { pathToFileURL } = require("url");
const { toCommonJs } = require("./transpile.cjs");

const root = fs.realpathSync(".");
const TYPED = [".ts", ".tsx", ".mts", ".cts", ".jsx"];
const MODULE_SYNTAX = /^(import[\s{*"']|export[\s{*])/m;
const ENDINGS = ["", ".js", ".mjs", ".cjs", ...TYPED].flatMap((ending) => [ending, `/index${ending || ".js"}`]);
const isFile = (file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile();
const isOwn = (file) => file.startsWith(root + path.sep) && !/\/(node_modules|\.prj-\w+)\//.test(file.slice(root.length));

function packageOf(file) {
  for (let folder = path.dirname(file); folder.startsWith(root); folder = path.dirname(folder)) {
    const manifest = path.join(folder, "package.json");
    if (isFile(manifest)) return { folder, manifest: JSON.parse(fs.readFileSync(manifest, "utf8")) };
  }
  return { folder: root, manifest: {} };
}

const isNativeModule = (file) => file.endsWith(".mjs") || (file.endsWith(".js") && packageOf(file).manifest.type === "module");

function fileAt(place) {
  const stem = place.replace(/\.[cm]?jsx?$/, "");
  try {
    return [...ENDINGS.map((ending) => place + ending), ...TYPED.map((ending) => stem + ending)].map(path.normalize).find(isFile);
  } catch {} // a parent in the path is a file
}

// Prefers the source to a built file, since both sides would see the head's build.
function sourceAt(place) {
  const source = path.relative(root, place).replace(/(^|\/)(dist|build|lib|out)(\/(cjs|esm|commonjs|src))?(\/|$)/, "$1src/");
  return fileAt(path.join(root, source.replace(/\.[cm]js$/, ""))) || fileAt(place);
}

// Returns the entry points of the package that holds `file`, the main one first.
function entriesOf(file) {
  const { folder, manifest } = packageOf(file);
  const leaves = (value) => (typeof value === "string" ? [value] : Object.values(value || {}).flatMap(leaves));
  const named = [...leaves(manifest.exports?.["."]), ...leaves(manifest.exports), ...leaves(manifest.main)];
  const code = named.filter((each) => !/\*|\.json$|\.d\.[cm]?ts$/.test(each));
  const found = [...code, ...(code.length ? [] : ["index", "src/index"])].map((each) => sourceAt(path.join(folder, each)));
  return [...new Set(found.filter(Boolean))];
}

// Hooks module loading. `earlier` maps paths to the base's text, which is loaded in place of what is on disk.
function install(earlier = {}) {
  const texts = new Map(Object.entries(earlier).map(([name, text]) => [path.join(root, name), text]));
  for (const [file, text] of texts) {
    if (isFile(file)) continue; // else the PR deleted it, and the base's other files may need it
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, text);
  }
  const plain = Module._extensions[".js"];
  for (const ending of [".js", ...TYPED]) {
    Module._extensions[ending] = (module, file) => {
      if (!isOwn(file)) return plain(module, file);
      const text = texts.get(file) ?? fs.readFileSync(file, "utf8");
      module._compile(ending !== ".js" || MODULE_SYNTAX.test(text) ? toCommonJs(text, file) : text, file);
    };
  }
  const resolve = Module._resolveFilename;
  Module._resolveFilename = function (specifier, parent, ...rest) {
    try {
      return resolve.call(this, specifier, parent, ...rest);
    } catch (error) {
      const found = specifier.startsWith(".") && parent?.filename && fileAt(path.resolve(parent.filename, "..", specifier));
      if (found) return found;
      throw error;
    }
  };
  const modules = [...texts].filter(([file]) => isNativeModule(file)).map(([file, text]) => [pathToFileURL(file), text]);
  if (!modules.length) return;
  const hook = `const texts = new Map(${JSON.stringify(modules)});
export const load = (url, context, next) =>
  texts.has(url) ? { format: "module", source: texts.get(url), shortCircuit: true } : next(url, context);`;
  Module.register(`data:text/javascript,${encodeURIComponent(hook)}`);
}

// Returns what `import` would give as `names`, and what `require` would give as `whole`.
async function load(file) {
  if (isNativeModule(file)) {
    const names = await import(pathToFileURL(file));
    return { names, whole: names, isModule: true };
  }
  const whole = require(file);
  const isModule = TYPED.includes(path.extname(file)) || MODULE_SYNTAX.test(fs.readFileSync(file, "utf8"));
  return { names: whole?.__esModule ? whole : { ...whole, default: whole }, whole, isModule: isModule && whole?.__esModule };
}

module.exports = { MODULE_SYNTAX, TYPED, entriesOf, fileAt, install, isNativeModule, isOwn, load, packageOf, root, sourceAt };
