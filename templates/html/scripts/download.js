// Makes a file's download follow the reader's choices.
/* global data, decodeProfile, encodeProfile, explorer, hasLabels, make, textMatcher, view */
/* exported setUpDownload */

/**
 * The profile that the page was made of, with fewer samples and frames, and none of what only those had.
 * @param {Proto} profile
 * @returns {Proto}
 */
function filterProfile(profile) {
  const byId = (/** @type {Proto[]} */ rows) => new Map(rows.map((row) => [row.id, row]));
  const [mappings, functions] = [byId(profile.mapping), byId(profile.function)];
  const { texts = [], addressNames = [] } = data.stacks.samples ?? {};
  const nameless = new Map(addressNames.map(([module, address, name]) => [`${address} ${texts[module]}`, texts[name]]));
  /** By location, whether a filter matches each of its lines, or else its address. */
  const matching = (/** @type {string} */ key) => {
    const matches = view.get(key) ? textMatcher(view.get(key)) : () => false;
    const ofLocation = (/** @type {Proto} */ { mappingId, address = 0n, line }) => {
      const module = mappings.get(mappingId)?.filename ?? "";
      /** @type {Proto[]} */
      const code = line.map((/** @type {Proto} */ { functionId }) => functions.get(functionId));
      if (code.length === 0) code.push({ name: nameless.get(`${BigInt.asUintN(64, address)} ${module}`) });
      return code.map(({ name = "", filename = "" }) => [name, filename, module].some(matches));
    };
    return new Map([...byId(profile.location)].map(([id, location]) => [id, ofLocation(location)]));
  };
  const [focus, ignore, hide] = ["focus", "ignore", "hide"].map(matching);
  const isPicked = hasLabels(view.get("tagfocus"));

  const sample = profile.sample.flatMap((/** @type {Proto} */ sample) => {
    /** @type {bigint[]} */
    const stack = sample.locationId;
    const has = (/** @type {typeof focus} */ matches) => stack.some((id) => matches.get(id)?.includes(true));
    const labels = sample.label.map((/** @type {Proto} */ { key, str, num }) => [key, str || Number(num ?? 0)]);
    if ((view.get("focus") && !has(focus)) || has(ignore) || !isPicked(labels)) return [];
    const locationId = stack.filter((id) => hide.get(id)?.includes(false));
    return view.get("hide") && locationId.length === 0 ? [] : [{ ...sample, locationId }];
  });
  /** @type {(rows: Proto[], users: Proto[], key: string) => Proto[]} */
  const used = (rows, users, key) => {
    const ids = new Set(users.flatMap((user) => user[key]));
    return rows.filter(({ id }) => ids.has(id));
  };
  const location = used(profile.location, sample, "locationId").map((location) => ({
    ...location,
    line: location.line.filter((/** @type {Proto} */ _, /** @type {number} */ at) => !hide.get(location.id)?.[at]),
  }));
  const lines = location.flatMap(({ line }) => line);
  const defaultSampleType = explorer.figures.measure.name;
  return { ...profile, sample, location, function: used(profile.function, lines, "functionId"), defaultSampleType };
}

/**
 * One side of the samples that the page shows. A trace's file has only its first weight, and no wakers.
 * @param {Proto} whole
 * @returns {Proto}
 */
function profileOfSide({ time, duration, comment }) {
  const { table, measure, samples } = explorer.figures;
  const { steps = [], texts = [] } = table.samples ?? {};
  const shown = samples?.filter((sample) => sample.steps[explorer.side]) ?? [];
  const used = [...new Set(shown.flatMap((sample) => sample.steps[explorer.side]))];
  const modules = [...new Set(used.map((step) => steps[step][3]))].filter((module) => texts[module] !== "");
  const counts = measure.scale.isMean ? [{ type: "count", unit: "count" }] : [];
  return {
    ...{ time, duration, comment },
    sampleType: [...counts, { type: measure.name, unit: measure.unit }],
    sample: shown.map(({ steps, sum, count, labels }) => ({
      locationId: steps[explorer.side].toReversed().map((step) => step + 1),
      value: measure.scale.isMean ? [count, sum] : [sum],
      label: labels
        .map((label) => ({ key: table.labels[label].key, str: table.labels[label].value }))
        .filter(({ key }) => key !== "arrow"),
    })),
    mapping: modules.map((module, at) => ({ id: at + 1, filename: texts[module], hasFunctions: 1 })),
    location: used.map((step) => ({
      id: step + 1,
      mappingId: modules.indexOf(steps[step][3]) + 1,
      line: [{ functionId: step + 1, line: steps[step][4] }],
    })),
    function: used.map((step) => ({ id: step + 1, name: texts[steps[step][1]], filename: texts[steps[step][2]] })),
  };
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {CompressionStream | DecompressionStream} gzip
 */
function through(bytes, gzip) {
  return new Response(new Blob([bytes]).stream().pipeThrough(gzip));
}

/** The link holds the profile as it was made. Under other choices, the page writes its own. */
function setUpDownload() {
  const link = document.getElementById("download");
  if (!(link instanceof HTMLAnchorElement) || data.isServed) return;
  link.onclick = async (event) => {
    if (explorer.options().length === 0 && explorer.side === 0) return;
    const isProfile = data.measureKey === "sample_index" && explorer.side === 0;
    if (!isProfile && !explorer.figures.samples) return;
    event.preventDefault();
    const packed = Uint8Array.from(atob(link.href.split(",")[1]), (letter) => letter.charCodeAt(0));
    const whole = decodeProfile(new Uint8Array(await through(packed, new DecompressionStream("gzip")).arrayBuffer()));
    const plain = encodeProfile(isProfile ? filterProfile(whole) : profileOfSide(whole));
    const file = await through(plain, new CompressionStream("gzip")).blob();
    make("a", { href: URL.createObjectURL(file), download: "profile.pb.gz" }).click();
  };
}
