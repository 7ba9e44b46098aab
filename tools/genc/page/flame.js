// The flame graph. A node's children are grouped only when it is wide enough to be drawn, so the
// work follows what is visible.

const FLAME_ROW_PX = 22;
const FLAME_NARROWEST = 0.002;

// `rows` are {frames, bytes, lost}, with the innermost frame first.
function flameNode(name, parent) {
  return { name, parent, depth: parent ? parent.depth + 1 : 0, rows: [], bytes: 0, lost: 0 };
}

function flameAdd(node, row) {
  node.rows.push(row);
  node.bytes += row.bytes;
  node.lost += row.lost;
}

function flameChildren(node) {
  if (!node.children) {
    const byName = new Map();
    for (const row of node.rows) {
      const frame = row.frames[row.frames.length - 1 - node.depth];
      if (!frame) continue;
      if (!byName.has(frame.name)) byName.set(frame.name, flameNode(frame.name, node));
      flameAdd(byName.get(frame.name), row);
    }
    node.children = [...byName.values()].sort((a, b) => b.bytes - a.bytes);
  }
  return node.children;
}

// Warm for lost bytes and cool for reachable ones, in a shade that follows the name.
function flameColour(node) {
  let shade = 0;
  for (const character of node.name) shade = (shade * 31 + character.codePointAt(0)) % 29;
  const warm = `hsl(${10 + shade} 92% ${72 + shade / 5}%)`;
  const cool = `hsl(${196 + shade} 75% ${76 + shade / 5}%)`;
  const share = (100 * node.lost) / node.bytes;
  return `linear-gradient(90deg, ${warm} ${share}%, ${cool} ${share}%)`;
}

function flameBox(node, left, width, total) {
  const box = element("button", "", width > 0.02 ? node.name : "");
  if (width > 0.15) box.append(element("small", "", formatSize(node.bytes)));
  const percent = ((100 * node.bytes) / total).toFixed(1);
  box.title = `${node.name}\n${formatSize(node.bytes)} (${percent}%), ${formatSize(node.lost)} lost`;
  Object.assign(box.style, {
    left: `${100 * left}%`,
    width: `${100 * width}%`,
    top: `${node.depth * FLAME_ROW_PX}px`,
    background: flameColour(node),
  });
  box.onclick = () => flameZoom(node, total);
  return box;
}

function flameZoom(focus, total) {
  const boxes = document.createDocumentFragment();
  for (let node = focus.parent; node; node = node.parent) {
    boxes.appendChild(flameBox(node, 0, 1, total)).className = "above";
  }
  let deepest = 0;
  const place = (node, left) => {
    boxes.append(flameBox(node, left, node.bytes / focus.bytes, total));
    deepest = Math.max(deepest, node.depth);
    for (const child of flameChildren(node)) {
      if (child.bytes / focus.bytes < FLAME_NARROWEST) break;
      place(child, left);
      left += child.bytes / focus.bytes;
    }
  };
  place(focus, 0);
  byId("flame").replaceChildren(boxes);
  byId("flame").style.height = `${(deepest + 1) * FLAME_ROW_PX}px`;
}

function drawFlame(rows) {
  const root = flameNode("all", null);
  for (const row of rows) flameAdd(root, row);
  if (root.bytes) {
    flameZoom(root, root.bytes);
  } else {
    byId("flame").replaceChildren(element("p", "empty", "Nothing to show"));
    byId("flame").style.height = "";
  }
}
