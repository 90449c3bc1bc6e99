import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { holdsSecret } from "../../app-server/platform/secrets/formats";
import { MaskedStream } from "../../app-server/platform/secrets/masked-stream";
import { MASK, Masker } from "../../app-server/platform/secrets/masker";
import { hasSecretName } from "../../app-server/platform/secrets/secret-files";
import { Secrets } from "../../app-server/platform/secrets/secrets";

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

const RANDOM = "q7Zp2Lx9Vb4Nw8Rt5Ky3Hd6Mc1Fs0GjUe";

function maskerOf(files: Record<string, string>, variables: NodeJS.ProcessEnv = {}): Masker {
  const secrets = new Secrets(variables, { all: () => [] });
  for (const [name, text] of Object.entries(files)) secrets.learnText(`/shop/${name}`, text);
  return secrets.masker();
}

function outline(masked: string): string {
  return masked.replace(MASK, "#");
}

describe("the masker", () => {
  it("masks tokens in known formats, and nothing around them", () => {
    const texts = [
      ...["ghp_", "github_pat_", "sk-ant-api03-", "sk-proj-", "sk_live_", "xoxb-12-", "AIza", "npm_", "sbp_"].map(
        (prefix) => ["use (", prefix + RANDOM, ") now"],
      ),
      ['"first\\n', `ghp_${RANDOM}`, '"'],
      ["id ", `AKIA${"Q7".repeat(8)}`, ""],
      ["", `eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${RANDOM}`, ""],
      ["postgres://shop:", "p@ss-w0rd", "@db.internal:5432/shop"],
      ["https://", RANDOM, "@git.internal/shop.git"],
      ["Authorization: Basic ", "c2hvcDpodW50ZXJ0d28=", ""],
      ["DB_PASSWORD=", "c0rrecthorse", "\nPORT=3000"],
      ['{"clientSecret": "', RANDOM, '"}'],
      ["Server=db;AccountKey=", `${RANDOM}==`, ";Timeout=30"],
    ];
    for (const [before, secret, after] of texts)
      assert.equal(outline(new Masker().mask(`${before}${secret}${after}`)), `${before}#${after}`);
  });

  it("leaves ordinary code and settings alone", () => {
    const masker = maskerOf(
      {
        ".env":
          "DEBUG=true\nPORT=3000\nNODE_ENV=production\nTOKEN_TTL=86400000\nAUTH_SECRET=true\nDB_PASSWORD=postgres\n" +
          "MODEL=claude-sonnet-4-5-20250929\nAPI_URL=https://api.shop.dev/v1\nAPI_KEY=your-api-key-here\nKEY_FILE=./certs/a.pem\n",
      },
      { PWD: "/home/me/shop", SSH_AUTH_SOCK: "/tmp/ssh-a1b2c3/agent.1", GIT_AUTHOR_NAME: "Somebody Else" },
    );
    const code = [
      "if (true) listen(3000, 86400000); // production, on postgres",
      "claude-sonnet-4-5-20250929 at https://api.shop.dev/v1 with your-api-key-here and ./certs/a.pem",
      "/home/me/shop /tmp/ssh-a1b2c3/agent.1 Somebody Else",
      "const token = base64UrlEncode(sha256Digest); api_key=api_key, password: user.password2,",
      'f"postgresql://{auth}@{self.host}:{self.port}/{self.name}"\n@validator',
      "postgres://user:password@localhost, redis://:${REDIS_PASSWORD}@cache, http://localhost:3000/@vite/client",
      'export GITHUB_TOKEN="${GITHUB_TOKEN:-}" API_KEY=$API_KEY_2 SECRET_NAME=prod-db-2',
      "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, key: 123e4567-e89b-12d3-a456-426614174000",
      `"integrity": "sha512-${RANDOM}==", .sk-folding-cube-animation-delay, npm_config_registry, ghp_${"x".repeat(36)}`,
      'if (pem.startsWith("-----BEGIN PRIVATE KEY-----")) {\n  return parsePrivateKey(pem);\n}',
    ];
    for (const line of code) assert.equal(masker.mask(line), line);
    assert.equal(outline(masker.mask(".env:6:DB_PASSWORD=postgres")), ".env:6:DB_PASSWORD=#");
  });

  it("learns values from secret files as people write them", () => {
    const files: [name: string, text: string, value: string][] = [
      [".env", "\uFEFF# Keys\r\n\r\nexport api_token = 'blue whale song' # mine\r\n", "blue whale song"],
      [".env.local", "TOKEN=made-up-value # until May\n", "made-up-value"],
      [".env", `K=${RANDOM}\n`, RANDOM],
      [".env", `# OLD_KEY=${RANDOM}\n`, RANDOM],
      [".env", 'PASSWORD="a\\"b#c d!e"\n', 'a"b#c d!e'],
      [".env", "DATABASE_URL=postgres://shop:tr0ub%40dor@db/shop\n", "tr0ub@dor"],
      [".env", 'DB="Host=db;Password=tr0ubador;Pooling=true"\n', "tr0ubador"],
      [".npmrc", "//registry.internal/:_authToken=made-up-value\n", "made-up-value"],
      [".netrc", "machine git.internal login me password made-up-value\n", "made-up-value"],
      [".pgpass", "db:5432:*:shop:made-up-value\n", "made-up-value"],
      [".aws/credentials", `[default]\naws_secret_access_key = /${RANDOM}\n`, `/${RANDOM}`],
      ["secrets.yaml", "db:\n  password: made-up-value\n", "made-up-value"],
      ["credentials.json", '{"web":{"id":1,"client_secret":"made-up-value"}}', "made-up-value"],
      ["secrets.json", '{"port":3000,"db":{"token":"made-up-value"}}', "made-up-value"],
      ["secrets.json", `{"keys": [\n  "${RANDOM}",\n]}`, RANDOM],
      [".env", 'ACCOUNT="{\\"token\\":\\"made-up-value\\"}"', "made-up-value"],
      [".env", "PASSWORD=(made]up{1\n", "(made]up{1"],
      ["credentials.csv", `User,Secret access key\nme,${RANDOM}\n`, RANDOM],
      ["config/master.key", `${RANDOM}\n`, RANDOM],
      ["wp-config.php", "define( 'DB_PASSWORD', 'made-up-value' );", "made-up-value"],
    ];
    for (const [name, text, value] of files)
      assert.equal(outline(maskerOf({ [name]: text }).mask(`got <${value}>`)), "got <#>", text);
  });

  it("finds a known value that is escaped, encoded or cut", () => {
    const value = `${RANDOM}/+"&`;
    const masker = maskerOf({}, { DEPLOY_TOKEN: value });
    assert.match(masker.mask(value), /^\[secret DEPLOY_TOKEN [\da-f]{4}\]$/);
    const forms = [JSON.stringify(value).slice(1, -1), encodeURIComponent(value), btoa(value), value.slice(3, 22)];
    for (const form of forms) assert.equal(outline(masker.mask(`<${form}>`)), "<#>");
    for (const user of ["a:", "ab:", "abc:"])
      assert.match(outline(masker.mask(btoa(`${user}${value}\nmore`))), /^.{1,7}#.{1,10}$/);
  });

  it("masks a private key line by line, in a file, in JSON and in a search", () => {
    const pem = generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "pkcs8", format: "pem" });
    const lines = pem.toString().trim().split("\n");
    const expected = lines.map((line) => (line.startsWith("-----") ? line : "#"));
    const layouts = [
      (all: string[]) => all.join("\r\n"),
      (all: string[]) => all.join(" "),
      (all: string[]) => JSON.stringify({ key: all.join("\n") }),
      (all: string[]) => all.map((line, index) => `./a.txt:${index + 1}:${line}`).join("\n"),
      (all: string[]) => all.map((line) => `+  ${line}`).join("\n"),
    ];
    for (const layout of layouts)
      assert.equal(outline(new Masker().mask(layout(lines))).replaceAll("+#", "#"), layout(expected));
  });

  it("changes nothing when it masks again", () => {
    const masker = maskerOf({ ".env": "PASSWORD=secret\nTOKEN=GITHUB_TOKEN\n" });
    const once = masker.mask(`PASSWORD=secret GITHUB_TOKEN=ghp_${RANDOM} redis://:${RANDOM}@cache`);
    assert.equal(masker.mask(once), once);
  });

  it("masks a stream wherever its pieces end", () => {
    const masker = maskerOf({}, { DEPLOY_TOKEN: "made-up-value" });
    const text = `one made-up-value\n-----BEGIN PRIVATE KEY-----\n${RANDOM}${RANDOM}\n-----END PRIVATE KEY-----\nghp_${RANDOM}`;
    for (let cut = 0; cut < text.length; cut++) {
      let shown = "";
      const stream = new MaskedStream(masker, (piece) => (shown += piece));
      stream.write(text.slice(0, cut));
      stream.write(text.slice(cut));
      stream.end();
      assert.equal(shown, masker.mask(text));
    }
  });
});

describe("a secret file's name", () => {
  it("is known in its usual spellings", () => {
    const names =
      "secrets.yaml app.secrets.json terraform.tfstate.backup prod.auto.tfvars Service-Account.json .kube/config .docker/config.json .dev.vars .htpasswd client_secret_12.json AuthKey_A1.p8";
    for (const name of names.split(" ")) assert.ok(hasSecretName(`/shop/${name}`), name);
  });

  it("is not that of code, a template or a public key", () => {
    const names = "secrets.ts docs/secrets.md .env.example secrets.example.yaml id_rsa.pub locales/auth.json config";
    for (const name of names.split(" ")) assert.ok(!hasSecretName(`/shop/${name}`), name);
  });
});
