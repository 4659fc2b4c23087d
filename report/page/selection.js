// What is selected on the timeline, as text.
'use strict';

const SELECTED_WAITS_MAX = 200;

const selectionKey = ({pid, start, end}) => `${pid} ${start} ${end}`;
const offsetText = (ns) => ns < 0 ? `${formatDuration(-ns)} before` : formatDuration(ns);
const answerCell = ({owner, mark}) =>
    element('span', {className: mark === WRONG ? 'wrong' : ''}, owner);

// Outside the windows there are no single records, but a listed request has its longest waits.
function waitsOf({pid, start, end}) {
  const backend = backendWith(pid, end);
  // What is still under way may reach past the last record.
  const holdsIt = (window) =>
      window.start <= start && Math.min(end, data.timeline.span_ns) <= window.end;
  if (backend?.windows.some(holdsIt)) {
    const all = overlapping(backend.waits, start, end).filter((wait) =>
        wait.start >= start && wait.end <= end || wait.end > start && wait.start < end);
    const waits = [...all].sort((a, b) => lengthOf(b) - lengthOf(a)).slice(0, SELECTED_WAITS_MAX)
        .sort((a, b) => a.start - b.start)
        .map((wait) => ({...wait, place: wait.after ? markerText(wait.after) : ''}));
    return {waits, omitted: all.length - waits.length,
            uncovered: timeWithin(backend.uncovered, {start, end}),
            lost: overlapping(backend.lost, start + 1, end - 1).length > 0};
  }
  const listed = summary.slowest.find((one) => one.pid === pid && one.start_ns === start);
  return listed && {
    waits: listed.waits.map(({wait, offset_ns: offset, duration_ns: duration, after}) =>
        ({name: wait, start: start + offset, end: start + offset + duration, place: after,
          sql: listed.sql})),
    omitted: listed.waits_omitted,
    uncovered: listed.uncovered_ns,
  };
}

function waitsTable(selection, {waits, omitted, uncovered}) {
  const isBlocked = waits.some(({blockage}) => blockage);
  const lanes = waits.some(({answers}) => answers) ? data.lanes : [];
  const rows = waits.map((wait) => [
    offsetText(wait.start - selection.start), waitName(wait.name),
    formatDuration(lengthOf(wait)) + (wait.unfinished ? ' so far' : ''), wait.place,
    ...(isBlocked ? [blockageCell(wait.blockage, wait)] : []),
    ...(wait.answers ?? []).map(answerCell)]);
  if (omitted > 0) rows.push([' ', `(${countOf(omitted, 'shorter wait')})`]);
  rows.push([' ', keyed(themed('uncovered'), '(uncovered)'), formatDuration(uncovered)]);
  const columns = [['at', 'number'], ['wait'], ['duration', 'number'], ['after'],
                   ...(isBlocked ? [['blocked']] : []), ...lanes.map(({name}) => [name])];
  return element('div', {className: 'scroll'}, table(columns, rows));
}

// Those that its markers name, and the one that was under way when it began.
function statementsOf({pid, start, end}) {
  const {waits = [], uncovered = []} = backendWith(pid, end) ?? {};
  const items = [waits, uncovered].flatMap((list) => overlapping(list, start + 1, end - 1));
  const names = items.sort((a, b) => a.start - b.start).map(({after}) => after?.statement);
  return [...new Set(names)].filter(Boolean);
}

function showSelection(selection) {
  for (const show of document.querySelectorAll('[data-selects]')) {
    const isChosen = selection !== null && show.dataset.selects === selectionKey(selection);
    show.closest('tr')?.classList.toggle('chosen', isChosen);
  }
  if (!selection) return byId('selection').replaceChildren();
  const found = waitsOf(selection);
  const name = backendName(selection.pid, selection.end);
  const statements = statementsOf(selection);
  const length = formatDuration(lengthOf(selection));
  return byId('selection').replaceChildren(
      element('h3', {}, `${selection.kind === 'request' ? `A request of ${length}` : length} in ` +
                        `${name}, at ${formatMoment(selection.start)}`),
      statements.length > 0 ? note(`Statements: ${statements.join(', ')}`) : '',
      ...[...new Set(found?.waits.map(({sql}) => sql))].map(sqlBlock),
      found ? waitsTable(selection, found) :
              note('This page holds no single records here; --perfetto exports them all.'),
      found?.lost ? note('Records were lost in this time, so the list is not whole.') : '');
}
