// Represents a call as data, and writes it as a program that a person can paste. A call has a `file` and `steps`. Each
// step calls the member at `path`, and the next continues from its result. An `isAside` step is made only for its side
// effects, so the next continues from the same object.
"use strict";
const { isName, nodesOf, quoted, written } = require("./values.cjs");

const member = (key) => (isName(key) ? `.${key}` : `[${quoted(key)}]`);

function applied(start, { path, args, isNew }) {
  const target = start + path.map(member).join("");
  return `${isNew ? `new ${target.includes("(") ? `(${target})` : target}` : target}(${args.map(written).join(", ")})`;
}

// Returns the set-up statements, then the final expression. `name` is the variable that holds the import.
function linesOf({ name, steps }) {
  const lines = [];
  let current = name;
  steps.forEach((step, index) => {
    if (step.isAside && index < steps.length - 1) {
      if (current.includes("(")) {
        const variable = `made${lines.length || ""}`;
        lines.push(`const ${variable} = ${current};`);
        current = variable;
      }
      lines.push(`${applied(current, step)};`);
    } else current = applied(current, step);
  });
  return [...lines, current];
}

function importOf({ file, name, exported }) {
  if (!exported) return `const ${name} = require(${quoted(`./${file}`)});`;
  return `import ${exported === "default" ? name : `{ ${name} }`} from ${quoted(`./${file}`)};`;
}

function programOf(call, setup = []) {
  const made = [...argumentsOf(call)].flatMap(({ tree }) => tree.imports || []);
  return [...new Set([importOf(call), ...made]), ...setup, ...linesOf(call)].join("\n");
}

// Names the function that a step calls. Steps with the same name are taken to accept the same argument types.
const nameOf = (call, index = call.steps.length - 1) =>
  [call.name, ...(index ? [...call.steps[0].path, "()"] : []), ...call.steps[index].path].join(".");

const withArgs = (call, index, args) => ({ ...call, steps: call.steps.map((step, at) => (at === index ? { ...step, args } : step)) });

function* argumentsOf(call) {
  for (const [index, { args }] of call.steps.entries()) {
    for (const [at, tree] of args.entries()) {
      const put = (other) => withArgs(call, index, args.map((each, position) => (position === at ? other : each)));
      yield* nodesOf(tree, `${nameOf(call, index)}#${at}`, put);
    }
  }
}

module.exports = { argumentsOf, importOf, linesOf, nameOf, programOf, withArgs };
