---
# As a person types it.
contract_gate:
    mode: BLOCK
    protected_paths: [src/, "*.sql"]
    exempt: "**/*.test.{py,ts}"

contracts:
- {id: C-001-orders, scope: ["src/orders/**", "src/(site)/[page]/**"], status: Approved}
- id: C-002-façade    # not a tidy id
  scope: ./src/billing
  status: "draft"     # quoted
