/** The options of the server that the SDK starts in a thread. */
export interface ThreadOptions {
  variables: Record<string, string | undefined>;
  tenant?: string;
  /** Replaces the user's own store. `folder` holds the files that go with it, such as locks and backups. */
  store?: { file: string; folder: string };
  /** Overrides the user's settings. It has the format of a settings file. */
  settings?: object;
}

/** The first message on a server's port. JSON-RPC follows, until the program sends `null`. */
export type Handshake = { isReady: true } | { isReady: false; kind: string; message: string };
