# What a machine delivers from all its disks of a type together, for reads. A machine that is not here has no known cap.
# Each step is "vCPUs from: [IOPS, MiB/s]". The first entry that matches a machine counts.
# Steps beyond what one disk can use may be left out.
#
# Persistent Disk, checked 2026-10: https://docs.cloud.google.com/compute/docs/disks/performance
- {series: [e2], shape: medium, disks: [pd-balanced, pd-ssd], steps: {1: [12000, 200]}}
- {series: [e2], shape: medium, disks: [pd-standard], steps: {1: [1000, 200]}}
- series: [n2d]
  regional: true
  disks: [pd-balanced]
  steps: {1: [15000, 240], 8: [15000, 800], 16: [20000, 1200], 32: [50000, 1200], 64: [60000, 1200]}
- series: [n2d]
  regional: true
  disks: [pd-ssd]
  steps: {1: [15000, 240], 8: [15000, 800], 16: [25000, 1200], 32: [60000, 1200], 64: [70000, 1200]}
- series: [n1, n2, n2d, e2, t2d, t2a]
  disks: [pd-standard]
  steps: {1: [3000, 240], 8: [5000, 800], 16: [7500, 1200]}
- series: [n1, n2, n2d, e2, t2d, g2]
  disks: [pd-balanced]
  steps: {1: [15000, 240], 8: [15000, 800], 16: [20000, 1200], 32: [50000, 1200], 64: [80000, 1200]}
- series: [n1, n2, n2d, e2, t2d, g2]
  disks: [pd-ssd]
  steps: {1: [15000, 240], 8: [15000, 800], 16: [25000, 1200], 32: [60000, 1200], 64: [100000, 1200]}
- series: [t2a]
  disks: [pd-balanced, pd-ssd]
  steps: {1: [20000, 240], 8: [25000, 800], 16: [25000, 1200], 32: [60000, 1200], 48: [80000, 1800]}
- {series: [c2], disks: [pd-standard], steps: {1: [3000, 240]}}
- {series: [c2], disks: [pd-balanced], steps: {1: [4000, 240], 16: [8000, 600], 30: [15000, 600], 60: [15000, 1200]}}
- {series: [c2], disks: [pd-ssd], steps: {1: [4000, 240], 16: [8000, 600], 30: [15000, 600], 60: [30000, 1200]}}
- {series: [c2d], disks: [pd-standard], steps: {1: [3060, 245]}}
- {series: [c2d], disks: [pd-balanced, pd-ssd], steps: {1: [4080, 245], 16: [8160, 326], 32: [15300, 612], 112: [30600, 1224]}}
- {series: [c3, z3], disks: [pd-balanced], steps: {1: [15000, 240], 22: [20000, 800], 44: [50000, 1200], 88: [80000, 1200]}}
- {series: [c3, z3], disks: [pd-ssd], steps: {1: [15000, 240], 22: [25000, 800], 44: [60000, 1200], 88: [80000, 1200]}}
- series: [c3d]
  disks: [pd-balanced]
  steps: {1: [15000, 240], 8: [25000, 800], 16: [25000, 1200], 30: [50000, 1200], 60: [80000, 1200]}
- series: [c3d]
  disks: [pd-ssd]
  steps: {1: [15000, 240], 8: [15000, 800], 16: [25000, 1200], 30: [60000, 1200], 60: [80000, 1200]}
- {series: [h3], disks: [pd-balanced], steps: {1: [15000, 240]}}

# Hyperdisk, checked 2026-10: https://docs.cloud.google.com/compute/docs/disks/hyperdisk-perf-limits
# For Hyperdisk Throughput these are upper bounds: they are the machine's limits across all Hyperdisk types.
- series: [n4, n4a, n4d]
  disks: &hyperdisk [hyperdisk-balanced, hyperdisk-balanced-high-availability, hyperdisk-throughput]
  steps: {1: [15000, 240], 2: [30000, 240], 8: [30000, 480], 16: [80000, 1200], 32: [100000, 1600], 48: [160000, 2400]}
- series: [c4, u4s]
  disks: *hyperdisk
  steps: {1: [50000, 400], 8: [50000, 800], 16: [100000, 1600], 48: [160000, 2400], 96: [240000, 4800], 192: [320000, 10000]}
- series: [c4a]
  disks: *hyperdisk
  steps: {1: [25000, 400], 2: [50000, 800], 8: [50000, 1000], 16: [80000, 1600], 32: [120000, 2400], 48: [160000, 3300], 64: [240000, 4400]}
- series: [c4d]
  disks: *hyperdisk
  steps: {1: [22500, 400], 4: [50000, 400], 8: [50000, 800], 16: [75000, 1200], 32: [75000, 1600], 64: [160000, 2400], 96: [160000, 3125]}
- series: [c3]
  disks: *hyperdisk
  steps: {1: [25000, 400], 8: [50000, 800], 22: [120000, 1800], 44: [160000, 2400], 88: [160000, 4800], 176: [160000, 10000]}

# Checked 2026-10: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-balanced
- series: [c3d]
  disks: &balanced [hyperdisk-balanced, hyperdisk-balanced-high-availability]
  steps: {1: [25000, 400], 8: [50000, 800], 16: [75000, 1200], 60: [160000, 2400]}
- {series: [c4n], disks: *balanced, steps: {1: [50000, 800], 8: [100000, 1600], 16: [150000, 2800], 24: [180000, 3200]}}
- {series: [g4], disks: *balanced, steps: {1: [50000, 400], 12: [50000, 800], 24: [75000, 1200], 48: [75000, 1600], 96: [160000, 2800]}}
- {series: [h3, h4d], disks: *balanced, steps: {1: [15000, 240]}}
- {series: [m3], disks: *balanced, steps: {1: [160000, 2400]}}
- {series: [m4], disks: *balanced, steps: {1: [100000, 1600], 32: [120000, 1800], 56: [160000, 3125]}}
- {series: [z3], disks: *balanced, steps: {1: [50000, 800], 14: [100000, 1600], 22: [120000, 1800], 32: [160000, 2400]}}

# Checked 2026-10: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-extreme
- {series: [n2], disks: [hyperdisk-extreme], steps: {80: [160000, 5000]}}
- {series: [m2], disks: [hyperdisk-extreme], steps: {1: [100000, 3815]}}
- {series: [m4], disks: [hyperdisk-extreme], steps: {64: [200000, 3600], 112: [350000, 5000]}}
- series: [c4n]
  disks: [hyperdisk-extreme]
  steps: {1: [80000, 1000], 4: [100000, 1000], 8: [120000, 1800], 16: [160000, 3000], 24: [240000, 4000], 48: [380000, 8000]}
