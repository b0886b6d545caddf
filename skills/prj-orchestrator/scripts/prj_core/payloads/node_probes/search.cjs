// Searches for calls that behave differently on the base and the head, and prints the most serious as JSON lines.
"use strict";
const { nameOf, programOf } = require("./calls.cjs");
const { Comparer, GRAVITY } = require("./comparing.cjs");
const { hintsOf } = require("./hints.cjs");
const { Side } = require("./sides.cjs");
const { Usage } = require("./usage.cjs");
const { Varier, smaller } = require("./varying.cjs");
const job = require("./job.json");

const MOST_PRINTED = 6;
const BATCH = 250;
const MOST_BATCHES = 60;
const FEWEST_NEW = BATCH / 8; // with fewer new calls in a batch, little is left to try
const KEPT_OF_A_KIND = 3;
const UNTIL = { recorded: 0.3, sorted: 0.45, varied: 0.75, shrunk: 0.92 }; // deadlines, as fractions of the time

const left = (share = 1) => job.seconds * 1000 * share - performance.now();
const size = (call) => programOf(call).length;
const usage = new Usage();
const comparer = new Comparer(job, usage, left);
const changed = new Set(job.changes.flatMap(({ file, lines }) => lines.map((line) => `${file}:${line}`)));
const byGravity = (a, b) =>
  Boolean(a.isAsked) - Boolean(b.isAsked) || GRAVITY[a.sort] - GRAVITY[b.sort] || b.isUsual - a.isUsual || size(a.call) - size(b.call);

async function recordedCalls() {
  const [side, calls] = [new Side(), new Map()];
  for (const file of job.tests) {
    if (left(calls.size ? UNTIL.recorded : UNTIL.sorted) <= 0) break;
    const milliseconds = job.seconds * 150;
    for (const call of (await side.ask({ verb: "record", file, milliseconds }, Math.min(2 * milliseconds, left()))) || []) {
      if (!calls.has(programOf(call))) calls.set(programOf(call), { ...call, isInEditedTest: job.editedTests.includes(file) });
    }
  }
  side.stop();
  return [...calls.values()];
}

// Returns three tiers of calls to vary, grouped by function: calls that reach a changed line, calls that come near one,
// and all calls of those functions. Empty tiers are dropped.
async function startingPoints(calls) {
  for (let done = 0; done < calls.length && (!done || left(UNTIL.sorted) > 0); done += BATCH) {
    const outcomes = await comparer.run(comparer.head, calls.slice(done, done + BATCH));
    outcomes.forEach((outcome, index) => outcome.kind === "returns" && usage.learn(calls[done + index]));
  }
  const grouped = (items, keyOf) => [...items.reduce((map, each) => map.set(keyOf(each), [...(map.get(keyOf(each)) || []), each]), new Map()).values()];
  const usual = grouped(calls.filter((call) => usage.isUsual(call)), (call) => nameOf(call));
  const inTurn = usual.flatMap((group) => group.map((call, rank) => ({ call, rank }))).sort((a, b) => a.rank - b.rank).map(({ call }) => call);
  const outcomes = await comparer.run(comparer.watched, inTurn, { milliseconds: Math.max(300, left(UNTIL.sorted)) });
  const reaching = (lines) => inTurn.filter((_, index) => outcomes[index]?.reached.some(lines));
  const [at, near] = [reaching((line) => changed.has(line)), reaching(() => true)];
  const names = new Set(near.map((call) => nameOf(call)));
  const kin = usual.filter(([call]) => !names.size || names.has(nameOf(call)));
  return [grouped(at, (call) => nameOf(call)), grouped(near, (call) => nameOf(call)), kin].filter((groups) => groups.length);
}

async function located(found) {
  const outcomes = await comparer.run(comparer.watched, found.map((each) => each.call));
  return found.map((each, index) => {
    const reached = outcomes[index]?.reached || [];
    return { ...each, lines: reached.filter((line) => changed.has(line)), near: reached.at(-1) };
  });
}

// Keeps the shortest `count` differences for each function and sort of difference.
function shortest(found, count) {
  const seen = new Map();
  return [...found].sort(byGravity).filter((each) => {
    const kind = [nameOf(each.call), each.sort, each.isUsual, each.head.kind === "raises" && each.head.text].join();
    return seen.set(kind, (seen.get(kind) || 0) + 1).get(kind) <= count;
  });
}

async function variedDifferences(tiers, isExplained) {
  const [varier, tried] = [new Varier(usage, hintsOf(job.changes)), new Set()];
  let found = [];
  for (let batch = 0; batch < MOST_BATCHES && tiers.length && left(UNTIL.varied) > 0; batch++) {
    const mostChanges = 3 + (batch >> 3); // vary more as the closest variations get used up
    const made = Array.from({ length: BATCH }, () => varier.varied(varier.pick(varier.pick(...tiers)), mostChanges));
    const fresh = made.filter((call) => tried.size < tried.add(programOf(call)).size);
    const best = shortest([...found, ...(await comparer.differences(fresh))], KEPT_OF_A_KIND);
    const news = await located(await comparer.sound(best.filter((each) => !found.includes(each))));
    found = [...best.filter((each) => found.includes(each)), ...news.filter((each) => !isExplained(each))];
    if (fresh.length < FEWEST_NEW) break;
  }
  return found;
}

async function shrunk(found, isExplained) {
  while (left(UNTIL.shrunk) > 0 && found.sort !== "hang") {
    const candidates = [...smaller(found.call)].filter((call) => size(call) < size(found.call)).slice(0, BATCH);
    const isAlike = (each) => each.sort === found.sort && each.isUsual >= found.isUsual && (each.sort === "value" || each.head.kind === found.head.kind);
    const alike = (await comparer.differences(candidates)).filter(isAlike).sort(byGravity).slice(0, 8);
    const next = (await located(await comparer.sound(alike))).find((each) => !isExplained(each));
    if (!next) break;
    found = next;
  }
  return found;
}

function print({ call, lines, near, head, base, isUsual, isAsked }) {
  const [, file, line] = /(.*):(\d+)$/.exec(lines.at(-1) || near || [...changed][0]);
  const program = programOf(call, head.awaits || base.awaits);
  console.log(JSON.stringify({ call: program, file, line: Number(line), has_usual_types: isUsual, is_asked_for: Boolean(isAsked) }));
}

async function search() {
  const calls = await recordedCalls();
  const tiers = await startingPoints(calls);
  const asTested = [];
  for (let done = 0; done < calls.length && left(UNTIL.varied) > 0; done += BATCH) {
    asTested.push(...(await comparer.differences(calls.slice(done, done + BATCH))));
  }
  const own = await located(await comparer.sound(asTested.slice(0, BATCH).map((each) => ({ ...each, isUsual: true }))));
  const marked = own.map((each) => ({ ...each, isUsual: usage.isUsual(each.call), isAsked: each.call.isInEditedTest }));
  const asked = marked.filter((each) => each.isAsked);
  // A difference on the same lines as one that the PR's tests ask for is not reported, unless it is a crash or a hang.
  const askedLines = new Set(asked.flatMap((each) => each.lines));
  const isExplained = ({ sort, lines }) =>
    asked.length > 0 && !["crash", "hang"].includes(sort) && (!lines.length || lines.some((line) => askedLines.has(line)));
  const found = [...marked.filter((each) => each.isAsked || !isExplained(each)), ...(await variedDifferences(tiers, isExplained))];

  // One change often shows through many functions, and in several ways.
  const printed = [];
  const repeats = (each) => (other) =>
    (each.isAsked ? other.isAsked : other.sort === each.sort || !each.isUsual) &&
    (each.sort === "hang" || !each.lines.length || each.lines.some((line) => other.lines.includes(line)));
  for (const each of shortest(found, KEPT_OF_A_KIND)) {
    if (printed.length >= MOST_PRINTED || printed.some(repeats(each))) continue;
    const small = each.isAsked ? each : await shrunk(each, isExplained);
    if (!printed.some(repeats(small))) print(small);
    printed.push({ ...small, lines: [...small.lines, ...each.lines] });
  }
}

search().finally(() => comparer.stop());
