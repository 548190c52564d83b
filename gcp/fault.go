package gcp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/fleetaudit/fleetaudit/gcp/internal/call"
	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

const (
	tryLater          = "Run again later. If it stays, run fleetaudit doctor."
	permissionMissing = "a permission is missing: "
)

// fault is why something was not read, in words for the report. They leave out the project and any
// address, so that the same cause in many places reads as one, and as the same one every night.
type fault struct {
	reason, remedy string
	// command carries out the remedy.
	command string
	// unlisted is set when nobody tried, and denied when a permission is missing.
	unlisted, denied bool
	cause            error
}

func (f *fault) Error() string { return f.reason }
func (f *fault) Unwrap() error { return f.cause }

func asFault(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	return &fault{reason: err.Error(), remedy: tryLater, cause: err}
}

// outcome is the read of a source that ended with this error, or with none.
func outcome(source inventory.Source, err error) inventory.Read {
	if err == nil {
		return complete(source)
	}
	f := asFault(err)
	read := inventory.Read{Source: source, State: inventory.Failed, Reason: f.reason, Remedy: f.remedy, Command: f.command}
	if f.unlisted {
		read.State = inventory.Unlisted
	}
	return read
}

// stopped says why a context has ended.
func stopped(ctx context.Context) error {
	cause := context.Cause(ctx)
	if f, ok := errors.AsType[*fault](cause); ok {
		return f
	}
	if errors.Is(cause, context.Canceled) {
		return &fault{reason: "the run was interrupted", remedy: "Run again."}
	}
	return &fault{reason: cause.Error(), remedy: "Give the run more time, or more tasks."}
}

// need is the permission that a request needs, and where: projects/ID, folders/N or organizations/N.
type need struct{ permission, on string }

func onProject(permission, project string) need { return need{permission, "projects/" + project} }

// explain turns a request's error into a fault.
func (n need) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return stopped(ctx)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	if missing, ok := errors.AsType[*call.CredentialsError](err); ok {
		if f, ok := errors.AsType[*fault](missing); ok {
			return &fault{reason: "no credentials: " + f.reason, remedy: f.remedy, command: f.command}
		}
		return &fault{reason: missing.Error(), remedy: signIn, command: signInCommand}
	}
	f := &fault{reason: err.Error(), remedy: tryLater, cause: err}
	network, _ := errors.AsType[*net.OpError](err)
	if refusal, ok := errors.AsType[*call.Refusal](err); ok {
		n.explainRefusal(f, refusal)
	} else if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.reason = "its certificate is not trusted: " + untrusted.Err.Error()
		f.remedy = "Check the endpoint, and any proxy on the way. TLS is always verified."
	} else if errors.Is(err, call.ErrNoAnswer) {
		f.remedy = "Run again later, or raise timeouts.request."
	} else if network != nil && network.Op == "dial" {
		f.reason, f.remedy = "no route: "+whyNoRoute(network), "Check the network between fleetaudit and the API, and the endpoints settings."
	} else if network != nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || strings.HasPrefix(f.reason, "stream error") {
		f.reason = "the connection broke"
	}
	return f
}

func whyNoRoute(err *net.OpError) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name does not resolve"
	}
	if err.Timeout() {
		return "the connection timed out"
	}
	return strings.TrimPrefix(err.Err.Error(), "connect: ")
}

const (
	signIn        = "Sign in, or give a valid access_token."
	signInCommand = "gcloud auth application-default login"
)

func (n need) explainRefusal(f *fault, r *call.Refusal) {
	switch {
	case r.RateLimited():
		f.reason, f.remedy = "the API's rate limit was still reached after every retry", "Lower concurrency, or raise the API's quota."
	case r.Perimeter():
		f.reason = "VPC Service Controls refused the request"
		f.remedy = "Add an ingress rule for the auditor's account to the perimeter, or run inside it."
	case r.Lasting() != "":
		f.remedy = r.Lasting()
	case r.Disabled():
		service := cmp.Or(r.Service, serviceOf(n.permission))
		project := cmp.Or(r.Consumer, strings.TrimPrefix(n.on, "projects/"))
		f.reason, f.remedy = service+" is disabled in project "+project, "Enable the API."
		f.command = shellescape.QuoteCommand([]string{"gcloud", "services", "enable", service, "--project=" + project})
	case r.Denied():
		permission := cmp.Or(r.Permission, n.permission)
		role := roleWith(permission)
		f.denied, f.reason, f.remedy = true, permissionMissing+permission, "Grant it, as "+role+" does."
		if f.command = grantCommand(n.on, role); r.Kubernetes {
			f.remedy = "Grant it, as " + role + " or the module's ClusterRole does."
		}
	case r.Status == http.StatusUnauthorized:
		f.reason, f.remedy, f.command = "the credentials were refused (HTTP 401)", signIn, signInCommand
	case r.Status == http.StatusNotFound:
		f.remedy = "Check the name, and that it still exists."
	}
}

// gcloudGroups holds the command group for each collection of resources.
var gcloudGroups = map[string]string{
	"projects": "projects", "folders": "resource-manager folders", "organizations": "organizations", "serviceAccounts": "iam service-accounts",
}

func grantCommand(resource, role string) string {
	collection, name, _ := strings.Cut(resource, "/")
	group, known := gcloudGroups[collection]
	if !known || name == "" {
		return ""
	}
	return "gcloud " + group + " add-iam-policy-binding " + shellescape.Quote(name) + ` --member="$AUDITOR" --role=` + role
}
