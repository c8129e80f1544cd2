// The figures that the page embeds. `src/render/html/data.rs` has the same types.
/* exported data */

/**
 * @typedef {[frame: number, value: number]} Call
 * @typedef {{ callers: Call[], callees: Call[], omitted: [callers: number, callees: number] }} Calls
 * @typedef {{ trees: Tree[], totals: Totals, calls: Record<number, Calls> }} Digest
 * @typedef {{ key: string, value: string, number?: number, filter: string }} Label
 */

/**
 * A sample type of a profile, or a weight of a trace.
 * @typedef {object} Measure
 * @property {string} id Empty for the first.
 * @property {string} name
 * @property {string} unit
 * @property {Scale} scale
 * @property {number[]} sums By sample. It may end early, where the rest are 0.
 * @property {number[]} counts What the sums are divided by, for means.
 * @property {Digest[]} digests One for each side, if the page cannot hold the samples.
 * @property {[label: number, value: number][]} labels The same.
 */

/**
 * @typedef {object} SampleData
 * @property {string[]} texts
 * @property {[frame: number, name: number, file: number, module: number, line: number][]} steps Only a trace has lines.
 * @property {[module: number, address: string, name: number][]} addressNames For the code that has no symbol.
 * @property {number[]} parentDistances The stacks as a tree, from its node 1 on.
 * @property {number[]} nodeSteps
 * @property {number[][]} labelSets
 * @property {[node: number, wakerPlusOne: number, labelSet: number][]} samples
 */

/**
 * @typedef {object} StackData
 * @property {string[]} names
 * @property {string[]} briefNames For frames too narrow for their names; empty if that is the name.
 * @property {number[]} colours Places in the palette.
 * @property {string[]} palette
 * @property {Label[]} labels
 * @property {Measure[]} measures
 * @property {SampleData | null} samples
 * @property {boolean} startsInverted
 * @property {boolean} sortsByCum
 * @property {boolean} dropsNegative
 * @property {boolean} hasRelativeShares
 */

/**
 * @typedef {object} Data
 * @property {boolean} isServed
 * @property {string} measureKey
 * @property {[id: string, option: [name: string, value: string] | null][]} measureOptions
 * @property {string} graphCommand
 * @property {string[]} ownFilters Those that the report was made with, such as `focus=main`.
 * @property {{ startSeconds: number, binSeconds: number, rates: number[][],
 *   threads: [string, number | null, number[]][] } | null} timeline
 * @property {StackData} stacks
 */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");
