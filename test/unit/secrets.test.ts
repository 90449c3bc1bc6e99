import assert from "node:assert/strict";
import { holdsSecret } from "../../app-server/platform/secret-text";

describe("a secret in text", () => {
  const secrets = [
    `sk-${"a1".repeat(12)}`,
    `AKIA${"A".repeat(16)}`,
    "-----BEGIN RSA PRIVATE KEY-----",
    "redis://default:pa55word@cache.example.com",
    "DB_PASSWORD=c0rrecth0rse",
    'apiKey: "abcd1234efgh"',
    "测试库的密码是 Abc12345",
    `Authorization: Bearer ${"x9".repeat(10)}`,
  ];
  const harmless = [
    "The token is read from GITHUB_TOKEN.",
    "Set DB_PASSWORD=$DB_PASSWORD_2 in CI.",
    "The primary key is customer_id.",
    "The API key is stored in the vault.",
    "Use postgres://shop:${PASSWORD}@localhost/shop.",
    "We use sk-learn-compatible-estimators.",
    "The signing key: ~/.ssh/id_ed25519",
    "The secret is STRIPE_V2_SECRET.",
  ];
  for (const text of secrets) it(`is found in ${text}`, () => assert.ok(holdsSecret(text)));
  for (const text of harmless) it(`is not seen in ${text}`, () => assert.ok(!holdsSecret(text)));
});
