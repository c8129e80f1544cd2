// Writes the samples that the reader sees as a pprof profile. `proto/profile.proto` has the fields.
/* exported encodeProfile */

/** @param {number} value */
function varint(value) {
  const bytes = [];
  let rest = BigInt.asUintN(64, BigInt(Math.round(value)));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return [...bytes, Number(rest)];
}

/**
 * A message whose fields, from 1 on, have these values. A list is the bytes of a message or a text.
 * @param {(number | number[] | undefined)[]} values
 * @returns {number[]}
 */
function protoMessage(values, first = 1) {
  return values.flatMap((value, at) => {
    if (value === undefined) return [];
    const key = (first + at) * 8;
    return typeof value === "number" ? [key, ...varint(value)] : [key + 2, ...varint(value.length), ...value];
  });
}

/**
 * @param {Figures} figures
 * @param {number} side
 * @returns {Uint8Array<ArrayBuffer>}
 */
function encodeProfile({ table, measure, samples }, side) {
  const [SAMPLE_TYPE, SAMPLE, LOCATION, FUNCTION, STRING] = [1, 2, 4, 5, 6];
  const LABEL = 3;
  const strings = new Map([["", 0]]);
  const string = (/** @type {string} */ text) => strings.get(text) ?? strings.set(text, strings.size).size - 1;
  /** @type {number[][]} */
  const parts = [];
  const add = (/** @type {number} */ field, /** @type {number[]} */ bytes) => parts.push(protoMessage([bytes], field));

  if (measure.scale.isMean) add(SAMPLE_TYPE, protoMessage([string("count"), string("count")]));
  add(SAMPLE_TYPE, protoMessage([string(measure.name), string(measure.unit)]));
  for (const { steps, sum, count, labels } of samples?.filter((sample) => sample.steps[side]) ?? []) {
    const stack = steps[side].toReversed().flatMap((step) => varint(step + 1));
    const values = (measure.scale.isMean ? [count, sum] : [sum]).flatMap(varint);
    const texts = labels.map((label) =>
      protoMessage([string(table.labels[label].key), string(table.labels[label].value)]),
    );
    add(SAMPLE, [...protoMessage([stack, values]), ...texts.flatMap((label) => protoMessage([label], LABEL))]);
  }
  const { steps, texts } = table.samples ?? { steps: [], texts: [] };
  steps.forEach(([, name, file], step) => {
    add(LOCATION, protoMessage([step + 1, undefined, undefined, protoMessage([step + 1])]));
    add(FUNCTION, protoMessage([step + 1, string(texts[name]), undefined, string(texts[file])]));
  });
  for (const text of strings.keys()) add(STRING, [...new TextEncoder().encode(text)]);
  return Uint8Array.from(parts.flat());
}
