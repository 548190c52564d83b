package double

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/fleetaudit/fleetaudit/test/fleet"
)

// GatewayPermission is what the Connect gateway asks of a read.
const GatewayPermission = "gkehub.gateway.get"

var gatewayPath = pattern("/v1/projects/{}/locations/{}/gkeMemberships/{}(/.*)")

// Endpoint returns the HOST:PORT at which the cluster's API server answers. A cluster whose
// API.Endpoint is empty is listed with it, and one without a MasterAuth is listed with the fake server's CA.
func (g *Google) Endpoint(cluster *fleet.Cluster) string {
	g.lock.Lock()
	defer g.lock.Unlock()
	if g.addresses[cluster] == "" {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		address := listener.Addr().String()
		g.addresses[cluster], g.listening[address] = address, cluster
		go func() { _ = g.clusters.ServeTLS(listener, "", "") }() // It ends with Close.
	}
	return g.addresses[cluster]
}

// Kubeconfig returns a kubeconfig for the cluster, whose one context has the name that gcloud would give it.
func (g *Google) Kubeconfig(cluster *fleet.Cluster) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: %[1]q
contexts: [{name: %[1]q, context: {cluster: double, user: double}}]
clusters: [{name: double, cluster: {server: "https://%s", certificate-authority-data: %q}}]
users: [{name: double, user: {token: %q}}]
`, "gke_"+strings.ReplaceAll(cluster.Key(), "/", "_"), g.Endpoint(cluster), base64.StdEncoding.EncodeToString(g.CA), Token)
}

func (g *Google) serveCluster(w http.ResponseWriter, r *http.Request) {
	g.lock.Lock()
	cluster := g.listening[fmt.Sprint(r.Context().Value(http.LocalAddrContextKey))]
	g.lock.Unlock()
	c := g.newCall(r)
	g.fleetLock.RLock()
	c.routeKubernetes(cluster)
	g.fleetLock.RUnlock()
	g.serve(w, r, c)
}

func (c *call) routeGateway(args []string) {
	membership := "/locations/" + args[1] + "/memberships/" + args[2]
	if host := c.google.project(args[0]); host != nil {
		for _, cluster := range c.google.fleet.Clusters() {
			if member := cluster.API.Fleet; member != nil && (strings.HasSuffix(member.Membership, "/"+host.Number()+membership) ||
				strings.HasSuffix(member.Membership, "/"+host.ID+membership)) {
				c.Gateway, c.Path = true, args[3]
				c.routeKubernetes(cluster)
				return
			}
		}
	}
	c.API, c.Project = ConnectGateway, c.owner(args)
	c.answer = func() reply { return c.notFound("projects/" + args[0] + membership) }
}

// loopbackCertificate returns a certificate for this machine alone, which is its own CA.
func loopbackCertificate() (tls.Certificate, []byte) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "double"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:              []string{"localhost"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// must is for what fails only on a machine that cannot run tests at all.
func must[T any](value T, err error) T {
	if err != nil {
		panic("double: " + err.Error())
	}
	return value
}
