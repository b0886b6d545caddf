// A reporter for node:test. Events arrive in source order, each with its nesting depth.
/* node:coverage disable */
"use strict";
const path = require("path");

module.exports = async function* (events) {
  const titles = [];
  let file;
  let lastDepth = -1;
  for await (const { type, data } of events) {
    if (type === "test:start") {
      titles.splice(data.nesting, titles.length, data.name);
      if (data.nesting === 0) file = data.file;
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details && data.details.error;
    const holdsTests = lastDepth > data.nesting || (data.details && data.details.type === "suite");
    lastDepth = data.nesting;
    if (holdsTests && (!error || error.failureType === "subtestsFailed")) continue;
    const place = String(file || "").replace("file://", "");
    const isFile = data.nesting === 0 && path.resolve(data.name) === place;
    const status = data.skip || data.todo ? "skipped" : !error ? "passed" : isFile ? "unloadable" : "failed";
    const name = isFile ? place : [place, ...titles.slice(0, data.nesting), data.name].filter(Boolean).join(" > ");
    const message = error ? String((error.cause && error.cause.message) || error.message).slice(0, 1000) : "";
    yield `${JSON.stringify([name, status, message])}\n`;
  }
};
