// Package egress answers whether NetworkPolicies let a pod open a connection to an address outside the cluster's pods.
package egress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	netutils "k8s.io/utils/net"
	"k8s.io/utils/ptr"
)

// Destination is an IPv4 address and a TCP port.
type Destination struct {
	Address string
	Port    int32
}

func (d Destination) String() string { return fmt.Sprint(d.Address, ":", d.Port) }

// Policies holds a cluster's egress policies, judged for one TCP destination.
type Policies struct {
	// byLabel files each policy under one label that it selects, or under none, so that a pod meets only those that may be its own.
	byLabel map[label][]policy
}

type label struct{ namespace, key, value string }

type policy struct {
	*networkingv1.NetworkPolicy
	selector labels.Selector
	allows   bool
}

// To judges the policies for a destination.
func To(destination Destination, all []*networkingv1.NetworkPolicy) Policies {
	p := Policies{byLabel: map[label][]policy{}}
	for _, object := range all {
		spec := &object.Spec
		// A manifest may leave the types out, and the API server then goes by its rules.
		limits := slices.Contains(spec.PolicyTypes, networkingv1.PolicyTypeEgress) || len(spec.PolicyTypes) == 0 && len(spec.Egress) > 0
		selector, err := metav1.LabelSelectorAsSelector(&spec.PodSelector)
		if !limits || err != nil {
			continue
		}
		allows := slices.ContainsFunc(spec.Egress, func(rule networkingv1.NetworkPolicyEgressRule) bool {
			return hasAddress(rule.To, destination.Address) && hasPort(rule.Ports, destination.Port)
		})
		under := p.rarest(object.Namespace, spec.PodSelector.MatchLabels)
		p.byLabel[under] = append(p.byLabel[under], policy{object, selector, allows})
	}
	return p
}

func (p Policies) rarest(namespace string, selected map[string]string) label {
	rarest := label{namespace: namespace}
	for _, key := range slices.Sorted(maps.Keys(selected)) {
		if next := (label{namespace, key, selected[key]}); rarest.key == "" || len(p.byLabel[next]) < len(p.byLabel[rarest]) {
			rarest = next
		}
	}
	return rarest
}

// Blocking returns the policies that select a pod, by name. It returns nil if there is none, or any of them allows the destination.
func (p Policies) Blocking(namespace string, pod labels.Set) []*networkingv1.NetworkPolicy {
	candidates := slices.Clip(p.byLabel[label{namespace: namespace}])
	for key, value := range pod {
		candidates = append(candidates, p.byLabel[label{namespace, key, value}]...)
	}
	var blocking []*networkingv1.NetworkPolicy
	for _, candidate := range candidates {
		if !candidate.selector.Matches(pod) {
			continue
		}
		if candidate.allows {
			return nil
		}
		blocking = append(blocking, candidate.NetworkPolicy)
	}
	slices.SortFunc(blocking, func(a, b *networkingv1.NetworkPolicy) int { return cmp.Compare(a.Name, b.Name) })
	return blocking
}

// hasAddress passes over peers that select pods, since the address is no pod's.
func hasAddress(peers []networkingv1.NetworkPolicyPeer, address string) bool {
	holds := func(cidr string) bool {
		_, block, err := netutils.ParseCIDRSloppy(cidr) // As the API server reads it.
		return err == nil && block.Contains(netutils.ParseIPSloppy(address))
	}
	return len(peers) == 0 || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.IPBlock != nil && holds(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, holds)
	})
}

// hasPort passes over named ports, which only a pod has.
func hasPort(ports []networkingv1.NetworkPolicyPort, number int32) bool {
	return len(ports) == 0 || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool {
		if ptr.Deref(p.Protocol, corev1.ProtocolTCP) != corev1.ProtocolTCP {
			return false
		}
		return p.Port == nil || p.Port.Type == intstr.Int && p.Port.IntVal <= number && number <= ptr.Deref(p.EndPort, p.Port.IntVal)
	})
}

// Rule returns the rule that allows TCP to the destination's address, on its port and on the others.
func Rule(destination Destination, others ...int32) networkingv1.NetworkPolicyEgressRule {
	block := destination.Address + "/32"
	rule := networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{{IPBlock: &networkingv1.IPBlock{CIDR: block}}}}
	for _, port := range append([]int32{destination.Port}, others...) {
		rule.Ports = append(rule.Ports, networkingv1.NetworkPolicyPort{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(port))})
	}
	return rule
}
