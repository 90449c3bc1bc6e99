import type { PubSub, PubSubMessage } from "../../core/backend";
import type { Cluster } from "../database/cluster";

/** One space's topics on the bus. Each topic is prefixed with the space, so no other space receives its messages. */
export class Channels {
  readonly self: string;
  private readonly unsubscribes: (() => void)[] = [];

  constructor(
    private readonly cluster: Pick<Cluster, "bus" | "members">,
    private readonly space: string,
  ) {
    this.self = cluster.members.self;
  }

  publish(topic: string, message: unknown): void {
    this.cluster.bus.publish(`${this.space} ${topic}`, message);
  }

  async listen(topic: string, listener: (message: never) => void): Promise<void> {
    this.unsubscribes.push(await this.cluster.bus.listen(`${this.space} ${topic}`, listener));
  }

  async pubSub(): Promise<PubSub> {
    const listeners: ((message: PubSubMessage) => void)[] = [];
    await this.listen("news", ([from, message]: [string, PubSubMessage]) => {
      if (from !== this.self) for (const listener of listeners) listener(message);
    });
    return {
      publish: (message) => this.publish("news", [this.self, message]),
      subscribe: (listener) => void listeners.push(listener),
    };
  }

  close(): void {
    for (const stop of this.unsubscribes.splice(0)) stop();
  }
}
