// Appended to a file whose mutants are screened. It must work as CommonJS, as a module and as TypeScript.
function __prj(index, value, other) {
  const said = (__prj.said = __prj.said || {});
  const say = (fact, more = "") => {
    try {
      const fs = process.getBuiltinModule ? process.getBuiltinModule("fs") : require("fs");
      fs.appendFileSync(`${process.env.PRJ_FILES}/said`, `${fact} ${index} ${more}\n`);
    } catch (error) {} // a test has mocked the file system, or this is not node
    said[fact + index] = true;
  };
  if (!said[`reached${index}`]) {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 100; // enough to hold the test's own frame
    say("reached", [...new Set(String(new Error().stack).match(/[^\s/(]+(?=:\d+:\d+)/g))].join(" "));
    Error.stackTraceLimit = limit;
  }
  if (other && !said[`differs${index}`]) {
    let isSame = false;
    try {
      const mutated = other();
      isSame = typeof mutated === "boolean" ? !value === !mutated : Object.is(value, mutated);
    } catch (error) {}
    if (!isSame) say("differs");
  }
  return value;
}
