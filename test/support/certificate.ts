import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Writes `key` and `cert` for 127.0.0.1, which only those who are given `cert` trust. */
export function makeCertificate(folder: string) {
  const args =
    "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert";
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
  return { key: readFileSync(join(folder, "key"), "utf8"), cert: readFileSync(join(folder, "cert"), "utf8") };
}
