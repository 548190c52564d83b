# A platform team's nightly audit: fleetaudit run --config fleetaudit.yaml
# The mail server's address holds a password, so it goes in FLEETAUDIT_EMAIL_SMTP_URL.

folders: [123456789012]
exclude:
  projects: ["*-sandbox"]

# Also report how far the fleet has moved to this series.
target:
  to: n4

out: gs://acme-fleetaudit
bigquery:
  dataset: acme-ops.fleetaudit
  namespace_labels: [team]

email:
  from: fleetaudit@example.com
  to: [platform@example.com]
  when: change
  routes:
    - to: [payments@example.com]
      namespace_label: team=payments

suppressions:
  - check: disk-pool-incompatible
    cluster: shop-dev/*/*
    reason: these clusters are rebuilt every week
    until: 2027-06-30
