// Package kubernetes runs the StatefulSet's container as nearly as can be done without a cluster.
package kubernetes

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"sallyport/internal/testenv"
)

// firstHostID begins the pod's range of users, as the kubelet would choose one.
const firstHostID = 1 << 20

func TestMain(m *testing.M) { testenv.Main(m) }

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

type container struct {
	Args  []string
	Env   []struct{ Name, Value string }
	Ports []struct {
		Name   string
		Number int `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Liveness  probe `yaml:"livenessProbe"`
}

type podSpec struct {
	Containers []container
	Grace      int `yaml:"terminationGracePeriodSeconds"`
	Security   struct {
		User int `yaml:"runAsUser"`
	} `yaml:"securityContext"`
	Volumes []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
	}
}

// A pod has its volumes beneath root, which is put in front of every path of the manifest.
type pod struct {
	*testing.T
	podSpec
	container
	root    string
	process *os.Process
	ended   chan struct{}
	exit    error
	stdout  bytes.Buffer
}

func (p *pod) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pod) read(path string) string {
	p.Helper()
	data, err := os.ReadFile(path)
	p.must(err)
	return string(data)
}

func (p *pod) shipped(name string) string {
	return p.read(filepath.Join(testenv.Root(), "deploy/kubernetes", name))
}

func newPod(t *testing.T) *pod { return podOf(t, "statefulset.yaml") }

func podOf(t *testing.T, manifest string) *pod {
	if os.Getenv("SALLYPORT_TEST_DEPLOY") != "1" {
		t.Skip("run with make test-deploy")
	}
	testenv.Chromium(t)
	p := &pod{T: t, ended: make(chan struct{})}
	var set struct {
		Spec struct{ Template struct{ Spec podSpec } }
	}
	p.must(yaml.Unmarshal([]byte(p.shipped(manifest)), &set))
	p.podSpec = set.Spec.Template.Spec
	p.container = p.Containers[0]
	var err error
	p.root, err = os.MkdirTemp("", "pod-") // t.TempDir is closed to other users.
	p.must(err)
	t.Cleanup(func() { _ = os.RemoveAll(p.root) })
	p.must(os.Chmod(p.root, 0o755))
	for _, mount := range p.Mounts {
		p.must(os.MkdirAll(p.root+mount.Path, 0o755))
		if os.Geteuid() == 0 && (mount.Name == "records" || mount.Name == "tmp") {
			p.must(os.Chown(p.root+mount.Path, firstHostID, firstHostID+p.Security.User)) // fsGroup
			p.must(os.Chmod(p.root+mount.Path, 0o775|os.ModeSetgid))
		}
	}
	p.must(os.WriteFile(p.root+"/sallyport", []byte(p.read(testenv.Sallyport(t))), 0o755))
	p.must(os.WriteFile(p.root+"/entrypoint", []byte(p.shipped("entrypoint.sh")), 0o755))
	return p
}

// configMaps returns the files that the kustomization gives each volume.
func (p *pod) configMaps() map[string]map[string]string {
	var kustomization struct {
		Maps []struct {
			Name  string
			Files []string
		} `yaml:"configMapGenerator"`
	}
	p.must(yaml.Unmarshal([]byte(p.shipped("kustomization.yaml")), &kustomization))
	volumes := map[string]map[string]string{}
	for _, volume := range p.Volumes {
		for _, generated := range kustomization.Maps {
			if generated.Name == volume.ConfigMap.Name {
				volumes[volume.Name] = map[string]string{}
				for _, file := range generated.Files {
					volumes[volume.Name][filepath.Base(file)] = p.shipped(file)
				}
			}
		}
	}
	return volumes
}

// project fills a volume as the kubelet does: each name is a link through ..data, which moves in one step.
func (p *pod) project(volume string, files map[string]string) {
	for _, mount := range p.Mounts {
		if mount.Name != volume {
			continue
		}
		dir := p.root + mount.Path
		version, err := os.MkdirTemp(dir, "..version")
		p.must(err)
		p.must(os.Chmod(version, 0o755))
		for name, text := range files {
			p.must(os.WriteFile(filepath.Join(version, name), []byte(text), 0o644))
		}
		p.must(os.Symlink(filepath.Base(version), dir+"/..data_tmp"))
		p.must(os.Rename(dir+"/..data_tmp", dir+"/..data"))
		for name := range files {
			if err := os.Symlink("..data/"+name, filepath.Join(dir, name)); !os.IsExist(err) {
				p.must(err)
			}
		}
	}
}

// start runs the entry point. Root can also give it the securityContext: it is then process 1 of a
// user namespace, as the manifest's user, with no capability and no way to gain one.
func (p *pod) start() {
	command := []string{p.root + "/entrypoint"}
	for _, arg := range p.Args {
		command = append(command, strings.Replace(arg, "=/", "="+p.root+"/", 1))
	}
	attr := &syscall.SysProcAttr{}
	if os.Geteuid() == 0 {
		ids := []syscall.SysProcIDMap{{HostID: firstHostID, Size: 1 << 16}}
		attr.Cloneflags = syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID | syscall.CLONE_NEWNS
		attr.UidMappings, attr.GidMappings, attr.GidMappingsEnableSetgroups, attr.Credential = ids, ids, true, &syscall.Credential{}
		command = append([]string{"sh", "-c", fmt.Sprintf(`mount -t proc proc /proc && exec setpriv --reuid %[1]d --regid %[1]d `+
			`--clear-groups --no-new-privs --bounding-set -all --pdeathsig KILL "$@"`, p.Security.User), "sh"}, command...)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = []string{"PATH=" + p.root + ":/usr/bin:/bin", "TMPDIR=" + p.root + "/tmp", "SALLYPORT_MOUNTS=" + p.root + "/etc/sallyport"}
	for _, variable := range p.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+p.root+variable.Value)
	}
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = "/", &p.stdout, &stderr, attr
	p.must(cmd.Start())
	p.process = cmd.Process
	go func() {
		p.exit = cmd.Wait()
		close(p.ended)
	}()
	p.Cleanup(func() {
		_ = p.process.Kill()
		<-p.ended
		p.Logf("the pod's log:\n%s", &stderr)
	})
}

func (p *pod) address(port string) string {
	for _, named := range p.Ports {
		if named.Name == port {
			return fmt.Sprint("127.0.0.1:", named.Number)
		}
	}
	p.Fatalf("the container has no port %q", port)
	return ""
}
