import type { PubSub, PubSubMessage } from "../../core/backend";
import type { Cluster } from "../database/cluster";

/** One space's part of the bus. Nothing said here can be heard in another space. */
export class Channels {
  readonly self: string;
  private readonly stops: (() => void)[] = [];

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
    this.stops.push(await this.cluster.bus.listen(`${this.space} ${topic}`, listener));
  }

  async pubSub(): Promise<PubSub> {
    const listeners: ((news: PubSubMessage) => void)[] = [];
    await this.listen("news", ([from, news]: [string, PubSubMessage]) => {
      if (from !== this.self) for (const listener of listeners) listener(news);
    });
    return {
      publish: (news) => this.publish("news", [this.self, news]),
      subscribe: (listener) => void listeners.push(listener),
    };
  }

  close(): void {
    for (const stop of this.stops.splice(0)) stop();
  }
}
