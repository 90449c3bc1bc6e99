import type { Peer } from "./server";
import type { Neighbours } from "./backend";

const GATHER_MS = 100;

/** Clients that want to hear when a list has news. Changes that come together make one notification. */
export class Watchers {
  private readonly peers = new Set<Peer>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly notification: "trigger/changed" | "initiative/changed",
    private readonly neighbours: Neighbours | undefined,
  ) {
    neighbours?.onNews(({ type }) => type === notification && this.notify());
  }

  add(peer: Peer): void {
    peer.release(this.notification);
    this.peers.add(peer);
    peer.hold(this.notification, () => this.peers.delete(peer));
  }

  announce(): void {
    this.neighbours?.tell({ type: this.notification });
    this.notify();
  }

  private notify(): void {
    if (!this.peers.size) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      for (const peer of this.peers) peer.notify(this.notification, {}).catch(() => undefined);
    }, GATHER_MS);
  }
}
