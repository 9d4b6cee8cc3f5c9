// A detection's shapes, in the context's colours. `scale` is the canvas's pixels for one of the frame's.

/** Of COCO's people: the face, the arms, the trunk and the legs. */
const LIMBS = [
  [0, 1], [0, 2], [1, 3], [2, 4], [5, 7], [7, 9], [6, 8], [8, 10],
  [5, 6], [5, 11], [6, 12], [11, 12], [11, 13], [13, 15], [12, 14], [14, 16],
];

/** Reads what Mask::counts writes. */
function runsOf(counts) {
  const runs = [];
  let [number, weight] = [0, 1];
  for (const character of counts) {
    const bits = character.charCodeAt(0) - 48;
    number += (bits & 31) * weight;
    weight *= 32;
    if (bits & 32) continue;
    runs.push(number - (bits & 16 ? weight : 0) + (runs.length > 2 ? runs.at(-2) : 0));
    [number, weight] = [0, 1];
  }
  return runs;
}

export function drawMask(context, { mask }, scale) {
  if (!mask) return;
  const [height] = mask.size;
  let at = 0;
  context.beginPath();
  runsOf(mask.counts).forEach((run, index) => {
    for (const end = at + run; at < end; ) {
      const length = index % 2 ? Math.min(end - at, height - (at % height)) : run;
      if (index % 2) context.rect(Math.floor(at / height) * scale, (at % height) * scale, scale, length * scale);
      at += length;
    }
  });
  context.globalAlpha = 0.45;
  context.fill();
  context.globalAlpha = 1;
}

export function drawOutline(context, { box: [x1, y1, x2, y2], corners, keypoints = [] }, scale) {
  const trace = (points) => points.forEach(([x, y], i) => context[i ? "lineTo" : "moveTo"](x * scale, y * scale));
  const visible = ([, , score]) => score >= 0.5;
  context.beginPath();
  trace(corners ?? [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]);
  context.closePath();
  for (const limb of keypoints.length === 17 ? LIMBS : []) {
    const ends = limb.map((index) => keypoints[index]);
    if (ends.every(visible)) trace(ends);
  }
  context.stroke();
  for (const [x, y] of keypoints.filter(visible)) {
    context.beginPath();
    context.arc(x * scale, y * scale, 1.5 * context.lineWidth, 0, 2 * Math.PI);
    context.fill();
  }
}
