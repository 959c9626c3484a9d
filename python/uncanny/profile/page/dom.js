"use strict";

// Children are added as nodes or as text, never as markup.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const card = (title, remark, ...children) =>
  html("section", { class: "card" }, html("h2", {}, title, html("small", {}, remark)), children);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const figure = (value) => (value < 100 ? Number(value.toPrecision(3)) : Math.round(value)).toString();
const percent = (share) => `${Math.round(100 * share)}%`;
function scaled(value, units) {
  const [name, size] = units.find(([, size]) => value >= size) ?? units.at(-1);
  return `${figure(value / size)} ${name}`;
}
const timeText = (us) => scaled(us, [["s", 1e6], ["ms", 1e3], ["µs", 1], ["ns", 1e-3]]);
const bytesText = (count) => scaled(count, [["GiB", 2 ** 30], ["MiB", 2 ** 20], ["KiB", 1024], ["B", 1]]);
const shortPlace = (each) => (each.line ? each.place.split("/").at(-1) : each.place);

function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  tip.textContent = text ?? "";
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}
const tipped = (text) => ({ pointermove: (event) => showTip(event, text), pointerleave: (event) => showTip(event) });
