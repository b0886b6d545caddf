// Answers the search's requests, one line of JSON each. See `Worker` in probe_search/workers.py.
"use strict";
const { Socket } = require("net");
const { createInterface } = require("readline");

const { parse, stringify } = JSON; // the project may replace them

// `start(settings)` returns a function for each verb, which is given the request and a function to answer with.
exports.serve = async (start) => {
  const socket = new Socket({ fd: Number(process.argv.pop()) });
  const answer = (...values) => socket.write(values.map((each) => `${stringify(each)}\n`).join(""));
  let verbs;
  try {
    for await (const line of createInterface({ input: socket })) {
      const request = parse(line);
      if (verbs) await verbs[request.verb](request, answer);
      else verbs = start(request);
    }
  } finally {
    process.kill(process.pid, "SIGKILL"); // the project's timers would keep it alive
  }
};
