// Loaded into every node process and thread of a watched run. It writes each fact at once, since runners kill their workers.
//   loaded: the file was compiled    code, ran: the line has a statement or call; one was reached
//   exit, left: likewise, a return   tested: node ran a test file    unseen: code may have run out of sight
/* node:coverage disable */
"use strict";
const { openSync, readFileSync, writeSync } = require("fs");
const path = require("path");

const trace = path.join(__dirname, "reports", "node.trace");
const known = new Set();
let descriptor;
let unwritten = "";
const worded = (fact, line, name) => `${fact} ${line || 0} ${name || ""}`;

function catchUp() {
  try {
    for (const fact of readFileSync(trace, "utf8").split("\n")) known.add(fact);
  } catch (error) {} // there is no trace yet
}

// Not appendFileSync, which goes through functions that a test may have replaced or may be counting.
function flush() {
  try {
    writeSync(descriptor, unwritten);
    unwritten = "";
  } catch (error) {} // a test has mocked the file system; try again later
}

function note(fact, line, name) {
  const text = worded(fact, line, name);
  if (known.has(text)) return;
  known.add(text);
  unwritten += `${text}\n`;
  flush();
  if (unwritten && !process.listeners("exit").includes(flush)) process.on("exit", flush);
}

function start() {
  const { isTest, mayHold, watchChildren } = require("./unseen.cjs");
  const watched = JSON.parse(readFileSync(path.join(__dirname, "watched.json"), "utf8"));
  const root = readFileSync(path.join(__dirname, "root"), "utf8").replace(/\n$/, "");
  const factOf = (point) => (point.location.type === "return" ? "left" : "ran");
  const lines = Object.fromEntries(Object.entries(watched).map(([name, each]) => [name, each.lines]));
  const breakpoints = require("./breakpoints.cjs").watchLines(root, lines, {
    found(name, points) {
      catchUp();
      note("loaded", 0, name);
      note("tested");
      for (const point of points) {
        note(factOf(point) === "left" ? "exit" : "code", point.line, name);
        if (!known.has(worded(factOf(point), point.line, name))) breakpoints.arm(point);
      }
    },
    other({ file, isOwn, source, isMapped }) {
      const name = isOwn ? path.relative(root, file) : "";
      if (isTest(name)) note("tested");
      if (known.has(worded("unseen"))) return;
      if (name in watched || (!isMapped && mayHold(watched, name, source))) note("unseen");
    },
    reached: (point) => note(factOf(point), point.line, point.name),
    lost: () => note("unseen"),
  });
  watchChildren(() => note("unseen"));
  if (!/(^|\/)(npm|npx|pnpm|yarn)(-cli|-[\d.]+)?(\.c?js)?$/.test(process.argv[1])) breakpoints.start();
}

catchUp();
try {
  descriptor = openSync(trace, "a");
  start();
} catch (error) {
  if (!process.execArgv.includes("--test")) note("unseen"); // that process has no inspector, and only starts others
}
