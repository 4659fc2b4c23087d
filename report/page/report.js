// Fills the page's sections from the data, and hides those that have nothing to show.
'use strict';

const {summary} = data;

function showFinding() {
  document.title = `${data.title} - waitlab`;
  byId('title').textContent = data.title;
  byId('extent').textContent =
      `${data.size}, ${formatDuration(data.timeline.span_ns)}. ${data.loss}`;
  const causes = [...Object.entries(summary.dominant),
                  ['Time that no wait covers', summary.mostly_uncovered]];
  const [cause, count] = causes.sort((a, b) => b[1] - a[1])[0];
  byId('finding').textContent = summary.requests === 0 ? 'The trace holds no whole request.' :
      `${formatCount(summary.slow)} of ${countOf(summary.requests, 'request')} took over ` +
      `${formatDuration(summary.over_ns, 12)}.` +
      (count > 0 ? ` ${cause} dominates ${formatCount(count)} of them.` : '');
}

function showProfile() {
  const {all, slow} = summary.time;
  const row = (name, colour, dominated, slowNs, allNs) => [
    keyed(colour, name), dominated ? formatCount(dominated) : '',
    shareBar(slowNs, slow.latency_ns, colour), shareBar(allNs, all.latency_ns, colour)];
  const rows = summary.profile.map(({wait, slow_ns, total_ns}) =>
      row(wait, waitColour(wait), summary.dominant[wait], slow_ns, total_ns));
  const unlisted = (time, key) =>
      summary.profile.reduce((rest, wait) => rest - wait[key], time.server_ns + time.client_ns);
  if (unlisted(all, 'total_ns') > 0) {
    rows.push(row('(other waits)', COLOURS.faint, 0,
                  unlisted(slow, 'slow_ns'), unlisted(all, 'total_ns')));
  }
  rows.push(row('(uncovered)', COLOURS.faint, summary.mostly_uncovered,
                slow.uncovered_ns, all.uncovered_ns));
  byId('profile').append(table(
      [['wait'], ['dominates', 'number'], ['slow requests', 'wide'], ['all requests', 'wide']],
      rows));
}

function showLatency() {
  for (const name of ['mean', 'p50', 'p90', 'p99', 'p99.9', 'max']) {
    const value = formatDuration(summary.latency[`${name.replace('.', '')}_ns`]);
    byId('percentiles').append(
        element('div', {}, element('dt', {}, name), element('dd', {}, value)));
  }
  const colourOf = (lower) => lower >= summary.over_ns ? COLOURS.slow : COLOURS.accent;
  byId('latency').append(
      histogram(data.latency_histogram.bins, colourOf, {logarithmic: true, labelCount: 7}));
  const {all, idle_ns: idleNs} = summary.time;
  byId('time-split').textContent =
      'Both axes are logarithmic; orange bins hold only slow requests. Requests spent ' +
      `${formatDuration(all.server_ns)} in server waits and ${formatDuration(all.client_ns)} ` +
      `awaiting the client inside a transaction. Backends were idle for ${formatDuration(idleNs)}.`;
}

function showTimelineKey() {
  const {complete, backend_count: backendCount, slice_ns: sliceNs} = data.timeline;
  byId('legend').append(keyed(COLOURS.slow, 'slow request'), keyed('#9db7dd', 'other request'),
                        keyed(COLOURS.ink, 'marker'),
                        ...data.wait_histograms.map(({title}) => waitName(title)));
  const kept =
      timeline.backends.reduce((sum, one) => sum + one.waits.length + one.markers.length, 0);
  const notes = [];
  if (timeline.backends.length < backendCount) {
    notes.push(`Only ${timeline.backends.length} of ${formatCount(backendCount)} backends are ` +
               'drawn, those with the slowest requests first.');
  }
  notes.push(complete ? 'Every record of these backends is here.' :
      `To keep the page small, it holds single records only around the slowest requests and any ` +
      `wrong charges (${formatCount(kept)} records). Elsewhere each bar summarises ` +
      `${formatDuration(sliceNs)}: the server wait with the most time, as tall as its share. ` +
      'All other figures cover the whole trace; --perfetto exports every record.');
  const marked = timeline.backends.flatMap((one) => one.requests).filter(({slow}) => slow).length;
  if (marked < summary.slow) notes.push(`Only ${countOf(marked, 'slow request')} are marked.`);
  byId('timeline-note').textContent = notes.join(' ');
}

const backendName = (pid) => timeline.backends.find((one) => one.pid === pid)?.name ?? `pid ${pid}`;
const revealButton = (pid, start, end) =>
    element('button', {onclick: () => timeline.reveal(pid, start, end)}, 'Show');

function showWrongCharges() {
  const flawed = data.lanes.filter((lane) => lane.wrong_count > 0 || lane.unknown_ns > 0);
  const scores = flawed.map((lane) =>
      `${lane.name}: ${countOf(lane.wrong_count, 'wait')} wrong ` +
      `(${formatDuration(lane.wrong_ns)}), ${formatDuration(lane.unknown_ns)} unattributed.`);
  byId('scores').textContent = scores.join(' ') || 'No charge is wrong or unattributed.';
  if (data.timeline.longest_wrong.length === 0) return;
  const charges = data.timeline.longest_wrong;
  const rows = charges.map(({pid, wait, end_ns: end, duration_ns: duration, answers}) => [
    revealButton(pid, end - duration, end), backendName(pid), waitName(wait),
    formatDuration(duration),
    ...answers.map(({owner, mark}) =>
        element('span', {className: mark === WRONG ? 'wrong' : ''}, owner))]);
  byId('wrong').append(table([[''], ['backend'], ['longest wrong waits'], ['duration', 'number'],
                              ...data.lanes.map(({name}) => [name])], rows));
}

function showSlowest() {
  const longest = Math.max(summary.latency.max_ns, 1);
  const rows = summary.slowest.map((request) => {
    const {pid, start_ns: start, latency_ns: latency} = request;
    const parts = request.waits.map((step) => ({
      from: step.offset_ns / longest,
      size: step.duration_ns / longest,
      colour: waitColour(step.wait),
      title: `${step.wait}, ${formatDuration(step.duration_ns)}` +
          (step.after && `, after ${step.after}`),
    }));
    const omitted =
        request.waits_omitted > 0 ? ` or in ${countOf(request.waits_omitted, 'shorter wait')}` : '';
    const rest =
        {from: 0, size: latency / longest, colour: COLOURS.faint, title: `uncovered${omitted}`};
    return [revealButton(pid, start, start + latency), formatDuration(latency),
            backendName(pid) + (request.aborted ? ', aborted' : ''),
            request.dominant ? waitName(request.dominant) : 'none', bar([rest, ...parts])];
  });
  byId('slowest').append(table(
      [[''], ['latency', 'number'], ['backend'], ['dominant wait'], ['wait by wait', 'wide']],
      rows));
}

function showStatements() {
  const rows = summary.statements.flatMap((statement) => {
    const runs = statement.executions;
    const head =
        [statement.name + (statement.failed ? ' (failed)' : ''), runs ? formatCount(runs) : ''];
    const lines = statement.waits.map(({wait, calls, total_ns: total}) => [
      waitName(wait), formatCount(calls), runs ? (calls / runs).toFixed(2) : '',
      formatDuration(total / calls), formatDuration(total)]);
    if ('uncovered_ns' in statement) {
      const uncovered = formatDuration(statement.uncovered_ns);
      lines.push([keyed(COLOURS.faint, '(uncovered)'), '', '', '', uncovered]);
    }
    return (lines.length > 0 ? lines : [[]])
        .map((line, index) => [...(index === 0 ? head : ['', '']), ...line]);
  });
  const numbers = ['calls', 'per run', 'mean', 'total'].map((title) => [title, 'number']);
  byId('statements').append(table([['statement'], ['runs', 'number'], ['wait'], ...numbers], rows));
  const hidden = data.statement_count - summary.statements.length;
  const caveat = summary.rule === 'reference' ? ', which can blame the wrong statement' : '';
  byId('statements-note').textContent = `Under the ${summary.rule} rule${caveat}. ` +
      'Failed runs were cancelled or ended in another error.' +
      (hidden > 0 ? ` Not shown: ${formatCount(hidden)} more.` : '');
}

function showWaitHistograms() {
  byId('wait-histograms').append(
      ...data.wait_histograms.map((one) => histogramFigure(one, waitColour(one.title))));
  const hidden = data.wait_event_count - data.wait_histograms.length;
  byId('waits-note').textContent = 'All waits, inside requests or not. Each bin doubles.' +
      (hidden > 0 ? ` Not shown: ${countOf(hidden, 'event')} with less time.` : '');
}

function showIoHistograms() {
  byId('io-histograms').append(
      ...data.io_histograms.map((one) => histogramFigure(one, COLOURS.accent)));
}

// The events with the most time choose their colours first.
data.wait_histograms.forEach(({title}) => waitColour(title));
const timeline = new Timeline();
showFinding();
for (const [name, hasContent, show] of [
  ['profile', summary.requests > 0, showProfile],
  ['latency', summary.requests > 0, showLatency],
  ['timeline', timeline.backends.length > 0, showTimelineKey],
  ['rules', data.lanes.length > 0, showWrongCharges],
  ['slowest', summary.slowest.length > 0, showSlowest],
  ['statements', summary.statements.length > 0, showStatements],
  ['waits', data.wait_histograms.length > 0, showWaitHistograms],
  ['io', data.io_histograms.length > 0, showIoHistograms],
]) {
  byId(`${name}-section`).hidden = !hasContent;
  if (hasContent) show();
}
document.body.dataset.state = 'ready';
