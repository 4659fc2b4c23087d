// Tables, bars and histograms, as plain elements.
'use strict';

// Columns are [title, class]. A row whose first cell is empty continues the row above.
function table(columns, rows) {
  const cell = (tag, content, index) => element(tag, {className: columns[index][1] ?? ''}, content);
  const body = rows.map((cells) => element(
      'tr', {className: cells[0] === '' ? '' : 'first'},
      ...columns.map((_, index) => cell('td', cells[index] ?? '', index))));
  const head = element('tr', {}, ...columns.map(([title], index) => cell('th', title, index)));
  return element('table', {}, element('thead', {}, head), element('tbody', {}, ...body));
}

// The first rows, a button for the rest, and a sentence on how many more there are in all.
// `what` completes "These are the 25 ...".
function longTable(columns, rows, totalCount, what) {
  const SHOWN_AT_FIRST = 25;
  const holder = element('div');
  const show = (count) => {
    const more =
        count < rows.length ? button(`List ${rows.length}`, () => show(rows.length)) : '';
    const sentence = `These are the ${count} ${what} of ${formatCount(totalCount)}. `;
    holder.replaceChildren(
        element('div', {className: 'scroll'}, table(columns, rows.slice(0, count))),
        count < totalCount ? note(sentence, more) : '');
  };
  show(Math.min(rows.length, SHOWN_AT_FIRST));
  return holder;
}

// Each part has `from` and `size` as fractions of the bar, a `colour` and perhaps a `title`.
function bar(parts) {
  return element('div', {className: 'bar'}, ...parts.map(({from, size, colour, title = ''}) =>
      element('div', {
        title,
        style: {left: `${100 * from}%`, width: `${100 * size}%`, background: colour},
      })));
}

function shareBar(part, whole, colour) {
  const parts = part > 0 && whole > 0 ? [{from: 0, size: part / whole, colour}] : [];
  return element('div', {className: 'share'}, element('span', {}, formatShare(part, whole)),
                 bar(parts));
}

// Bins are [lower edge, count]; each ends where the next begins. `colourOf` takes a lower edge.
function histogram(bins, colourOf, {logarithmic = false, labelCount = 4} = {}) {
  const first = bins.findIndex(([, count]) => count > 0);
  const shown = bins.slice(first, bins.findLastIndex(([, count]) => count > 0) + 1);
  const scale = (count) => logarithmic ? Math.log1p(count) : count;
  const tallest = Math.max(...shown.map(([, count]) => scale(count)));
  const columns = shown.map(([lower, count], index) => {
    const upper = bins[first + index + 1]?.[0];
    const range = upper === undefined ? 'and above' : `to ${formatDuration(upper)}`;
    const height = count === 0 ? '0' : `max(2px, ${100 * scale(count) / tallest}%)`;
    return element('div', {title: `${formatDuration(lower)} ${range}: ${formatCount(count)}`},
                   element('div', {style: {height, background: colourOf(lower)}}));
  });
  const every = Math.ceil(shown.length / labelCount);
  const edges = shown.map(([lower], index) => {
    const hasRoom = index % every === 0 && index + every / 2 <= shown.length;
    return element('span', {}, hasRoom ? formatDuration(lower, 2) : '');
  });
  return element('div', {}, element('div', {className: 'columns'}, ...columns),
                 element('div', {className: 'edges'}, ...edges));
}

function histogramFigure({title, bins}, colour) {
  const total = bins.reduce((sum, [, count]) => sum + count, 0);
  const caption = element('figcaption', {}, title, ' ',
                          element('span', {className: 'note'}, countOf(total, 'call')));
  return element('figure', {}, caption, histogram(bins, () => colour));
}
