// The totals, the list of sites, and the controls. render/html.c describes the data.

const KINDS = ["direct", "indirect", "reclaimed", "reachable"];
const VIEWS = { "Lost": KINDS.slice(0, 3), "Still reachable": ["reachable"], "All": KINDS };
const SITES_PER_PAGE = 50;

const data = JSON.parse(byId("data").textContent);
const { summary, modules, timelines, badFrees } = data.overview;

const locations = data.locations.map(([module, offset, ...frames]) => {
  const [path, buildId] = modules[module] ?? ["", ""];
  const address = path ? `${baseName(path)}+${offset}` : offset;
  return frames.map(([name, file, line], i) => ({
    name: name ?? address,
    place: file ? `${file}:${line}` : `${path}+${offset}${buildId && `, build id ${buildId}`}`,
    shortPlace: file ? `${baseName(file)}:${line}` : name ? address : "",
    inlined: i < frames.length - 1,
    searchText: `${name ?? address}\n${file}:${line}\n${path}`.toLowerCase(),
  }));
});

function framesOf(stack) {
  const frames = [];
  for (const location of stack) frames.push(...locations[location]);
  return frames;
}

const sites = data.sites.map(([id, stack, ...amounts]) => ({ id, frames: framesOf(stack), amounts }));
const bytesOf = (site, kind) => site.amounts[2 * KINDS.indexOf(kind)];
const blocksOf = (site, kind) => site.amounts[2 * KINDS.indexOf(kind) + 1];

let view = summary.lost_blocks ? "Lost" : "All";
let rows = [];

function stackList(frames) {
  const list = element("ol", "stack", ...frames.map((frame) => element("li", "", frame.name, " ",
    element("span", "place", frame.place, frame.inlined ? " (inlined)" : ""))));
  list.start = 0;
  return list;
}

function callChain(frames) {
  const chain = element("span", "code", frames.length ? "" : "no stack was recorded");
  frames.slice(0, 3).forEach((frame, i) =>
    chain.append(i ? " ← " : "", frame.name, " ", element("span", "place", frame.shortPlace)));
  return chain;
}

function siteRow({ site, bytes, blocks }) {
  const bar = element("span", "bar");
  for (const kind of VIEWS[view]) {
    const part = bar.appendChild(tinted(element("span", ""), kind));
    part.style.width = `${(100 * bytesOf(site, kind)) / rows[0].bytes}%`;
  }
  const amounts = KINDS.filter((kind) => blocksOf(site, kind)).map((kind) => tinted(element(
    "span", "key", `${kind}: ${formatCount(bytesOf(site, kind), "byte")} in `,
    formatCount(blocksOf(site, kind), "block")), kind));
  return element("details", "",
    element("summary", "", element("span", "size", formatSize(bytes)), bar,
      element("span", "faint", formatCount(blocks, "block")), callChain(site.frames),
      element("span", "id", site.id)),
    element("div", "detail", ...amounts, stackList(site.frames)));
}

function showMoreSites() {
  const list = byId("sites");
  list.append(...rows.slice(list.children.length).slice(0, SITES_PER_PAGE).map(siteRow));
  byId("more").hidden = list.children.length === rows.length;
}

function selectRows(query) {
  const found = new Set(locations.flat().filter((frame) => frame.searchText.includes(query)));
  const selected = [];
  for (const site of sites) {
    if (query && site.id !== query && !site.frames.some((frame) => found.has(frame))) continue;
    const row = { site, frames: site.frames, bytes: 0, blocks: 0, lost: 0 };
    for (const kind of VIEWS[view]) {
      row.bytes += bytesOf(site, kind);
      row.blocks += blocksOf(site, kind);
      if (kind !== "reachable") row.lost += bytesOf(site, kind);
    }
    if (row.blocks) selected.push(row);
  }
  return selected.sort((a, b) => b.bytes - a.bytes);
}

function showSites() {
  rows = selectRows(byId("search").value.trim().toLowerCase());
  const bytes = rows.reduce((sum, row) => sum + row.bytes, 0);
  byId("matches").textContent = `${formatSize(bytes)} at ${formatCount(rows.length, "site")}`;
  for (const button of byId("views").children) {
    button.setAttribute("aria-pressed", button.textContent === view);
  }
  drawFlame(rows);
  byId("sites").replaceChildren();
  showMoreSites();
  byId("sites").firstChild?.setAttribute("open", "");
}

function showSummary() {
  const { processes, lost_bytes: bytes, lost_blocks: blocks } = summary;
  byId("verdict").textContent = blocks
    ? `${formatSize(bytes)} lost in ${formatCount(blocks, "block")}`
    : summary.complete ? "No leaks found" : "The check is incomplete";
  document.title = `genc: ${byId("verdict").textContent}`;
  const [first] = processes;
  if (first) {
    byId("origin").append(element("code", "", first.command.slice(0, 300)),
      ` · process ${first.pid}, after ${formatSeconds(first.elapsed_seconds)}`,
      processes.length > 1 ? `, and ${processes.length - 1} more` : "");
  }

  const warn = (text) => byId("warnings").append(element("p", "", text));
  if (summary.estimated) warn("Stacks were sampled, so the amounts are estimates.");
  if (!summary.complete) warn("A process could not be checked, so leaks may be missing.");
  for (const { pid, failure } of processes) if (failure) warn(`Process ${pid}: ${failure}`);

  const totals = { direct: "Directly lost", indirect: "Indirectly lost", reachable: "Still reachable" };
  if (summary.reclaimed_blocks) totals.reclaimed = "Lost and reclaimed";
  if (summary.suppressed_blocks || !summary.reclaimed_blocks) totals.suppressed = "Suppressed";
  for (const [kind, label] of Object.entries(totals)) {
    byId("totals").append(element("div", "total", tinted(element("span", "key", label), kind),
      element("b", "", formatSize(summary[`${kind}_bytes`])),
      formatCount(summary[`${kind}_blocks`], "block")));
  }
}

function showBadFrees() {
  const labels = { double: "Double free", interior: "Free of an interior pointer",
                   foreign: "Free of a foreign pointer" };
  for (const { kind, count, stack, allocation } of badFrees) {
    const detail = element("div", "detail", stackList(framesOf(stack)));
    if (allocation.length) detail.append("Allocated from", stackList(framesOf(allocation)));
    byId("bad-frees").append(element("details", "", element("summary", "",
      element("b", "", labels[kind]), element("span", "faint", formatCount(count, "time")),
      callChain(framesOf(stack))), detail));
    byId("bad-frees").hidden = false;
  }
}

// Of several processes, the one that lost the most is shown first.
function showTimeline() {
  const chooser = byId("process");
  for (const { pid, command } of summary.processes) {
    chooser.append(new Option(`${pid} ${command.slice(0, 60)}`));
  }
  const losses = timelines.map((points) => points.at(-1)?.[3] ?? 0);
  chooser.selectedIndex = losses.reduce((best, lost, i) => (lost > losses[best] ? i : best), 0);
  chooser.hidden = timelines.length < 2;
  chooser.onchange = window.onresize = () => drawTimeline(timelines[chooser.selectedIndex] ?? []);
  chooser.onchange();
}

for (const name of Object.keys(VIEWS)) {
  byId("views").appendChild(element("button", "", name)).onclick = () => {
    view = name;
    showSites();
  };
}
byId("search").oninput = showSites;
byId("more").onclick = showMoreSites;
showSummary();
showSites();
showBadFrees();
showTimeline();
