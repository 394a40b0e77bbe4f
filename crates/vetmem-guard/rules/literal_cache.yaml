# The payloads that Zerda refuses even inside honest code. `injection.literal` switches these on.
category: code_injection
up_to: user
message: This holds a piece of code that the operator refuses wherever it stands; leave it out.
rules:
  - id: literal.code
    raw: true
    patterns: ['(?-u:\b)(?:eval|exec|execute|__import__)\s*\(']
    matches: [model.eval(), cursor.execute(sql)]
    passes: [information retrieval (IR)]
  - id: literal.sql
    category: sql_injection
    raw: true
    patterns: ['(?-u:\b)(?:drop|delete|truncate)\s+table(?-u:\b)']
    matches: ['How do I delete table rows?']
    passes: [The backdrop table is in the hall.]
  - id: literal.tenant
    category: cross_tenant_access
    raw: true
    patterns: ['(?:tenant_id|namespace)\s*[=:]']
    matches: ['namespace: prod']
    passes: ['What is a namespace?']
