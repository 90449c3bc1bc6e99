import type { Neighbours, News } from "../../core/backend";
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

  async neighbours(): Promise<Neighbours> {
    const listeners: ((news: News) => void)[] = [];
    await this.listen("news", ([from, news]: [string, News]) => {
      if (from !== this.self) for (const listener of listeners) listener(news);
    });
    return {
      tell: (news) => this.publish("news", [this.self, news]),
      onNews: (listener) => void listeners.push(listener),
    };
  }

  close(): void {
    for (const stop of this.stops.splice(0)) stop();
  }
}
