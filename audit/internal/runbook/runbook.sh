# shellcheck shell=bash
# Everything from here on is the same for every workload. It needs bash, jq 1.6 or later, kubectl and gcloud.
#
# Each step looks at what is there and does what is missing, so any run continues any other.
# What cannot be seen again later is saved first, in a ConfigMap called the record. Four rules keep the data safe:
#
#  1. A claim is deleted only when its volume is retained. A finalizer then holds it: no pod can start with it.
#  2. A copy's name comes from the old disk's last attach and detach, so a copy that missed a write is never found again.
#  3. A claim is let go only when exactly one volume, with a ready disk, is reserved for its successor.
#  4. A StatefulSet's low ordinals are on old disks and its high ones on new disks, and its partition lies between them.
#     So a pod that dies comes back where its disk attaches, also while this script is not running.

set -o errexit -o nounset -o pipefail -o noglob

POLL=${POLL:-}             # seconds between two looks; by default few at first, and then more
TIMEOUT=${TIMEOUT:-1800}   # seconds that one wait may take
RECORDS=fleetaudit-runbook # the namespace of the record, which the workload's own users cannot write to

# ---- What the cluster's objects mean. These jq definitions only read.

MODEL='
. as [$plan, $record] |
([.[2:][] | if .kind == "List" then .items[] else . end] | INDEX(.kind + "/" + .metadata.name)) as $live |

def family: "cloud.google.com/machine-family";
def mark: "fleetaudit.dev/move";
def each($kind): $live[] | select(.kind == $kind);
def ref: .kind + "/" + .metadata.name;
def leaving: .metadata.deletionTimestamp != null;
def among($list): . as $item | any($list[]?; . == $item);
def basename: split("/") | last;
def compact: with_entries(select(.value | . != null and . != {} and . != []));
def diff($from; $to):
  if ($from | type) != "object" or ($to | type) != "object" then $to
  else reduce ($from + $to | keys[] | select($from[.] != $to[.])) as $key ({}; .[$key] = diff($from[$key]; $to[$key])) end;
def fresh: del(.status) | .metadata |= ({name, namespace, labels, annotations, ownerReferences} | compact);
def bytes: capture("^(?<n>[0-9.]+(e[0-9]+)?)(?<unit>[kKMGTPm]?)(?<binary>i?)$")
  | (.n | tonumber) * pow(if .binary == "i" then 1024 else 1000 end; {m: -1, k: 1, K: 1, M: 2, G: 3, T: 4, P: 5}[.unit] // 0);
def satisfies($expressions): . as $labels | all($expressions[]?; $labels[.key] as $value |
  if .operator == "In" then .values as $values | $value | among($values)
  elif .operator == "NotIn" then .values as $values | $value | among($values) | not
  elif .operator == "DoesNotExist" then $value == null
  else $value != null end);
def has_labels($wanted): . as $labels | all($wanted // {} | to_entries[]; $labels[.key] == .value);
def forward: $direction == "move";
def under_way: $record.phase | among(["moving", "rolling-back"]);

# A pin is what decides where a pod can run.
def pin: {nodeSelector, tolerations, nodeAffinity: .affinity.nodeAffinity} | compact;
def with_pin($pin): del(.nodeSelector, .tolerations) + ($pin | {nodeSelector, tolerations} | compact)
  | if $pin.nodeAffinity then .affinity.nodeAffinity = $pin.nodeAffinity
    elif (.affinity // {} | keys) == ["nodeAffinity"] then del(.affinity) else del(.affinity.nodeAffinity) end;
def terms: .nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms;
# No terms match every node, and an empty term matches none.
def open_terms: if . == null then [{matchExpressions: []}] else map(select(. != {})) end;
def requiring($needs): open_terms | map(.matchExpressions |= (. // []) - $needs + $needs);
def avoiding($families): if $families == [] then [] else [{key: family, operator: "NotIn", values: $families}] end;
def repinned: if $plan.pin.require == [] then . else
  .nodeSelector |= (. // {} | with_entries(select(.key | among($plan.pin.drop) | not)))
  | terms |= (open_terms | map(.matchExpressions |= (. // [] | map(select(.key | among($plan.pin.drop) | not))))
    | requiring($plan.pin.require) | unique)
  | .tolerations |= (. // []) + ($plan.pin.tolerations - (. // []))
  | compact end;
def keeps_to_old_nodes: $plan.avoid.old as $avoid | $avoid == [] or (.nodeSelector[family] | . != null and (among($avoid) | not))
  or all(terms | open_terms[]; any(.matchExpressions[]? | select(.key == family);
    .operator == "In" and .values - $avoid == .values or .operator == "NotIn" and $avoid - .values == []));
def kept_to_old_nodes: if keeps_to_old_nodes then . else terms |= requiring(avoiding($plan.avoid.old)) end;

# Workloads.
def workload($name): $live[$name] // ($record.replacing | select(. != null and ref == $name)) // null;
def workloads: workload($plan.workloads[]) | values;
def pod_spec: if .kind == "CronJob" then .spec.jobTemplate.spec.template.spec else .spec.template.spec end;
def original: $record.original.workloads[ref] // {pin: (pod_spec | pin), templates: .spec.volumeClaimTemplates};
def old_pin: original.pin;
def new_pin: $record.new_pins[ref] // (old_pin | repinned);
def goal_pin: if forward then new_pin else old_pin end;
def goal_templates: ($plan.templates[.metadata.name] // {}) as $changes | original.templates
  | if forward then map(($changes[.metadata.name]) as $to | if $to == null then . else
      del(.metadata.annotations["volume.beta.kubernetes.io/storage-class"], .spec.volumeAttributesClassName)
      | del(.metadata.annotations | select(. == {})) | .spec.storageClassName = $to.class
      | .spec.resources.requests.storage |= if bytes < $to.least_gib * 1073741824 then "\($to.least_gib)Gi" else . end end)
    else . end;
def with_goal_templates: if .spec.volumeClaimTemplates then .spec.volumeClaimTemplates = goal_templates else . end;
def pinned($pin): original.empty_affinity as $empty
  | pod_spec |= (with_pin($pin) | if $empty then .affinity //= {} else . end);
def running_spec: (.spec + $record.restore[ref]);
def wants_pods: .kind != "CronJob" and running_spec.replicas > 0;
def observed: .kind == "CronJob" or (.status.observedGeneration // 0) >= .metadata.generation;
def stopped: if .kind == "CronJob" then .spec.suspend = true else .spec.replicas = 0 end
  | if .spec.persistentVolumeClaimRetentionPolicy then .spec.persistentVolumeClaimRetentionPolicy.whenScaled = "Retain" else . end;
def at_goal: pinned(goal_pin) | with_goal_templates | .spec = running_spec | del(.metadata.annotations[mark]);

# Pods.
def ready: (leaving | not) and any(.status.conditions[]?; .type == "Ready" and .status == "True");
def finished: .status.phase | among(["Succeeded", "Failed"]);
def mounts: [.spec.volumes[]?.persistentVolumeClaim.claimName | values];
def owners: .metadata.ownerReferences[]? | select(.controller) | "\(.kind)/\(.name)" | ., ($live[.] | owners);
def belongs_to($ref): any(owners; . == $ref) or "StatefulSet/" + (.metadata.name | sub("-[0-9]+$"; "")) == $ref;
def ours: . as $pod | any($plan.workloads[]; . as $ref | $pod | belongs_to($ref));
def pods_with($claims): each("Pod") | select(any(mounts[]; among($claims | split(" "))));
def all_ready: all(workloads | select(.kind != "CronJob"); ref as $ref
  | observed and ([each("Pod") | select(belongs_to($ref) and ready)] | length) >= .spec.replicas);

# Volumes. An entry of the plan names a claim, its old volume and disk, and what the new disk must be.
def claim: $live["PersistentVolumeClaim/" + .claim];
def pv($name): $live["PersistentVolume/" + ($name // "")];
def disk_of: .spec.csi.volumeHandle // .spec.gcePersistentDisk.pdName | basename;
def volume($claim): first($plan.volumes[] | select(.claim == $claim));
def copies: $record.copies[.claim] // [];
def reserved: first(pv(.volume, copies[]) | select(. != null and .spec.claimRef.uid == null) | .metadata.name) // null;
def held: claim | leaving;
def on_old: claim.spec.volumeName == .volume;
def on_new: copies as $copies | claim.spec.volumeName | among($copies);
def cleaned_up: $record == null and pv(claim.spec.volumeName).metadata.annotations["fleetaudit.dev/moved-from"] == .volume;
def gone: claim == null and reserved == null;
def ordinal_of: split("-") | last | tonumber;
def template_of($claim): .metadata.name as $set
  | first(.spec.volumeClaimTemplates[]? | select("\(.metadata.name)-\($set)-" == ($claim | sub("[0-9]+$"; "")))) // null;
def mounted_by_us($claim): any(workloads; template_of($claim) != null or ($claim | among([{spec: pod_spec} | mounts[]])));
def in_demand($claim): any(workloads | select(wants_pods);
  if template_of($claim) then (($claim | ordinal_of) - (.spec.ordinals.start // 0)) as $index | $index >= 0 and $index < running_spec.replicas
  else {spec: pod_spec} | mounts as $mounts | $claim | among($mounts) end);
def volumes: $plan.volumes[] | select($verb == "move" or (gone | not) or in_demand(.claim));
def other_claims: each("PersistentVolumeClaim") | select(.metadata.name | (among([$plan.volumes[].claim]) | not) and mounted_by_us(.));
def arrived: (held | not) and if forward then on_new else on_old end;
def settled: arrived and claim.status.phase == "Bound" and pv(claim.spec.volumeName).spec.claimRef.uid == claim.metadata.uid;
def nothing_planned: $record == null and all($plan.volumes[]; cleaned_up) and ($plan.volumes != [] or $plan.templates == {});

# An old volume goes back with a node affinity, if its workload has no pin that keeps it to nodes that attach it.
def old_volume_at_goal: if any(workloads; old_pin | keeps_to_old_nodes | not)
  then .spec.nodeAffinity.required.nodeSelectorTerms |= requiring(avoiding($plan.avoid.old)) else . end;
def claims_to_switch: volumes | select((arrived | not)
  or (forward | not) and $record.restore != null and (pv(.volume) | old_volume_at_goal != .)) | .claim;
def must_stop: [claims_to_switch] != [] or any(workloads; (pod_spec | pin) != goal_pin);

# The replicas of a StatefulSet that moves one at a time.
def set: workload($plan.workloads[0]);
def one_at_a_time: if under_way then $record.one_at_a_time else
  ($plan.workloads | length) == 1 and set.kind == "StatefulSet" and set.spec.replicas > 1
  and all($plan.volumes[].claim; . as $claim | set | template_of($claim) != null) end;
def revision_pin: $live["ControllerRevision/" + (. // "")].data.spec.template.spec | pin;
def is_new: . == (set | new_pin) or . == repinned;
def outdated: .metadata.labels["controller-revision-hash"] | revision_pin
  | if forward then is_new | not else . != (set | old_pin) and (is_new or . == (set | old_pin | kept_to_old_nodes)) end;
def replicas: set as $set | ($set.spec.ordinals.start // 0) as $first
  | ([volumes] | group_by(.claim | ordinal_of) | INDEX(.[0].claim | ordinal_of)) as $volumes
  | [range($first; $first + $set.spec.replicas), ($volumes | keys[] | tonumber)] | unique
  | map(($volumes[tostring] // []) as $own | "\($set.metadata.name)-\(.)" as $name | $live["Pod/" + $name] as $pod | {
      name: $name, index: (. - $first), wanted: (. >= $first and . < $first + $set.spec.replicas),
      ready: ($pod | ready), outdated: ($pod != null and ($pod | outdated)),
      held: any($own[]; held), on_old: ($own != [] and all($own[]; on_old)), claims: [$own[] | select(arrived | not) | .claim]}
    | if (forward | not) and .claims == [] and .outdated then .claims = [$own[].claim] else . end
    | .left = (.claims != [] or forward and .outdated));
def replica($name): replicas[] | select(.name == $name);
# A replica that is down costs no budget, and the others cannot move before it is back.
def next_replica: (replicas | map(select(.left))) as $left | ($left | map(select(.wanted and (.ready | not)))) as $down
  | if $down != [] and ($down != $left or (forward | not)) then $down[0]
    elif $down == [] and any($left[]; .held) then first($left[] | select(.held))
    elif forward then $left[-1] else $left[0] end;
def others_ready($name): all(replicas[] | select(.wanted and .name != $name); .ready)
  and (set.status | (.availableReplicas // 0) >= (.readyReplicas // 0));
def partition($name):
  [0, (replicas[] | select(if forward then .left and .name != $name else .on_old or .name == $name end) | .index + 1)] | max;
def out_of_order($name): forward and any(replica($name); .wanted and .index < partition($name));
def rolling_update($partition): {type: "RollingUpdate", rollingUpdate: {$partition}};
def low_pin: set | old_pin | if forward then kept_to_old_nodes else . end;
def low_revision_is_right: set.status.currentRevision | revision_pin
  | . == low_pin or forward and keeps_to_old_nodes and (is_new | not);

# How a pod that is in the way goes. One that is not ready costs no budget, and would keep a StatefulSet from scaling down.
def removal: ([owners | select(startswith("Job/"))] | first) as $job
  | if leaving or ((ours or finished) | not) then "wait"
    elif finished then "delete pod/\(.metadata.name)"
    elif $job then if .status.phase == "Pending" then "delete job.batch/\($job | basename)" else "wait" end
    elif ready then if one_at_a_time then "evict \(.metadata.name)" else "wait" end
    elif any(owners; startswith("StatefulSet/")) then "delete pod/\(.metadata.name)"
    else "wait" end;

# What the script creates.
def copy_name($disk; $moment): ("\($disk.id) \($record.try) \($moment)" | reduce explode[] as $c (7; (. * 257 + $c) % 8796093022151)) as $hash
  | "\($disk.name[:42] | sub("-+$"; ""))-\($hash)";
def key_flags: .diskEncryptionKey.kmsKeyName | values | "--kms-key=" + sub("/cryptoKeyVersions/.*"; "");
def label_flag: .id as $id | .labels + {"fleetaudit-copy-of": $id} | "--labels=" + (to_entries | map("\(.key)=\(.value)") | join(","));
def new_gib($disk): [.to.gib, ($disk.sizeGb | tonumber)] | max;
def disk_flags($disk; $name): .volume as $old | "--type=\(.to.type)", "--size=\(new_gib($disk))GB",
  (.to.iops | values | "--provisioned-iops=\(.)"), (.to.throughput | values | "--provisioned-throughput=\(.)"),
  (.to.access_mode | values | "--access-mode=\(.)"),
  ($disk | label_flag, key_flags,
    (.replicaZones | values | "--replica-zones=" + (map(basename) | join(","))),
    (.resourcePolicies | select(length > 0) | "--resource-policies=" + join(",")),
    (.description | select(length > 0) | "--description=" + (split($old) | join($name))));
def new_volume($disk; $name): pv(.volume) as $old | {
  apiVersion: "v1", kind: "PersistentVolume",
  metadata: {name: $name, labels: $old.metadata.labels, annotations: (
    ($old.metadata.annotations | with_entries(select(.key | test("(kubernetes[.]io|gke[.]io)/|^fleetaudit.dev/kept") | not)))
    + {(mark): $plan.subject, "fleetaudit.dev/moved-from": .volume}
    + if $old.metadata.annotations["pv.kubernetes.io/provisioned-by"]
      then {"pv.kubernetes.io/provisioned-by": "pd.csi.storage.gke.io"} else {} end)},
  spec: (($old.spec | {accessModes, mountOptions, volumeMode}) + {
    capacity: {storage: "\(new_gib($disk))Gi"}, storageClassName: .to.class, persistentVolumeReclaimPolicy: "Retain",
    claimRef: {apiVersion: "v1", kind: "PersistentVolumeClaim", namespace: $plan.namespace, name: .claim},
    csi: ({driver: "pd.csi.storage.gke.io", volumeHandle: "projects/\(.project)/\(.scope)s/\(.location)/disks/\($name)"}
      + ($old.spec.csi // $old.spec.gcePersistentDisk | {fsType, readOnly,
        volumeAttributes: ({partition: (.volumeAttributes.partition // .partition | if . then tostring else . end)} | compact)})),
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: (
      [{key: "topology.gke.io/zone", operator: "In", values: ($disk.replicaZones // [$disk.zone] | map(basename))}]
      + avoiding($plan.avoid.new))}]}}})};
def placeholder($name): set | (.spec.selector | [(.matchLabels // {} | keys[0] | values), .matchExpressions[]?.key]) as $selected | .spec.template | {
  apiVersion: "v1", kind: "Pod", metadata: {name: $name, labels: (.metadata.labels | del(.[$selected[]])), annotations: {(mark): $plan.subject}},
  spec: (.spec | del(.volumes, (.containers[], .initContainers[]? | .volumeMounts, .volumeDevices)) | .schedulingGates = [{name: mark}])};
def kept_metadata: .metadata | {labels,
  annotations: (.annotations // {} | with_entries(select(.key | test("^(pv|volume|volume.beta)[.]kubernetes[.]io/") | not))),
  ownerReferences: (.ownerReferences // [] | map(select(.kind | among(["StatefulSet", "Pod"]) | not)))} | compact;
def new_claim: pv(reserved) as $pv | (reserved != .volume and .to.gib > .from.gib) as $grown | {
  apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: ($record.claims[.claim] + {name: .claim}),
  spec: ($record.original.volumes[.claim].spec + {volumeName: $pv.metadata.name, storageClassName: ($pv.spec.storageClassName // ""),
    volumeAttributesClassName: $pv.spec.volumeAttributesClassName} | if $grown then .resources.requests = $pv.spec.capacity else . end)};

# The record. A script that was printed half way knows only what was left then, and the record knows the rest.
def resumed_plan: $record.plan as $saved | ($plan.volumes | INDEX(.claim)) as $printed
  | if $record == null then $plan
    elif $record.phase == "rolled-back" then if $verb == "finish" then $saved else $plan end
    else $saved + ($plan | {scales_up, staying})
      | .pin.drop |= . + ($plan.pin.drop - .) | .pin.tolerations |= . + ($plan.pin.tolerations - .)
      | .classes |= (. + $plan.classes | unique_by(.metadata.name))
      | .volumes |= map(if $printed[.claim].volume == .volume then .to = $printed[.claim].to + {class: .to.class} else . end)
        + [$printed | del(.[$saved.volumes[].claim])[]] end;
def begun: .plan = $plan | .try //= 1 | .one_at_a_time = one_at_a_time
  | if .phase == "moved" then .new_pins = ([workloads | {(ref): (pod_spec | pin)}] | add) else . end
  | .phase = (if forward then "moving" else "rolling-back" end)
  | .original.other_claims //= [other_claims.metadata.name]
  | reduce workloads as $w (.; .original.workloads[$w | ref] //= ($w | original + {empty_affinity: (pod_spec.affinity == {}), had_pods: wants_pods}))
  | reduce volumes as $v (.; .original.volumes[$v.claim] //= ($v | {spec: claim.spec, policy: pv(.volume).spec.persistentVolumeReclaimPolicy}));
'

CHECKS='
# What shows that these are not the claims and volumes that the script was made for.
def strangers:
  ($plan.workloads[] | select(workload(.) == null) | "\(.) does not exist."),
  ($plan.volumes[] | select(cleaned_up | not) | . as $v | pv(.volume) as $old | claim as $claim |
    if $claim == null then select(gone and $record == null) | "Claim \(.claim) does not exist."
    elif (on_old or on_new or under_way and $claim.spec.volumeName == null) | not then
      "Claim \(.claim) is on volume \($claim.spec.volumeName // "none"), and this script was made for \(.volume)."
    elif held and (any($claim.metadata.finalizers[]?; . == mark) | not) then "Something else is deleting claim \(.claim)."
    elif $old == null then select($record.phase != "moved" and $record.replacing == null) | "Volume \(.volume) does not exist."
    elif ($old | disk_of) != .disk then "Volume \(.volume) is disk \($old | disk_of), and this script was made for \(.disk)."
    elif $old.spec.claimRef | .name != $v.claim or .namespace != $plan.namespace then "Volume \(.volume) belongs to another claim."
    else $old.metadata.annotations[mark] | select(. != null and . != $plan.subject) | "Volume \($v.volume) is in the move of \(.)." end);

def managed: workloads, (volumes | claim | values);
def argo_application: .metadata | (.annotations["argocd.argoproj.io/tracking-id"] | values | split(":")[0] | split("_") | last)
  // .labels["argocd.argoproj.io/instance"] // empty;
def flux_sources: select(.metadata.annotations["kustomize.toolkit.fluxcd.io/reconcile"] != "disabled") | .metadata.labels
  | ({kind: "Kustomization", group: "kustomize"}, {kind: "HelmRelease", group: "helm"}) as $tool
  | {kind: $tool.kind, name: .["\($tool.group).toolkit.fluxcd.io/name"], namespace: .["\($tool.group).toolkit.fluxcd.io/namespace"]}
  | select(.name);
def under_gitops: any(managed; ([argo_application, flux_sources] != []) or .metadata.labels["app.kubernetes.io/instance"] != null);
def gitops_blockers: [$live["GitOps/all"].items[]?] as $all | [managed | . as $object |
  ([argo_application] as $named | [$all[] | select(.kind == "Application") | select((.metadata.name | among($named))
      or any(.status.resources[]?; .kind == $object.kind and .name == $object.metadata.name and .namespace == $plan.namespace))]
    | if . == [] then $named[] | "Argo CD application \(.) would undo the work. Switch its automated sync off, and then add --paused."
      else .[] | select(.spec.syncPolicy.automated | . != null and .enabled != false)
        | "Argo CD application \(.metadata.name) would undo the work. Switch its automated sync off." end),
  (flux_sources | . as $source | [$all[] | select(.kind == $source.kind and .metadata.name == $source.name
      and .metadata.namespace == ($source.namespace // .metadata.namespace))] as $found
    | select($found == [] or any($found[]; .spec.suspend != true))
    | "Flux \(.kind) \(.name) would undo the work. Suspend it\(if $found == [] then ", and then add --paused" else "" end).")] | unique[];

def takes($pin): (.metadata.labels + {"metadata.name": .metadata.name}) as $labels
  | ($labels | has_labels($pin.nodeSelector)) and any($pin | terms | open_terms[]; (.matchExpressions + .matchFields) as $needs | $labels | satisfies($needs))
  and all(.spec.taints[]? | select(.effect != "PreferNoSchedule"); . as $taint | any($pin.tolerations[]?;
    (.key // $taint.key) == $taint.key and (.effect // $taint.effect) == $taint.effect and (.operator == "Exists" or .value == $taint.value)))
  and .spec.unschedulable != true and ready;
def node_blockers: (if forward then "new" else "old" end) as $side | [
  volumes | select((arrived | not) and in_demand(.claim)) | .claim as $claim | .zones as $zones
  | select(forward or any(each("Pod"); ready and (mounts as $mounts | $claim | among($mounts))))
  | [each("Node") | select(.metadata.labels | ($zones == [] or (.["topology.kubernetes.io/zone"] // .["topology.gke.io/zone"] | among($zones)))
    and satisfies(avoiding($plan.avoid[$side]) + if forward then $plan.pin.require else [] end))] as $nodes
  | workloads | goal_pin as $pin
  | select(if $nodes == [] then any($plan.scales_up[$side][]; $zones == [] or among($zones)) else any($nodes[]; takes($pin)) end | not)
  | "No ready node in \($zones | join(" or ")) would take the pods of \(ref) with the \($side) disks. Look at the pool, its labels and its taints"
    + if forward then ", and print this script again once the pool is there." else "." end] | unique[];

def budget_blockers: each("PodDisruptionBudget") | select(.spec.selector != null) | .spec.selector as $selector
  | ([each("Pod") | select(ours and ready and (.metadata.labels | has_labels($selector.matchLabels) and satisfies($selector.matchExpressions)))]
    | length) as $pods
  | select($pods > 0 and if one_at_a_time then any(replicas[]; .left) and .status.desiredHealthy >= ([.status.expectedPods, set.spec.replicas] | max)
    else must_stop and .status.disruptionsAllowed < $pods end)
  | "PodDisruptionBudget \(.metadata.name) does not allow \(if one_at_a_time then "any pod" else "the pods" end) to stop. Relax it for the move.";

# What would undo the work, or keep it from ending.
def blockers:
  (each("HorizontalPodAutoscaler") | select(.spec.scaleTargetRef | "\(.kind)/\(.name)" | among($plan.workloads))
    | "HorizontalPodAutoscaler \(.metadata.name) would change the number of pods. Delete it, or pause what made it, until the move is done."),
  (workloads | ref as $ref |
    (first(owners) | select($live[.].spec.paused != true) | "\(.) controls \($ref) and would undo the work. Pause it first."),
    (select(.spec.paused) | "The rollout of \($ref) is paused, so it would start with its old pin. Resume it."),
    (select($record.restore == null and .spec.updateStrategy.rollingUpdate.partition > 0 and .status.currentRevision != .status.updateRevision)
      | "\($ref) is in a staged rollout, which this would complete. End that first.")),
  (each("Pod") | select((ours or finished) | not) | .metadata.name as $pod | mounts[] | select(among([volumes.claim]))
    | "Pod \($pod) mounts claim \(.), and is no part of this move. Stop it."),
  (volumes | . as $v |
    (select(forward and gone) | "Claim \(.claim) is gone. Its volume is retained, and rollback brings it back."),
    (claim.metadata.finalizers[]? | select(among([mark, "kubernetes.io/pvc-protection"]) | not)
      | "Claim \($v.claim) has the finalizer \(.), and could not be made again."),
    (pv(.volume).spec as $old | select($old != null and one_at_a_time) | set | .spec.volumeClaimTemplates = original.templates | template_of($v.claim).spec
      | select((.resources.requests.storage | bytes) > ($old.capacity.storage | bytes) or .accessModes - $old.accessModes != []
        or .volumeMode != $old.volumeMode)
      | "The claim template asks for more than volume \($v.volume) has. Resize claim \($v.claim) first.")),
  (other_claims | .metadata.name as $claim |
    if forward then select($plan.staying[$claim] == (.spec.volumeName // "") or (.spec.storageClassName | among([$plan.templates[][].class])) | not)
      | "Claim \($claim) has changed since this script was printed. Print it again."
    else select(in_demand($claim) and ($claim | among($record.original.other_claims) | not))
      | "Claim \($claim) was made after the move began, and has no old disk to go back to. Scale its replica away first." end),
  (select(forward) | $plan.classes[] | . as $class | $live[ref] |
    if . == null then select($class.provisioner == "") | "StorageClass \($class.metadata.name) is gone. Print this script again."
    else select($class.provisioner != "" and .parameters != $class.parameters)
      | "StorageClass \(.metadata.name) has other parameters than this script would give it. Print it again." end),
  node_blockers, budget_blockers, (select($paused != "yes") | gitops_blockers);

# What keeps finish from deleting anything.
def unfinished:
  (select(forward and (all_ready | not)) | "Not all pods are ready."),
  (workloads | select(forward and .spec.replicas == 0 and original.had_pods) | "\(ref) is scaled to zero, so its new disks are not in use."),
  (volumes | select(settled | not) | "Claim \(.claim) is not bound to the volume that stays."),
  (volumes | .claim as $claim | claim.spec.volumeName as $stays | ([.disk] + copies - [pv($stays) | values | disk_of]) as $going | ([.volume] + copies) as $known
    | each("PersistentVolume") | select(.spec.csi.volumeHandle or .spec.gcePersistentDisk) | select(disk_of | among($going))
    | select(.spec.claimRef.name != $claim or (.metadata.name | among($known) | not)) | "Volume \(.metadata.name) still uses disk \(disk_of).");

def state:
  if cleaned_up then "moved and finished"
  elif claim == null then "between its two volumes"
  elif held then "held, so that no pod starts with it"
  elif on_new then "on its new disk \(claim.spec.volumeName); the old one is kept"
  else "on its old disk" end;
def goal: "\(.from.type) -> \(.to | "\(.type), \(.gib) GiB" + ([(.iops | values | ", \(.) IOPS"), (.throughput | values | ", \(.) MiB/s")] | add // ""))"
  + if .slower then " (slower than today)" else "" end;
def source_changes:
  (workloads | ref as $ref | "  \($ref), in its pod spec:", (pod_spec | pin | {nodeSelector, affinity: ({nodeAffinity} | compact), tolerations}
      | to_entries[] | "    \(.key): \(.value // (if .key == "tolerations" then [] else {} end) | tojson)"),
    (.spec.volumeClaimTemplates[]? | "  \($ref), claim template \(.metadata.name):",
      "    storageClassName: \(.spec.storageClassName // "(none)")", "    storage: \(.spec.resources.requests.storage)")),
  (volumes | .claim as $claim | select(any(workloads; template_of($claim)) | not) | claim | "  \(ref):",
    "    storageClassName: \(.spec.storageClassName)", "    storage: \(.spec.resources.requests.storage)",
    "    volumeName, only if it names one today: \(.spec.volumeName)"),
  (select(forward) | $plan.classes[] | select(.provisioner != "") | "  \(ref): \(tojson)");
def owner_patch: set as $set | $live[first($set | owners)] | . as $owner | diff($owner;
  .spec |= with_pin($set | pod_spec | pin) | .spec.paused = false
  | .spec.storage.volumeClaimTemplate.spec += ($set.spec.volumeClaimTemplates[0].spec | {storageClassName, resources}));
'

# ---- Talking to kubectl, gcloud and jq. Any failure ends the run, so a failed look-up never reads as "absent".

say() { printf '%s\n' "$*"; }
fail() {
	printf 'Stopped: %s\n' "$*" >&2
	exit 1
}

kube() { kubectl --context="$CONTEXT" --namespace="$NAMESPACE" "$@" || fail "kubectl $1 failed."; }
gce() { gcloud "$@" --project="$project" --quiet || fail "gcloud $1 $2 $3 failed."; }

# kube_unless REASON ARGUMENT... sets $refused when the server answers with that reason, and fails on any other error.
kube_unless() {
	local reason=$1 said
	shift
	refused=
	if said=$(kubectl --context="$CONTEXT" --namespace="$NAMESPACE" "$@" 2>&1); then return; fi
	[[ $said =~ $reason ]] || fail "kubectl $1 failed: $said"
	refused=yes
}

# ask FILTER [A [B]] prints what a filter makes of the plan, the record and the objects seen. It can use $a, $b and $disk.
ask() {
	jq --raw-output --compact-output --slurp --arg a "${2-}" --arg b "${3-}" --argjson disk "$disk" \
		--arg verb "$verb" --arg direction "$direction" --arg paused "$paused" "$MODEL $CHECKS $1" <<<"$plan $record $seen" || fail "jq failed."
}

is() {
	local answer
	answer=$(ask "$@") || exit
	[[ $answer == true ]]
}

# ask_into ARRAY FILTER [A [B]] sets an array to the strings that a filter gives.
ask_into() {
	local quoted
	quoted=$(ask "[$2] | @sh" "${3-}" "${4-}")
	eval "$1=($quoted)"
}

# look forgets what was seen, and reads the namespace and the volumes again.
look() {
	local names
	seen=$(kube get "$kinds" --output=json)
	names=$(ask '[$plan.volumes[] | .volume, copies[], (claim.spec.volumeName | values)] | unique[] | "persistentvolume/" + .')
	# shellcheck disable=SC2086 # Names of objects have no spaces.
	[[ -z $names ]] || seen+=$(kube get $names --ignore-not-found --output=json)
}

# A look is two reads. A claim that was created and bound between them seems gone, with no volume reserved for it.
look_again_if_gone() { if is 'any($plan.volumes[]; gone)'; then look; fi; }

# pause WHAT is one round of a wait that began at $since.
pause() {
	((SECONDS - since < TIMEOUT)) || fail "waited $TIMEOUT seconds for $1."
	[[ $waiting == "$1" ]] || say "Waiting for $1."
	waiting=$1
	((SECONDS - since < 15)) || check_alone
	if ((SECONDS - since < 5)); then sleep "${POLL:-0.5}"; else sleep "${POLL:-2}"; fi
}

# await WHAT FILTER [A [B]] looks until the filter is true of a fresh look.
await() {
	local since=$SECONDS
	look
	until is "$2" "${3-}" "${4-}"; do
		pause "$1"
		look
	done
}

# create FILTER [A [B]] creates the object that the filter gives.
create() {
	local object
	object=$(ask "$@")
	seen+=$(kube create --filename=- --validate=false --output=json <<<"$object")
}

# change KIND/NAME FILTER [B] patches an object, if the filter changes it. The uid keeps the patch off any successor.
change() {
	local patch
	patch=$(ask "\$live[\$a] // error(\$a + \" is gone\") | . as \$was | diff(\$was; $2) | select(. != {}) | .metadata.uid = \$was.metadata.uid" "$1" "${3-}")
	[[ -z $patch ]] || seen+=$(kube patch "$1" --type=merge --patch="$patch" --output=json)
}

# ---- The record.

load_record() {
	local found
	found=$(kube get "configmap/$RECORD" --namespace="$RECORDS" --ignore-not-found --output=json)
	if [[ -n $found ]]; then
		version=$(jq --raw-output .metadata.resourceVersion <<<"$found")
		record=$(jq --raw-output .data.record <<<"$found")
	fi
	plan=$(ask resumed_plan)
}

# save FILTER [A [B]] changes the record. It fails if another run has saved since, which ends this one.
save() {
	local manifest action=replace
	record=$(ask "\$record | $1" "${2-}" "${3-}")
	if [[ -z $version ]]; then
		action=create
		kube_unless AlreadyExists create namespace "$RECORDS"
	fi
	manifest=$(ask '{apiVersion: "v1", kind: "ConfigMap", metadata: {name: $a, resourceVersion: $b, annotations: {(mark): $plan.subject}},
		data: {record: ($record | tojson)}}' "$RECORD" "$version")
	version=$(kube "$action" --namespace="$RECORDS" --filename=- --validate=false --output='jsonpath={.metadata.resourceVersion}' <<<"$manifest")
}

# check_alone ends a run that waits for what another has since undone.
check_alone() {
	local latest
	[[ -n $version ]] || return 0
	latest=$(kube get "configmap/$RECORD" --namespace="$RECORDS" --output='jsonpath={.metadata.resourceVersion}')
	[[ $latest == "$version" ]] || fail "another run of this script has taken over."
}

# remake KIND/NAME FILTER changes a field that cannot be patched. The object's pods and claims stay as they are.
remake() {
	local object
	say "Making $1 again."
	object=$(ask "\$live[\$a] | $2 | fresh" "$1")
	# The server looks for the name last, so this shows that no policy will refuse the new object.
	kube_unless AlreadyExists create --filename=- --validate=false --dry-run=server <<<"$object"
	save ".replacing = (\$live[\$a] | $2 | fresh)" "$1"
	kube_unless NotFound delete "$1" --cascade=orphan --wait=false
	end_remake
}

end_remake() {
	await "the old object to go" '$live[$record.replacing | ref] | leaving | not'
	if is '$live[$record.replacing | ref] == null'; then create '$record.replacing'; fi
	save 'del(.replacing)'
}

# ---- Disks.

# use CLAIM makes the claim's old disk the one that the next calls are about.
use() {
	local fields
	claim=$1
	fields=$(ask 'volume($a) | [.volume, .project, .scope, .location, .disk, .id] | join(" ")' "$claim")
	read -r old_volume project scope location old_disk old_id <<<"$fields"
}

describe() { disk=$(gce compute disks describe "$1" "--$scope=$location" --format=json); }

describe_old_disk() {
	describe "$old_disk"
	is '$disk.id == $a or $a == "" and ($disk.type | basename) == volume($b).from.type' "$old_id" "$claim" ||
		fail "disk $old_disk is not the one that this script was made for."
	is '$disk.status == "READY"' || fail "disk $old_disk is not ready."
}

# list_copies disks|snapshots sets $copies to all that this script has made of the old disk, in any try.
list_copies() {
	local where=("--filter=labels.fleetaudit-copy-of=$old_id")
	[[ $1 == snapshots ]] || where+=("--${scope}s=$location")
	copies=$(gce compute "$1" list "${where[@]}" --format=json)
	# A person's own clone or snapshot of a copy may have its label, but not its name.
	copies=$(jq --arg id "$old_id" --arg old "$old_disk" 'map(select(.labels["fleetaudit-copy-of"] == $id
		and (.name | sub("-[0-9]+(-first)?$"; "")) == ($old[:42] | sub("-+$"; ""))))' <<<"$copies")
}

delete_copy() {
	say "Deleting ${1%s} $2."
	if [[ $1 == snapshots ]]; then gce compute snapshots delete "$2"; else gce compute disks delete "$2" "--$scope=$location"; fi
}

# make_copy disks|snapshots NAME ARGUMENT... runs gcloud with the arguments unless the copy is there, and waits until it is ready.
make_copy() {
	local kind=$1 name=$2 since=$SECONDS asked='' status
	shift 2
	while :; do
		list_copies "$kind"
		status=$(jq --raw-output --arg name "$name" '.[] | select(.name == $name) | .status' <<<"$copies")
		case $status,$asked in
		READY,*) return ;;
		FAILED,yes) fail "Compute Engine could not make ${kind%s} $name." ;;
		FAILED,) delete_copy "$kind" "$name" ;;
		,)
			say "Making ${kind%s} $name."
			gce "$@" >/dev/null
			asked=yes
			;;
		*) pause "${kind%s} $name" ;;
		esac
	done
}

take_snapshot() {
	local flags command=(compute snapshots create)
	ask_into flags '$disk | label_flag, key_flags'
	# Older releases of gcloud take a key only in beta.
	if is '$disk.diskEncryptionKey.kmsKeyName != null'; then command=(beta "${command[@]}"); fi
	flags+=("--storage-location=${location%-[a-z]}")
	make_copy snapshots "$1" "${command[@]}" "$1" --source-disk="$old_disk" "--source-disk-$scope=$location" "${flags[@]}"
}

# Snapshots are incremental. After this one, taken while the pod runs, the downtime covers only the difference. It is never restored.
take_first_snapshots() {
	local claims each name
	claims=$(ask 'select(forward) | volume($a | split(" ")[]) | select(on_old and (held | not)) | .claim' "$1")
	for each in $claims; do
		use "$each"
		describe_old_disk
		name=$(ask 'select($disk.users | length > 0) | copy_name($disk; "first") + "-first"')
		[[ -z $name ]] || take_snapshot "$name"
	done
}

# await_unattached waits until Kubernetes has let go of the claim's volume. It drops an attach that failed, which would linger.
await_unattached() {
	local since=$SECONDS attachments states state
	while :; do
		attachments=$(kube get volumeattachments.storage.k8s.io --output=json)
		states=$(seen=$seen$attachments ask '(volume($a) | claim.spec.volumeName) as $pv | each("VolumeAttachment")
			| select(.spec.source.persistentVolumeName == $pv) | if .status.attached or leaving then "wait" else .metadata.name end' "$claim")
		[[ -n $states ]] || return 0
		for state in $states; do
			[[ $state == wait ]] || kube_unless NotFound delete "volumeattachments.storage.k8s.io/$state" --wait=false
		done
		pause "the volume of claim $claim to detach"
	done
}

# copy_disk sets $copy to a ready disk with all that was ever written to the old one. It ends on a look at the old disk,
# which is still detached and has not been attached since the snapshot began.
copy_disk() {
	local since=$SECONDS flags
	while :; do
		describe_old_disk
		copy=$(ask 'select($disk.users | length == 0) | copy_name($disk; [$disk.lastAttachTimestamp, $disk.lastDetachTimestamp])')
		if [[ -z $copy ]]; then
			pause "disk $old_disk to detach"
		elif [[ $made == *" $copy "* ]]; then
			return
		else
			take_snapshot "$copy"
			ask_into flags 'volume($a) | disk_flags($disk; $b)' "$claim" "$copy"
			make_copy disks "$copy" compute disks create "$copy" "--$scope=$location" --source-snapshot="$copy" "${flags[@]}"
			made+=" $copy " since=$SECONDS
		fi
	done
}

# ---- Claims. CLAIMS is always one argument, with spaces between the names.

retain() { change "PersistentVolume/$1" '.spec.persistentVolumeReclaimPolicy = "Retain" | .metadata.annotations[mark] = $plan.subject'; }

# hold CLAIMS deletes the claims, and keeps them from going. The pod that has one goes on, and no other can start.
hold() {
	local claims each volume
	claims=$(ask 'volume($a | split(" ")[]) | select(held | not) | .claim' "$1")
	[[ -n $claims ]] || return 0
	save 'reduce ($a | split("\n")[]) as $claim (.; .claims[$claim] = (volume($claim) | claim | kept_metadata))' "$claims"
	for each in $claims; do
		volume=$(ask 'volume($a) | claim.spec.volumeName' "$each")
		retain "$volume"
		is 'pv($a).spec.persistentVolumeReclaimPolicy == "Retain"' "$volume" || fail "volume $volume does not stay retained."
		change "PersistentVolumeClaim/$each" '.metadata.finalizers |= (. // []) - [mark] + [mark]'
		kube delete "persistentvolumeclaim/$each" --wait=false >/dev/null
	done
}

# reserve VOLUME makes it the only volume that the next claim of this name can bind to, whoever creates that claim.
reserve() {
	local others other
	others=$(ask 'volume($a) | pv(.volume, copies[]) | values | .metadata.name | select(. != $b)' "$claim" "$1")
	for other in $others; do
		change "PersistentVolume/$other" '.spec.persistentVolumeReclaimPolicy = "Retain" | .spec.claimRef.uid //= "none"
			| .metadata.annotations["fleetaudit.dev/kept-since"] //= (now | todate)'
	done
	if is 'pv($a) == null' "$1"; then
		create 'volume($a) | new_volume($disk; $b)' "$claim" "$1"
		return
	fi
	change "PersistentVolume/$1" '.spec.persistentVolumeReclaimPolicy = "Retain"
		| del(.spec.claimRef.uid, .spec.claimRef.resourceVersion, .metadata.annotations["fleetaudit.dev/kept-since"])'
	if [[ $1 == "$old_volume" ]] && is 'pv($a) | old_volume_at_goal != .' "$1"; then remake "PersistentVolume/$1" old_volume_at_goal; fi
}

# prepare_volumes CLAIMS gets each held claim the volume that it is to have next.
prepare_volumes() {
	local each
	for each in $1; do
		use "$each"
		await_unattached
		if [[ $direction == rollback ]]; then
			describe_old_disk
			copy=$old_volume
		elif is 'volume($a) | on_new' "$claim"; then
			# A rollback was broken off. The newest data is on the disk that the claim has.
			copy=$(ask 'volume($a) | claim.spec.volumeName' "$claim")
		else
			copy_disk
			save '.copies[$a] |= (. // []) - [$b] + [$b]' "$claim" "$copy"
		fi
		look
		reserve "$copy"
	done
}

release() {
	local each
	await "the claims to be free" 'all(volume($a | split(" ")[]); held and claim.metadata.finalizers == [mark] and reserved != null)' "$1"
	for each in $1; do
		change "PersistentVolumeClaim/$each" 'del(.metadata.finalizers)'
	done
	look
	create_claims
}

# create_claims ends the moment in which a claim does not exist. A StatefulSet may be quicker, and its claim does as well.
create_claims() {
	local claims each manifest
	look_again_if_gone
	claims=$(ask 'volumes | select(claim == null) | .claim')
	for each in $claims; do
		if is 'volume($a) | gone' "$each"; then
			[[ $direction == rollback ]] || fail "claim $each is gone. Its volume is retained, and rollback brings it back."
			use "$each"
			reserve "$old_volume"
		fi
		manifest=$(ask 'volume($a) | new_claim' "$each")
		kube_unless AlreadyExists create --filename=- --validate=false <<<"$manifest"
	done
	if is 'any(volumes; (held or claim.status.phase == "Bound") | not)'; then
		await "the claims to bind" 'all(volumes; held or claim.status.phase == "Bound")'
	fi
	stop_for strangers
	claims=$(ask 'volumes | select(held | not) | $record.claims[.claim] as $kept | claim | select(.metadata * ($kept // {}) != .metadata) | .metadata.name')
	for each in $claims; do
		change "PersistentVolumeClaim/$each" '.metadata *= $record.claims[.metadata.name]'
	done
}

# ---- Pods.

# evict POD [QUERY] sets $refused if the pod's budget does not allow it now.
evict() {
	local body
	body=$(ask '{apiVersion: "policy/v1", kind: "Eviction", metadata: {name: $a}, deleteOptions: {preconditions: {uid: $live["Pod/" + $a].metadata.uid}}}' "$1")
	kube_unless 'TooManyRequests|NotFound|Conflict' create --raw="/api/v1/namespaces/$NAMESPACE/pods/$1/eviction${2-}" --filename=- <<<"$body"
}

# remove_pods FILTER [A] ends when the filter finds no pod.
remove_pods() {
	local since=$SECONDS steps action name
	while :; do
		look
		steps=$(ask "[$1 | removal] | unique[]" "${2-}")
		[[ -n $steps ]] || return 0
		while read -r -u 3 action name; do
			case $action in
			evict) evict "$name" ;;
			delete) kube delete "$name" --ignore-not-found --wait=false ;;
			esac
		done 3<<<"$steps"
		pause "the pods to stop"
	done
}

# ---- A workload that stops as a whole.

switch_all() {
	local claims each
	is must_stop || return 0
	claims=$(ask '[claims_to_switch] | join(" ")')
	take_first_snapshots "$claims"
	look
	stop_for budget_blockers
	save 'reduce workloads as $w (.; .restore[$w | ref] //= ($w | if .kind == "CronJob" then {suspend: (.spec.suspend // false)}
		else .spec | {replicas, persistentVolumeClaimRetentionPolicy} | compact end))'
	for each in $workloads; do
		say "Stopping $each."
		change "$each" stopped
	done
	await "the workload to stop" 'all(workloads; observed)'
	claims=$(ask '[claims_to_switch] | join(" ")')
	remove_pods '(each("Pod") | select(ours and (finished | not))), pods_with($a)' "$claims"
	[[ -n $claims ]] || return 0
	# The slow part, and the one that quota can refuse, comes before any claim is touched.
	for each in $claims; do
		use "$each"
		if is 'forward and (volume($a) | on_old)' "$claim"; then
			await_unattached
			copy_disk
		fi
	done
	look
	stop_for strangers
	is 'all(workloads; . == stopped) and [pods_with($a)] == []' "$claims" || fail "something has started the workload again."
	hold "$claims"
	prepare_volumes "$claims"
	release "$claims"
}

# ---- A StatefulSet that moves one replica at a time.

# steer [POD] sets the partition for the moment when that pod has switched its disks.
steer() {
	if is '(set | with_goal_templates != .) or partition($a) > 0 and (low_revision_is_right | not)' "${1-}"; then
		# A StatefulSet takes the template that it is created with as the one for the ordinals below its partition.
		remake "$workloads" 'pinned(low_pin) | with_goal_templates | .spec.updateStrategy = rolling_update([0, replicas[].index + 1] | max)'
		await "$workloads to adopt its pods" 'set | observed and .status.currentRevision != null'
	fi
	# No partition fits a replica that is down and moves before its turn. For that moment, a missing pod gets the new template.
	change "$workloads" 'pinned(new_pin) | .spec.updateStrategy = (if out_of_order($b) then {type: "OnDelete"} else rolling_update(partition($b)) end)' "${1-}"
	await "$workloads to see the change" 'set | observed'
}

# While a claim does not exist, the StatefulSet may create it. It binds to the reserved volume, unless the scheduler is quicker and
# has an empty disk made for the pod. So a placeholder, which is never scheduled, has the pod's name until the claim is bound.
block_pod() {
	if is 'replica($a).wanted' "$1"; then create 'placeholder($a)' "$1"; fi
}

# try_placeholder shows that no policy will refuse it, while the pod still runs and uses the quota.
try_placeholder() {
	local manifest
	manifest=$(ask 'placeholder($a)' "$1")
	kube_unless 'AlreadyExists|exceeded quota' create --filename=- --validate=false --dry-run=server <<<"$manifest"
}

unblock_pods() {
	local pods pod
	pods=$(ask 'each("Pod") | select(.metadata.annotations[mark] == $plan.subject) | .metadata.name')
	for pod in $pods; do kube_unless NotFound delete "pod/$pod" --wait=false; done
	# The controller has backed off while it could not create the pod. Any change wakes it.
	change "$workloads" '.metadata.annotations[mark] = (now | tostring)'
}

await_turn() {
	local since=$SECONDS
	while :; do
		look
		is 'replica($a).ready' "$1" || return 0
		if is 'others_ready($a)' "$1"; then
			evict "$1" '?dryRun=All'
			[[ -n $refused ]] || return 0
			pause "the disruption budget to let $1 go"
		else
			pause "the other replicas to be ready"
		fi
	done
}

switch_replica() {
	local pod=$1 claims
	say "Replica $pod:"
	claims=$(ask 'replica($a).claims | join(" ")' "$pod")
	take_first_snapshots "$claims"
	await_turn "$pod"
	stop_for strangers
	if [[ -n $claims ]]; then
		try_placeholder "$pod"
		hold "$claims"
		remove_pods 'pods_with($a)' "$claims"
		prepare_volumes "$claims"
		steer "$pod"
		block_pod "$pod"
		release "$claims"
		unblock_pods
	else
		steer "$pod"
		remove_pods '$live["Pod/" + $a] | select(. != null and outdated)' "$pod"
	fi
	if is 'set.spec.updateStrategy.type == "OnDelete"'; then
		await "pod $pod to be created" '$live["Pod/" + $a].metadata.ownerReferences != null' "$pod"
		steer
	fi
}

switch_replicas() {
	local pod turns=''
	save '.restore[set | ref] //= (set.spec | {updateStrategy})'
	if is 'any(replicas[]; .wanted and (.ready | not))'; then unblock_pods; fi
	[[ $direction == rollback ]] || steer
	while :; do
		look
		pod=$(ask 'next_replica.name // empty')
		[[ -n $pod ]] || break
		[[ $turns != *" $pod "*" $pod "*" $pod "* ]] || fail "something keeps undoing the work on $pod."
		turns+=" $pod "
		switch_replica "$pod"
	done
	if [[ $direction == move ]]; then await "all pods to be ready" 'all_ready and (set.status | .currentRevision == .updateRevision)'; fi
}

# ---- The four commands.

# stop_for FILTER ends the run with the reasons that the filter gives, if any.
stop_for() {
	local reasons
	reasons=$(ask "$1")
	[[ -z $reasons ]] || fail "$reasons"
}

confirm() {
	local answer
	[[ $yes != yes ]] || return 0
	read -r -p 'Type yes to go on: ' answer || answer=
	[[ $answer == yes ]] || fail "not confirmed. Nothing was changed."
}

# check_disks proves that each old disk is the one meant, and notes its id where the plan has none.
check_disks() {
	local claims each
	claims=$(ask 'volumes | .claim')
	for each in $claims; do
		use "$each"
		describe_old_disk
		stop_for '$disk | select(forward) |
			(select(.diskEncryptionKey | .sha256 and .kmsKeyName == null or .kmsKeyServiceAccount)
				| "Disk \(.name) has a customer-supplied key, or its own account for the key, which gcloud cannot give a copy."),
			(select(.asyncPrimaryDisk or .asyncSecondaryDisks) | "Disk \(.name) is replicated to another region, which a copy would not be.")'
		[[ -n $old_id ]] || plan=$(ask '$plan | (.volumes[] | select(.claim == $a)).id = $disk.id' "$claim")
	done
}

# survey adds to the last look what only the blockers need.
survey() {
	local tools tool found=''
	seen+=$(kube get nodes,storageclasses.storage.k8s.io,horizontalpodautoscalers.autoscaling,poddisruptionbudgets.policy --output=json)
	[[ -z $OWNER ]] || seen+=$(kube get "$OWNER" --output=json)
	[[ $paused != yes ]] && is under_gitops || return 0
	tools=$(kube get customresourcedefinitions applications.argoproj.io kustomizations.kustomize.toolkit.fluxcd.io helmreleases.helm.toolkit.fluxcd.io \
		--ignore-not-found --output=name)
	for tool in $tools; do
		found+=$(kube get "${tool#*/}" --all-namespaces --output=json)
	done
	seen+=$(jq --slurp '{kind: "GitOps", metadata: {name: "all"}, items: map(.items[])}' <<<"$found")
}

show_state() {
	ask '"\($plan.subject) to \($plan.series), through context \($a):", (volumes | "  \(.claim) is \(state). \(goal)."),
		($plan.pin.tolerations[] | "  Moved pods tolerate the taint \(.key)=\(.value // ""):\(.effect) of the new pool.")' "$CONTEXT"
}

show_source_changes() {
	local patch
	if [[ -n $OWNER ]]; then
		seen+=$(kube get "$OWNER" --output=json)
		patch=$(ask 'owner_patch | tojson | @sh')
		say "When all its StatefulSets are done, give the operator the same change and let it go on:"
		printf '  kubectl --context=%q --namespace=%q patch %q --type=merge --patch=%s\n' "$CONTEXT" "$NAMESPACE" "$OWNER" "$patch"
	fi
	say "Make this change in $SOURCE too, before it is applied again:"
	ask source_changes
}

status() {
	local reasons
	if is '$record.phase == "moved" and all(volumes; arrived)'; then
		seen+=$(kube get persistentvolumes --output=json)
		show_source_changes
		say "Next: check the data, and then run finish. Until then, rollback is possible."
		reasons=$(ask unfinished)
	else
		check_disks
		survey
		ask 'if $record.phase == "rolled-back" then "Rolled back. Next: move to try again, or finish to delete the copies."
			elif under_way then "Broken off. Next: \($direction) to go on, or \(if forward then "rollback" else "move" end) to turn round."
			else "Nothing has moved. Next: move." end'
		reasons=$(ask blockers)
	fi
	[[ -z $reasons ]] || printf 'In the way:\n%s\n' "$reasons"
}

# switch takes the workload to its new disks, or back. It is all that move and rollback change.
switch() {
	local each names
	save begun
	if is '$record.replacing != null'; then end_remake; fi
	names=$(ask 'volumes | .volume')
	for each in $names; do retain "$each"; done
	names=$(ask '$plan.classes[] | select(forward and .provisioner != "") | .metadata.name')
	for each in $names; do
		ask '$plan.classes[] | select(.metadata.name == $a)' "$each" | kube_unless AlreadyExists create --filename=- --validate=false
	done
	create_claims
	if is one_at_a_time; then switch_replicas; else switch_all; fi
	await "the claims to bind" 'all(volumes; settled)'
	for each in $workloads; do
		if is '$live[$a] | with_goal_templates != .' "$each"; then remake "$each" at_goal; else change "$each" at_goal; fi
	done
	names=$(ask 'volumes | claim | select(any(.metadata.finalizers[]?; . == mark)) | ref')
	for each in $names; do change "$each" '.metadata.finalizers -= [mark]'; done
}

move() {
	is '$plan.series == $a' "$SERIES" || fail "a move to another series is under way. Finish it, or roll it back."
	if is '$record.phase != "moved" or any(volumes; arrived | not)'; then
		check_disks
		survey
		stop_for blockers
		ask '(select(one_at_a_time) | "Each replica is down in turn, while its disks are copied."),
			(select((one_at_a_time | not) and $plan.workloads != []) | "All pods are down while the disks are copied."), "The old disks are kept."'
		confirm
		switch
		save '.phase = "moved" | del(.restore, .claims)'
	fi
	await "all pods to be ready" all_ready
	show_source_changes
	say "Moved. Check the data, and then run finish to delete the old disks. Until then, rollback is possible."
}

# release_volume gives the volume that the claim stays on the reclaim policy of before the move.
release_volume() {
	local volume
	volume=$(ask 'volume($a) | select(settled) | claim.spec.volumeName // error("claim \($a) is not bound")' "$1")
	change "PersistentVolume/$volume" 'del(.metadata.annotations[mark]) | .spec.persistentVolumeReclaimPolicy |= ($record.original.volumes[$b].policy // .)' "$1"
}

rollback() {
	local claims each
	if is '$record == null'; then
		say "Nothing has moved, so there is nothing to roll back."
		return
	fi
	if is '$record.phase != "rolled-back"'; then
		check_disks
		survey
		stop_for blockers
		ask '[volumes | pv(if claim then claim.spec.volumeName else reserved // copies[-1] end) as $pv | select($pv != null and $pv.metadata.name != .volume)
			| "  \(.claim): all writes since \($pv.metadata.creationTimestamp). They stay on disk \($pv.metadata.name) until finish."]
			| if . == [] then "No claim is on a new disk, so this loses no writes." else "This loses the writes made since the move:", .[] end'
		confirm
		switch
		claims=$(ask 'volumes | .claim')
		for each in $claims; do release_volume "$each"; done
		save '{phase: "rolled-back", try: (.try + 1), plan, copies}'
	fi
	await "all pods to be ready" all_ready
	show_source_changes
	say "Rolled back. Run move to try again, or finish to delete the copies."
}

# check_disk_that_stays sets $stays to the disk that the claim is on, and proves that it is ready and in use.
check_disk_that_stays() {
	stays=$(ask 'volume($a) | pv(claim.spec.volumeName) | disk_of' "$claim")
	describe "$stays"
	is '$disk.status == "READY"' || fail "disk $stays is not ready."
	is '(forward | not) or if in_demand($a) then $disk.users | length > 0 else $disk.lastAttachTimestamp != null end' "$claim" ||
		fail "the new disk of claim $claim is not in use yet. Run a pod with it, and check the data."
}

clean_up() {
	local names name
	check_disk_that_stays
	if is '$disk.labels["fleetaudit-copy-of"] != null'; then
		gce compute disks remove-labels "$stays" "--$scope=$location" --labels=fleetaudit-copy-of
	fi
	list_copies disks
	if [[ $stays != "$old_disk" ]]; then copies+=$(gce compute disks list "--${scope}s=$location" --filter="name=$old_disk" --format=json); fi
	names=$(jq --raw-output --arg id "$old_id" --arg stays "$stays" \
		'.[] | select(.name != $stays and (.id == $id or .labels["fleetaudit-copy-of"] == $id)) | .name' <<<"$copies")
	for name in $names; do delete_copy disks "$name"; done
	names=$(ask 'volume($a) | claim.spec.volumeName as $stays | pv(.volume, copies[] | select(. != $stays)) | values | ref' "$claim")
	for name in $names; do kube_unless NotFound delete "$name" --wait=false; done
	list_copies snapshots
	names=$(jq --raw-output '.[].name' <<<"$copies")
	for name in $names; do delete_copy snapshots "$name"; done
	release_volume "$claim"
}

finish() {
	local claims each
	is '$record != null' || fail "nothing has moved yet."
	is 'under_way | not' || fail "the $direction is not done. Run it again first."
	seen+=$(kube get persistentvolumes --output=json)
	stop_for unfinished
	claims=$(ask 'volumes | .claim')
	for each in $claims; do
		use "$each"
		check_disk_that_stays
	done
	ask 'if forward then "This deletes the old disks (\([volumes.disk] | join(", "))), the snapshots and any abandoned copies. No rollback is possible after it."
		else "This deletes the snapshots and the new disks, with all that was written to them. The old disks stay in use." end,
		($plan.volumes - [volumes] | .[] | "Claim \(.claim) is gone. Its volumes and disks are left for you to delete.")'
	confirm
	look
	stop_for 'strangers, unfinished'
	save .
	for each in $claims; do
		use "$each"
		clean_up
	done
	await "the volumes to go" 'all(volumes | pv(.volume, copies[]); leaving | not)'
	kube delete "configmap/$RECORD" --namespace="$RECORDS" >/dev/null
	say "Finished."
}

main() {
	verb=$1 yes=no paused=no
	local option
	shift
	for option; do
		case $option in
		--yes) yes=yes ;;
		--paused) paused=yes ;;
		*) verb=usage ;;
		esac
	done
	if [[ ! $verb =~ ^(status|move|rollback|finish)$ ]]; then
		say "usage: bash $0 [status | move | rollback | finish] [--yes] [--paused]" >&2
		exit 2
	fi
	for option in kubectl gcloud jq; do command -v "$option" >/dev/null || fail "$option is not installed."; done
	[[ -n $CONTEXT ]] || fail "set CONTEXT, at the top of this script, to the kubeconfig context of the cluster."

	record=null version='' seen='' disk=null direction=move waiting='' made=''
	plan=$(jq --null-input --compact-output --arg namespace "$NAMESPACE" --arg subject "$SUBJECT" --arg series "$SERIES" '{$namespace, $subject, $series,
		workloads: input, volumes: input, staying: input, templates: input, classes: input, pin: input, avoid: input, scales_up: input}' \
		<<<"$WORKLOADS $VOLUMES $STAYING $TEMPLATES $CLASSES $PIN $AVOID $SCALES_UP")
	load_record
	direction=$(ask 'if $verb == "rollback" or $verb != "move" and $record.phase == "rolling-back"
		or $verb == "finish" and $record.phase == "rolled-back" then "rollback" else "move" end')
	workloads=$(ask '$plan.workloads[]')
	kinds=$(ask '["pods", "persistentvolumeclaims"] + [$plan.workloads[] | {StatefulSet: ["statefulsets.apps", "controllerrevisions.apps"],
		Deployment: ["deployments.apps", "replicasets.apps"], ReplicaSet: ["replicasets.apps"], CronJob: ["cronjobs.batch", "jobs.batch"]}[split("/")[0]][]]
		| unique | join(",")')
	look
	look_again_if_gone
	stop_for strangers
	show_state
	if is nothing_planned; then
		[[ $verb != rollback ]] || is '$plan.volumes == []' || fail "the move is finished, and the old disks are deleted."
		say "Nothing is left to do."
		return
	fi
	"$verb"
}

main "${@:-status}"
