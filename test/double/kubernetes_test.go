package double

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

func threePods(_ *fleet.Fleet, c *fleet.Cluster) {
	node := c.Pool("old", "n2-standard-4", 1).Nodes[0]
	c.BarePod("web", "c").RunOn(node)
	c.BarePod("db", "b")
	c.BarePod("db", "a").RunOn(node)
	c.Register("global")
}

func coreAPI(g *Google, c *fleet.Cluster) *corev1client.CoreV1Client {
	config := must(clientcmd.RESTConfigFromKubeConfig(g.Kubeconfig(c)))
	config.QPS = -1
	return must(corev1client.NewForConfig(config))
}

func podPages(t *testing.T, pods corev1client.PodInterface, options metav1.ListOptions) (pages []string, err error) {
	for {
		list, err := pods.List(t.Context(), options)
		if err != nil {
			return pages, err
		}
		names := ""
		for _, pod := range list.Items {
			names += pod.Name
		}
		if pages, options.Continue = append(pages, names), list.Continue; list.Continue == "" {
			return pages, nil
		}
	}
}

func TestListsArePagedAndNarrowed(t *testing.T) {
	g, c := shop(t, threePods)
	api := coreAPI(g, c)
	for _, test := range []struct {
		namespace string
		options   metav1.ListOptions
		want      []string
	}{
		{"", metav1.ListOptions{Limit: 2}, []string{"ab", "c"}},
		{"db", metav1.ListOptions{}, []string{"ab"}},
		{"", metav1.ListOptions{FieldSelector: "status.phase!=Pending"}, []string{"ac"}},
		{"", metav1.ListOptions{FieldSelector: "metadata.name=b"}, []string{"b"}},
		{"", metav1.ListOptions{LabelSelector: "app=c"}, []string{"c"}},
		{"", metav1.ListOptions{FieldSelector: "reason=Evicted"}, nil},
	} {
		got, err := podPages(t, api.Pods(test.namespace), test.options)
		same(t, test.options.String(), []any{test.want, test.want == nil}, []any{got, apierrors.IsBadRequest(err)})
	}
	second := g.Requests()[1]
	same(t, "the log", []any{"kubernetes shop/us-central1/main GET /api/v1/pods page 1", inventory.Pods, "container.pods.list"},
		[]any{second.Key, second.Source, second.Permission})
}

func TestFailuresAreKubernetesStatuses(t *testing.T) {
	g, c := shop(t, threePods)
	api, ctx := coreAPI(g, c), t.Context()
	same(t, "a single pod", corev1.PodRunning, must(api.Pods("db").Get(ctx, "a", metav1.GetOptions{})).Status.Phase)
	g.Deny("shop", "container.nodes.list")
	g.SetFaults(func(Request) Fault { return ExpiredContinue })
	_, missing := api.Pods("web").Get(ctx, "a", metav1.GetOptions{})
	_, expired := podPages(t, api.Pods(""), metav1.ListOptions{Limit: 1})
	_, denied := api.Nodes().List(ctx, metav1.ListOptions{})
	_, secrets := api.Secrets("db").List(ctx, metav1.ListOptions{})
	write := api.Pods("db").Delete(ctx, "a", metav1.DeleteOptions{})
	var reasons []metav1.StatusReason
	for _, err := range []error{missing, expired, denied, secrets, write} {
		reasons = append(reasons, apierrors.ReasonForError(err))
	}
	same(t, "reasons", []metav1.StatusReason{"NotFound", "Expired", "Forbidden", "Forbidden", "Forbidden"}, reasons)
	same(t, "the denial", `nodes is forbidden: User "auditor@example.com" cannot list resource "nodes" in API group "" `+
		`at the cluster scope: requires one of ["container.nodes.list"] permission(s).`, denied.Error())
	var refused []string
	for _, request := range g.Requests() {
		if request.Refused {
			refused = append(refused, request.Method+" "+request.Path)
		}
	}
	same(t, "refused", []string{"GET /api/v1/namespaces/db/secrets", "DELETE /api/v1/namespaces/db/pods/a"}, refused)
}

func TestComputeClassesAreJSONOrAbsent(t *testing.T) {
	g, c := shop(t, nil)
	get := func(accept string) rest.Result {
		return coreAPI(g, c).RESTClient().Get().AbsPath("/apis/cloud.google.com/v1/computeclasses").SetHeader("Accept", accept).Do(t.Context())
	}
	same(t, "absent", true, apierrors.IsNotFound(get(jsonType).Error()))
	g.Change(func() { c.ComputeClass("fast", map[string]any{}) })
	same(t, "protobuf alone", true, apierrors.IsNotAcceptable(get(runtime.ContentTypeProtobuf).Error()))
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(must(get(runtime.ContentTypeProtobuf + "," + jsonType).Raw())); err != nil {
		t.Fatal(err)
	}
	same(t, "class", "fast", list.Items[0].GetName())
}

func TestTheGatewayLeadsToTheSameCluster(t *testing.T) {
	g, c := shop(t, threePods)
	host := g.URL + "/v1/projects/" + c.Project.Number() + "/locations/global/gkeMemberships/main"
	pods := must(corev1client.NewForConfig(&rest.Config{Host: host, BearerToken: Token})).Pods("")
	same(t, "pods", []string{"abc"}, must(podPages(t, pods, metav1.ListOptions{})))
	g.Deny("shop", GatewayPermission)
	_, err := podPages(t, pods, metav1.ListOptions{})
	same(t, "through the gateway, and denied", []bool{true, true}, []bool{g.Requests()[0].Gateway, apierrors.IsForbidden(err)})
}

func TestFreezeEncodesListsBeforehand(t *testing.T) {
	f := fleet.Generate(1, fleet.Scale{Clusters: 1, Pods: 520})
	g, c := Start(f), f.Clusters()[0]
	defer g.Close()
	pods, options := coreAPI(g, c).Pods(""), metav1.ListOptions{Limit: frozenPage}
	live := must(podPages(t, pods, options))
	g.Freeze()
	g.fleetLock.Lock()
	c.Objects = nil
	g.fleetLock.Unlock()
	same(t, "frozen pages", live, must(podPages(t, pods, options)))
	same(t, "pages", true, len(live) == 2 && strings.Contains(live[0], "service-"))
}
