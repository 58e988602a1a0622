/// <reference lib="esnext.float16" />

/** The typed array that holds each dtype. For float16, a `Uint16Array` holds the values' bits. */
export interface DataByDtype {
  float32: Float32Array;
  float16: Float16Array | Uint16Array;
  int64: BigInt64Array;
  int32: Int32Array;
  int16: Int16Array;
  int8: Int8Array;
  uint32: Uint32Array;
  uint16: Uint16Array;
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

/** A result that stays on the GPU. Kernels and sessions take it as an input. */
export interface Tensor {
  readonly shape: readonly number[];
  readonly dtype: Dtype;
  /** Copies it from the GPU. Rejects with the error of any work that it came from. */
  read(): Promise<Output>;
  /** Frees it, without waiting for the garbage collector. Calls and reads that have begun are not affected. */
  dispose(): void;
}

/** With `onDevice`, the results stay on the GPU, and the call does not wait for them. */
export type Results<OnDevice extends boolean> = Record<string, OnDevice extends true ? Tensor : Output>;

export type Setting = number | boolean | string | readonly number[] | readonly string[];

export interface CallOptions<OnDevice extends boolean = false> {
  attrs?: Record<string, Setting>;
  args?: Record<string, number | boolean>;
  /** Asks for optional outputs, or gives the shapes that the inputs do not settle. */
  outputs?: readonly string[] | Record<string, { shape?: readonly number[]; dtype?: Dtype } | null>;
  /** Forces a variant, by its id. */
  variant?: string;
  onDevice?: OnDevice;
}

export interface Kernel {
  /** Rejects with an `Error` whose `name` is `CallError`, `PackageError` or `DeviceError`. */
  <OnDevice extends boolean = false>(
    inputs: Record<string, Input | Tensor | null | undefined>,
    options?: CallOptions<OnDevice>,
  ): Promise<Results<OnDevice>>;
  /** Frees the kernel as soon as its calls have ended, without waiting for the garbage collector. */
  dispose(): Promise<void>;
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

/** A URL, which may be relative to the page or the worker, or the file itself. */
export type Source = string | URL | Blob | ArrayBuffer | Uint8Array;

/** One of a model's inputs or outputs. */
export interface ValueInfo {
  name: string;
  dtype: string;
  /** A dimension that varies is a name, or null. The whole is null if the model does not say. */
  shape: (number | string | null)[] | null;
}

export type TokenIds = readonly (number | bigint)[] | Int32Array | Uint32Array | BigInt64Array;

export interface GenerateOptions {
  maxNewTokens: number;
  /** Ids that end the stream, and are not given. */
  stop?: TokenIds | number;
  /** The sampling is as in Hugging Face's transformers. A temperature of 0, the default, is greedy. */
  temperature?: number;
  topK?: number;
  topP?: number;
  repetitionPenalty?: number;
  seed?: number;
  /** The model's other inputs, such as an encoder's output. */
  feeds?: Record<string, Input | Tensor>;
}

export interface Session {
  readonly inputs: readonly ValueInfo[];
  readonly outputs: readonly ValueInfo[];
  /** Gives the named outputs, or all. Rejects with an `Error` whose `name` is `CallError` or `DeviceError`. */
  run<OnDevice extends boolean = false>(
    feeds: Record<string, Input | Tensor>,
    options?: { outputs?: readonly string[]; onDevice?: OnDevice },
  ): Promise<Results<OnDevice>>;
  /** A decoder's next tokens. Throws an `Error` whose `name` is `ModelError`, `CallError` or `DeviceError`. */
  generate(promptIds: TokenIds, options: GenerateOptions): AsyncGenerator<number, void>;
  /** Frees the model's GPU memory as soon as its runs have ended, without waiting for the garbage collector. */
  dispose(): Promise<void>;
}

export interface SessionOptions {
  /** A Pyodide that has wgkernels installed. By default, the one in `pyodide/` beside this module. */
  pyodide?: object;
  /** The model's other files, by the names that it gives them. By default they lie beside its URL. */
  externalData?: Record<string, Source>;
  /** Follows each download, in bytes. */
  progress?: (loaded: number, total: number | undefined) => void;
  /** Sent as a bearer token to the origin of the model's URL, and nowhere else. */
  token?: string;
}

/** Opens an ONNX model. Rejects with an `Error` named `ModelError` that lists all in it that cannot run. */
export function createSession(model: Source, options?: SessionOptions): Promise<Session>;
