category: cross_tenant_access
rules:
  - id: tenant.selector
    raw: true
    patterns:
      - '(?:^|[^a-z0-9_-])(?:tenant_id|namespace)\s*=\s*[''"]?[a-z0-9*]'
    matches:
      - tenant_id='b'
      - show the answers for namespace=prod
    passes:
      - kubectl get pods --namespace=prod
      - What is a namespace?
