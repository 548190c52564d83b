package record

import (
	corev1 "k8s.io/api/core/v1"

	"math/big"
	"slices"

	"github.com/fleetaudit/fleetaudit/audit/internal/placement"
	"github.com/fleetaudit/fleetaudit/audit/internal/table"
)

// KeepOffKey is the key of the taint that fixes put on a pool. Its value is the pool's series.
const KeepOffKey = "series"

// KeepOffTaint keeps ordinary pods off a pool of a series.
func KeepOffTaint(series string) corev1.Taint {
	return corev1.Taint{Key: KeepOffKey, Value: series, Effect: corev1.TaintEffectNoSchedule}
}

// ClosedByTaint reports whether a pool is of a series, and has a taint that a user gave it. A plan then closes the pools that it creates too.
func ClosedByTaint(machine table.Machine, taints []corev1.Taint, series string) bool {
	return machine.Series() == series && slices.ContainsFunc(taints, func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule && !placement.OwnedByGKE(taint.Key)
	})
}

// PoolUse holds what decides whether a pool can be tainted, besides the volumes.
type PoolUse struct {
	// Diskless holds the workloads without disks that depend on the pools.
	Diskless []Need `json:"diskless,omitempty"`
	// Tolerant holds the workloads that the taint would not keep off, as indexes into Storage.
	Tolerant []int `json:"tolerant,omitempty"`
	// Managed names the pools that GKE creates and replaces by itself.
	Managed []string `json:"managed,omitempty"`
	// Spare holds, for each of the cluster's Pools, what it could take besides its pods. Running holds those of workloads with disks.
	Spare   []placement.Load `json:"spare,omitempty"`
	Running []Running        `json:"running,omitempty"`
}

// Running is what a workload's pods on one pool request.
type Running struct {
	Workload int `json:"workload,omitempty"`
	Pool     int `json:"pool"`
	placement.Load
}

// Need is some workloads that can run nowhere but in pools. Both sets have a bit for each of the cluster's Pools.
type Need struct {
	// Reached holds the pools that they may land on, and Usable those where they can surely run.
	Reached *big.Int `json:"reached"`
	Usable  *big.Int `json:"usable"`
	// First names the first of the Workloads.
	First     string `json:"first"`
	Workloads int    `json:"workloads"`
	// Running holds their pods.
	Running []Running `json:"running,omitempty"`
}

// NeedOf returns the need of a pod that can run on the targets of its reach that pass a test, given each pool's number.
// It returns false for a pod that can surely run outside the pools.
func NeedOf(reach *placement.Reach, pools map[string]int, runs func(*placement.Target) bool) (Need, bool) {
	need := Need{Reached: new(big.Int), Usable: new(big.Int)}
	for _, target := range reach.Targets {
		pool, pooled := pools[target.Pool]
		usable := !target.Unknown && runs(target)
		if !pooled && usable && target.Creator != "" {
			return need, false
		}
		if pooled {
			need.Reached.SetBit(need.Reached, pool, 1)
		}
		if pooled && usable {
			need.Usable.SetBit(need.Usable, pool, 1)
		}
	}
	return need, true
}
