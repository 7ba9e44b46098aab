// Memory over time, as steps: a point's sizes hold until the next point. The line and the read-out
// come from the same points, and nothing is drawn that was not measured.

const SERIES = ["heap", "used", "lost"];
const NOTHING = { heap: 0, used: 0, lost: 0 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A round step that divides `most` into at most `parts`.
function secondsStep(most, parts) {
  const power = 10 ** Math.floor(Math.log10(most / parts));
  return [1, 2, 5, 10, 20].map((factor) => factor * power).find((step) => most / step <= parts);
}

// The sum of the processes. One that has ended holds no memory, but what it lost still counts.
function timelinePoints(chosen) {
  const changes = [];
  for (const { start, points, hasEnded } of chosen) {
    const offset = chosen.length > 1 ? start : 0;
    let last = NOTHING;
    const add = (seconds, now, peak, isEnd) => {
      changes.push({ seconds: seconds + offset, isEnd, extra: Math.max(0, peak - now.used),
        ...Object.fromEntries(SERIES.map((name) => [name, now[name] - last[name]])) });
      last = now;
    };
    for (const [seconds, heap, used, lost, peak] of points) {
      add(seconds, { heap, used, lost }, peak);
    }
    if (hasEnded && points.length) add(points.at(-1)[0], { ...last, heap: 0, used: 0 }, 0, true);
  }
  changes.sort((a, b) => a.seconds - b.seconds);
  if (changes.at(-1)?.isEnd) changes.pop();
  const sum = { ...NOTHING };
  return changes.map((change) => {
    for (const name of SERIES) sum[name] += change[name];
    return { ...sum, seconds: change.seconds, peak: sum.used + change.extra };
  });
}

function seriesLabels(chosen) {
  const included = ["suppressed", "known"].filter(hasBlocks).join(" and ");
  const lost = chosen.every(({ isWhole }) => isWhole) ? "Lost" : "Found lost";
  return { heap: "Heap", used: "In use", lost: included ? `${lost}, with ${included}` : lost };
}

function drawAxes(chart, { x, y, lastSecond, topBytes, bytesStep }) {
  for (let bytes = 0; bytes <= topBytes; bytes += bytesStep) {
    chart.append(
      shape("line", { x1: x(0), x2: x(lastSecond), y1: y(bytes), y2: y(bytes) }),
      shape("text", { x: x(0) - 8, y: y(bytes) + 4, "text-anchor": "end" }, formatSize(bytes)));
  }
  for (let seconds = 0; seconds <= lastSecond; seconds += secondsStep(lastSecond, 6)) {
    const at = { x: x(seconds), y: y(0) + 17, "text-anchor": "middle" };
    chart.append(shape("text", at, formatSeconds(seconds)));
  }
}

function drawSeries(chart, points, name, { x, y, lastSecond }) {
  const corners = [`${x(0)},${y(0)}`];
  let level = 0;
  for (const point of points) {
    const levels = new Set([level, name === "used" ? point.peak : level]);
    for (const bytes of levels) corners.push(`${x(point.seconds)},${y(bytes)}`);
    level = point[name];
    corners.push(`${x(point.seconds)},${y(level)}`);
  }
  const line = corners.join(" ");
  chart.append(tinted(shape("g", { class: name },
    shape("polygon", { points: `${line} ${x(lastSecond)},${y(0)}` }),
    shape("polyline", { points: line })), name));
}

function drawTimeline({ process }) {
  const holder = byId("timeline");
  const chosen = (process === null ? timelines : [timelines[process]])
    .filter(({ points }) => points.length);
  const points = timelinePoints(chosen);
  if (!points.length) {
    byId("legend").replaceChildren();
    holder.replaceChildren(element("p", "empty", "No samples were taken"));
    return;
  }
  const width = holder.clientWidth, height = 150, left = 62, right = 22, top = 8, bottom = 20;
  const lastSecond = Math.max(1e-6, points.at(-1).seconds);
  const highest = (name) => points.reduce((most, point) => Math.max(most, point[name]), 4);
  const mostBytes = Math.max(...[...SERIES, "peak"].map(highest));
  const bytesStep = 2 ** Math.ceil(Math.log2(mostBytes / 4));
  const topBytes = Math.ceil(mostBytes / bytesStep) * bytesStep;
  const x = (seconds) => left + ((width - left - right) * seconds) / lastSecond;
  const y = (bytes) => height - bottom - ((height - top - bottom) * bytes) / topBytes;
  const scales = { x, y, lastSecond, topBytes, bytesStep };

  const title = `Memory over ${formatSeconds(lastSecond)}; ` +
    `at most ${formatSize(highest("peak"))} in use`;
  const chart = shape("svg", { width, height, role: "img", "aria-label": title });
  drawAxes(chart, scales);
  for (const name of SERIES) drawSeries(chart, points, name, scales);
  const cursor = chart.appendChild(shape("line", { class: "cursor", y1: top, y2: y(0) }));

  const labels = seriesLabels(chosen);
  const describe = (seconds) => {
    const point = points.findLast((other) => other.seconds <= seconds) ?? NOTHING;
    const moment = seconds < lastSecond ? `At ${formatSeconds(seconds)}` : "At the end";
    cursor.setAttribute("transform", `translate(${x(seconds)})`);
    byId("legend").replaceChildren(moment,
      ...SERIES.map((name) => tinted(element("span", `key ${name}`, `${labels[name]} `,
        element("b", "", formatSize(point[name]))), name)));
    // A spike that is narrower than a pixel cannot be pointed at.
    const spike = points.reduce((most, other) =>
      Math.abs(x(other.seconds) - x(seconds)) <= 2 ? Math.max(most, other.peak) : most, 0);
    if (seconds < lastSecond && y(point.used) - y(spike) > 2) {
      byId("legend").querySelector(".used").append(`, briefly ${formatSize(spike)}`);
    }
  };
  chart.onpointermove = (event) => {
    const offset = event.clientX - chart.getBoundingClientRect().left;
    describe(lastSecond * Math.min(1, Math.max(0, (offset - left) / (width - left - right))));
  };
  chart.onpointerleave = () => describe(lastSecond);
  describe(lastSecond);
  holder.replaceChildren(chart);
  if (!chosen.every(({ isWhole }) => isWhole)) {
    holder.append(element("p", "hint",
      "An older genc took these samples, and may have missed changes."));
  }
}
