// Package kube is the mover's way to a Kubernetes API server.
package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fleetaudit/fleetaudit/move"
)

const (
	name    = "fleetaudit-move"
	timeout = time.Minute
)

// Cluster is a move.Cluster.
type Cluster struct {
	client  *rest.RESTClient
	watcher metadata.Interface

	mu sync.Mutex
	// versions holds those of each API group, the preferred one first.
	versions map[string][]string
}

// Open takes a context from a kubeconfig file or, if that is empty, from the one that kubectl would use.
func Open(file, contextName string) (*Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = file, nil
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, contextName, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w. If the cluster has another name there, give it with --context", err)
	}
	return New(config)
}

// New returns a Cluster. The server's own fairness limits its rate.
func New(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.UserAgent, config.QPS, config.WarningHandler = name, -1, rest.NoWarnings{}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	watcher, err := metadata.NewForConfig(config)
	return &Cluster{client: client, watcher: watcher}, err
}

func pathOf(key move.Key) string {
	root := path.Join("/apis", key.Kind.Group, key.Kind.Version)
	if key.Kind.Group == "" {
		root = "/api/v1"
	}
	if key.Namespace != "" {
		root = path.Join(root, "namespaces", key.Namespace)
	}
	return path.Join(root, key.Kind.Resource, key.Name)
}

// read returns nil for what is not there.
func (c *Cluster) read(ctx context.Context, key move.Key) (runtime.Object, error) {
	request := c.client.Get().AbsPath(pathOf(key)).Timeout(timeout)
	if !key.Kind.Raw {
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+", "+runtime.ContentTypeJSON)
	}
	result := request.Do(ctx)
	if err := result.Error(); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !key.Kind.Raw {
		return result.Get()
	}
	data, _ := result.Raw() // Its error was nil.
	return runtime.Decode(unstructured.UnstructuredJSONScheme, data)
}

// Get implements move.Cluster.
func (c *Cluster) Get(ctx context.Context, key move.Key) (move.Object, error) {
	read, err := c.read(ctx, key)
	object, _ := read.(move.Object)
	return object, err
}

// List implements move.Cluster.
func (c *Cluster) List(ctx context.Context, kind move.Kind, namespace string) ([]move.Object, error) {
	versions, err := c.versionsOf(ctx, kind)
	for _, kind.Version = range versions {
		list, err := c.read(ctx, move.Key{Kind: kind, Namespace: namespace})
		if err != nil {
			return nil, err
		} else if list != nil {
			var objects []move.Object
			err := meta.EachListItem(list, func(item runtime.Object) error {
				objects = append(objects, item.(move.Object))
				return nil
			})
			return objects, err
		}
	}
	return nil, err
}

func (c *Cluster) versionsOf(ctx context.Context, kind move.Kind) ([]string, error) {
	if kind.Version != "" {
		return []string{kind.Version}, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.versions == nil {
		var groups metav1.APIGroupList
		if err := c.client.Get().AbsPath("/apis").Timeout(timeout).Do(ctx).Into(&groups); err != nil {
			return nil, err
		}
		c.versions = map[string][]string{}
		for _, group := range groups.Groups {
			for _, version := range group.Versions {
				c.versions[group.Name] = append(c.versions[group.Name], version.Version)
			}
		}
	}
	return slices.Clone(c.versions[kind.Group]), nil
}

// Write implements move.Cluster. It tries once: the mover looks again before it does.
func (c *Cluster) Write(ctx context.Context, w move.Write) error {
	options := &metav1.DeleteOptions{
		TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions: &metav1.Preconditions{UID: &w.UID, ResourceVersion: &w.Version}, PropagationPolicy: new(metav1.DeletePropagationBackground),
	}
	if w.Orphan {
		options.PropagationPolicy = new(metav1.DeletePropagationOrphan)
	}
	if w.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	request, body := c.client.Post().SetHeader("Content-Type", runtime.ContentTypeJSON), any(json.RawMessage(w.Body))
	switch w.Method {
	case move.Create:
		request.AbsPath(path.Dir(pathOf(w.Key)))
	case move.Patch:
		request = c.client.Patch(types.MergePatchType).AbsPath(pathOf(w.Key))
	case move.Delete:
		request, body = c.client.Delete().SetHeader("Content-Type", runtime.ContentTypeJSON).AbsPath(pathOf(w.Key)), options
	case move.Evict:
		request.AbsPath(pathOf(w.Key), "eviction")
		body = policyv1.Eviction{
			TypeMeta:   metav1.TypeMeta{APIVersion: "policy/v1", Kind: "Eviction"},
			ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}, DeleteOptions: options,
		}
	}
	if w.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.Body(data).Timeout(timeout).MaxRetries(0).Do(ctx).Error()
}

// Watch implements move.Cluster. A watch that fails is begun again, and until then the mover's own timer stands in.
func (c *Cluster) Watch(ctx context.Context, namespace string) <-chan struct{} {
	changes := make(chan struct{}, 1)
	signal := func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	for kind, namespace := range map[move.Kind]string{
		move.Pods: namespace, move.Claims: namespace, move.StatefulSets: namespace, move.Deployments: namespace, move.ReplicaSets: namespace,
		move.Jobs: namespace, move.Volumes: "", move.Attachments: "",
	} {
		resource := c.watcher.Resource(schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource}).Namespace(namespace)
		go wait.UntilWithContext(ctx, func(ctx context.Context) {
			// Without a version to begin at, a watch would first send every object.
			list, err := resource.List(ctx, metav1.ListOptions{Limit: 1})
			if err != nil {
				return
			}
			watch, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
			if err != nil {
				return
			}
			defer watch.Stop()
			signal()
			for range watch.ResultChan() {
				signal()
			}
		}, 5*time.Second)
	}
	return changes
}
