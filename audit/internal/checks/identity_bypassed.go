package checks

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/record"
	"github.com/fleetaudit/fleetaudit/audit/internal/shell"
	"github.com/fleetaudit/fleetaudit/audit/internal/storage"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/result"
)

var identityBypassed = &Check{
	ID: "identity-bypassed", Group: identity, Title: "A workload can run with its node's identity",
	Doc: "A workload expects Workload Identity, but uses the host network or can land on a pool without GKE's metadata server. There it " +
		"acts as the node's service account. From GKE 1.33.3-gke.1226000, a pod on the host network that mounts Cloud Storage FUSE " +
		"passes.",
	Severity: "high",
	Requires: append(sources{inventory.ServiceAccounts}, placementNeeds...), Uses: placementUses,
	Predicts: true,
	Objects:  findBypassed,
}

const (
	metadataServerLabel = "iam.gke.io/gke-metadata-server-enabled"
	fuseDriver          = "gcsfuse.csi.storage.gke.io"
	fuseOnHostsSince    = "1.33.3-gke.1226000"
)

// expectedAccounts returns the Google service account that each Kubernetes one names.
func expectedAccounts(p *ObjectPass) map[accountName]string {
	expects := map[accountName]string{}
	for _, account := range p.ServiceAccounts {
		if email := inventory.AccountOf(account); email != "" {
			expects[accountName{account.Namespace, account.Name}] = email
		}
	}
	return expects
}

func findBypassed(p *ObjectPass) {
	expects := expectedAccounts(p)
	if len(expects) == 0 {
		return
	}
	lacks := lacksMetadataServer(p)
	for _, w := range p.Model().Workloads {
		email := expects[accountOf(w.Meta.Namespace, w.Spec)]
		if email == "" {
			continue
		}
		user := storage.Describe(w)
		f := aboutWorkload(user)
		f.Severity = result.High
		var exposed []*placement.Target
		served := false
		for _, target := range p.Model().Targets(w) {
			switch {
			case !lacks(target):
				served = served || target.Pool != "" && !target.Unknown
			case target.Unknown:
				p.unknown(f, "the workload may or may not fit a pool without GKE's metadata server",
					"Have it select iam.gke.io/gke-metadata-server-enabled=true.")
			default:
				exposed = append(exposed, target)
			}
		}
		switch {
		case w.Spec.HostNetwork && !mountsFUSE(p, user.Namespace, w.Spec):
			f.Summary = fmt.Sprintf("%s expects to act as %s, but uses the host network, where it gets the node's identity.", called(user), email)
			f.Evidence = []string{"hostNetwork: true reaches Compute Engine's metadata server, not GKE's."}
			f.Fixes = []result.Fix{p.OffHostNetwork(user)}
		case len(exposed) > 0:
			f.Summary = fmt.Sprintf("%s expects to act as %s, but can land on %s, where it gets the node's identity.",
				called(user), email, names(exposed))
			f.Evidence = []string{"The workload metadata mode there is not GKE_METADATA."}
			// GKE refuses the pin's label beside a custom ComputeClass.
			f.Fixes = bypassFixes(p, user, exposed, served && p.Model().ComputeClassOf(w) == "")
		default:
			continue
		}
		p.report(at(f, exposed...))
	}
}

// lacksMetadataServer returns the test for a pool, or a node outside any, where pods get the node's identity.
func lacksMetadataServer(p *ObjectPass) func(*placement.Target) bool {
	off := p.GKE != nil && p.GKE.WorkloadPool == ""
	pools := map[string]bool{}
	for _, pool := range p.Pools {
		pools[pool.Name] = off || !pool.MetadataServer
	}
	return func(target *placement.Target) bool {
		node := p.Node(target.Node)
		return !hidden(p, node) && (pools[target.Pool] || node != nil && node.Labels[metadataServerLabel] != "true")
	}
}

func mountsFUSE(p *ObjectPass, namespace string, spec *corev1.PodSpec) bool {
	return !placement.OlderThan(p.Version(), fuseOnHostsSince) && slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
		if volume.PersistentVolumeClaim == nil {
			return volume.CSI != nil && volume.CSI.Driver == fuseDriver
		}
		claim := cmp.Or(p.Claim(namespace, volume.PersistentVolumeClaim.ClaimName), &corev1.PersistentVolumeClaim{})
		pv := p.Volume(claim.Spec.VolumeName)
		return pv != nil && pv.Spec.CSI != nil && pv.Spec.CSI.Driver == fuseDriver
	})
}

func bypassFixes(p *ObjectPass, user *record.Workload, exposed []*placement.Target, pinnable bool) []result.Fix {
	enable := result.Fix{
		Title: "Turn on GKE's metadata server in those pools",
		Notes: []string{"This replaces their nodes, and other pods there lose the node's identity."},
	}
	if key := p.Cluster.Key; p.GKE != nil && p.GKE.WorkloadPool == "" {
		enable.Commands = append(enable.Commands, shell.Gcloud("container", "clusters", "update", key.Name,
			"--location="+key.Location, "--project="+key.Project, "--workload-pool="+key.Project+".svc.id.goog"))
	}
	for _, target := range exposed {
		if target.Pool != "" {
			enable.Commands = append(enable.Commands, p.NodePools("update", target.Pool, "--workload-metadata=GKE_METADATA"))
		}
	}
	enable.Commands = slices.Compact(enable.Commands)
	if !pinnable {
		return []result.Fix{enable}
	}
	return []result.Fix{p.Hold(user, "Pin "+user.String()+" to nodes with GKE's metadata server", placement.In(metadataServerLabel, "true")), enable}
}
