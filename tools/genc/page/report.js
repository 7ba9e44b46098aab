// The heading, the totals and the controls. Everything below them is drawn from the state alone.

const LISTED_WARNINGS = 10;

function drawHeading() {
  byId("verdict").textContent = summary.verdict;
  document.title = `genc: ${summary.verdict}`;
  const [first] = processes;
  const leftOut = processes.filter((process) => process.left_out).length;
  if (first) {
    byId("origin").append(element("code", "", first.command.slice(0, 300)),
      ` · process ${first.pid}`,
      processes.length > 1 ? ` and ${processes.length - 1} more`
        : `, after ${formatSeconds(first.elapsed_seconds)}`,
      leftOut ? ` · ${leftOut} left out, which lost ${formatSize(summary.left_out_bytes)}` : "");
  }

  const texts = summary.warnings.map(({ text }) => text[0].toUpperCase() + text.slice(1));
  if (summary.estimated) texts.push("Stacks were sampled, so each site's amounts are estimates.");
  const lines = texts.map((text) => element("p", "", text));
  byId("warnings").append(...lines.slice(0, LISTED_WARNINGS));
  if (lines.length > LISTED_WARNINGS) {
    byId("warnings").append(element("details", "",
      element("summary", "", `${lines.length - LISTED_WARNINGS} more`),
      ...lines.slice(LISTED_WARNINGS)));
  }
}

function drawTotals() {
  const shown = isProfile ? ["peak", "allocated", "temporary", "lost"] : ["direct", "indirect",
    "reachable", ...["reclaimed", "known", "encoded", "suppressed"].filter(hasBlocks)];
  if (shown.length % 2 && !shown.includes("suppressed")) shown.push("suppressed");
  for (const kind of shown) {
    byId("totals").append(element("div", "total",
      tinted(element("span", "key", KIND_LABELS[kind]), kind),
      element("b", "", formatSize(summary[`${kind}_bytes`])),
      formatCount(summary[`${kind}_blocks`], "block")));
  }
}

// The processes that lost the most come first.
function fillProcessChooser() {
  const weights = processes.map(() => 0);
  for (const site of sites) {
    eachAmount(site, null, (index, kind, bytes) => {
      if (VIEWS[0].kinds.includes(kind)) weights[index] += bytes;
    });
  }
  const chooser = byId("process");
  const listed = [...processes.keys()].filter((index) => !processes[index].left_out);
  chooser.append(new Option("All processes", ""));
  for (const index of listed.sort((a, b) => weights[b] - weights[a])) {
    const amount = `${formatSize(weights[index])} ${VIEWS[0].label.toLowerCase()}`;
    chooser.append(new Option(`${processName(index)}: ${amount}`, index));
  }
  chooser.hidden = processes.length < 2;
  chooser.onchange = () => changeState({ process: chooser.value });
}

let shownZoom = [];

function draw() {
  const state = resolveState();
  for (const button of byId("views").children) {
    button.setAttribute("aria-pressed", button.textContent === state.view.label);
  }
  byId("process").value = state.process ?? "";
  if (byId("search").value !== state.search) byId("search").value = state.search;
  const focus = flameFocus(selectRows(state), state);
  state.zoom = shownZoom = focus.path;
  drawFlame(focus, state);
  drawSites(focus.rows, state);
  drawTimeline(state);
}

const zoomOut = () => changeState({ zoom: shownZoom.slice(0, -1) });

for (const { name, label } of VIEWS) {
  byId("views").appendChild(element("button", "", label)).onclick =
    () => changeState({ view: name });
}
// One search is one step of the history, however many keys it takes.
byId("search").oninput = ({ target }) =>
  changeState({ search: target.value }, { replace: Boolean(readState().search && target.value) });
byId("zoom-out").onclick = zoomOut;
byId("zoom-reset").onclick = () => changeState({ zoom: [] });
byId("flame").addEventListener("keydown", ({ key }) => key === "Escape" && zoomOut());
addEventListener("statechange", draw);
addEventListener("popstate", draw);
addEventListener("resize", () => drawTimeline(resolveState()));
drawHeading();
drawTotals();
drawBadFrees();
fillProcessChooser();
draw();
