# Keys, tokens and passwords. No example here is a working secret.
category: SECRET
terms:
  password: |-
    pass(word|wd|phrase|code)|pwd|passwort|kennwort|contrase(ñ|Ñ)a|mot de passe|senha
    wachtwoord|hasło|пароль|Пароль|密码|パスワード
  token: |-
    secret|token|credentials?|x-amz-signature|[?&](key|sig|signature)|[?&;](j|php)sess(ion)?id
    (api|access|secret|private|account|auth|app|client|master|signing|encryption|subscription|storage)[ _-]?key
  is: '(\\?["''])?\]?\*{0,2}(:? {0,32}(str ?|string ?)?(:=|=>|=)| {0,32}:|( is| ist| es| est| é| lautet):? |是|は)\*{0,2}[ \t]{0,32}'
  bare: '[[:graph:]&&[^"'',;&]]|[\xc3-\xd1][\x80-\xbf]'
  variable: '(?m:^)[ \t]{0,32}(export |set |ENV |- )?[A-Z\d_]{0,40}'
  stage: (_(PROD|PRODUCTION|DEV|TEST|STAGING|LIVE|BASE|OLD|NEW|\d))?
  argument: '"[^"\n]{1,200}"|''[^''\n]{1,200}''|[[:graph:]&&[^"'']]{1,200}'
  options: '(( \\\r?\n[ \t]{0,16}| )[[:graph:]&&[^|;&]]{1,100}){0,12}?( \\\r?\n[ \t]{0,16})?'
rules:
  - id: secret.private_key
    words: [private key]
    patterns:
      - '-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(([^-]|-[^-])+-----END [A-Z ]{0,32}-----|((\s|\\n)+[\w+/=]{16,})+)'
    score: 1.0
    matches: ["key:\n«-----BEGIN EC PRIVATE KEY-----\nMHcCAQEEIBase64Base64\n-----END EC PRIVATE KEY-----»\nthanks"]
    passes: [It opens with -----BEGIN PRIVATE KEY----- as usual.]

  - id: secret.vendor_key
    patterns:
      # Clouds and hosts
      - '\b((AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b|AIza[\w-]{35}|ya29\.[\w.-]{30,}|GOCSPX-[\w-]{28}|LTAI[A-Za-z\d]{12,20}\b)'
      - '\b(do[opr]_v1_\w{64}|dapi[\da-f]{32}|hv[sbr]\.[\w-]{24,}|HRKU-[\w-]{30,}|nfp_\w{36,}|rnd_\w{28,}|fo1_[\w-]{43})'
      - '\b(sbp_\w{40}|sb_secret_[\w-]{20,}|pscale_(tkn|pw|oauth)_[\w.-]{32,}|tskey-[\w-]{24,}|pul-[\da-f]{40}|dp\.(pt|st|ct|sa)\.[\w.]{40,})'
      # Models
      - '\b(sk-[\w-]{20,}|hf_[A-Za-z\d]{30,}|gsk_\w{40,}|xai-[A-Za-z\d]{40,}|pplx-[A-Za-z\d]{40,}|r8_\w{37,}|nvapi-[\w-]{40,})'
      - '\b(lsv2_(pt|sk)_\w{32,}|pcsk_\w{40,}|tvly-[\w-]{24,}|fw_[A-Za-z\d]{24,}|vm_[\da-f]{64,})'
      # Code and packages
      - '\b(gh[pousr]_\w{30,}|github_pat_\w{40,}|gl(pat|rt|dt|ptt)-[\w.-]{20,}|npm_[A-Za-z\d]{36}|pypi-[\w-]{50,}|rubygems_[\da-f]{48})'
      - '\b(dckr_pat_[\w-]{24,}|ATATT3[\w=-]{40,}|ATBB\w{28,}|AKCp\w{60,}|CCIPAT_\w{40,}|sq[apu]_[\da-f]{40}|AGE-SECRET-KEY-1\w{58})'
      # Payments, messages and tools
      - '\b([sr]k_(live|test)_\w{16,}|whsec_[\w+/=]{24,}|shp(at|ca|pa|ss)_\w{32}|sq0(atp|csp)-[\w-]{22,}|SK[\da-f]{32}\b)'
      - '\b(xox[abeprs]-[\w-]{16,}|xapp-\d-[\w-]{16,}|SG\.[\w-]{22}\.[\w-]{43}|key-[\da-f]{32}\b|xkeysib-[\w-]{64,}|\d{8,10}:AA[\w-]{33})'
      - '\b(hooks\.slack\.com/services/[\w/]{30,}|discord(app)?\.com/api/webhooks/\d+/[\w-]{40,})'
      - '\b(lin_api_\w{40}|ntn_\w{40,}|secret_[A-Za-z\d]{43}|figd_[\w-]{40,}|PMAK-[\da-f-]{59}|gl(c|sa)_[\w+/=]{32,}|sntry[su]_[\w+/=]{40,}|NRAK-[A-Z\d]{27})'
    words: [akia, asia, abia, acca, aiza, ya29., gocspx-, ltai, _v1_, dapi, hvs., hvb., hvr., hrku-,
      nfp_, rnd_, fo1_, sbp_, secret_, pscale_, key-, pul-, dp., sk, hf_, xai-, pplx-, r8_, api-,
      lsv2_, tvly-, fw_, vm_, ghp_, gho_, ghu_, ghs_, ghr_, pat_, glpat-, glrt-, gldt-, glptt-, npm_,
      pypi-, rubygems_, atatt3, atbb, akcp, sqa_, sqp_, squ_, rk_, whsec_, shp, sq0, xox, xapp-, sg.,
      xkeysib-, ':aa', hooks, lin_api_, ntn_, figd_, pmak-, glc_, glsa_, sntry, nrak-]
    check: random
    score: 1.0
    matches:
      - use «sk-notAREAL0key1at2all3really».
      - «tvly-notAREAL0key1at2all3really»
      - «dckr_pat_notAREAL0key1at2all3really»
    passes: [sk-learn-is-a-library-for-python, sk-XXXXXXXXXXXXXXXXXXXXXXXX, hf_hub_download,
      sk-1234-fix-login-redirect-bug]

  - id: secret.jwt
    words: [.eyj]
    patterns: ['\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*']
    score: 1.0
    matches: [got «eyJhbGciOiJub25lIn0.eyJzdWIiOiJhbm4ifQ.c2ln»]
    passes: [It starts with eyJhbGci.]

  - id: secret.authorization
    words: [bearer, authorization, basic]
    patterns:
      - '(?i)\bbearer (?<value>[\w.+/=~-]{16,})'
      - '(?i)\bauthorization\\?["'']? ?[:=] ?\\?["'']?([a-z-]{3,12} )?(?<value>[\w.+/=~-]{12,})'
    check: random
    score: 0.9
    matches:
      - 'Authorization: Bearer «9f8e7d6c5b4a39281706f5e4»'
      - '{"Authorization": "Basic «YW5uOmh1bnRlcjIy»"}'
    passes: ['Authorization: Bearer YOUR_TOKEN_GOES_HERE', 'authorization: administrators']

  - id: secret.authorization.field
    field: '(?i)authorization$'
    patterns: ['([A-Za-z-]{3,12} )?(?<value>[\w.+/=~-]{12,})']
    check: random
    matches: ["url,authorization\n/me,Basic «YW5uOmh1bnRlcjIy»"]
    passes: ["url,authorization\n/me,administrators"]

  - id: secret.cookie
    words: [cookie]
    patterns: &cookie ['\b[\w.-]{1,64}=(?<value>[\w.+/=%:|~-]{12,})']
    check: cookie
    matches:
      - 'Cookie: theme=dark; sid=«8f3k2j9d0s7a6h5g»; lang=en'
      - 'Set-Cookie: id=«a3fWa9Zk71Qp»; Domain=shop2.example.com; Path=/'
    passes: ["We use cookies.\nbuild=20240115abcd"]

  - id: secret.cookie.field
    field: '(?i)cookies?$'
    patterns: *cookie
    check: cookie
    matches: ["url,cookie\n/me,sid=«8f3k2j9d0s7a6h5g»"]
    passes: ["url,cookie\n/me,theme=high-contrast"]

  - id: secret.in_url
    words: ['://', oracle, '@tcp']
    patterns:
      - '://[\w.%+@-]{0,64}:(?<value>[[:graph:]&&[^"<>]]{1,128})@[\w\[]'
      - '\b\w{1,32}:(?<value>[[:graph:]&&[^"<>]]{1,128})@tcp\('
      - 'jdbc:oracle:\w+:\w+/(?<value>[[:graph:]&&[^@]]{1,128})@'
    check: url_password
    score: 0.9
    matches:
      - postgres://app:«s3cr3t-pw»@db/app?user=a@b
      - app:«Fern20dock»@tcp(db:3306)/shop
      - amqp://:«a@b#c/d»@queue:5672
      - mongodb://app:«p%40ss»@one,two
    passes: ['https://example.org:8080/u?mail=a@b.org', 'postgres://app:${PASSWORD}@db']

  - id: secret.in_url
    words: ['://']
    patterns: ['https?://(?<value>[\w-]{16,128})@']
    check: random
    matches: ['https://«8f3k2j9d0s7a6h5gAbCd»@example.org/o/r.git']
    passes: ['https://release-automation@example.org/o/r.git']

  - id: secret.variable
    words: [pass, pwd, _pw]
    patterns: ['{variable}(PASSWORD|PASSWD|PASSPHRASE|PASS|_PWD|_PW){stage}=(?<value>"[^"\n]+"|''[^''\n]+''|\S+)', '(?m:^)ENV \w{0,40}PASSWORD (?<value>\S+)']
    check: password_variable
    matches:
      - "DB_PASSWORD_PROD=«Xk9(m,P2;v[q»\nDB_PORT=5432"
      - export DBPASS='«two words»'
      - ENV DB_PASSWORD «Fern20dock»
    passes: [DB_PASSWORD_FILE=/run/secrets/db, 'DB_PASSWORD=${VAULT_DB}', PASS=1204, 'PASSWORD=os.getenv("PW")']

  - id: secret.variable
    words: [secret, token, _key]
    patterns: ['{variable}(SECRET|TOKEN|_KEY){stage}=(?<value>"[^"\n]+"|''[^''\n]+''|\S+)']
    check: token_variable
    matches: ["SECRET_KEY_BASE='«a8f3k2j9,d0s7;Zq81»'", AZURE_OPENAI_KEY=«8f3k2j9d0s7a6h5g»]
    passes: [SORT_KEY=created_at, CACHE_KEY=build-cache-2024-linux, SSH_KEY=~/.ssh/id_ed25519]

  - id: secret.told
    words: [pass, pw, kennwort, contrase, senha]
    patterns:
      - '(?i)(\b|_|smtp|db|user)(pass|pw)["'']? ?[:=] ?(?<value>{argument})'
      - '(?i){password}( (for|of|on) [\w .@-]{1,40} is| (is now|is still|was|to)|:[ \t]*\r?\n[ \t]*) ?(?<value>{argument})'
    check: mixed_password
    matches:
      - 'smtpPass: «Fern20dock»'
      - The password for the admin account is «Fern20dock».
      - I changed my password to «Fern20dock», thanks.
      - "Password:\n«Fern20dock»"
    passes: ['tests_pass: 123/125', Send the password to support., The password was SHA-256 hashed.]

  - id: secret.in_command
    words: [mysql, mariadb, sshpass, curl, login, redis-cli, mongo, sqlcmd, --pass, -password, 'pass:',
      securestring, htpasswd]
    patterns:
      - '\b(mysql|mysqldump|mysqladmin|mariadb){options} -p(?<value>{argument})'
      - '\b(sshpass|(docker|podman|helm registry|oc|az) login{options}|mongo(sh|dump|restore)?{options}) -p ?(?<value>{argument})'
      - '\bcurl{options} (-u ?|--user[ =])["'']?[\w.@\\-]{0,64}:(?<value>[[:graph:]&&[^"'']]{1,200})'
      - '\b(redis-cli{options} -a|sqlcmd{options} -P|htpasswd -[a-zA-Z]*b[a-zA-Z]* \S+ \S+) (?<value>{argument})'
      - '\S --([a-z]+-){0,2}pass(word|wd|phrase)? (?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}''|[a-z]*[[:graph:]&&[^a-z"''`.,:)]][[:graph:]&&[^"'']]{0,200})'
      - '-pass(in|out|word)? pass:(?<value>{argument})'
      - '(?i)ConvertTo-SecureString (-String )?(?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}'')'
    check: given_password
    matches:
      - mysqldump -h db -u root -p«Fern20dock» shop
      - curl -sS -u ann:«Fern20dock» https://example.org
      - sshpass -p "«two words9»" ssh -p 2200 host
      - "curl -X POST \\\n  -u ann:«Fern20dock» \\\n  https://example.org"
      - redis-cli -h cache -a «Fern20dock» ping
      - tool sync --db-password «Fern20dock» --verbose
    passes:
      - mysql -u root -p shop
      - docker run --name mongo -p 27017:27017 mongo:7
      - curl -u "$USER:$TOKEN" https://example.org
      - docker login --password-stdin
      - Use the --password option.

  - id: secret.in_document
    words: [identified, password, key>, secret, token]
    patterns:
      - '(?i)\b(identified (with \w+ )?by|(with|login|encrypted) password) (?<value>''[^''\n]{1,200}'')'
      - '(?i)<(password|api_?key|client_?secret|access_?token)>(?<value>[^<\n]{1,200})</'
      - '\(["''][A-Z_]{0,40}(PASSWORD|SECRET)["''], ?(?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}'')\)'
      - '\bname"?: "?[A-Z_]{0,40}(PASSWORD|SECRET|TOKEN|API_KEY)"?,?\s{1,32}"?value"?: (?<value>{argument})'
      - '\blogin \S{1,64}\s{1,8}password (?<value>[a-z]*[[:graph:]&&[^a-z.,]]\S{3,200})'
    check: given_password
    matches:
      - CREATE USER ann IDENTIFIED BY '«Fern20dock»';
      - <password>«Fern20dock»</password>
      - define('DB_PASSWORD', '«Fern20dock»');
      - "- name: DB_PASSWORD\n  value: «Fern20dock»"
      - machine example.org login ann password «Fern20dock»
    passes: [CREATE ROLE ann WITH PASSWORD 'password';, Your login and password stay private.]

  - id: secret.call_argument
    words: [pass, pwd, login, auth]
    patterns:
      - '(?i)(login|authenticate|basicauth|auth ?= ?)\([^(),\n]{1,80}, ?(?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}'')\)'
      - '(?i)\(["''][\w.-]{0,40}(password|passwd|passphrase|pwd)["''], ?(?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}'')\)'
      - '(?i)\b(set|with)?_?pass(word|phrase)\((?<value>"[^"\n]{1,200}"|''[^''\n]{1,200}'')\)'
    check: mixed_password
    matches: ['props.put("db.password", "«Fern20dock»");', "user.set_password('«Fern20dock»')",
      'smtp.login(user, "«Fern20dock»")']
    passes: ['form.get("password", "")', 't("password", "Your password")', 'swap("password", "email")']

  - id: secret.assigned
    words: [pass, pwd, kennwort, contrase, senha, wachtwoord, hasło, ароль, 密码, パスワード]
    patterns:
      - '(?i){password}{is}"(?<value>([^"\\\n]|\\.)+)"'
      - '(?i){password}{is}\\"(?<value>[^"\\\n]+)\\"'
      - '(?i){password}{is}''(?<value>[^''\n]+)'''
      - '(?i){password}{is}`(?<value>[^`\n]+)`'
      - '(?i){password}{is}(?<value>{bare}+)'
    check: assigned_password
    matches:
      - DB_PASSWORD=«tr0ub4dor&3»
      - The password is «hunter22».
      - '{"password": "«correct horse battery»"}'
      - Uid=ann;Pwd=«swordfish»;Encrypt=true
      - /login?password=«Fern20dock»&next=home
      - "db:\n  password: «swordfish»\n  port: 5432"
      - '**Password:** `«Fern20dock»`'
      - os.environ['DB_PASSWORD'] = '«Fern20dock»'
      - 'password: str = "«Fern20dock»"'
      - 密码是«Fern20dock»请保存
    passes:
      - password = os.environ["PW"]
      - the password is required
      - 'password: string'
      - connect(password=settings.db_password)
      - '{"password": "The password must be longer"}'
      - PWD=/home/ann
      - My password is expired!
      - The password is base64-encoded.
      - 'Forgot password: https://example.org/reset'
      - '{"show_password": "Show"}'

  - id: secret.assigned
    words: [secret, token, credential, sess, sig, key]
    patterns:
      - '(?i){token}{is}(\\?["''`])?(?<value>[[:graph:]&&[^"''`,;&]]{6,})'
      - '(?i)(--([a-z]+-){0,2}(token|secret|api-key)|aws_secret_access_key) (?<value>[[:graph:]&&[^"'',;&]]{6,})'
    check: assigned_token
    matches:
      - 'X-Api-Key: «8f3k2j9d0s7a6h5g»'
      - /map?key=«8f3k2j9d0s7a6h5g»&zoom=3
      - deploy --token «8f3k2j9d0s7a6h5g»
    passes:
      - 'refreshToken: OAuth2RefreshToken'
      - '{"nextPageToken": "CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"}'
      - GET /items?next_token=8f3k2j9d0s7a6h5gQ
      - let token = parser.nextSignificantToken
      - api_key=<your key>
      - The secret is AES-256-encrypted at rest.
      - 'signingKey: process.env.SIGNING_KEY'
      - '{"session_id": "chat-2024-0117"}'

  - id: secret.password_field
    field: '(?i){password}s?\d?$'
    patterns: ['(?s).+']
    check: assigned_password
    matches: ["user,password\nann,«swordfish»", "password: |\n  «Fern20dock»",
      "user,**password**,Created at (UTC+01:00)\nann,«Fern20dock»,\"two\nlines, here\"\nbob,«Moss31pier»\ncy,«Reed42quay»,x,y"]
    passes:
      - "user,password_hint\nann,first pet"
      - "| user | password |\n|---|---|\n| ann | required |"
      - "| Type | For |\n| Pass | Strong passwords |\n| Host | Names |"
      - "Password:\n    This updates the list."
      - "set('DB_PASSWORD', '');\nset('DB_HOST', 'localhost');"

  - id: secret.pass_field
    field: '(?i)(^|[_. ]|smtp|db|user)(pass|pw)$'
    patterns: ['(?s).+']
    check: mixed_password
    matches: ["user,pass\nann,«Fern20dock»"]
    passes: ["suite,pass,fail\nunit,1204,3\nlogin,FAIL,98.5%"]

  - id: secret.pin_field
    field: '(?i)(^|[_ ])(cvv2?|cvc2?|pin([_ ]?code)?)$'
    patterns: ['\b\d{3,8}\b']
    matches: ["card,cvv\nvisa,«737»"]
    passes: ["led,pin\nred,13"]

  - id: secret.token_field
    field: '(?i){token}s?$'
    patterns: ['(?s).+']
    check: assigned_token
    matches: ["user,api_key\nann,«8f3k2j9d0s7a6h5g»"]
    passes: ["model,max_tokens\nsmall,4096"]

  - id: secret.pin
    digits: 3
    patterns: ['\b((?i:cvv2?|cvc2?)|PIN)( code)?"?( is| ?[:=])? "?(?<value>\d{3,8})\b']
    matches: [My PIN is «4821»., 'cvv: «737»']
    passes: [Set pin 13 high.]
