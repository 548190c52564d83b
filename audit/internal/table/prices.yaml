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
