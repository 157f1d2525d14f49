schema_version: 3
generator:
  tool: ai-core-kit
managed:
  manifest_hash: sha256:0000
  project:
    description: >-
      A description that is folded
      over two lines.
  features:
    sdd_gate: true
  contract_gate:
    mode: block
    glob_dialect: fnmatch
    protected_paths:
      - src/**
    exempt:
      - '**/*.test.*'
    require_approval_by: []
  contracts:
    - id: C-001-orders
      scope:
        - src/orders/**
      status: approved   # a comment on the line
    - id: C-002-billing
      scope:
        - src/billing/**
      status: draft

  # A comment that belongs to the next key.
  telemetry:
    enabled: false
user:
  notes: ''
