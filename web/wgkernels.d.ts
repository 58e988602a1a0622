/// <reference lib="esnext.float16" />

/** The typed array that holds each dtype. A `Uint16Array` holds the bits of float16 values. */
export interface DataByDtype {
  float32: Float32Array;
  float16: Float16Array | Uint16Array;
  int64: BigInt64Array;
  int32: Int32Array;
  int16: Int16Array;
  int8: Int8Array;
  uint32: Uint32Array;
  uint8: Uint8Array | Uint8ClampedArray;
  bool: Uint8Array;
}

export type Dtype = keyof DataByDtype;

/** Elements in row-major order. Without `dtype`, the typed array decides it. */
export interface Input {
  data: DataByDtype[Dtype];
  shape: readonly number[];
  dtype?: Dtype;
}

/** A copy that belongs to the caller. */
export type Output = { [D in Dtype]: { data: DataByDtype[D]; shape: number[]; dtype: D } }[Dtype];

export type Setting = number | boolean | string | readonly number[] | readonly string[];

export interface CallOptions {
  attrs?: Record<string, Setting>;
  args?: Record<string, number | boolean>;
  /** Asks for optional outputs, or gives the shapes that the inputs do not settle. */
  outputs?: readonly string[] | Record<string, { shape?: readonly number[]; dtype?: Dtype } | null>;
  /** Forces a variant, by its id. */
  variant?: string;
}

export interface Kernel {
  /** Rejects with an `Error` whose `name` is `CallError`, `PackageError` or `DeviceError`. */
  (inputs: Record<string, Input | null | undefined>, options?: CallOptions): Promise<Record<string, Output>>;
  /** Frees the kernel's Python object now, without waiting for the garbage collector. */
  dispose(): void;
}

export interface LoadOptions {
  /** A Pyodide that has wgkernels installed. By default, the one in `pyodide/` beside this module is started. */
  pyodide?: object;
  version?: number;
  revision?: string;
  token?: string;
  endpoint?: string;
  expectedOpId?: string;
  trustRemoteCode?: boolean;
}

/** A kernel that is built in (`"MaxPool"`), on the Hub (`"organisation/op id"`) or at a URL. */
export function getKernel(name: string, options?: LoadOptions): Promise<Kernel>;
