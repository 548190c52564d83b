package e2e

import (
	"bytes"
	"compress/gzip"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/fleetaudit/fleetaudit/test/double"
)

const (
	bucketName   = "audits"
	bucketPrefix = "nightly/"
)

// bucket is fake-gcs-server behind a door that checks the token, and can hold or refuse a request.
type bucket struct {
	url    string
	server *fakestorage.Server
	guard  atomic.Pointer[guard]
	// still keeps requests out while a test copies the objects.
	still sync.RWMutex
}

// guard sees each request, as in "write report.md", before it takes effect. It may block.
// It returns the status to refuse the request with, or 0.
type guard func(request string) (status int)

func startBucket(t *testing.T) *bucket {
	door := httptest.NewUnstartedServer(nil)
	b := &bucket{url: "http://" + door.Listener.Addr().String()}
	var err error
	b.server, err = fakestorage.NewServerWithOptions(fakestorage.Options{NoListener: true, ExternalURL: b.url})
	check(t, err)
	b.server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucketName})
	b.setGuard(nil)
	door.Config.Handler = b
	door.Start()
	t.Cleanup(door.Close)
	return b
}

func (b *bucket) setGuard(g guard) { b.guard.Store(&g) }

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // As in Cloud Storage, an upload that breaks off leaves nothing.
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	status := 0
	if r.Header.Get("Authorization") != "Bearer "+double.Token {
		status = http.StatusUnauthorized
	} else if g := *b.guard.Load(); g != nil {
		status = g(describe(r))
	}
	if status != 0 {
		http.Error(w, http.StatusText(status), status)
		return
	}
	b.still.RLock()
	defer b.still.RUnlock()
	b.server.HTTPHandler().ServeHTTP(w, r)
}

func describe(r *http.Request) string {
	_, object, named := strings.Cut(r.URL.Path, "/o/")
	verb := "read"
	switch {
	case r.Method == http.MethodDelete:
		verb = "delete"
	case r.Method != http.MethodGet:
		verb, object = "write", r.URL.Query().Get("name")
	case !named:
		verb, object = "list", r.URL.Query().Get("prefix")
	}
	return verb + " " + strings.TrimPrefix(object, bucketPrefix)
}

// files returns each object's content, unzipped, by its name below the prefix.
func (b *bucket) files(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, object := range b.objects(t) {
		content := object.Content
		if strings.HasSuffix(object.Name, ".gz") {
			unzipped, err := gzip.NewReader(bytes.NewReader(content))
			check(t, err)
			content, err = io.ReadAll(unzipped)
			check(t, err)
		}
		files[strings.TrimPrefix(object.Name, bucketPrefix)] = string(content)
	}
	return files
}

// names returns the names that hold any of the texts.
func (b *bucket) names(t *testing.T, texts ...string) []string {
	t.Helper()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(b.files(t))), func(name string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(name, text) })
	})
}

func (b *bucket) objects(t *testing.T) []fakestorage.Object {
	t.Helper()
	b.still.Lock()
	defer b.still.Unlock()
	listed, err := b.server.ListObjectsWithOptionsPaginated(bucketName, fakestorage.ListOptions{})
	check(t, err)
	var objects []fakestorage.Object
	for _, attributes := range listed.Objects {
		object, err := b.server.GetObject(bucketName, attributes.Name)
		check(t, err)
		objects = append(objects, object)
	}
	return objects
}
