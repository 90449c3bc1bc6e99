import { useSyncExternalStore } from "react";
import { messageOf } from "../../../shared/protocol/errors";

interface Store<State> {
  get: () => State;
  set: (changes: Partial<State>) => void;
  subscribe: (listener: () => void) => () => void;
  /** A React hook. The component renders again only when the selected value changes. */
  use: <T>(select: (state: State) => T) => T;
  /** Takes the promise of an action that the user started, and shows its failure as the page's `error`. */
  attempt: (action: Promise<unknown>) => void;
}

export function createStore<State extends { error: string | null }>(state: State): Store<State> {
  const listeners = new Set<() => void>();

  function subscribe(listener: () => void): () => void {
    listeners.add(listener);
    return () => {
      listeners.delete(listener);
    };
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
