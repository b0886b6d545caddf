// The parent's handle on a side.cjs process, which is restarted if it dies or stops answering.
"use strict";
const { fork } = require("child_process");
const path = require("path");

const OPTIONS = { stdio: ["ignore", "ignore", "ignore", "ipc"], execArgv: ["--max-old-space-size=512"], env: { ...process.env, NODE_ENV: "test" } };

exports.Side = class {
  #child;

  constructor(settings = {}) {
    this.settings = settings;
  }

  get isRunning() {
    return Boolean(this.#child);
  }

  // Resolves to undefined if no answer comes in time.
  async ask(message, milliseconds) {
    if (!this.#child) {
      this.#child = fork(path.join(__dirname, "side.cjs"), OPTIONS).on("error", () => {});
      await this.ask({ verb: "start", ...this.settings }, milliseconds);
      if (!this.#child) return undefined;
    }
    const child = this.#child;
    return new Promise((resolve) => {
      const finish = (reply) => {
        clearTimeout(timer);
        child.off("message", finish).off("exit", finish);
        if (!reply || typeof reply !== "object") this.stop();
        resolve(reply?.answer);
      };
      const timer = setTimeout(finish, milliseconds);
      child.on("message", finish).on("exit", finish).send(message);
    });
  }

  stop() {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }
};
