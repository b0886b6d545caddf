// The constants and option names in and around the changed lines.
"use strict";

const ESCAPES = { n: "\n", t: "\t", r: "\r", s: " ", d: "1", w: "a", b: "" };
const MOST = 40;
const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match.slice(1).find((each) => each !== undefined));
const few = (items) => [...new Set(items)].slice(0, MOST);
const unescaped = (text) =>
  text.replace(/\\(?:u(\w{4})|x(\w\w)|(.))/g, (_, long, short, one) => (one ? (ESCAPES[one] ?? one) : String.fromCharCode(parseInt(long || short, 16))));

function constantsIn(text) {
  const strings = all(text, /"((?:\\.|[^"\\\n])*)"|'((?:\\.|[^'\\\n])*)'|`([^`$\n]*)/g);
  const ofPatterns = all(text, /[=(,:!&|]\s*\/((?:\\.|[^/\\\n])+)\//g).flatMap((each) => all(each, /(\\[ux]\w{2,4}|\\.|\w+|[^^$*+?()[\]{}|])/g));
  const numbers = all(text, /(?<![\w.])(0x[\da-f]+|\d[\d_]*(?:\.\d+)?(?:e\d+)?)/gi).map((each) => Number(each.replace(/_/g, "")));
  return {
    strings: few([...strings, ...ofPatterns].map(unescaped).filter((each) => each && each.length < 40)),
    numbers: few(numbers.filter(Number.isFinite).flatMap((each) => [each, -each])),
    words: few(all(text, /([A-Za-z_]\w{2,})/g)),
    options: few(all(text, /\b\w*(?:opt|conf|setting|param)\w*\??\.([A-Za-z]\w*)\b(?!\()/gi)),
  };
}

// Hints from the changed lines themselves come first.
exports.hintsOf = (changes) => {
  const [own, around] = ["text", "around"].map((part) => constantsIn(changes.map((change) => change[part]).join("\n")));
  return Object.fromEntries(Object.keys(own).map((kind) => [kind, few([...own[kind], ...around[kind]])]));
};
