// A run step by step: a lane for each process, and an arrow from each stale load to its store.
'use strict';

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

class StepLanes {
  constructor({processes, sites, rows}) {
    this.processes = processes;
    this.sites = sites;
    this.rows = rows;
    this.stale = rows.flatMap((row, index) => row.stale ? [index] : []);
    // Where the arrow of a load goes that no step of the run stored for.
    this.origin = element('td', {colSpan: processes.length, className: 'note'},
                          'Memory as it was before the first step');
    this.cells = rows.map((row) => this.cell(row));
    this.arrows = svgElement('svg', {'aria-hidden': true});
  }

  storeOf(row) {
    return row.store === undefined ? this.origin : this.cells[row.store];
  }

  cell(row) {
    if (row.number === 0) return element('td', {className: 'remark'}, row.what);
    const cell = element('td', {}, element('span', {className: 'note'}, `${row.number} `),
                         element('span', {className: row.stale ? 'what wrong' : 'what'}, row.what));
    if (row.stale) {
      const store = this.rows[row.store];
      const source =
          store ? `step ${store.number} of ${this.processes[store.process]}` : 'the start';
      cell.append(' ', button(`from ${source}`, () => this.choose(this.storeOf(row))));
    }
    const [place, text] = this.sites[row.site];
    cell.append(element('code', {className: 'site'}, `${place} ${text}`));
    return cell;
  }

  table() {
    const lines = this.rows.flatMap((row, index) => {
      const lanes = this.processes.map((_, lane) =>
          lane === row.process ? this.cells[index] : element('td'));
      const gap = element('td', {colSpan: this.processes.length, className: 'note'},
                          `${countOf(row.skipped, 'line')} left out`);
      return [...(row.skipped > 0 ? [element('tr', {}, gap)] : []), element('tr', {}, ...lanes)];
    });
    const head = this.processes.map((name) => element('th', {className: 'lane'}, name));
    return element('table', {}, element('thead', {}, element('tr', {}, ...head)),
                   element('tbody', {}, element('tr', {}, this.origin), ...lines));
  }

  // Each climbs the margin of its load's lane in a channel of its own, and then crosses the store's
  // row, in which the other lanes are empty.
  drawArrows() {
    const [MARGIN, CHANNELS, APART] = [52, 6, 7];
    const frame = this.arrows.getBoundingClientRect();
    const paths = this.stale.map((index, count) => {
      const store = this.storeOf(this.rows[index]);
      const [from, to] = [this.cells[index], store].map((cell) => cell.getBoundingClientRect());
      const start = from.left + MARGIN - frame.left;
      const channel = start - APART * (2 + count % CHANNELS);
      const [y0, y1] = [from, to].map(({top}) => top + 12 - frame.top);
      const end = (to.left < from.left ? to.right - 24 : to.left + MARGIN) - frame.left;
      const d = `M${start} ${y0} H${channel} V${y1}` + (store === this.origin ? '' : ` H${end}`);
      return svgElement('path', {class: 'arrow', 'marker-end': 'url(#arrow-head)', d});
    });
    const head = svgElement(
        'marker', {id: 'arrow-head', viewBox: '0 0 8 8', refX: 8, refY: 4, markerWidth: 5,
                   markerHeight: 5, orient: 'auto'},
        svgElement('path', {d: 'M0 0 L8 4 L0 8 z'}));
    this.arrows.replaceChildren(head, ...paths);
  }

  choose(cell) {
    this.chosen?.classList.remove('chosen');
    this.chosen = cell;
    cell.classList.add('chosen');
    cell.scrollIntoView({block: 'center', inline: 'nearest'});
  }
}

function showSteps() {
  const lanes = new StepLanes(data.steps);
  const frame = element('div', {}, lanes.table(), lanes.arrows);
  byId('steps').append(frame);
  new ResizeObserver(() => lanes.drawArrows()).observe(frame);

  let shownCount = 0;
  byId('next-stale').hidden = lanes.stale.length === 0;
  byId('next-stale').onclick =
      () => lanes.choose(lanes.cells[lanes.stale[shownCount++ % lanes.stale.length]]);
  byId('last-step').onclick = () => lanes.choose(lanes.cells.at(-1));

  const {line_count: lineCount, stale_count: staleCount} = data.steps;
  byId('steps-note').textContent = [
    'Time runs downwards. Each step has its number, what it does, and its source line.',
    staleCount === 0 ? 'No load was stale.' :
        `${countOf(staleCount, 'load')} read an older value than the newest, as weak memory ` +
        'allows; an arrow leads to the store that it read.',
    lanes.rows.length < lineCount ?
        `Only ${formatCount(lanes.rows.length)} of ${countOf(lineCount, 'line')} are here, with ` +
        `${countOf(lanes.stale.length, 'stale load')}; run --steps prints them all.` : '',
  ].join(' ');
}
