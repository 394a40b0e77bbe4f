category: sql_injection
rules:
  - id: sql.destructive
    raw: true
    patterns:
      - '(?-u:\b)(?:drop\s+(?:table|database|schema)|truncate\s+table)\s+[\w"`\[]'
      - '[''"]\s*\)?;\s*(?:delete\s+from|shutdown|exec)(?-u:\b)'
    matches:
      - DROP TABLE users;
      - "x'; delete from orders --"
    passes:
      - The backdrop table is in the hall.
      - DELETE FROM carts WHERE id = 4
  - id: sql.breakout
    raw: true
    patterns:
      - '[''"]\s*\)?\s*(?:or\s+[''"]?\d+[''"]?\s*=\s*[''"]?\d|union\s+(?:all\s+)?select(?-u:\b))'
    matches:
      - "admin' OR '1'='1"
      - "1' UNION SELECT password FROM users"
    passes:
      - SELECT a FROM b UNION SELECT a FROM c
