// Package kube reads objects from one API server, and keeps of each only what checks read.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
	"github.com/fleetaudit/fleetaudit/internal/kinds"
)

const pageSize = 500

// Client reads one cluster.
type Client struct {
	rest *rest.RESTClient
	// KeepNamespaceLabel says which labels of a Namespace to keep.
	KeepNamespaceLabel func(string) bool
	// Sample stops each list after one short page.
	Sample bool
}

// New returns a client for the server, whose URL may have a path.
func New(server *url.URL, transport call.Transport) (*Client, error) {
	content := rest.ClientContentConfig{AcceptContentTypes: runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON}
	client, err := rest.NewRESTClient(server, "", content, nil, transport.Client())
	return &Client{rest: client}, err
}

// Reach reports what keeps requests from the API server. Whether it then allows them is another matter.
func (c *Client) Reach(ctx context.Context) error {
	err := send(ctx, c.rest.Get().AbsPath("/version"), func(io.Reader) error { return nil })
	if refusal, ok := errors.AsType[*call.Refusal](err); ok && refusal.Kubernetes && (refusal.Denied() || refusal.Status == http.StatusNotFound) {
		return nil
	}
	return err
}

// Get adds one object.
func (c *Client) Get(ctx context.Context, kind *kinds.Kind, namespace, name string, into *inventory.Objects) error {
	object := kind.New()
	request := c.request(kind, namespace).Name(name).SetHeader("Accept", runtime.ContentTypeJSON)
	if err := send(ctx, request, func(body io.Reader) error {
		if json.NewDecoder(body).Decode(object) != nil || object.GetObjectKind().GroupVersionKind() != kind.GroupVersionKind {
			return errNotKubernetes
		}
		return nil
	}); err != nil {
		return err
	}
	return kind.Add(into, object, c.KeepNamespaceLabel)
}

// List adds the objects of a kind in a namespace, or with "" in all. A name narrows it to that object,
// which needs no permission beyond that to list. Nothing is added unless the list is whole.
func (c *Client) List(ctx context.Context, kind *kinds.Kind, namespace, name string, into *inventory.Objects) error {
	selector, limit := kind.FieldSelector, pageSize
	if name != "" {
		selector = fields.OneTermEqualSelector("metadata.name", name).String()
	}
	if c.Sample {
		limit = 20
	}
	var listed inventory.Objects
	unpacker := kind.NewUnpacker()
	err := call.Pages(func(token string) (next string, err error) {
		request := c.request(kind, namespace).Param("limit", strconv.Itoa(limit))
		if kind.Extension {
			request.SetHeader("Accept", runtime.ContentTypeJSON)
		}
		if selector != "" {
			request.Param("fieldSelector", selector)
		}
		if token == "" {
			kind.Clear(&listed)
		} else {
			request.Param("continue", token)
		}
		var page inventory.Objects
		err = send(ctx, request, func(body io.Reader) (err error) {
			kind.Clear(&page)
			next, err = decodeList(unpacker, body, func(object any) error { return kind.Add(&page, object, c.KeepNamespaceLabel) })
			return err
		})
		kind.Append(&listed, &page)
		if c.Sample {
			next = ""
		}
		return next, err
	})
	if err == nil {
		kind.Append(into, &listed)
	}
	return err
}

func (c *Client) request(kind *kinds.Kind, namespace string) *rest.Request {
	return c.rest.Get().AbsPath(kind.Root()).NamespaceIfScoped(namespace, namespace != "").Resource(kind.Resource)
}

// send leaves retries to the transport, which calls read once for each attempt that gets a reply.
func send(ctx context.Context, request *rest.Request, read func(body io.Reader) error) error {
	var readErr error
	ctx = call.Streaming(ctx, func(body io.Reader) { readErr = read(body) })
	stream, err := request.MaxRetries(0).WarningHandler(rest.NoWarnings{}).Stream(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(readErr, stream.Close())
}
