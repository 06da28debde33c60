// Fewer points than rows, with every spike kept.

/** The rows to draw out of [from, to): each bucket's lowest and highest, and any gap, in order. */
export function thinned(values, from, to, buckets) {
  const size = Math.max(Math.floor((to - from) / buckets), 1);
  const rows = [];
  for (let start = from; start < to; start += size) {
    const end = Math.min(start + size, to);
    let [low, high, gap] = [start, start, start];
    for (let row = start; row < end; row++) {
      if (Number.isNaN(values[row])) gap = row;
      else {
        if (!(values[row] >= values[low])) low = row;
        if (!(values[row] <= values[high])) high = row;
      }
    }
    rows.push(...new Set([start, low, high, gap, end - 1].sort((a, b) => a - b)));
  }
  return rows;
}

/** The lowest and the highest of some lists' values, apart even if those are equal. */
export function range(lists) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of lists) {
    for (const value of values) {
      if (value < low) low = value;
      if (value > high) high = value;
    }
  }
  if (low > high) return [0, 1];
  const margin = low === high ? Math.abs(low) || 1 : 0;
  return [low - margin, high + margin];
}
