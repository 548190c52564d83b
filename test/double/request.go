package double

import (
	"net/url"

	"github.com/fleetaudit/fleetaudit/internal/inventory"
)

// The APIs that a Request can be for. All but Kubernetes are NAME.googleapis.com.
const (
	Container       = "container"
	Compute         = "compute"
	ResourceManager = "cloudresourcemanager"
	IAM             = "iam"
	IAMCredentials  = "iamcredentials"
	ConnectGateway  = "connectgateway"
	Monitoring      = "monitoring"
	CloudQuotas     = "cloudquotas"
	Kubernetes      = "kubernetes"
)

// Request is one request as the fake server understood it.
type Request struct {
	// Key is the same for the same page of the same read in every run, whatever the ports and the order.
	Key string
	// Attempt counts the requests with this Key, from 1.
	Attempt int
	// API is empty for a path that the fake server does not serve.
	API string
	// Project is a project's id, or folders/N or organizations/N.
	Project string
	// Cluster is PROJECT/LOCATION/NAME for a Kubernetes request.
	Cluster string
	// Gateway is set for a Kubernetes request that came through the Connect gateway.
	// It needs GatewayPermission besides its own.
	Gateway bool
	// Path leaves out the gateway's prefix.
	Method, Path string
	Query        url.Values
	// Paged is set for a list that comes in pages. Page counts from 0.
	Paged bool
	Page  int
	// Source is the kind of thing that is read, also when it is read again to confirm a suspect.
	Source     inventory.Source
	Permission string
	// Caller is the service account that the token impersonates, if any.
	Caller    string
	UserAgent string
	// Refused is set for what an auditor must never send: a write, or a read of Secrets.
	Refused bool
	// Fault and Status are not set yet when a Hook sees the request. Status stays 0 when no reply was begun.
	Fault  Fault
	Status int

	cursor cursor
}

// Requests returns what has arrived, in order.
func (g *Google) Requests() []Request {
	g.lock.Lock()
	defer g.lock.Unlock()
	requests := make([]Request, len(g.requests))
	for i, request := range g.requests {
		requests[i] = *request
	}
	return requests
}

// ResetRequests empties the log, so that attempts count from 1 again.
func (g *Google) ResetRequests() {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.requests = nil
	clear(g.attempts)
}
