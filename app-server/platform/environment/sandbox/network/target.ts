import { BlockList, isIP } from "node:net";
import { networkInterfaces } from "node:os";

/** Where a command wants to connect. The host is in lower case, without brackets or a final dot. */
export interface Target {
  host: string;
  port: number;
}

export const LOCALHOST = "localhost";

const LOOPBACK = rangesOf("127.0.0.0/8", "0.0.0.0/8", "::/127");
/** These hold the services from which cloud machines get their credentials. */
const LINK_LOCAL = rangesOf("169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "100.100.100.200/32");
const PRIVATE = rangesOf("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7");

export function kindOfAddress(address: string): "thisMachine" | "linkLocal" | "private" | "public" {
  const family = familyOf(address);
  const isOwn = (): boolean =>
    Object.values(networkInterfaces()).some((all) => all?.some((one) => one.address === address));
  if (LOOPBACK.check(address, family) || isOwn()) return "thisMachine";
  if (LINK_LOCAL.check(address, family)) return "linkLocal";
  return PRIVATE.check(address, family) ? "private" : "public";
}

/** Every spelling of the loopback becomes `localhost`, so that one rule covers them all. */
export function targetOf(host: string, port: number): Target {
  const isLoopback = isIP(host) ? LOOPBACK.check(host, familyOf(host)) : host.endsWith(`.${LOCALHOST}`);
  return { host: isLoopback ? LOCALHOST : host, port };
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === "https:" ? 443 : 80);
}

/** The target as cards and rules name it. The web's two ports are left out, except on this machine. */
export function nameOf({ host, port }: Target): string {
  const bracketed = isIP(host) === 6 ? `[${host}]` : host;
  return host !== LOCALHOST && (port === 80 || port === 443) ? bracketed : `${bracketed}:${port}`;
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIP(address) === 6 ? "ipv6" : "ipv4";
}

function rangesOf(...ranges: string[]): BlockList {
  const list = new BlockList();
  for (const range of ranges) {
    const [address = "", bits] = range.split("/");
    list.addSubnet(address, Number(bits), familyOf(address));
  }
  return list;
}
