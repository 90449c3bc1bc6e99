/** How a program on the SDK wants its server. */
export interface ThreadOptions {
  variables: Record<string, string | undefined>;
  tenant?: string;
  /** In place of the user's own store. `folder` takes what belongs beside the file. */
  store?: { file: string; folder: string };
  /** Laid over the user's, as in a settings file. */
  settings?: object;
}

/** The first message on a server's port. JSON-RPC follows, until the program sends `null`. */
export type Greeting = { isReady: true } | { isReady: false; kind: string; message: string };
