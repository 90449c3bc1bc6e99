import { useSyncExternalStore } from "react";
import { messageOf } from "../../../shared/protocol/errors";

interface Store<State> {
  get: () => State;
  set: (changes: Partial<State>) => void;
  subscribe: (listener: () => void) => () => void;
  /** A component is drawn again only when what it selects has changed. */
  use: <T>(select: (state: State) => T) => T;
  /** For what the user set going: a failure becomes the page's `error`. */
  attempt: (action: Promise<unknown>) => void;
}

export function createStore<State extends { error: string | null }>(state: State): Store<State> {
  const listeners = new Set<() => void>();

  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => void listeners.delete(listener);
  }

  function set(changes: Partial<State>): void {
    state = { ...state, ...changes };
    for (const listener of listeners) listener();
  }

  function useSelected<T>(select: (state: State) => T): T {
    return useSyncExternalStore(subscribe, () => select(state));
  }

  return {
    get: () => state,
    set,
    subscribe,
    use: useSelected,
    attempt: (action) => void action.catch((error: unknown) => set({ ...state, error: messageOf(error) })),
  };
}
