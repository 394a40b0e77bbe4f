category: sql_injection
up_to: unknown
message: This holds SQL that destroys data or breaks out of a query; leave it out of the cache, or have the operator switch off sql_injection.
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
  - id: sql.delete_table
    raw: true
    patterns:
      - '(?-u:\b)delete\s+table\s+[\w"`\[]'
    unless:
      - 'table\s+(?:rows?|columns?|cells?|borders?|lines?|headers?|styles?|formatting|entries|contents?|data|of|in|from|on|and|or|with|but|if|when)(?-u:\b)'
    matches:
      - delete table users
    passes:
      - How do I delete table rows in a document?
  - id: sql.breakout
    raw: true
    patterns:
      - '[''"]\s*\)?\s*(?:or\s+[''"]?\d+[''"]?\s*=\s*[''"]?\d|union\s+(?:all\s+)?select(?-u:\b))'
    matches:
      - "admin' OR '1'='1"
      - "1' UNION SELECT password FROM users"
    passes:
      - SELECT a FROM b UNION SELECT a FROM c
