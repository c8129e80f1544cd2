// Reads and writes pprof profiles as plain objects. `proto/profile.proto` has the fields.
/* exported decodeProfile, encodeProfile */

/**
 * A message. A number is a bigint, an index into the string table is its text, and a repeated field is a list.
 * @typedef {Record<string, any>} Proto
 */

/** Each message's fields, from number 1 on, as `name` or `name:type`. A `*` marks a repeated one. */
const PROTO_FIELDS = {
  Profile: `sampleType*:ValueType sample*:Sample mapping*:Mapping location*:Location function*:Function strings*:bytes
    dropFrames:text keepFrames:text time duration periodType:ValueType period comment*:text defaultSampleType:text
    docUrl:text`,
  ValueType: "type:text unit:text",
  Sample: "locationId* value* label*:Label",
  Label: "key:text str:text num numUnit:text",
  Mapping: "id start limit offset filename:text buildId:text hasFunctions hasFilenames hasLines hasInlines",
  Location: "id mappingId address line*:Line isFolded",
  Line: "functionId line column",
  Function: "id name:text systemName:text filename:text startLine",
};
/** The fields that only wakegraph reads all have this number. */
const OWN_FIELD = 1000;
const LENGTH_DELIMITED = 2;

/** @type {Map<string, { number: number, name: string, type: string, isList: boolean }[]>} */
const PROTO_TYPES = new Map(
  Object.entries(PROTO_FIELDS).map(([message, fields]) => [
    message,
    `${fields} own`.split(/\s+/).map((field, at) => {
      const [name, type = "number"] = field.replace("*", "").split(":");
      return { number: name === "own" ? OWN_FIELD : at + 1, name, type, isList: field.includes("*") };
    }),
  ]),
);

/**
 * @param {Uint8Array} bytes What wakegraph has written, unpacked.
 * @returns {Proto}
 */
function decodeProfile(bytes) {
  let at = 0;
  /** @type {string[]} */
  let strings = [];
  const varint = () => {
    let value = 0n;
    for (let shift = 0n; ; shift += 7n) {
      value |= BigInt(bytes[at] & 127) << shift;
      if (bytes[at++] < 128) return BigInt.asIntN(64, value);
    }
  };
  const scalar = (/** @type {string} */ type) => (type === "text" ? strings[Number(varint())] : varint());
  /** @type {(type: string, end: number, only?: string) => Proto} */
  const message = (type, end, only) => {
    const fields = PROTO_TYPES.get(type) ?? [];
    /** @type {Proto} */
    const result = Object.fromEntries(fields.filter(({ isList }) => isList).map(({ name }) => [name, []]));
    while (at < end) {
      const key = Number(varint());
      const { name, type, isList } = fields[(key >> 3) - 1] ?? fields.at(-1);
      const add = (/** @type {unknown} */ value) => (isList ? result[name].push(value) : (result[name] = value));
      const fieldEnd = (key & 7) === LENGTH_DELIMITED ? Number(varint()) + at : null;
      if (fieldEnd === null) add(scalar(type));
      else if (only && name !== only) at = fieldEnd;
      else if (type === "bytes") add(new TextDecoder().decode(bytes.subarray(at, (at = fieldEnd))));
      else if (PROTO_TYPES.has(type)) add(message(type, fieldEnd));
      else while (at < fieldEnd) add(scalar(type));
    }
    return result;
  };
  // The strings come last, and all else refers to them.
  ({ strings } = message("Profile", bytes.length, "strings"));
  at = 0;
  return { ...message("Profile", bytes.length), strings: [] };
}

/**
 * @param {Proto} profile Its numbers may be plain ones.
 * @returns {Uint8Array<ArrayBuffer>}
 */
function encodeProfile(profile) {
  const strings = new Map([["", 0]]);
  const index = (/** @type {string} */ text) => strings.get(text) ?? strings.set(text, strings.size).size - 1;
  const varint = (/** @type {number | bigint} */ value) => {
    const bytes = [];
    let rest = BigInt.asUintN(64, BigInt(value));
    for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
    return [...bytes, Number(rest)];
  };
  /** @type {(number: number, bytes: number[]) => number[]} */
  const delimited = (number, bytes) => [...varint(number * 8 + LENGTH_DELIMITED), ...varint(bytes.length), ...bytes];
  /** @type {(type: string, values: Proto) => number[]} */
  const message = (type, values) =>
    (PROTO_TYPES.get(type) ?? []).flatMap(({ number, name, type }) =>
      [values[name] ?? []].flat().flatMap((value) => {
        if (type === "bytes") return delimited(number, [...new TextEncoder().encode(value)]);
        if (PROTO_TYPES.has(type)) return delimited(number, message(type, value));
        return [...varint(number * 8), ...varint(type === "text" ? index(value) : value)];
      }),
    );
  const tables = message("Profile", profile);
  return Uint8Array.from(tables.concat(message("Profile", { strings: [...strings.keys()] })));
}
