// Unpacks each backend's part of the timeline, which timeline.cc packs. Every item has a `start`
// and an `end`, and every list is in order of time.
'use strict';

// In place of a wait's duration.
const REFERENCE_MARKER = -1;

function* chunks(numbers, size) {
  for (let at = 0; at < numbers.length; at += size) yield numbers.slice(at, at + size);
}

// `after` is the last marker of the reference rule. It says where an item lies, not whose it is.
function unpackRows(packed, backend) {
  const {strings} = data.timeline;
  let next = 0;
  const take = () => packed.rows[next++];
  let after = null;
  for (let end = 0, seq = BigInt(packed.first_seq); next < packed.rows.length; ++seq) {
    const previousEnd = next === 0 ? Infinity : end;
    end += take();
    const name = strings[take()];
    const duration = take();
    const skipped = take();
    const start = end - Math.max(duration, 0);
    seq += BigInt(skipped);
    // Lost records may have held any marker.
    if (skipped > 0 && overlapping(backend.lost, start, start).length > 0) after = null;
    if (skipped === 0 && start > previousEnd) {
      backend.uncovered.push({start: previousEnd, end: start, after});
    }
    if (duration < 0) {
      const marker = {start, end, name, seq, statement: strings[take()]};
      backend.markers.push(marker);
      if (duration === REFERENCE_MARKER) after = marker;
    } else {
      const answers = data.lanes.map(() => ({owner: strings[take()], mark: take()}));
      const noted = data.timeline.has_notes &&
          {sql: strings[take()], blockage: data.timeline.blockages[take()]};
      backend.waits.push({start, end, name, seq, answers, after, ...noted});
    }
  }
}

const unpackWindows = (packed) => [...chunks(packed, 2)].map(([start, end]) => ({start, end}));

function unpackBackend(packed) {
  const {strings, slice_ns: sliceNs} = data.timeline;
  const backend = {
    pid: packed.pid, name: packed.name, start: packed.start_ns,
    waits: [], markers: [], uncovered: [],
    windows: unpackWindows(packed.windows),  // Where it has single records.
    lost: [...chunks(packed.lost, 3)].map(([start, end, count]) => ({start, end, count})),
    requests: [...chunks(packed.requests, 2)].map(([start, latency]) =>
        ({start, end: start + latency, slow: latency > summary.over_ns})),
    slices: [...chunks(packed.slices, 3)]
        .map(([name, percent, wrongLanes], index) =>
            ({start: index * sliceNs, end: (index + 1) * sliceNs, name: strings[name], percent,
              wrongLanes}))
        .filter(({percent}) => percent > 0),
  };
  unpackRows(packed, backend);
  if (packed.unfinished) backend.waits.push({...packed.unfinished, answers: [], unfinished: true});
  for (const list of [backend.waits, backend.markers, backend.uncovered, backend.requests]) {
    list.sort((a, b) => a.end - b.end);
  }
  return backend;
}

// The items that overlap [from, to].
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

const timeWithin = (items, {start, end}) => sumOf(overlapping(items, start, end),
    (item) => Math.min(item.end, end) - Math.max(item.start, start));

const BACKENDS = data.timeline.backends.map(unpackBackend);
const WINDOWS = unpackWindows(data.timeline.windows);  // Where all of them have.

// A pid that was recorded twice has two.
const backendWith = (pid, time = 0) =>
    BACKENDS.findLast((one) => one.pid === pid && one.start <= time) ??
    BACKENDS.find((one) => one.pid === pid);
const backendName = (pid, time) => backendWith(pid, time)?.name ?? `pid ${pid}`;
const lengthOf = ({start, end}) => end - start;
const markerText = ({name, statement}) => statement ? `${name} ${statement}` : name;
