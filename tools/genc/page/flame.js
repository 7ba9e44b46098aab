// The flame graph. A node's children are grouped only when it is wide enough to be drawn, so the
// work follows what is visible. It is one stop for the Tab key, and the arrow keys move inside it.

const FLAME_ROW_PX = 22;
const FLAME_NARROWEST = 0.002;

function flameNode(name, parent) {
  const path = parent ? [...parent.path, name] : [];
  return { name, parent, path, rows: [], weight: 0, lost: 0, isMatch: false };
}

function flameAdd(node, row) {
  node.rows.push(row);
  node.weight += row.weight;
  node.lost += row.lost;
}

// A row has its innermost frame first.
function flameChildren(node, { matches }) {
  if (!node.children) {
    const byName = new Map();
    for (const row of node.rows) {
      const frame = row.frames[row.frames.length - 1 - node.path.length];
      if (!frame) continue;
      if (!byName.has(frame.name)) byName.set(frame.name, flameNode(frame.name, node));
      flameAdd(byName.get(frame.name), row);
      byName.get(frame.name).isMatch ||= matches.has(frame);
    }
    node.children = [...byName.values()].sort((a, b) => b.weight - a.weight);
  }
  return node.children;
}

// The node that the state zooms to, or the nearest above it that has rows.
function flameFocus(rows, state) {
  let node = flameNode("all", null);
  for (const row of rows) flameAdd(node, row);
  for (const name of state.zoom) {
    const child = flameChildren(node, state).find((other) => other.name === name);
    if (!child) break;
    node = child;
  }
  return node;
}

// Warm for lost bytes and cool for the others, in a shade that follows the name.
function flameColour(node) {
  let shade = 0;
  for (const character of node.name) shade = (shade * 31 + character.codePointAt(0)) % 29;
  const warm = `hsl(${10 + shade} 92% ${72 + shade / 5}%)`;
  const cool = `hsl(${196 + shade} 75% ${76 + shade / 5}%)`;
  const share = (100 * node.lost) / node.weight;
  return `linear-gradient(90deg, ${warm} ${share}%, ${cool} ${share}%)`;
}

function flameSelect(node) {
  for (const box of byId("flame").querySelectorAll("[tabindex='0']")) box.tabIndex = -1;
  node.box.tabIndex = 0;
  return node.box;
}

function flameKey(event, node) {
  const siblings = node.parent?.children.filter((other) => other.box) ?? [node];
  const moves = {
    ArrowUp: node.parent,
    ArrowDown: node.children?.find((child) => child.box),
    ArrowLeft: siblings[siblings.indexOf(node) - 1],
    ArrowRight: siblings[siblings.indexOf(node) + 1],
  };
  if (event.altKey || !(event.key in moves)) return;
  event.preventDefault();
  flameSelect(moves[event.key] ?? node).focus();
}

function flameBox(node, left, width, total, view) {
  const box = element("button", node.isMatch ? "match" : "", width > 0.02 ? node.name : "");
  const weight = formatWeight(node.weight, view);
  if (width > 0.15) box.append(element("small", "", weight));
  box.title = `${node.name}\n${weight} (${((100 * node.weight) / total).toFixed(1)}%)` +
    (node.lost ? `, ${formatSize(node.lost)} lost` : "");
  box.tabIndex = -1;
  Object.assign(box.style, {
    left: `${100 * left}%`,
    width: `${100 * width}%`,
    top: `${node.path.length * FLAME_ROW_PX}px`,
    background: node.isMatch ? "" : flameColour(node),
  });
  box.onclick = () => changeState({ zoom: node.path });
  box.onkeydown = (event) => flameKey(event, node);
  return (node.box = box);
}

function drawFlame(focus, state) {
  const holder = byId("flame");
  const hadFocus = byId("flame-panel").contains(document.activeElement);
  byId("zoom-out").disabled = byId("zoom-reset").disabled = !focus.parent;
  if (!focus.weight) {
    holder.replaceChildren(element("p", "empty", "Nothing to show"));
    holder.style.height = "";
    return;
  }

  const above = [];
  for (let node = focus.parent; node; node = node.parent) above.push(node);
  const total = (above.at(-1) ?? focus).weight;
  const boxes = document.createDocumentFragment();
  for (const node of above) {
    boxes.appendChild(flameBox(node, 0, 1, total, state.view)).classList.add("above");
  }
  let deepest = 0;
  const place = (node, left) => {
    boxes.append(flameBox(node, left, node.weight / focus.weight, total, state.view));
    deepest = Math.max(deepest, node.path.length);
    for (const child of flameChildren(node, state)) {
      if (child.weight / focus.weight < FLAME_NARROWEST) break;
      place(child, left);
      left += child.weight / focus.weight;
    }
  };
  place(focus, 0);
  holder.replaceChildren(boxes);
  holder.style.height = `${(deepest + 1) * FLAME_ROW_PX}px`;
  holder.scrollTop = (focus.path.length - 3) * FLAME_ROW_PX;
  flameSelect(focus);
  const isOnButton = document.activeElement === byId("zoom-out") && focus.parent;
  if (hadFocus && !isOnButton) focus.box.focus({ preventScroll: true });
}
