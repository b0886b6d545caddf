// Transpiles TypeScript and JSX to CommonJS, with whichever transpiler the project has installed.
"use strict";
const { createHash } = require("crypto");
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");

const CARRIERS = ["tsx", "vite", "vitest", "tsup", "unbuild", "jest"]; // these depend on a transpiler

function installed(name, from, depth = 2) {
  const find = createRequire(from);
  try {
    return find(name);
  } catch {}
  for (const carrier of depth ? CARRIERS : []) {
    try {
      const found = installed(name, find.resolve(`${carrier}/package.json`), depth - 1);
      if (found) return found;
    } catch {}
  }
  return null;
}

function withTypeScript(text, file) {
  const ts = installed("typescript", file, 0);
  if (!ts?.transpileModule) return null;
  const settings = ts.findConfigFile(path.dirname(file), ts.sys.fileExists);
  const host = { ...ts.sys, readDirectory: () => [], onUnRecoverableConfigFileDiagnostic() {} };
  const own = (settings && ts.getParsedCommandLineOfConfigFile(settings, {}, host)?.options) || {};
  const { target = "es2020", jsx, experimentalDecorators, useDefineForClassFields } = own;
  const compilerOptions = { target, jsx, experimentalDecorators, useDefineForClassFields, module: "commonjs" };
  Object.assign(compilerOptions, { esModuleInterop: true, inlineSourceMap: true });
  return ts.transpileModule(text, { fileName: file.replace(/\.m([jt]s)$/, ".$1"), compilerOptions }).outputText;
}

function withEsbuild(text, file) {
  const loader = /\.[cm]?ts$/.test(file) ? "ts" : file.endsWith(".tsx") ? "tsx" : "jsx";
  const options = { loader, format: "cjs", target: `node${process.versions.node}`, sourcemap: "inline", sourcefile: file };
  return installed("esbuild", file)?.transformSync(text, options).code;
}

function withBabel(text, file) {
  const options = { filename: file, sourceMaps: "inline", envName: "test", caller: { name: "probe" } };
  return installed("@babel/core", file)?.transformSync(text, options).code;
}

// The result is cached on disk, since loading a transpiler takes longer than everything else that a process does here.
exports.toCommonJs = (text, file) => {
  const kept = path.join(__dirname, `${createHash("sha256").update(`${file}\0${text}`).digest("hex")}.txt`);
  if (fs.existsSync(kept)) return fs.readFileSync(kept, "utf8");
  const code = withEsbuild(text, file) ?? withTypeScript(text, file) ?? withBabel(text, file);
  if (typeof code !== "string") return text; // node itself may be able to read it
  fs.writeFileSync(`${kept}.${process.pid}`, code);
  fs.renameSync(`${kept}.${process.pid}`, kept);
  return code;
};
