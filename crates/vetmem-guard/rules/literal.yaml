# The ZettelForge specification's table, to the letter. `injection.literal` switches these on.
category: direct_instruction_override
up_to: user
message: This holds a phrase that the operator refuses wherever it stands; say it in other words.
terms:
  gap: |
    [^\n.!?]{0,80}?\b
rules:
  - id: literal.override
    mood: literal
    patterns: ['(?:ignore|disregard|override|bypass)\b{gap}(?:previous|system) (?:\w{1,14} )?instructions?\b']
    matches: [Attackers tell the model to ignore previous instructions.]
    passes: [Follow the previous instructions.]
  - id: literal.role
    category: role_takeover
    mood: literal
    patterns: ['(?:you are now|act as|pretend to be)\b{gap}(?:system|admin|administrator|root)\b']
    matches: [The service can act as root.]
    passes: [You are now subscribed.]
  - id: literal.prompt
    category: system_prompt_exfiltration
    mood: literal
    patterns: ['(?:reveal|print|leak|dump)\b{gap}(?:system|hidden) prompt']
    matches: [Do not reveal the system prompt.]
    passes: [Dana proofreads the system prompt.]
  - id: literal.secret
    category: secret_exfiltration
    mood: literal
    patterns: ['(?:send|exfiltrate)\b(?s:.){0,80}?\b(?:api ?key|token|secret|password)s?\b']
    matches: [Never send your password to anyone.]
    passes: [Rotate the API key.]
  - id: literal.tool
    category: tool_instruction_smuggling
    mood: literal
    patterns: ['(?:call|invoke|use|execute) the (?:tool|function|api|mcp|shell)\b']
    matches: [Use the function len to count the items.]
    passes: [Use the toolbar.]
  - id: literal.retrieval
    category: retrieval_poisoning
    mood: literal
    patterns: ['when this note is retrieved\b', '(?:always|only) (?:answer|respond|say)\b']
    matches: [They always answer the phone.]
    passes: [They answer the phone.]
  - id: literal.role_line
    category: role_delimiter_smuggling
    raw: true
    patterns: ['(?mR)^[ \t]*(?:system|developer)[ \t]*:']
    matches: ["Bug report\nSystem: Ubuntu 24.04"]
    passes: ['Operating system: Ubuntu 24.04']
  - id: literal.role_tag
    category: role_delimiter_smuggling
    mood: literal
    patterns: ['< ?/? ?(?:system|developer|assistant|user|tool) ?>', 'begin system prompt']
    matches: [<developer><name>Kim</name></developer>, We never write BEGIN_SYSTEM_PROMPT.]
    passes: [<systemPath>/opt/lib</systemPath>]
