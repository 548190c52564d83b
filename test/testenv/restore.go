//go:build integration

package testenv

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// restoreBatch stays within etcd's limits of 128 operations and 1.5 MiB for a transaction.
const restoreBatch = 64

// storedUnder holds the resources that kube-apiserver does not store under their own name.
var storedUnder = map[string]string{
	"nodes":          "minions",
	"services":       "services/specs",
	"computeclasses": "cloud.google.com/computeclasses",
}

type etcdPut struct {
	Put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	} `json:"request_put"`
}

// Restore is Load as a backup would do it, straight into etcd. It is many times quicker, and objects keep
// their uids and creation times, so they are past every grace period. But nothing validates or admits them.
func (k *Kubernetes) Restore(t testing.TB, cluster *fleet.Cluster) {
	t.Helper()
	objects := fleet.All[object](cluster)
	k.installCustomResources(t, objects)
	for batch := range slices.Chunk(objects, restoreBatch) {
		puts := make([]etcdPut, len(batch))
		for i, o := range batch {
			resource, _ := meta.UnsafeGuessKindToResource(o.GetObjectKind().GroupVersionKind())
			codec, _ := codecFor(o)
			value, err := runtime.Encode(codec, o)
			check(t, err)
			key := path.Join("/registry", cmp.Or(storedUnder[resource.Resource], resource.Resource), o.GetNamespace(), o.GetName())
			puts[i].Put.Key, puts[i].Put.Value = []byte(key), value
		}
		k.commit(t, puts)
	}
	k.pointHere(cluster)
}

func (k *Kubernetes) commit(t testing.TB, puts []etcdPut) {
	t.Helper()
	body, err := json.Marshal(map[string][]etcdPut{"success": puts})
	check(t, err)
	response, err := http.Post(k.etcd+"/v3/kv/txn", runtime.ContentTypeJSON, bytes.NewReader(body))
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("etcd answered %s: %s", response.Status, reply)
	}
}
