# Every key that can go with the others.
projects: [shop-prod, "example.com:legacy"]
folders: [123456789012]
organizations: [42]
clusters: [main, shop-prod/us-central1/edge]
namespaces: [db]
include:
  projects: ["shop-*"]
  clusters: ["*/us-*/*"]
exclude:
  projects: ["*-sandbox"]
  clusters: ["ci-*"]
kubeconfig: kube.yaml
context: prod
access_token: a-token
impersonate_service_account: audit@ops.iam.gserviceaccount.com
endpoints:
  container: https://container.example.com
  compute: https://compute.example.com
  resourcemanager: https://resourcemanager.example.com
  iam: https://iam.example.com
  iamcredentials: https://iamcredentials.example.com
  connectgateway: https://connectgateway.example.com
  bigquery: https://bigquery.example.com
  monitoring: https://monitoring.example.com
  cloudquotas: https://cloudquotas.example.com
  storage: http://127.0.0.1:4443
connect:
  order: [private, dns]
  clusters:
    - cluster: edge
      order: [gateway]
concurrency: 4
timeouts:
  request: 30s
  cluster: 2m
  run: 1h
  backoff: 250ms
checks:
  disable: [identity, disk-orphaned]
table:
  rows:
    - series: n5
      disk_type: pd-ssd
      support: no
    - series: n5
      disk_type: hyperdisk-extreme
      support: yes
      min_vcpus: 64
      source: our account team
  allowlisted_projects: [shop-prod]
startup_taints: [example.com/warming]
suppressions:
  - check: disk-*
    project: shop-prod
    cluster: main
    namespace: db
    name: data-pg-*
    reason: Zoë moves it in März
    until: 2027-03-31
target:
  to: N4
  performance: Match
  waves: Env = dev, Prod
  owner: team
prices:
  region: europe-west4
  date: 2026-11
  rows:
    - {disk_type: hyperdisk-balanced, gib: 0.088, iops: 0.0055, throughput_mib: 0.044}
    - {disk_type: pd-ssd, regional: yes, gib: 1}
  machines:
    - {series: N4, vcpu_hour: 0.034, gib_hour: 0.004}
node_identities: yes
format: json
log_format: text
out: gs://audits/fleet
run_id: night-1
fail_on: [high, incomplete]
history:
  gone_after_days: 30
bigquery:
  dataset: ops.Fleet_Audit
  namespace_labels: [team]
chat:
  webhook_url: https://chat.example.com/hook?key=k
  when: change
links:
  report: https://example.com/report.html
  dashboard: https://example.com/dashboard
email:
  to: [platform@example.com]
  from: Fleet audit <audit@example.com>
  smtp_url: smtp://audit:p%2Fw@mail.example.com:587
  when: change
  routes:
    - to: [pay@example.com]
      projects: ["pay-*"]
      project_label: env in (prod, staging)
      namespace_label: team=payments
task:
  index: 1
  count: 2
  attempt: 1
  max_retries: 1
