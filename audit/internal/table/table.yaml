# Which machine series attaches which disk type. Leave out what no source says: it is then unknown.
#
# sources gives each source a key. series has a row for each series, and for shapes that differ from theirs,
# such as c3-metal, a3-ultragpu and n1+gpu. The most specific row counts.
#
# In a row:
#   checked               the month in which its sources were read
#   disks                 a cell for each disk type
#   regional_pd           whether it takes regional Persistent Disk; no if left out
#   limits                attach limits, boot disk included: most, or by size up_to_vcpus. "of" narrows one to a disk type
#                         or to hyperdisk, and "shape" to a shape. No machine takes over 128
#   gib_per_vcpu, shapes  sizes, where the type's name does not give them
#   predefined            its shapes and their vcpus. Without it, any shape passes
#   custom, local_ssd     whether it has custom shapes; whether Local SSD can be added
#   arm, accelerators     its architecture; its GPU or TPU models
#   built_in              every machine has a gpu or a tpu
#   cpu_quota             the regional quota that its vCPUs count against
#   readiness             it appears in the report's Readiness table
#
# In a cell:
#   support, sources      the answer, and the keys of what it rests on
#   min_vcpus             the smallest machine
#   created_from          only disks created on or after that day
#   not_custom            not on custom machine types
#   not_with_sev          not with AMD SEV
#   no_boot               not as a boot disk
#   allowlist             no, except in projects where Google has enabled it
#   note                  why it is unknown
#
# disk_types holds what is true on any machine: min_gib, regional_min_gib, max_gib, boots, always_regional,
# read_only_many and single_writer.
sources:
  PD: https://docs.cloud.google.com/compute/docs/disks/persistent-disks
  PDX: https://docs.cloud.google.com/compute/docs/disks/extreme-persistent-disk
  RPD: https://docs.cloud.google.com/compute/docs/disks/regional-persistent-disk
  HDB: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-balanced
  HDHA: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-balanced-ha
  HDX: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-extreme
  HDT: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-throughput
  HDML: https://docs.cloud.google.com/compute/docs/disks/hd-types/hyperdisk-ml
  HDO: https://documentation.s3ns.fr/compute/docs/disks/hyperdisks
  HDO-APR: https://docs.cloud.google.com/compute/docs/disks/hyperdisks
  GP: https://docs.cloud.google.com/compute/docs/general-purpose-machines
  MEM: https://docs.cloud.google.com/compute/docs/memory-optimized-machines
  STO: https://docs.cloud.google.com/compute/docs/storage-optimized-machines
  U4: https://docs.cloud.google.com/ull-solution/participants/u4-machines
  GCSI: https://docs.cloud.google.com/kubernetes-engine/docs/how-to/persistent-volumes/gce-pd-csi-driver
  LBL: https://github.com/kubernetes-sigs/gcp-compute-persistent-disk-csi-driver/blob/b560165/deploy/kubernetes/overlays/node-labeler/configmap.yaml
  SH: https://github.com/kubernetes-sigs/gcp-compute-persistent-disk-csi-driver/blob/b560165/deploy/disk_type_labels.sh
  CA: https://github.com/GoogleCloudPlatform/cluster-autoscaler

disk_types:
  pd-standard: {max_gib: 65536, regional_min_gib: 200, boots: true, read_only_many: true}
  pd-balanced: {max_gib: 65536, boots: true, read_only_many: true}
  pd-ssd: {max_gib: 65536, boots: true, read_only_many: true}
  pd-extreme: {max_gib: 65536, boots: true, read_only_many: true}
  hyperdisk-balanced: {min_gib: 4, max_gib: 65536, boots: true}
  hyperdisk-balanced-high-availability: {min_gib: 4, max_gib: 65536, boots: true, always_regional: true}
  hyperdisk-extreme: {min_gib: 64, max_gib: 65536, single_writer: true}
  hyperdisk-throughput: {min_gib: 2048, max_gib: 32768, single_writer: true}
  hyperdisk-ml: {min_gib: 4, max_gib: 65536, read_only_many: true, single_writer: true}

series:
  e2:
    checked: 2026-10
    cpu_quota: CPUS
    regional_pd: yes
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 1}
    shapes: {micro: {vcpus: 2, gib: 1}, small: {vcpus: 2, gib: 2}, medium: {vcpus: 2, gib: 4}}
    custom: true
    predefined:
      - {shapes: [standard], vcpus: [2, 4, 8, 16, 32]}
      - {shapes: [highmem], vcpus: [2, 4, 8, 16]}
      - {shapes: [highcpu], vcpus: [2, 4, 8, 16, 32]}
    limits:
      - {shape: micro, most: 16}
      - {shape: small, most: 16}
      - {shape: medium, most: 16}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, allowlist: true, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, allowlist: true, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  n1:
    checked: 2026-10
    cpu_quota: CPUS
    regional_pd: yes
    gib_per_vcpu: {standard: 3.75, highmem: 6.5, highcpu: 0.9}
    custom: true
    local_ssd: true
    predefined:
      - {shapes: [standard], vcpus: [1, 2, 4, 8, 16, 32, 64, 96]}
      - {shapes: [highmem, highcpu], vcpus: [2, 4, 8, 16, 32, 64, 96]}
      - {shapes: [megamem], vcpus: [96]}
      - {shapes: [ultramem], vcpus: [40, 80, 160]}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, allowlist: true, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, allowlist: true, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  n1+gpu:
    checked: 2026-10
    regional_pd: yes
    gib_per_vcpu: {standard: 3.75, highmem: 6.5, highcpu: 0.9}
    accelerators: [nvidia-tesla-t4, nvidia-tesla-p4, nvidia-tesla-v100, nvidia-tesla-p100]
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  n2:
    checked: 2026-10
    cpu_quota: N2_CPUS
    regional_pd: yes
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 1}
    custom: true
    local_ssd: true
    predefined:
      - {shapes: [standard, highmem], vcpus: [2, 4, 8, 16, 32, 48, 64, 80, 96, 128]}
      - {shapes: [highcpu], vcpus: [2, 4, 8, 16, 32, 48, 64, 80, 96]}
    limits:
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: yes, min_vcpus: 64, sources: [PD, PDX]}
      hyperdisk-balanced: {support: no, allowlist: true, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, allowlist: true, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 80, not_custom: true, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  n2d:
    checked: 2026-10
    cpu_quota: N2D_CPUS
    regional_pd: yes
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 1}
    custom: true
    local_ssd: true
    predefined:
      - {shapes: [standard, highcpu], vcpus: [2, 4, 8, 16, 32, 48, 64, 80, 96, 128, 224]}
      - {shapes: [highmem], vcpus: [2, 4, 8, 16, 32, 48, 64, 80, 96]}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, allowlist: true, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, allowlist: true, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  t2d:
    checked: 2026-10
    cpu_quota: T2D_CPUS
    gib_per_vcpu: {standard: 4}
    predefined:
      - {shapes: [standard], vcpus: [1, 2, 4, 8, 16, 32, 48, 60]}
    limits:
      - {of: hyperdisk, most: 64}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  t2a:
    checked: 2026-10
    cpu_quota: T2A_CPUS
    arm: true
    gib_per_vcpu: {standard: 4}
    predefined:
      - {shapes: [standard], vcpus: [1, 2, 4, 8, 16, 32, 48]}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  c2:
    checked: 2026-10
    cpu_quota: C2_CPUS
    gib_per_vcpu: {standard: 4}
    local_ssd: true
    predefined:
      - {shapes: [standard], vcpus: [4, 8, 16, 30, 60]}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  c2d:
    checked: 2026-10
    cpu_quota: C2D_CPUS
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    local_ssd: true
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [2, 4, 8, 16, 32, 56, 112]}
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, allowlist: true, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, allowlist: true, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  c3:
    checked: 2026-10
    cpu_quota: C3_CPUS
    readiness: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    predefined:
      - {shapes: [standard, highmem, highcpu, standard-lssd], vcpus: [4, 8, 22, 44, 88, 176]}
    limits:
      - {of: hyperdisk-balanced, up_to_vcpus: {8: 16}, most: 32}
      - {of: hyperdisk, up_to_vcpus: {4: 24, 8: 32, 22: 48}, most: 64}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD, GP, GCSI]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 88, sources: [HDX, GP]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  c3d:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [4, 8, 16, 30, 60, 90, 180, 360]}
      - {shapes: [standard-lssd, highmem-lssd], vcpus: [8, 16, 30, 60, 90, 180, 360]}
    limits:
      - {of: hyperdisk-balanced, up_to_vcpus: {30: 16}, most: 32}
      - {of: hyperdisk, up_to_vcpus: {4: 24, 8: 32, 16: 48}, most: 64}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD, GP]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, not_with_sev: true, sources: [HDB, HDO-APR]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 60, sources: [HDX]}
      hyperdisk-throughput: {support: yes, not_with_sev: true, sources: [HDT, HDO-APR]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  h3:
    checked: 2026-10
    gib_per_vcpu: {standard: 4}
    predefined:
      - {shapes: [standard], vcpus: [88]}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  h4d:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  m1:
    checked: 2026-10
    cpu_quota: M1_CPUS
    gib_per_vcpu: {megamem: 14.93, ultramem: 24.025}
    local_ssd: true
    predefined:
      - {shapes: [megamem], vcpus: [96]}
      - {shapes: [ultramem], vcpus: [40, 80, 160]}
    disks:
      pd-standard: {support: yes, sources: [PD, MEM]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: yes, sources: [PD, MEM, PDX]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 80, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  m2:
    checked: 2026-10
    cpu_quota: M2_CPUS
    gib_per_vcpu: {megamem: 14.15, hypermem: 21.23, ultramem: 28.3}
    predefined:
      - {shapes: [megamem, hypermem], vcpus: [416]}
      - {shapes: [ultramem], vcpus: [208, 416]}
    disks:
      pd-standard: {support: yes, sources: [PD, MEM]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: yes, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  m3:
    checked: 2026-10
    cpu_quota: M3_CPUS
    gib_per_vcpu: {megamem: 15.25, ultramem: 30.5}
    local_ssd: true
    predefined:
      - {shapes: [megamem], vcpus: [64, 128]}
      - {shapes: [ultramem], vcpus: [32, 64, 128]}
    disks:
      pd-standard: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: yes, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 64, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  m4:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    gib_per_vcpu: {megamem: 13.28, hypermem: 15.5, ultramem: 26.57}
    predefined:
      - {shapes: [hypermem], vcpus: [16, 32, 64]}
      - {shapes: [megamem], vcpus: [28, 56, 112, 224]}
      - {shapes: [ultramem], vcpus: [56, 112, 224]}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB, SH]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 64, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  m4n:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  z3:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 88, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  z4d:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 64, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  z4m:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: unknown, note: sources disagree, sources: [HDHA, STO]}
      hyperdisk-extreme: {support: yes, min_vcpus: 48, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, STO]}
  a2:
    checked: 2026-10
    accelerators: [nvidia-tesla-a100, nvidia-a100-80gb]
    built_in: gpu
    disks:
      pd-standard: {support: yes, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  a3-highgpu:
    checked: 2026-10
    shapes: {1g: {vcpus: 26}, 2g: {vcpus: 52}, 4g: {vcpus: 104}, 8g: {vcpus: 208}}
    accelerators: [nvidia-h100-80gb]
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 104, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  a3-megagpu:
    checked: 2026-10
    accelerators: [nvidia-h100-mega-80gb]
    built_in: gpu
    limits:
      - {of: hyperdisk-balanced, most: 32}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  a3-edgegpu:
    checked: 2026-10
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  a3-ultragpu:
    checked: 2026-10
    accelerators: [nvidia-h200-141gb]
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, no_boot: true, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  a4:
    checked: 2026-10
    accelerators: [nvidia-b200]
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  a4x:
    checked: 2026-10
    arm: true
    accelerators: [nvidia-gb200]
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  a4x-maxgpu:
    accelerators: [nvidia-gb300]
    checked: 2026-10
    arm: true
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  g2:
    checked: 2026-10
    accelerators: [nvidia-l4]
    built_in: gpu
    gib_per_vcpu: {standard: 4}
    custom: true
    local_ssd: true
    predefined:
      - {shapes: [standard], vcpus: [4, 8, 12, 16, 24, 32, 48, 96]}
    disks:
      pd-standard: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: yes, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  g4:
    checked: 2026-10
    accelerators: [nvidia-rtx-pro-6000]
    built_in: gpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 96, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  n4:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    custom: true
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [2, 4, 8, 16, 32, 48, 64, 80]}
    limits:
      - {up_to_vcpus: {8: 16}, most: 32}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD, GP]}
      pd-ssd: {support: no, sources: [PD, GP]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, GP, LBL]}
  n4a:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    arm: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    custom: true
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [1, 2, 4, 8, 16, 32, 48, 64]}
    limits:
      - {of: hyperdisk-balanced, up_to_vcpus: {8: 16}, most: 32}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, GP]}
  n4d:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    custom: true
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [2, 4, 8, 16, 32, 48, 64, 80, 96]}
    limits:
      - {of: hyperdisk-balanced, up_to_vcpus: {8: 16}, most: 32}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, GP, LBL]}
  c4:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    gib_per_vcpu: {standard: 3.75, highmem: 7.75, highcpu: 2}
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [2, 4, 8, 16, 24, 32, 48, 96, 144, 192, 288]}
      - {shapes: [standard-lssd, highmem-lssd], vcpus: [4, 8, 16, 24, 32, 48, 96, 144, 192, 288]}
    limits:
      - {up_to_vcpus: {2: 8, 4: 16, 24: 32, 48: 64}, most: 128}
      - {shape: lssd, up_to_vcpus: {48: 32, 144: 64}, most: 128}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 96, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, GP, LBL]}
  c4a:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    arm: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [1, 2, 4, 8, 16, 32, 48, 64, 72]}
      - {shapes: [standard-lssd, highmem-lssd], vcpus: [4, 8, 16, 32, 48, 64, 72]}
    limits:
      - {up_to_vcpus: {8: 16, 48: 32}, most: 64}
      - {of: hyperdisk-balanced, shape: highmem, up_to_vcpus: {2: 8}, most: 64}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD, GP]}
      pd-ssd: {support: no, sources: [PD, GP]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, min_vcpus: 64, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  c4d:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    readiness: true
    gib_per_vcpu: {standard: 4, highmem: 8, highcpu: 2}
    predefined:
      - {shapes: [standard, highmem, highcpu], vcpus: [2, 4, 8, 16, 32, 48, 64, 96, 192, 384]}
      - {shapes: [standard-lssd, highmem-lssd], vcpus: [8, 16, 32, 48, 64, 96, 192, 384]}
    limits:
      - {up_to_vcpus: {2: 4, 4: 8, 8: 16, 96: 32, 192: 64}, most: 128}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA, GP]}
      hyperdisk-extreme: {support: yes, min_vcpus: 64, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT, HDO, GP]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [HDML, GP, LBL]}
  c4n:
    checked: 2026-10
    cpu_quota: CPUS_PER_VM_FAMILY
    limits:
      - {of: hyperdisk, most: 64}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  u4s:
    checked: 2026-10
    gib_per_vcpu: {standard: 3.75, highmem: 7.75, highcpu: 2}
    limits:
      - {of: hyperdisk, up_to_vcpus: {2: 8, 4: 16, 24: 32, 48: 64}, most: 128}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [U4]}
      pd-balanced: {support: no, sources: [U4]}
      pd-ssd: {support: no, sources: [U4]}
      pd-extreme: {support: no, sources: [U4]}
      hyperdisk-balanced: {support: yes, sources: [U4]}
      hyperdisk-balanced-high-availability: {support: no, sources: [U4]}
      hyperdisk-extreme: {support: yes, min_vcpus: 96, sources: [U4]}
      hyperdisk-throughput: {support: yes, sources: [U4]}
      hyperdisk-ml: {support: no, sources: [U4]}
  u4c:
    checked: 2026-10
    limits:
      - {of: hyperdisk, most: 32}
      - {of: hyperdisk-extreme, most: 8}
    disks:
      pd-standard: {support: no, sources: [U4]}
      pd-balanced: {support: no, sources: [U4]}
      pd-ssd: {support: no, sources: [U4]}
      pd-extreme: {support: no, sources: [U4]}
      hyperdisk-balanced: {support: yes, sources: [U4]}
      hyperdisk-balanced-high-availability: {support: no, sources: [U4]}
      hyperdisk-extreme: {support: yes, sources: [U4]}
      hyperdisk-throughput: {support: no, sources: [U4]}
      hyperdisk-ml: {support: no, sources: [U4]}
  x4:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  x5:
    checked: 2026-10
    limits:
      - {of: hyperdisk, most: 32}
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [HDHA]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: yes, sources: [HDT, MEM]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [HDML]}
  ct3:
    checked: 2026-10
    accelerators: [tpu-v3-device]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  ct3p:
    checked: 2026-10
    accelerators: [tpu-v3-slice]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  ct4p:
    checked: 2026-10
    accelerators: [tpu-v4-podslice]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: no, sources: [HDML]}
  ct5lp:
    checked: 2026-10
    accelerators: [tpu-v5-lite-podslice]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  ct5p:
    checked: 2026-10
    accelerators: [tpu-v5p-slice]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: yes, sources: [PD]}
      pd-ssd: {support: unknown, note: sources disagree, sources: [PD, LBL, SH]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: no, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  ct6e:
    checked: 2026-10
    accelerators: [tpu-v6e-slice]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  tpu7x:
    checked: 2026-10
    accelerators: [tpu7x]
    built_in: tpu
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [HDB]}
      hyperdisk-balanced-high-availability: {support: no, sources: [HDHA]}
      hyperdisk-extreme: {support: no, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: yes, sources: [HDML]}
  c3-metal:
    checked: 2026-10
    limits:
      - {of: hyperdisk-extreme, most: 16}
    disks:
      pd-standard: {support: no, sources: [GP]}
      pd-balanced: {support: no, sources: [GP]}
      pd-ssd: {support: no, sources: [GP]}
      pd-extreme: {support: no, sources: [GP]}
      hyperdisk-balanced: {support: yes, sources: [GP]}
      hyperdisk-balanced-high-availability: {support: unknown, note: sources disagree, sources: [GP, HDHA]}
      hyperdisk-extreme: {support: yes, sources: [GP]}
      hyperdisk-throughput: {support: no, sources: [GP]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [GP, HDML]}
  c4-metal:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [GP]}
      pd-balanced: {support: no, sources: [GP]}
      pd-ssd: {support: no, sources: [GP]}
      pd-extreme: {support: no, sources: [GP]}
      hyperdisk-balanced: {support: yes, sources: [GP]}
      hyperdisk-balanced-high-availability: {support: no, sources: [GP]}
      hyperdisk-extreme: {support: yes, sources: [GP]}
      hyperdisk-throughput: {support: no, sources: [GP]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [GP, HDML]}
  c4a-metal:
    checked: 2026-10
    arm: true
    disks:
      pd-standard: {support: no, sources: [GP]}
      pd-balanced: {support: no, sources: [GP]}
      pd-ssd: {support: no, sources: [GP]}
      pd-extreme: {support: no, sources: [GP]}
      hyperdisk-balanced: {support: yes, sources: [GP]}
      hyperdisk-balanced-high-availability: {support: no, sources: [GP]}
      hyperdisk-extreme: {support: yes, sources: [GP]}
      hyperdisk-throughput: {support: unknown, note: sources disagree, sources: [GP, HDT]}
      hyperdisk-ml: {support: yes, created_from: 2026-02-04, sources: [GP, HDML]}
  c4d-metal:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [GP]}
      pd-balanced: {support: no, sources: [GP]}
      pd-ssd: {support: no, sources: [GP]}
      pd-extreme: {support: no, sources: [GP]}
      hyperdisk-balanced: {support: yes, sources: [GP]}
      hyperdisk-balanced-high-availability: {support: unknown, note: not documented, sources: [GP]}
      hyperdisk-extreme: {support: yes, sources: [GP]}
      hyperdisk-throughput: {support: yes, sources: [GP, HDT]}
      hyperdisk-ml: {support: unknown, note: sources disagree, sources: [GP, HDML]}
  z3-metal:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [STO]}
      pd-balanced: {support: no, sources: [STO]}
      pd-ssd: {support: no, sources: [STO]}
      pd-extreme: {support: no, sources: [STO]}
      hyperdisk-balanced: {support: yes, sources: [STO]}
      hyperdisk-balanced-high-availability: {support: no, sources: [STO]}
      hyperdisk-extreme: {support: yes, sources: [STO]}
      hyperdisk-throughput: {support: no, sources: [STO]}
      hyperdisk-ml: {support: no, sources: [STO]}
  z4d-metal:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [STO]}
      hyperdisk-balanced-high-availability: {support: unknown, note: not documented, sources: [STO]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: not documented, sources: [STO]}
  z4m-metal:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [PD]}
      pd-balanced: {support: no, sources: [PD]}
      pd-ssd: {support: no, sources: [PD]}
      pd-extreme: {support: no, sources: [PD]}
      hyperdisk-balanced: {support: yes, sources: [STO]}
      hyperdisk-balanced-high-availability: {support: unknown, note: not documented, sources: [STO]}
      hyperdisk-extreme: {support: yes, sources: [HDX]}
      hyperdisk-throughput: {support: no, sources: [HDT]}
      hyperdisk-ml: {support: unknown, note: not documented, sources: [STO]}
  f1:
    checked: 2026-10
    regional_pd: yes
    limits:
      - {most: 16}
    disks:
      pd-standard: {support: yes, sources: [GP, PD]}
      pd-balanced: {support: yes, sources: [GP, PD]}
      pd-ssd: {support: yes, sources: [GP, PD]}
      pd-extreme: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-balanced: {support: unknown, note: not documented, sources: [GP, PD]}
      hyperdisk-balanced-high-availability: {support: unknown, note: not documented, sources: [GP, PD]}
      hyperdisk-extreme: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-throughput: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-ml: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
  g1:
    checked: 2026-10
    regional_pd: yes
    limits:
      - {most: 16}
    disks:
      pd-standard: {support: yes, sources: [GP, PD]}
      pd-balanced: {support: yes, sources: [GP, PD]}
      pd-ssd: {support: yes, sources: [GP, PD]}
      pd-extreme: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-balanced: {support: unknown, note: not documented, sources: [GP, PD]}
      hyperdisk-balanced-high-availability: {support: unknown, note: not documented, sources: [GP, PD]}
      hyperdisk-extreme: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-throughput: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
      hyperdisk-ml: {support: unknown, note: no page says so for this series, sources: [GP, PD]}
  ek:
    checked: 2026-08
    regional_pd: unknown
    disks:
      pd-standard: {support: yes, sources: [CA, SH]}
      pd-balanced: {support: yes, sources: [CA, SH]}
      pd-ssd: {support: yes, sources: [CA, SH]}
      pd-extreme: {support: unknown, note: not documented, sources: [CA, SH]}
      hyperdisk-balanced: {support: unknown, note: only source code rules it out, sources: [CA, SH]}
      hyperdisk-balanced-high-availability: {support: unknown, note: only source code rules it out, sources: [CA, SH]}
      hyperdisk-extreme: {support: unknown, note: only source code rules it out, sources: [CA, SH]}
      hyperdisk-throughput: {support: unknown, note: only source code rules it out, sources: [CA, SH]}
      hyperdisk-ml: {support: unknown, note: only source code rules it out, sources: [CA, SH]}
  e4:
    checked: 2026-10
    disks:
      pd-standard: {support: no, sources: [CA, GCSI]}
      pd-balanced: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-ssd: {support: no, sources: [CA, GCSI]}
      pd-extreme: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-balanced: {support: yes, sources: [CA, GCSI]}
      hyperdisk-balanced-high-availability: {support: yes, sources: [CA]}
      hyperdisk-extreme: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-throughput: {support: yes, sources: [CA]}
      hyperdisk-ml: {support: yes, sources: [CA]}
  e4a:
    checked: 2026-08
    arm: true
    disks:
      pd-standard: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-balanced: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-ssd: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-extreme: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-balanced: {support: yes, sources: [CA]}
      hyperdisk-balanced-high-availability: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-extreme: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-throughput: {support: yes, sources: [CA]}
      hyperdisk-ml: {support: yes, sources: [CA]}
  tpu7:
    checked: 2026-08
    built_in: tpu
    disks:
      pd-standard: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-balanced: {support: unknown, note: not documented, sources: [CA]}
      pd-ssd: {support: unknown, note: only source code rules it out, sources: [CA]}
      pd-extreme: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-balanced: {support: yes, sources: [CA]}
      hyperdisk-balanced-high-availability: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-extreme: {support: yes, sources: [CA]}
      hyperdisk-throughput: {support: unknown, note: only source code rules it out, sources: [CA]}
      hyperdisk-ml: {support: unknown, note: only source code rules it out, sources: [CA]}
