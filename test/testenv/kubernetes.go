//go:build integration

package testenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/fleetaudit/fleetaudit/test/double"
)

// User signs in with UserToken, and may do only what a test grants it through RBAC.
const (
	User      = "auditor@example.com"
	UserToken = "token-of-a-plain-user"
)

// Kubernetes is etcd and kube-apiserver on loopback. The fake server's Token is an admin there.
type Kubernetes struct {
	// Config and Client are the admin's, without a rate limit.
	Config *rest.Config
	Client kubernetes.Interface
	// Kubeconfig is the path of the admin's kubeconfig, whose context is "test".
	Kubeconfig string
	// Endpoint is HOST:PORT, and CA is PEM.
	Endpoint string
	CA       []byte

	server *process
	etcd   string
}

// StartKubernetes starts an empty control plane, and stops it when the test ends.
func StartKubernetes(t testing.TB) *Kubernetes {
	t.Helper()
	dir, ports := t.TempDir(), freePorts(t, 3)
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		check(t, os.WriteFile(path, data, 0o600))
		return path
	}
	etcd, peer := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1]
	start(t, "etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(t, err)
	accountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	check(t, err)
	accountKeyFile := write("accounts.key", accountKey)
	k := &Kubernetes{Endpoint: "127.0.0.1:" + ports[2], CA: certificate, Kubeconfig: filepath.Join(dir, "kubeconfig"), etcd: etcd}
	k.server = start(t, "kube-apiserver", "--etcd-servers="+etcd,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+ports[2], "--endpoint-reconciler-type=none",
		"--tls-cert-file="+write("server.crt", certificate), "--tls-private-key-file="+write("server.key", key),
		"--token-auth-file="+write("tokens.csv", fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,%s,2\n", double.Token, UserToken, User)),
		"--authorization-mode=RBAC", "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", "--allow-privileged",
		"--enable-admission-plugins=ExtendedResourceToleration", // As in GKE.
		"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
		"--service-cluster-ip-range=10.96.0.0/16", "--service-account-issuer=https://"+k.Endpoint,
		"--service-account-key-file="+accountKeyFile, "--service-account-signing-key-file="+accountKeyFile)

	k.connect(t)
	k.server.await(t, func() error {
		_, notReady := k.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").DoRaw(t.Context())
		_, noNamespace := k.Client.CoreV1().Namespaces().Get(t.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
		return errors.Join(notReady, noNamespace)
	})
	return k
}

func (k *Kubernetes) connect(t testing.TB) {
	t.Helper()
	k.Config = &rest.Config{
		Host:            "https://" + k.Endpoint,
		BearerToken:     double.Token,
		TLSClientConfig: rest.TLSClientConfig{CAData: k.CA},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
	client, err := kubernetes.NewForConfig(k.Config)
	check(t, err)
	k.Client = client
	check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "admin"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: k.Config.Host, CertificateAuthorityData: k.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: double.Token}},
	}, k.Kubeconfig))
}

// StartScheduler starts kube-scheduler, which binds pods to Nodes although no kubelet runs. It does not wait for it.
func (k *Kubernetes) StartScheduler(t testing.TB) {
	t.Helper()
	start(t, "kube-scheduler", k.componentFlags()...)
}

// StartControllerManager starts the named controllers, such as "statefulset", "deployment", "replicaset"
// and "persistentvolume-binder". It does not wait for them.
func (k *Kubernetes) StartControllerManager(t testing.TB, controllers ...string) {
	t.Helper()
	if len(controllers) == 0 {
		t.Fatal("name the controllers to start: all of them together would evict every pod, since no kubelet runs")
	}
	start(t, "kube-controller-manager", append(k.componentFlags(),
		"--controllers="+strings.Join(controllers, ","), "--flex-volume-plugin-dir="+t.TempDir(), "--pvclaimbinder-sync-period=2s")...)
}

func (k *Kubernetes) componentFlags() []string {
	return []string{"--kubeconfig=" + k.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=5000", "--kube-api-burst=5000"}
}
