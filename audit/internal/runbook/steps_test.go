package runbook_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fleetaudit/fleetaudit/audit"
	"github.com/fleetaudit/fleetaudit/gcp"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// The steps replace the whole list of tolerations, so they must repeat the user's own.
func TestAnOperatorsStepsKeepAShorterWaitForALostNode(t *testing.T) {
	f := fleet.New()
	cluster := f.Project("shop").Cluster("main", "us-central1")
	cluster.Pool("old", "n2-standard-4", 1)
	cluster.Pool("new", "n4-standard-4", 1)
	set := cluster.StatefulSet("db", "logs-es-hot", "pd-ssd")
	set.Meta.OwnerReferences = []metav1.OwnerReference{{APIVersion: "elasticsearch.k8s.elastic.co/v1", Kind: "Elasticsearch", Name: "logs", Controller: new(true)}}
	set.Spec.Tolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(30))},
	}

	auditor, err := audit.New(audit.Options{})
	if err != nil {
		t.Fatal(err)
	}
	auditor = auditor.ForRunbook()
	reader, err := gcp.FromSnapshot(f.Files(), gcp.Options{Sources: auditor.Sources(), Concurrency: 1})
	if err != nil {
		t.Fatal(err)
	}
	request := audit.RunbookRequest{Subjects: []audit.Subject{{Namespace: "db", Name: "logs-es-hot"}}, To: "n4"}
	book := auditor.Runbook(audit.View{Now: reader.Now()}, request)
	addProject := func(p *inventory.Project, _ int) { book.AddProject(p) }
	if err := reader.Walk(t.Context(), gcp.Visitor{Scope: book.AddScope, Project: addProject, Cluster: book.AddCluster}); err != nil {
		t.Fatal(err)
	}
	if printed, err := book.Print(); err != nil || !strings.Contains(printed.Text, `"tolerationSeconds":30}`) {
		t.Errorf("%v:\n%s", err, printed.Text)
	}
}
