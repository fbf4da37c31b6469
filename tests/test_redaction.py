"""What the redactor masks and what it leaves. In the tables, ⟦...⟧ marks exactly what must become the mask."""

import json
import random
import re
import string
import subprocess
import sys

import pytest

from memlab.redact import MASK, redact

ALNUM = string.ascii_letters + string.digits


def drawn(length, alphabet=ALNUM, seed=1):
    """Fake keys are put together at run time, so that no secret scanner trips on this file."""
    return "".join(random.Random(f"{seed}/{length}").choices(alphabet, k=length))


KEY = drawn(32)
HEX = drawn(40, "0123456789abcdef")
UUID = "3f2b8c1e-7a4d-4e9b-b6c0-5d1f2a3b4c5d"
JWT = ".".join(("eyJ" + drawn(33), "eyJ" + drawn(60), drawn(43, ALNUM + "-_")))
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
A, B = (drawn(64, ALNUM + "+/", seed) for seed in (2, 3))

VENDOR_KEYS = [
    JWT,
    *(prefix + drawn(48) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "sk-or-v1-", "gsk_", "xai-", "pplx-")),
    *(prefix + drawn(36) for prefix in ("ghp_", "gho_", "ghs_", "github_pat_", "npm_", "hf_", "dckr_pat_", "ntn_")),
    *(prefix + drawn(24) for prefix in ("sk_live_", "rk_test_", "whsec_", "glpat-", "GOCSPX-", "xoxb-1234-5678-")),
    *(prefix + drawn(16, string.ascii_uppercase + "234567") for prefix in ("AKIA", "ASIA", "LTAI")),
    "AIza" + drawn(35),
    "pypi-Ag" + drawn(70),
    "sk-" + HEX[:32],
    "ghp_" + "a" * 36,
]

LEAKS = [
    # environment and shell
    "DB_PASSWORD=⟦hunter⟧",
    "POSTGRES_PASSWORD=⟦password⟧\r\nPORT=5432",
    "export AWS_SECRET_ACCESS_KEY=⟦wJalr/K7MDENG+bPxRfiCY⟧ && make",
    "export API_KEY='⟦two words⟧'",
    'SECRET_KEY="⟦a\\"b#c⟧" # rotated',
    "PGPASSWORD=⟦swordfish⟧ psql -h db",
    "MYSQL_PWD=⟦swordfish⟧",
    "SMTP_PASS=⟦swordfish⟧",
    "DB_PASSWORD_PROD=⟦swordfish⟧",
    "DB_PASSWORD=⟦my_secret_password⟧",
    "DB_PASSWORD=⟦Ab(cd[9⟧",
    "DB_PASSWORD=⟦$uperS3cret⟧",
    "DB_PASSWORD=⟦ab\"cd'ef⟧",
    "DB_PASSWORD=⟦pässwörd⟧",
    "password: ⟦qT(nZ8<x&&Kp[2w⟧",
    'password="⟦}dN@2B?fMFh+X⟧"',
    'DB_PASSWORD="⟦cut-off-here9⟧',
    f"OPENAI_API_KEY_WORK=⟦{KEY}⟧",
    f"STRIPE_KEY=⟦{KEY}⟧",
    f"GITHUB_TOKEN=⟦{HEX}⟧",
    f"HEROKU_TOKEN=⟦{UUID}⟧",
    f"//registry.example.com/:_authToken=⟦{KEY}⟧",
    '$env:API_KEY = "⟦abc⟧"',
    "ENV DB_PASSWORD ⟦swordfish⟧",
    # configuration
    "password: ⟦x⟧ and the rest of this sentence stays",
    "password: ⟦swordfish⟧, user: ann",
    "password=⟦ab;cd⟧ next",
    "user:ann,password:⟦swordfish⟧",
    "DB_PASSWORD=${DB_PASSWORD:-⟦swordfish⟧}",
    "password=⟦ab&cd,ef⟧ next",
    "password: ⟦mySecretPassword⟧",
    "db:\n  password: ⟦swordfish⟧\n  host: db",
    "db:\n  password: ⟦swordfish⟧ # old\n",
    "password: |\n  ⟦swordfish⟧\nhost: db",
    f"api_keys:\n  - ⟦{KEY}⟧\n  - ⟦{HEX}⟧\nhost: db",
    "- name: DB_PASSWORD\n  value: ⟦swordfish⟧",
    "[db]\npassword = ⟦swordfish⟧\n",
    "    password = ⟦swordfish⟧\n",
    "spring.datasource.password=⟦swordfish⟧",
    'password = """⟦swordfish⟧"""',
    "secret: ⟦swordfish⟧ and then prose",
    "password: '⟦it''s⟧'",
    '#define WIFI_PASSWORD "⟦swordfish⟧"',
    "GET /login?token=⟦abc123⟧ HTTP/1.1",
    'secret: "⟦+bloFIlg6BKaC+oIwZBq⟧"',
    'psk="⟦hunter2⟧"',
    "requirepass ⟦swordfish⟧",
    "machine example.com login ann password ⟦swordfish⟧",
    "<password>⟦sword fish⟧</password>",
    '<add key="ApiKey" value="⟦swordfish⟧"/>',
    "    12→password: ⟦swordfish⟧",
    "conf/app.env:3:PASSWORD=⟦swordfish⟧",
    f"client-key-data: ⟦{A}⟧",
    f"api_key: ⟦{HEX[:32]}.{drawn(16, 'abcdefghKLMNOPQR')}⟧ at commit {HEX}",
    # JSON and code
    '{"password": "⟦swordfish⟧", "user": "ann"}',
    '{"clientSecret":"⟦,a b⟧"}',
    '{"name": "DB_PASSWORD", "value": "⟦swordfish⟧"}',
    f'{{"access_token": "⟦{KEY}⟧", "token_type": "bearer"}}',
    f'{{"api_keys": ["⟦{KEY}⟧", "⟦{HEX}⟧"]}}',
    f'{{"session_id": "⟦{KEY}⟧"}}',
    "{'passwd': '⟦swordfish⟧'}",
    "'password' => '⟦swordfish⟧',",
    'connect(user="ann", password="⟦swordfish⟧")',
    'password: str = "⟦swordfish⟧"',
    'apiKey := "⟦swordfish⟧"',
    'os.environ["API_KEY"] = "⟦swordfish⟧"',
    'os.getenv("DB_PASSWORD", "⟦swordfish⟧")',
    'user, password = "ann", "⟦swordfish⟧"',
    'if password == "⟦hunter2⟧":',
    'user.setPassword("⟦hunter2⟧")',
    'get(url, auth=("ann", "⟦swordfish⟧"))',
    "CREATE USER ann IDENTIFIED BY '⟦swordfish⟧';",
    "ALTER ROLE ann WITH PASSWORD '⟦swordfish⟧';",
    # commands
    "deploy --password ⟦swordfish⟧ --verbose",
    "deploy --api-key=⟦swordfish⟧ --verbose",
    "deploy --api-key ⟦swordfish⟧",
    "deploy --client-secret ⟦swordfish⟧",
    f"deploy --token ⟦{KEY}⟧",
    "mysql -u root -p⟦swordfish⟧ shop",
    "sshpass -p '⟦swordfish⟧' ssh -p 22 host",
    "docker login -u ann -p ⟦swordfish⟧ example.com",
    "redis-cli -h cache -a ⟦swordfish⟧ ping",
    "curl -s \\\n  -u ann:⟦swordfish⟧ https://example.com",
    f"aws configure set aws_secret_access_key ⟦{A[:40]}⟧",
    # headers and addresses
    f"Authorization: Bearer ⟦{KEY}⟧",
    "Authorization: Bearer ⟦abc123⟧",
    "curl -H 'Authorization: Basic ⟦YWRtaW46c2VjcmV0⟧' example.com",
    "Authorization: Basic ⟦dXNlcjpwYXNz⟧",
    f'{{"Authorization": "token ⟦{HEX}⟧"}}',
    f"send it as Bearer ⟦{KEY}⟧.",
    "X-Api-Key: ⟦swordfish⟧",
    "Cookie: ⟦sid=abc; theme=dark⟧\nHost: example.com",
    "Set-Cookie: ⟦sid=abc⟧; Path=/; HttpOnly",
    "cookie: ⟦swordfish⟧",
    "postgres://ann:⟦swordfish⟧@db:5432/shop",
    "redis://:⟦p@ss:w0rd⟧@cache/0",
    "amqp://ann:⟦ab/cd⟧@queue",
    f"https://⟦{HEX}⟧@example.com/repo.git",
    "ann:⟦swordfish⟧@tcp(db:3306)/shop",
    "Server=db;Password=⟦swordfish⟧;Database=shop",
    f"AccountName=a;AccountKey=⟦{A}==⟧;EndpointSuffix=example.com",
    f"https://example.com/?access_token=⟦{KEY}⟧&page=2",
    f"https://example.com/?q=1&key=⟦{KEY}⟧#top",
    f"https://example.com/f?X-Amz-Signature=⟦{HEX}⟧&n=1",
    f"https://hooks.slack.com/services/T0000/B0000/⟦{KEY}⟧",
    f"SG.⟦{drawn(22)}.{drawn(43)}⟧",
    f"bot123456789:⟦AA{drawn(33)}⟧/getMe",
    # private keys
    f"{BEGIN}\n⟦{A}\n{B}\nab==⟧\n{END}\nafter",
    f"{BEGIN}\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,00\r\n\r\n⟦{A}\r\n{B}⟧\r\n{END}",
    f"{BEGIN}\n⟦{A}\n{B[:20]}⟧\n... output truncated",
    f"the last lines:\n⟦{A}\n{B}\nab==⟧\n{END}",
    f"{BEGIN}\n⟦{A}⟧\n[20 lines cut]\n⟦{B}⟧\n{END}",
    f'{{"private_key": "{BEGIN}\\n⟦{A}\\n{B}⟧\\n{END}\\n"}}',
    f"     1→{BEGIN}\n     2→⟦{A}\n     3→{B}\n     4→ab==⟧\n     5→{END}",
    f"     1\t{BEGIN}\n     2\t⟦{A}\n     3\t{B}⟧\n     4\t{END}",
    f"id.pem:1:{BEGIN}\nid.pem-2-⟦{A}\nid.pem-3-{B}⟧",
    f"-{BEGIN}\n-⟦{A}\n-{B}⟧\n-{END}",
    f"{BEGIN} ⟦{A} {B}⟧ {END}",
    f"PRIVATE_KEY={BEGIN}\n⟦{A}⟧\n{END}",
    f"private_key: |\n  {BEGIN}\n  ⟦{A}\n  {B}⟧\n  {END}",
    f'pem = "{BEGIN}\\n" +\n  "⟦{A}⟧\\n" +\n  "⟦{B}⟧\\n" +\n  "{END}"',
    f"Private-Lines: 2\n⟦{A}\n{B}⟧\nPrivate-MAC: 00",
    f"{BEGIN}\n⟦abcd\nef==⟧\n{END}",
    # plain statements
    f"key: ⟦{KEY}⟧",
    "my password is ⟦swordfish⟧",
    "My password is ⟦swordfish⟧ if you need it",
    "The wifi password is ⟦hunter2⟧, thanks.",
    "the password for the staging database is ⟦Tr0ub4dor&3⟧.",
    'the passphrase is "⟦correct horse battery staple⟧"',
    "I changed the password to ⟦swordfish⟧.",
    "log in with user ann and password ⟦hunter2⟧",
    f"my API key is ⟦{KEY}⟧",
    f"here is the token for staging: ⟦{KEY}⟧",
    "**Password:** `⟦swordfish⟧`",
    "API key: ⟦swordfish⟧",
    "| password | ⟦hunter2⟧ |",
    "密码是⟦swordfish⟧，别告诉别人",
    "数据库密码：⟦abc123⟧。",
    "密码 ⟦123456⟧",
    "密码⟦abc123⟧登录",
    "把密码改成⟦Abc@123⟧了",
    "密钥为“⟦芝麻开门⟧”",
    "密码：⟦芝麻开门⟧",
    '{"密码": "⟦swordfish⟧"}',
    f"我的token是⟦{KEY}⟧谢谢",
    "パスワードは⟦hunter2⟧です",
    # other languages
    "Kennwort=⟦schwertfisch⟧",
    "Datenbankpasswort: ⟦schwertfisch⟧",
    "Das Passwort ist ⟦hunter2⟧",
    'Das Passwort ist "⟦schwertfisch⟧"',
    "Das Passwort für den Server lautet ⟦Sommer2024!⟧",
    "пароль: ⟦рыбамеч⟧",
    "ПАРОЛЬ=⟦swordfish⟧",
    "Пароль от базы: ⟦qwerty123⟧",
    "пароль от сервера ⟦qwerty123⟧",
    "contraseña: ⟦pezespada⟧",
    'contrasena = "⟦pezespada⟧"',
    "La clave es ⟦verano2024⟧.",
    "mot de passe : ⟦espadon⟧",
    '{"motDePasse": "⟦espadon⟧"}',
    "A senha do banco é ⟦123456⟧",
    "Het wachtwoord is ⟦hunter2⟧",
    "Hasło to ⟦hunter2⟧",
    "APIキー: ⟦9f8a7b6c5d4e3f2a⟧",
    "トークンは⟦9f8Kq2LmZx7Vb3Np⟧です",
    # further on in the sentence, or below it
    "Password:\n⟦hunter2⟧\nWelcome",
    "Your API key:\n\n```\n⟦9f8Kq2LmZx7Vb3Np⟧\n```",
    "A temporary password is generated for root@localhost: ⟦Tr0ub4dor-x9Qz⟧",
    "the password should be ⟦hunter2⟧",
    "password -> ⟦hunter2⟧",
    "try ⟦Tr0ub4dor-x9Qz⟧ as the password",
    "htpasswd -b .htpasswd ann ⟦Abc@1234⟧",
    "username/password: ann / ⟦swordfish⟧",
    "Login: admin / ⟦hunter2⟧",
    # defaults, wrappers and calls
    'process.env.JWT_SECRET || "⟦swordfish⟧"',
    "password: process.env.DB ?? '⟦swordfish⟧',",
    'key = os.environ.get("APP_SECRET") or "⟦swordfish⟧"',
    'config("SECRET_KEY", default="⟦swordfish⟧")',
    'config.get("password", "⟦swordfish⟧")',
    'ENV.fetch("DB_PASSWORD") { "⟦swordfish⟧" }',
    "ENV['DB_PASSWORD'] ||= '⟦swordfish⟧'",
    'env::var("JWT_SECRET").unwrap_or_else(|_| "⟦swordfish⟧".into())',
    'variable "db_password" {\n  type = string\n  default = "⟦swordfish⟧"\n}',
    'public string Password { get; set; } = "⟦swordfish⟧";',
    'let password = String::from("⟦swordfish⟧");',
    'static API_KEY: &\'static str = "⟦swordfish⟧";',
    'const password =\n  "⟦swordfish⟧";',
    'password <- "⟦swordfish⟧"',
    "password: &shared ⟦swordfish⟧",
    "<key>password</key>\n<string>⟦swordfish⟧</string>",
    'page.getByLabel("Password").fill("⟦hunter2⟧")',
    'server.login("ann@example.com", "⟦swordfish⟧")',
    'DriverManager.getConnection(url, "root", "⟦swordfish⟧")',
    'jwt.sign({ id }, "⟦swordfish⟧")',
    "create user ann with password '⟦swordfish⟧';",
    # pipes and more commands
    "echo ⟦swordfish⟧ | docker login -u ann --password-stdin",
    "printf '%s' \"⟦swordfish⟧\" | gh secret set DEPLOY",
    "echo 'root:⟦swordfish⟧' | sudo chpasswd",
    "sudo -S ls <<< ⟦swordfish⟧",
    "gh secret set API_KEY --body ⟦swordfish⟧",
    "sqlcmd -S db -U sa -P ⟦-swordfish⟧ -Q x",
    "ldapsearch -x -w ⟦swordfish⟧ -b dc=example",
    'ConvertTo-SecureString "⟦swordfish⟧" -AsPlainText',
    "cmdkey /user:ann /pass:⟦hunter2⟧",
    "db:5432:shop:ann:⟦swordfish⟧",
    "sqlplus ann/⟦swordfish⟧@db:1521/xe",
    # values that come close to code or a message
    'passphrase = "⟦the cat is on the mat⟧"',
    'password = "⟦my password 123⟧"',
    'password: "⟦Passwort123⟧"',
    'password: "⟦contraseña!⟧"',
    "password: ⟦1.5.90⟧",
    "password: ⟦:hunter2⟧",
    "password: ⟦swordfish⟧,",
    # disguises
    "ｐａｓｓｗｏｒｄ＝⟦ｈｕｎｔｅｒ２⟧",
    "pass\u200bword: ⟦sword\u200dfish⟧",
    f"⟦gh\u200bp_{drawn(36)}⟧",
    "\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=⟦swordfish⟧",
    "DB_PASSWORD=⟦sw\x1b[01;31m\x1b[Kord\x1b[m\x1b[Kfish⟧",
    f"⟦ghp_{drawn(10)}\x1b[31m{drawn(6)}\x1b[0m{drawn(20)}⟧",
    "\x1b[35m\x1b[K.env\x1b[m\x1b[K:DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD=⟦swordfish⟧",
    "pass\x1b[?25lword\u202c=⟦swordfish⟧",
    "İİİ 😀 \ud800 password=⟦swordfish⟧",
]

KEEPS = [
    "",
    # code
    "password: str",
    "def login(user: str, password: str | None = None) -> Token:",
    "    password: SecretStr",
    "    api_key: Optional[str] = None",
    "    private_key: ed25519.Ed25519PrivateKey,",
    "  password: string;",
    "token = get_token()",
    'password = os.environ["DB_PASSWORD"]',
    "API_KEY=os.getenv('API_KEY')",
    "Client(api_key=api_key)",
    "api_key=api_key",
    "connect(user=name, password=chosen, port=1)",
    "self.password = password",
    "username, password = credentials",
    "const secret = process.env.SECRET",
    "secret := cfg.Signing",
    "{ password: hashed, user }",
    "{password:e,level:t}",
    "if password == confirmation:",
    "if not password:\n    return",
    'input("Password: ")',
    'url = "x?password="+chosen+"&a=1"',
    'print("password: " + password + "!")',
    "url = 'x?password=' + quote(password) + '&a=1'",
    'fmt.Errorf("read password: %w", err)',
    'PASSWORD = "password"',
    'API_KEY_HEADER = "X-Api-Key"',
    '{"password": "Enter your password"}',
    '{"password": null, "secret": true, "api_key": ""}',
    '{"password": {"type": "string"}}',
    '{"a":"pass:[","b2c3":["x"],"PASSWORD value": 123456}',
    '("DB_PASSWORD", "DB_HOST", "DB_PORT")',
    '("username", "password", "email")',
    "Args:\n    password: Login phrase of the user.",
    "Password::new(input)",
    "passwd = HTTPPasswordMgr()",
    "\tSessionID: ctx.SessionID,",
    'META_KEY = "io.modelcontextprotocol/clientInfo"',
    # names that promise no secret
    "max_tokens: 4096",
    "token: oauth",
    "token_type: bearer",
    "tokenizer: cl100k_base",
    "author: Ann4Lee2000",
    "password_file: /run/secrets/db",
    "password_min_length = 12",
    "secret_name: prod-db-2024",
    f"public_key: {KEY}",
    f"cache_key={HEX}",
    f'{{"key": "{HEX}"}}',
    f"next_page_token={KEY}",
    "PWD=/home/ann",
    "pwd: /srv",
    "--- PASS: TestLogin2 (0.01s)",
    "Day pass: £4.50",
    "/etc/passwd:12:ann",
    "persist-credentials: false",
    # placeholders
    "API_KEY=${API_KEY}",
    "API_KEY=$OPENAI_KEY",
    "PASSWORD=$(cat file)",
    "PASSWORD=\nHOST=db",
    "password: ${{ secrets.DB }}",
    'password: "{{ vault_password }}"',
    "API_KEY=<your key>",
    "API_KEY=your-api-key-here",
    "API_KEY=sk-...",
    "password: ********",
    f"password: {MASK}",
    'f"Authorization: Bearer {token}"',
    "Authorization: Bearer $TOKEN",
    "postgres://ann:${PASSWORD}@db/shop",
    # hashes, ids and addresses
    f"commit {HEX}",
    f"fix auth {HEX[:9]}",
    f"sha256:{HEX}{HEX[:24]}",
    f'{{"session_id": "{UUID}"}}',
    f"session {UUID}",
    "task-runner-configuration-2024 sk-learn-compatible-estimators",
    "http://localhost:8080/users/ann@example.com",
    "http://localhost:8080?to=ann@example.com",
    "ssh://git@example.com:22/repo.git",
    "mkdir -p build && docker run -p 80:80 -u 1000:1000 app",
    "mysql -u root -p shop",
    "docker login --password-stdin example.com",
    f"-----BEGIN CERTIFICATE-----\n{A}\n-----END CERTIFICATE-----",
    f'if line == "{BEGIN}":\n    parse(line)',
    # prose
    "the password is wrong",
    "My password is stored in the keychain.",
    "The password is required.",
    "you need a password to continue.",
    "The secret is timeout.",
    "I will share a secret: dry brining works.",
    "The key is to start early.",
    "use the --password option",
    "Bearer tokens expire",
    "1. **Use a strong password**: Choose one that is long.",
    "the row identified by 'name'",
    "把JWT密钥放在D盘",
    "密码是我的生日",
    "密码为8位以上",
    "密钥是RSA格式",
    "密码：请联系管理员",
    "密码用bcrypt加密",
    # variables, types and parameters
    "password: hashedPassword,",
    "src/auth/sign-up.ts:42:      password: hashedPassword,",
    "src/auth/sign-up.ts-42-      password: chosen,",
    "user.js:  password: hashedPassword,",
    '{"old_string": "password: hashedPassword,", "new_string": "  password: newHash,"}',
    "  password: hashedPassword\n})",
    "password: &str",
    "fn login(password: &'a str, secret: &[u8]) {",
    "password: impl Into<String>,",
    "self, private_key: MLDSA44Ed25519PrivateKey, out: Buffer",
    "UPDATE users SET password = :hash WHERE id = :id",
    "password: *db_password",
    ".password:hover { color: red; }",
    "RESET_PASSWORD = 'auth/RESET_PASSWORD';",
    # dependencies
    '"cookie": "^0.6.0",',
    '"js-cookie": "3.0.5",',
    '"tough-cookie": "^4.1.3 || ^5.0.0",',
    '"generate-password": "latest",',
    'cookie = "0.18"',
    "cookie: 0.7.1",
    # messages and translations
    'errors.password = "Password must be at least 8 characters";',
    'errors.password = "Too short";',
    'errors.password = "Required";',
    '"password": "Passwort",',
    '"password": "Пароль",',
    '"password": "密码至少8位",',
    "[sudo] password for ann: Sorry, try again.",
    "Das Passwort ist falsch.",
    "Das Passwort muss mindestens 8 Zeichen haben",
    "Пароль: не менее 8 символов",
    "La clave es la paciencia.",
    'resenha: "boa"',
    "トークン: 4096",
    # near a secret's name, but none
    'if "password" in text or "secret" in text:',
    'if (!password || "x" === y) {',
    'console.log(apiKey ?? "(none)")',
    'secret = client.get_secret("prod-db-2024")',
    'variable "db_password" {\n  type = string\n}\nvariable "region" {\n  default = "eu"\n}',
    "fix password reset in 7d369f0a1b2c3d4e5f60718293a4b5c6d7e8f901",
    "the secret is encrypted with XChaCha20-Poly1305",
    "API key for Qwen3-235B-A22B is missing",
    "password reset failed for user: ann42",
    "the secret is base64-encoded",
    "Password:\nSorry, try again.",
    'class Secret:\n    "Doc"',
    "PASSWORD=\nS3_BUCKET=x",
    'echo "$TOKEN" | docker login --password-stdin',
    "echo hello | sudo tee /etc/motd",
    "echo hello | grep login notes",
    "gh pr create --body hello",
    "the zip file, then grep -P foo",
]

RUNS = ["a", "1", "\\", " ", "\u200b", "-", "(", "\\n", '",', "${", "\x1b[", "eyJ", "sk-", "password", f"{A}\n"]
OPENERS = ["password=", "password='", "password=“", "<password>", "token=", "bearer=", "://a:", "?sig=", BEGIN, END]
OPENERS += ["password:\n", "Passwort ist ", "SECRET = a.b(", "echo a | a login ", 'login("a", ', ":5432:a:"]


def written(case):
    return case.replace("⟦", "").replace("⟧", "")


def masked(case):
    return re.sub("⟦.*?⟧", MASK, case, flags=re.DOTALL)


def nested(text, depth, **options):
    for _ in range(depth):
        text = json.dumps({"text": text, "n": 1}, **options)
    return text


def unnested(text, depth):
    for _ in range(depth):
        text = json.loads(text)["text"]
    return text


def jumbles(count):
    """Pieces of the tables, cut anywhere and joined anyhow."""
    rng = random.Random(7)
    cases = [written(case) for case in LEAKS + KEEPS]
    for _ in range(count):
        parts = [case[rng.choice([0, 0, rng.randint(0, len(case))]) :] for case in rng.choices(cases, k=3)]
        parts = [part[: rng.choice([None, rng.randint(0, len(part))])] for part in parts]
        yield [part + rng.choice(["", "", " ", "\n", '"', "'", "\\", ","]) for part in parts]


@pytest.mark.parametrize("case", LEAKS, ids=ascii)
def test_a_secret_is_masked_and_nothing_else(case):
    assert redact(written(case)) == masked(case)
    assert redact(masked(case)) == masked(case)


@pytest.mark.parametrize("text", KEEPS, ids=ascii)
def test_code_and_prose_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize("key", VENDOR_KEYS, ids=lambda key: key[:8])
def test_a_vendor_key_is_masked_wherever_it_stands(key):
    for place in ("{}", "use {}.", "这是{}谢谢", '["{}"]', "line\\n{}", "a%20{}", "${{KEY:-{}}}"):
        assert redact(place.format(key)) == place.format(MASK)


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_text_inside_json_reads_as_it_does_outside(depth, ensure_ascii):
    for case in LEAKS + KEEPS:
        assert unnested(redact(nested(written(case), depth, ensure_ascii=ensure_ascii)), depth) == masked(case)


def test_depth_hides_nothing():
    assert unnested(redact(nested('{"password": "swordfish"}', 9)), 9) == f'{{"password": "{MASK}"}}'
    assert "swordfish" not in redact('{"a":' * 500 + '{"password":"swordfish"}' + "}" * 500)


@pytest.mark.parametrize("depth", [0, 2])
def test_a_json_number_becomes_a_string(depth):
    clean = unnested(redact(nested('{"password": 123456, "port": 5432}', depth)), depth)
    assert json.loads(clean) == {"password": MASK, "port": 5432}


def test_a_long_secret_is_masked_to_its_end():
    for place in ("password={} next", 'password="{}" next', "token: {} next"):
        assert redact(place.format(drawn(100_000))) == place.format(MASK)


def test_a_planted_secret_never_survives():
    rng = random.Random(3)
    places = ["DB_PASSWORD={}", 'secret: "{}"', "token={}", "Bearer {}", "x://ann:{}@db", "密码是{}", "--api-key {}"]
    for _ in range(2000):
        alphabet = rng.choice([ALNUM, ALNUM + "+/", ALNUM + "_", "0123456789abcdef"])
        secret = "".join(rng.choices(alphabet, k=rng.randint(24, 64)))
        lines = [*rng.choices(KEEPS, k=2), rng.choice(places).format(secret), rng.choice(KEEPS)]
        clean = redact(nested("\n".join(lines), rng.randint(0, 2)))
        assert secret[:10] not in clean
        assert secret[-10:] not in clean


def test_lines_without_a_secret_stay_in_any_order():
    rng = random.Random(5)
    for _ in range(300):
        text = nested("\n".join(rng.choices(KEEPS, k=8)), rng.randint(0, 2))
        assert redact(text) == text


def test_a_second_pass_changes_nothing():
    for parts in jumbles(3000):
        once = redact("".join(parts))
        assert redact(once) == once, parts


def test_valid_json_stays_valid():
    for number, (key, value, item) in enumerate(jumbles(3000)):
        document = {key: value, "list": [item, key, 1], value: 123456, item: {"inner": json.dumps([key, value])}}
        clean = json.loads(redact(json.dumps(document, indent=[None, 2][number % 2], ensure_ascii=number % 3 == 0)))
        assert len(clean["list"]) == 3


@pytest.mark.parametrize("unit", RUNS, ids=ascii)
def test_a_run_of_half_a_million_characters_is_got_through(unit):
    """A pattern of quadratic cost would take 10**11 steps on each."""
    for opening in ("", "password=", f"{BEGIN}\n"):
        text = opening + unit * (500_000 // len(unit)) + f"\n{END}\n.\nAPI_KEY=swordfish"
        assert redact(text).endswith(f"API_KEY={MASK}")


@pytest.mark.parametrize("unit", OPENERS, ids=ascii)
def test_openers_that_never_close_are_got_through(unit):
    assert redact(unit * (300_000 // len(unit)) + "\n.\nAPI_KEY=swordfish").endswith(f"API_KEY={MASK}")


def test_importing_compiles_no_pattern():
    script = "from memlab.redact.view import compiled; print(compiled.cache_info().currsize)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "0\n"
