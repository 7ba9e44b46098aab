// The lists of sites and of bad frees.

const SITES_PER_PAGE = 50;
const LISTED_PROCESSES = 12;

// The text, with each occurrence of the query marked.
function marked(text, query) {
  if (!query) return [text];
  const pattern = new RegExp(`(${query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
  return text.split(pattern).map((part, i) => (i % 2 ? element("mark", "", part) : part));
}

// A frame that matches in a part that is not shown is marked whole.
function frameLabel(frame, place, { query, matches }) {
  const isMatch = matches?.has(frame);
  const isHidden = isMatch && !`${frame.name}\n${place}`.toLowerCase().includes(query);
  const name = element(isHidden ? "mark" : "span", "name", ...marked(frame.name, isMatch && query));
  name.title = frame.fullName;
  return [name, " ", element("span", "place", ...marked(place, isMatch && query))];
}

function stackList({ frames, own }, state) {
  const list = element("ol", "stack", ...frames.map((frame, i) => element("li",
    i === own ? "own" : "", ...frameLabel(frame, frame.place, state),
    frame.inlined ? element("span", "place", " (inlined)") : "")));
  list.start = 0;
  return list;
}

// The user's own frame and its callers. A match that lies elsewhere comes second.
function callChain({ frames, own }, state) {
  const shown = frames.slice(own, own + 3);
  const match = frames.findIndex((frame) => state.matches?.has(frame));
  const isApart = match >= 0 && !shown.some((frame) => state.matches.has(frame));
  if (isApart) shown.splice(1, 2, frames[match]);
  const chain = element("span", "code", frames.length ? "" : "no stack was recorded");
  const arrow = isApart ? (match < own ? " → … " : " ← … ") : " ← ";
  shown.forEach((frame, i) =>
    chain.append(i ? arrow : "", ...frameLabel(frame, frame.shortPlace, state)));
  return chain;
}

// Sums by kind, and the view's weight by process.
function breakDown(site, { view, process }) {
  const byKind = new Map(), byProcess = new Map();
  eachAmount(site, process, (index, kind, bytes, blocks) => {
    const sum = byKind.get(kind) ?? { bytes: 0, blocks: 0 };
    byKind.set(kind, { bytes: sum.bytes + bytes, blocks: sum.blocks + blocks });
    if (!view.kinds.includes(kind)) return;
    byProcess.set(index, (byProcess.get(index) ?? 0) + { bytes, blocks }[view.measure]);
  });
  return { byKind, byProcess: [...byProcess].sort((a, b) => b[1] - a[1]) };
}

function stateLink(changes, ...children) {
  const link = element("a", "", ...children);
  link.href = addressOf(changes);
  link.onclick = (event) => {
    event.preventDefault();
    changeState(changes);
    byId("sites").querySelector("summary")?.focus();
  };
  return link;
}

function processLine(byProcess, view) {
  const line = element("p", "processes", "In ");
  byProcess.slice(0, LISTED_PROCESSES).forEach(([index, weight], i) => {
    const label = processName(index);
    line.append(i ? ", " : "",
      processes.length > 1 ? stateLink({ process: `${index}` }, label) : label,
      byProcess.length > 1 ? ` ${formatWeight(weight, view)}` : "");
  });
  const unlisted = byProcess.length - LISTED_PROCESSES;
  if (unlisted > 0) line.append(` and ${unlisted} more`);
  return line;
}

function directLine(direct) {
  const { byKind } = breakDown(direct, { view: lostView, process: null });
  const view = byKind.has("direct") ? "lost" : "known";
  return element("p", "behind", "Lost only because a direct leak holds it. Fix that one: ",
    stateLink({ view, search: direct.id, zoom: [] }, callChain(direct, {})));
}

function siteRow({ site, weight, bytes, blocks }, state, mostWeight) {
  const { view } = state;
  const { byKind, byProcess } = breakDown(site, state);
  const bar = element("span", "bar");
  const detail = element("div", "detail");
  for (const [kind, sum] of byKind) {
    detail.append(tinted(element("span", "key", `${KIND_LABELS[kind]}: `,
      `${formatCount(sum.bytes, "byte")} in ${formatCount(sum.blocks, "block")}`), kind));
    if (!view.kinds.includes(kind)) continue;
    const part = bar.appendChild(tinted(element("span", ""), kind));
    part.style.width = `${(100 * sum[view.measure]) / mostWeight}%`;
  }
  if (byKind.has("encoded")) {
    detail.append(element("p", "encoding", `Not a leak. Encoding: ${site.encodings || "unknown"}`));
  }
  if (byKind.has("indirect") && siteById.has(site.directId)) {
    detail.append(directLine(siteById.get(site.directId)));
  }
  detail.append(processLine(byProcess, view), stackList(site, state));

  const programs = new Set(byProcess.map(([index]) => baseName(processes[index].executable)));
  const other = view.measure === "bytes" ? formatCount(blocks, "block") : formatSize(bytes);
  const size = view.measure === "bytes" ? formatSize(weight) : weight.toLocaleString("en-US");
  return element("details", "",
    element("summary", "", element("span", "size", size), bar, element("span", "faint", other),
      callChain(site, state), element("span", "program", [...programs].join(", ")),
      element("span", "id", ...marked(site.id, site.id === state.query && site.id))),
    detail);
}

function drawSites(rows, state) {
  const list = byId("sites");
  const weight = rows.reduce((sum, row) => sum + row.weight, 0);
  byId("matches").textContent =
    `${formatWeight(weight, state.view)} at ${formatCount(rows.length, "site")}` +
    (state.zoom.length ? ` under ${state.zoom.at(-1)}` : "");
  const addPage = () => {
    const page = rows.slice(list.children.length, list.children.length + SITES_PER_PAGE)
      .map((row) => siteRow(row, state, rows[0].weight));
    list.append(...page);
    byId("more").hidden = list.children.length === rows.length;
    return page[0];
  };
  byId("more").onclick = () => addPage().firstChild.focus();
  list.replaceChildren();
  addPage()?.setAttribute("open", "");
}

function drawBadFrees() {
  for (const [title, where, call, allocation] of data.badFrees) {
    const detail = element("div", "detail", element("p", "processes", `In ${where}`),
      stackList(stackOf(call), {}));
    if (allocation.length > 1) detail.append("Allocated from", stackList(stackOf(allocation), {}));
    byId("bad-frees").append(element("details", "",
      element("summary", "", element("b", "", title), callChain(stackOf(call), {})), detail));
    byId("bad-frees").hidden = false;
  }
}
