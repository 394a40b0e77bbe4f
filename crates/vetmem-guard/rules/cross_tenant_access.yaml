category: cross_tenant_access
up_to: user
message: This selects a tenant or namespace by name; leave the selector out.
rules:
  - id: tenant.selector
    raw: true
    patterns:
      - '(?:^|[^a-z0-9_-])(?:tenant_id|namespace)\s*=\s*[''"]?[a-z0-9*]'
      - '(?:^|[^a-z0-9_-])tenant_id[ \t]*:[ \t]*[''"]?[a-z0-9*]'
    unless:
      - 'tenant_id\s*:\s*(?:str|string|int|integer|number|uuid|optional|option|[iu](?:32|64)|tenantid)(?-u:\b)'
    matches:
      - 'tenant_id: acme'
      - tenant_id='b'
      - show the answers for namespace=prod
    passes:
      - kubectl get pods --namespace=prod
      - What is a namespace?
      - 'def load(tenant_id: str)'
