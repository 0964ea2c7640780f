package kubernetes

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"sallyport/internal/testenv"
)

// startHub runs the Deployment's container, with a hosts file in place of the cluster's DNS.
// It returns an approver's commands.
func startHub(t *testing.T, secret map[string]string) func(command string) *exec.Cmd {
	p, home := podOf(t, "hub.yaml"), testenv.NewHome(t)
	p.project("hub", map[string]string{"secret": "the-secret-before-a-change", "ca.crt": secret["ca.crt"]})
	argv := []string{
		"unshare", "--map-root-user", "--mount", "sh", "-c", `mount --bind "$0" /etc/hosts && exec "$@"`,
		home.Write(t, "hosts", "127.0.0.1 "+podsName+"\n"), p.root + "/entrypoint",
	}
	for _, arg := range p.Args {
		argv = append(argv, strings.Replace(arg, "=/", "="+p.root+"/", 1))
	}
	const address = "127.0.0.2:9225" // Here the two pods share their ports.
	cmd := home.Command(t, append(argv, "--console="+address)...)
	cmd.Env = []string{"PATH=" + p.root + ":" + os.Getenv("PATH"), "SALLYPORT_MOUNTS=" + p.root + "/etc/sallyport"}
	for _, variable := range p.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+p.root+variable.Value)
	}
	hub := testenv.Start(t, cmd)
	hub.Output.Line(t, "", "bad_hub")
	p.project("hub", secret)
	hub.Output.Line(t, "", "server 127.0.0.1:9224 is up")

	create := exec.Command(p.root+"/sallyport", "token", "create", "ana", "--role", "approver")
	create.Env = cmd.Env
	personal, err := create.Output()
	p.must(err)
	file := home.Write(t, "ana.token", string(personal))
	return func(command string) *exec.Cmd {
		return home.Sallyport(t, command, "--hub", "http://"+address, "--token-file", file)
	}
}
