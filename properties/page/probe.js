// Appended to a page by chromium_test.sh. Uses it as a reader would, then lists what it saw.
'use strict';

const seen = {state: document.body.dataset.state, title: document.title};
const textOf = (id) => document.getElementById(id).innerText.replace(/\s+/g, ' ');

function hasPixel(colour) {
  const canvas = document.getElementById('timeline');
  const pixels = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data;
  return pixels.some((_, at) => at % 4 === 0 && colour.every((part, i) => pixels[at + i] === part));
}

const sections = document.querySelectorAll('section:not([hidden])');
seen.sections = [...sections].map(({id}) => id).join(' ');
seen.injected = document.querySelectorAll('img, main script, header script').length;
for (const id of ['finding', 'timeline-note', 'scores', 'statements', 'legend']) {
  seen[id] = textOf(id);
}

const showSlowestButton = document.querySelector('#slowest button');
if (showSlowestButton) {
  showSlowestButton.click();
  timeline.draw();
  seen.zoomed = timeline.to - timeline.from < timeline.span / 2;
  seen['wrong drawn'] = hasPixel([0xd0, 0x1c, 0x2c]);

  // The middle of the slowest request, in its backend's band.
  const box = timeline.canvas.getBoundingClientRect();
  const band = timeline.backends.findIndex(({pid}) => pid === summary.slowest[0].pid);
  const bandTop = band * BAND_HEIGHT - document.getElementById('tracks').scrollTop;
  timeline.canvas.dispatchEvent(new PointerEvent('pointermove', {
    clientX: box.left + (Timeline.GUTTER + box.width) / 2,
    clientY: box.top + bandTop + BAND.waits + 5,
  }));
  seen.tooltip = textOf('tooltip');

  document.getElementById('zoom-all').click();
  seen['zoomed out'] = timeline.to - timeline.from === timeline.span;
}

const lines = Object.entries(seen).map(([key, value]) => `\n${key}: ${value}.`);
document.body.append(element('pre', {id: 'seen'}, lines.join('')));
