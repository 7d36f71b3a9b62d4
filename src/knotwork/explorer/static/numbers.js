// Numbers as the page writes them.

/** Only certainty reads as 0% or 100%. */
export function percent(share) {
  if (share === 0 || share >= 1 - 1e-15) return `${Math.round(100 * share)}%`;
  if (share < 0.001) return "<0.1%";
  return share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** Four significant digits of a percentage, for a close look. */
export function finePercent(share) {
  if (share > 0 && share < 1e-6) return share.toExponential(2);
  if (share > 0.9999 && share < 1 - 1e-15) return ">99.99%";
  return `${Number((100 * share).toPrecision(4))}%`;
}

/** A number with the digits that matter beside `scale`. */
export function rounded(value, scale) {
  const last = scale > 0 ? Math.floor(Math.log10(scale)) - 2 : -2;
  const near = Math.round(value / 10 ** last) * 10 ** last + 0;
  return last >= -7 && last <= 0 ? near.toFixed(-last) : short(near);
}

/** A number with no trace of binary rounding, and an exponent if that is much shorter. */
export function short(value) {
  const clean = Number(value.toPrecision(12));
  const [plain, scientific] = [String(clean), clean.toExponential()];
  return plain.length > scientific.length + 2 ? scientific : plain;
}

/** The number with this natural logarithm, which may be too small for a float. */
export function fromLog(log) {
  if (Math.abs(log) < 9) return String(Number(Math.exp(log).toPrecision(4)));
  const power = Math.floor(log / Math.LN10 + 2e-4);
  return `${Math.exp(log - power * Math.LN10).toFixed(2)}e${power}`;
}

/** Up to five round values between two ends, with room to write them. */
export function ticks(low, high) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  for (const step of [1, 2, 5, 10, 20, 50].map((factor) => factor * unit)) {
    const first = Math.ceil(low / step - 1e-9);
    const length = Math.floor(high / step + 1e-9) - first + 1;
    const values = Array.from({ length }, (_, place) => (first + place) * step);
    const letters = Math.max(...values.map((value) => short(value).length));
    if (length <= 5 && step / (high - low) > (letters + 2) / 26) return values;
  }
  return [];
}
