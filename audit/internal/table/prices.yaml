# List prices in USD a month: https://docs.cloud.google.com/compute/disks-image-pricing
region: us-central1
date: 2026-10
disks:
  pd-standard: {gib: 0.04}
  regional pd-standard: {gib: 0.08}
  pd-balanced: {gib: 0.10}
  regional pd-balanced: {gib: 0.20}
  pd-ssd: {gib: 0.17}
  regional pd-ssd: {gib: 0.34}
  pd-extreme: {gib: 0.125, iops: 0.065}
  hyperdisk-balanced: {gib: 0.08, iops: 0.005, throughput_mib: 0.04}
  hyperdisk-balanced-high-availability: {gib: 0.16, iops: 0.01, throughput_mib: 0.08}
  hyperdisk-extreme: {gib: 0.125, iops: 0.032}
  hyperdisk-throughput: {gib: 0.005, throughput_mib: 0.25}
  hyperdisk-ml: {gib: 0.08, throughput_mib: 0.12}

# Predefined shapes on demand, in USD an hour, and the most that sustained use takes off.
# Solved from pricing.yml of github.com/Cyclenerd/google-cloud-pricing-cost-calculator, which reads Google's catalog.
machines_date: 2026-07
machines:
  e2: {vcpu: 0.021812, gib: 0.002924}
  n1: {vcpu: 0.031611, gib: 0.004237, sustained: 0.3}
  n2: {vcpu: 0.031611, gib: 0.004237, sustained: 0.2}
  n2d: {vcpu: 0.027502, gib: 0.003686, sustained: 0.2}
  n4: {vcpu: 0.031190, gib: 0.003540}
  n4d: {vcpu: 0.029110, gib: 0.003310}
  c3: {vcpu: 0.034650, gib: 0.003938}
  c4: {vcpu: 0.034650, gib: 0.003938}
