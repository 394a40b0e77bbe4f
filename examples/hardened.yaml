# For agents that read text from strangers: vetmem --config examples/hardened.yaml ...
governance:
  limits:
    max_content_length: 262144
    recall_timeout_seconds: 15
  pii:
    enabled: true
    action: redact
    # Threat reports stay readable: groups, malware and countries are not redacted.
    exclude_entities: [PERSON, ORGANIZATION, LOCATION]
  memory_defense:
    mode: quarantine
    signals: [flood]
    # The quarantine's file is plain text. Held notes stay in the store, encrypted.
    quarantine_raw_content: false
security:
  enable_pii_scrub: true
