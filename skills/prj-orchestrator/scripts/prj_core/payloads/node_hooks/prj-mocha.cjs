"use strict";
const { exitSoon, hideOptions, writer } = require("./prj-preload.cjs");

hideOptions();

const mocha = require(process.env.PRJ_REPORTING.replace(/\/(bin|lib\/cli)\/[^/]*$/, ""));

function goOnAfterFailures(suite) {
  suite.bail(false);
  suite.suites.forEach(goOnAfterFailures);
}

// Mocha has had titlePath() only since version 4.
const titles = (node) => (node ? [...titles(node.parent), node.title] : []);

module.exports = function Reporter(runner, options) {
  new (mocha.default || mocha).reporters.Spec(runner, options);
  if (runner.suite.suites) goOnAfterFailures(runner.suite);
  const write = writer();
  const names = (test) => [test.file || (test.parent || {}).file, ...titles(test)];
  runner.on("pass", (test) => write(names(test), "passed"));
  runner.on("pending", (test) => write(names(test), "skipped"));
  runner.on("fail", (test, error) => write(names(test), "failed", error && `${error.name}: ${error.message}`));
  runner.on("end", () => exitSoon(!runner.failures));
};
