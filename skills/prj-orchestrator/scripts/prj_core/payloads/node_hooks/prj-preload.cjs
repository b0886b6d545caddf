// Loaded into every node process of a test command. If the process is a test runner, this adds our reporter to it.
// Processes that the tests start are not part of the suite, and are left alone.
/* node:coverage disable */
"use strict";
const fs = require("fs");
const Module = require("module");
const path = require("path");
const vm = require("vm");

const report = (suffix) => path.join(__dirname, "reports", `${Date.now()}${process.pid}.${suffix}`);
const hook = (name) => path.join(__dirname, `prj-${name}.cjs`);

function setOptions(added, dropped = [], droppedFlags = []) {
  const given = process.argv.splice(2);
  const rest = given.includes("--") ? given.splice(given.indexOf("--")) : [];
  const isDropped = (word, at) =>
    dropped.includes(word.split("=")[0]) || dropped.includes(given[at - 1]) || droppedFlags.includes(word);
  process.argv.push(...given.filter((word, at) => !isDropped(word, at)), ...added, ...rest);
}

// Tests that run in the runner's own process may parse its arguments, so ours go once the runner has read them.
function hideOptions() {
  const isOurs = (word = "") => word.includes(path.join(__dirname, "prj-"));
  const isAdded = (word, at, all) => isOurs(word) || word === "--bail=0" || (word === "--reporter" && isOurs(all[at + 1]));
  process.argv.splice(0, Infinity, ...process.argv.filter((...each) => !isAdded(...each)));
}

// jest makes a context for each test file, and then copies `process` into it.
function hideOptionsFromContexts() {
  const { createContext } = vm;
  vm.createContext = (...given) => {
    hideOptions();
    return createContext(...given);
  };
}

function keepOutput(suffix) {
  const file = fs.openSync(report(suffix), "a");
  const { write } = process.stdout;
  const { writeSync } = fs;
  process.stdout.write = function (chunk, ...rest) {
    writeSync(file, chunk);
    return write.call(this, chunk, ...rest);
  };
}

// A runner fails a file that has no test, and the script or task runner around it would then skip the later packages.
function exitWithZero() {
  const { emit, reallyExit } = process;
  process.reallyExit = () => reallyExit.call(process, 0);
  process.emit = function (name, ...rest) {
    const wasHeard = emit.call(this, name, ...rest);
    if (name === "exit") process.exitCode = 0;
    return wasHeard;
  };
}

const RUNNERS = [
  [/\/(jest|jest-cli)\/bin\/jest(\.js)?$|\/react-scripts\/scripts\/test\.js$/, () => {
    setOptions([`--testResultsProcessor=${hook("jest")}`, "--bail=0"], ["--testResultsProcessor"], ["--bail", "-b"]);
    hideOptionsFromContexts();
  }],
  [/\/vitest\/vitest\.mjs$/, () =>
    setOptions(["--reporter=default", "--reporter=json", `--outputFile.json=${report("vitest.node")}`], ["--reporter", "--outputFile"])],
  [/\/mocha\/(bin\/_?mocha(\.[cm]?js)?|lib\/cli\/cli\.js)$/, () =>
    setOptions([`--reporter=${hook("mocha")}`], ["--reporter", "-R"])],
  [/\/jasmine\/bin\/jasmine(\.js)?$/, () => setOptions([`--helper=${hook("jasmine")}`])],
  [/\/ava\/(entrypoints\/)?cli\.m?js$/, () => {
    setOptions(["--tap", "--no-fail-fast"], [], ["--verbose", "-v", "--fail-fast", "--tap"]);
    keepOutput("points.node");
  }],
  [/\/(tap\/(bin|dist\/esm)\/run|@tapjs\/run\/dist\/esm\/index)\.m?js$/, () => {
    setOptions(["--reporter=tap", "--no-bail"], ["--reporter", "-R"], ["--bail", "-b"]);
    keepOutput("tap.node");
  }],
  [/\/lab\/bin\/lab$/, () => {
    setOptions(["--reporter", "tap"], ["--reporter", "-r", "--output", "-o"], ["--bail"]);
    keepOutput("points.node");
  }],
  [/\/tape\/bin\/tape$/, () => keepOutput("tap.node")],
];

function lookAtProgram() {
  if (process.env.PRJ_REPORTING || !process.argv[1] || !fs.existsSync(process.argv[1])) return;
  const program = fs.realpathSync(process.argv[1]);
  const runner = RUNNERS.find(([pattern]) => pattern.test(program));
  if (runner) {
    process.env.PRJ_REPORTING = program;
    process.env.NODE_OPTIONS = (process.env.NODE_OPTIONS || "").replace(/--require "[^"]*prj-preload\.cjs" ?/, "");
    if (process.env.PRJ_EMPTIED_TESTS) exitWithZero();
    runner[1]();
  } else if (/\/yarn[^/]*$/.test(program)) {
    process.execPath = path.join(__dirname, "bin", "node"); // yarn links to execPath ahead of our `node` on PATH
  }
}

// Coverage tools and transpilers start first, and only then load the runner as their main module.
const { runMain } = Module;
Module.runMain = function (...given) {
  lookAtProgram();
  return runMain.apply(this, given);
};
lookAtProgram();

// A server that a test left open would keep the runner alive until our time limit, with every result already in.
// An exit code that the runner or the project has set is kept.
exports.exitSoon = (hasPassed) => setTimeout(() => process.exit(process.exitCode || (hasPassed ? 0 : 1)), 3000).unref();

// `node --test` gives each file a process. A test that fails there often skips its clean-up. A file that has not failed
// is left to run, since it may have more tests to define.
if (process.env.NODE_TEST_CONTEXT && process.env.PRJ_NODE_TEST_PID === String(process.ppid) && require("worker_threads").isMainThread) {
  const { after, afterEach } = require("node:test");
  let hasFailed = false;
  afterEach((test) => void (hasFailed = hasFailed || test.passed === false));
  after(() => void (hasFailed && exports.exitSoon(false)));
}

exports.hideOptions = hideOptions;

exports.writer = () => {
  const file = fs.openSync(report("node.jsonl"), "a");
  const { writeSync } = fs;
  const { stringify } = JSON;
  return (names, status, message) =>
    writeSync(file, `${stringify([names.filter(Boolean).join(" > "), status, String(message || "").slice(0, 1000)])}\n`);
};
