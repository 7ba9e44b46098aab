// Memory over time. A point is [seconds, heap, used, lost].

const SERIES = [["heap", "Heap"], ["used", "Allocated"], ["lost", "Found lost"]];

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// A round step that divides `most` into at most `parts`.
function secondsStep(most, parts) {
  const power = 10 ** Math.floor(Math.log10(most / parts));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => most / step <= parts);
}

function formatSeconds(seconds) {
  const [unit, name] = seconds >= 7200 ? [3600, "h"] : seconds < 1 ? [0.001, "ms"] : [1, "s"];
  return seconds ? `${Number((seconds / unit).toPrecision(3))} ${name}` : "0";
}

function drawTimeline(samples) {
  const holder = byId("timeline");
  if (!samples.length) {
    holder.replaceChildren(element("p", "empty", "No samples were taken"));
    return;
  }
  const points = [[0, 0, 0, 0], ...samples];
  const width = holder.clientWidth, height = 150, left = 58, right = 22, top = 8, bottom = 20;
  const lastSecond = Math.max(1e-6, ...points.map((point) => point[0]));
  const mostBytes = Math.max(4, ...points.flatMap((point) => point.slice(1)));
  const bytesStep = 2 ** Math.ceil(Math.log2(mostBytes / 4));
  const topBytes = Math.ceil(mostBytes / bytesStep) * bytesStep;
  const x = (seconds) => left + ((width - left - right) * seconds) / lastSecond;
  const y = (bytes) => height - bottom - ((height - top - bottom) * bytes) / topBytes;

  const chart = shape("svg", { width, height, role: "img", "aria-label": "Memory over time" });
  for (let bytes = 0; bytes <= topBytes; bytes += bytesStep) {
    chart.append(
      shape("line", { x1: left, x2: width - right, y1: y(bytes), y2: y(bytes) }),
      shape("text", { x: left - 8, y: y(bytes) + 4, "text-anchor": "end" }, formatSize(bytes)));
  }
  for (let seconds = 0; seconds <= lastSecond; seconds += secondsStep(lastSecond, 6)) {
    const at = { x: x(seconds), y: height - 3, "text-anchor": "middle" };
    chart.append(shape("text", at, formatSeconds(seconds)));
  }
  // Lost bytes are known only where a cycle or a check measured them, so those points get dots.
  const measured = points.filter((point, i) =>
    i === 0 || i === points.length - 1 || point[3] !== points[i - 1][3]);
  SERIES.forEach(([kind], i) => {
    const line = (kind === "lost" ? measured : points)
      .map((point) => `${x(point[0])},${y(point[i + 1])}`).join(" ");
    chart.append(tinted(shape("g", { class: kind },
      shape("polygon", { points: `${line} ${x(lastSecond)},${y(0)}` }),
      shape("polyline", { points: line })), kind));
  });
  for (const point of measured.slice(1)) {
    chart.lastChild.append(shape("circle", { cx: x(point[0]), cy: y(point[3]), r: 3 }));
  }

  // The legend reads out the point under the pointer, or else the last.
  const describe = (point) => byId("legend").replaceChildren(...SERIES.map(([kind, label], i) =>
    tinted(element("span", "key", `${label} ${formatSize(point[i + 1])}`), kind)));
  chart.onpointermove = (event) => {
    const offset = event.clientX - chart.getBoundingClientRect().left;
    describe(points.find((point) => x(point[0]) >= offset) ?? points.at(-1));
  };
  chart.onpointerleave = () => describe(points.at(-1));
  describe(points.at(-1));
  holder.replaceChildren(chart);
}
