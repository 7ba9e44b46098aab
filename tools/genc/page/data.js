// The report's data, which render/html.c describes, and the rows that a state selects from it.

const data = JSON.parse(byId("data").textContent);
const { summary, modules, timelines, kinds, isProfile } = data.overview;
const { processes } = summary;

const LOST_KINDS = ["direct", "indirect", "reclaimed"];
const KIND_LABELS = {
  direct: "Directly lost", indirect: "Indirectly lost", reclaimed: "Lost and reclaimed",
  encoded: "Held by encoded pointers", known: "Known leaks", reachable: "Still reachable",
  suppressed: "Suppressed", peak: "At the peak", allocated: "Allocated", temporary: "Temporary",
  lost: "Lost",
};

const hasBlocks = (kind) => summary[`${kind}_blocks`] > 0;
const viewOf = (kind, label, measure = "bytes") => ({ name: kind, label, kinds: [kind], measure });
const lostView = { ...viewOf("lost", "Lost"), kinds: LOST_KINDS };
const VIEWS = isProfile
  ? [viewOf("peak", "At the peak"), viewOf("allocated", "Allocations", "blocks"),
     { ...viewOf("allocated", "Bytes allocated"), name: "volume" },
     viewOf("temporary", "Temporary", "blocks"), lostView]
  : [lostView, ...[viewOf("known", "Known"), viewOf("encoded", "Encoded pointers")]
      .filter((view) => hasBlocks(view.name)), viewOf("reachable", "Still reachable"),
     { ...viewOf("all", "All"), kinds: [...LOST_KINDS, "known", "encoded", "reachable"] }];
const firstView = isProfile ? VIEWS[0]
  : VIEWS.find((view) => view.name !== "reachable" && hasBlocks(view.name)) ?? VIEWS.at(-1);

const locations = data.locations.map(([module, offset, ...frames]) => {
  const [path, buildId] = modules[module] ?? ["", ""];
  const address = path ? `${baseName(path)}+${offset}` : offset;
  return frames.map(([name, file, line, shortName], i) => {
    const source = file ? `${file}:${line}` : "";
    return {
      name: shortName ?? name ?? address,
      fullName: name ?? address,
      place: source || (path && `${path}+${offset}${buildId && `, build id ${buildId}`}`),
      shortPlace: baseName(source) || (name ? address : ""),
      inlined: i < frames.length - 1,
      searchText: [shortName, name ?? address, source, path].join("\n").toLowerCase(),
    };
  });
});

function stackOf([own, ...stack]) {
  const frames = [];
  for (const location of stack) frames.push(...locations[location]);
  return { frames, own: own < frames.length ? own : 0 };
}

const sites = data.sites.map(([id, stack, directId, encodings, ...shares]) =>
  ({ id, ...stackOf(stack), directId, encodings, shares }));
const siteById = new Map(sites.map((site) => [site.id, site]));

// Calls visit(process, kind, bytes, blocks) for the site's amounts in one process, or in all.
function eachAmount(site, process, visit) {
  for (const share of site.shares) {
    if (process !== null && share[0] !== process) continue;
    for (let i = 1; i < share.length; i += 3) {
      visit(share[0], kinds[share[i]], share[i + 1], share[i + 2]);
    }
  }
}

// Turns what the address says into what exists.
function resolveState() {
  const { view, process, search, zoom } = readState();
  const query = search.trim().toLowerCase();
  const chosen = /^\d+$/.test(process) && processes[process]?.left_out === false;
  return {
    view: VIEWS.find(({ name }) => name === view) ?? firstView,
    process: chosen ? Number(process) : null,
    search, query, zoom,
    matches: new Set(
      query ? locations.flat().filter((frame) => frame.searchText.includes(query)) : []),
  };
}

function selectRows({ view, process, query, matches }) {
  const rows = [];
  for (const site of sites) {
    if (query && site.id !== query && !site.frames.some((frame) => matches.has(frame))) continue;
    const row = { site, frames: site.frames, bytes: 0, blocks: 0, lost: 0 };
    eachAmount(site, process, (_, kind, bytes, blocks) => {
      if (!view.kinds.includes(kind)) return;
      row.bytes += bytes;
      row.blocks += blocks;
      if (LOST_KINDS.includes(kind)) row.lost += bytes;
    });
    row.weight = row[view.measure];
    if (row.blocks) rows.push(row);
  }
  return rows.sort((a, b) => b.weight - a.weight);
}

const formatWeight = (weight, view) =>
  view.measure === "bytes" ? formatSize(weight) : formatCount(weight, "block");

const processName = (index) => `${baseName(processes[index].executable)} (${processes[index].pid})`;
