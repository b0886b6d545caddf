"use strict";
const { exitSoon, writer } = require("./prj-preload.cjs");

const cause = (text) => String(text || "").replace(/● Test suite failed to run/, "").trim().split(/\n\s*at /)[0];

module.exports = (results) => {
  const write = writer();
  for (const file of results.testResults) {
    for (const test of file.testResults) {
      const status = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
      write([file.testFilePath, ...test.ancestorTitles, test.title], status, cause(test.failureMessages[0]));
    }
    if (file.testExecError) write([file.testFilePath], "unloadable", cause(file.failureMessage));
  }
  exitSoon(results.success);
  return results;
};
