// The page's data, as encoding.py packed it, and small helpers.
"use strict";

const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
const indices = (count) => Array.from({ length: count }, (_, index) => index);
const thousands = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${thousands(number)} ${noun}${number === 1 ? "" : "s"}`;

// Strings become text nodes, so that no name is ever read as HTML.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function formatted(number) {
  if (!Number.isFinite(number)) return { Infinity: "∞", "-Infinity": "−∞" }[number] ?? "";
  const size = Math.abs(number);
  if (Number.isInteger(number) || size >= 1000) return thousands(Math.round(number));
  return size < 0.001 ? number.toExponential(1) : number.toPrecision(3);
}

function median(numbers) {
  const sorted = numbers.filter(Number.isFinite).sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

function download(name, href) {
  element("a", { href, download: name }).click();
}

// Not by navigator.clipboard, which a page lacks if it is served without https.
function copy(button, text, done = "Copied") {
  const box = element("textarea", { value: text, readOnly: true });
  button.after(box);
  box.select();
  const label = (button.dataset.label ??= button.textContent);
  button.textContent = document.execCommand("copy") ? done : "Not copied";
  box.remove();
  button.focus();
  setTimeout(() => (button.textContent = label), 2000);
}

for (const button of findAll(".copyable > button")) {
  button.onclick = () => copy(button, button.previousElementSibling.innerText);
}

const ARRAY_TYPES = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

// A list of numbers, or of rows of them. NaN is what is missing.
function numbersOf({ dtype, shape, bytes, digits }) {
  const text = atob(bytes);
  const raw = new Uint8Array(text.length);
  for (let index = 0; index < raw.length; index++) raw[index] = text.charCodeAt(index);
  const round = (number) => (digits ? Number(number.toPrecision(digits)) : number);
  const numbers = Array.from(new ARRAY_TYPES[dtype](raw.buffer), round);
  const [rows, width] = shape;
  if (width === undefined) return numbers;
  return indices(rows).map((row) => numbers.slice(row * width, (row + 1) * width));
}

function unpacked(item) {
  if (item === null || typeof item !== "object") return item;
  if (Array.isArray(item)) return item.map(unpacked);
  if (item.dtype) return numbersOf(item);
  if (item.codes) return numbersOf(item.codes).map((code) => item.levels[code]);
  return Object.fromEntries(Object.entries(item).map(([key, each]) => [key, unpacked(each)]));
}

const data = unpacked(JSON.parse(find("#data").textContent));
for (const { columns, genes } of Object.values(data.tables)) {
  for (const [name, { of_genes: part }] of Object.entries(columns)) {
    if (part) columns[name] = genes.map((gene) => data.genes[part][gene]);
  }
}

// A gene's value in each sample, or null if the page had no room for it.
function valuesOf(gene) {
  const { genes, low, step } = (data.valueIndex ??= unpacked(
    JSON.parse(find("#value-index").textContent),
  ));
  const codes = (data.valueCodes ??= find("#values").textContent);
  const held = genes.indexOf(gene);
  if (held < 0) return null;
  return data.names.map((_, sample) => {
    const byte = sample * genes.length + held;
    const start = 4 * Math.floor(byte / 3);
    const code = atob(codes.slice(start, start + 4)).charCodeAt(byte % 3);
    return code === 255 ? NaN : low[held] + code * step[held];
  });
}
