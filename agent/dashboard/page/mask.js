/** The run lengths in COCO's compressed text: signed groups of five bits, and from the fourth run on, differences. */
function* runs(counts) {
  let [index, number, scale, last, beforeLast] = [0, 0, 1, 0, 0];
  for (let at = 0; at < counts.length; at++) {
    const group = counts.charCodeAt(at) - 48;
    number += (group & 31) * scale;
    scale *= 32;
    if (group & 32) continue;
    if (group & 16) number -= scale;
    if (index++ > 2) number += beforeLast;
    yield number;
    [beforeLast, last, number, scale] = [last, number, 0, 1];
  }
}

/** The foreground as rectangles in the mask's pixels. The work grows with the text, whatever size is claimed. */
export function maskPath({ size: [height, width], counts }) {
  const path = new Path2D();
  let at = 0;
  let isForeground = false;
  for (const run of runs(counts)) {
    const end = at + run;
    if (!(end >= at && end <= height * width)) break;
    while (isForeground && at < end) {
      const top = at % height;
      const columns = top ? 1 : Math.max(1, Math.floor((end - at) / height));
      const rows = Math.min(height - top, end - at);
      path.rect((at - top) / height, top, columns, rows);
      at += columns * rows;
    }
    at = end;
    isForeground = !isForeground;
  }
  return path;
}
