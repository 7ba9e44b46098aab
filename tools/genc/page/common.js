"use strict";
// Helpers for the whole page. Names reach the document only as text nodes and attribute values.

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Gives the node the colour that the style sheet has for `kind`.
function tinted(node, kind) {
  node.style.setProperty("--tint", `var(--${kind})`);
  return node;
}

function formatSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let unit = 0;
  for (; bytes >= 1024; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(unit ? 1 : 0))} ${units[unit]}`;
}

const formatCount = (count, noun) =>
  `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;

const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);

function formatSeconds(seconds) {
  const [unit, name] = seconds >= 7200 ? [3600, "h"] : seconds < 1 ? [0.001, "ms"] : [1, "s"];
  return seconds ? `${Number((seconds / unit).toPrecision(3))} ${name}` : "0";
}

// What the page shows lives in its address, so that Back, reloading and links all restore it.
const STATE_KEYS = ["view", "process", "search"];

function readState() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const state = Object.fromEntries(STATE_KEYS.map((key) => [key, fields.get(key) ?? ""]));
  return { ...state, zoom: fields.getAll("zoom") };
}

function addressOf(changes) {
  const state = { ...readState(), ...changes };
  return `#${new URLSearchParams([
    ...STATE_KEYS.filter((key) => state[key]).map((key) => [key, state[key]]),
    ...state.zoom.map((name) => ["zoom", name]),
  ])}`;
}

function changeState(changes, { replace = false } = {}) {
  const address = addressOf(changes);
  if (address === (location.hash || "#")) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("statechange"));
}
