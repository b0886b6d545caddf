// Parses and imports files, each in a process of its own.
// For each file it prints `[path, outcome, line, message, missing package]`. See review/loading.py for the outcomes.
"use strict";
const { spawnSync } = require("child_process");
const fs = require("fs");
const { createRequire } = require("module");
const path = require("path");
const { pathToFileURL } = require("url");

const MARK = "[prj] ";
const OK = ["ok", 0, "", ""];
const UNSURE = ["unsure", 1, "", ""];
const OF_A_BROWSER = /^(window|document|navigator|self|location|localStorage|HTML\w+|customElements) is not defined/;
const node = (words, input) => spawnSync(process.execPath, words, { input, encoding: "utf8", timeout: 30000 });

function parseTypeScript(file, text) {
  let ts;
  try {
    ts = createRequire(path.resolve(file))("typescript");
  } catch {}
  if (!ts?.transpileModule) return UNSURE;
  const options = { fileName: file, reportDiagnostics: true, compilerOptions: { jsx: "preserve", target: "esnext" } };
  const error = ts.transpileModule(text, options).diagnostics.find((each) => each.file);
  if (!error) return OK;
  const line = error.file.getLineAndCharacterOfPosition(error.start).line + 1;
  return ["syntax", line, `SyntaxError: ${ts.flattenDiagnosticMessageText(error.messageText, " ")}`, ""];
}

function parseJavaScript(text) {
  const [script, module] = ["commonjs", "module"].map((type) => node([`--input-type=${type}`, "--check"], text));
  if (script.status === 0 || module.status === 0) return OK;
  const { stderr } = /^(import|export)\b/m.test(text) ? module : script;
  const message = /^SyntaxError: .*/m.exec(stderr);
  return message ? ["syntax", Number(/:(\d+)\n/.exec(stderr)?.[1] || 1), message[0], ""] : UNSURE;
}

// A bundler resolves more than node does (a file without its extension, a folder, an alias), so those are `unsure`.
function aboutMissing(wanted, file, result) {
  if (/^(@[\w.-]+\/)?\w/.test(wanted)) return [...result.slice(0, 3), wanted.split("/", wanted[0] === "@" ? 2 : 1).join("/")];
  const place = path.resolve(path.dirname(file), wanted);
  const beside = fs.existsSync(path.dirname(place)) ? fs.readdirSync(path.dirname(place)) : [];
  const stem = (name) => path.basename(name).split(".")[0];
  return !/^[./]/.test(wanted) || beside.some((name) => stem(name) === stem(place)) ? UNSURE : result;
}

function describe(error, file) {
  const message = String(error?.message ?? error).split("\n")[0];
  const line = Number(String(error?.stack).split(`${path.resolve(file)}:`)[1]?.match(/^\d+/)?.[0] || 1);
  const result = ["load", line, `${error?.name}: ${message}`, ""];
  const missing = /^Cannot find (?:module|package) '([^']+)'/.exec(message);
  if (missing) return aboutMissing(missing[1], file, result);
  const isForABundler = error instanceof SyntaxError && !/export named|been declared/.test(message);
  return error?.code || isForABundler || OF_A_BROWSER.test(message) ? UNSURE : result;
}

function check(file, shouldLoad) {
  const text = fs.readFileSync(file, "utf8");
  if (!/\.[cm]?js$/.test(file)) return parseTypeScript(file, text);
  const parsed = parseJavaScript(text);
  if (parsed !== OK || !shouldLoad) return parsed;
  const attempt = () => {
    const [, report] = (node([__filename, "--import", file]).stdout || "").split(MARK);
    return report ? JSON.parse(report) : UNSURE;
  };
  const result = attempt();
  return result[0] === "load" ? attempt() : result;
}

const [first, second] = process.argv.splice(2);
if (first === "--import") {
  import(pathToFileURL(path.resolve(second)))
    .then(() => OK, (error) => describe(error, second))
    .then((result) => {
      fs.writeSync(1, MARK + JSON.stringify(result));
      process.exit(0);
    });
} else {
  for (const [file, shouldLoad] of Object.entries(JSON.parse(fs.readFileSync(first, "utf8")))) {
    console.log(JSON.stringify([file, ...check(file, shouldLoad)]));
  }
}
