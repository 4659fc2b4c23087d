// The timeline's viewport: its axis, zooming, dragging, pointing and selecting.
'use strict';

class Timeline {
  static GUTTER = 96;
  static AXIS_HEIGHT = 20;
  static SHORTEST_VIEW_NS = 200;

  // `onSelect` is told of each selection, {pid, start, end, kind}, or of null.
  constructor(onSelect) {
    this.canvas = byId('timeline');
    this.span = Math.max(data.timeline.span_ns, Timeline.SHORTEST_VIEW_NS);
    this.from = 0;
    this.to = this.span;
    this.selection = null;
    this.onSelect = onSelect;
    this.drawPending = false;
    this.slowRequests = BACKENDS
        .flatMap(({pid, requests}) => requests.map((one) => ({...one, pid})))
        .filter(({slow}) => slow)
        .sort((a, b) => a.start - b.start);
    // The canvas is only as tall as what can be seen, and stays in place while this scrolls.
    const height = BACKENDS.length * BAND_HEIGHT;
    this.canvas.before(element('div', {style: {height: `${height}px`, float: 'left', width: '0'}}));
    Object.assign(this.canvas.style,
                  {position: 'sticky', top: '0', height: `min(${height}px, 55vh)`});
    this.listenToPointer();
    this.listenToKeys();
  }

  view() {
    const {from, to} = this;
    const left = Math.min(Timeline.GUTTER, Math.floor(this.canvas.clientWidth / 5));
    const right = Math.max(this.canvas.clientWidth, left + 1);
    const scale = (right - left) / (to - from);
    return {
      from, to, left, right,
      x: (time) => left + (time - from) * scale,
      time: (x) => from + (x - left) / scale,
      // From afar, the few places with single records would pass for a pattern in the trace.
      showsRecords: data.timeline.complete || data.timeline.slice_ns * scale > 4 ||
          overlapping(WINDOWS, from, to).some(({start, end}) => (end - start) * scale > 200),
    };
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, Timeline.SHORTEST_VIEW_NS), this.span);
    this.from = Math.min(Math.max(from, 0), this.span - length);
    this.to = this.from + length;
    this.drawSoon();
  }

  select(selection) {
    this.selection = selection;
    this.onSelect(selection);
    this.drawSoon();
  }

  // Selects one stretch of one backend, and brings it into view.
  reveal(selection) {
    const {pid, start, end} = selection;
    const margin = (end - start) / 4;
    this.select(selection);
    this.show(start - margin, end + margin);
    const index = BACKENDS.indexOf(backendWith(pid, end));
    byId('tracks').scrollTop = (index + 0.5) * BAND_HEIGHT - this.canvas.clientHeight / 2;
    byId('timeline-section').scrollIntoView();
    this.canvas.focus({preventScroll: true});
  }

  // In order of time: from the selection, or else from the view's edge.
  revealSlow(direction) {
    const all = direction > 0 ? this.slowRequests : [...this.slowRequests].reverse();
    const {pid, start = direction > 0 ? this.from : this.to} = this.selection ?? {};
    const at = all.findIndex((one) => one.pid === pid && one.start === start);
    const next = at >= 0 ? all[at + 1] : all.find((one) => (one.start - start) * direction >= 0);
    if (next) this.reveal({...next, kind: 'request'});
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    const bounded = Math.max(factor, Timeline.SHORTEST_VIEW_NS / (this.to - this.from));
    this.show(centre - (centre - this.from) * bounded, centre + (this.to - centre) * bounded);
  }

  move(pixels) {
    const view = this.view();
    const shift = view.time(view.left + pixels) - this.from;
    this.show(this.from + shift, this.to + shift);
  }

  listenToPointer() {
    const {canvas} = this;
    byId('zoom-in').onclick = () => this.zoom(0.4);
    byId('zoom-out').onclick = () => this.zoom(2.5);
    byId('zoom-all').onclick = () => this.show(0, this.span);
    byId('tracks').onscroll = () => this.drawSoon();
    addEventListener('scroll', hideTooltip);
    new ResizeObserver(() => this.drawSoon()).observe(canvas);
    canvas.ondblclick = (event) => this.zoom(0.25, this.view().time(event.offsetX));
    canvas.addEventListener('wheel', (event) => {
      if (event.ctrlKey || event.metaKey) {
        this.zoom(Math.exp(event.deltaY / 200), this.view().time(event.offsetX));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        this.move(event.deltaX);
      } else {
        return;
      }
      event.preventDefault();
    }, {passive: false});
    let draggedPixels = 0;
    canvas.onpointerdown = (event) => {
      draggedPixels = 0;
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointerleave = hideTooltip;
    canvas.onpointermove = (event) => {
      if (event.buttons === 1) {
        draggedPixels += Math.abs(event.movementX);
        this.move(-event.movementX);
        return;
      }
      const {kind, item} = this.boxUnder(event);
      showTooltip(event, kind ? DESCRIBE[kind](item) : []);
    };
    canvas.onclick = (event) => {
      if (draggedPixels <= 3) this.selectBox(this.boxUnder(event));
    };
  }

  listenToKeys() {
    const actions = new Map([
      ['+', () => this.zoom(0.5)],
      ['=', () => this.zoom(0.5)],
      ['-', () => this.zoom(2)],
      ['0', () => this.show(0, this.span)],
      ['ArrowLeft', () => this.move(-80)],
      ['ArrowRight', () => this.move(80)],
      ['ArrowUp', () => byId('tracks').scrollBy(0, -BAND_HEIGHT)],
      ['ArrowDown', () => byId('tracks').scrollBy(0, BAND_HEIGHT)],
      ['n', () => this.revealSlow(1)],
      ['p', () => this.revealSlow(-1)],
      ['Escape', () => this.select(null)],
    ]);
    byId('timeline-section').onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey || !actions.has(event.key)) return;
      event.preventDefault();
      actions.get(event.key)();
    };
  }

  boxUnder({clientX, clientY}) {
    if (this.drawPending) this.draw();
    const {left, top} = this.canvas.getBoundingClientRect();
    return this.tracks.boxAt(clientX - left, clientY - top) ?? {};
  }

  // A click inside a request selects all of it.
  selectBox({kind, item, backend}) {
    if (!['request', 'wait', 'uncovered'].includes(kind)) return this.select(null);
    const request = overlapping(backend.requests, item.start, item.end)
        .find(({start, end}) => start <= item.start && item.end <= end);
    const {start, end} = request ?? item;
    return this.select({pid: backend.pid, start, end, kind: request ? 'request' : 'stretch'});
  }

  // Whatever lay under the pointer may be about to move.
  drawSoon() {
    hideTooltip();
    if (!this.drawPending) requestAnimationFrame(() => this.drawPending && this.draw());
    this.drawPending = true;
  }

  draw() {
    this.drawPending = false;
    const view = this.view();
    const height = this.canvas.clientHeight;
    this.tracks = new Tracks(Timeline.clear(this.canvas, view.right, height), view);
    BACKENDS.forEach((backend, index) => {
      const top = index * BAND_HEIGHT - Math.round(byId('tracks').scrollTop);
      if (top > -BAND_HEIGHT && top < height) this.tracks.drawBackend(backend, top, this.selection);
    });
    Timeline.drawAxis(view);
    byId('in-view').textContent =
        `In view: ${formatDuration(view.to - view.from)} from ${formatMoment(view.from)}.`;
  }

  static clear(canvas, width, height) {
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext('2d');
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = '11px system-ui, sans-serif';
    context.textBaseline = 'middle';
    return context;
  }

  static drawAxis(view) {
    const axis = byId('axis');
    Object.assign(axis.style, {width: `${view.right}px`, height: `${Timeline.AXIS_HEIGHT}px`});
    const context = Timeline.clear(axis, view.right, Timeline.AXIS_HEIGHT);
    const wanted = view.time(view.left + 110) - view.from;
    const power = 10 ** Math.floor(Math.log10(wanted));
    const step = power * [1, 2, 5, 10].find((multiple) => multiple * power >= wanted);
    const digits = Math.min(15, Math.max(3, Math.ceil(Math.log10(view.to / step)) + 1));
    context.fillStyle = resolve(themed('faint'));
    for (let tick = Math.ceil(view.from / step); tick * step <= view.to; ++tick) {
      const x = view.x(tick * step);
      const label = formatDuration(tick * step, digits);
      context.fillRect(x, 4, 1, Timeline.AXIS_HEIGHT);
      if (x + context.measureText(label).width + 4 < view.right) context.fillText(label, x + 4, 10);
    }
  }
}
