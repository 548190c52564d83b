package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	storage "google.golang.org/api/storage/v1"
)

const (
	// uploadChunk is how much of an upload is held in memory, so that it can be sent again.
	uploadChunk = 2 << 20
	attempts    = 5
	// A whole transfer may take this many times the wait for one reply.
	transferFactor = 10
)

var contentTypes = map[string]string{
	".md":   "text/markdown; charset=utf-8",
	".html": "text/html; charset=utf-8",
	".json": "application/json",
	".gz":   "application/gzip",
}

// bucket is a store in Cloud Storage. It uses the generated client: cloud.google.com/go/storage links gRPC's xDS stack.
type bucket struct {
	objects      *storage.ObjectsService
	transport    *http.Transport
	name, prefix string
	transfer     time.Duration
}

func openBucket(ctx context.Context, name, prefix string, o Options) (*bucket, error) {
	timeout, backoff := cmp.Or(o.Timeout, time.Minute), cmp.Or(o.Backoff, time.Second)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ResponseHeaderTimeout: timeout}
	retrying := &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: transport}, RetryMax: attempts - 1, RetryWaitMin: backoff, RetryWaitMax: 16 * backoff,
		CheckRetry: retryablehttp.DefaultRetryPolicy, Backoff: retryablehttp.DefaultBackoff, ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
	client := retrying.StandardClient()
	if o.Tokens != nil {
		client.Transport = &oauth2.Transport{Source: o.Tokens, Base: client.Transport}
	}
	endpoint := strings.TrimRight(cmp.Or(o.Endpoint, "https://storage.googleapis.com"), "/") + "/storage/v1/"
	service, err := storage.NewService(ctx, option.WithHTTPClient(client), option.WithEndpoint(endpoint))
	if err != nil {
		return nil, err
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	return &bucket{service.Objects, transport, name, prefix, transferFactor * timeout}, nil
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*googleapi.Error](err)
	return ok && refusal.Code == status
}

func (b *bucket) open(ctx context.Context, name string) (io.ReadCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, b.transfer)
	get := b.objects.Get(b.name, b.prefix+name).Context(ctx)
	reply, err := get.Download() //nolint:bodyclose // Closing the download closes it.
	if err != nil {
		cancel()
		if hasStatus(err, http.StatusNotFound) {
			return nil, fs.ErrNotExist
		}
		return nil, err
	}
	return &download{get: get, reply: reply, cancel: cancel}, nil
}

// download goes on where it broke off, in the same generation of the object.
type download struct {
	get    *storage.ObjectsGetCall
	reply  *http.Response
	cancel context.CancelFunc
	read   int64
	breaks int
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.reply.Body.Read(p)
	d.read += int64(n)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	generation, unknown := strconv.ParseInt(d.reply.Header.Get("X-Goog-Generation"), 10, 64)
	if d.breaks++; d.breaks >= attempts || unknown != nil {
		return n, err
	}
	d.get.Header().Set("Range", fmt.Sprintf("bytes=%d-", d.read))
	rest, again := d.get.Generation(generation).Download()
	if again != nil {
		return n, err
	}
	_ = d.reply.Body.Close()
	if d.reply = rest; rest.StatusCode != http.StatusPartialContent {
		_, again = io.CopyN(io.Discard, rest.Body, d.read)
	}
	return n, again
}

func (d *download) Close() error {
	defer d.cancel()
	return d.reply.Body.Close()
}

func (b *bucket) write(ctx context.Context, name string, mode writeMode, fill func(io.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, b.transfer)
	defer cancel()
	contentType := cmp.Or(contentTypes[path.Ext(name)], "text/plain")
	insert := b.objects.Insert(b.name, &storage.Object{Name: b.prefix + name, ContentType: contentType}).Name(b.prefix + name).Context(ctx)
	insert.WithRetry(nil, func(error) bool { return false }) // The transport has tried already.
	if mode == ifAbsent {
		insert.IfGenerationMatch(0)
	}
	content, w := io.Pipe()
	uploaded := make(chan error)
	go func() {
		_, err := insert.Media(content, googleapi.ContentType(contentType), googleapi.ChunkSize(uploadChunk)).Do()
		content.CloseWithError(err)
		uploaded <- err
	}()
	// An upload whose content ends in an error is never completed.
	fillErr := fill(w)
	if fillErr != nil {
		cancel()
	}
	w.CloseWithError(fillErr)
	err := <-uploaded
	if hasStatus(err, http.StatusPreconditionFailed) {
		return fs.ErrExist
	}
	return cmp.Or(fillErr, err)
}

func (b *bucket) list(ctx context.Context, dir string) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, b.transfer)
	defer cancel()
	err = b.objects.List(b.name).Prefix(b.prefix+dir).Fields("nextPageToken,items/name").Pages(ctx, func(page *storage.Objects) error {
		for _, object := range page.Items {
			if !strings.HasSuffix(object.Name, "/") { // The console makes such objects for folders.
				names = append(names, strings.TrimPrefix(object.Name, b.prefix))
			}
		}
		return nil
	})
	if hasStatus(err, http.StatusNotFound) {
		err = fmt.Errorf("the bucket doesn't exist: %w", err)
	}
	return names, err
}

func (b *bucket) remove(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, b.transfer)
	defer cancel()
	if err := b.objects.Delete(b.name, b.prefix+name).Context(ctx).Do(); !hasStatus(err, http.StatusNotFound) {
		return err
	}
	return nil
}

func (b *bucket) close() error {
	b.transport.CloseIdleConnections()
	return nil
}
