// What a recording of a server adds: the requests that are still stuck, and who blocked whom.
'use strict';

// Leads to what a process did in that time, if it is drawn.
function processLink(text, {pid, start, end}) {
  if (!backendWith(pid, end)) return text;
  return button(text, () => timeline.reveal({pid, start: Math.max(start, 0), end, kind: 'stretch'}));
}

// "on public.t, held by pid 8", which leads to the blocker during `wait`, and its statement.
const blockageCell = (blockage, {start, end}) => !blockage ? '' :
    element('span', {}, processLink(blockage.cause, {pid: blockage.blocker, start, end}),
            sqlBlock(blockage.blocker_sql));

const processCell = (one) => element('span', {}, processLink(one.who, one), sqlBlock(one.sql));

function showStuck() {
  const {stuck, stuck_count: count} = data.incident;
  const rows = stuck.map((one) => [
    processCell(one), formatDuration(lengthOf(one)), one.wait ? waitName(one.wait) : 'running',
    blockageCell(one.blockage, one)]);
  const columns = [['request'], ['so far', 'number'], ['wait'], ['blocked']];
  byId('stuck').append(longTable(columns, rows, count, 'oldest'));
}

function showBlockers() {
  const {blockers, blocker_count: count} = data.incident;
  const rows = blockers.map((one) => [
    processCell(one), formatCount(one.wait_count), formatDuration(one.blocked_ns),
    processCell(one.longest), formatDuration(lengthOf(one.longest)), formatMoment(one.start)]);
  const columns = [['blocker, and its latest statement'], ['waits', 'number'], ['in all', 'number'],
                   ['longest waiter'], ['waited', 'number'], ['from']];
  byId('blockers').append(longTable(columns, rows, count, 'worst'));
}
