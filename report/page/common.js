// What the other scripts share. Text from the trace only ever becomes a text node, never markup.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);

// As Judgement in recording.h.
const UNKNOWN = 1;
const WRONG = 2;

const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const byId = (id) => document.getElementById(id);

function element(tag, {style, ...properties} = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

function formatDuration(ns, digits = 3) {
  const rounded = Number(ns.toPrecision(digits));
  const units = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
  const [size, unit] = units.find(([size]) => Math.abs(rounded) >= size) ?? [1, 'ns'];
  return `${Number((rounded / size).toPrecision(digits))} ${unit}`;
}

const formatCount = (count) => count.toLocaleString('en-US');
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatShare = (part, whole) => whole > 0 ? `${(100 * part / whole).toFixed(1)}%` : '-';

function hashText(text) {
  let hash = 0;
  for (const letter of text) hash = Math.imul(hash ^ letter.codePointAt(0), 0x01000193) >>> 0;
  return hash;
}

// Events of one type share a family of colours, so that a glance tells locks from I/O.
const WAIT_FAMILIES = new Map([
  ['Lock', ['#c2417f', '#e58bb5', '#8a2a5a', '#d96a9c']],
  ['LWLock', ['#d99a1b', '#edc65a', '#a36f0a', '#c7b23c']],
  ['IO', ['#2f6fc4', '#3fb0c9', '#86aee8', '#1d4583', '#7566cc']],
  ['IPC', ['#3a9a5c', '#84c795', '#23663b']],
  ['Client', ['#c9ced6', '#a4acb8']],
]);
const OTHER_WAITS = ['#8d6e63', '#7b8f3a', '#9467bd', '#5f8a8b', '#b59a86'];
const waitColours = new Map([['Client:ClientRead', '#c9ced6']]);
const familyUse = new Map([['Client', 1]]);

function waitColour(label) {
  if (!waitColours.has(label)) {
    const prefix = label.split(':')[0];
    const type = WAIT_FAMILIES.has(prefix) ? prefix : '';
    const family = WAIT_FAMILIES.get(type) ?? OTHER_WAITS;
    const used = familyUse.get(type) ?? 0;
    familyUse.set(type, used + 1);
    waitColours.set(label, family[used % family.length]);
  }
  return waitColours.get(label);
}

// Pale, and never red, which is kept for wrong charges.
const ownerColour = (owner) =>
    owner.startsWith('<') ? '#e6e9ee' : `hsl(${50 + hashText(owner) % 240} 55% 80%)`;

const keyed = (colour, text) =>
    element('span', {className: 'keyed', title: text},
            element('span', {className: 'swatch', style: {background: colour}}), text);
const waitName = (label) => keyed(waitColour(label), label);

function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = lines.length === 0;
  tooltip.textContent = lines.join('\n');
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const top = Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4);
  Object.assign(tooltip.style, {left: `${Math.max(0, left)}px`, top: `${top}px`});
}
