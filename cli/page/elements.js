"use strict";
// Building the page. Text from a target only ever becomes text nodes.

const byId = (id) => document.getElementById(id);

function populate(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

const html = (tag, attributes = {}, ...children) => populate(document.createElement(tag), attributes, children);
const vector = (tag, attributes = {}, ...children) =>
  populate(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Control characters, and those that reorder the text round them, are spelled out.
function printable(text) {
  const named = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
  return String(text).replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    return named[character] ?? (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
  });
}

const symbol = (text, style = "") => html("span", { class: `name ${style}` }, printable(text));
const remark = (text) => html("p", { class: "quiet" }, text);

const count = (number) => Math.round(number ?? 0).toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const rough = (number) => (number ?? 0).toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });

function duration(seconds = 0) {
  if (seconds > 0 && seconds < 0.1) return `${Number((seconds * 1000).toPrecision(2))} ms`;
  if (seconds < 120) return `${Number(seconds.toPrecision(seconds < 100 ? 2 : 3))} s`;
  return seconds < 7200 ? `${Number((seconds / 60).toFixed(1))} min` : `${Number((seconds / 3600).toFixed(1))} h`;
}

// A heading that starts with "#" makes a column of numbers.
function table(headings, rows) {
  const style = (column) => (headings[column].startsWith("#") ? { class: "number" } : {});
  const row = (tag, cells) => html("tr", {}, ...cells.map((cell, column) => html(tag, style(column), cell)));
  const head = row("th", headings.map((heading) => heading.replace(/^#/, "")));
  return html("table", {}, head, ...rows.map((cells) => row("td", cells)));
}

const bar = (share) => html("div", { class: "bar" }, html("div", { style: `width: ${100 * (share || 0)}%` }));

// Runs of equal neighbours, as {item, start, length}.
function runs(items, key) {
  const result = [];
  items.forEach((item, index) => {
    const last = result.at(-1);
    if (last && key(last.item) === key(item)) last.length++;
    else result.push({ item, start: index, length: 1 });
  });
  return result;
}

// The first and last items, with `gap` in place of those between.
function abridged(items, most, gap) {
  return items.length <= most ? items : [...items.slice(0, most / 2), gap, ...items.slice(-most / 2)];
}

