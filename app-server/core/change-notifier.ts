import type { ChangeNotification, PubSub } from "./backend";
import type { Peer } from "./server";

const DEBOUNCE_MS = 100;

/** Notifies subscribed clients that a list has changed. Changes that come close together make one notification. */
export class ChangeNotifier {
  private readonly peers = new Set<Peer>();
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly notification: ChangeNotification,
    private readonly pubSub: PubSub | undefined,
  ) {
    pubSub?.subscribe(({ type }) => {
      if (type === notification) this.notify();
    });
  }

  add(peer: Peer): void {
    peer.release(this.notification);
    this.peers.add(peer);
    peer.hold(this.notification, () => this.peers.delete(peer));
  }

  announce(): void {
    this.pubSub?.publish({ type: this.notification });
    this.notify();
  }

  private notify(): void {
    if (!this.peers.size) return;
    this.timer ??= setTimeout(() => {
      this.timer = undefined;
      for (const peer of this.peers) peer.notify(this.notification, {}).catch(() => undefined);
    }, DEBOUNCE_MS);
  }
}
