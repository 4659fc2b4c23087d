// The light and dark themes, and a colour of its own for each wait event.
'use strict';

// Elements follow the theme by themselves. A canvas needs resolve(), and to be drawn again.
const themed = (name) => `var(--${name})`;
const resolved = new Map();

function resolve(colour) {
  if (!colour.startsWith('var(')) return colour;
  if (!resolved.has(colour)) {
    const style = getComputedStyle(document.documentElement);
    resolved.set(colour, style.getPropertyValue(colour.slice(4, -1)).trim());
  }
  return resolved.get(colour);
}

function setUpTheme(onChange) {
  const choose = (dark) => {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    byId('theme').textContent = dark ? 'Light' : 'Dark';
    byId('theme').onclick = () => choose(!dark);
    resolved.clear();
    onChange();
  };
  const preference = matchMedia('(prefers-color-scheme: dark)');
  preference.onchange = () => choose(preference.matches);
  choose(preference.matches);
}

const channelsOf = (hex) => [1, 3, 5].map((at) => parseInt(hex.substr(at, 2), 16));
const hexOf = (channels) => `#${channels.map((one) => one.toString(16).padStart(2, '0')).join('')}`;
const brightness = ([red, green, blue]) => 0.3 * red + 0.59 * green + 0.11 * blue;
const inkOn = (colour) => brightness(channelsOf(resolve(colour))) > 135 ? '#1c2430' : '#ffffff';

// Events of one type start with a family of colours, so that a glance tells locks from I/O.
const WAIT_FAMILIES = new Map([
  ['Lock', ['#c2417f', '#f0a0c8', '#7d2458']],
  ['LWLock', ['#d99a1b', '#f0dc78', '#8f6408']],
  ['IO', ['#2f6fc4', '#3fc0d0', '#a0bcf8', '#183c88', '#8a6ae0']],
  ['IPC', ['#3a9a5c', '#94dc9c', '#1c5c30']],
]);

// Once its family is used up, an event gets the colour that is furthest from all that are taken.
class Palette {
  constructor() {
    this.byLabel = new Map([[CLIENT_READ, themed('idle')]]);
    this.families = new Map([...WAIT_FAMILIES].map(([type, colours]) => [type, [...colours]]));
    const levels = Array.from({length: 13}, (_, level) => 24 + 17 * level);
    const all = levels.flatMap((r) => levels.flatMap((g) => levels.map((b) => [r, g, b])));
    // Each must show on either theme's background, and greys mean that nothing is waited for.
    this.free = all
        .filter((one) => brightness(one) > 70 && brightness(one) < 215 &&
                         Math.max(...one) - Math.min(...one) > 50)
        .map((channels) => ({channels, distance: Infinity}));
    // Red is for wrong charges, and orange for slow requests.
    const reserved = ['#d01c2c', '#d9640f', ...WAIT_FAMILIES.values()].flat();
    for (const colour of reserved) this.take(colour);
  }

  take(colour) {
    const taken = channelsOf(colour);
    for (const one of this.free) {
      const apart = Math.hypot(...one.channels.map((channel, at) => channel - taken[at]));
      one.distance = Math.min(one.distance, apart);
    }
    return colour;
  }

  colourOf(label) {
    if (!this.byLabel.has(label)) {
      const furthest = () => this.free.reduce((a, b) => b.distance > a.distance ? b : a);
      this.byLabel.set(label, this.families.get(label.split(':')[0])?.shift() ??
                                  this.take(hexOf(furthest().channels)));
    }
    return this.byLabel.get(label);
  }
}

const palette = new Palette();
const waitColour = (label) => palette.colourOf(label);

// Pale, and never red.
const OWNER_COLOURS = ['#e8e0a8', '#c8e8a8', '#a8e8c0', '#a8e4e8', '#a8c4e8', '#c0b0ec', '#e0b0e8'];

function ownerColour(owner) {
  if (owner.startsWith('<')) return themed('quiet');
  let hash = 0;
  for (const letter of owner) hash = Math.imul(hash ^ letter.codePointAt(0), 0x01000193) >>> 0;
  return OWNER_COLOURS[hash % OWNER_COLOURS.length];
}

// In a narrow column, "Type:Event" breaks after its colon.
const keyed = (colour, text) =>
    element('span', {className: 'keyed'},
            element('span', {className: 'swatch', style: {background: colour}}),
            ...text.split(/(?<=:)/).flatMap((part) => [part, element('wbr')]));
const waitName = (label) => keyed(waitColour(label), label);
