/** A tensor's raw bytes as numbers. Browsers are little-endian, as the bytes are. */

/** @param {number} bits */
function halfFloat(bits) {
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  const finite = exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return (bits & 0x8000 ? -1 : 1) * (exponent < 31 ? finite : fraction ? Number.NaN : Infinity);
}

/** @param {BigInt64Array | BigUint64Array} integers */
function wideIntegers(integers) {
  return Array.from(integers, (integer) => (Number.isSafeInteger(Number(integer)) ? Number(integer) : integer));
}

/** @type {Record<string, (buffer: ArrayBuffer) => ArrayLike<Json>>} */
const TENSOR_READERS = {
  F64: (buffer) => new Float64Array(buffer),
  F32: (buffer) => new Float32Array(buffer),
  F16: (buffer) => new Float32Array(new Uint16Array(buffer)).map(halfFloat),
  BF16: (buffer) => new Float32Array(new Uint32Array(new Uint16Array(buffer)).map((bits) => bits << 16).buffer),
  I64: (buffer) => wideIntegers(new BigInt64Array(buffer)),
  U64: (buffer) => wideIntegers(new BigUint64Array(buffer)),
  I32: (buffer) => new Int32Array(buffer),
  U32: (buffer) => new Uint32Array(buffer),
  I16: (buffer) => new Int16Array(buffer),
  U16: (buffer) => new Uint16Array(buffer),
  I8: (buffer) => new Int8Array(buffer),
  U8: (buffer) => new Uint8Array(buffer),
  BOOL: (buffer) => Array.from(new Uint8Array(buffer), Boolean),
};

/** @param {Uint8Array} bytes @param {{ dtype: string, shape: number[] }} info @returns {Tensor} */
export function readTensor(bytes, { dtype, shape }) {
  const reader = TENSOR_READERS[dtype];
  if (!reader) throw new Error(`A page cannot read tensors of type ${dtype}.`);
  return { shape, data: reader(bytes.slice().buffer) };
}

/**
 * The tensor, or the part of it under `indices`, as a nest of lists.
 * @param {Tensor} tensor @param {number[]} indices @returns {Json}
 */
export function nestedLists({ shape, data }, indices = []) {
  /** @type {(axis: number, offset: number) => Json} */
  const below = (axis, offset) => {
    if (axis === shape.length) return data[offset];
    if (axis < indices.length) return below(axis + 1, offset * shape[axis] + indices[axis]);
    return Array.from({ length: shape[axis] }, (_, i) => below(axis + 1, offset * shape[axis] + i));
  };
  return below(0, 0);
}
