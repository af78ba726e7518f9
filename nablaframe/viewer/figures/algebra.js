/**
 * Arithmetic on flat arrays. This file and those that build on it run in a worker, which gets each function as text:
 * so they share no constants, and each file ends with the list of its functions.
 */

/**
 * `x` [row, input] times `matrix` [output, input], as [row, output]. Four rows meet two outputs at a time, which halves
 * the reads; past an edge, the last one is worked out again.
 * @param {Rows} x @param {Rows} matrix @param {number} inputs
 */
export function multiply(x, matrix, inputs) {
  const [rows, outputs] = [(x.length / inputs) | 0, (matrix.length / inputs) | 0];
  const y = new Float64Array(rows * outputs);
  for (let o0 = 0; o0 < outputs; o0 += 2) {
    const o1 = Math.min(o0 + 1, outputs - 1);
    for (let r0 = 0; r0 < rows; r0 += 4) {
      const [r1, r2, r3] = [Math.min(r0 + 1, rows - 1), Math.min(r0 + 2, rows - 1), Math.min(r0 + 3, rows - 1)];
      const [a, b, c, d] = [r0 * inputs, r1 * inputs, r2 * inputs, r3 * inputs];
      const [m, n] = [o0 * inputs, o1 * inputs];
      let [am, bm, cm, dm, an, bn, cn, dn] = [0, 0, 0, 0, 0, 0, 0, 0];
      for (let i = 0; i < inputs; i++) {
        const first = matrix[m + i];
        const second = matrix[n + i];
        am += x[a + i] * first;
        an += x[a + i] * second;
        bm += x[b + i] * first;
        bn += x[b + i] * second;
        cm += x[c + i] * first;
        cn += x[c + i] * second;
        dm += x[d + i] * first;
        dn += x[d + i] * second;
      }
      y[r0 * outputs + o0] = am;
      y[r0 * outputs + o1] = an;
      y[r1 * outputs + o0] = bm;
      y[r1 * outputs + o1] = bn;
      y[r2 * outputs + o0] = cm;
      y[r2 * outputs + o1] = cn;
      y[r3 * outputs + o0] = dm;
      y[r3 * outputs + o1] = dn;
    }
  }
  return y;
}

/** @param {Rows} matrix @param {number} columns */
export function transpose(matrix, columns) {
  const [rows, turned] = [matrix.length / columns, new Float64Array(matrix.length)];
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) turned[column * rows + row] = matrix[row * columns + column];
  }
  return turned;
}

/** `y` has as many rows as `x`, or one for all. @param {Rows} x @param {Rows} y */
export function plus(x, y) {
  const sum = x.slice();
  for (let start = 0; start < x.length; start += y.length) addScaled(sum, start, y, 0, y.length, 1);
  return sum;
}

/** @param {Rows} x @param {number} i @param {Rows} y @param {number} j @param {number} size */
export function dot(x, i, y, j, size) {
  let sum = 0;
  for (let k = 0; k < size; k++) sum += x[i + k] * y[j + k];
  return sum;
}

/** @param {Rows} into @param {number} i @param {Rows} x @param {number} j @param {number} size @param {number} by */
export function addScaled(into, i, x, j, size, by) {
  for (let k = 0; k < size; k++) into[i + k] += by * x[j + k];
}

/** @param {Rows} x @param {number} row @param {number} size */
export function rowOf(x, row, size) {
  return x.slice(row * size, (row + 1) * size);
}

/** @param {Rows} logits */
export function softmax(logits) {
  let [most, sum] = [-Infinity, 0];
  const shares = new Float64Array(logits.length);
  for (let i = 0; i < logits.length; i++) most = Math.max(most, logits[i]);
  for (let i = 0; i < logits.length; i++) shares[i] = Math.exp(logits[i] - most);
  for (let i = 0; i < logits.length; i++) sum += shares[i];
  for (let i = 0; i < logits.length; i++) shares[i] /= sum;
  return shares;
}

/** Indices, that of the greatest value first. @param {ArrayLike<number>} values */
export function ranked(values) {
  return Array.from(values, (_, i) => i).sort((i, j) => values[j] - values[i]);
}

export const ALGEBRA = [multiply, transpose, plus, dot, addScaled, rowOf, softmax, ranked];
