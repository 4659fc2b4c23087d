// What the other scripts share. Text from the trace only ever becomes a text node, never markup.
'use strict';

const data = JSON.parse(document.getElementById('data').textContent);
const {summary} = data;

// As Judgement in recording.h.
const UNKNOWN = 1;
const WRONG = 2;

const CLIENT_READ = 'Client:ClientRead';

const byId = (id) => document.getElementById(id);

function element(tag, {style, ...properties} = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

const note = (...children) => element('p', {className: 'note'}, ...children);
const button = (text, onclick) => element('button', {onclick}, text);
const sumOf = (items, amount) => items.reduce((sum, item) => sum + amount(item), 0);

function formatDuration(ns, digits = 3) {
  const rounded = Number(ns.toPrecision(digits));
  const units = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
  const [size, unit] = units.find(([size]) => Math.abs(rounded) >= size) ?? [1, 'ns'];
  return `${Number((rounded / size).toPrecision(digits))} ${unit}`;
}

const formatCount = (count) => count.toLocaleString('en-US');
const countOf = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatShare = (part, whole) => whole > 0 ? `${(100 * part / whole).toFixed(1)}%` : '-';

// A moment of the trace: by the wall clock if that was recorded, in UTC as a server's log often is.
function formatMoment(ns) {
  const {clocks} = data.incident;
  if (clocks.length === 0) return formatDuration(ns, 6);
  const [atNs, unixUs] = clocks.findLast(([start]) => start <= ns) ?? clocks[0];
  const moment = new Date(Math.floor((unixUs + (ns - atNs) / 1e3) / 1e3));
  return moment.toISOString().replace('T', ' ').replace('Z', ' UTC');
}

const sqlBlock = (sql) => sql ? element('code', {className: 'sql'}, sql) : '';

function showTooltip(event, lines) {
  const tooltip = byId('tooltip');
  tooltip.hidden = lines.length === 0;
  tooltip.textContent = lines.join('\n');
  const left = Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20);
  const top = Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4);
  Object.assign(tooltip.style, {left: `${Math.max(0, left)}px`, top: `${top}px`});
}

function hideTooltip() {
  byId('tooltip').hidden = true;
}
