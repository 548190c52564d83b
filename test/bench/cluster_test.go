//go:build integration

package bench

import (
	"bytes"
	"flag"
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	auditor "github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
	"github.com/fleetaudit/fleetaudit/test/fleet"
	"github.com/fleetaudit/fleetaudit/test/testenv"
)

// BenchmarkLargeCluster sets a whole audit beside kubectl and beside a bare download, all on one real API server.
// With small pods there is less to download, so the audit's own work shows.
func BenchmarkLargeCluster(b *testing.B) {
	scale := fleet.Scale{Projects: 1, Clusters: 1, Pools: 6, Nodes: 500, Volumes: 3000, Pods: 10_000, AllAtRisk: true}
	b.Run("full-pods", func(b *testing.B) { largeCluster(b, scale, 1.2) })
	scale.SmallPods = true
	b.Run("small-pods", func(b *testing.B) { largeCluster(b, scale, 1.3) })
}

var withKubectl = flag.Bool("kubectl", true, "also time kubectl on the large cluster, which takes 2.5 GiB")

func largeCluster(b *testing.B, scale fleet.Scale, timesDownload float64) {
	f := fleet.Generate(1, scale)
	k := testenv.StartKubernetes(b)
	k.Restore(b, f.Clusters()[0])
	google := serve(b, f)
	resources, paths := listedKinds(b)

	var audits, downloads []cost
	for round := range 8 {
		download, whole := downloadAll(b, k.Config, paths), measure(b, live(b, google, "run", "--format", "json"))
		if round > 0 { // The first warms both servers.
			audits, downloads = append(audits, whole), append(downloads, download)
		}
	}
	ours, download := typical(audits), typical(downloads)
	ours.report(b, "audit")
	download.report(b, "download")
	atMost(b, "audit-MiB", float64(ours.peakMiB), 256)
	atMost(b, "audit/download", ours.elapsed.Seconds()/download.elapsed.Seconds(), timesDownload)
	if *withKubectl {
		args := []string{"--kubeconfig", k.Kubeconfig, "--cache-dir", b.TempDir(), "get", strings.Join(resources, ","), "-A", "-o", "json"}
		measure(b, exec.Command("kubectl", args...)).report(b, "kubectl")
	}
}

// listedKinds returns the built-in kinds that an audit lists.
func listedKinds(b *testing.B) (resources, paths []string) {
	a, err := auditor.New(auditor.Options{})
	if err != nil {
		b.Fatal(err)
	}
	for _, source := range a.Sources() {
		if kind := kinds.Of(source); kind != nil && kind != kinds.IngressUID && !kind.Extension {
			resources, paths = append(resources, kind.Resource), append(paths, kind.Path())
		}
	}
	return resources, paths
}

// downloadAll fetches every page, uncompressed and one after the other, and unpacks only the token of the next.
func downloadAll(b *testing.B, config *rest.Config, paths []string) cost {
	config = rest.CopyConfig(config)
	config.DisableCompression = true
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		b.Fatal(err)
	}
	var body bytes.Buffer
	started := time.Now()
	for _, list := range paths {
		for token, more := "", true; more; more = token != "" {
			request, _ := http.NewRequest(http.MethodGet, config.Host+list+"?limit=500&continue="+url.QueryEscape(token), nil)
			request.Header.Set("Accept", runtime.ContentTypeProtobuf)
			response, err := client.Do(request)
			if err != nil {
				b.Fatal(err)
			}
			body.Reset()
			_, err = body.ReadFrom(response.Body)
			_ = response.Body.Close()
			var meta metav1.ListMeta
			if err != nil || response.StatusCode != http.StatusOK || meta.Unmarshal(field(field(bytes.TrimPrefix(body.Bytes(), []byte("k8s\x00")), 2), 1)) != nil {
				b.Fatalf("%s: %s, %v", list, response.Status, err)
			}
			token = meta.Continue
		}
	}
	return cost{elapsed: time.Since(started)}
}

// field returns one field of a message whose fields are all messages or strings.
func field(message []byte, number protowire.Number) []byte {
	for len(message) > 0 {
		found, _, tag := protowire.ConsumeTag(message)
		value, length := protowire.ConsumeBytes(message[tag:])
		if found == number {
			return value
		}
		message = message[tag+length:]
	}
	return nil
}
