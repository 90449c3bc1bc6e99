import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Writes `key` and `cert` for 127.0.0.1 and `hosts`, which only those who are given `cert` trust. */
export function makeCertificate(folder: string, hosts: string[] = []) {
  const names = ["IP:127.0.0.1", ...hosts.map((host) => `DNS:${host}`)].join(",");
  const args = `req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=${names} -keyout key -out cert`;
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
  return { key: readFileSync(join(folder, "key"), "utf8"), cert: readFileSync(join(folder, "cert"), "utf8") };
}
