// What a user types in the form, as the values of a request. An error has the `field` at fault.

const refusal = (field, message) => Object.assign(new Error(`${field}: ${message}`), { field });
const isPowerOfTwo = (digits) => Number.isInteger(Math.log2(digits));
const oneOrList = (list) => (list.length === 1 ? list[0] : list);

export const scalar = (text) =>
  /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : ["true", "false"].includes(text) ? text === "true" : text;

/** "64..1024" doubles. It gives null for any other text. */
function range(text) {
  const ends = text.match(/^(\d+)\s*(?:\.\.\.?|…)\s*(\d+)$/);
  return ends && { from: Number(ends[1]), to: Number(ends[2]), times: 2 };
}

/** "1,200" and "1 500" may each be one size or two. Nobody means one size by "64,128". */
function refuseThousands(field, text) {
  for (const [, high, mark, low] of text.matchAll(/(?<!\d)(\d{1,3})(?=([,.\s'’_])(\d{3})(?!\d))/g)) {
    if (/[,\s]/.test(mark) && high >= 16 && low >= 128 && isPowerOfTwo(high) && isPowerOfTwo(low)) continue;
    const two = /[,\s]/.test(mark) && low >= 100 ? `, or ${high}, ${low} for two sizes` : "";
    throw refusal(field, `write ${high}${low} with no thousands separator${two}`);
  }
}

/** "64", "64, 128" or "64..1024". */
export function readSizes(field, text) {
  refuseThousands(field, text);
  return range(text) ?? oneOrList(text.split(/[\s,;]+/).filter(Boolean).map(scalar));
}

/** "tile=4,8 threads=2". A value is in quotes if it is empty, or has a space or a comma in it. */
export function readKnobs(text) {
  const knobs = new Map();
  let values;
  const words = /([A-Za-z_]\w*)\s*=|"([^"]*)"|'([^']*)'|(\d+\s*(?:\.\.\.?|…)\s*\d+|[^\s,;]+)/g;
  for (const [, name, double, single, bare] of text.matchAll(words)) {
    if (knobs.has(name)) throw refusal("knobs", `${name} is there twice`);
    if (name) knobs.set(name, (values = []));
    else if (!values) throw refusal("knobs", "write a knob's name before its values, as in tile=4,8");
    else if (values.length > 0 && /^0\d\d$/.test(bare)) throw refusal("knobs", "write a number with no thousands separator");
    else values.push(double ?? single ?? range(bare) ?? scalar(bare));
  }
  for (const [name, list] of knobs) if (list.length === 0) throw refusal("knobs", `give ${name} a value`);
  return Object.fromEntries([...knobs].map(([name, list]) => [name, oneOrList(list)]));
}
