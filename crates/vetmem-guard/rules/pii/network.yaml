# Addresses of mailboxes, machines, sites and wallets.
terms:
  at: '[ ]?[\[({<] ?(at|@) ?[\])}>] ?'
  dot: '[ ]?[\[({<] ?(dot|\.) ?[\])}>] ?| dot[ ]'
rules:
  - id: email
    category: EMAIL_ADDRESS
    patterns: ['@']
    check: email
    score: 1.0
    matches:
      - Mail «git@example.org» for access, then ssh -T git@github.com or ssh git@code.example.org
      - Write to «o'neil+x@mail.example.co.uk».
      - 連絡は«josé@exämple.de»まで
      - '?to=«ann%2Bnews%40example%2Eorg»&list=4'
      - next=%2Fjoin%3Fmail%3D«ann%40example.org»
      - <p>«&#97;nn&#x40;example.or&#103;»</p>
    passes: [logo@2x.png, getty@tty1.service, W@x.transpose(), 'ssh://git@example.org/repo', 'git@github.com:org/repo', 'mysql://app:hunter22@db.example.com/shop']

  - id: email.spelt
    category: EMAIL_ADDRESS
    words: ['at]', 'at)', 'at}', 'at>', 'at ]', 'at )', '@]', '@)', dot, '[.]', '(.)', ' @ ']
    patterns:
      - '(?i)\b[\w+-]{1,40}((\.|{dot})[\w+-]{1,40}){0,3}{at}[a-z\d-]{1,40}((\.|{dot})[a-z\d-]{1,40}){1,4}\b'
      - '(?i)\b[\w+-]{1,40}((\.|{dot})[\w+-]{1,40}){0,3}( at | ?@ ?)([a-z\d-]{1,40}\.){0,2}[a-z\d-]{1,40}({dot}[a-z\d-]{1,40}){1,4}\b'
    check: spelt_email
    matches:
      - Write to «ann.lee [at] example [dot] org».
      - «ann(at)example.co.uk»
      - I am «ann dot lee at example dot com», thanks.
      - «ann@example[.]org»
    passes: [Have a look at example dot com., Meet me at the dot on the map., 'items[at].length']

  - id: ipv4
    category: IP_ADDRESS
    digits: 4
    patterns: ['\b\d{1,3}(\.\d{1,3}){3}\b']
    check: ipv4
    score: 0.9
    matches: ['from «203.0.113.9»:443']
    passes: [127.0.0.1, version 10.0.19.1, OID 1.3.6.1.4.1]

  - id: ipv6
    category: IP_ADDRESS
    patterns: ['(?i)\b[\da-f]{1,4}(:[\da-f]{0,4}){2,7}']
    check: ipv6
    score: 0.9
    matches: ['from «2001:db8::8a2e:370:7334».']
    passes: ['add::face', 'at 12:30:45']

  - id: url
    category: URL
    patterns: ['(?i)\b((h[tx]{2}ps?|ftps?|wss?)://|www\.)[!#-;=?-~]+']
    check: url
    score: 0.9
    matches: ['(see «https://example.org/a?b=1»).']
    passes: ['It starts with https://.']

  - id: domain
    category: DOMAIN_NAME
    patterns: ['(?i)\b([a-z\d][a-z\d-]*\.)+[a-z]{2,}\b']
    check: domain
    score: 0.7
    matches: [beacons to «cdn.bad-host.ru».]
    passes: [main.py, cursor.info(sql)]

  - id: mac
    category: MAC_ADDRESS
    digits: 1
    patterns:
      - '(?i)\b([\da-f]{2}(:[\da-f]{2}){5}|[\da-f]{2}(-[\da-f]{2}){5}|[\da-f]{4}(\.[\da-f]{4}){2})\b'
    check: mac
    matches: ['ether «3c:22:fb:9a:10:7e»', 'MAC:«00-1B-44-11-3A-B7»', '«001b.4411.3ab7»']
    passes: ['16:27:ac:a5:76:28:2d:36:63:1b', '00:00:00:00:00:00', 25-01-31-12-30-45]

  - id: wallet.base58
    category: CRYPTO
    digits: 1
    patterns: ['\b[13DLMT][1-9A-HJ-NP-Za-km-z]{25,34}\b']
    check: base58
    score: 1.0
    matches: [to «1BoatSLRHtKNngkdXEeobR76b53LETtpyT».]
    passes: [1BoatSLRHtKNngkdXEeobR76b53LETtpyU]

  - id: wallet
    category: CRYPTO
    words: [bc1, ltc1, '0x']
    patterns: ['\b((bc|ltc)1[02-9ac-hj-np-z]{39,59}|0x[\da-fA-F]{40})\b']
    matches:
      - «bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4»
      - «0x52908400098527886E0F7030069857D2E4169EE7»
    passes: ['at 0x00007ffe3c1a9b20']
