// How much each knob matters. Log time is fitted by least squares as a sum of one term for each
// knob's value. That holds the other knobs equal, even if a search tried some values together.

const MOST_TRIALS = 2000;
const MOST_SWEEPS = 300;
const SETTLED = 1e-5;
const GREATEST_DISAGREEMENT = 0.03; // of two fits, in log time

/** Returns the range of each column's terms. A column has, for each trial, the index of its value.
 * Each step moves one column's terms by the mean of what is left over at each of its values. */
function fit(logs, columns) {
  const residuals = Float64Array.from(logs);
  const terms = columns.map(({ counts }) => counts.map(() => 0));
  for (let sweep = 0, moved = Infinity; sweep < MOST_SWEEPS && moved > SETTLED; sweep++) {
    moved = 0;
    for (const [column, { indices, counts }] of columns.entries()) {
      const steps = new Float64Array(counts.length);
      for (let i = 0; i < indices.length; i++) steps[indices[i]] += residuals[i] / counts[indices[i]];
      for (let i = 0; i < indices.length; i++) residuals[i] -= steps[indices[i]];
      steps.forEach((step, value) => (terms[column][value] += step));
      moved = Math.max(moved, ...steps.map(Math.abs));
    }
  }
  return terms.map((own) => Math.max(...own) - Math.min(...own));
}

function columnOf(trials, name) {
  const seen = new Map();
  const counts = [];
  const indices = trials.map(({ config }) => {
    if (!seen.has(config[name])) seen.set(config[name], counts.push(0) - 1);
    counts[seen.get(config[name])]++;
    return seen.get(config[name]);
  });
  return { name, indices, counts };
}

/** Maps each knob that varies among the timed trials to the time with its worst value over that
 * with its best. That is null if the trials cannot tell the knob from others, as when two always
 * change together. Its effect then goes to whichever is fitted first, so each is tried first. */
export function knobEffects(timed, names) {
  const stride = Math.ceil(timed.length / MOST_TRIALS);
  const trials = timed.filter((_, i) => i % stride === 0);
  const logs = trials.map((trial) => Math.log(trial.time_us));
  const columns = names.map((name) => columnOf(trials, name)).filter(({ counts }) => counts.length > 1);
  const fits = columns.map((_, first) => fit(logs, [...columns.slice(first), ...columns.slice(0, first)]));
  return new Map(columns.map(({ name }, column) => {
    const ranges = fits.map((each, first) => each.at(column - first));
    return [name, Math.max(...ranges) - Math.min(...ranges) > GREATEST_DISAGREEMENT ? null : Math.exp(ranges[column])];
  }));
}
