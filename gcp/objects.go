package gcp

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/gcp/internal/kube"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

// readObjects reads the wanted kinds from the cluster's API server.
func (o Options) readObjects(ctx context.Context, c *inventory.Cluster, server *kube.Client) {
	wanted := slices.DeleteFunc(slices.Clone(kinds.Listed), func(kind *kinds.Kind) bool { return !o.wants(kind.Source) })
	c.Reads = append(c.Reads, mapConcurrently(wanted, requestsPerCluster, func(kind *kinds.Kind) inventory.Read {
		err := contain(func() error { return o.listKind(ctx, c, server, kind) })
		var version string
		if kind.Beta != "" && err == nil {
			version = kind.Version
		} else if kind.Beta != "" && call.HasStatus(err, http.StatusNotFound) {
			beta := *kind
			beta.Version, version = kind.Beta, kind.Beta
			err = contain(func() error { return o.listKind(ctx, c, server, &beta) })
		}
		if kind.Extension && call.HasStatus(err, http.StatusNotFound) {
			return empty(kind.Source, "the cluster has no such resource")
		}
		if err != nil {
			kind.Clear(&c.Objects)
		}
		err = onProject(kind.Permission, c.Key.Project).explain(ctx, err)
		if f, ok := errors.AsType[*fault](err); ok && f.denied && kind.Optional {
			f.unlisted = true
		}
		read := outcome(kind.Source, err)
		read.Version = version
		return read
	})...)

	switch kind := kinds.IngressUID; {
	case !o.wants(kind.Source):
	case c.UsesGroups() || server.Sample:
		err := server.Get(ctx, kind, kinds.IngressUIDNamespace, kinds.IngressUIDName, &c.Objects)
		read := outcome(kind.Source, onProject(kind.Permission, c.Key.Project).explain(ctx, err))
		if call.HasStatus(err, http.StatusNotFound) {
			read = empty(kind.Source, "the cluster has no ConfigMap kube-system/ingress-uid")
		}
		c.Reads = append(c.Reads, read)
	case c.Reads.Whole(inventory.Services):
		c.Reads = append(c.Reads, empty(kind.Source, noGroupsUsed))
	}
}

func (o Options) listKind(ctx context.Context, c *inventory.Cluster, server *kube.Client, kind *kinds.Kind) error {
	namespaces := o.Namespaces
	if !kind.Namespaced || len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		if err := server.List(ctx, kind, namespace, "", &c.Objects); err != nil {
			return err
		}
	}
	kind.Sort(&c.Objects)
	return nil
}
