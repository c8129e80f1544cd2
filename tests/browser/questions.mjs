// Seeded random questions to a page, each with the answer that `top` gives.
import assert from "node:assert/strict";
import { compilerProfile, fixture, scratchPath, top, wakegraph } from "./support.mjs";

/**
 * @typedef {{ name: string, words: () => string[], types: [type: string, unit: string][], labels: string[] }} Subject
 * @typedef {{ rows: string[][], matches: string }} Shown
 */

const CPU = fixture("profiles/go-cpu.pb.gz");
/** @type {Subject["types"]} */
const CPU_TYPES = [
  ["samples", "ns"],
  ["cpu", "ns"],
];
/** @type {Subject["types"]} */
const WAIT_TYPES = [
  ["contentions", "ns"],
  ["delay", "ns"],
];

/** A base against which the CPU profile has both gains and losses. */
function otherCpuProfile() {
  wakegraph(
    "pprof",
    CPU,
    "--hide",
    "mallocgc|memmove",
    "--tagfocus",
    "route=json,parse",
    "-o",
    scratchPath("base.pb.gz"),
  );
  return scratchPath("base.pb.gz");
}

/** @type {Subject[]} */
export const SUBJECTS = [
  { name: "a CPU profile", words: () => [CPU], types: CPU_TYPES, labels: ["route=^zip$", "tenant=^t0$"] },
  {
    name: "a heap profile",
    words: () => [fixture("profiles/go-heap.pb.gz")],
    types: ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"].map((type) => [type, "B"]),
    labels: [],
  },
  { name: "a mutex profile", words: () => [fixture("profiles/go-mutex.pb.gz")], types: WAIT_TYPES, labels: [] },
  { name: "a block profile", words: () => [fixture("profiles/go-block.pb.gz")], types: WAIT_TYPES, labels: [] },
  { name: "default.pgo", words: () => [compilerProfile()], types: CPU_TYPES, labels: [] },
  { name: "a diff", words: () => [CPU, "--diff-base", otherCpuProfile()], types: CPU_TYPES, labels: ["route=^json$"] },
];

/** @type {Record<string, number>} */
const UNITS = { "": 1, ns: 1, us: 1e3, ms: 1e6, s: 1e9, hrs: 3600e9, B: 1, kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };

/**
 * An amount such as `1.03s` is the value, to the digits that it shows.
 * @param {string} text
 * @param {number} value
 * @param {string} context
 */
function assertAmount(text, value, context) {
  const [, number, unit] = text.replaceAll(",", "").match(/([-+]?[\d.]+)([a-zA-Z]*)/) ?? assert.fail(context);
  assert.ok(Math.abs(Number(number) - value / UNITS[unit]) < 0.00501, `${text} is not ${value}: ${context}`);
}

/** Runs in the page. */
export function readShown() {
  const cellsOf = (/** @type {Element} */ row) => [...row.children].map((cell) => cell.textContent?.trim() ?? "");
  const rows = [...document.querySelectorAll("#top-woken > tbody > tr")].map(cellsOf);
  return { rows, matches: document.querySelector("#flame-matches")?.textContent ?? "" };
}

/**
 * @param {Subject} subject
 * @param {string[]} words
 * @param {number} count
 * @returns {Generator<{ fragment: string, check: (shown: Shown) => void }>}
 */
export function* questions({ types, labels }, words, count) {
  let state = 20_261;
  const random = () => (state = (state * 48_271) % 0x7fff_ffff) / 0x7fff_ffff;
  /** @type {<T>(items: T[]) => T} The first items are the likeliest. */
  const pick = (items) => items[Math.floor(random() ** 2 * items.length)];
  const escaped = (/** @type {string} */ name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const heaviest = (/** @type {ReturnType<typeof top>} */ rows) =>
    [...rows].sort(([, a], [, b]) => Math.abs(b.cum) - Math.abs(a.cum)).map(([name]) => name);
  const names = heaviest(top(...words, "--unit", types[0][1]));
  const pattern = () =>
    pick([`^${escaped(pick(names))}$`, escaped(pick(names).slice(-7)), `${escaped(pick(names))}|gc`]);

  for (let asked = 0; asked < count; asked++) {
    const [type, unit] = types[asked % types.length];
    /** @type {Record<string, string>} */
    const filters = {};
    for (const key of ["focus", "ignore", "hide"]) if (random() < 0.5) filters[key] = pattern();
    if (labels.length > 0 && random() < 0.4) filters.tagfocus = pick(labels);
    const options = Object.entries({ ...filters, unit, sample_index: type }).map(([key, value]) => `--${key}=${value}`);
    const expected = top(...words, ...options);

    // What several functions account for together is what a focus on them keeps.
    const sought = Array.from({ length: filters.focus ? 1 : 3 }, () => pick(heaviest(expected)) ?? "nothing");
    const find = `^(${sought.map(escaped).join("|")})$`;
    const found = filters.focus
      ? (expected.get(sought[0])?.cum ?? 0)
      : [...top(...words, ...options, `--focus=${find}`).values()].reduce((sum, { flat }) => sum + flat, 0);

    const fragment = String(new URLSearchParams({ ...filters, sample_index: type, find, "all-top-woken": "1" }));
    const check = (/** @type {Shown} */ { rows, matches }) => {
      assert.deepEqual(rows.map(([name]) => name).sort(), [...expected.keys()].sort(), options.join(" "));
      for (const [name, flat, , cum] of rows) {
        assertAmount(flat, expected.get(name)?.flat ?? NaN, `${name} with ${options}`);
        assertAmount(cum, expected.get(name)?.cum ?? NaN, `${name} with ${options}`);
      }
      assertAmount(matches, found, `a search for ${find} with ${options}`);
    };
    yield { fragment, check };
  }
}
