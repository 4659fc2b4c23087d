// Draws the backends' bands. It remembers each box, so that the pointer finds what is drawn.
'use strict';

// From the top of a backend's band, in CSS pixels.
const BAND = {requests: 3, markers: 9, waits: 15, waitsHeight: 18, lanes: 35, laneHeight: 16};
const BAND_HEIGHT = BAND.lanes + data.lanes.length * BAND.laneHeight + 2;
const TOOLTIP_SQL_MAX = 200;

// Of the items that start in one pixel only the longest is kept, which bounds the drawing.
function longestPerPixel(items, view, length = lengthOf) {
  const kept = [];
  let lastPixel = NaN;
  for (const item of items) {
    const pixel = Math.floor(view.x(item.start));
    if (pixel !== lastPixel) kept.push(item);
    else if (length(item) > length(kept.at(-1))) kept[kept.length - 1] = item;
    lastPixel = pixel;
  }
  return kept;
}

function placeLines({after, sql = ''}) {
  const shortened = sql.length > TOOLTIP_SQL_MAX ? `${sql.slice(0, TOOLTIP_SQL_MAX)}…` : sql;
  return [after && `after ${markerText(after)}`, shortened].filter(Boolean);
}

// The lines of a tooltip, by kind of box.
const DESCRIBE = {
  wait: (wait) => [
    `${wait.name}, ${formatDuration(lengthOf(wait))} ` +
        (wait.unfinished ? 'so far' : `(seq ${wait.seq})`),
    `at ${formatMoment(wait.start)}`,
    ...(wait.blockage ? [wait.blockage.cause] : []),
    ...placeLines(wait),
    ...wait.answers.map(({owner, mark}, lane) =>
        `${data.lanes[lane].name}: ${owner}${mark === WRONG ? ' (wrong)' : ''}`)],
  name: (backend) => [backend.name],
  uncovered: (item) => [
    `Uncovered, ${formatDuration(lengthOf(item))}: CPU, the run queue or an untimed wait`,
    ...placeLines(item)],
  lost: (lost) => [`${countOf(lost.count, 'record')} lost in ${formatDuration(lengthOf(lost))}`],
  request: (request) => [
    `${request.slow ? 'Slow request' : 'Request'}, ${formatDuration(lengthOf(request))}`,
    `at ${formatMoment(request.start)}`],
  markers: ({markers}) => [
    ...markers.slice(0, 8).map((marker) => `${markerText(marker)} (seq ${marker.seq})`),
    ...(markers.length > 8 ? [`and ${formatCount(markers.length - 8)} more`] : [])],
  slice: (slice) => [`Summary of ${formatDuration(lengthOf(slice))}`,
                     `${slice.name || 'Uncovered'}: about ${slice.percent}%`],
};

class Tracks {
  constructor(context, view) {
    this.context = context;
    this.view = view;
    this.boxes = [];
    this.hatching = Tracks.hatching(context);
  }

  static hatching(context) {
    const tile = element('canvas', {width: 8, height: 8}).getContext('2d');
    tile.fillStyle = resolve(themed('card'));
    tile.fillRect(0, 0, 8, 8);
    tile.fillStyle = resolve(themed('wrong'));
    for (let at = 0; at < 8; ++at) tile.fillRect(7 - at, at, 1, 1);
    return context.createPattern(tile.canvas, 'repeat');
  }

  // The last that was drawn there, and so the one that shows.
  boxAt(x, y) {
    return this.boxes.findLast((box) => x >= box.left - box.reach && x < box.right + box.reach &&
                                        y >= box.top && y < box.top + box.height);
  }

  // In whole pixels, so that each pixel is of one item.
  extent(item) {
    const {view} = this;
    const left = Math.floor(Math.max(view.x(item.start), view.left));
    return [left, Math.max(Math.floor(Math.min(view.x(item.end), view.right)), left + 1)];
  }

  // `labels` gives texts from the longest to the shortest, and the first that fits is written.
  box(kind, item, {top, height, colour, fill = resolve(colour), labels, reach = 0}) {
    const {context} = this;
    const [left, right] = this.extent(item);
    const width = right - left;
    top += this.top;
    context.fillStyle = fill;
    context.fillRect(left, top, width > 8 ? width - 1 : width, height);
    this.boxes.push({kind, item, backend: this.backend, left, right, top, height, reach});
    const label = labels && width >= 30 &&
        labels(item).find((choice) => context.measureText(choice).width < width - 6);
    if (!label) return;
    context.fillStyle = resolve(colour);
    context.fillRect(left + 1, top + height / 2 - 6, context.measureText(label).width + 4, 13);
    context.fillStyle = inkOn(colour);
    context.fillText(label, left + 3, top + height / 2 + 1);
  }

  visible(items) {
    return overlapping(items, this.view.from, this.view.to);
  }

  drawSlices() {
    const slices = this.visible(this.backend.slices);
    const weight = ({name, percent}) => name === CLIENT_READ ? 0 : percent;
    for (const slice of longestPerPixel(slices, this.view, weight)) {
      const height = Math.max(2, BAND.waitsHeight * slice.percent / 100);
      const colour = slice.name ? waitColour(slice.name) : themed('uncovered');
      this.box('slice', slice, {top: BAND.waits + BAND.waitsHeight - height, height, colour});
    }
    data.lanes.forEach((_, lane) => {
      const top = BAND.lanes + lane * BAND.laneHeight + 5;
      const wrong = slices.filter((one) => one.wrongLanes >> lane & 1);
      for (const slice of longestPerPixel(wrong, this.view)) {
        this.box('slice', slice, {top, height: 4, colour: themed('wrong')});
      }
    });
  }

  // Close up, a pale bar does not tell what it stands for.
  captionSlices() {
    const {context, view} = this;
    if (view.x(data.timeline.slice_ns) - view.x(0) < 200) return;
    context.fillStyle = resolve(themed('faint'));
    for (const slice of this.visible(this.backend.slices)) {
      const [left, right] = this.extent(slice);
      const text = DESCRIBE.slice(slice).join('. ');
      const width = context.measureText(text).width + 6;
      const covered = overlapping(this.backend.windows, view.time(left), view.time(left + width));
      if (width > right - left || covered.length > 0) continue;
      context.fillText(text, left + 3, this.top + BAND.markers);
    }
  }

  drawLane(waits, lane) {
    const place = {top: BAND.lanes + lane * BAND.laneHeight, height: BAND.laneHeight - 2};
    for (const wait of longestPerPixel(waits, this.view)) {
      const {owner, mark} = wait.answers[lane];
      const colour = mark === UNKNOWN ? themed('idle') : ownerColour(owner);
      this.box('wait', wait, {...place, colour, labels: () => [owner]});
    }
    // Last, so that no neighbour hides them.
    const wrong = waits.filter((wait) => wait.answers[lane].mark === WRONG);
    for (const wait of longestPerPixel(wrong, this.view)) {
      const {owner} = wait.answers[lane];
      const labels = () => [`wrong: ${owner}`, owner];
      this.box('wait', wait, {...place, colour: themed('wrong'), labels});
    }
  }

  // Of the pixel in which a short wait is drawn. At full height it would hide the time on the CPU.
  waitingShare(wait) {
    const [left] = this.extent(wait);
    const pixel = {start: this.view.time(left), end: this.view.time(left + 1)};
    if (lengthOf(wait) >= lengthOf(pixel)) return 1;
    return 1 - timeWithin(this.backend.uncovered, pixel) / lengthOf(pixel);
  }

  drawRecords() {
    const place = {top: BAND.waits, height: BAND.waitsHeight};
    // A backend that holds a lock is often waiting for nothing, and this is all that it shows.
    const uncoveredLabels = (item) => {
      const text = `uncovered ${formatDuration(lengthOf(item))}`;
      return [item.after ? `${text}, after ${markerText(item.after)}` : text, text, 'uncovered'];
    };
    for (const item of longestPerPixel(this.visible(this.backend.uncovered), this.view)) {
      this.box('uncovered', item, {...place, colour: themed('uncovered'), labels: uncoveredLabels});
    }
    const waits = this.visible(this.backend.waits);
    const labels = (wait) =>
        [`${wait.name} ${formatDuration(lengthOf(wait))}`, wait.name, wait.name.split(':').pop()];
    for (const wait of longestPerPixel(waits, this.view)) {
      const height = Math.max(3, Math.round(BAND.waitsHeight * this.waitingShare(wait)));
      const top = BAND.waits + BAND.waitsHeight - height;
      this.box('wait', wait, {top, height, colour: waitColour(wait.name), labels});
    }
    data.lanes.forEach((_, lane) => this.drawLane(waits, lane));
    this.drawMarkers();
  }

  drawMarkers() {
    const markers = this.visible(this.backend.markers);
    // Any denser and they would be a solid line.
    if (markers.length > (this.view.right - this.view.left) / 2) return;
    let group;
    for (const marker of markers) {
      if (!group || this.view.x(marker.end) - this.view.x(group.start) > 3) {
        group = {start: marker.start, markers: []};
      }
      group.markers.push(marker);
      this.box('markers', {...marker, markers: group.markers},
               {top: BAND.markers, height: 5, colour: themed('ink'), reach: 2});
    }
  }

  drawLost() {
    const labels = ({count}) => [`${countOf(count, 'record')} lost`, 'lost'];
    const place = {top: BAND.waits, height: BAND_HEIGHT - BAND.waits - 4};
    for (const lost of longestPerPixel(this.visible(this.backend.lost), this.view)) {
      // Stripes do not show in a pixel or two.
      const [left, right] = this.extent(lost);
      const fill = right - left < 4 ? resolve(themed('wrong')) : this.hatching;
      this.box('lost', lost, {...place, colour: themed('card'), fill, labels});
    }
  }

  drawRequests() {
    const requests = this.visible(this.backend.requests);
    for (const slow of this.view.showsRecords ? [false, true] : [true]) {
      const alike = requests.filter((one) => one.slow === slow);
      for (const request of longestPerPixel(alike, this.view)) {
        this.box('request', request,
                 {top: BAND.requests, height: 5, colour: themed(slow ? 'slow' : 'request')});
      }
    }
  }

  drawNames() {
    const {context, view, top} = this;
    context.fillStyle = resolve(themed('rule'));
    context.fillRect(0, top, view.right, 1);
    context.fillStyle = resolve(themed('ink'));
    // "pid 7 (checkout, alice@shop)" is too long for one line.
    const [, name, about = ''] = this.backend.name.match(/^(.*?)(?: \((.*?)[,)].*)?$/s);
    const middle = top + BAND.waits + BAND.waitsHeight / 2;
    context.fillText(name, 2, about ? middle - 13 : middle, view.left - 8);
    context.fillText(about.slice(0, 18), 2, middle, view.left - 8);
    this.boxes.push({kind: 'name', item: this.backend, left: 0, right: view.left, top,
                     height: BAND_HEIGHT, reach: 0});
    context.fillStyle = resolve(themed('faint'));
    data.lanes.forEach(({name}, lane) => {
      context.fillText(name, 10, top + BAND.lanes + (lane + 0.5) * BAND.laneHeight, view.left - 16);
    });
  }

  drawSelection(selection) {
    if (!this.isChosen || this.visible([selection]).length === 0) return;
    const [left, right] = this.extent(selection);
    this.context.strokeStyle = resolve(themed('accent'));
    this.context.lineWidth = 2;
    this.context.strokeRect(left - 1, this.top + 2, right - left + 2, BAND_HEIGHT - 3);
  }

  drawBackend(backend, top, selection) {
    const {context, view} = this;
    const isChosen = selection !== null && backendWith(selection.pid, selection.end) === backend;
    Object.assign(this, {backend, top, isChosen});
    if (this.isChosen) {
      context.fillStyle = resolve(themed('chosen'));
      context.fillRect(0, top, view.left - 4, BAND_HEIGHT);
    }
    context.globalAlpha = view.showsRecords ? 0.3 : 1;
    this.drawSlices();
    context.globalAlpha = 1;
    this.captionSlices();
    if (view.showsRecords) {
      for (const window of this.visible(backend.windows)) {
        this.box(null, window, {top: 1, height: BAND_HEIGHT - 1, colour: themed('card')});
      }
      this.drawRecords();
    }
    this.drawLost();
    this.drawRequests();
    this.drawNames();
    this.drawSelection(selection);
  }
}
