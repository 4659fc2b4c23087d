// The timeline's viewport: its axis, zooming, dragging and pointing.
'use strict';

class Timeline {
  static GUTTER = 96;
  static AXIS_HEIGHT = 20;
  static SHORTEST_VIEW_NS = 200;

  constructor() {
    this.canvas = byId('timeline');
    this.span = Math.max(data.timeline.span_ns, Timeline.SHORTEST_VIEW_NS);
    this.windows = data.timeline.windows.map(([start, end]) => ({start, end}));
    this.backends = data.timeline.backends.map(unpackBackend);
    this.from = 0;
    this.to = this.span;
    this.drawPending = false;
    // The canvas is only as tall as what can be seen, and stays in place while this scrolls.
    const height = this.backends.length * BAND_HEIGHT;
    this.canvas.before(element('div', {style: {height: `${height}px`, float: 'left', width: '0'}}));
    Object.assign(this.canvas.style,
                  {position: 'sticky', top: '0', height: `min(${height}px, 70vh)`});
    this.listen();
    this.draw();
  }

  view() {
    const {from, to} = this;
    const left = Timeline.GUTTER;
    const right = Math.max(this.canvas.clientWidth, left + 1);
    const scale = (right - left) / (to - from);
    return {
      from, to, left, right,
      x: (time) => left + (time - from) * scale,
      time: (x) => from + (x - left) / scale,
      // From afar, the few places with single records would pass for a pattern in the trace.
      showsRecords: data.timeline.complete || data.timeline.slice_ns * scale > 4 ||
          overlapping(this.windows, from, to).some(({start, end}) => (end - start) * scale > 200),
      windows: overlapping(this.windows, from, to),
    };
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, Timeline.SHORTEST_VIEW_NS), this.span);
    this.from = Math.min(Math.max(from, 0), this.span - length);
    this.to = this.from + length;
    this.drawSoon();
  }

  // Brings one stretch of one backend into view.
  reveal(pid, start, end) {
    const margin = (end - start) / 4;
    this.show(start - margin, end + margin);
    const index = this.backends.findIndex((backend) => backend.pid === pid);
    byId('tracks').scrollTop = (index + 0.5) * BAND_HEIGHT - this.canvas.clientHeight / 2;
    byId('timeline-section').scrollIntoView({block: 'nearest'});
  }

  zoom(factor, centre = (this.from + this.to) / 2) {
    const bounded = Math.max(factor, Timeline.SHORTEST_VIEW_NS / (this.to - this.from));
    this.show(centre - (centre - this.from) * bounded, centre + (this.to - centre) * bounded);
  }

  move(pixels) {
    const shift = this.view().time(Timeline.GUTTER + pixels) - this.from;
    this.show(this.from + shift, this.to + shift);
  }

  listen() {
    const {canvas} = this;
    byId('zoom-in').onclick = () => this.zoom(0.4);
    byId('zoom-out').onclick = () => this.zoom(2.5);
    byId('zoom-all').onclick = () => this.show(0, this.span);
    byId('tracks').onscroll = () => this.drawSoon();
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
    canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.key === '+' || event.key === '=') this.zoom(0.5);
      if (event.key === '-') this.zoom(2);
      if (event.key === 'ArrowLeft') this.move(-80);
      if (event.key === 'ArrowRight') this.move(80);
    };
    canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
    canvas.onpointerleave = (event) => showTooltip(event, []);
    canvas.onpointermove = (event) => {
      if (event.buttons === 1) this.move(-event.movementX);
      showTooltip(event, event.buttons === 0 ? this.describe(event.offsetX, event.offsetY) : []);
    };
  }

  describe(x, canvasY) {
    const y = canvasY + byId('tracks').scrollTop;
    const backend = this.backends[Math.floor(y / BAND_HEIGHT)];
    if (!backend || x < Timeline.GUTTER) return [];
    const view = this.view();
    return describePoint(view, backend, view.time(x), y % BAND_HEIGHT);
  }

  drawSoon() {
    if (!this.drawPending) requestAnimationFrame(() => this.draw());
    this.drawPending = true;
  }

  draw() {
    this.drawPending = false;
    const view = this.view();
    const height = this.canvas.clientHeight;
    const context = Timeline.clear(this.canvas, view.right, height);
    this.backends.forEach((backend, index) => {
      const top = index * BAND_HEIGHT - byId('tracks').scrollTop;
      if (top > -BAND_HEIGHT && top < height) drawBackend(context, view, backend, top);
    });
    Timeline.drawAxis(view);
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
    context.fillStyle = COLOURS.faint;
    for (let tick = Math.ceil(view.from / step); tick * step <= view.to; ++tick) {
      const x = view.x(tick * step);
      const label = formatDuration(tick * step, digits);
      context.fillRect(x, 4, 1, Timeline.AXIS_HEIGHT);
      if (x + context.measureText(label).width + 4 < view.right) context.fillText(label, x + 4, 10);
    }
  }
}
