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
