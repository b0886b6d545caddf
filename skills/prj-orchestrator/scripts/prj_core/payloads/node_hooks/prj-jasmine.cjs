"use strict";
const { hideOptions, writer } = require("./prj-preload.cjs");

hideOptions();
const write = writer();

jasmine.getEnv().addReporter({
  specDone({ filename, fullName, status, failedExpectations: [failure] }) {
    const file = String(filename || "").replace("file://", "");
    write([file, fullName], ["passed", "failed"].includes(status) ? status : "skipped", failure && failure.message);
  },
});
