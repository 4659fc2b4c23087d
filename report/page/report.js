// Fills the page's sections from the data, and hides those that have nothing to show.
'use strict';

function showFinding() {
  document.title = `${data.title} - waitlab`;
  byId('title').textContent = data.title;
  for (const {invariant, variant, detail} of data.failures) {
    const what = `FAILED ${invariant}${variant ? ` in ${variant}` : ''}: `;
    byId('failures').append(element('p', {}, element('span', {className: 'wrong'}, what), detail));
  }
  byId('notice').textContent = data.notice ?? '';
  if (BACKENDS.length === 0 && data.failures.length > 0) return;
  const from = data.incident.clocks.length === 0 ? '' : ` from ${formatMoment(0)}`;
  byId('extent').textContent =
      `${data.size}, ${formatDuration(data.timeline.span_ns)}${from}. ${data.loss}`;
  if (summary.requests === 0 && data.failures.length > 0) return;
  const causes = [...Object.entries(summary.dominant),
                  ['Time that no wait covers', summary.mostly_uncovered]];
  const [cause, count] = causes.sort((a, b) => b[1] - a[1])[0];
  byId('finding').textContent = summary.requests === 0 ? 'The trace holds no whole request.' :
      `${formatCount(summary.slow)} of ${countOf(summary.requests, 'request')} took over ` +
      `${formatDuration(summary.over_ns, 12)}.` +
      (count > 0 ? ` ${cause} dominates ${formatCount(count)} of them.` : '');
  const {stuck, stuck_count: stuckCount} = data.incident;
  if (stuckCount === 0) return;
  byId('finding').append(` Still stuck: ${countOf(stuckCount, 'request')}, for up to ` +
                         `${formatDuration(lengthOf(stuck[0]))} so far.`);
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
    rows.push(row('(other waits)', themed('rule'), 0,
                  unlisted(slow, 'slow_ns'), unlisted(all, 'total_ns')));
  }
  rows.push(row('(uncovered)', themed('uncovered'), summary.mostly_uncovered,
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
  const colourOf = (lower) => themed(lower >= summary.over_ns ? 'slow' : 'accent');
  byId('latency').append(
      histogram(data.latency_histogram.bins, colourOf, {logarithmic: true, labelCount: 5}));
  const {all, idle_ns: idleNs} = summary.time;
  byId('time-split').textContent =
      'Both axes are logarithmic; orange bins hold only slow requests. Requests spent ' +
      `${formatDuration(all.server_ns)} in server waits and ${formatDuration(all.client_ns)} ` +
      `awaiting the client inside a transaction. Backends were idle for ${formatDuration(idleNs)}.`;
}

function timelineNotes() {
  const {complete, backend_count: backendCount, slice_ns: sliceNs} = data.timeline;
  const kept = sumOf(BACKENDS, (one) => one.waits.length + one.markers.length);
  const lost = sumOf(BACKENDS.flatMap((one) => one.lost), ({count}) => count);
  const marked = timeline.slowRequests.length;
  const whole = lost > 0 ? 'Every record that the rings kept is here.' :
                           'Every record of these backends is here.';
  return [
    BACKENDS.length < backendCount &&
        `Only ${BACKENDS.length} of ${formatCount(backendCount)} backends are drawn, those with ` +
        'the slowest requests first.',
    lost > 0 && `These backends lost ${countOf(lost, 'record')}, where the timeline has red ` +
        'stripes or, if that time is short or before the first record, a red line.',
    complete ? whole :
        'To keep the page small, it holds single records only around the slowest requests and ' +
        `the longest wrong charges (${formatCount(kept)} records); around other slow requests, ` +
        'only those of their own backend. Elsewhere a bar summarises ' +
        `${formatDuration(sliceNs)}: the server wait or uncovered time that took the most, as ` +
        'tall as its share. All other figures cover the whole trace; --perfetto exports ' +
        'every record.',
    marked < summary.slow &&
        `Only ${formatCount(marked)} of ${countOf(summary.slow, 'slow request')} are marked.`,
  ];
}

function showTimelineKey() {
  const EVENTS_MAX = 60;
  const stripes = 'repeating-linear-gradient(-45deg, var(--wrong) 0 1px, transparent 1px 4px)';
  const drawn = BACKENDS.flatMap((one) => [...one.waits, ...one.slices]).map(({name}) => name);
  const events = [...new Set([...data.wait_histograms.map(({title}) => title), ...drawn])]
      .filter((name) => name !== '');
  byId('legend').append(
      keyed(themed('slow'), 'slow request'), keyed(themed('request'), 'other request'),
      keyed(themed('ink'), 'marker'), keyed(themed('uncovered'), 'uncovered: no wait'),
      BACKENDS.some(({lost}) => lost.length > 0) ? keyed(stripes, 'lost records') : '',
      ...events.slice(0, EVENTS_MAX).map(waitName),
      events.length > EVENTS_MAX ? `and ${formatCount(events.length - EVENTS_MAX)} more` : '');
  byId('timeline-note').textContent = timelineNotes().filter(Boolean).join(' ');
  timeline.draw();
}

function showButton(selection) {
  const show = button('Show', () => timeline.reveal(selection));
  Object.assign(show.dataset, {selects: selectionKey(selection)});
  return show;
}

function showWrongCharges() {
  const scores = data.lanes.slice(1).map((lane) =>
      `${lane.name} rule: ${countOf(lane.wrong_count, 'wait')} wrong ` +
      `(${formatDuration(lane.wrong_ns)}), ${formatDuration(lane.unknown_ns)} unattributed.`);
  byId('scores').textContent = scores.join(' ');
  const {judged_count: judged, wait_count: all, wrong_count: wrong, longest_wrong: charges} =
      data.timeline;
  byId('judged').textContent = judged === all ?
      `All ${countOf(all, 'wait')} of the trace were checked against the truth.` :
      `Only ${formatCount(judged)} of the trace's ${countOf(all, 'wait')} were checked against ` +
      'the truth. The timeline shows the others as <not judged>.';
  if (charges.length === 0) return;
  const rows = charges.map(({pid, wait, end_ns: end, duration_ns: duration, answers}) => [
    showButton({pid, start: end - duration, end, kind: 'stretch'}), backendName(pid, end),
    waitName(wait), formatDuration(duration), ...answers.map(answerCell)]);
  const columns = [['', 'tight'], ['backend'], ['wait'], ['duration', 'number'],
                   ...data.lanes.map(({name}) => [name])];
  byId('wrong').append(longTable(columns, rows, wrong, 'longest wrongly charged waits'));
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
    const rest = {from: 0, size: latency / longest, colour: themed('uncovered'),
                  title: `uncovered${omitted}`};
    const who = backendName(pid, start + latency) + (request.aborted ? ', aborted' : '');
    return [showButton({pid, start, end: start + latency, kind: 'request'}),
            formatDuration(latency), element('span', {}, who, sqlBlock(request.sql)),
            formatMoment(start), request.dominant ? waitName(request.dominant) : 'none',
            bar([rest, ...parts])];
  });
  const columns = [['', 'tight'], ['latency', 'number'], ['backend'], ['at'], ['dominant wait'],
                   ['wait by wait', 'wide']];
  byId('slowest').append(longTable(columns, rows, summary.requests, 'slowest requests'));
}

function showStatements() {
  const rows = summary.statements.flatMap((statement) => {
    const runs = statement.executions;
    const name = statement.name + (statement.failed ? ' (failed)' : '');
    const sql = statement.sql === statement.name ? '' : sqlBlock(statement.sql);
    const head = [element('span', {}, name, sql), runs ? formatCount(runs) : ''];
    const lines = statement.waits.map(({wait, calls, total_ns: total}) => [
      waitName(wait), formatCount(calls), runs ? (calls / runs).toFixed(2) : '',
      formatDuration(total / calls), formatDuration(total)]);
    const unlisted = statement.wait_ns - sumOf(statement.waits, (wait) => wait.total_ns);
    if (unlisted > 0) lines.push(['(other waits)', '', '', '', formatDuration(unlisted)]);
    if ('uncovered_ns' in statement) {
      const uncovered = formatDuration(statement.uncovered_ns);
      lines.push([keyed(themed('uncovered'), '(uncovered)'), '', '', '', uncovered]);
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
      ...data.io_histograms.map((one) => histogramFigure(one, themed('accent'))));
}

// The events with the most time choose their colours first.
data.wait_histograms.forEach(({title}) => waitColour(title));
const timeline = new Timeline(showSelection);
setUpTheme(() => timeline.drawSoon());
showFinding();
if (data.workload) showTwoCounts();
for (const [name, hasContent, show] of [
  ['steps', data.steps?.rows.length > 0, showSteps],
  ['scenario', data.scenario, () => byId('scenario').append(data.scenario)],
  ['stuck', data.incident.stuck_count > 0, showStuck],
  ['blockers', data.incident.blocker_count > 0, showBlockers],
  ['sampler', data.workload?.sampler.samples > 0, showSampler],
  ['variants', data.workload, showVariants],
  ['profile', summary.requests > 0, showProfile],
  ['latency', summary.requests > 0, showLatency],
  ['timeline', BACKENDS.length > 0, showTimelineKey],
  ['rules', data.timeline.wait_count > 0, showWrongCharges],
  ['slowest', summary.slowest.length > 0, showSlowest],
  ['statements', summary.statements.length > 0, showStatements],
  ['waits', data.wait_histograms.length > 0, showWaitHistograms],
  ['io', data.io_histograms.length > 0, showIoHistograms],
]) {
  byId(`${name}-section`).hidden = !hasContent;
  if (hasContent) show();
}
document.body.dataset.state = 'ready';
