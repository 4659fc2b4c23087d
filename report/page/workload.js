// What a simulated workload adds: its clients' view, its sampler and its variants.
'use strict';

function showTwoCounts() {
  const {clients_slow: slow, clients_requests: all, two_counts: why} = data.workload;
  byId('whose-requests').textContent = data.workload.whose_requests;
  if (why.length === 0) return;
  byId('two-counts').textContent =
      `The clients saw ${formatCount(slow)} of ${countOf(all, 'request')} take over ` +
      `${formatDuration(summary.over_ns, 12)}. ${why.join(' ')}`;
}

// All three leave out ClientRead, so that their shares are of the same thing.
function sampledAndExact() {
  const {sampler} = data.workload;
  const {all, slow} = summary.time;
  const rows = new Map([['CPU', {all: all.uncovered_ns, slow: slow.uncovered_ns}]]);
  for (const {wait, total_ns: totalNs, slow_ns: slowNs} of data.workload.exact) {
    if (wait !== CLIENT_READ) rows.set(wait, {all: totalNs, slow: slowNs});
  }
  for (const [wait, samples] of Object.entries(sampler.profile)) {
    rows.set(wait, {...rows.get(wait), samples});
  }
  return [...rows].map(([wait, figures]) => ({wait, samples: 0, all: 0, slow: 0, ...figures}))
      .sort((a, b) => b.samples - a.samples);
}

function showSampler() {
  const {sampler} = data.workload;
  const rows = sampledAndExact();
  const [allNs, slowNs] = ['all', 'slow'].map((key) => sumOf(rows, (row) => row[key]));
  const cells = rows.map(({wait, samples, all, slow}) => {
    const colour = wait === 'CPU' ? themed('uncovered') : waitColour(wait);
    const seen = sampler.waits[wait];
    return [keyed(colour, wait === 'CPU' ? 'CPU (uncovered)' : wait),
            shareBar(samples, sampler.samples, colour), shareBar(all, allNs, colour),
            shareBar(slow, slowNs, colour), seen ? formatShare(seen.seen, seen.count) : ''];
  });
  byId('sampler').append(table(
      [['wait'], ['sampled', 'wide'], ['exact, all requests', 'wide'],
       ['exact, slow requests', 'wide'], ['waits sampled', 'number']], cells));

  const cause = rows.reduce((a, b) => b.slow > a.slow ? b : a);
  const sampled = (row) => formatShare(row.samples, sampler.samples);
  byId('sampler-finding').textContent =
      `The sampler ranks ${rows[0].wait} first, with ${sampled(rows[0])} of its samples.` +
      (cause.slow === 0 ? '' :
          ` The slow requests spent ${formatShare(cause.slow, slowNs)} of their time in ` +
          cause.wait +
          (cause === rows[0] ? ' too.' : `, which has ${sampled(cause)} of the samples.`));
  byId('sampler-note').textContent =
      `${countOf(sampler.samples, 'sample')} of every process, one each ` +
      `${formatDuration(sampler.period_ns)}. The exact shares are from the trace, which counts ` +
      'an untimed wait as uncovered. All leave out ClientRead. "Waits sampled" is the share of ' +
      'those waits that any sample caught.';
}

// The terminal's table. A label is indented under its heading.
function showVariants() {
  const [[, ...names], ...rows] = data.workload.table;
  const indentOf = (label) => label.length - label.trimStart().length;
  const variants = table(
      [[''], ...names.map((name) => [name, 'number'])],
      rows.map(([label, ...figures]) => [
        element('span', {style: {paddingLeft: `${indentOf(label) / 2}em`}}, label.trim()),
        ...figures]));
  rows.forEach(([label], index) =>
      variants.tBodies[0].rows[index].classList.toggle('heading', indentOf(label) === 0));
  byId('variants').append(variants);
  byId('variants-note').textContent = names.length === 1 ? '' :
      `The rest of this page is about ${names[0]}; --variant NAME draws another.`;
}
