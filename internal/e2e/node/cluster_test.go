//go:build vm

// Package node runs the image and the manifests under a real kubelet. It changes the
// cluster that kubectl reaches, so only `make test-node` runs it, with a cluster of its own.
package node

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sallyport/internal/testenv"
	"sallyport/internal/testenv/rawsite"
)

const (
	// startPatience is for the start of an emulated node, or of a pod on it.
	startPatience = 20 * time.Minute
	pollInterval  = 2 * time.Second

	// kustomization is what a user sets, and requests that a small node can meet.
	kustomization = `resources: [shipped]
images: [{name: sallyport, newName: localhost/sallyport, newTag: test}]
generatorOptions: {disableNameSuffixHash: true}
configMapGenerator: [{name: sallyport-policies, namespace: sallyport, behavior: merge, files: [shop.yaml, ca.pem]}]
patches:
  - patch: '{$patch: delete, apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: sallyport, namespace: sallyport}}'
  - target: {kind: StatefulSet}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 500m, memory: 1Gi}}
`
)

func TestMain(m *testing.M) {
	if os.Getenv("SALLYPORT_TEST_NODE") != "1" {
		fmt.Fprintln(os.Stderr, "these tests change a cluster; run them with: make test-node")
		os.Exit(2)
	}
	os.Exit(m.Run())
}

// shell is a script in the administrator's folder.
func (c *cluster) shell(t *testing.T, script string) *exec.Cmd {
	return c.home.Command(t, "bash", "-euo", "pipefail", "-c", script)
}

func (c *cluster) run(t *testing.T, script string, says ...string) string {
	t.Helper()
	return strings.TrimSpace(testenv.Run(t, c.shell(t, script), 0, says...))
}

// retry is slower than testenv.Eventually, since each try costs the node time, and it reports the last error.
func retry(t *testing.T, patience time.Duration, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(pollInterval) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s: %v", what, err)
		}
	}
}

// await repeats a script until it succeeds.
func (c *cluster) await(t *testing.T, patience time.Duration, script string) {
	t.Helper()
	retry(t, patience, script, func() error {
		if out, err := c.shell(t, script).CombinedOutput(); err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
}

func (c *cluster) awaitReady(t *testing.T, namespace, pods string) {
	t.Helper()
	c.await(t, startPatience, "kubectl wait --for condition=Ready --timeout 1m -n "+namespace+" pod "+pods)
}

func (c *cluster) field(t *testing.T, pod, path string) string {
	t.Helper()
	return c.run(t, "kubectl -n sallyport get pod "+pod+" -o 'jsonpath={"+path+"}'")
}

// documented returns the commands of the manual's block that holds a text.
func documented(t *testing.T, text string) []string {
	for _, block := range strings.Split(testenv.ReadFile(t, filepath.Join(testenv.Root(), "docs", "deploy.md")), "```sh\n")[1:] {
		if block, _, _ = strings.Cut(block, "\n```"); strings.Contains(block, text) {
			return strings.Split(block, "\n")
		}
	}
	t.Fatalf("the manual has no command with %q", text)
	return nil
}

func (c *cluster) join(t *testing.T) {
	c.await(t, testenv.Patience, "kubectl apply -f "+filepath.Join(testenv.Root(), "internal/e2e/node/cluster/addons.yaml"))
	c.awaitReady(t, "kube-system", "coredns")
	t.Log(c.run(t, "kubectl get nodes -o wide"))
}

func (c *cluster) writeCertificate(t *testing.T) {
	authority := (*rawsite.Certificate)(nil).Authority(t, "cluster")
	leaf := authority.Leaf(t, service, func(leaf *rawsite.Certificate) {
		leaf.DNSNames = append(leaf.DNSNames, podsService, "*."+podsService)
	})
	key, err := x509.MarshalPKCS8PrivateKey(leaf.Key)
	testenv.Check(t, err)
	c.home.Write(t, "ca.crt", authority.PEM())
	c.home.Write(t, "tls.crt", leaf.PEM())
	c.home.Write(t, "tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
}

func (c *cluster) writePolicy(t *testing.T, hosts string) {
	c.home.Write(t, "deploy/kubernetes/shop.yaml", "version: 1\nname: shop\nhosts: "+hosts+"\nupstream: {ca_file: /etc/sallyport/policies/ca.pem}\n")
}

func (c *cluster) install(t *testing.T) {
	c.writeCertificate(t)
	c.writePolicy(t, "{write: [shop.test], read: [old.test]}")
	c.home.Write(t, "deploy/kubernetes/ca.pem", testenv.ReadFile(t, c.origin.CAFile()))
	c.home.Write(t, "deploy/kubernetes/kustomization.yaml", kustomization)
	testenv.Check(t, os.CopyFS(c.home.Path("deploy/kubernetes/shipped"), os.DirFS(filepath.Join(testenv.Root(), "deploy/kubernetes"))))
	c.run(t, "cp deploy/kubernetes/shipped/namespace.yaml deploy/kubernetes; kubectl create namespace agents")
	// The first command builds the image, which the node has.
	c.run(t, strings.ReplaceAll(strings.Join(documented(t, "docker build")[1:], "\n"), "AGENTS", "agents"))
	c.run(t, "kubectl -n agents create secret generic service --from-file=token --from-file=ca.crt")
	c.await(t, testenv.Patience, "kubectl apply -f "+filepath.Join(testenv.Root(), "internal/e2e/node/cluster/agent.yaml"))
	c.awaitReady(t, "sallyport", "sallyport-0 sallyport-1")
	c.awaitReady(t, "agents", "agent")
}

// signIn makes Ana's token, and forwards the hub's port.
func (c *cluster) signIn(t *testing.T) {
	c.awaitReady(t, "sallyport", hubPod)
	c.run(t, documented(t, "port-forward")[0])
	c.forward(t)
}

func (c *cluster) forward(t *testing.T) {
	c.forwarding = testenv.Start(c.test, c.shell(t, documented(t, "port-forward")[1]))
	c.forwarding.Output.Line(t, "", "Forwarding from 127.0.0.1")
}
