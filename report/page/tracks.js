// Unpacks one backend's part of the timeline, which html.cc packs, and draws it.
'use strict';

// From the top of a backend's band, in CSS pixels.
const BAND = {requests: 3, markers: 9, waits: 15, waitsHeight: 18, lanes: 35, laneHeight: 16};
const BAND_HEIGHT = BAND.lanes + data.lanes.length * BAND.laneHeight + 2;
const COLOURS = Object.fromEntries(
    ['ink', 'faint', 'rule', 'accent', 'slow', 'wrong'].map((name) => [name, theme(name)]));

function unpackBackend(packed) {
  const {strings, slice_ns: sliceNs} = data.timeline;
  const backend =
      {pid: packed.pid, name: packed.name, waits: [], markers: [], slices: [], requests: []};
  let next = 0;
  const take = () => packed.rows[next++];
  for (let end = 0, seq = BigInt(packed.first_seq); next < packed.rows.length; ++seq) {
    end += take();
    const name = strings[take()];
    const duration = take();
    seq += BigInt(take());
    if (duration < 0) {
      backend.markers.push({start: end, end, name, seq, statement: strings[take()]});
    } else {
      const answers = data.lanes.map(() => ({owner: strings[take()], mark: take()}));
      backend.waits.push({start: end - duration, end, name, seq, answers});
    }
  }
  for (let i = 0; i < packed.slices.length; i += 3) {
    const [name, percent, wrongLanes] = packed.slices.slice(i, i + 3);
    const start = i / 3 * sliceNs;
    if (percent === 0) continue;
    backend.slices.push({start, end: start + sliceNs, name: strings[name], percent, wrongLanes});
  }
  for (let i = 0; i < packed.requests.length; i += 2) {
    const [start, latency] = packed.requests.slice(i, i + 2);
    backend.requests.push({start, end: start + latency, slow: latency > data.summary.over_ns});
  }
  for (const list of [backend.waits, backend.markers, backend.requests]) {
    list.sort((a, b) => a.end - b.end);
  }
  return backend;
}

// The items that overlap [from, to], of a list that is sorted by time.
function overlapping(items, from, to) {
  let low = 0;
  for (let high = items.length; low < high;) {
    const middle = (low + high) >> 1;
    if (items[middle].end < from) low = middle + 1; else high = middle;
  }
  let end = low;
  while (end < items.length && items[end].start <= to) ++end;
  return items.slice(low, end);
}

// Of the items that start in one pixel only the longest is kept, which bounds the drawing.
function longestPerPixel(items, view, length = (item) => item.end - item.start) {
  const kept = [];
  let lastPixel = NaN;
  for (const item of items) {
    const pixel = Math.floor(view.x(item.start));
    const last = kept[kept.length - 1];
    if (pixel !== lastPixel) kept.push(item);
    else if (length(item) > length(last)) kept[kept.length - 1] = item;
    lastPixel = pixel;
  }
  return kept;
}

function drawBox(context, view, item, {top, height, colour, text, ink = COLOURS.ink}) {
  const left = Math.max(view.x(item.start), view.left);
  const width = Math.max(Math.min(view.x(item.end), view.right) - left, 1);
  context.fillStyle = colour;
  context.fillRect(left, top, width > 4 ? width - 0.5 : width, height);
  if (!text || width < 30) return;
  const label = text(item).find((choice) => context.measureText(choice).width < width - 6);
  context.fillStyle = ink;
  if (label) context.fillText(label, left + 3, top + height / 2 + 1);
}

function inkOn(hexColour) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(hexColour.substr(at, 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? COLOURS.ink : '#fff';
}

function drawSlices(context, view, backend, top) {
  const slices = overlapping(backend.slices, view.from, view.to);
  const weight = ({name, percent}) => name === 'Client:ClientRead' ? 0 : percent;
  for (const slice of longestPerPixel(slices, view, weight)) {
    const height = Math.max(2, BAND.waitsHeight * slice.percent / 100);
    const bottom = top + BAND.waits + BAND.waitsHeight;
    drawBox(context, view, slice, {top: bottom - height, height, colour: waitColour(slice.name)});
  }
  data.lanes.forEach((_, lane) => {
    const box = {top: top + BAND.lanes + lane * BAND.laneHeight + 5, height: 4};
    for (const slice of longestPerPixel(slices.filter((one) => one.wrongLanes >> lane & 1), view)) {
      drawBox(context, view, slice, {...box, colour: COLOURS.wrong});
    }
  });
}

function drawLane(context, view, waits, lane, top) {
  const box = {top: top + BAND.lanes + lane * BAND.laneHeight, height: BAND.laneHeight - 2};
  const answer = (wait) => wait.answers[lane];
  for (const wait of longestPerPixel(waits, view)) {
    const {owner, mark} = answer(wait);
    const colour = mark === UNKNOWN ? '#b8bec8' : ownerColour(owner);
    drawBox(context, view, wait, {...box, colour, text: () => [owner]});
  }
  // Last, so that no neighbour hides them.
  for (const wait of longestPerPixel(waits.filter((wait) => answer(wait).mark === WRONG), view)) {
    const text = () => [`wrong: ${answer(wait).owner}`, answer(wait).owner];
    drawBox(context, view, wait, {...box, colour: COLOURS.wrong, ink: '#fff', text});
  }
}

function drawRecords(context, view, backend, top) {
  const waits = overlapping(backend.waits, view.from, view.to);
  const text = ({name, start, end}) =>
      [`${name} ${formatDuration(end - start)}`, name, name.split(':').pop()];
  for (const wait of longestPerPixel(waits, view)) {
    const colour = waitColour(wait.name);
    drawBox(context, view, wait,
            {top: top + BAND.waits, height: BAND.waitsHeight, colour, ink: inkOn(colour), text});
  }
  data.lanes.forEach((_, lane) => drawLane(context, view, waits, lane, top));
  const markers = overlapping(backend.markers, view.from, view.to);
  // Any denser and they would be a solid line.
  if (markers.length > (view.right - view.left) / 2) return;
  for (const marker of markers) {
    drawBox(context, view, marker, {top: top + BAND.markers, height: 5, colour: COLOURS.ink});
  }
}

function drawRequests(context, view, backend, top) {
  const requests = overlapping(backend.requests, view.from, view.to);
  for (const slow of view.showsRecords ? [false, true] : [true]) {
    const colour = slow ? COLOURS.slow : '#9db7dd';
    for (const request of longestPerPixel(requests.filter((one) => one.slow === slow), view)) {
      drawBox(context, view, request, {top: top + BAND.requests, height: 4, colour});
    }
  }
}

function drawBackend(context, view, backend, top) {
  context.globalAlpha = view.showsRecords ? 0.3 : 1;
  drawSlices(context, view, backend, top);
  context.globalAlpha = 1;
  if (view.showsRecords) {
    for (const window of view.windows) {
      drawBox(context, view, window, {top: top + 1, height: BAND_HEIGHT - 1, colour: '#fff'});
    }
    drawRecords(context, view, backend, top);
  }
  drawRequests(context, view, backend, top);

  context.clearRect(0, top, view.left, BAND_HEIGHT);
  context.fillStyle = COLOURS.rule;
  context.fillRect(0, top, view.right, 1);
  context.fillStyle = COLOURS.ink;
  context.fillText(backend.name, 0, top + BAND.waits + BAND.waitsHeight / 2, view.left - 6);
  context.fillStyle = COLOURS.faint;
  data.lanes.forEach(({name}, lane) => {
    context.fillText(name, 10, top + BAND.lanes + (lane + 0.5) * BAND.laneHeight, view.left - 16);
  });
}

// The lines of a tooltip for the point `y` pixels down a backend's band.
function describePoint(view, backend, time, y) {
  const reach = 3 * (view.to - view.from) / (view.right - view.left);
  const near = (items) =>
      overlapping(items, time, time)[0] ?? overlapping(items, time - reach, time + reach)[0];
  const request = y < BAND.markers && near(backend.requests);
  if (request) {
    const latency = formatDuration(request.end - request.start);
    return [`${request.slow ? 'Slow request' : 'Request'}, ${latency}`];
  }
  if (view.showsRecords && y < BAND.waits) {
    return overlapping(backend.markers, time - reach, time + reach).slice(0, 8)
        .map(({name, statement, seq}) => `${name} ${statement} (seq ${seq})`);
  }
  const wait = view.showsRecords && near(backend.waits);
  if (wait) {
    const answers = wait.answers.map(({owner, mark}, lane) =>
        `${data.lanes[lane].name}: ${owner}${mark === WRONG ? ' (wrong)' : ''}`);
    return [`${wait.name}, ${formatDuration(wait.end - wait.start)} (seq ${wait.seq})`, ...answers];
  }
  if (view.showsRecords && overlapping(view.windows, time, time).length > 0) return [];
  const slice = near(backend.slices);
  if (!slice) return [];
  return [`Summary of ${formatDuration(slice.end - slice.start)}`,
          `${slice.name}: about ${slice.percent}%`];
}
